"""Giving a sheet's columns their types, which it does not declare."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from reliab_cli.datasets.assembly.doubts import column_doubts, ends_in_totals
from reliab_cli.datasets.cells import MISSING, TRUTH, as_number, parse_number
from reliab_cli.datasets.files import listed
from reliab_cli.datasets.model import Column
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.sheets.grid import Grid, Words
from reliab_cli.datasets.table import Table, find_names, require_columns
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.errors import InputError

# 12 kg, 1.5m, $3, 45% and 1,234 567; not a code such as 3B or a range such as 18-25.
_DRESSED_NUMBER = re.compile(
    r"[-+]?[$€£¥] ?-?[\d.,]+|[-+]?\d+(?:[.,'\s]\d+)*(?:\s+[^\d\s]{1,6}|[%°$€£¥]\w?)"
    r"|[-+]?\d+[.,]\d+[^\W\d]{1,6}|[-+]?\d{1,3}(?:[.,'\s]\d{3})+(?:[.,]\d+)?"
)


def typed_table(grid: Grid, options: ReadOptions, wanted: Sequence[Column] | None = None) -> Table:
    """A column of numbers is numeric, and one of text is nominal, with its values in sorted order.

    wanted: read only these columns, each as the kind that it has there. That of --id may be absent.
    """
    for name, cells in zip(grid.header, grid.columns, strict=True):
        if isinstance(cells, Words) and not options.as_written(name):
            grid.notation.observe(cells.distinct)
    kinds: dict[int, Column | None]
    if wanted is None:
        positions, notes = _all_columns(grid)
        kinds = dict.fromkeys(positions)
    else:
        kinds, notes = dict(_wanted_columns(grid, wanted, options.id)), []

    columns = []
    in_place = grid.matrix is not None and wanted is None
    if grid.matrix is not None and in_place:
        values = grid.matrix[:, positions.start :]
    else:
        values = np.empty((len(grid.lines), len(kinds)), order="F")
    for index, (position, kind) in enumerate(kinds.items()):
        name, cells = grid.header[position], grid.columns[position]
        if isinstance(cells, Words) and options.as_written(name):
            column, values[:, index] = cells.text_column(name)
        else:
            column, codes = _read_column(grid, position, kind)
            if not in_place or isinstance(cells, Words):
                values[:, index] = codes
            if wanted is None and not options.as_written(name):
                notes += column_doubts(column, codes)
        columns.append(column)
    if wanted is None and ends_in_totals(values, columns):
        place = f"{grid.unit} {grid.lines[-1]} of {grid.path.name}"
        notes.append(f"{place} looks like a row of totals, but is read as data. Remove it if it is one.")
    return Table(
        grid.path, tuple(columns), values, grid.lines, notes=tuple(notes), gaps=grid.gaps, unit=grid.unit
    )


def _all_columns(grid: Grid) -> tuple[range, list[str]]:
    path, header, notes = grid.path, grid.header, []
    positions = range(0 if header[0] else 1, len(header))
    if not header[0]:
        notes.append(f"the first column of {path.name} has no name, and is left out as row names.")
    if unnamed := [position for position in positions if not header[position]]:
        raise InputError(f"{path}: column {unnamed[0] + 1} has values but no name. Name or remove it.")
    if grid.has_header and all(name.isdecimal() for name in header):
        notes.append(f"the first row of {path.name} (0, 1, 2, ...) is taken for the column names.")
    return positions, notes


def _wanted_columns(grid: Grid, wanted: Sequence[Column], optional: str | None) -> dict[int, Column]:
    if optional is not None and find_names([optional], grid.header) == [None]:
        wanted = [column for column in wanted if column.name != optional]
    positions = require_columns(wanted, grid.header, grid.path)
    counts = Counter(grid.header)
    if repeated := [grid.header[at] for at in positions if counts[grid.header[at]] > 1]:
        raise InputError(f"{grid.path}: more than one column is named {listed(repeated)}. Rename them.")
    return dict(zip(positions, wanted, strict=True))


def _read_column(grid: Grid, position: int, kind: Column | None) -> tuple[Column, Floats]:
    name, words = grid.header[position], grid.columns[position]
    if not isinstance(words, Words):
        return Column(name), words
    nominal = kind is not None and kind.values is not None
    if not nominal and (numbers := grid.plain_numbers(position)) is not None:
        return Column(name), numbers
    declared = set(kind.values or ()) if kind else set()  # an ARFF file may have trained on a value NA
    counted = zip(words.distinct, np.bincount(words.codes).tolist(), strict=True)
    counts = {cell: count for cell, count in counted if cell.lower() not in MISSING or cell in declared}
    texts = [cell for cell in counts if parse_number(cell) is None]
    if not nominal and not texts:
        return Column(name), grid.numbers(position)

    if not nominal and all(cell.lower() in TRUTH or cell in {"0", "1"} for cell in counts):
        spelling = ("no", "yes") if texts[0].lower() in {"no", "yes"} else ("false", "true")
        return Column(name, spelling), words.meaning(list(map(as_number, words.distinct)))

    if not nominal:
        n_words = sum(counts[cell] for cell in texts if not _DRESSED_NUMBER.fullmatch(cell))
        if kind is not None or 2 * n_words <= sum(counts.values()):
            problem = (
                "but the column holds numbers. Write a plain number without unit, leave the cell empty if it "
                "is missing, or remove a row of units or totals."
            )
            remedy = "" if kind else " Or name the column with --id, --text or --ignore."
            raise grid.fault(position, texts[0], problem + remedy)
    composed = {cell: unicodedata.normalize("NFC", cell) for cell in counts}
    values = tuple(sorted(set(composed.values())))
    positions = {value: code for code, value in enumerate(values)}
    codes = [positions[composed[cell]] if cell in composed else None for cell in words.distinct]
    return Column(name, values), words.meaning(codes)

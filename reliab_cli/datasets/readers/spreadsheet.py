"""Giving the columns of a CSV or TSV file their types, which such a file does not declare."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from reliab_cli.arrays import Floats
from reliab_cli.datasets.cells import MISSING, TRUTH, as_number, folded, parse_number
from reliab_cli.datasets.files import listed, shown
from reliab_cli.datasets.model import Column
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.delimited import Sheet, read_delimited
from reliab_cli.datasets.table import Table, require_columns
from reliab_cli.errors import InputError

# 12 kg, 1.5m, $3, 45%, 1,234.50 and 1 234; not a code such as 3B or a range such as 18-25.
_DRESSED_NUMBER = re.compile(
    r"[-+]?[$€£¥] ?-?[\d.,]+|[-+]?\d+(?:[.,'\s]\d+)*(?:\s+[^\d\s]{1,6}|[%°$€£¥]\w?)"
    r"|[-+]?\d+[.,]\d+[^\W\d]{1,6}|[-+]?\d{1,3}(?:[.,'\s]\d{3})+(?:[.,]\d+)?"
)


def read_spreadsheet(
    path: Path,
    encoding: str | None = None,
    wanted: Sequence[Column] | None = None,
    *,
    n_rows: int | None = None,
) -> Table:
    """A column of numbers is numeric, and one of text is nominal, with its values in sorted order.

    wanted: read only these columns, each as the kind that it has there.
    n_rows: the number of rows expected, which settles whether a column of text starts with a header.
    """
    sheet = read_delimited(path, encoding=encoding, header=None)
    if n_rows is not None and len(sheet.rows) == n_rows + (-1 if sheet.has_header else 1):
        sheet = read_delimited(path, encoding=encoding, header=False)
        if len(sheet.rows) > n_rows:
            sheet = replace(sheet, rows=sheet.rows[1:], lines=sheet.lines[1:])
    notes = []
    if wanted is not None:
        positions = require_columns(wanted, sheet.header, path)
        counts = Counter(sheet.header)
        if repeated := [sheet.header[at] for at in positions if counts[sheet.header[at]] > 1]:
            raise InputError(f"{path}: more than one column is named {listed(repeated)}. Rename them.")
        nominal: list[bool | None] = [column.values is not None for column in wanted]
    else:
        positions = list(range(0 if sheet.header[0] else 1, len(sheet.header)))
        if not sheet.header[0]:
            notes.append(f"the first column of {path.name} has no name, and is left out as row names.")
        if unnamed := [position for position in positions if not sheet.header[position]]:
            raise InputError(f"{path}: column {unnamed[0] + 1} has values but no name. Name or remove it.")
        if sheet.has_header and all(name.isdecimal() for name in sheet.header):
            notes.append(f"the first row of {path.name} (0, 1, 2, ...) is taken for the column names.")
        nominal = [None] * len(positions)

    columns = []
    values = np.empty((len(sheet.rows), len(positions)))
    for index, position in enumerate(positions):
        column, values[:, index] = _read_column(sheet, position, nominal[index])
        columns.append(column)
        notes += _doubts(column, len(sheet.rows))
    return Table(path, tuple(columns), values, np.array(sheet.lines), notes=tuple(notes))


def _read_column(sheet: Sheet, position: int, nominal: bool | None) -> tuple[Column, Floats]:
    name = sheet.header[position]
    if not nominal and position in sheet.plain_numbers:
        return Column(name), sheet.plain_numbers[position]
    cells = [row[position] for row in sheet.rows]
    counts = {cell: count for cell, count in Counter(cells).items() if cell.lower() not in MISSING}
    texts = [cell for cell in counts if parse_number(cell) is None]
    if not nominal and not texts:
        return Column(name), sheet.numbers(position)

    truths = [cell for cell in counts if cell.lower() in TRUTH or cell in {"0", "1"}]
    if texts and len(truths) == len(counts):
        spelling = ("no", "yes") if texts[0].lower() in {"no", "yes"} else ("false", "true")
        codes = {cell: as_number(cell) for cell in counts}
        return Column(name, spelling), np.array([codes.get(cell) for cell in cells], dtype=np.float64)

    if not nominal:
        dressed = [cell for cell in texts if _DRESSED_NUMBER.fullmatch(cell)]
        n_words = sum(counts[cell] for cell in set(texts).difference(dressed))
        if nominal is not None or 2 * n_words <= sum(counts.values()):
            problem = (
                "but the column holds numbers. Write a plain number without unit or grouping, leave the cell "
                "empty if it is missing, or remove a row of units or totals."
            )
            raise sheet.fault(cells.index(texts[0]), position, problem)
    composed = {cell: unicodedata.normalize("NFC", cell) for cell in counts}
    values = tuple(sorted(set(composed.values())))
    positions = {value: code for code, value in enumerate(values)}
    codes = {cell: positions[value] for cell, value in composed.items()}
    return Column(name, values), np.array([codes.get(cell) for cell in cells], dtype=np.float64)


def _doubts(column: Column, n_rows: int) -> list[str]:
    """Text that is read as categories, but may not be meant so."""
    values = column.values or ()
    if len(values) > max(5, 0.9 * n_rows):
        return [
            f"{shown(column.name)} has another text in almost every row, like an identifier or a date, and "
            f"becomes {len(values)} features. Remove the column unless you mean that."
        ]
    words = [value for value in values if parse_number(value) is None]
    if 0 < len(words) <= 2 and len(values) - len(words) > 2:
        return [
            f"{shown(column.name)} holds numbers, but mostly {listed(words)}, so it is read as {len(values)} "
            "categories. If that text marks a missing value, leave those cells empty."
        ]
    plain = {value: folded(unicodedata.normalize("NFKC", value)).rstrip(".") for value in values}
    spellings = Counter(plain.values())
    if alike := [value for value in values if spellings[plain[value]] > 1]:
        return [
            f"{shown(column.name)} has values that are spelt almost alike ({listed(alike)}). "
            "They count as different; use one spelling if they are the same."
        ]
    return []


def read_table(path: Path, options: ReadOptions, wanted: Sequence[Column] | None = None) -> Table:
    return read_spreadsheet(path, options.encoding, wanted)

"""Excel workbooks through openpyxl. Only stored values are read: no formula or macro is run."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any, BinaryIO

import openpyxl

from reliab_cli.datasets import limits
from reliab_cli.datasets.cells import folded
from reliab_cli.datasets.files import BLOCK, listed, shown
from reliab_cli.datasets.model import Column
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.sheets.frames import cell_text
from reliab_cli.datasets.readers.sheets.kinds import typed_table
from reliab_cli.datasets.readers.sheets.packed import open_binary
from reliab_cli.datasets.readers.sheets.rows import SAMPLE, Heading, Record, Sheet, find_heading, in_blocks
from reliab_cli.datasets.table import Table
from reliab_cli.utils.errors import InputError

_BLOCK_CELLS = 1_000_000
_RETURN = re.compile(r"_x000[Dd]_\n?")
# Programs other than spreadsheets write formulas without results. One that gave "" has the type str.
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*+><f>[^<]*+</f>(?:<v ?/>|<v></v>)?</c>')


def read_table(path: Path, options: ReadOptions, wanted: Sequence[Column] | None = None) -> Table:
    with _open_sheet(path, options, wanted or ()) as (heading, body, notes):
        grid = heading.sheet(heading.filled(body)).grid()
    table = typed_table(grid, options, wanted)
    return replace(table, notes=(*notes, *table.notes))


def read_blocks(path: Path, options: ReadOptions, wanted: Sequence[Column], size: int) -> Iterator[Table]:
    with _open_sheet(path, options, wanted) as (heading, body, notes):
        for sheet in in_blocks(heading, body, max(1, min(size, _BLOCK_CELLS // len(heading.first)))):
            yield replace(typed_table(sheet.grid(), options, wanted), notes=notes)


def read_sheet(path: Path) -> Sheet:
    with _open_sheet(path, ReadOptions(header=True), ()) as (heading, body, _):
        return heading.sheet(heading.filled(body))


@contextmanager
def _open_sheet(
    path: Path, options: ReadOptions, wanted: Sequence[Column]
) -> Iterator[tuple[Heading, Iterator[Record], tuple[str, ...]]]:
    with open_binary(path, b"PK", "an Excel workbook") as file:
        with _understanding(path):
            notes = _check_parts(file, path)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            names = [*options.named_columns, *(column.name for column in wanted)]
            sheet, others = _choose_sheet(book.worksheets, set(map(folded, names)), path)
            if others:
                notes.append(
                    f"only the sheet {shown(sheet.title)} of {path.name} is read, not {listed(others)}. "
                    "For another, move it to the front."
                )
            ahead, rows = tee(_evened(_filled_rows(sheet, path)))
            heading = find_heading(ahead, path, None, options.header)
            del ahead  # or tee would keep every row
            yield heading, (record for record in rows if record[0] >= heading.body), tuple(notes)


@contextmanager
def _understanding(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which hold no data
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each have errors of their own
        cause = " ".join(str(error).split())[:100]
        raise InputError(
            f"{path} is damaged, or is no Excel workbook ({cause}). Save it again as .xlsx or CSV."
        ) from error


def _check_parts(file: BinaryIO, path: Path) -> list[str]:
    """Hold the archive to the limits in one pass that keeps nothing. A sheet's stated size may be false."""
    notes: list[str] = []
    with zipfile.ZipFile(file) as archive:
        # zipfile unpacks no more than a member declares.
        limits.BYTES.check(sum(member.file_size for member in archive.infolist()), path)
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            n_rows = n_cells = 0
            with archive.open(name) as part:
                while block := part.read(BLOCK):
                    n_rows += block.count(b"</row>")
                    n_cells += block.count(b"</c>")
                    limits.ROWS.check(n_rows, path)
                    limits.CELLS.check(n_cells, path)
                    if not notes and b"<f>" in block and (cell := _UNCALCULATED.search(block)):
                        notes.append(
                            f"formulas in {path.name}, such as that in {cell[1].decode()}, have no stored "
                            "result and count as missing. Open the file in a spreadsheet and save it."
                        )
    return notes


def _choose_sheet(sheets: Sequence[Any], names: set[str], path: Path) -> tuple[Any, list[str]]:
    """The first visible table with most of the columns `names`, and the other sheets that hold anything."""
    found = {}
    for sheet in sheets:
        if sheet.sheet_state == "visible" and (top := list(islice(_filled_rows(sheet, path), SAMPLE))):
            try:
                header = find_heading(_evened(iter(top)), path, None, None).first
            except InputError:  # a note, not a table
                header = []
            found[sheet] = len(names.intersection(map(folded, header))), sum(map(bool, header)) > 1
    if not found:
        raise InputError(f"{path} is empty: it has no rows.")
    chosen = max(found, key=found.__getitem__)
    return chosen, [sheet.title for sheet in found if sheet is not chosen]


def _filled_rows(sheet: Any, path: Path) -> Iterator[Record]:
    """Each without the empty cells at its end."""
    sheet.reset_dimensions()
    rows, n_filled, width = enumerate(sheet.iter_rows(values_only=True), 1), 0, 0
    while True:
        with _understanding(path):
            batch = list(islice(rows, SAMPLE))
        if not batch:
            return
        limits.ROWS.check(batch[-1][0], path)
        for number, values in batch:
            row = ["" if value is None else _cell(value) for value in values]
            while row and not row[-1]:
                row.pop()
            if row:
                n_filled, width = n_filled + 1, max(width, len(row))
                limits.check_shape(number, width, path, dense=False)
                limits.CELLS.check(n_filled * width, path)
                yield number, row


def _cell(value: Any) -> str:
    # Excel stores a carriage return as _x000D_, which openpyxl leaves so, and which would join a word.
    return cell_text(_RETURN.sub("\n", value) if isinstance(value, str) else value)


def _evened(rows: Iterator[Record]) -> Iterator[Record]:
    """The rows as a CSV export would have them: none left out, and all as wide as the first ones."""
    top = list(islice(rows, SAMPLE))
    width, previous, empty = max(len(row) for _, row in top), 0, ["", ""]
    for number, row in chain(top, rows):
        yield from ((skipped, empty) for skipped in range(previous + 1, number))
        yield number, row + [""] * (width - len(row))
        previous = number

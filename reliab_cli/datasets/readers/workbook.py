"""Excel workbooks through openpyxl. Only stored values are read: no formula or macro is run."""

import re
import warnings
import zipfile
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries

from reliab_cli.datasets import limits
from reliab_cli.datasets.cells import folded, number_text
from reliab_cli.datasets.files import BLOCK, listed, open_binary, shown
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.frames import cell_text, frame_table
from reliab_cli.datasets.readers.layout import SAMPLE, Heading, find_heading
from reliab_cli.datasets.schema import ID_NAME
from reliab_cli.datasets.table import Table
from reliab_cli.utils.errors import InputError

_BLOCK_CELLS = 1_000_000
_RETURN = re.compile(r"_x000[Dd]_\n?")  # Excel's carriage return, which openpyxl leaves so
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)"')
_FORMULA = re.compile(rb'<c r="(([A-Z]+)\d+)"([^>]*+)><f[^>]*+>(?:[^<]*+</f>)?(?:<v>([^<]*))?')
_DIGITS_FORMAT = re.compile(r'(?:"[^"]*"|\\.|[-/ ()0])+')  # 00000, 000-00-0000 and "A"0000


@dataclass
class _SheetDetails:
    """What the XML of a sheet holds that openpyxl does not pass on when it streams the rows."""

    merged: list[tuple[int, int, int, int]] = field(default_factory=list)  # left, top, right, bottom
    no_result: dict[bytes, str] = field(default_factory=dict)  # by column, the first formula without one
    zero_result: dict[bytes, str] = field(default_factory=dict)
    has_results: bool = False


def read_blocks(path: Path, options: ReadOptions, size: int | None) -> Iterator[Table]:
    with open_binary(path, b"PK", "an Excel workbook") as file:
        with _understanding(path):
            reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
            parts = _scan_parts(reader.archive, path)
            reader.read()
            by_title = {
                sheet.name: parts.get(link.target, _SheetDetails())
                for sheet, link in reader.parser.find_sheets()
            }
        with closing(reader.wb) as book:
            sheet, heading, notes = _choose_sheet(book.worksheets, by_title, options, path)
            part, names = by_title[sheet.title], heading.columns()
            _refuse_uncalculated(part, names, options, path)
            displayed = {at for at, name in names.items() if options.as_written(name) or ID_NAME.search(name)}
            percents = [column.name for column in options.schema or () if "%" in column.units]
            displayed |= {at for at, name in names.items() if folded(name) in map(folded, percents)}
            rows = _body(_rows(sheet, part, path, displayed, heading.body), heading)
            size = size and max(1, min(size, _BLOCK_CELLS // len(heading.first)))
            block = list(islice(rows, size))
            while block:
                lines = np.array([number for number, _ in block])
                frame = pd.DataFrame([row for _, row in block], dtype=object)
                frame.columns = pd.Index([names.get(position, "") for position in range(frame.shape[1])])
                table = frame_table(frame, path, options, lines, typed=False)
                yield heading.finish(replace(table, notes=notes, sheet_name=sheet.title), whole=size is None)
                block = list(islice(rows, size))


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


def _scan_parts(archive: zipfile.ZipFile, path: Path) -> dict[str, _SheetDetails]:
    """Hold the sheets to the limits, as their stated sizes may be false, and find merges and formulas."""
    limits.BYTES.check(sum(member.file_size for member in archive.infolist()), path)  # zipfile stops there
    parts = {name: _SheetDetails() for name in archive.namelist() if "worksheets/" in name}
    for name, part in parts.items():
        n_rows, n_cells, rest = 0, 0, b""
        with archive.open(name) as stream:
            while block := rest + (fresh := stream.read(BLOCK)):
                end = max(block.rfind(b"<c "), block.rfind(b"<mergeCell "), len(block) - BLOCK // 8)
                block, rest = (block[:end], block[end:]) if fresh and end > 0 else (block, b"")
                limits.ROWS.check(n_rows := n_rows + block.count(b"</row>"), path)
                limits.CELLS.check(n_cells := n_cells + block.count(b"</c>"), path)
                part.merged += (range_boundaries(cells.decode()) for cells in _MERGED.findall(block))
                for cell, column, attributes, result in _FORMULA.findall(block) if b"<f" in block else ():
                    if result == b"0":
                        part.zero_result.setdefault(column, cell.decode())
                    elif result or b't="str"' in attributes:  # a formula that gave "" has that type
                        part.has_results = True
                    else:
                        part.no_result.setdefault(column, cell.decode())
    # Programs other than spreadsheets store 0 for every result, and ask for a calculation on opening.
    workbook = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("/workbook.xml"))
    if re.search(rb'fullCalcOnLoad="(1|true)"', workbook) and not any(p.has_results for p in parts.values()):
        for part in parts.values():
            part.no_result |= part.zero_result
    return parts


def _refuse_uncalculated(
    part: _SheetDetails, names: dict[int, str], options: ReadOptions, path: Path
) -> None:
    ignored, needed = set(map(folded, options.ignore)), set(map(folded, options.expected_columns))
    for cell in part.no_result.values():
        name = folded(names.get(range_boundaries(cell)[0] - 1, ""))
        if name and name not in ignored and (options.schema is None or name in needed):
            raise InputError(
                f"{path}, cell {cell}: the formulas were never calculated, so the file does not hold their "
                "results. Open it in a spreadsheet and save it, or leave the column out with --ignore."
            )


def _choose_sheet(
    sheets: list[Any], parts: dict[str, _SheetDetails], options: ReadOptions, path: Path
) -> tuple[Any, Heading, tuple[str, ...]]:
    """Choose the first visible table with most of the expected columns, and warn of the others."""
    expected, found = set(map(folded, options.expected_columns)), []
    for sheet in (sheet for sheet in sheets if sheet.sheet_state == "visible"):
        filled = (record for record in _rows(sheet, parts[sheet.title], path) if record[1])
        if top := list(islice(filled, SAMPLE)):
            width = max(len(row) for _, row in top)
            records = [(number, [*map(cell_text, row), *[""] * (width - len(row))]) for number, row in top]
            try:
                header = find_heading(records, path, "row", replace(options, needs_header=False)).first
            except InputError:  # a note, not a table
                header = []
            fit = len(expected.intersection(map(folded, header))), sum(map(bool, header)) > 1
            found.append((fit, sheet, records))
    if not found:
        raise InputError(f"{path} is empty: it has no rows.")
    _, chosen, records = max(found, key=lambda each: each[0])
    others = [sheet.title for _, sheet, _ in found if sheet is not chosen]
    note = (
        f"only the sheet {shown(chosen.title)} of {path.name} is read, not {listed(others)}. For another, "
        "move it to the front."
    )
    return chosen, find_heading(records, path, "row", options), (note,) if others else ()


def _rows(
    sheet: Any, part: _SheetDetails, path: Path, displayed: Container[int] = (), body: float = np.inf
) -> Iterator[tuple[int, list[Any]]]:
    """Yield each row's number and values, without the empty cells at its end.

    A merged cell's value holds in all its rows and, from the row `body` on, in all its columns.
    displayed: the columns whose numbers keep their format: leading zeros, or a per cent sign.
    """
    sheet.reset_dimensions()
    rows, n_filled, width = enumerate(sheet.iter_rows(), 1), 0, 0
    waiting, merged = sorted(part.merged, key=lambda cells: -cells[1]), list[tuple[int, int, int, Any]]()
    while True:
        with _understanding(path):
            batch = [
                (number, [_value(cell, at in displayed) for at, cell in enumerate(cells)])
                for number, cells in islice(rows, SAMPLE)
            ]
        if not batch:
            return
        limits.ROWS.check(batch[-1][0], path)
        for number, row in batch:
            while waiting and waiting[-1][1] <= number:
                left, _, right, bottom = waiting.pop()
                if left <= len(row) and row[left - 1] is not None:
                    merged.append((left, right, bottom, row[left - 1]))
            merged = [cells for cells in merged if cells[2] >= number]
            for left, right, _, value in merged:
                right = right if number >= body else left
                row += [None] * (right - len(row))
                row[left - 1 : right] = [value] * (right - left + 1)
            while row and row[-1] is None:
                row.pop()
            n_filled, width = n_filled + bool(row), max(width, len(row))
            yield number, row
        limits.check_shape(n_filled, width, path, dense=True)


def _value(cell: Any, is_displayed: bool) -> Any:
    value = cell.value
    if isinstance(value, str):
        return (_RETURN.sub("\n", value) if "_x0" in value else value).strip() or None
    if is_displayed and type(value) in (int, float) and cell.number_format.endswith("%"):
        return f"{number_text(round(100.0 * value, 12))}%"
    if is_displayed and type(value) is int and value >= 0 and _DIGITS_FORMAT.fullmatch(cell.number_format):
        pieces = re.findall(r'"[^"]*"|\\.|.', cell.number_format)
        if n_zeros := pieces.count("0"):
            digits = str(value).zfill(n_zeros)
            filling = chain([digits[: len(digits) - n_zeros + 1]], digits[len(digits) - n_zeros + 1 :])
            return "".join(
                next(filling) if piece == "0" else piece.strip('"').lstrip("\\") for piece in pieces
            )
    return value


def _body(rows: Iterator[tuple[int, list[Any]]], heading: Heading) -> Iterator[tuple[int, list[Any]]]:
    """Yield the rows of data, all of one width. Empty rows between them are noted as gaps."""
    width, previous = len(heading.first), heading.body - 1
    for number, row in rows:
        if number >= heading.body and row:
            for skipped in range(previous + 1, number):
                heading.note_gap(skipped, blank=False)
            heading.check_width(number, max(len(row), width), len(row))
            previous, row = number, row + [None] * (width - len(row))
            if not (heading.names and width > 1 and row == heading.first):
                yield number, row

"""CSV and TSV text as spreadsheets save it and as people type it."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np

from reliab_cli.arrays import Floats
from reliab_cli.datasets import limits
from reliab_cli.datasets.cells import DECIMAL_COMMA, as_number, parse_number
from reliab_cli.datasets.files import open_lines, shown
from reliab_cli.errors import InputError

__all__ = ["Sheet", "parse_number", "read_delimited"]

# On a tie the comma loses, because it may be a decimal mark.
_SEPARATORS = "\t;|,"
_SAMPLE = 100  # rows from which the layout is judged
_BLOCK = 128  # rows converted at a time, few enough to stay in the processor's cache
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Sheet:
    """A table of text: cells stripped, rows of equal width, titles and empty rows and columns left out."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]  # where each row starts in the file, counted from 1
    has_header: bool = True
    separator: str = ","

    def numbers(self, column: int) -> Floats:
        """A column as numbers, with NaN where one is missing. Other text is an InputError with its line."""
        if column in self.plain_numbers:
            return self.plain_numbers[column].copy()
        cells = [row[column] for row in self.rows]
        meanings = {}
        for cell in dict.fromkeys(cells):
            meanings[cell] = parse_number(cell)
            if meanings[cell] is None:
                problem = "which is not a number. Correct it, leave it empty if it is missing, or remove a "
                raise self.fault(cells.index(cell), column, problem + "row of units or totals.")
            if _THOUSANDS.fullmatch(cell) and cell[-4] not in self._decimal_marks:
                problem = f"in which {cell[-4]!r} may mark decimals or thousands. Save the numbers with "
                raise self.fault(cells.index(cell), column, problem + "decimal points and no grouping.")
        return np.array([meanings[cell] for cell in cells], dtype=np.float64)

    @cached_property
    def plain_numbers(self) -> dict[int, Floats]:
        """The usual case, quickly: the columns of only numbers with decimal points, and empty cells."""
        if self._decimal_marks != {"."}:
            return {}
        columns: dict[int, Floats] = {column: np.empty(len(self.rows)) for column in range(len(self.header))}
        for start in range(0, len(self.rows), _BLOCK):
            for column, cells in enumerate(zip(*self.rows[start : start + _BLOCK], strict=True)):
                if column in columns:
                    try:
                        # float() would read the code 1_2 as 12.
                        block = [float(cell.replace("_", "x") or "nan") for cell in cells]
                        columns[column][start : start + _BLOCK] = block
                    except ValueError:
                        del columns[column]
        return columns

    def fault(self, row: int, column: int, problem: str) -> InputError:
        name, cell = shown(self.header[column]), shown(self.rows[row][column])
        return InputError(f"{self.path}, line {self.lines[row]}: column {name} is {cell}, {problem}")

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """What the mark in 1,234 or 1.234 is, going by the cells that can be read in only one way."""
        rows = (row for row in self.rows if "," in "".join(row))
        with_comma = [cell for row in rows for cell in row if DECIMAL_COMMA.fullmatch(cell)]
        if not with_comma:
            return {"."}
        with_point = [cell for row in self.rows for cell in row if "." in cell and parse_number(cell)]
        marks = {
            mark
            for mark, cells in ((",", with_comma), (".", with_point))
            if not all(map(_THOUSANDS.fullmatch, cells))
        }
        if not marks and not with_point and self.separator == ";":
            return {","}  # spreadsheets choose semicolons because the comma is taken
        return marks if len(marks) == 1 else set()


def read_delimited(path: Path, *, encoding: str | None = None, header: bool | None = True) -> Sheet:
    """Read a table. With `header=None` a first row of values is data, and columns are named 1, 2, ..."""
    with open_lines(path, encoding) as (text, n_lines):
        start = list(islice(text, _SAMPLE))
        declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*\n?', start[0] if start else "", re.IGNORECASE)
        if declared:
            start[0] = "\n"
        for line in start:
            limits.COLUMNS.check(max(map(line.count, _SEPARATORS + " ")), path)
        separator = declared[1] if declared else _separator(start)
        records = _records(chain(start, text), separator, path)
        sample = list(islice(records, _SAMPLE))
        del sample[: _count_titles([row for _, row in sample])]
        if not sample:
            raise InputError(f"{path} is empty: it has no rows.")
        limits.CELLS.check((n_lines - sample[0][0]) * len(sample[0][1]), path)
        lines, rows = map(list, zip(*chain(sample, records), strict=True))
    if len(rows) > 2 and all(len(row) == len(rows[0]) + 1 and row[-1] for row in rows[1:]):
        raise InputError(
            f"{path}, line {lines[1]}: every row has {len(rows[1])} cells, but line {lines[0]} has "
            f"{len(rows[0])}. Name each column, and quote decimal commas. If rows start with their names, as "
            "from R's write.table, save with row.names = FALSE."
        )
    _even_out(rows, lines, path)
    has_header = _is_header(rows[:_SAMPLE]) if header is None else header
    if header and not _is_header(rows[:_SAMPLE]) and all(as_number(cell) is not None for cell in rows[0]):
        raise InputError(f"{path}, line {lines[0]}: expected column names, but found values. Add a header.")
    if not has_header:
        return Sheet(path, [str(number + 1) for number in range(len(rows[0]))], rows, lines, False, separator)
    if len(rows) == 1:
        raise InputError(f"{path} has a header but no rows of data.")
    return Sheet(path, rows[0], rows[1:], lines[1:], True, separator)


def _separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        try:
            widths = Counter(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
        except csv.Error:
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(_SEPARATORS, key=agreement)
    filled = [line.split() for line in lines if line.strip()]
    if 2 * agreement(best) < len(filled):
        # Spaces separate only numbers, as NumPy and MATLAB write them.
        numeric = sum(len(words) > 1 and None not in map(parse_number, words) for words in filled)
        if 2 * numeric >= len(filled):
            return " "
    return best


def _records(lines: Iterable[str], separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line on which it starts."""
    lines = ("\n" if line.startswith("```") else line for line in lines)
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    # The last line shows whether the file ended inside quotes.
    reader = csv.reader(chain(lines, ["\n", "\0"]), delimiter=separator, skipinitialspace=True)
    line, most = 1, limits.COLUMNS.value
    try:
        for cells in reader:
            if len(cells) > most:
                limits.COLUMNS.check(len(cells), path)
            if cells and cells[-1].endswith("\0"):
                if cells == ["\0"]:
                    return
                raise csv.Error
            if any(row := list(map(str.strip, cells))):
                yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {line}: a quote is never closed, or a cell is far too long."
        ) from None


def _count_titles(rows: list[list[str]]) -> int:
    """How many rows at the top are a title, export details or group names: text that fills few columns."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = Counter(reversed(filled)).most_common(1)[0][0] if rows else 0
    for count, (row, n_filled) in enumerate(zip(rows[:-1], filled, strict=False)):
        is_sparse = n_filled < usual and n_filled <= max(2, usual / 2)
        lacks_only_corner = not row[0] and n_filled == usual - 1
        is_data = all(as_number(cell) is not None for cell in row) and len(row) > 1
        if not is_sparse or lacks_only_corner or is_data:
            return count
    return max(len(rows) - 1, 0)


def _even_out(rows: list[list[str]], lines: list[int], path: Path) -> None:
    """Give all rows the first one's width, and drop the columns that hold nothing, not even a name."""
    width = len(rows[0])
    needed = max(position for position, cell in enumerate(rows[0]) if cell) + 1
    for row, line in zip(rows, lines, strict=True):
        if len(row) < needed or any(row[width:]):
            raise InputError(
                f"{path}, line {line}: the row has {len(row)} cells, but line {lines[0]} has {width}. "
                "Complete or remove the row, and quote cells that hold the separator or a decimal comma."
            )
        row[width:] = []
        row += [""] * (width - len(row))
    unnamed = [position for position, cell in enumerate(rows[0]) if not cell]
    if empty := {position for position in unnamed if not any(row[position] for row in rows)}:
        for row in rows:
            row[:] = [cell for position, cell in enumerate(row) if position not in empty]


def _is_header(rows: list[list[str]]) -> bool:
    """Whether the first row is all text, has text above numbers, or is pandas' 0, 1, 2, ..."""
    first = rows[0]
    names = first if first[0] else first[1:]
    if len(names) >= 3 and names == [str(number) for number in range(len(names))]:
        return True
    texts = [position for position, cell in enumerate(first) if as_number(cell) is None]
    if texts and len(texts) == sum(map(bool, first)):
        return True

    def holds_numbers(position: int) -> bool:
        below = [as_number(row[position]) for row in rows[1:]]
        return sum(number is not None and not math.isnan(number) for number in below) > below.count(None)

    return any(map(holds_numbers, texts))

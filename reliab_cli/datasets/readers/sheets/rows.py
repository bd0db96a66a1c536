"""Rows of text as people lay them out: titles, a header or none, and empty rows and columns."""

import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np

from reliab_cli.datasets.cells import Notation, as_number, parse_number
from reliab_cli.datasets.readers.sheets.grid import Grid, Words
from reliab_cli.datasets.table import Gap
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.errors import InputError

# The line on which a row starts, and its cells, stripped. A blank line has none.
Record: TypeAlias = tuple[int, list[str]]

SAMPLE = 100  # rows from which the layout is judged


@dataclass(frozen=True)
class Sheet:
    """A table of text: cells stripped, rows of equal width, titles and empty rows and columns left out."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]  # where each row starts in the file, counted from 1
    has_header: bool = True
    separator: str | None = ","  # None in a workbook
    gaps: tuple[Gap, ...] = ()

    def grid(self, notation: Notation | None = None) -> Grid:
        cells = np.array(self.rows, dtype=object).reshape(len(self.rows), len(self.header))
        columns: list[Floats | Words] = [Words.of(column) for column in cells.T]
        notation = notation or notation_for(self.separator)
        lines, unit = np.array(self.lines, dtype=int), _unit(self.separator)
        return Grid(self.path, self.header, columns, lines, notation, self.has_header, self.gaps, unit)

    def numbers(self, column: int) -> Floats:
        """A column as numbers, with NaN where one is missing. Other text is an InputError with its line."""
        return self._observed.numbers(column)

    def fault(self, row: int, column: int, problem: str) -> InputError:
        return self._observed.fault(column, self.rows[row][column], problem)

    @cached_property
    def _observed(self) -> Grid:
        grid = self.grid()
        for column in grid.columns:
            assert isinstance(column, Words)
            grid.notation.observe(column.distinct)
        return grid


def notation_for(separator: str | None) -> Notation:
    return Notation(semicolons=separator == ";", by_column=separator is None)


def _unit(separator: str | None) -> str:
    return "line" if separator else "row"


@dataclass
class Heading:
    """The top of a table.

    first: the first row after the titles, which is on `line`. body: the line on which the data begins.
    sample: the first rows of data. gaps: the empty rows that `filled` has met since the last `take_gaps`.
    """

    path: Path
    separator: str | None
    first: list[str]
    line: int
    has_header: bool = False
    body: int = 1
    sample: list[list[str]] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    @cached_property
    def needed(self) -> int:
        """The cells that every row must have."""
        return max(position for position, cell in enumerate(self.first) if cell) + 1

    def evened(self, line: int, row: list[str]) -> list[str]:
        width, unit = len(self.first), _unit(self.separator)
        if len(row) == width:
            return row
        if len(row) < self.needed or any(row[width:]):
            raise InputError(
                f"{self.path}, {unit} {line}: the row has {len(row)} cells, but {unit} {self.line} has "
                f"{width}. Complete or remove the row, and quote cells that hold the separator or a "
                "decimal comma."
            )
        return row[:width] + [""] * (width - len(row))

    def filled(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records that hold anything, all of one width."""
        for line, row in records:
            if any(row):
                yield line, self.evened(line, row)
            else:
                self.note_gap(line, blank=len(row) < min(2, len(self.first)))

    def note_gap(self, line: int, *, blank: bool) -> None:
        if self.gaps and (last := self.gaps[-1]).line + last.length == line and last.blank == blank:
            self.gaps[-1] = Gap(last.line, last.length + 1, blank)
        else:
            self.gaps.append(Gap(line, 1, blank))

    def take_gaps(self) -> tuple[Gap, ...]:
        gaps, self.gaps = tuple(self.gaps), []
        return gaps

    @cached_property
    def unnamed(self) -> list[int]:
        return [position for position, cell in enumerate(self.first) if not cell]

    def used_by(self, rows: list[list[str]]) -> set[int]:
        """Those of the `unnamed` columns in which these rows hold something."""
        return {position for position in self.unnamed if any(row[position] for row in rows)}

    def columns(self, used: Container[int]) -> dict[int, str]:
        """The names by position, without the columns that hold nothing, not even a name."""
        kept = [position for position, cell in enumerate(self.first) if cell or position in used]
        if self.has_header:
            return {position: self.first[position] for position in kept}
        return {position: str(number) for number, position in enumerate(kept, 1)}

    def sheet(self, records: Iterable[Record], *, whole: bool = True) -> Sheet:
        """The table of these `filled` records. If they are only a part, the sample decides on the columns."""
        lines, rows = [], []
        for line, row in records:
            lines.append(line)
            rows.append(row)
        names = self.columns(self.used_by(rows if whole else self.sample))
        if len(names) < len(self.first):
            for row in rows:
                row[:] = [row[position] for position in names]
        header = list(names.values())
        return Sheet(self.path, header, rows, lines, self.has_header, self.separator, self.take_gaps())


def find_heading(
    records: Iterator[Record], path: Path, separator: str | None, header: bool | None, row_names: bool = False
) -> Heading:
    """Judge a table by its first rows. With `header=None` a first row of values is data.

    row_names: whether a header that is one cell short lacks its corner, as R writes it.
    """
    lines, rows, ends = _first_filled(records)
    n_titles = _count_titles(rows)
    if row_names and n_titles and len(rows[n_titles - 1]) > 1 and _lacks_corner(rows[n_titles - 1 :]):
        n_titles -= 1
    body = ends[n_titles - 1] if n_titles else 1
    lines, rows, ends = lines[n_titles:], rows[n_titles:], ends[n_titles:]
    if not rows:
        raise InputError(f"{path} is empty: it has no rows.")
    if _lacks_corner(rows):
        if not row_names:
            raise InputError(
                f"{path}, line {lines[1]}: every row has {len(rows[1])} cells, but line {lines[0]} has "
                f"{len(rows[0])}. Name each column, and quote decimal commas. If rows start with their "
                "names, as from R's write.table, save with row.names = FALSE."
            )
        rows[0].insert(0, "")
    heading = Heading(path, separator, rows[0], lines[0], body=body)
    heading.sample = list(map(heading.evened, lines, rows))
    kept = heading.columns(heading.used_by(heading.sample))
    top = [[row[position] for position in kept] for row in heading.sample]
    is_header = _is_header(top)
    if header and not is_header and all(as_number(cell) is not None for cell in top[0]):
        place = f"{path}, {_unit(separator)} {lines[0]}"
        raise InputError(f"{place}: expected column names, but found values. Add a header.")
    if is_header if header is None else header:
        if len(rows) == 1:
            raise InputError(f"{path} has a header but no rows of data.")
        if _is_numbering(top):
            for number, position in enumerate(position for position in kept if heading.first[position]):
                heading.first[position] = str(number)
        heading.has_header, heading.body, heading.sample = True, ends[0], heading.sample[1:]
    return heading


def _lacks_corner(rows: list[list[str]]) -> bool:
    return len(rows) > 2 and all(len(row) == len(rows[0]) + 1 and row[-1] for row in rows[1:])


def _first_filled(records: Iterator[Record]) -> tuple[list[int], list[list[str]], list[int]]:
    """A sample of the rows that hold anything: where each starts, its cells, and where the next starts."""
    lines: list[int] = []
    rows, ends = [], list[int]()
    for line, row in records:
        if len(ends) < len(lines):
            ends.append(line)
        if len(lines) == SAMPLE:
            break
        if any(row):
            lines.append(line)
            rows.append(row)
    return lines, rows, ends


def in_blocks(heading: Heading, records: Iterable[Record], size: int) -> Iterator[Sheet]:
    """The records as tables of `size` rows. Empty rows at the very end go with the last table."""
    filled = heading.filled(records)
    block = list(islice(filled, size))
    while block:
        following = list(islice(filled, 1))
        yield heading.sheet(block, whole=False)
        block = following + list(islice(filled, size - 1))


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


def _is_header(rows: list[list[str]]) -> bool:
    """Whether the first row is all text, has text above numbers, or is pandas' numbering."""
    if _is_numbering(rows):
        return True
    first = rows[0]
    texts = [position for position, cell in enumerate(first) if as_number(cell) is None]
    if texts and len(texts) == sum(map(bool, first)):
        return True

    def holds_numbers(position: int) -> bool:
        below = [as_number(row[position]) for row in rows[1:]]
        return sum(number is not None and not math.isnan(number) for number in below) > below.count(None)

    return any(map(holds_numbers, texts))


def _is_numbering(rows: list[list[str]]) -> bool:
    """Whether the first row is 0, 1, 2, ..., which starts again at 0 where pandas joined two tables."""
    corner = 0 if rows[0][0] else 1
    names, runs = rows[0][corner:], list[int]()
    for name in names:
        if name == "0":
            runs.append(1)
        elif runs and name == str(runs[-1]):
            runs[-1] += 1
        else:
            return False
    if not runs or max(runs) < 3:
        return False
    if len(runs) == 1 or max(runs) >= 8:
        return True
    # Short runs could be a row of counts or codes, but not above fractions.
    start = corner + sum(runs[: runs.index(max(runs))])
    return len(runs) <= 3 and all(
        any((parse_number(row[position]) or 0) % 1 > 0 for row in rows[1:])
        for position in range(start, start + max(runs))
    )

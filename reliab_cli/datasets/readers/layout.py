"""Find the table among rows of text as people lay them out: titles, a header or none, and empty rows."""

import math
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from reliab_cli.datasets.cells import Notation, as_number, folded, parse_number
from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.encoding import encode_texts
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.table import Gap, Table, text_column
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.errors import InputError

# The line on which a row starts, and its cells, stripped.
Record: TypeAlias = tuple[int, list[str]]

SAMPLE = 100  # rows from which the layout is judged
_ANSWER_HEADINGS = {"", "Response", "Open-Ended Response"}  # SurveyMonkey's, below a question


@dataclass(frozen=True)
class Sheet:
    """A small table as text: cells stripped, rows of equal width, and empty rows and columns left out."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]  # where each row starts in the file, counted from 1
    has_header: bool = True
    separator: str | None = ","  # None in a workbook
    titles: tuple[list[str], ...] = ()
    sheet_name: str = ""

    @classmethod
    def of(cls, table: Table) -> Self:
        rows = [list(row) for row in zip(*map(table.cells, range(len(table.columns))), strict=True)]
        lines = [] if table.lines is None else table.lines.tolist()
        layout = table.has_header, table.separator, table.titles, table.sheet_name
        return cls(table.path, table.names, rows, lines, *layout)

    def numbers(self, column: int) -> Floats:
        """Read a column as numbers, with NaN where one is missing. Other text is an InputError."""
        table = self._column(column)
        texts, codes = table.distinct(0)
        return encode_texts(table, 0, replace(self._number, name=table.names[0]), texts)[codes, 0]

    def fault(self, row: int, column: int, problem: str) -> InputError:
        return self._column(column).fault(0, self.rows[row][column], problem)

    def _column(self, position: int) -> Table:
        column, codes = text_column(self.header[position], (row[position] for row in self.rows))
        unit = "line" if self.separator else "row"
        return Table(self.path, (column,), codes[:, None], np.array(self.lines), unit=unit)

    @cached_property
    def _number(self) -> Column:
        notation = Notation(self.separator == ";")
        for column in zip(*self.rows, strict=True):
            notation.observe(set(column))
        rules = notation.rules()
        return Column(
            "", decimal=rules["decimal"] or ("" if self.separator else "."), grouping=rules["grouping"]
        )


@dataclass
class Heading:
    """The top of a table.

    first: the first row after the titles, which is on `line`. names: the header, if there is one.
    body: the line on which the data begins. sample: the first rows of data. used: the columns that they fill.
    """

    path: Path
    unit: str
    first: list[str]
    line: int
    body: int
    titles: tuple[list[str], ...]
    names: list[str] | None = None
    sample: list[list[str]] = field(default_factory=list)
    used: set[int] = field(default_factory=set)
    gaps: list[Gap] = field(default_factory=list)

    @cached_property
    def needed(self) -> int:
        """The number of cells that every row must have."""
        return max(position for position, cell in enumerate(self.first) if cell) + 1

    def check_width(self, line: int, n_cells: int, n_filled: int) -> None:
        """Refuse a row that is too short, or whose last filled cell lies past the table."""
        if n_cells < self.needed or n_filled > len(self.first):
            raise InputError(
                f"{self.path}, {self.unit} {line}: the row has {n_cells} cells, but {self.unit} {self.line} "
                f"has {len(self.first)}. Complete or remove the row, and quote cells that hold the separator "
                "or a decimal comma."
            )

    def note_gap(self, line: int, *, blank: bool) -> None:
        if self.gaps and (last := self.gaps[-1]).line + last.length == line and last.blank == blank:
            self.gaps[-1] = Gap(last.line, last.length + 1, blank)
        else:
            self.gaps.append(Gap(line, 1, blank))

    def columns(self, used: Container[int] = ()) -> dict[int, str]:
        """Name the columns by position, without those that hold nothing and are not among the `used`."""
        top = self.names or self.first
        kept = [at for at, cell in enumerate(top) if cell or at in used or at in self.used]
        return {at: top[at] if self.names else str(number) for number, at in enumerate(kept, 1)}

    def finish(self, table: Table, *, whole: bool) -> Table:
        """Name the columns of a table that has one for each cell of a row, and drop the empty ones."""
        unnamed = (at for at, cell in enumerate(self.names or self.first) if whole and not cell)
        names = self.columns({at for at in unnamed if not np.isnan(table.numbers(at)).all()})
        table, gaps, self.gaps = table.take(list(names)), tuple(self.gaps), []
        pairs = zip(table.columns, names.values(), strict=True)
        columns = tuple(
            column if column.name == name else replace(column, name=name) for column, name in pairs
        )
        notes = table.notes
        if whole and self.names and all(name.isdecimal() for name in names.values()):
            notes += (f"the first row of {self.path.name} (0, 1, 2, ...) is taken for the column names.",)
        titles = tuple(
            [row[at] for at in names] if len(row) == len(self.first) else row for row in self.titles
        )
        has_header = self.names is not None
        return replace(table, columns=columns, gaps=gaps, notes=notes, has_header=has_header, titles=titles)


def find_heading(
    records: Sequence[Record], path: Path, unit: str, options: ReadOptions, *, row_names: bool = False
) -> Heading:
    """Judge a table by its first rows that hold anything.

    row_names: whether a header that is one cell short lacks its corner, as R writes it.
    """
    lines, rows = [line for line, _ in records], [list(row) for _, row in records]
    if not rows:
        raise InputError(f"{path} is empty: it has no rows.")
    start = _count_titles(rows)
    if row_names and start and len(rows[start - 1]) > 1 and _lacks_corner(rows[start - 1 :]):
        start -= 1
    n_headers = 1
    for at in () if options.all_text else range(max(start - 1, 0), start + 1):
        if names := _survey_names(rows[at:]):
            start, n_headers = at, 2
            break
    titles, lines, rows = tuple(rows[:start]), lines[start:], rows[start:]
    if _lacks_corner(rows):
        if not row_names:
            raise InputError(
                f"{path}, line {lines[1]}: every row has {len(rows[1])} cells, but line {lines[0]} has "
                f"{len(rows[0])}. Name each column, and quote decimal commas. If rows start with their "
                "names, as from R's write.table, save with row.names = FALSE."
            )
        rows[0].insert(0, "")
    heading, width = Heading(path, unit, rows[0], lines[0], lines[0], titles), len(rows[0])
    for line, row in zip(lines, rows, strict=True):
        heading.check_width(line, len(row), len(row) if any(row[width:]) else 0)
        heading.sample.append(row if len(row) == width else (row + [""] * width)[:width])
    heading.used = {at for at in range(width) if any(row[at] for row in heading.sample)}
    kept = list(heading.columns())
    top = [[row[position] for position in kept] for row in heading.sample]
    expected = set(map(folded, options.expected_columns))
    is_named = not expected.isdisjoint(folded(cell) for cell in top[0] if not cell.isdecimal())
    # Columns that the user calls 1 and 2 have no header, whatever the first row looks like.
    is_numbered = bool(expected) and all(map(str.isdecimal, expected)) and not expected <= set(top[0])
    if options.needs_header and not _is_header(top) and all(as_number(cell) is not None for cell in top[0]):
        raise InputError(f"{path}, {unit} {lines[0]}: expected column names, but found values. Add a header.")
    if not (options.needs_header or n_headers > 1 or is_named or (_is_header(top) and not is_numbered)):
        return heading
    heading.names = names if n_headers > 1 else list(rows[0])
    if _is_numbering(top):
        for number, position in enumerate(position for position in kept if rows[0][position]):
            heading.names[position] = str(number)
    # Below the header, Qualtrics writes a row of questions and, in CSV, one of ImportId objects.
    for at, row in enumerate([] if options.all_text else top[1:3], 2):
        if row[0].startswith('{"ImportId"') or ("ResponseId" in top[0] and "Response ID" in row):
            n_headers = at
    if len(rows) <= n_headers:
        raise InputError(f"{path} has a header but no rows of data.")
    header_lines = 1 + sum(cell.count("\n") for cell in rows[n_headers - 1] if unit == "line")
    heading.body = min(lines[n_headers - 1] + header_lines, lines[n_headers])
    heading.sample = [row for row in heading.sample[n_headers:] if row != rows[0]]
    return heading


def _survey_names(rows: list[list[str]]) -> list[str]:
    """Join a header of two rows, in which a question stands over its first option. [] if there is none."""
    if len(rows) < 3 or len({len(row) for row in rows}) > 1:
        return []
    pairs = list(zip(rows[0], rows[1], strict=True))
    boxes = [at for at, (upper, lower) in enumerate(pairs) if not upper and as_number(lower) is None]
    is_ticked = any({row[at] for row in rows[1:]} == {"", rows[1][at]} for at in boxes)
    has_answers = any(upper and lower in _ANSWER_HEADINGS for upper, lower in pairs)
    if not (pairs[0][0] and has_answers and (is_ticked or (not pairs[0][1] and "Response" in rows[1]))):
        return []
    names, question = [], ""
    for upper, lower in pairs:
        question = upper or question
        names.append(upper if lower in _ANSWER_HEADINGS else f"{question} - {lower}")
    return names


def _lacks_corner(rows: list[list[str]]) -> bool:
    return len(rows) > 2 and all(len(row) == len(rows[0]) + 1 and row[-1] for row in rows[1:])


def _count_titles(rows: list[list[str]]) -> int:
    """Count the rows at the top that are a title, export details or group names: they fill few columns."""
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
    """Tell whether the first row is all text, has text above numbers, or is pandas' numbering."""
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
    """Tell whether the first row is 0, 1, 2, ..., which starts again where pandas joined two tables."""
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

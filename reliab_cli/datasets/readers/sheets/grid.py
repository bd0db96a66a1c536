"""A table by columns, before it is known which of them are numeric and which nominal."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reliab_cli.datasets.cells import AMBIGUOUS, Notation, parse_number
from reliab_cli.datasets.files import shown
from reliab_cli.datasets.model import Column
from reliab_cli.datasets.table import Gap
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.errors import InputError


@dataclass(frozen=True)
class Words:
    """A column of text: its distinct cells in the order of their first rows, and which one each row has."""

    distinct: list[str]
    codes: Ints

    @classmethod
    def of(cls, cells: Sequence[str] | NDArray[np.object_]) -> Self:
        codes, distinct = pd.factorize(np.asarray(cells, dtype=object))
        merged, stripped = pd.factorize(np.array([cell.strip() for cell in distinct], dtype=object))
        return cls(stripped.tolist(), merged[codes])

    def meaning(self, of_distinct: Sequence[float | None]) -> Floats:
        """The column, given a number for each distinct cell. None is missing."""
        return np.array(of_distinct, dtype=np.float64)[self.codes]

    def text_column(self, name: str) -> tuple[Column, Floats]:
        """As `table.text_column` makes it, without looking up each cell again."""
        is_filled = np.array(list(map(bool, self.distinct)), dtype=bool)
        positions = np.where(is_filled, is_filled.cumsum() - 1, np.nan)
        return Column(name, tuple(filter(None, self.distinct))), positions[self.codes]


@dataclass(frozen=True)
class Grid:
    """columns: numbers where the parser or the format has settled that, and otherwise text.

    lines: each row's number in the file, counted from 1; `unit` says what they count.
    matrix: an array that has the numeric columns in their places, and room for the others.
    """

    path: Path
    header: list[str]
    columns: list[Floats | Words]
    lines: Ints
    notation: Notation = field(default_factory=Notation)
    has_header: bool = True
    gaps: tuple[Gap, ...] = ()
    unit: str = "line"
    matrix: Floats | None = None

    def numbers(self, position: int) -> Floats:
        """A column as numbers, with NaN where one is missing. Other text is an InputError with its line."""
        if (plain := self.plain_numbers(position)) is not None:
            return plain
        words = self.columns[position]
        assert isinstance(words, Words)
        numbers, notation = [], self.notation.within(words.distinct)
        for cell in words.distinct:
            if AMBIGUOUS.fullmatch(cell):
                number = notation.settle(cell)
                problem = (
                    f"in which {cell[-4]!r} may mark decimals or thousands. "
                    "Save the numbers with decimal points and no grouping."
                )
            else:
                number = parse_number(cell)
                problem = (
                    "which is not a number. Correct it, leave it empty if it is missing, "
                    "or remove a row of units or totals."
                )
            if number is None:
                raise self.fault(position, cell, problem)
            numbers.append(number)
        return words.meaning(numbers)

    def plain_numbers(self, position: int) -> Floats | None:
        """The usual case, quickly: a column of only numbers with decimal points, and empty cells."""
        column = self.columns[position]
        if not isinstance(column, Words):
            return column
        if self.notation.mark == ".":
            with suppress(ValueError):  # float() would read the code 1_2 as 12
                return column.meaning([float(cell.replace("_", "x") or "nan") for cell in column.distinct])
        return None

    def fault(self, position: int, cell: str, problem: str) -> InputError:
        """The error for the first row that has this cell in a column of text."""
        words = self.columns[position]
        assert isinstance(words, Words)
        line = self.lines[np.argmax(words.codes == words.distinct.index(cell))]
        name = shown(self.header[position])
        return InputError(f"{self.path}, {self.unit} {line}: column {name} is {shown(cell)}, {problem}")

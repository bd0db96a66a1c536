"""The table that a reader returns: named columns, with no roles yet."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.cells import folded, number_text
from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.files import listed, shown
from reliab_cli.utils.arrays import Floats, Ints, Matrix
from reliab_cli.utils.errors import InputError


@dataclass(frozen=True)
class TextColumn(Column):
    """Cells as they are written, whose type the schema decides. `values` are the distinct ones.

    stored_as: "category" or "string", if the format has types and says so.
    """

    values: tuple[str, ...] = ()
    stored_as: str = ""


@dataclass(frozen=True)
class VectorColumn(Column):
    """A list of `size` numbers in each cell. The table holds each row's position in `vectors`."""

    vectors: Floats = field(kw_only=True, compare=False)


class Gap(NamedTuple):
    """A run of empty rows in a sheet. blank: they are blank lines, without even a separator."""

    line: int
    length: int
    blank: bool


@dataclass(frozen=True)
class Table:
    """values: (n, columns); a cell of text or of a category holds the position of its value. NaN is empty.

    lines: each row's number in its file; `unit` says what they count. label_count: an ARFF relation's -C.
    gaps: the empty rows that were left out of a sheet; None for a format that declares all its types.
    separator: that of delimited text. decimal: the mark with which its numeric columns were written, if any.
    """

    path: Path
    columns: tuple[Column, ...]
    values: Matrix
    lines: Ints | None = None
    label_count: int | None = None
    notes: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] | None = None
    unit: str = "line"
    separator: str | None = None
    decimal: str | None = None
    has_header: bool = True
    titles: tuple[list[str], ...] = ()  # the rows above the header
    sheet_name: str = ""

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def __bool__(self) -> bool:
        return True  # even without rows

    def check_names(self) -> None:
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"{self.path}: more than one column is named {listed(repeated)}. Rename them.")

    def check_finite(self) -> Self:
        if np.isinf(self.values if isinstance(self.values, np.ndarray) else self.values.data).any():
            cells = sparse.coo_array(self.values)
            first = np.isinf(cells.data).argmax()
            raise InputError(
                f"{self.place(cells.row[first])}: {shown(self.names[cells.col[first]])} is infinite. "
                "Give a finite number, or mark the value as missing."
            )
        return self

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def place(self, row: int | np.integer) -> str:
        if self.lines is None:
            return f"{self.path}, row {row + 1}"
        return f"{self.path}, {self.unit} {self.lines[row]}"

    def fault(self, position: int, cell: str, problem: str) -> InputError:
        """Make the error for the first row that has this cell in this column."""
        place, name = self.place(self.cells(position).index(cell)), self.columns[position].name
        return InputError(f"{place}: column {shown(name)} is {shown(cell)}, {problem}")

    def find(self, name: str | None) -> int | None:
        return None if name is None else find_names([name], self.names)[0]

    def numbers(self, position: int) -> Floats:
        """Return a column as the table holds it, which may be a view."""
        values = self.values
        return (
            values[:, position] if isinstance(values, np.ndarray) else values[:, [position]].toarray()[:, 0]
        )

    def distinct(self, position: int) -> tuple[Sequence[str], Ints]:
        """Return a column's distinct cells as text, and which of them each row has; -1 for none."""
        column, cells = self.columns[position], self.numbers(position)
        if isinstance(column, VectorColumn):
            texts: Sequence[str] = [f"[{', '.join(map(number_text, row))}]" for row in column.vectors]
        elif column.values is not None:
            texts = column.values
        else:
            numbers, codes = np.unique(cells, return_inverse=True)
            texts = [repr(number).removesuffix(".0") for number in numbers[~np.isnan(numbers)].tolist()]
            cells = np.where(np.isnan(cells), np.nan, codes)
        return texts, np.fmax(cells, -1).astype(np.intp)

    def cells(self, position: int, empty: str = "") -> tuple[str, ...]:
        texts, codes = self.distinct(position)
        return tuple(np.array([*texts, empty], dtype=object)[codes])

    def take_rows(self, rows: Ints | slice) -> Self:
        lines = 1 + np.arange(self.values.shape[0]) if self.lines is None else self.lines
        unit = "row" if self.lines is None else self.unit
        return replace(self, values=self.values[rows], lines=lines[rows], unit=unit)

    def take(self, positions: Sequence[int]) -> Self:
        if len(positions) == len(self.columns) and list(positions) == list(range(len(positions))):
            return self
        columns = tuple(self.columns[position] for position in positions)
        if isinstance(self.values, np.ndarray) and len(positions) and (np.diff(positions) == 1).all():
            return replace(self, columns=columns, values=self.values[:, positions[0] : positions[-1] + 1])
        index = np.asarray(positions, dtype=int)
        if isinstance(self.values, np.ndarray) and self.values.flags.c_contiguous:
            return replace(self, columns=columns, values=self.values.take(index, axis=1))  # keeps the order
        return replace(self, columns=columns, values=self.values[:, index])

    def without(self, positions: Iterable[int | None]) -> Self:
        return self.take(sorted(set(range(len(self.columns))).difference(positions)))

    def dense(self) -> Floats:
        limits.CELLS.check(self.values.shape[0] * self.values.shape[1], self.path)
        return self.values if isinstance(self.values, np.ndarray) else self.values.toarray()


def numbered_columns(prefix: str, count: int) -> tuple[Column, ...]:
    """Make numeric columns for a format that has no names."""
    return tuple(Column(f"{prefix}{number}") for number in range(1, count + 1))


def text_column(name: str, cells: Iterable[str | None]) -> tuple[TextColumn, Floats]:
    """Number the distinct cells, as a table holds them. None is a row without one."""
    seen: dict[str, int] = {}
    codes = [np.nan if cell is None else seen.setdefault(cell, len(seen)) for cell in cells]
    return TextColumn(name, tuple(seen)), np.array(codes, dtype=float)


def find_names(wanted: Sequence[str], present: Sequence[str]) -> list[int | None]:
    """Find each wanted name: as spelt or else, if only one fits, in another letter case."""
    exact = {name: position for position, name in enumerate(present)}
    if all(name in exact for name in wanted):
        return [exact[name] for name in wanted]
    taken = set(wanted)
    loose: dict[str, int | None] = {}
    for position, name in enumerate(present):
        if name not in taken:
            loose[folded(name)] = None if folded(name) in loose else position
    return [exact[name] if name in exact else loose.get(folded(name)) for name in wanted]


def require_columns(wanted: Sequence[str], present: Sequence[str], path: Path) -> list[int]:
    positions = find_names(wanted, present)
    if missing := [name for name, at in zip(wanted, positions, strict=True) if at is None]:
        raise InputError(
            f"{path} lacks {len(missing)} of the training data's columns: {listed(missing, 20)}. "
            "Columns are matched by name; add or rename them."
        )
    return [position for position in positions if position is not None]


def nominal_groups(columns: Sequence[Column]) -> tuple[tuple[int, ...], ...]:
    groups, start = [], 0
    for column in columns:
        end = start + len(column.encoded_names)
        if column.values is not None:
            groups.append(tuple(range(start, end)))
        start = end
    return tuple(groups)


def stack(pieces: Sequence[Matrix], *, axis: int, dense: bool) -> Matrix:
    """Join matrices into float64: C-ordered, or CSR with sorted 32-bit indices and no stored zeros."""
    if dense:
        arrays = [piece if isinstance(piece, np.ndarray) else piece.toarray() for piece in pieces]
        joined = arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis=axis)
        return np.ascontiguousarray(joined, dtype=np.float64)
    join = sparse.hstack if axis else sparse.vstack
    matrix = join([sparse.csr_array(piece, dtype=np.float64) for piece in pieces], format="csr")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    # Several of scikit-learn's estimators refuse 64-bit indices.
    matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix)
    return matrix

"""Typed columns as a file has them, and the way from there to a matrix of features."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.assembly.doubts import better_role
from reliab_cli.datasets.cells import as_number, folded
from reliab_cli.datasets.files import listed, shown
from reliab_cli.datasets.model import Column
from reliab_cli.utils.arrays import Floats, Ints, Matrix
from reliab_cli.utils.errors import InputError


class Gap(NamedTuple):
    """A run of empty rows in a sheet. blank: they are blank lines, without even a separator."""

    line: int
    length: int
    blank: bool


@dataclass(frozen=True)
class Table:
    """values: (n, columns); a nominal cell holds the position of its value, and NaN is missing.

    lines: each row's number in its file; `unit` says what they count. label_count: an ARFF relation's -C.
    gaps: the empty rows that were left out of a sheet; None for a format that is not typed in by hand.
    """

    path: Path
    columns: tuple[Column, ...]
    values: Matrix
    lines: Ints | None = None
    label_count: int | None = None
    notes: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] | None = None
    unit: str = "line"

    def __post_init__(self) -> None:
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"{self.path}: more than one column is named {listed(repeated)}. Rename them.")
        stored = self.values if isinstance(self.values, np.ndarray) else self.values.data
        if np.isinf(stored).any():
            cells = sparse.coo_array(self.values)
            first = np.isinf(cells.data).argmax()
            raise InputError(
                f"{self.place(cells.row[first])}: {shown(self.names[cells.col[first]])} is infinite. "
                "Give a finite number, or mark the value as missing."
            )

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def place(self, row: int | np.integer) -> str:
        if self.lines is None:
            return f"{self.path}, row {row + 1}"
        return f"{self.path}, {self.unit} {self.lines[row]}"

    def cells(self, position: int) -> tuple[str, ...]:
        """A column as text, in which a missing value is empty."""
        values, codes = self.columns[position].values, _dense_column(self.values, position)
        if values is None:
            return tuple("" if np.isnan(code) else repr(code).removesuffix(".0") for code in codes.tolist())
        return tuple(np.array([*values, ""], dtype=object)[np.nan_to_num(codes, nan=-1).astype(int)])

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
        return replace(self, columns=columns, values=_take(self.values, positions))

    def without(self, positions: Sequence[int]) -> Self:
        return self.take(sorted(set(range(len(self.columns))) - set(positions)))

    def dense(self) -> Floats:
        limits.CELLS.check(self.values.shape[0] * self.values.shape[1], self.path)
        return self.values if isinstance(self.values, np.ndarray) else self.values.toarray()


def numbered_columns(prefix: str, count: int) -> tuple[Column, ...]:
    """Numeric columns for a format that has no names."""
    return tuple(Column(f"{prefix}{number}") for number in range(1, count + 1))


def text_column(name: str, cells: Iterable[str]) -> tuple[Column, Floats]:
    """Text as a table holds it: a nominal column of the cells as written. Only an empty one is missing."""
    seen: dict[str, int] = {}
    codes = np.array([seen.setdefault(cell, len(seen)) if cell else np.nan for cell in cells], dtype=float)
    return Column(name, tuple(seen)), codes


def find_names(wanted: Sequence[str], present: Sequence[str]) -> list[int | None]:
    """Where each wanted name is: as spelt or else, if only one fits, in another letter case."""
    exact = {name: position for position, name in enumerate(present)}
    if all(name in exact for name in wanted):
        return [exact[name] for name in wanted]
    taken = set(wanted)
    loose: dict[str, int | None] = {}
    for position, name in enumerate(present):
        if name not in taken:
            loose[folded(name)] = None if folded(name) in loose else position
    return [exact[name] if name in exact else loose.get(folded(name)) for name in wanted]


def require_columns(wanted: Sequence[Column], present: Sequence[str], path: Path) -> list[int]:
    positions = find_names([column.name for column in wanted], present)
    if missing := [column.name for column, at in zip(wanted, positions, strict=True) if at is None]:
        raise InputError(
            f"{path} lacks {len(missing)} of the training data's columns: {listed(missing, 20)}. "
            "Columns are matched by name; add or rename them."
        )
    return [position for position in positions if position is not None]


def align(table: Table, columns: Sequence[Column], unseen: dict[str, str] | None = None) -> Table:
    """The table with exactly these columns, matched by name, and its nominal values numbered like theirs.

    unseen: if given, a nominal value that `columns` lack is missing, and its column gets a warning there.
    """
    table = table.take(require_columns(columns, table.names, table.path))
    recoded = {
        position: _recode(table, position, column, unseen)
        for position, column in enumerate(columns)
        if column.values != table.columns[position].values
    }
    return replace(table, columns=tuple(columns), values=_replace_columns(table.values, recoded))


def _recode(table: Table, position: int, target: Column, unseen: dict[str, str] | None) -> Matrix:
    source = table.columns[position]
    cells = _dense_column(table.values, position)
    known = np.flatnonzero(~np.isnan(cells))
    distinct, first_rows, inverse = np.unique(cells[known], return_index=True, return_inverse=True)
    texts = [f"{cell:.15g}" if source.values is None else source.values[int(cell)] for cell in distinct]
    codes: list[float | None]
    if target.values is None:
        codes = [as_number(text) for text in texts]
        expected = "numbers"
    else:
        by_number = {as_number(value): code for code, value in enumerate(target.values)}
        by_number.pop(None, None)
        codes = [
            by_number.get(as_number(text)) if code is None else code
            for text, code in zip(texts, find_names(texts, target.values), strict=True)
        ]
        expected = listed(target.values)
    if None in codes:
        first = min((at for at, code in enumerate(codes) if code is None), key=first_rows.__getitem__)
        fault = (
            f"{table.place(known[first_rows[first]])}: {shown(source.name)} is {shown(texts[first])}, "
            f"but the training data has only {expected} there."
        )
        if unseen is None or target.values is None:
            raise InputError(f"{fault} Correct the value, or mark it as missing.")
        unseen.setdefault(target.name, f"{fault} Every unseen value of this column counts as missing.")
    cells[known] = np.array(codes, dtype=float)[inverse]
    return cells[:, None]


def check_encoded(columns: Sequence[Column], n_rows: int, path: Path, *, dense: bool) -> str:
    """Hold the encoded columns to the limits. Returns how a message names the file and the likely cause."""
    widths = [len(column.encoded_names) for column in columns]
    source = str(path)
    if max(widths, default=0) > 2:
        widest = columns[int(np.argmax(widths))]
        source += f", with a column for each of the {max(widths):,} values of {shown(widest.name)}"
    try:
        limits.check_shape(n_rows, sum(widths), source, dense=dense)
    except InputError as error:
        found = ((column, better_role(column, n_rows)) for column in columns)
        advice = [f"{shown(column.name)} {role}." for column, role in found if role]
        raise InputError(" ".join([str(error), *advice[:3]])) from None
    return source


def encode(table: Table) -> Matrix:
    """One column for a numeric or two-valued feature, and one for each value of a wider one, in place."""
    dense = not sparse.issparse(table.values)
    source = check_encoded(table.columns, table.values.shape[0], table.path, dense=dense)
    one_hot = _dense_one_hot if dense else partial(_one_hot, source=source)
    blocks = {
        position: one_hot(_dense_column(table.values, position), len(column.values))
        for position, column in enumerate(table.columns)
        if column.values is not None and len(column.values) > 2
    }
    return _replace_columns(table.values, blocks)


def nominal_groups(columns: Sequence[Column]) -> tuple[tuple[int, ...], ...]:
    groups, start = [], 0
    for column in columns:
        end = start + len(column.encoded_names)
        if column.values is not None:
            groups.append(tuple(range(start, end)))
        start = end
    return tuple(groups)


def _dense_one_hot(codes: Floats, width: int) -> Matrix:
    block = codes[:, None] == np.arange(width)
    return np.where(missing[:, None], np.nan, block) if (missing := np.isnan(codes)).any() else block


def _one_hot(codes: Floats, width: int, source: str) -> sparse.csr_array:
    """A missing value is missing in every column."""
    known, missing = np.flatnonzero(~np.isnan(codes)), np.flatnonzero(np.isnan(codes))
    limits.CELLS.check(len(missing) * width, source)
    rows = np.concatenate([known, np.repeat(missing, width)])
    columns = np.concatenate([codes[known].astype(int), np.tile(np.arange(width), len(missing))])
    values = np.where(np.arange(len(rows)) < len(known), 1.0, np.nan)
    return sparse.csr_array((values, (rows, columns)), shape=(len(codes), width))


def _take(values: Matrix, positions: Sequence[int]) -> Matrix:
    index = np.asarray(positions, dtype=int)
    if isinstance(values, np.ndarray) and values.flags.c_contiguous:
        return values.take(index, axis=1)  # faster, and keeps the order
    return values[:, index]


def _dense_column(values: Matrix, position: int) -> Floats:
    column = _take(values, [position])
    return (column if isinstance(column, np.ndarray) else column.toarray()).ravel()


def _replace_columns(values: Matrix, blocks: Mapping[int, Matrix]) -> Matrix:
    """Put each block in the place of one column, and keep the matrix dense or sparse as it is."""
    if not blocks:
        return stack([values], axis=1, dense=isinstance(values, np.ndarray))
    pieces, start = [], 0
    for position, block in blocks.items():
        pieces += [values[:, start:position], block]
        start = position + 1
    return stack([*pieces, values[:, start:]], axis=1, dense=isinstance(values, np.ndarray))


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

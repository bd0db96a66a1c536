"""Bring columns of any kind and scale into rows of length 1, which suit linear models and cosines alike."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.auto.rows import Blocks, span
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec, check_arrays
from reliab_cli.numerics.matrices import as_csr, as_dense, with_short_indices
from reliab_cli.numerics.sparse_rows import row_of_entries
from reliab_cli.utils.arrays import Floats, Ints, Matrix

# Each column belongs to one part of the row, and each part has its own fraction of the row's squared length.
UNUSED, COUNTS, MEASUREMENTS, EMBEDDING, WORDS, PAIRS, CHARACTERS = range(7)
_TEXT_PARTS = {"embedding": EMBEDDING, "words": WORDS, "pairs": PAIRS, "characters": CHARACTERS}
_TEXT_FRACTIONS = {EMBEDDING: 1.0, WORDS: 0.45, PAIRS: 0.1, CHARACTERS: 0.45}
_BESIDE_TEXT = 0.2  # the fraction of the columns that are not text
_LEAST_FRACTION = 0.05
_CONSTANT = 2.0
_UNIT_RANGE = 5.0
_SAMPLE_VALUES, _BLOCK_VALUES = 2**21, 2**20
_LARGEST = 1e300  # differences of such numbers are finite
_FARTHEST = 50.0  # a value counts as at most so many times its column's usual one

_ARRAYS = {
    "fractions": ArraySpec("parts"),
    "parts": ArraySpec("d", "parts"),
    "units": ArraySpec("d"),
    "factors": ArraySpec("d"),
    "dense_columns": ArraySpec("dense", "d"),
    "centres": ArraySpec("dense"),
}


class RowScaling(NamedTuple):
    """How each column is scaled.

    Counts, 0/1 values and other sparse columns become log(1 + x / unit) · idf, with the sign of x. They share
    one unit, their typical value, except for a column on quite another scale.
    Measurements become asinh((x − median) / unit), with the spread as the unit.
    Text features are weighted already, and an embedding is only centred.
    """

    parts: Ints
    fractions: Floats
    units: Floats
    factors: Floats
    dense_columns: Ints  # the measurements and the embeddings
    centres: Floats

    @classmethod
    def learn(cls, X: Matrix, blocks: Blocks, seed: int) -> Self:
        n_rows, n_columns = X.shape
        filled, log_sums, other_than_one = np.zeros((3, n_columns))
        for rows in _in_blocks(X):
            filled += np.bincount(rows.indices, minlength=n_columns)
            log_sums += np.bincount(rows.indices, np.log(np.abs(rows.data)), n_columns)
            other_than_one += np.bincount(rows.indices, rows.data != 1, n_columns)
        parts = np.where((filled > n_rows / 2) & (other_than_one > 0), MEASUREMENTS, COUNTS).astype(np.int8)
        for block in blocks:
            parts[span(block)] = _TEXT_PARTS.get(block["kind"], UNUSED)
        parts[filled == 0] = UNUSED
        units = np.exp(log_sums / filled.clip(min=1)).clip(1 / _LARGEST, _LARGEST)
        if len(typical := units[parts == COUNTS]):
            units = np.median(typical).clip(units / _UNIT_RANGE, units * _UNIT_RANGE)
        factors = np.where(parts == COUNTS, np.log((1 + n_rows) / (1 + filled)) + 1, 1)
        dense = np.flatnonzero(np.isin(parts, (MEASUREMENTS, EMBEDDING)))
        n_sampled = max(500, _SAMPLE_VALUES // max(1, len(dense)))
        sample = np.sort(np.random.default_rng(seed).permutation(n_rows)[:n_sampled])
        centres, units[dense] = _centres_and_spreads(as_dense(X[sample][:, dense]).astype(np.float64))
        return cls(parts, _fractions(parts, filled), units, factors.astype(np.float32), dense, centres)

    def check(self, n_features: int) -> None:
        """Raise ValueError if the arrays, as read from a file, do not fit together."""
        check_arrays(self, _ARRAYS, n_features, 0)
        if len(self.fractions) != CHARACTERS + 1 or (self.fractions < 0).any() or (self.units <= 0).any():
            raise ValueError("the scales of its columns are impossible")

    @property
    def dense_positions(self) -> Ints:
        """List the columns of the scaled rows that are filled in every row, apart from the intercept's."""
        return (
            np.append(self.dense_columns, len(self.parts)) if len(self.dense_columns) else self.dense_columns
        )

    def scaled(self, X: Matrix, rows: Ints | None = None) -> sparse.csr_array:
        """Scale these rows, by default all, to (n, d + 2). The last column is 1, for the intercepts.

        The column before it holds the constant that joins the measurements before they get their length.
        Without it, all rows in one direction from the centre would become the same.
        """
        blocks = [self._scaled(block) for block in _in_blocks(X, rows)]
        return blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, format="csr")

    def _scaled(self, X: sparse.csr_array) -> sparse.csr_array:
        n_rows, n_columns = X.shape
        kept = (self.parts[X.indices] == COUNTS) | (self.parts[X.indices] >= WORDS)
        rows, columns, values = row_of_entries(X)[kept], X.indices[kept], X.data[kept]
        parts = self.parts[columns]
        counts = np.sign(values) * np.log1p(np.abs(_in_units(values, self.units[columns])))
        values = np.where(parts == COUNTS, counts * self.factors[columns], values)
        if len(dense := self.dense_columns):
            centred = X[:, dense].toarray().clip(-_LARGEST, _LARGEST) - self.centres
            is_measured = self.parts[dense] == MEASUREMENTS
            table = np.where(is_measured, np.arcsinh(_in_units(centred, self.units[dense])), centred)
            rows = np.append(rows, np.repeat(np.arange(n_rows), len(dense) + 1))
            columns = np.append(columns, np.tile(self.dense_positions, n_rows))
            values = np.append(values, np.column_stack([table, np.full(n_rows, _CONSTANT)]))
            parts = np.append(parts, np.tile(np.append(self.parts[dense], MEASUREMENTS), n_rows))
        values, pieces = values.clip(-1e100, 1e100), rows * len(self.fractions) + parts
        values *= np.sqrt(self.fractions[parts] / np.bincount(pieces, values**2)[pieces].clip(min=1e-200))
        values /= np.sqrt(np.bincount(rows, values**2).clip(min=1e-200))[rows]  # a part may be empty
        places = np.append(rows, np.arange(n_rows)), np.append(columns, np.full(n_rows, n_columns + 1))
        values = np.append(values, np.ones(n_rows)).astype(np.float32)
        return with_short_indices(sparse.csr_array((values, places), (n_rows, n_columns + 2)))


def _in_blocks(X: Matrix, rows: Ints | None = None) -> Iterator[sparse.csr_array]:
    """Yield these rows, by default all, in blocks. So no copy of them all is made in float64."""
    n_rows, step = (
        X.shape[0] if rows is None else len(rows),
        max(1, _BLOCK_VALUES * X.shape[0] // max(1, X.size)),
    )
    if rows is None and n_rows <= step:
        yield as_csr(X)
        return
    for start in range(0, n_rows, step):
        yield as_csr(X[start : start + step] if rows is None else X[rows[start : start + step]])


def _in_units(values: Floats, units: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return (values / units).clip(-_FARTHEST, _FARTHEST)


def _centres_and_spreads(table: Floats) -> tuple[Floats, Floats]:
    """Find each column's median, and the median distance from it of the values that differ from it."""
    table = table.clip(-_LARGEST, _LARGEST)
    centres = np.median(table, axis=0)
    distances = np.sort(np.abs(table - centres), axis=0)
    middle = (len(table) - 1 + (distances == 0).sum(axis=0)) // 2
    spreads = 1.5 * distances[middle, np.arange(table.shape[1])]  # the deviation of a normal distribution
    return centres, np.where(spreads > 0, spreads, _LARGEST)


def _fractions(parts: Ints, filled: Floats) -> Floats:
    """Share out a row's squared length. Counts and measurements go by their numbers of entries."""
    entries = np.bincount(parts, filled, CHARACTERS + 1)
    fractions = np.zeros(len(entries))
    fractions[list(_TEXT_FRACTIONS)] = list(_TEXT_FRACTIONS.values())
    fractions[entries == 0] = 0
    table = [COUNTS, MEASUREMENTS]
    of_table = (entries[table] / max(1, entries[table].sum())).clip(min=_LEAST_FRACTION) * (
        entries[table] > 0
    )
    fractions[table] = of_table * (_BESIDE_TEXT * fractions.sum() or 1)
    return fractions

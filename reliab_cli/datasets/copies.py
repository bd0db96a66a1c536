"""Find the rows of a user's data that are copies of one another, as opposed to equal by chance."""

from collections.abc import Sequence
from hashlib import blake2b
from math import isqrt

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix

Hashes = NDArray[np.uint64]

_BY_CHANCE = 0.9  # shuffled columns that give this share of the repeats explain them all
_COMMON = 10  # a row that shuffling makes this often is a common case, such as a row of zeros
_ROWS_PER_VALUE = 8  # a category with fewer is too near to an id to explain other columns
_CHUNK = 8  # the dense columns that are hashed at a time
_CELLS = 1 << 20  # the most cells


def find_copies(data: MultiLabelData) -> Ints | None:
    """Number the rows so that copies share a number. Return None if there are no copies.

    Rows with equal features and texts are copies, whatever their labels, unless chance explains them: that
    is, unless about as many rows are equal after each column has been shuffled by itself.
    """
    if not _may_have_equal_rows(data):
        return None
    n_rows, random = len(data.Y), np.random.default_rng(0)
    table = _HashedTable(data, [_codes(column) for column in data.texts])
    real, shuffled = table.row_hashes(), table.row_hashes(random)
    distinct, number, counts = np.unique(real, return_inverse=True, return_counts=True)
    shuffled.sort()
    if n_rows - len(np.unique(shuffled)) >= _BY_CHANCE * (n_rows - len(distinct)):
        return None
    by_chance = np.searchsorted(shuffled, distinct, "right") - np.searchsorted(shuffled, distinct)
    is_copied = (counts > 1) & (by_chance < np.maximum(_COMMON, counts / 4))
    if not is_copied.any():
        return None
    first_rows = np.unique(number, return_index=True)[1][number]
    return np.unique(np.where(is_copied[number], first_rows, np.arange(n_rows)), return_inverse=True)[1]


def content_hashes(X: Matrix, texts: Sequence[Sequence[str]]) -> Hashes:
    """Hash each row's features and texts, alike in every file. Stored models rest on these values."""
    step = max(1, _CELLS // max(X.shape[1], 1)) if isinstance(X, np.ndarray) else X.shape[0]
    hashes = np.concatenate([_row_hashes(X[start : start + step]) for start in range(0, X.shape[0], step)])
    for column in texts:
        hashes = _mix(hashes) + text_hashes(column)
    return hashes


def text_hashes(texts: Sequence[str]) -> Hashes:
    """Hash each text, in any letter case and spacing."""
    plain = (" ".join(text.casefold().split()).encode(errors="replace") for text in texts)
    return np.frombuffer(b"".join(blake2b(text, digest_size=8).digest() for text in plain), "<u8")


class _HashedTable:
    """The nonzero cells of the source columns, hashed so that a row's hash is the sum over its cells."""

    def __init__(self, data: MultiLabelData, texts: list[Floats]) -> None:
        self.n_rows = len(data.Y)
        X = sparse.csc_array(data.X)
        in_group = {column for group in data.nominal_groups for column in group}
        numbers = [column for column in np.flatnonzero(np.diff(X.indptr)) if column not in in_group]
        categories = [_row_hashes(data.X[:, list(group)]) for group in data.nominal_groups]
        self.columns: list[tuple[Ints, Hashes, bool]] = []  # rows, their hashes, whether values are unique
        for hashes in [*categories, *(_row_hashes(codes[:, None]) for codes in texts)]:
            rows = np.flatnonzero(hashes)
            is_text = len(self.columns) >= len(categories)
            salted = _mix(hashes[rows] + np.uint64(len(self.columns)))
            self.columns.append((rows, salted, is_text and self._has_many(salted)))
        for column in numbers:
            part = slice(X.indptr[column], X.indptr[column + 1])
            values = X.data[part]
            hashes = _cell_hashes(values, np.array([column]))
            is_measured = bool((values % 1 > 0).any()) and self._has_many(hashes)
            self.columns.append((X.indices[part], hashes, is_measured))
        self._drop_dependent_columns(len(categories))

    def _has_many(self, hashes: Hashes) -> bool:
        """Whether a text or a measurement has too many values to be a category in disguise."""
        return len(np.unique(hashes)) > isqrt(self.n_rows)

    def _dense(self, position: int) -> Hashes:
        rows, hashes, _ = self.columns[position]
        column = np.zeros(self.n_rows, np.uint64)
        column[rows] = hashes
        return column

    def _drop_dependent_columns(self, n_categories: int) -> None:
        """Drop what a category settles, such as a product's price, which shuffling would tear from it."""
        kept = set(range(len(self.columns)))
        for category in range(n_categories):
            _, first, codes = np.unique(self._dense(category), return_index=True, return_inverse=True)
            if category in kept and 2 < len(first) <= self.n_rows / _ROWS_PER_VALUE:
                kept -= {other for other in kept - {category} if self._follows(other, first[codes])}
        self.columns = [self.columns[position] for position in sorted(kept)]

    def _follows(self, position: int, model_rows: Ints) -> bool:
        column = self._dense(position)
        return bool((column == column[model_rows]).all())

    def row_hashes(self, random: np.random.Generator | None = None) -> Hashes:
        """Hash each row. With `random`, each column is first shuffled, and no two texts are equal."""
        total = np.zeros(self.n_rows, np.uint64)
        for rows, hashes, is_unique in self.columns:
            if random is not None:
                if is_unique:
                    hashes = _mix(np.add(hashes, np.arange(len(rows), dtype=np.uint64)))
                rows = random.choice(self.n_rows, len(rows), replace=False)
            total[rows] += hashes
        return total


def _may_have_equal_rows(data: MultiLabelData) -> bool:
    """Tell whether two rows may be equal. Most tables have none, which a few columns or words show."""
    X, rows = data.X, np.arange(len(data.Y))
    if isinstance(X, np.ndarray):
        hashes = np.zeros(len(rows), np.uint64)
        for start in range(0, X.shape[1], _CHUNK):
            hashes = _mix(hashes) + _weighted_sums(X[rows if start else slice(None), start : start + _CHUNK])
            if not (repeated := _repeated(hashes)).any():
                return False
            rows, hashes = rows[repeated], hashes[repeated]
    else:
        hashes = _row_hashes(X)
    for column in data.texts:
        starts = (hash(" ".join(column[row].split(None, 6)[:6]).casefold()) for row in rows.tolist())
        hashes = _mix(hashes) + np.fromiter(starts, np.int64, len(rows)).view(np.uint64)
    return bool(_repeated(hashes).any())


def _weighted_sums(X: Floats) -> Hashes:
    """Hash each row cheaply: different rows get the same hash now and then."""
    sums = np.zeros(len(X))
    with np.errstate(over="ignore", invalid="ignore"):
        for position, column in enumerate(X.T):
            sums += np.fmax(column, -1e6) * np.sqrt(np.pi + position)  # fmax gives NaN a value
    return sums.view(np.uint64)


def _repeated(hashes: Hashes) -> Bools:
    ordered = np.sort(hashes)
    return np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])


def _codes(texts: Sequence[str]) -> Floats:
    """Number the texts, which count as equal in any letter case and spacing. An empty one is 0."""
    seen = {"": 0}
    return np.array([seen.setdefault(" ".join(text.casefold().split()), len(seen)) for text in texts], float)


def _row_hashes(X: Matrix) -> Hashes:
    if isinstance(X, np.ndarray):
        return _cell_hashes(X, np.arange(X.shape[1])).sum(axis=1, dtype=np.uint64)
    sums = np.append(np.uint64(0), _cell_hashes(X.data, X.indices).cumsum(dtype=np.uint64))
    return np.diff(sums[X.indptr])


def _cell_hashes(values: Floats, columns: Ints) -> Hashes:
    """Hash each value with its column. A zero gives 0, so that it does not matter whether it is stored."""
    bits = np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float64).view(np.uint64)
    return _mix(_mix(bits) * (2 * _mix(columns.astype(np.uint64) + np.uint64(1)) + np.uint64(1)))


def _mix(bits: Hashes) -> Hashes:
    """Scramble each number with the last step of SplitMix64, which maps 0 to 0."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))

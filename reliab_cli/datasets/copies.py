"""Find the rows of a user's data that are copies of one another, as opposed to equal by chance.

A copy often differs from its original in a date, a running number or an annotator's name. So equal rows are
looked for in all columns, and again in fewer and fewer kinds of column.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import accumulate
from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.row_hashes import Hashes, cell_hashes, mix, normalised_text, row_hashes
from reliab_cli.utils.arrays import Bools, Floats, Ints

# Equal rows are copies if shuffled columns give less than this share of their repeats. Rows that are equal in
# only some columns need the stronger evidence.
_BEYOND_CHANCE, _HARDLY_CHANCE = 0.9, 0.1
_COMMON = 10  # rows that are equal so often, by chance or in only some columns, are a common case
_ROWS_PER_VALUE = 8  # a category with fewer is too near to an id to explain other columns
_LONG_TEXT = 30  # bytes
_SAMPLE_ROWS = 1000
_CHUNK = 8  # the dense columns that are hashed at a time
_MANY_RARE = 2000  # more rare columns than this, as of words, are handled at once


class _Content(IntEnum):
    """The kinds of column, from the likeliest to differ between copies to the least likely."""

    DATE_OR_COUNTER = 0
    CATEGORY = 1
    WHOLE_NUMBER = 2
    MEASUREMENT = 3
    TEXT = 4


class _HashedColumn(NamedTuple):
    """The nonzero cells of a source column, or of many rare ones. A row's hash is the sum over its cells."""

    kind: int
    rows: Ints
    hashes: Hashes
    is_pooled: bool = False  # it stands for many columns, so a row may have several cells

    def dense(self, n_rows: int) -> Hashes:
        column = np.zeros(n_rows, np.uint64)
        np.add.at(column, self.rows, self.hashes)
        return column

    def is_varied(self, n_rows: int) -> bool:
        """Tell whether it has too many values to be a category in disguise."""
        return len(np.unique(self.hashes)) > isqrt(n_rows)


def find_copies(data: MultiLabelData) -> Ints | None:
    """Number the rows so that copies share a number. Return None if there are no copies.

    Equal rows are copies, whatever their labels, unless chance explains them: that is, unless about as many
    rows are equal after each column has been shuffled by itself.
    """
    kinds, n_rows = _feature_kinds(data), data.n_rows
    present = [*np.unique(kinds).tolist(), *[_Content.TEXT] * bool(data.texts)]
    # One number alone says too little, unless the table has nothing else.
    searches = [kind for kind in present[1:] if data.texts or np.count_nonzero(kinds >= kind) > 1]
    if not _may_have_equal_rows(data, np.flatnonzero(kinds >= max(searches, default=0))):
        return None
    columns = _without_settled_columns(list(_hashed_columns(data, kinds)), n_rows)
    originals = _originals(columns, n_rows, in_part=False)
    for least in searches:  # each search has a part of the last one's columns, so it only merges copies
        if compared := [column for column in columns if column.kind >= least]:
            found = _originals(compared, n_rows, in_part=True)
            if least == _Content.TEXT and _Content.MEASUREMENT in present:
                found = np.where(_has_long_text(data), found, np.arange(n_rows))
            originals = found[originals]
    distinct, numbers = np.unique(originals, return_inverse=True)
    return numbers if len(distinct) < n_rows else None


def _originals(columns: list[_HashedColumn], n_rows: int, in_part: bool) -> Ints:
    """Return, for each row, the first row of which it is a copy in these columns, or else the row itself."""
    real, shuffled = np.zeros((2, n_rows), np.uint64)
    random = np.random.default_rng(0)
    for column in columns:
        np.add.at(real, column.rows, hashes := column.hashes)
        if column.is_pooled:  # two cells of a rare column seldom land in one row
            np.add.at(shuffled, random.integers(n_rows, size=len(hashes)), hashes)
            continue
        # Shuffling repeats a value as often as its column does, but varied texts do not recur by chance.
        # Nor does a measurement that is all there is.
        is_alone = len(columns) == 1 and not in_part and column.kind == _Content.MEASUREMENT
        if (is_alone or column.kind == _Content.TEXT) and column.is_varied(n_rows):
            hashes = mix(np.add(hashes, np.arange(len(hashes), dtype=np.uint64)))
        shuffled[random.choice(n_rows, len(hashes), replace=False)] += hashes
    distinct, first, number, counts = np.unique(
        real, return_index=True, return_inverse=True, return_counts=True
    )
    shuffled.sort()
    by_chance = np.searchsorted(shuffled, distinct, "right") - np.searchsorted(shuffled, distinct)
    is_common = counts > _COMMON if in_part else by_chance >= np.maximum(_COMMON, counts / 4)
    # Common cases, such as empty rows, can drown the evidence on the others, so those are also tested alone.
    # Half a repeat is added there, since a few rows of numbers may be equal where the shuffle made none.
    margin = 0 if any(column.kind == _Content.TEXT for column in columns) else 0.5
    by_shuffling = _n_repeats(shuffled[~np.isin(shuffled, distinct[is_common])]) + margin
    are_copies = by_shuffling < _HARDLY_CHANCE * (counts[~is_common] - 1).sum()
    if not in_part:
        expected, found = _n_repeats(shuffled), _n_repeats(real)
        are_copies |= expected < _BEYOND_CHANCE * found and found > expected + 3 * np.sqrt(expected)
    return np.where(is_common[number] | (not are_copies), np.arange(n_rows), first[number])


def _has_long_text(data: MultiLabelData) -> Bools:
    """Tell which rows have more than a stock phrase, so that an equal text outweighs other measurements."""
    sizes = (sum(len(text.encode(errors="replace")) for text in row) for row in zip(*data.texts, strict=True))
    return np.fromiter(sizes, np.int64) >= _LONG_TEXT


def _n_repeats(hashes: Hashes) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _feature_kinds(data: MultiLabelData) -> Ints:
    """Return the `_Content` of each column of X. The first rows tell the kinds of dense numbers apart."""
    kinds = np.full(data.X.shape[1], _Content.WHOLE_NUMBER)
    if isinstance(data.X, np.ndarray):
        sample = np.sort(data.X[: max(100, min(_SAMPLE_ROWS, 100_000 // max(len(kinds), 1)))], axis=0)
        kinds[(np.diff(sample, axis=0) > 0).all(axis=0)] = _Content.DATE_OR_COUNTER
        kinds[(sample > np.floor(sample)).any(axis=0)] = _Content.MEASUREMENT
    if any(column.date_parts for column in data.columns):
        ends = accumulate(len(column.encoded_names) for column in data.columns)
        for column, end in zip(data.columns, ends, strict=True):
            kinds[end - len(column.date_parts) : end] = _Content.DATE_OR_COUNTER
    kinds[[column for group in data.nominal_groups for column in group]] = _Content.CATEGORY
    return kinds


def _hashed_columns(data: MultiLabelData, kinds: Ints) -> Iterator[_HashedColumn]:
    wide = [(_Content.CATEGORY, row_hashes(data.X[:, list(group)])) for group in data.nominal_groups]
    wide += [(_Content.TEXT, row_hashes(_text_codes(texts)[:, None])) for texts in data.texts]
    for position, (kind, hashes) in enumerate(wide):
        rows = np.flatnonzero(hashes)
        yield _HashedColumn(kind, rows, mix(hashes[rows] + np.uint64(position)))
    X = sparse.csc_array(data.X)
    counts, kinds = np.diff(X.indptr), kinds.copy()
    columns = np.repeat(np.arange(X.shape[1], dtype=X.indices.dtype), counts)
    has_fractions = np.bincount(columns[X.data > np.floor(X.data)], minlength=X.shape[1]) > 0
    kinds[has_fractions & (kinds == _Content.WHOLE_NUMBER)] = _Content.MEASUREMENT
    hashes, is_used = cell_hashes(X.data, columns), (counts > 0) & (kinds != _Content.CATEGORY)
    if np.count_nonzero(is_rare := is_used & (counts <= isqrt(X.shape[0]))) > _MANY_RARE:
        is_used &= ~is_rare
        for kind in np.unique(kinds[is_rare]):
            is_pooled = np.repeat(is_rare & (kinds == kind), counts)
            yield _HashedColumn(kind, X.indices[is_pooled], hashes[is_pooled], is_pooled=True)
    for column in np.flatnonzero(is_used):
        cells = slice(X.indptr[column], X.indptr[column + 1])
        yield _HashedColumn(kinds[column], X.indices[cells], hashes[cells])


def _without_settled_columns(columns: list[_HashedColumn], n_rows: int) -> list[_HashedColumn]:
    """Drop what a category settles, such as a product's price, which shuffling would tear from it.

    A category of many values that settles a whole row with its measurements is no such case: it names the
    originals of copies.
    """
    kept = dict(enumerate(columns))
    for position, category in enumerate(columns):
        if category.kind != _Content.CATEGORY or position not in kept:
            continue
        _, first, codes = np.unique(category.dense(n_rows), return_index=True, return_inverse=True)
        if not 2 < len(first) <= n_rows / _ROWS_PER_VALUE:
            continue
        settled = {at for at, other in kept.items() if _is_equal_at(other.dense(n_rows), first[codes])}
        is_measured = any(kept[at].kind >= _Content.MEASUREMENT for at in settled)
        is_whole = all(at in settled or other.kind == _Content.DATE_OR_COUNTER for at, other in kept.items())
        if not (is_measured and is_whole and category.is_varied(n_rows)):
            kept = {at: other for at, other in kept.items() if at == position or at not in settled}
    return list(kept.values())


def _is_equal_at(column: Hashes, rows: Ints) -> bool:
    return bool((column == column[rows]).all())


def _text_codes(texts: Sequence[str]) -> Floats:
    """Number the texts, which count as equal in any letter case and spacing. An empty one is 0."""
    seen = {"": 0}
    return np.array([seen.setdefault(normalised_text(text), len(seen)) for text in texts], float)


def _may_have_equal_rows(data: MultiLabelData, features: Ints) -> bool:
    """Tell whether two rows may be equal in their texts and these features. A few columns mostly say no."""
    X, rows = data.X, np.arange(data.n_rows)
    if isinstance(X, np.ndarray):
        hashes = np.zeros(len(rows), np.uint64)
        for start in range(0, len(features), _CHUNK):
            hashes = mix(hashes) + _weighted_sums(X, rows, features[start : start + _CHUNK])
            if not (repeated := _is_repeated(hashes)).any():
                return False
            rows, hashes = rows[repeated], hashes[repeated]
    else:
        hashes = row_hashes(X if len(features) == X.shape[1] else X[:, features])
    for column in data.texts:
        starts = (hash(" ".join(column[row].split(None, 6)[:6]).casefold()) for row in rows.tolist())
        hashes = mix(hashes) + np.fromiter(starts, np.int64, len(rows)).view(np.uint64)
    return bool(_is_repeated(hashes).any())


def _weighted_sums(X: Floats, rows: Ints, features: Ints) -> Hashes:
    """Hash these rows cheaply: different rows get the same hash now and then."""
    sums = np.zeros(len(rows))
    with np.errstate(over="ignore", invalid="ignore"):
        for feature in features:
            sums += np.fmax(X[rows, feature], -1e6) * np.sqrt(np.pi + feature)  # fmax gives NaN a value
    return sums.view(np.uint64)


def _is_repeated(hashes: Hashes) -> Bools:
    ordered = np.sort(hashes)
    return np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])

"""Data checks: find what in a data set can spoil an experiment."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import pairwise

import numpy as np
from scipy import sparse

from reliab_cli.datasets.cells import as_labels, folded
from reliab_cli.datasets.dataset import Dataset, MultiLabelData, MultiViewData
from reliab_cli.datasets.distributions import MOST_SLACK, sum_to_one
from reliab_cli.datasets.files import listed, shown, typed
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.schema import COUNTER_NAME, FEWEST_ROWS, ID_NAME
from reliab_cli.datasets.statistics import label_set_codes, stored_values
from reliab_cli.datasets.table import find_names
from reliab_cli.numerics.label_tables import count_true, true_positions
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.wording import counted

_MOST_KINDS = 24  # values of a column such as type_id that are taken for kinds, not for people or things
_BY_CHANCE = 1e-3  # the probability below which a feature is not thought to equal a label by accident
_MOST_COPIED_LABELS = 200  # that are looked at, among thousands


def check_data(data: Dataset) -> list[str]:
    """Run all checks, and return their warnings after the warnings that loading gave."""
    found = [*data.notes, *checks_affecting_scores(data)]
    if isinstance(data, MultiLabelData):
        found += [*data.remarks, *_labels(data), *_empty_texts(data)]
        found += [] if data.column_types else [*_label_copies(data), *_category_identifiers(data)]
        by_label = data.Y.T.astype(int) if isinstance(data.Y, np.ndarray) else ()
        found += _sorted([label_set_codes(data.Y), *by_label])
    elif data.classes is not None:
        found += [*_classes(data, data.classes), *_sorted([data.classes])]
    return list(dict.fromkeys([*found, *_features(data), *_repeats(data)]))


def checks_affecting_scores(data: Dataset) -> list[str]:
    """Return the warnings that bear on held-out scores, without the `notes` of loading."""
    if isinstance(data, MultiViewData):
        return [] if data.classes is None else list(_class_copies(data, data.classes))
    found = [*_kept_together(data), *_unknown_labels(data), *_distributions_among_features(data)]
    if data.column_types:
        found += [*_label_copies(data), *_category_identifiers(data), *_unlabelled(data)]
    return found


def refuse_label_copies(data: MultiLabelData, options: ReadOptions) -> None:
    """Refuse a 0/1, 1/empty or yes/no column of a user's table that equals a label beyond chance.

    One whose type an option set is kept. So is any other category: its value may well decide a label.
    """
    names = [
        column.name
        for column in data.columns
        if not column.declared
        and (
            column.type == "number"
            or column.values == ("", "1")
            or set(as_labels(column.values or ())) == {0, 1}
        )
    ]
    set_types = set(find_names(options.names("number", "category"), names))
    suspects = {name for position, name in enumerate(names) if position not in set_types}
    among = np.flatnonzero([name in suspects for name in data.feature_names])
    for feature, label, is_chance in _find_label_copies(data, among, zero_one=True):
        if not is_chance:
            option = "category" if any(c.name == feature and c.values for c in data.columns) else "number"
            raise InputError(
                f"{data.name}: the column {shown(feature)} equals the label {shown(label)}, or its opposite, "
                f"in every row, so the scores would mean nothing. Give --ignore {typed(feature)} or, if it "
                f"is known when predictions are needed, --{option} {typed(feature)}."
            )


def refuse_repeated_ids(data: MultiLabelData, options: ReadOptions) -> None:
    """Refuse a feature such as patient_id, which may name groups of rows, unless an option sets its type."""
    if data.groups is not None:
        return
    set_types = set(map(folded, options.names("number", "category")))
    for column in data.columns:
        if column.declared or not ID_NAME.search(column.name) or folded(column.name) in set_types:
            continue
        values: Sized = column.values or ()
        if column.type == "number" and not column.units:
            (numbers,) = _columns(data.X, np.array([data.feature_names.index(column.name)]))
            values = () if (numbers % 1 > 0).any() else np.unique(numbers)
        if len(values) > _MOST_KINDS:
            name = typed(column.name)
            raise InputError(
                f"{data.name}: {shown(column.name)} is named like an id, but {len(values)} values repeat. "
                f"Give --group {name} if new rows will have other values, so that the scores hold for those; "
                f"or else --category {name}, --number {name} or --ignore {name}."
            )


def _some(names: Sequence[str], chosen: Bools, noun: str) -> str:
    found = [names[at] for at in np.flatnonzero(chosen).tolist()]
    return f"{counted(len(found), noun)} ({listed(found, 5)})"


def _labels(data: MultiLabelData) -> Iterator[str]:
    n, counts, per_row = data.n_rows, data.Y.sum(axis=0), data.Y.sum(axis=1)
    constant = (counts == 0) | (counts == n)
    if constant.any():
        yield f"{_some(data.label_names, constant, 'constant label')}: set in no row or in all."
    few = max(2, min(9, n // 100))
    if (rare := (counts <= few) & ~constant).any():
        yield (
            f"{_some(data.label_names, rare, 'very rare label')}: set in at most {few} rows, so some splits "
            "have none to learn from or to test on, which macro averages feel most."
        )
    yield from _unlabelled(data)
    if data.Y.shape[1] > 1 and (full := (per_row == data.Y.shape[1]).sum()):
        yield f"{counted(full, 'row')} with every label, where any ranking is right."
    firsts = _first_equal(rows.tobytes() for rows in true_positions(data.Y.T))
    if (twins := (firsts != np.arange(len(firsts))) & (counts > 1) & ~constant).any():
        yield f"{_some(data.label_names, twins, 'label')} equal to an earlier label in every row."


def _unlabelled(data: MultiLabelData) -> Iterator[str]:
    is_known = True if data.observed is None else data.observed.all(axis=1)
    if n_rows := int(((count_true(data.Y, axis=1) == 0) & is_known).sum()):
        yield f"{counted(n_rows, 'row')} with no label, where a ranking of labels cannot be judged."


def _unknown_labels(data: MultiLabelData) -> Iterator[str]:
    if data.observed is not None:
        n_rows = counted(int((~data.observed).any(axis=1).sum()), "row")
        n_unknown = counted(int((~data.observed).sum()), "unknown label")
        yield f"{n_unknown} in {n_rows}. Only the known ones are learnt from and scored."


def _kept_together(data: MultiLabelData) -> Iterator[str]:
    if data.copies is None:
        return
    n_copies = counted(len(data.copies) - len(np.unique(data.copies)), "row")
    yield (
        f"{n_copies} repeating an earlier one, perhaps but for a date, counter or category. Copies stay on "
        "one side of every split (see --duplicates)."
    )
    if data.n_train and (
        n_seen := int(np.isin(data.copies[data.n_train :], data.copies[: data.n_train]).sum())
    ):
        yield f"{counted(n_seen, 'test row')} repeating a training row, and so not scored on the given split."


def _empty_texts(data: MultiLabelData) -> Iterator[str]:
    for name, cells in zip(data.text_names, data.texts, strict=True):
        if empty := cells.count(""):
            yield f"{counted(empty, 'row')} with no text in {shown(name)}."


def _distributions_among_features(data: MultiLabelData) -> Iterator[str]:
    """Find adjacent features that are a distribution from which the labels were derived."""
    X, Y, q = data.X[:100], data.Y[:100], data.Y.shape[1]
    if (
        not (isinstance(X, np.ndarray) and isinstance(Y, np.ndarray))
        or not 1 < q <= X.shape[1]
        or (Y.any(axis=1) & ~Y.all(axis=1)).sum() < 10
    ):
        return
    windows = np.lib.stride_tricks.sliding_window_view(X, q, axis=1)
    for start in np.flatnonzero(np.abs(windows[0].sum(axis=1) - 1) <= MOST_SLACK).tolist():
        T = windows[:, start]
        is_graded = (T >= 0).all() and sum_to_one(T).all() and not np.isin(T, (0, 1)).all()
        if is_graded and (T.min(axis=1, where=Y, initial=1) >= T.max(axis=1, where=~Y, initial=0)).all():
            yield (
                f"the features {listed(data.feature_names[start : start + q], 4)} sum to 1 and give the "
                "labels away. If they are the labels' true degrees, leave them out with --ignore."
            )
            return


def _classes(data: MultiViewData, classes: Ints) -> Iterator[str]:
    counts = np.bincount(classes)
    if len(counts) == 1:
        yield "the class is constant, so a clustering cannot be judged."
    elif (rare := counts <= 2).any():
        yield f"very rare classes, with at most 2 samples: {_some(data.class_names, rare, 'value')}."


def _class_copies(data: MultiViewData, classes: Ints) -> Iterator[str]:
    counts = np.bincount(classes)
    low, high = _extremes(data.X[np.flatnonzero(classes == counts.argmax())])
    candidates = np.flatnonzero(low == high)
    first_rows = np.unique(classes, return_index=True)[1]
    for column, values in zip(candidates, _columns(data.X, candidates), strict=True):
        by_class = values[first_rows]
        if 1 < len(counts) == len(set(by_class)) < len(classes) and (values == by_class[classes]).all():
            yield f"the feature {shown(data.feature_names[column])} copies the class. Give --ignore."


def _sorted(groupings: Iterable[Ints]) -> Iterator[str]:
    """Find an order in which neighbouring rows differ far less often than after a shuffle."""
    for codes in groupings:
        counts = np.bincount(codes)
        expected = len(codes) - float(counts @ counts) / len(codes)
        if 3 * np.count_nonzero(np.diff(codes)) + 2 <= expected:
            yield (
                "the rows are sorted or grouped by class. reliab shuffles before it makes folds; "
                "do so too if you split the file yourself."
            )
            return


def _category_identifiers(data: MultiLabelData) -> Iterator[str]:
    n, categories = data.n_rows, [column for column in data.columns if column.values is not None]
    for column, group in zip(categories, data.nominal_groups, strict=False):
        if len(group) < max(FEWEST_ROWS, 0.1 * n):
            continue
        used, name = np.count_nonzero(_extremes(data.X[:, list(group)])[1] == 1), column.name
        if used > 0.9 * n:
            yield (
                f"{shown(name)} looks like an identifier: it has {used} values in {n} rows, and each becomes "
                f"a feature. Give --id or --ignore {typed(name)}."
            )
        elif used >= max(20, 0.1 * n) and data.groups is None and not column.declared:
            yield (
                f"{shown(name)} has {used} values in {n} rows. If they name people or things whose rows "
                f"belong together, and new rows will be of others, give --group {typed(name)}."
            )


def _label_copies(data: MultiLabelData) -> Iterator[str]:
    found = _find_label_copies(data, np.arange(data.X.shape[1]), zero_one=False)
    wide = {column for group in data.nominal_groups if len(group) > 1 for column in group}
    values = {data.feature_names[column] for column in wide}  # one of these may well decide a label
    pairs = [
        f"the feature {shown(f)} copies the label {shown(label)}" for f, label, _ in found if f not in values
    ]
    if pairs:
        rest = f" (and {len(pairs) - 3} more such pairs)" if len(pairs) > 3 else ""
        yield f"{', '.join(pairs[:3])}{rest}. Give --ignore, unless it is known when predictions are needed."


def _find_label_copies(
    data: MultiLabelData, among: Ints, *, zero_one: bool
) -> Iterator[tuple[str, str, bool]]:
    """Yield each feature that splits the rows as a label does, the label, and whether by chance."""
    X, Y, n, names = data.X, data.Y, data.n_rows, data.label_names
    n_pairs = len(among) * Y.shape[1]
    if not isinstance(Y, np.ndarray):
        among, labels = _alike_by_checksum(X, among, Y)
        Y, names = Y[:, labels].toarray(), tuple(names[label] for label in labels)
    known = np.ones_like(Y) if data.observed is None else data.observed
    if isinstance(X, np.ndarray):  # a few rows rule out most columns
        top, has, lacks = X[:64, among], (Y & known)[:64] * 1.0, (~Y & known)[:64] * 1.0
        lows, others = (top == np.fmin.reduce(top)).T, (top > np.fmin.reduce(top)).T
        among = among[((lows @ has + others @ lacks == 0) | (lows @ lacks + others @ has == 0)).any(axis=1)]
    elif data.observed is None:  # and here the number of zeros does
        filled, counts = np.bincount(X.indices, minlength=X.shape[1]), Y.sum(axis=0)
        among = among[np.isin(filled[among], [*counts, *(n - counts), n])]
    if not among.size:
        return
    ones, zeros = (np.packbits(marks, axis=0) for marks in (Y & known, ~Y & known))
    for column, values in zip(among, _columns(X, among), strict=True):
        low, high = (0, 1) if zero_one else (np.fmin.reduce(values), np.fmax.reduce(values))
        is_low, is_high = values == low, values == high
        if not low < high or not (is_low | is_high | np.isnan(values)).all():
            continue
        lows, highs = np.packbits(is_low)[:, None], np.packbits(is_high)[:, None]
        differs, agrees = (((a & ones) | (b & zeros)).any(axis=0) for a, b in ((lows, highs), (highs, lows)))
        for label in np.flatnonzero(differs != agrees):
            both = known[:, label] & (is_low | is_high)
            size, k = int(both.sum()), int(Y[both, label].sum())
            if 1 < k < size - 1:  # with one row apart, it is always chance
                arrangements = math.lgamma(size + 1) - math.lgamma(k + 1) - math.lgamma(size - k + 1)
                is_chance = math.log(2 * n_pairs) - arrangements > math.log(_BY_CHANCE)
                yield data.feature_names[column], names[label], is_chance


def _alike_by_checksum(X: Matrix, among: Ints, Y: sparse.csr_array) -> tuple[Ints, Ints]:
    """Narrow down the features and the labels that may split the rows alike. The commonest labels lead."""
    n, counts = Y.shape[0], Y.sum(axis=0)
    weights = np.random.RandomState(0).randint(2**29, size=n).astype(np.float64)  # whose sums are exact

    def checksums(sums: Floats) -> Floats:
        return np.minimum(sums, weights.sum() - sums)  # the same for a split and its opposite

    if isinstance(X, np.ndarray):
        sums = np.array([weights[values == np.fmax.reduce(values)].sum() for values in _columns(X, among)])
    else:
        sums = (weights @ (X != 0))[among]
    of_features, of_labels = checksums(sums), checksums(weights @ Y)
    labels = np.flatnonzero(np.isin(of_labels, of_features) & (counts > 1) & (counts < n - 1))
    labels = labels[np.argsort(-counts[labels], kind="stable")[:_MOST_COPIED_LABELS]]
    return among[np.isin(of_features, of_labels[labels])], labels


def _features(data: Dataset) -> Iterator[str]:
    n = data.X.shape[0]
    low, high = _extremes(data.X)
    if (constant := ~(low < high)).any():
        yield f"{_some(data.feature_names, constant, 'constant feature')}, with one value or none."
    if missing := np.isnan(stored_values(data.X)).sum():
        yield f"{counted(missing, 'missing value')} among the encoded features, which will be imputed."
    candidates = np.flatnonzero((high >= low + (n - 1)) & (n >= FEWEST_ROWS))
    for column, values in zip(candidates, _columns(data.X, candidates), strict=True):
        name = data.feature_names[column]
        if (values % 1 == 0).all() and len(np.unique(values)) == n:
            is_counter = high[column] - low[column] == n - 1 or (np.diff(values) > 0).all()
            is_noted = any(note.startswith(shown(name)) for note in data.notes)
            if (is_counter or ID_NAME.search(name) or COUNTER_NAME.search(name)) and not is_noted:
                yield (
                    f"{shown(name)} looks like an identifier: another whole number in every row. "
                    f"Give --id or --ignore {typed(name)}."
                )


def _repeats(data: Dataset) -> Iterator[str]:
    X = data.X
    if isinstance(X, np.ndarray):
        rows = ((row + 0.0).tobytes() for row in X)
    else:
        rows = (X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr))
    if isinstance(data, MultiLabelData) and data.texts:
        rows = (row + ascii(texts).encode() for row, *texts in zip(rows, *data.texts, strict=True))
    firsts = _first_equal(rows)
    if not (repeated := np.flatnonzero(firsts != np.arange(len(firsts)))).size:
        return
    message = (
        f"{counted(len(repeated), 'repeated row')}, with the features of an earlier one "
        f"(row {repeated[0] + 1} repeats row {firsts[repeated[0]] + 1})"
    )
    Y = data.Y if isinstance(data, MultiLabelData) else None
    if Y is not None and (
        conflicts := np.count_nonzero(count_true(Y[repeated] != Y[firsts[repeated]], axis=1))
    ):
        message += f", {conflicts} of them with other labels"
    yield message + "."


def _first_equal(items: Iterable[bytes]) -> Ints:
    """Find for each item the position of the first that is equal to it."""
    seen: dict[bytes, int] = {}
    digests = (hashlib.blake2b(item, digest_size=16).digest() for item in items)
    return np.array([seen.setdefault(digest, position) for position, digest in enumerate(digests)])


def _extremes(X: Matrix) -> tuple[Floats, Floats]:
    """Find each column's least and greatest value; NaN only where all are missing."""
    if not X.shape[1]:
        return np.zeros(0), np.zeros(0)
    if isinstance(X, np.ndarray):
        return np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)
    return X.nanmin(axis=0).toarray().ravel(), X.nanmax(axis=0).toarray().ravel()


def _columns(X: Matrix, positions: Ints) -> Iterator[Floats]:
    if isinstance(X, np.ndarray):
        yield from (X[:, position] for position in positions)
        return
    chosen = sparse.csc_array(X[:, positions])
    for start, end in pairwise(chosen.indptr):
        column = np.zeros(X.shape[0])
        column[chosen.indices[start:end]] = chosen.data[start:end]
        yield column

"""What in a data set can spoil an experiment."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from reliab_cli.datasets.assembly.doubts import FEWEST_ROWS, IDENTIFIER_NAME, typed
from reliab_cli.datasets.files import listed, shown
from reliab_cli.datasets.model import Dataset, MultiLabelData, MultiViewData
from reliab_cli.datasets.statistics import label_set_codes, stored_values
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix


def check_data(data: Dataset) -> list[str]:
    """One sentence or two for each, after the warnings that loading gave."""
    found = [*data.notes]
    if isinstance(data, MultiLabelData):
        found += [*data.remarks, *_labels(data), *_nominal_identifiers(data), *_copies(data), *_named(data)]
        found += _sorted([label_set_codes(data.Y), *data.Y.T.astype(int)])
    elif data.classes is not None:
        found += [*_classes(data, data.classes), *_sorted([data.classes])]
    return [*found, *_features(data), *_repeats(data)]


def checks_affecting_scores(data: Dataset) -> list[str]:
    """Return the findings that bear on held-out scores, without the `notes` of loading."""
    if not isinstance(data, MultiLabelData):
        return [] if data.classes is None else list(_classes(data, data.classes))
    return [*_copies(data)]


def _count(number: int | np.integer, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _some(names: Sequence[str], chosen: Bools, noun: str) -> str:
    return (
        f"{_count(chosen.sum(), noun)} ({listed([names[at] for at in np.flatnonzero(chosen).tolist()], 5)})"
    )


def _labels(data: MultiLabelData) -> Iterator[str]:
    n, counts, per_row = len(data.Y), data.Y.sum(axis=0), data.Y.sum(axis=1)
    constant = (counts == 0) | (counts == n)
    if constant.any():
        yield f"{_some(data.label_names, constant, 'constant label')}: set in no row or in all."
    few = max(2, min(9, n // 100))
    if (rare := (counts <= few) & ~constant).any():
        yield (
            f"{_some(data.label_names, rare, 'very rare label')}: set in at most {few} rows, so some splits "
            "have none to learn from or to test on, which macro averages feel most."
        )
    if unlabelled := (per_row == 0).sum():
        yield f"{_count(unlabelled, 'row')} with no label, where a ranking of labels cannot be judged."
    if data.Y.shape[1] > 1 and (full := (per_row == data.Y.shape[1]).sum()):
        yield f"{_count(full, 'row')} with every label, where any ranking is right."
    firsts = _first_equal(column.tobytes() for column in data.Y.T)
    if (twins := (firsts != np.arange(len(firsts))) & (counts > 1) & ~constant).any():
        yield f"{_some(data.label_names, twins, 'label')} equal to an earlier label in every row."


def _named(data: MultiLabelData) -> Iterator[str]:
    for name, cells in zip(data.text_names, data.texts, strict=True):
        if empty := cells.count(""):
            yield f"{_count(empty, 'row')} with no text in {shown(name)}."
    if data.id_name and data.ids and data.groups is None and (n := len(data.ids) - len(set(data.ids))):
        yield (
            f"{_count(n, 'row')} with the {shown(data.id_name)} of an earlier one. If they belong together, "
            f"give --group {typed(data.id_name)}."
        )


def _classes(data: MultiViewData, classes: Ints) -> Iterator[str]:
    counts = np.bincount(classes)
    if len(counts) == 1:
        yield "the class is constant, so a clustering cannot be judged."
    elif (rare := counts <= 2).any():
        yield f"very rare classes, with at most 2 samples: {_some(data.class_names, rare, 'value')}."
    low, high = _extremes(data.X[np.flatnonzero(classes == counts.argmax())])
    candidates = np.flatnonzero(low == high)
    first_rows = np.unique(classes, return_index=True)[1]
    for column, values in zip(candidates, _columns(data.X, candidates), strict=True):
        by_class = values[first_rows]
        if 1 < len(counts) == len(set(by_class)) < len(classes) and (values == by_class[classes]).all():
            yield f"the feature {shown(data.feature_names[column])} copies the class. Give --ignore."


def _sorted(groupings: Iterable[Ints]) -> Iterator[str]:
    """Neighbouring rows differ far less often than they would after a shuffle."""
    for codes in groupings:
        counts = np.bincount(codes)
        expected = len(codes) - float(counts @ counts) / len(codes)
        if 3 * np.count_nonzero(np.diff(codes)) + 2 <= expected:
            yield (
                "the rows are sorted or grouped by class. reliab shuffles before it cuts folds; "
                "do so too if you split the file yourself."
            )
            return


def _nominal_identifiers(data: MultiLabelData) -> Iterator[str]:
    n = len(data.Y)
    nominal = [column for column in data.columns if column.values is not None]
    for column, group in zip(nominal, data.nominal_groups, strict=False):
        if len(group) < max(FEWEST_ROWS, 0.9 * n) or any(shown(column.name) in note for note in data.notes):
            continue
        if (used := np.count_nonzero(_extremes(data.X[:, list(group)])[1] == 1)) > 0.9 * n:
            yield (
                f"{shown(column.name)} looks like an identifier: it has {used} values in {n} rows, and "
                f"each becomes a feature. Give --id or --ignore {typed(column.name)}."
            )


def _copies(data: MultiLabelData) -> Iterator[str]:
    """A feature of two values that splits the rows as a label does. With one row apart, that is chance."""
    Y = data.Y
    labels = {
        np.packbits(label ^ label[0]).tobytes(): name
        for name, label in zip(data.label_names, Y.T, strict=True)
        if 1 < label.sum() < len(label) - 1
    }
    low, high = _extremes(data.X)
    candidates = np.flatnonzero(low < high)
    if not isinstance(data.X, np.ndarray):  # spare the many columns whose number of zeros rules them out
        filled, counts = np.bincount(data.X.indices, minlength=len(low)), Y.sum(axis=0)
        candidates = candidates[np.isin(filled[candidates], [*counts, *(len(Y) - counts), len(Y)])]
    pairs = []
    for column, values in zip(candidates, _columns(data.X, candidates), strict=True):
        name = labels.get(np.packbits(values != values[0]).tobytes())
        if name is not None and ((values == low[column]) | (values == high[column])).all():
            pairs.append(f"the feature {shown(data.feature_names[column])} copies the label {shown(name)}")
    if pairs:
        rest = f" (and {len(pairs) - 3} more such pairs)" if len(pairs) > 3 else ""
        yield f"{', '.join(pairs[:3])}{rest}. Give --ignore, unless it is known when predictions are needed."


def _features(data: Dataset) -> Iterator[str]:
    n = data.X.shape[0]
    low, high = _extremes(data.X)
    if (constant := ~(low < high)).any():
        yield f"{_some(data.feature_names, constant, 'constant feature')}, with one value or none."
    if missing := np.isnan(stored_values(data.X)).sum():
        yield f"{_count(missing, 'missing value')} among the encoded features, which will be imputed."
    candidates = np.flatnonzero((high >= low + (n - 1)) & (n >= FEWEST_ROWS))
    for column, values in zip(candidates, _columns(data.X, candidates), strict=True):
        name = data.feature_names[column]
        if (values % 1 == 0).all() and len(np.unique(values)) == n:
            is_counter = high[column] - low[column] == n - 1 or (np.diff(values) > 0).all()
            is_noted = any(note.startswith(shown(name)) for note in data.notes)
            if (is_counter or IDENTIFIER_NAME.search(name)) and not is_noted:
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
        f"{_count(len(repeated), 'repeated row')}, with the features of an earlier one "
        f"(row {repeated[0] + 1} repeats row {firsts[repeated[0]] + 1})"
    )
    if isinstance(data, MultiLabelData):
        if conflicts := (data.Y[repeated] != data.Y[firsts[repeated]]).any(axis=1).sum():
            message += f", {conflicts} of them with other labels"
        message += ". Copies on both sides of a split distort the scores"
    yield message + "."


def _first_equal(items: Iterable[bytes]) -> Ints:
    """For each item, the position of the first that is equal to it."""
    seen: dict[bytes, int] = {}
    digests = (hashlib.blake2b(item, digest_size=16).digest() for item in items)
    return np.array([seen.setdefault(digest, position) for position, digest in enumerate(digests)])


def _extremes(X: Matrix) -> tuple[Floats, Floats]:
    """Each column's least and greatest value; NaN only where all are missing."""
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

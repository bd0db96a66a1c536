"""Finding the data set among the variables of a MATLAB file, and which way round it is stored."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.arrays import Floats, Matrix
from reliab_cli.datasets import limits
from reliab_cli.datasets.files import UNPACKERS, listed, shown
from reliab_cli.datasets.labels import Labels, label_matrix, multilabel_data, set_name
from reliab_cli.datasets.model import Dataset, MultiLabelData
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.matfile import Variable, read_variables
from reliab_cli.datasets.table import Table, numbered_columns, stack
from reliab_cli.datasets.views import classes_of, multiview_data
from reliab_cli.errors import InputError, suggestion

FEATURE_VARIABLES = ("x", "data", "fea", "features", "feature", "views")
TARGET_VARIABLES = (
    *("y", "target", "targets", "gt", "gnd", "truth", "truelabel", "truelabels", "groundtruth"),
    *("labels", "label", "classes", "class"),
)
_AXES = {"rows": 0, "columns": 1}


def read_matlab(
    path: Path,
    *,
    task: str | None = None,
    labels: Labels | None = None,
    orientation: str | None = None,
    test: Path | None = None,
) -> Dataset:
    """One matrix with a matrix of labels is multi-label data. Anything else is multi-view data."""
    parts = _parts(path, labels) + (_parts(test, labels) if test else [])
    _, views, target = parts[0]
    if task is None:
        has_labels = target is not None and (min(target.shape) > 1 or len(parts) > 1)
        task = "multilabel" if len(views) == 1 and has_labels else "multiview"
    if task == "multilabel":
        return _multilabel(parts, orientation)
    if len(parts) > 1:
        raise InputError(f"{path}: multi-view data has no train and test parts. Join them in one file.")
    classes = None if target is None else _class_vector(target, path)
    views = _oriented(views, None if classes is None else len(classes), orientation, path)
    names = [f"view{number}" for number in range(1, len(views) + 1)]
    tables = [_table(view, path, f"{name}_") for name, view in zip(names, views, strict=True)]
    found = None if classes is None else classes_of(_table(classes[:, None], path, "class"))
    return multiview_data(set_name(path), tables, names, found)


def read_matlab_features(path: Path, width: int, orientation: str | None) -> Table:
    """The feature matrix alone, for a model that expects `width` features."""
    matrices = []
    for _, views, _ in _parts(path, None):
        matrix = views[0]
        fitting = [axis for axis in _axes(orientation) if matrix.shape[1 - axis] == width]
        if len(views) > 1 or not fitting:
            raise InputError(f"{path} has no matrix with the {width} features of the training data.")
        matrices.append(_turned(matrix, _only(fitting, path, [matrix])))
    return _table(stack(matrices, axis=0, dense=not sparse.issparse(matrices[0])), path, "feature")


def _parts(path: Path, labels: Labels | None) -> list[tuple[Path, list[Any], Any | None]]:
    """The views and the target: once, or twice for variables such as train_data and test_data."""
    variables = read_variables(path)
    halves = [
        {
            re.sub(f"_?{part}_?", "", name.lower()): value
            for name, value in variables.items()
            if part in name.lower()
        }
        for part in ("train", "test")
    ]
    whole = any(name.lower() in FEATURE_VARIABLES for name in variables)
    groups = halves if all(halves) and not whole else [variables]
    return [(path, *_views_and_target(group, labels, path)) for group in groups]


def _views_and_target(
    variables: dict[str, Variable], labels: Labels | None, path: Path
) -> tuple[list[Any], Any | None]:
    rest = {name.lower(): value for name, value in variables.items()}
    target_names: Sequence[str] = TARGET_VARIABLES
    if labels is not None:
        if not isinstance(labels, tuple) or len(labels) != 1:
            raise InputError(f"{path}: for a .mat file, --labels is the name of one variable.")
        target_names = [labels[0].lower()]
        if target_names[0] not in rest:
            raise InputError(f"{path} has no variable {shown(labels[0])}. {suggestion(labels[0], variables)}")
    target = next((rest.pop(name) for name in target_names if name in rest), None)
    if isinstance(target, list):  # the same classes again for each view
        copies = [_dense(member, path).ravel() for member in target]
        if any(not np.array_equal(copy, copies[0]) for copy in copies):
            raise InputError(f"{path}: the views have different classes, so their samples are not the same.")
        target = target[0]

    numbered = {
        (match[1], int(match[2])): value
        for name, value in rest.items()
        if (match := re.fullmatch(r"(x|view|data|fea)_?(\d+)", name)) and not isinstance(value, list)
    }
    views = next((rest[name] for name in FEATURE_VARIABLES if name in rest), None)
    if len({prefix for prefix, _ in numbered}) == 1 and not isinstance(views, list):
        views = [numbered[key] for key in sorted(numbered)]
    if views is None:
        others = [value for value in rest.values() if isinstance(value, list) or min(value.shape) > 1]
        if len(others) != 1:
            raise InputError(
                f"{path}: cannot tell which variable holds the features; the numeric ones are "
                f"{listed(list(variables)) or 'none'}. Save a matrix or a cell of views as X, "
                "and the labels or classes as Y."
            )
        views = others[0]
    return views if isinstance(views, list) else [views], target


def _multilabel(parts: list[tuple[Path, list[Any], Any | None]], orientation: str | None) -> MultiLabelData:
    if len(parts) > 2:
        raise InputError(f"{parts[0][0]} already has a train and a test part. Leave out the test file.")
    tables = []
    for path, views, target in parts:
        if len(views) > 1:
            raise InputError(f"{path} holds multi-view data ({len(views)} views), not multi-label data.")
        if target is None:
            raise InputError(f"{path} has no labels. Save them as Y or target, or name them with --labels.")
        X, Y = _matched(views[0], _dense(target, path), orientation, path)
        features = _table(X, path, "feature")
        # A -1 among zeros marks an unknown label, not an irrelevant one.
        labels = _table(Y if (Y == 0).any() else np.where(Y == -1, 0, Y), path, "label")
        label_matrix(labels)
        joined = stack([features.values, labels.values], axis=1, dense=not sparse.issparse(X))
        tables.append(Table(path, features.columns + labels.columns, joined, label_count=-Y.shape[1]))
    if len({(len(table.columns), table.label_count) for table in tables}) > 1:
        raise InputError(f"{parts[1][0]}: the train and test parts differ in their features or labels.")
    return multilabel_data(tables[0], None, *tables[1:])


def _matched(X: Any, Y: Floats, orientation: str | None, path: Path) -> tuple[Any, Floats]:
    """Both with a row a sample. `orientation` is that of X, and of Y too if Y is square."""
    fitting = [axis for axis in _axes(orientation) if X.shape[axis] in Y.shape]
    if not fitting:
        raise InputError(
            f"{path}: the features are {_shapes([X])} and the labels {_shapes([Y])}, so they do not have the "
            f"same number of samples{f' with --orientation {orientation}' if orientation else ''}."
        )
    X = _turned(X, _only(fitting, path, [X, Y]))
    fitting = [axis for axis in (0, 1) if Y.shape[axis] == X.shape[0]]
    return X, _turned(Y, _only(fitting if len(fitting) == 1 else _axes(orientation), path, [Y]))


def _oriented(views: list[Any], n: int | None, orientation: str | None, path: Path) -> list[Any]:
    """The views with a row a sample. One orientation for the whole file also settles a square view."""

    def misfits(axis: int) -> list[int]:
        count = n or views[0].shape[axis]
        return [number for number, view in enumerate(views) if view.shape[axis] != count]

    if fitting := [axis for axis in _axes(orientation) if not misfits(axis)]:
        axis = _only(fitting, path, views)
        return [_turned(view, axis) for view in views]
    if orientation is None and all(view.shape.count(n) == 1 for view in views):
        return [_turned(view, view.shape.index(n)) for view in views]
    axis = min(_axes(orientation), key=lambda axis: len(misfits(axis)))
    odd = misfits(axis)[0]
    expected = f"the classes have {n}" if n else f"view 1 has {views[0].shape[axis]}"
    raise InputError(
        f"{path}: view {odd + 1} has {views[odd].shape[axis]} {list(_AXES)[axis]}, but {expected} "
        f"(the views are {_shapes(views)}). Every view must describe the same samples."
    )


def _axes(orientation: str | None) -> list[int]:
    return [0, 1] if orientation is None else [_AXES[orientation]]


def _only(axes: list[int], path: Path, matrices: list[Any]) -> int:
    if len(axes) > 1:
        raise InputError(
            f"{path}: the shapes ({_shapes(matrices)}) do not show whether the samples are rows or columns. "
            "State it with --orientation rows or --orientation columns (`orientation` in a config)."
        )
    return axes[0]


def _turned(matrix: Any, sample_axis: int) -> Any:
    return matrix.T if sample_axis else matrix


def _shapes(matrices: list[Any]) -> str:
    return ", ".join(f"{matrix.shape[0]} x {matrix.shape[1]}" for matrix in matrices[:12])


def _dense(matrix: Any, path: Path) -> Floats:
    limits.CELLS.check(matrix.shape[0] * matrix.shape[1], path)
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, dtype=np.float64)


def _class_vector(target: Any, path: Path) -> Floats:
    """Classes are a vector, or a matrix that marks one class for each sample."""
    values = _dense(target, path)
    if min(values.shape) == 1:
        return values.ravel()
    for marks in (values == 1, values.T == 1):
        if (marks.sum(axis=1) == 1).all():
            return marks.argmax(axis=1) + 1.0
    raise InputError(
        f"{path} holds a {_shapes([values])} matrix of labels, but multi-view data has one class a sample."
    )


def _table(matrix: Any, path: Path, prefix: str) -> Table:
    dense = not sparse.issparse(matrix)
    limits.check_shape(matrix.shape[0], matrix.shape[1], path, dense=dense)
    return Table(path, numbered_columns(prefix, matrix.shape[1]), stack([matrix], axis=0, dense=dense))


def read_dataset(path: Path, options: ReadOptions) -> Dataset:
    if path.suffix.lower() in UNPACKERS:
        raise InputError(f"{path}: a .mat file cannot be read while it is packed. Unpack it first.")
    return read_matlab(
        path, task=options.task, labels=options.labels, orientation=options.orientation, test=options.test
    )


def read_features(path: Path, options: ReadOptions, columns: Sequence[Any]) -> Matrix:
    return read_matlab_features(path, len(columns), options.orientation).values

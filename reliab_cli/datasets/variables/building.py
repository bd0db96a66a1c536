"""Build a multi-label or multi-view data set from the variables of a file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.cells import parse_number
from reliab_cli.datasets.dataset import Column, Dataset, MultiLabelData, MultiViewData
from reliab_cli.datasets.files import set_name
from reliab_cli.datasets.labels import label_flags
from reliab_cli.datasets.options import Labels, ReadOptions
from reliab_cli.datasets.readers.formats import VariableFormat, find_format, read_table
from reliab_cli.datasets.schema import read_numbers, without_roles
from reliab_cli.datasets.table import Table, numbered_columns, stack
from reliab_cli.datasets.variables.axes import Axes
from reliab_cli.datasets.variables.roles import Part, Requested, Workspace
from reliab_cli.datasets.variables.targets import Target, as_labels, read_target
from reliab_cli.datasets.variables.values import Value, dense
from reliab_cli.datasets.views import classes_of, multiview_data
from reliab_cli.utils.arrays import Bools, Matrix
from reliab_cli.utils.errors import InputError

# A feature from a variable that --features names. By this name `predict` finds the variable again.
_CHOSEN_FEATURE = re.compile(r"(.+)\[\d+\]")


@dataclass(frozen=True)
class _Samples:
    """A part whose views are matrices, though perhaps with a column a sample."""

    part: Part
    axes: Axes
    views: list[Any]
    target: Target | None
    train_target: Target | None


def read_dataset(path: Path, found: VariableFormat, options: ReadOptions) -> Dataset:
    if isinstance(options.train_labels, int):
        raise InputError(f"{path}: --train-labels must name a variable or a file here, not a count.")
    requested = Requested(
        options.features, variable_name(options.labels), variable_name(options.train_labels)
    )
    workspace = Workspace(path, found.read_contents(path))
    for name in filter(None, (*requested.features, requested.labels, requested.train_labels)):
        workspace.require(name)
    parts = workspace.parts(requested)
    if options.test is not None:
        if find_format(options.test) is not find_format(path):
            raise InputError(f"{options.test} must have the format of the train part, {path}.")
        parts += Workspace(options.test, found.read_contents(options.test)).parts(requested)
    if len(parts) > 2:
        raise InputError(f"{path} already has a train and a test part. Leave out the test file.")
    if len(parts) > 1 and any(isinstance(given, Path) for given in (options.labels, options.train_labels)):
        raise InputError(f"{path}: with a train and a test part, the labels must be variables beside them.")
    samples = [_samples(part, found, options) for part in parts]
    is_multilabel = options.kind is MultiLabelData if options.kind else _has_labels(samples)
    return _multilabel(samples, named=bool(options.features)) if is_multilabel else _multiview(samples)


def read_features(
    path: Path, found: VariableFormat, options: ReadOptions, columns: Sequence[Column]
) -> Matrix:
    workspace = Workspace(path, found.read_contents(path))
    for name in options.features:
        workspace.require(name)
    matches = filter(None, (_CHOSEN_FEATURE.fullmatch(column.name) for column in columns))
    trained_on = tuple(dict.fromkeys(match[1] for match in matches))
    names = options.features or (trained_on if all(map(workspace.has, trained_on)) else ())
    axes = Axes(path, options.orientation, found.rows_first)
    parts = workspace.parts(Requested(names, width=len(columns)))
    return _joined([_side_by_side(_new_rows(part, axes, len(columns)), path) for part in parts], path)


def _samples(part: Part, found: VariableFormat, options: ReadOptions) -> _Samples:
    axes, views = Axes(part.path, options.orientation, found.rows_first), part.views
    target, train_target = (
        _target(given, value, part, options)
        for given, value in ((options.labels, part.target), (options.train_labels, part.train_target))
    )
    if isinstance(options.labels, int):
        axes = replace(axes, orientation="rows")
        views, target = _split_off(views, options.labels, options.orientation, part.path)
    views = axes.matrices(views, () if target is None else target.values.shape)
    return _Samples(part, axes, views, target, train_target)


def variable_name(labels: Labels | None) -> str | None:
    if isinstance(labels, tuple) and len(labels) != 1:
        raise InputError("In a file of arrays the labels are one variable. Give --labels its name alone.")
    return labels[0] if isinstance(labels, tuple) else None


def _target(given: Labels | None, value: Value | None, part: Part, options: ReadOptions) -> Target | None:
    if not isinstance(given, Path):
        return None if value is None else read_target(value, part.views, part.path)
    found = find_format(given)
    if isinstance(found, VariableFormat):
        labels = Workspace(given, found.read_contents(given)).only_labels()
        return read_target(labels.target, part.views, given)
    table = without_roles(read_table(given, ReadOptions(encoding=options.encoding)), ReadOptions())
    if len(table.columns) > 1:
        return Target(given, label_flags(table), names=tuple(table.names))
    if None not in map(parse_number, table.columns[0].values or ()):
        return Target(given, read_numbers(table))
    codes, names = classes_of(table)
    return Target(given, codes[:, None].astype(float), texts=names)


def _split_off(views: list[Any], count: int, orientation: str | None, path: Path) -> tuple[list[Any], Target]:
    """Take the labels from the first or last columns of one matrix."""
    matrix = views[0].T if orientation == "columns" else views[0]
    if len(views) > 1 or matrix.ndim > 2 or not 0 < abs(count) < matrix.shape[1]:
        raise InputError(
            f"{path}: --labels {count} needs one matrix with more than {abs(count)} columns. "
            "Give --labels the name of a variable."
        )
    matrix = _joined([matrix], path)
    first, last = matrix[:, :count], matrix[:, count:]
    labels, features = (first, last) if count > 0 else (last, first)
    return [features], Target(path, dense(labels, path))


def _has_labels(samples: list[_Samples]) -> bool:
    """Tell whether it is multi-label data, where the user does not say."""
    first = samples[0]
    if first.target is None or first.train_target is not None:
        return len(samples) > 1 or first.train_target is not None
    if first.target.is_vector:
        return len(samples) > 1 and len(first.views) == 1 and first.target.is_binary
    return len(first.views) == 1 or first.target.marked_classes() is None


def _multilabel(samples: list[_Samples], *, named: bool) -> MultiLabelData:
    Xs, Ys, train_Ys = [], [], []
    for sample in samples:
        path, axes, target = sample.part.path, sample.axes, sample.target
        if target is None:
            raise InputError(f"{path} has no labels. Save them as Y or target, or name them with --labels.")
        if len(sample.views) > 1 and target.is_vector and not target.is_binary:
            raise InputError(
                f"{path} holds multi-view data ({len(sample.views)} views), not multi-label data."
            )
        views = axes.with_labels(sample.views, target.values)
        Xs.append(_side_by_side(views, path))
        Ys.append(as_labels(target, axes.labels(target.values, Xs[-1].shape[0])))
        other = sample.train_target
        train_Ys.append(
            Ys[-1] if other is None else as_labels(other, axes.labels(other.values, Xs[-1].shape[0]))
        )
        if train_Ys[-1].shape != Ys[-1].shape:
            raise InputError(
                f"{path}: --train-labels has {train_Ys[-1].shape[1]} labels, but there are {Ys[-1].shape[1]}."
            )
    first, last = samples[0], samples[-1]
    assert first.target is not None
    assert last.target is not None
    shapes = {(X.shape[1], Y.shape[1]) for X, Y in zip(Xs, Ys, strict=True)}
    if len(shapes) > 1 or first.target.names != last.target.names:
        raise InputError(f"{last.part.path}: the train and test parts differ in their features or labels.")
    X, path, train_Y = _joined(Xs, first.part.path), first.part.path, None
    if first.train_target is None and all(map(sparse.issparse, Ys)):
        Y = sparse.vstack(Ys, format="csr")
    else:
        limits.check_shape(X.shape[0], Ys[0].shape[1], path, dense=True)
        Y = np.concatenate([dense(each, path) for each in Ys])
        if first.train_target is not None:
            train_Y = np.concatenate([dense(each, path) for each in train_Ys])
    columns = _chosen_columns(last.part, views) if named else numbered_columns("feature", X.shape[1])
    sizes = tuple(view.shape[1] for view in views) if len(views) > 1 else ()
    numbered = tuple(column.name for column in numbered_columns("label", Y.shape[1]))
    return MultiLabelData(
        name=set_name(first.part.path),
        X=X,
        Y=Y == 1,
        feature_names=tuple(column.name for column in columns),
        label_names=first.target.names or first.part.stored_names(Y.shape[1]) or numbered,
        n_train=Ys[0].shape[0] if len(Ys) > 1 else None,
        notes=_notes(samples),
        columns=columns,
        view_sizes=sizes,
        view_names=tuple(_view_names(last.part, len(sizes))),
        train_Y=None if train_Y is None else train_Y == 1,
        observed=_observed(Y),
        train_observed=None if train_Y is None else _observed(train_Y),
    )


def _observed(Y: Matrix) -> Bools | None:
    return ~np.isnan(Y) if isinstance(Y, np.ndarray) and np.isnan(Y).any() else None


def _multiview(samples: list[_Samples]) -> MultiViewData:
    part = samples[0].part
    if samples[0].train_target is not None:
        raise InputError(f"{part.path}: multi-view data takes no --train-labels.")
    classes = [None if sample.target is None else sample.target.classes() for sample in samples]
    halves = [
        sample.axes.with_classes(sample.views, None if found is None else len(found))
        for sample, found in zip(samples, classes, strict=True)
    ]
    layouts = {tuple(view.shape[1] for view in views) for views in halves}
    if len(layouts) > 1 or len({found and type(found[0]) for found in classes}) > 1:
        raise InputError(
            f"{samples[1].part.path}: the train and test parts differ in their views or classes."
        )
    names = _view_names(part, len(halves[0]))
    limits.check_shape(sum(views[0].shape[0] for views in halves), sum(layouts.pop()), part.path, dense=False)
    tables = []
    for name, pieces in zip(names, zip(*halves, strict=True), strict=True):
        matrix = _joined(pieces, part.path)
        tables.append(Table(part.path, numbered_columns(f"{name}_", matrix.shape[1]), matrix))
    cells = [item for found in classes for item in found or ()]
    data = multiview_data(set_name(part.path), tables, names, _classes(cells, part) if cells else None)
    joined = ("the train and the test part are joined, in that order.",) if len(samples) > 1 else ()
    return replace(data, notes=(*data.notes, *_notes(samples), *joined))


def _view_names(part: Part, count: int) -> list[str]:
    """Name the views after their variables, if each has its own, or else by their numbers."""
    own_names = [variable.leaf for variable in part.features]
    if len(set(own_names)) == count > 1 and not all(name[-1:].isdigit() for name in own_names):
        return own_names
    return [f"view{number}" for number in range(1, count + 1)]


def _classes(cells: list[Any], part: Part) -> tuple[Any, tuple[str, ...]]:
    column = Column("class")
    if isinstance(cells[0], str):
        codes = {text: code for code, text in enumerate(sorted(set(cells) - {""}))}
        column, cells = Column("class", tuple(codes)), [codes.get(text) for text in cells]
    numbers, names = classes_of(Table(part.path, (column,), np.array(cells, dtype=float)[:, None]))
    counted = any(names == tuple(map(str, range(start, start + len(names)))) for start in (0, 1))
    return numbers, (counted and part.stored_names(len(names))) or names


def _notes(samples: list[_Samples]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note for sample in samples for note in sample.part.notes))


def _chosen_columns(part: Part, views: list[Any]) -> tuple[Column, ...]:
    widths = iter([view.shape[1] for view in views])
    return tuple(
        Column(f"{variable.key or variable.name}[{number + 1}]")
        for variable in part.features
        for number in range(sum(next(widths, 0) for _ in variable.arrays))
    )


def _new_rows(part: Part, axes: Axes, width: int) -> list[Any]:
    """Orient the views by the model's width or, where that does not tell, by the number of labels."""
    try:
        return axes.with_width(part.views, width)
    except InputError:
        if part.target is None:
            raise
        labels = read_target(part.target, part.views, part.path).values
        views = axes.with_labels(axes.matrices(part.views, labels.shape), labels)
        return replace(axes, orientation="rows").with_width(views, width)


def _side_by_side(views: list[Any], path: Path) -> Matrix:
    is_dense = not all(map(sparse.issparse, views))
    width = sum(view.shape[1] for view in views)
    limits.check_shape(views[0].shape[0], width, path, dense=is_dense)
    return (
        Table(path, numbered_columns("feature", width), stack(views, axis=1, dense=is_dense))
        .check_finite()
        .values
    )


def _joined(pieces: Sequence[Any], path: Path) -> Matrix:
    is_dense = not any(map(sparse.issparse, pieces))
    limits.check_shape(sum(piece.shape[0] for piece in pieces), pieces[0].shape[1], path, dense=is_dense)
    return stack(pieces, axis=0, dense=is_dense)

"""Find the variables that hold true label distributions, and the 0/1 labels that go with them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.distributions import sum_to_one
from reliab_cli.datasets.files import listed
from reliab_cli.datasets.options import Labels, ReadOptions
from reliab_cli.datasets.pairing import read_beside
from reliab_cli.datasets.readers.formats import VariableFormat, find_format
from reliab_cli.datasets.table import Table, numbered_columns, stack
from reliab_cli.datasets.variables.axes import Axes
from reliab_cli.datasets.variables.building import variable_name
from reliab_cli.datasets.variables.names import NamedValue
from reliab_cli.datasets.variables.roles import FEATURE_NAMES, TARGET_NAMES, Part, Requested, Workspace
from reliab_cli.datasets.variables.targets import as_labels, read_target
from reliab_cli.datasets.variables.values import dense, is_array
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.errors import InputError

_DEGREES = re.compile(r"distribution|degree|^(?:t|d|ld|dists?)$")


def degree_tables(path: Path, found: VariableFormat, options: ReadOptions) -> tuple[Table, Any, Any]:
    """Return the features, the degrees and any 0/1 labels: tables, or options about the first."""
    workspace = Workspace(path, found.read_contents(path))
    degrees, logical = variable_name(options.labels), variable_name(options.train_labels)
    for name in filter(None, (*options.features, degrees, logical)):
        workspace.require(name)
    others = _label_matrices(workspace, [*options.features, logical or ""])
    if options.labels is None:
        degrees = _find_degrees(others, path)
    if degrees and degrees.lower() in map(str.lower, options.features):
        raise InputError(f"{path}: {degrees} holds the degrees, so it cannot be among --features.")
    if degrees and options.train_labels is None:
        logical = _find_logical(others, degrees, path)
    parts = workspace.parts(Requested(options.features, degrees, logical))
    axes = Axes(path, options.orientation, found.rows_first)
    if isinstance(options.labels, int | Path):
        axes, parts = (
            replace(axes, orientation=axes.orientation or "rows"),
            [replace(p, target=None) for p in parts],
        )
    elif parts[0].target is None:
        raise InputError(f"{path} has no label distributions. Name their variable with --labels.")
    pieces = zip(*(_matrices(part, axes) for part in parts), strict=True)
    X, T, Y = (_joined(each, path) for each in pieces)
    notes = [
        *parts[0].notes,
        *(["the train and the test part are joined, in that order."] * (len(parts) - 1)),
    ]
    features = Table(path, numbered_columns("feature", X.shape[1]), X, notes=tuple(notes))
    return (
        features,
        _elsewhere(options.labels, options, features) if T is None else _label_table(parts[0], T),
        _elsewhere(options.train_labels, options, features) if Y is None else _label_table(parts[0], Y),
    )


def _label_matrices(workspace: Workspace, taken: list[str]) -> list[NamedValue]:
    """List the matrices that have no other role. A train part stands for its test part too."""
    by_key: dict[str, NamedValue] = {}
    for each in sorted(workspace.variables, key=lambda each: each.part == "test"):
        is_taken = each.leaf in FEATURE_NAMES or {each.name.lower(), each.key} & set(map(str.lower, taken))
        if not is_taken and is_array(each.value) and each.value.ndim == 2 and min(each.value.shape) > 1:
            by_key.setdefault(each.key, each)
    return list(by_key.values())


def _find_degrees(matrices: list[NamedValue], path: Path) -> str | None:
    """Find the distributions by name or else by value. None leaves it to the usual names of labels."""
    graded = [each for each in matrices if not _is_binary(each)]
    named = [each for each in graded if _DEGREES.search(each.leaf) or each.leaf in TARGET_NAMES]
    summing = [each for each in named or graded if _mostly_sums_to_one(dense(each.value, path))]
    return _only(summing or named, path, "the degrees. Name one with --labels")


def _find_logical(matrices: list[NamedValue], degrees: str, path: Path) -> str | None:
    same = [each for each in matrices if degrees.lower() in (each.name.lower(), each.key)]
    shapes = [sorted(each.value.shape) for each in same]
    fitting = [
        each
        for each in matrices
        if all(each is not other for other in same)
        and sorted(each.value.shape) in shapes
        and _is_binary(each)
    ]
    named = [each for each in fitting if "logical" in each.leaf or each.leaf in TARGET_NAMES]
    return _only(named or fitting, path, "the 0/1 labels. Name one with --train-labels")


def _only(found: list[NamedValue], path: Path, what: str) -> str | None:
    if len(found) > 1:
        raise InputError(f"{path}: each of {listed([each.name for each in found])} could hold {what}.")
    return found[0].name if found else None


def _is_binary(variable: NamedValue) -> bool:
    value = variable.value
    return bool(np.isin(value if isinstance(value, np.ndarray) else value.data, (-1, 0, 1)).all())


def _mostly_sums_to_one(matrix: Floats) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        return any(sum_to_one(rows).mean() > 0.5 for rows in (matrix, matrix.T))


def _matrices(part: Part, axes: Axes) -> tuple[Any, Floats | None, Floats | None]:
    """Return X, T and Y, with a row for each sample."""
    T = (
        None
        if part.target is None
        else dense(read_target(part.target, part.views, part.path).values, part.path)
    )
    if T is None:
        views = axes.with_classes(axes.matrices(part.views, ()), None)
    else:
        views = axes.with_labels(axes.matrices(part.views, T.shape), T)
    X, Y = stack(views, axis=1, dense=any(isinstance(view, np.ndarray) for view in views)), None
    if part.train_target is not None:
        logical = read_target(part.train_target, part.views, part.path)
        Y = as_labels(logical, axes.labels(dense(logical.values, part.path), X.shape[0]))
    return X, None if T is None else axes.labels(T, X.shape[0]), Y


def _joined(pieces: tuple[Any, ...], path: Path) -> Any:
    if all(piece is None for piece in pieces):
        return None
    if len({None if piece is None else piece.shape[1] for piece in pieces}) > 1:
        raise InputError(f"{path}: the train and test parts differ in their features or labels.")
    return stack(pieces, axis=0, dense=isinstance(pieces[0], np.ndarray))


def _label_table(part: Part, values: Floats) -> Table:
    named = tuple(map(Column, part.stored_names(values.shape[1])))
    return Table(part.path, named or numbered_columns("label", values.shape[1]), values)


def _elsewhere(labels: Labels | None, options: ReadOptions, features: Table) -> Labels | Table | None:
    """Read labels that are no variable of the features' file: some of its columns, or another file."""
    if not isinstance(labels, Path) or not isinstance(found := find_format(labels), VariableFormat):
        return read_beside(labels, options, features)
    part = Workspace(labels, found.read_contents(labels)).only_labels()
    values = dense(read_target(part.target, [features.values], labels).values, labels)
    return _label_table(part, Axes(labels, None, rows_first=True).labels(values, features.values.shape[0]))

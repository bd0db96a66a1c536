"""Labels and classes in the forms in which variables hold them."""

from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.labels import label_flags
from reliab_cli.datasets.table import Table, numbered_columns
from reliab_cli.datasets.variables.axes import shapes
from reliab_cli.datasets.variables.values import Texts, Value, dense, is_array
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.shortlist import MANY_LABELS


@dataclass(frozen=True)
class Target:
    """values: either way round. texts: what the codes in a vector stand for. names: those of the labels.

    The values are sparse only if they are 0 and 1 for thousands of labels.
    """

    path: Path
    values: Matrix
    texts: tuple[str, ...] | None = None
    names: tuple[str, ...] | None = None

    @property
    def is_vector(self) -> bool:
        return min(self.values.shape) == 1

    @property
    def is_binary(self) -> bool:
        if sparse.issparse(self.values):
            return True
        return self.texts is None and any(np.isin(self.values, (low, 1)).all() for low in (0, -1))

    def marked_classes(self) -> Floats | None:
        """Return each sample's class from 1, if a matrix marks exactly one for each."""
        for marks in (self.values == 1, self.values.T == 1):
            if (marks.sum(axis=1) == 1).all():
                return marks.argmax(axis=1) + 1.0
        return None

    def classes(self) -> list[float] | list[str]:
        if self.texts is not None:
            return [self.texts[code] for code in self.values.ravel().astype(int)]
        if (classes := self.values.ravel() if self.is_vector else self.marked_classes()) is None:
            raise InputError(
                f"{self.path} holds a {shapes([self.values])} matrix of labels, but multi-view data has one "
                "class a sample. Read it as multi-label data, or name the classes with --labels."
            )
        return classes.tolist()


def read_target(value: Value, views: list[Value], path: Path) -> Target:
    if isinstance(value, list):
        return _from_cell(value, views, path)
    if isinstance(value, Texts):
        return Target(path, np.arange(len(value.items), dtype=float)[:, None], texts=value.items)
    if not is_array(value) or sum(length > 1 for length in value.shape) > 2:
        raise InputError(f"{path}: the labels must be a vector or a matrix. Check --labels.")
    if sparse.issparse(value) and min(value.shape) > MANY_LABELS:
        marks = sparse.csr_array(value, dtype=np.float64)
        if np.isin(marks.data, (0, 1)).all():
            return Target(path, marks)
    return Target(path, np.atleast_2d(dense(value, path).squeeze()) if value.ndim > 2 else dense(value, path))


def as_labels(target: Target, Y: Matrix) -> Matrix:
    """Read Y, the target's values with a row a sample, as 1, 0, or NaN for an unknown label."""
    path = target.path
    if not isinstance(Y, np.ndarray):
        return sparse.csr_array(Y)
    if target.texts is not None:
        raise InputError(
            f"{path} names one class for each sample, so it is multi-view, not multi-label data."
        )
    if Y.shape[1] > 1 and not target.is_binary and Y.min() >= 0 and np.allclose(Y.sum(axis=1), 1, atol=0.02):
        raise InputError(
            f"{path}: each row of labels is a distribution of degrees that sum to 1, not 0/1 labels. Name a "
            "0/1 variable with --labels, or read the degrees with --task importance."
        )
    # A -1 among zeros marks an unknown label, not an irrelevant one.
    signs_as_bits = Y if (Y == 0).any() else np.where(Y == -1, 0, Y)
    columns = tuple(map(Column, target.names)) if target.names else numbered_columns("label", Y.shape[1])
    if (signs_as_bits == -1).any():
        row, position = np.argwhere(signs_as_bits == -1)[0]
        raise InputError(
            f"{path}, row {row + 1}: the label {columns[position].name!r} is -1, and others are 0, so one of "
            "the two marks unknown labels. Name a variable of 0/1 or -1/+1 labels with --labels."
        )
    return label_flags(Table(path, columns, signs_as_bits))


def _from_cell(members: list[Value], views: list[Value], path: Path) -> Target:
    """Read a cell that repeats the classes for each view, or that holds each sample's labels."""
    if not members or not all(isinstance(member, Texts) or hasattr(member, "shape") for member in members):
        raise InputError(f"{path}: the labels must be a vector or a matrix. Check --labels.")
    cells = [member.items if isinstance(member, Texts) else dense(member, path).ravel() for member in members]
    if all(np.array_equal(copy, cells[0]) for copy in cells):
        return read_target(members[0], views, path)
    fit_views = all(len(copy) > 1 and len(copy) in view.shape for copy, view in zip(cells, cycle(views)))
    if fit_views or len(members) not in (len(views), *views[0].shape):
        raise InputError(f"{path}: the views have different classes, so their samples are not the same.")
    return _from_label_lists([list(row) for row in cells], path)


def _from_label_lists(rows: list[list[Any]], path: Path) -> Target:
    """Read each sample's 0/1 vector, or the names or numbers of its labels."""
    distinct = {item for row in rows for item in row} - {""}
    if len(set(map(len, rows))) == 1 and distinct <= {-1, 0, 1}:
        return Target(path, np.array(rows, dtype=float))
    labels = sorted(distinct, key=lambda item: (isinstance(item, str), item))
    limits.check_shape(len(rows), len(labels), path, dense=True)
    positions = {label: position for position, label in enumerate(labels)}
    Y = np.zeros((len(rows), len(labels)))
    for number, row in enumerate(rows):
        Y[number, [positions[item] for item in row if item != ""]] = 1
    return Target(path, Y, names=tuple(item if isinstance(item, str) else f"{item:.15g}" for item in labels))

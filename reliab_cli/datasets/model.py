"""A data set in memory: what every reader returns and every command starts from."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np
from scipy import sparse

from reliab_cli.utils.arrays import Bools, Ints, Matrix


@dataclass(frozen=True)
class Column:
    """A column of a source file, before encoding. `values` lists a nominal one's values; None is numeric."""

    name: str
    values: tuple[str, ...] | None = None

    @property
    def encoded_names(self) -> tuple[str, ...]:
        """One name for a numeric or two-valued column; `name=value` for each value of a wider one."""
        if self.values is None or len(self.values) <= 2:
            return (self.name,)
        return tuple(f"{self.name}={value}" for value in self.values)


@dataclass(frozen=True, eq=False)
class MultiLabelData:
    """Instances with encoded features and a set of labels each.

    X: (n, d) float64, dense or CSR as the file was; NaN marks a missing value. Y: (n, q) bool.
    nominal_groups: for each nominal feature, its columns of X.
    n_train: the number of leading rows that are the train part of a train/test pair.
    notes: warnings to show when the set is loaded. remarks: those that only `data info` shows.
    columns: the source columns that X encodes, in order; new rows are read by them.
    groups: (n,) numbers from 0; rows with the same number are never split between training and test.
    train_Y: (n, q) labels to train on in place of Y, which test rows are still scored against.
    texts: for each of `text_names`, a column of free text. X lacks them: their features depend on the split.
    ids: each row's cell in the column `id_name`.
    observed, train_observed: (n, q), which entries of Y and train_Y are known; the others are False there.
        None if all are known.
    copies: (n,) numbers from 0; rows with the same number are copies of one another. None if there are none.
    """

    task: ClassVar[str] = "multilabel"

    name: str
    X: Matrix
    Y: Bools
    feature_names: tuple[str, ...]
    label_names: tuple[str, ...]
    nominal_groups: tuple[tuple[int, ...], ...] = ()
    n_train: int | None = None
    notes: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    remarks: tuple[str, ...] = ()
    groups: Ints | None = None
    train_Y: Bools | None = None
    texts: tuple[tuple[str, ...], ...] = ()
    text_names: tuple[str, ...] = ()
    ids: tuple[str, ...] | None = None
    id_name: str | None = None
    observed: Bools | None = None
    train_observed: Bools | None = None
    copies: Ints | None = None

    def fingerprint(self) -> str:
        """A hash of all that a method can see. Names and the file format play no part."""
        groups = [[int(column) for column in group] for group in self.nominal_groups]
        layout: list[object] = [self.task, self.Y.shape, groups]
        if self.texts:
            layout.append(("texts", hashlib.sha256(json.dumps(self.texts).encode()).hexdigest()))
        if self.train_Y is not None:
            layout.append(("train_Y", hashlib.sha256(self.train_Y.astype("u1").tobytes()).hexdigest()))
        for name in ("groups", "copies", "observed", "train_observed"):
            if (array := getattr(self, name)) is not None:
                layout.append((name, hashlib.sha256(array.astype("<i8").tobytes()).hexdigest()))
        return _digest(self.X, self.Y.astype("u1"), layout)


@dataclass(frozen=True, eq=False)
class MultiViewData:
    """Samples described by several feature sets.

    X: (n, sum(view_sizes)) float64, the views side by side; CSR only if every view is stored sparse.
    classes: (n,) numbers from 0 that index `class_names`, or None for data without classes.
    """

    task: ClassVar[str] = "multiview"

    name: str
    X: Matrix
    view_sizes: tuple[int, ...]
    view_names: tuple[str, ...]
    feature_names: tuple[str, ...]
    classes: Ints | None = None
    notes: tuple[str, ...] = ()
    class_names: tuple[str, ...] = ()
    ids: tuple[str, ...] | None = None
    id_name: str | None = None

    def fingerprint(self) -> str:
        """A hash of all that a method or a metric can see. Names and the file format play no part."""
        classes = np.asarray([] if self.classes is None else self.classes, dtype="<i8")
        return _digest(self.X, classes, (self.task, [int(size) for size in self.view_sizes]))


Dataset: TypeAlias = MultiLabelData | MultiViewData


def _digest(X: Matrix, targets: Ints, layout: Iterable[object]) -> str:
    digest = hashlib.sha256(repr((*layout, [int(size) for size in X.shape], sparse.issparse(X))).encode())
    if isinstance(X, np.ndarray):
        values = X
    else:
        canonical = sparse.csr_array(X, copy=True)
        canonical.sum_duplicates()
        canonical.eliminate_zeros()
        digest.update(canonical.indptr.astype("<i8").tobytes())
        digest.update(canonical.indices.astype("<i8").tobytes())
        values = canonical.data
    # Equal numbers must have equal bytes: adding 0 turns -0.0 into 0.0, and NaN gets one bit pattern.
    values = np.add(values, 0.0, dtype=np.float64, order="C")
    values[np.isnan(values)] = np.nan
    digest.update(values.reshape(-1).data)
    digest.update(targets.tobytes())
    return digest.hexdigest()

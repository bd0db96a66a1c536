"""The kinds of data set in memory, and the description of a column that they share with a model."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeAlias

import numpy as np
from scipy import sparse

from reliab_cli.datasets.limits import dense_labels
from reliab_cli.numerics.label_tables import label_bytes, sparse_labels
from reliab_cli.utils.arrays import Bools, Floats, Ints, LabelTable, Matrix
from reliab_cli.utils.shortlist import MANY_LABELS


@dataclass(frozen=True)
class Column:
    """A source column, with all that it takes to turn its cells into features. A model stores these.

    values: those of a category. A first value of "" is the empty cell of a column that is ticked or not.
    declared: the file states the type, as ARFF does. A missing category is then imputed as Weka does it.
    decimal, grouping: the marks of its numbers, which settle 1.250. `decimal` is empty if that is in doubt.
    units: those of its numbers, as in 90 min. If there are several, each is a feature.
    date_parts, day_first: the features of a date, and whether 01/02/2024 is in February; None if the
        training data did not show that.
    size: the length of a vector.
    lenient: an option set the type, so that a cell of another type is missing rather than an error.
    """

    name: str
    values: tuple[str, ...] | None = None
    declared: bool = True
    decimal: str = "."
    grouping: str = ""
    units: tuple[str, ...] = ()
    date_parts: tuple[str, ...] = ()
    day_first: bool | None = None
    size: int = 0
    lenient: bool = False

    @property
    def type(self) -> str:
        if self.values is not None:
            return "category"
        return "date" if self.date_parts else "vector" if self.size else "number"

    @property
    def encoded_names(self) -> tuple[str, ...]:
        """The names of its features. A number or a category of two values is one feature."""
        if self.values is not None and len(self.values) > 2:
            return tuple(f"{self.name}={value}" for value in self.values)
        if self.date_parts or len(self.units) > 1:
            return tuple(f"{self.name}:{part}" for part in self.date_parts or self.units)
        if self.size:
            return tuple(f"{self.name}_{number + 1}" for number in range(self.size))
        return (self.name,)

    @classmethod
    def of_old_model(cls, name: str, values: tuple[str, ...] | None) -> "Column":
        """Make a column of a model of format 1 to 3, which stored neither its origin nor its notation.

        A table's categories were sorted, and never 0 and 1. Others came from a file that declared them.
        """
        if values is None:
            return cls(name, decimal="")
        return cls(name, values, declared=values == ("0", "1") or list(values) != sorted(values))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a column inside a user's own class, which may have been stored in an old format."""
        vars(self).update(state if "declared" in state else vars(self.of_old_model(**state)))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Column":
        fields: Any = {
            key: tuple(value) if isinstance(value, list) else value for key, value in record.items()
        }
        return cls(**fields)

    @property
    def neutral_value(self) -> float:
        """Its features for a category that is none of the known ones: zeros, or halfway between two."""
        return 0.5 if self.values and len(self.values) == 2 and self.values[0] else 0.0

    def as_record(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults."""
        return dict(sorted(vars(self).items() - _DEFAULTS))


_DEFAULTS = {(each.name, each.default) for each in fields(Column)}


@dataclass(frozen=True, eq=False)
class MultiLabelData:
    """Instances with encoded features and a set of labels each.

    X: (n, d) float64, dense or CSR as the file was; NaN marks a missing value.
    Y: (n, q) bool. It is CSR if there are more than `MANY_LABELS`, all known and with no `train_Y`.
    nominal_groups: for each nominal feature, its columns of X.
    n_train: the number of leading rows that are the train part of a train/test pair.
    notes: warnings to show when the set is loaded. remarks: those that only `data info` shows.
    columns: the source columns that X encodes, in order; new rows are read by them.
    column_types: the name and the type of every column of a user's table, features or not.
    groups: (n,) numbers from 0; rows with the same number are never split between training and test.
    train_Y: (n, q) labels to train on in place of Y, which test rows are still scored against.
    texts: for each of `text_names`, a column of free text. X lacks them: their features depend on the split.
    encoder: the name and the exact revision of the pretrained encoder that also embeds the texts.
    ids: each row's cell in the column `id_name`.
    observed, train_observed: (n, q), which entries of Y and train_Y are known; the others are False there.
        None if all are known.
    copies: (n,) numbers from 0; rows with the same number are copies of one another. None if there are none.
    label_columns, has_tags, tag_separator, blank_labels: where and how a table held its labels.
    group_cells: each row's cell in the column of `--group`; empty where it is missing.
    is_benchmark: it was named from the catalogue.
    view_sizes, view_names: the views that stand side by side in X. Empty if the features form one view.
    """

    task: ClassVar[str] = "multilabel"
    title: ClassVar[str] = "multi-label"

    name: str
    X: Matrix
    Y: LabelTable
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
    column_types: tuple[tuple[str, str], ...] = ()
    label_columns: tuple[str, ...] = ()
    has_tags: bool = False
    tag_separator: str | None = None
    blank_labels: str | None = None
    group_cells: tuple[str, ...] = ()
    is_benchmark: bool = False
    encoder: tuple[str, str] | None = None
    view_sizes: tuple[int, ...] = ()
    view_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        is_sparse = self.has_many_labels and self.observed is None and self.train_Y is None
        if is_sparse and self.task == MultiLabelData.task:
            object.__setattr__(self, "Y", sparse_labels(self.Y))
        else:
            object.__setattr__(self, "Y", dense_labels(self.Y, self.name))

    @property
    def n_rows(self) -> int:
        return int(self.Y.shape[0])

    @property
    def has_many_labels(self) -> bool:
        return bool(self.Y.shape[1] > MANY_LABELS)

    def dense_labels(self, purpose: str) -> Bools:
        """Return Y as a dense table, or refuse if that is past the limit. purpose: what needs it so."""
        return dense_labels(self.Y, f"The labels of {self.name}, which {purpose} needs dense")

    def fingerprint(self) -> str:
        """Hash all that a method or a metric can see. Of names, only a text's labels play a part."""
        groups = [[int(column) for column in group] for group in self.nominal_groups]
        layout: list[object] = [self.task, tuple(map(int, self.Y.shape)), groups]
        if self.texts:
            layout.append(("texts", hashlib.sha256(json.dumps(self.texts).encode()).hexdigest()))
            layout.append(("names", self.label_names, self.encoder and self.encoder[1]))
        if self.view_sizes:
            layout.append(("views", [int(size) for size in self.view_sizes]))
        if self.train_Y is not None:
            layout.append(("train_Y", hashlib.sha256(self.train_Y.astype("u1").tobytes()).hexdigest()))
        for name in ("groups", "copies", "observed", "train_observed"):
            if (array := getattr(self, name)) is not None:
                layout.append((name, hashlib.sha256(array.astype("<i8").tobytes()).hexdigest()))
        return _digest(self.X, label_bytes(self.Y), layout)


@dataclass(frozen=True, eq=False)
class MultiViewData:
    """Samples described by several feature sets.

    X: (n, sum(view_sizes)) float64, the views side by side; CSR only if every view is stored sparse.
    classes: (n,) numbers from 0 that index `class_names`, or None for data without classes.
    """

    task: ClassVar[str] = "multiview"
    title: ClassVar[str] = "multi-view"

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
        """Hash all that a method or a metric can see. Names and the file format play no part."""
        classes = np.asarray([] if self.classes is None else self.classes, dtype="<i8")
        return _digest(self.X, [classes.tobytes()], (self.task, [int(size) for size in self.view_sizes]))


@dataclass(frozen=True, eq=False)
class DistributionData(MultiLabelData):
    """Multi-label data with true label distributions T (n, q). Methods see only X and Y."""

    task: ClassVar[str] = "importance"
    title: ClassVar[str] = "label distribution"

    Y: Bools
    T: Floats = field(kw_only=True)

    def without_degrees(self) -> MultiLabelData:
        return MultiLabelData(**{each.name: getattr(self, each.name) for each in fields(MultiLabelData)})

    def fingerprint(self) -> str:
        """Hash all that a method or a metric can see. Names and the file format play no part."""
        degrees = np.add(self.T, 0.0, dtype="<f8").tobytes()  # adding 0 turns -0.0 into 0.0
        return hashlib.sha256(self.without_degrees().fingerprint().encode() + degrees).hexdigest()


Dataset: TypeAlias = MultiLabelData | MultiViewData

# The kinds of data, by the name that `--task` and the catalogue give them.
KINDS: dict[str, type[Dataset]] = {
    kind.task: kind for kind in (MultiLabelData, MultiViewData, DistributionData)
}


def _digest(X: Matrix, targets: Iterable[bytes], layout: Iterable[object]) -> str:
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
    for block in targets:
        digest.update(block)
    return digest.hexdigest()

"""Compute the figures that describe a data set."""

from typing import Any

import numpy as np

from reliab_cli.datasets.dataset import Dataset, MultiLabelData
from reliab_cli.datasets.files import listed
from reliab_cli.numerics.label_tables import true_positions
from reliab_cli.utils.arrays import Floats, Ints, LabelTable, Matrix


def stored_values(X: Matrix) -> Floats:
    """Return every cell of a dense matrix, or those of a sparse one that are not zero."""
    return X if isinstance(X, np.ndarray) else X.data


def label_set_codes(Y: LabelTable) -> Ints:
    """Number the distinct sets of labels from 0, and return each row's number."""
    if not isinstance(Y, np.ndarray):
        seen: dict[bytes, int] = {}
        return np.array([seen.setdefault(labels.tobytes(), len(seen)) for labels in true_positions(Y)])
    packed = np.ascontiguousarray(np.packbits(Y, axis=1))
    return np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]


def mean_imbalance(Y: LabelTable) -> float | None:
    """Compute MeanIR: the commonest label's count over each label's, averaged over the labels that occur."""
    counts = Y.sum(axis=0)
    return float((counts.max() / counts[counts > 0]).mean()) if counts.any() else None


def source_features(data: MultiLabelData) -> int:
    """Count the feature columns as the source has them, before categories and texts are encoded."""
    return (len(data.columns) or int(data.X.shape[1])) + len(data.text_names)


def describe(data: Dataset) -> dict[str, Any]:
    """Compute the figures of `reliab data info`, as plain values."""
    n, d = map(int, data.X.shape)
    values = stored_values(data.X)
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(np.nansum(values))
    figures = {
        "name": data.name,
        "task": data.task,
        "instances": n,
        "features": d,
        "sparse": not isinstance(data.X, np.ndarray),
        "feature_sum": total if np.isfinite(total) else None,
    }
    if isinstance(data, MultiLabelData):
        distinct_sets = int(label_set_codes(data.Y).max()) + 1
        types = data.column_types or (
            *((column.name, column.type) for column in data.columns),
            *((name, "labels") for name in data.label_names),
        )
        return figures | {
            "source_features": source_features(data),
            "feature_type": _feature_type(data),
            "missing": _missing_before_encoding(data),
            "views": list(data.view_sizes) or None,
            "view_names": list(data.view_names) or None,
            "train_instances": data.n_train,
            "labels": data.Y.shape[1],
            "label_names": list(data.label_names),
            "label_counts": data.Y.sum(axis=0).tolist(),
            "unknown_labels": 0 if data.observed is None else int((~data.observed).sum()),
            "cardinality": float(data.Y.sum() / n),
            "density": float(data.Y.sum() / (n * data.Y.shape[1])),
            "distinct_sets": distinct_sets,
            "distinct_share": distinct_sets / n,
            "train_cardinality": None if data.train_Y is None else float(data.train_Y.sum() / n),
            "text_columns": list(data.text_names),
            "id_column": data.id_name,
            "groups": None if data.groups is None else len(np.unique(data.groups)),
            "columns": [{"name": name, "type": column_type} for name, column_type in types],
        }
    counts = [] if data.classes is None else np.bincount(data.classes).tolist()
    return figures | {
        "missing": int(np.isnan(values).sum()),
        "views": list(data.view_sizes),
        "view_names": list(data.view_names),
        "classes": len(counts) or None,
        "class_names": list(data.class_names),
        "class_counts": counts,
    }


def column_type_lines(data: MultiLabelData) -> list[str]:
    """Describe the columns of a user's table, one line for each type."""
    names: dict[str, list[str]] = {}
    for name, column_type in data.column_types:
        names.setdefault(column_type, []).append(name)
    return [f"{column_type}: {listed(each, 12)}" for column_type, each in names.items()]


def _feature_type(data: MultiLabelData) -> str:
    """Name the type as the paper does: features that are all 0 or 1 are nominal, however declared."""
    if data.text_names:
        return "mixed" if data.X.shape[1] else "text"
    values = stored_values(data.X)
    if np.all((values == 0) | (values == 1) | np.isnan(values)):
        return "nominal"
    return "mixed" if data.nominal_groups else "numeric"


def _missing_before_encoding(data: MultiLabelData) -> int:
    counted = np.ones(data.X.shape[1], dtype=bool)
    if widths := [len(column.encoded_names) for column in data.columns]:  # only a column's first feature
        counted = np.isin(np.arange(len(counted)), np.cumsum([0, *widths]))
    missing = np.isnan(stored_values(data.X))
    columns = np.nonzero(missing)[1] if isinstance(data.X, np.ndarray) else data.X.indices[missing]
    return int(counted[columns].sum())

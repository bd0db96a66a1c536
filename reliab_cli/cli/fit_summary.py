"""What `reliab fit` says of the model that it wrote."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tabulate import tabulate

from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.datasets.statistics import column_type_lines
from reliab_cli.metrics.registry import METRICS
from reliab_cli.pipeline.classifying import holds_out_rows
from reliab_cli.pipeline.model import Model
from reliab_cli.utils.wording import counted


def summary_lines(model: Model, data: MultiLabelData, path: Path) -> Iterator[str]:
    """Yield the model's sizes, its columns' types, what it chose and, if it held rows out, its quality."""
    (n_rows, n_labels), n_features = data.Y.shape, len(model.feature_names)
    words = f" ({n_features - data.X.shape[1]} of them words)" if data.texts else ""
    sizes = f"{n_rows} rows, {n_features} features{words} and {n_labels} labels"
    yield f"Wrote {path}: {model.method} on {sizes}."
    yield from column_type_lines(data)
    if chosen := getattr(model.estimator, "best_params_", None):
        yield f"Chosen: {', '.join(f'{name}={value}' for name, value in chosen.items())}."
    if holds_out_rows(model.estimator):
        yield from _held_out_lines(model, n_rows)


def _held_out_lines(model: Model, n_rows: int) -> Iterator[str]:
    estimator, labels = model.estimator, list(map(_printable, model.label_names))
    held_out = estimator.held_out_
    if estimator.n_rows_ < n_rows:
        yield f"The budget allowed for only {estimator.n_rows_} of the rows."
    if not held_out["n_rows"]:
        yield "\nThe model's quality is unknown: the groups were too few, or the budget too short."
        return
    yield f"\nOn {counted(held_out['n_rows'], 'held-out row')}:"
    metrics = ("average_precision", "micro_f1", "macro_f1")
    yield _table(["Metric", "Value"], [[METRICS[name].title, _figure(held_out[name])] for name in metrics])
    weights = sorted(estimator.weights_.items(), key=lambda member: -member[1])
    yield "\n" + _table(["Member", "Weight"], [[name, f"{weight:.2f}"] for name, weight in weights])
    figures = (map(_figure, held_out[name]) for name in ("precision", "recall"))
    by_label = zip(labels, estimator.support_, *figures, strict=True)
    yield "\n" + _table(["Label", "Rows", "Precision", "Recall"], list(by_label))
    if rare := [f"{labels[j]} ({counted(estimator.support_[j], 'row')})" for j in estimator.rare_labels_]:
        yield f"\nToo rare to learn: {', '.join(rare)}. Add rows, or leave them out with --min-label-count."
    else:
        yield "\nNo label is too rare to learn."


def _figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def _printable(name: str) -> str:
    """A label's name must not steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)


def _table(headers: list[str], rows: list[Any]) -> str:
    return tabulate(rows, headers, disable_numparse=True, colalign=["left", *["right"] * (len(headers) - 1)])

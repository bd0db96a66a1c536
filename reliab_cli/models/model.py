"""A trained classifier, with all that it takes to bring new rows into the form of its training rows."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from reliab_cli.arrays import Floats, Matrix
from reliab_cli.datasets import limits
from reliab_cli.datasets.files import listed
from reliab_cli.datasets.loading import load_features
from reliab_cli.datasets.model import Column, MultiLabelData
from reliab_cli.datasets.table import Table, align, encode, require_columns, stack
from reliab_cli.errors import InputError
from reliab_cli.models.classifying import accepted_input, label_scores, predictions, seed_globally
from reliab_cli.models.imputation import fill_values, has_missing, impute


@dataclass(frozen=True, eq=False)
class Model:
    """fill: what stands in for a missing value of each feature; None if the estimator takes NaN.

    is_sparse: the form in which the estimator met its training rows, and so meets all others.
    """

    method: str
    estimator: Any
    label_names: tuple[str, ...]
    columns: tuple[Column, ...]
    fill: Floats | None
    is_sparse: bool

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for column in self.columns for name in column.encoded_names)

    def predict(self, rows: str | os.PathLike[str] | pd.DataFrame | ArrayLike) -> pd.DataFrame:
        """A 0/1 column for each label, then a `<label>_score` column for each.

        rows: a file, a catalogue name or a DataFrame, whose columns are matched by name; or a dense or
        sparse matrix with the columns of `feature_names`.
        """
        X, n_labels = self._prepare(self._features(rows)), len(self.label_names)
        decided = predictions(self.estimator, X, n_labels).astype(np.int64)
        parts = [pd.DataFrame(decided), pd.DataFrame(label_scores(self.estimator, X, n_labels))]
        answer = pd.concat(parts, axis=1).set_axis(prediction_headings(self.label_names), axis=1)
        return answer.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else answer

    def _features(self, rows: Any) -> Matrix:
        if isinstance(rows, str | os.PathLike):
            return load_features(rows if isinstance(rows, str) else Path(rows), self.columns)
        if isinstance(rows, pd.DataFrame):
            return encode(align(_as_table(rows, self.columns), self.columns))
        X = sparse.csr_array(rows) if sparse.issparse(rows) else np.asarray(rows, dtype=np.float64)
        if X.shape[1:] != (len(self.feature_names),):
            raise InputError(
                f"The rows have shape {X.shape}, but the model needs a matrix with its "
                f"{len(self.feature_names)} `feature_names` as columns."
            )
        return X

    def _prepare(self, X: Matrix) -> Matrix:
        if self.fill is not None and has_missing(X):
            X = impute(X, self.fill)
        dense = not self.is_sparse or has_missing(X)
        if dense and sparse.issparse(X):
            limits.CELLS.check(X.shape[0] * X.shape[1], "The rows")
        return stack([X], axis=0, dense=dense)


def fit_model(method: str, estimator: Any, data: MultiLabelData, seed: int) -> Model:
    """Fit `estimator` on all rows, which are imputed as the training rows of an experiment are."""
    prediction_headings(data.label_names)  # a clash is better known before the fit
    accepts = accepted_input(estimator)
    fill = None if accepts.allow_nan else fill_values(data.X, data.nominal_groups)
    is_sparse = sparse.issparse(data.X) and accepts.sparse and not (fill is None and has_missing(data.X))
    model = Model(method, estimator, data.label_names, data.columns, fill, bool(is_sparse))
    seed_globally(seed)
    estimator.fit(model._prepare(data.X), data.Y.astype(np.int64))
    return model


def prediction_headings(labels: Sequence[str]) -> list[str]:
    return distinct_headings([*labels, *(f"{label}_score" for label in labels)], "another label's scores")


def distinct_headings(headings: list[str], other: str) -> list[str]:
    if repeated := [name for name, count in Counter(headings).items() if count > 1]:
        raise InputError(
            f"The label {listed(repeated)} has the name of the output's column for {other}. Rename the label."
        )
    return headings


def _as_table(frame: pd.DataFrame, wanted: Sequence[Column]) -> Table:
    source, names = Path("DataFrame"), [str(name) for name in frame.columns]
    needed = {names[position] for position in require_columns(wanted, names, source)}
    columns, values = [], []
    for name, (_, cells) in zip(names, frame.items(), strict=True):
        if name not in needed:
            continue
        if cells.dtype.kind in "iuf":
            columns.append(Column(name))
            values.append(cells.to_numpy(np.float64, na_value=np.nan))
        else:
            codes, distinct = pd.factorize(cells)
            columns.append(Column(name, tuple(str(value).strip() for value in distinct)))
            values.append(np.where(codes < 0, np.nan, codes))
    return Table(source, tuple(columns), np.column_stack(values))

"""The base learner of MULAN's methods: batched logistic models, or any scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags

from reliab_cli.estimators.constraints import (
    CLASSIFIER,
    COUNT,
    DTYPES,
    Rules,
)
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.numerics.matrices import as_dense, with_short_indices
from reliab_cli.numerics.weka.solver_options import HISTORY_BYTES, SolverOptions
from reliab_cli.numerics.weka.standardise import Nominals, index_nominals
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

NominalGroups = Sequence[Sequence[int]] | None


class Transformation(MultiLabelClassifier):
    """A problem transformation method, which turns the labels into binary or multi-class problems."""

    estimator: Any
    max_iter: int
    dtype: str
    nominal_groups: NominalGroups

    _parameter_constraints: ClassVar[Rules] = {
        "estimator": [CLASSIFIER, None],
        "max_iter": [COUNT],
        "dtype": [DTYPES],
        "nominal_groups": ["array-like", None],
        "random_state": ["random_state"],
    }

    def _validate_params(self) -> None:
        super()._validate_params()
        refuse_regressor(self.estimator)

    def _stored_arrays(self) -> dict[str, ArraySpec]:
        """Leave the coefficients out where a user's base learner is stored in their place."""
        return {
            name: spec
            for name, spec in super()._stored_arrays().items()
            if self.estimator is None or not name.endswith("coefficients_")
        }

    def _cost_of_models(self, size: Workload, n_models: float, rows: float = 1.0, passed: float = 0) -> Cost:
        """Estimate the cost of this many binary models; `Workload.weka_seconds` explains the arguments."""
        passed = passed or rows
        history_bytes = min(HISTORY_BYTES, 32 * 400 * 8 * (size.n_features + size.n_labels))
        return Cost(
            size.weka_seconds(n_models, self.max_iter, rows, passed),
            size.data_bytes + history_bytes + 16.0 * n_models * size.n_features * min(1.0, 4 * passed),
        )

    def _solver_options(self) -> SolverOptions:
        return SolverOptions(self.max_iter, self.dtype)

    def _nominals(self, n_label_columns: int = 0) -> Nominals:
        """Index the nominal columns of X, followed by this many label columns."""
        d = self.n_features_in_
        groups = [] if self.nominal_groups is None else list(self.nominal_groups)
        columns = [column for group in groups for column in np.ravel(group).tolist()]
        are_lists = all(np.ndim(group) == 1 and len(group) for group in groups)
        if not are_lists or len(set(columns) & set(range(d))) < len(columns):
            raise ValueError(f"nominal_groups must hold disjoint lists of column numbers from 0 to {d - 1}.")
        return index_nominals(groups + [[d + j] for j in range(n_label_columns)], d + n_label_columns)


def refuse_regressor(estimator: Any) -> None:
    """Raise ValueError if the base learner is a regressor."""
    if isinstance(estimator, BaseEstimator) and is_regressor(estimator):
        raise ValueError(f"estimator must be a classifier, but {type(estimator).__name__} is a regressor.")


def fit_clone(estimator: Any, X: Matrix, y: Ints | Bools, random_state: Any) -> Any:
    """Fit a copy of the classifier. Most refuse a single class, so that class is then simply predicted."""
    if (y == y[0]).all():
        return DummyClassifier().fit(X, y.astype(np.int64))
    model = clone(estimator)
    unseeded = [
        name for name, value in model.get_params().items() if name.endswith("random_state") and value is None
    ]
    model.set_params(**dict.fromkeys(unseeded, random_state))
    return model.fit(acceptable(model, X), y.astype(np.int64))


def acceptable(model: Any, X: Matrix) -> Matrix:
    """Convert X to a form that this classifier takes."""
    if not sparse.issparse(X) or not get_tags(model).input_tags.sparse:
        return as_dense(X)
    return with_short_indices(sparse.csr_array(X))


def probability_of_true(model: Any, X: Matrix) -> Floats:
    """Compute a binary classifier's probability of 1. A margin is mapped so that 0 becomes 0.5."""
    X = acceptable(model, X)
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X) @ (model.classes_ == 1)
    if hasattr(model, "decision_function"):
        return expit(model.decision_function(X))
    return model.predict(X).astype(np.float64)

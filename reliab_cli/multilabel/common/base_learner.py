"""The base learner of BR, CLR, ECC and RAkEL: batched logistic models, or any scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags
from sklearn.utils._param_validation import HasMethods

from reliab_cli.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.multilabel.common.base import COUNT, DTYPES, MultiLabelClassifier
from reliab_cli.numerics.design import as_dense, with_short_indices
from reliab_cli.numerics.weka.logistic import Recipe
from reliab_cli.numerics.weka.standardise import Nominals, index_nominals

NominalGroups = Sequence[Sequence[int]] | None


class Transformation(MultiLabelClassifier):
    """A method that turns the multi-label problem into many ordinary ones."""

    estimator: Any
    max_iter: int
    dtype: str
    nominal_groups: NominalGroups

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "estimator": [HasMethods(["fit", "predict"]), None],
        "max_iter": [COUNT],
        "dtype": [DTYPES],
        "nominal_groups": ["array-like", None],
        "random_state": ["random_state"],
    }

    def _validate_params(self) -> None:
        super()._validate_params()
        if isinstance(self.estimator, BaseEstimator) and is_regressor(self.estimator):
            name = type(self.estimator).__name__
            raise ValueError(f"estimator must be a classifier, but {name} is a regressor.")

    def _recipe(self) -> Recipe:
        return Recipe(self.max_iter, self.dtype)

    def _nominals(self, n_label_columns: int = 0) -> Nominals:
        """The nominal columns of X, followed by this many label columns."""
        d = self.n_features_in_
        groups = [] if self.nominal_groups is None else list(self.nominal_groups)
        columns = [column for group in groups for column in np.ravel(group).tolist()]
        are_lists = all(np.ndim(group) == 1 and len(group) for group in groups)
        if not are_lists or len(set(columns) & set(range(d))) < len(columns):
            raise ValueError(f"nominal_groups must hold disjoint lists of column numbers from 0 to {d - 1}.")
        return index_nominals(groups + [[d + j] for j in range(n_label_columns)], d + n_label_columns)


def fit_clone(estimator: Any, X: Matrix, y: Ints | Bools, random_state: Any) -> Any:
    """A fitted copy of the classifier. Most refuse a single class, which is then simply predicted."""
    if (y == y[0]).all():
        return DummyClassifier().fit(X, y.astype(np.int64))
    model = clone(estimator)
    unseeded = [
        name for name, value in model.get_params().items() if name.endswith("random_state") and value is None
    ]
    model.set_params(**dict.fromkeys(unseeded, random_state))
    return model.fit(acceptable(model, X), y.astype(np.int64))


def acceptable(model: Any, X: Matrix) -> Matrix:
    """X in a form that this classifier takes."""
    if not sparse.issparse(X) or not get_tags(model).input_tags.sparse:
        return as_dense(X)
    return with_short_indices(sparse.csr_array(X))


def probability_of_true(model: Any, X: Matrix) -> Floats:
    """A binary classifier's confidence. A margin is squashed, so that 0.5 stays the cut."""
    X = acceptable(model, X)
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X) @ (model.classes_ == 1)
    if hasattr(model, "decision_function"):
        return expit(model.decision_function(X))
    return model.predict(X).astype(np.float64)

"""The enhancers' base class, which checks the input and normalises the output."""

from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from reliab_cli.estimators.constraints import Rules
from reliab_cli.numerics.matrices import as_csr, as_dense
from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError


class Enhancer(BaseEstimator):
    """Recover a label distribution for each row that is given to `fit`, and for no others.

    A method supplies `_weights`, `_parameter_constraints`, and `_fit_cost`.
    """

    _parameter_constraints: ClassVar[Rules] = {}

    def fit(self, X: ArrayLike, Y: ArrayLike) -> Self:
        """Set `degrees_` (n, q) from features X (n, d), dense or sparse, and 0/1 labels Y (n, q)."""
        self._validate_params()
        features, labels = validate_data(self, X, Y, accept_sparse="csr", dtype=np.float64, multi_output=True)
        labels = as_dense(labels)
        if labels.ndim != 2 or not np.isin(labels, (0, 1)).all():
            raise InputError("Y must be a 0/1 matrix with a column for each label.")
        if len(labels) < 2:
            raise InputError("Label enhancement compares rows, but there is only one. Give more.")
        self.degrees_ = normalised(self._weights(as_csr(features), labels.astype(np.bool_)))
        return self

    @abstractmethod
    def _weights(self, X: sparse.csr_array, Y: Bools) -> Floats:
        """Run the method. Return (n, q) non-negative weights, proportional to each row's distribution."""

    def _fit_cost(self, n: int, d: int, q: int) -> Cost:
        """Estimate the cost for n rows, d features and q labels. This default is for dummy baselines."""
        return Cost(1e-8 * n * (d + 4 * q), 40 * n * (d + q))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def normalised(weights: Floats) -> Floats:
    """Divide each row by its sum. A row of zeros becomes uniform."""
    sums = weights.sum(axis=1, keepdims=True)
    return np.divide(weights, sums, out=np.full(weights.shape, 1 / weights.shape[1]), where=sums != 0)

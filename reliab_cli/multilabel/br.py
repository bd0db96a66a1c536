"""Binary relevance (Boutell, Luo, Shen and Brown, 2004)."""

from typing import Any

import numpy as np
from scipy.special import expit

from reliab_cli.arrays import Bools, Floats, Matrix
from reliab_cli.multilabel.common.base import linear_logits
from reliab_cli.multilabel.common.base_learner import (
    NominalGroups,
    Transformation,
    fit_clone,
    probability_of_true,
)
from reliab_cli.multilabel.common.sharing import once
from reliab_cli.numerics.design import as_csr
from reliab_cli.numerics.weka.logistic import fit_binary


class BinaryRelevance(Transformation):
    """One binary model for each label.

    estimator: any scikit-learn classifier; by default Weka's logistic model, with `max_iter` and `dtype`.
    nominal_groups: the column numbers of each nominal feature.
    """

    _family = "br"

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_iter: int = 1000,
        dtype: str = "float64",
        nominal_groups: NominalGroups = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.max_iter = max_iter
        self.dtype = dtype
        self.nominal_groups = nominal_groups
        self.random_state = random_state

    def _fit(self, X: Matrix, Y: Bools) -> None:
        if self.estimator is None:
            self.coefficients_, self.n_iter_ = once(
                fit_binary, as_csr(X), Y, self._nominals(), self._recipe()
            )
        else:
            self.estimators_ = [fit_clone(self.estimator, X, label, self.random_state) for label in Y.T]

    def _confidences(self, X: Matrix) -> Floats:
        if self.estimator is None:
            return expit(linear_logits(X, self.coefficients_))
        return np.column_stack([probability_of_true(model, X) for model in self.estimators_])

"""Ensemble of classifier chains (Read, Pfahringer, Holmes and Frank, 2011)."""

from typing import Any, ClassVar

import numpy as np

from reliab_cli.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.multilabel.common.base import COUNT, join_columns
from reliab_cli.multilabel.common.base_learner import (
    NominalGroups,
    Transformation,
    fit_clone,
    probability_of_true,
)
from reliab_cli.multilabel.common.chains import draw_chains, mean_by_label, run_linear_chain
from reliab_cli.numerics.design import as_csr
from reliab_cli.numerics.weka.logistic import fit_binary


class EnsembleOfClassifierChains(Transformation):
    """Chains in random label orders, each on a bootstrap sample. The confidence is their mean probability.

    The parameters besides `n_chains` are those of `BinaryRelevance`.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Transformation._parameter_constraints,
        "n_chains": [COUNT],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_chains: int = 30,
        max_iter: int = 1000,
        dtype: str = "float64",
        nominal_groups: NominalGroups = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_chains = n_chains
        self.max_iter = max_iter
        self.dtype = dtype
        self.nominal_groups = nominal_groups
        self.random_state = random_state

    def _draw(self, n_rows: int, n_labels: int) -> tuple[Ints, Ints]:
        return draw_chains(self.n_chains, n_rows, n_labels, self.random_state)

    def _fit(self, X: Matrix, Y: Bools) -> None:
        self.orders_, bags = self._draw(*Y.shape)
        chains = zip(self.orders_, bags, strict=True)
        if self.estimator is None:
            X = as_csr(X)
            fits = [self._fit_linear_chain(X, Y[:, order], bag) for order, bag in chains]
            self.coefficients_ = np.array([coefficients for coefficients, _ in fits])
            self.n_iter_ = np.concatenate([n_iter for _, n_iter in fits])
        else:
            self.estimators_ = [self._fit_chain(X[bag], Y[bag][:, order]) for order, bag in chains]

    def _fit_linear_chain(self, X: Matrix, Y: Bools, bag: Ints) -> tuple[Floats, Ints]:
        # Links train on the true earlier labels, so they are independent and form one batch.
        rows, repeats = np.unique(bag, return_counts=True)
        n_labels = Y.shape[1]
        visible = X.shape[1] + np.arange(n_labels)
        columns = join_columns(X[rows], Y[rows])
        return fit_binary(columns, Y[rows], self._nominals(n_labels), self._recipe(), repeats, visible)

    def _fit_chain(self, X: Matrix, Y: Bools) -> list[Any]:
        return [
            fit_clone(self.estimator, join_columns(X, Y[:, :link]), Y[:, link], self.random_state)
            for link in range(Y.shape[1])
        ]

    def _confidences(self, X: Matrix) -> Floats:
        if self.estimator is None:
            return mean_by_label(self.orders_, (run_linear_chain(X, chain) for chain in self.coefficients_))
        return mean_by_label(self.orders_, (_run_chain(X, chain) for chain in self.estimators_))


def _run_chain(X: Matrix, links: list[Any]) -> Floats:
    probabilities = np.empty((X.shape[0], len(links)))
    for link, model in enumerate(links):
        probabilities[:, link] = probability_of_true(model, join_columns(X, probabilities[:, :link] >= 0.5))
    return probabilities

"""Classifier chains whose links are fitted by the base learner."""

from typing import Any, ClassVar

import numpy as np

from reliab_cli.estimators.multilabel.common.base import join_columns
from reliab_cli.estimators.multilabel.common.base_learner import (
    Transformation,
    fit_clone,
    probability_of_true,
)
from reliab_cli.estimators.multilabel.common.chains import CHAIN_LAYOUT, mean_by_label, run_linear_chain
from reliab_cli.estimators.multilabel.common.stored import Layout
from reliab_cli.numerics.design import as_csr
from reliab_cli.numerics.weka.chains import fit_chains
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix


class ChainTransformation(Transformation):
    """Subclasses supply `_draw`. The confidence is the chains' mean probability."""

    random_state: Any

    _layout: ClassVar[dict[str, Layout]] = CHAIN_LAYOUT

    def _draw(self, n_rows: int, n_labels: int) -> tuple[Ints, Ints]:
        """Each chain's label order (chains, q) and training rows (chains, n)."""
        raise NotImplementedError

    def _fit(self, X: Matrix, Y: Bools) -> None:
        self.orders_, bags = self._draw(*Y.shape)
        if self.estimator is None:
            self.coefficients_, self.n_iter_ = fit_chains(
                as_csr(X), Y, self.orders_, bags, self._nominals(Y.shape[1]), self._solver_options()
            )
        else:
            chains = zip(self.orders_, bags, strict=True)
            self.estimators_ = [self._fit_chain(X[bag], Y[bag][:, order]) for order, bag in chains]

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

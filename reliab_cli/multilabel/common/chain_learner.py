"""Classifier chains whose links are fitted by the base learner."""

from typing import Any, ClassVar

import numpy as np

from reliab_cli.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.multilabel.common.base import join_columns
from reliab_cli.multilabel.common.base_learner import Transformation, fit_clone, probability_of_true
from reliab_cli.multilabel.common.chains import CHAIN_LAYOUT, mean_by_label, run_linear_chain
from reliab_cli.multilabel.common.stored import Layout
from reliab_cli.numerics.design import as_csr
from reliab_cli.numerics.weka.logistic import fit_binary


class ChainTransformation(Transformation):
    """Subclasses supply `_draw`. The confidence is the chains' mean probability."""

    random_state: Any

    _layout: ClassVar[dict[str, Layout]] = CHAIN_LAYOUT

    def _draw(self, n_rows: int, n_labels: int) -> tuple[Ints, Ints]:
        """Each chain's label order (chains, q) and training rows (chains, n)."""
        raise NotImplementedError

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
        return fit_binary(
            columns, Y[rows], self._nominals(n_labels), self._solver_options(), repeats, visible
        )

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

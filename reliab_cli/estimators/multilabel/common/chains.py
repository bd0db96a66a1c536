"""Draw, fit and apply classifier chains. A link is the binary model of one label in a chain."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from reliab_cli.estimators.multilabel.common.base import join_columns
from reliab_cli.estimators.multilabel.common.base_learner import (
    Transformation,
    fit_clone,
    probability_of_true,
)
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix

CHAIN_ARRAYS = {"orders_": ArraySpec("chains q", "q"), "coefficients_": ArraySpec("chains q d+q+1")}
BAG_FRACTION = 0.63  # of the rows are in a bootstrap sample


def draw_chains(n_chains: int, n_rows: int, n_labels: int, random_state: Any) -> tuple[Ints, Ints]:
    """Draw each chain's label order (chains, q) and bootstrap sample (chains, n)."""
    random = check_random_state(random_state)
    draws = [(random.permutation(n_labels), random.randint(n_rows, size=n_rows)) for _ in range(n_chains)]
    return np.array([order for order, _ in draws]), np.array([bag for _, bag in draws])


def run_linear_chain(X: Matrix, coefficients: Floats) -> Floats:
    """Compute the links' probabilities (n, q) in chain order. A link sees the earlier 0/1 predictions.

    A row of `coefficients` holds the weights of the d features, of the q links, and the intercept.
    """
    n_features = X.shape[1]
    logits = np.ascontiguousarray((X @ coefficients[:, :n_features].T).T) + coefficients[:, -1:]
    predictions = np.zeros_like(logits)
    for link, weights in enumerate(coefficients[:, n_features:-1]):
        logits[link] += weights[:link] @ predictions[:link]
        predictions[link] = logits[link] >= 0
    return expit(logits).T


def mean_by_label(orders: Ints, chains: Iterable[Floats]) -> Floats:
    """Average the chains' probabilities, each given in its own label order."""
    by_label = (chain[:, np.argsort(order)] for order, chain in zip(orders, chains, strict=True))
    return np.divide(sum(by_label), len(orders))


class ChainTransformation(Transformation):
    """Chains whose links the base learner fits. A label's score is its mean probability.

    A subclass supplies `_draw`.
    """

    random_state: Any

    _arrays: ClassVar[dict[str, ArraySpec]] = CHAIN_ARRAYS

    def _draw(self, n_rows: int, n_labels: int) -> tuple[Ints, Ints]:
        """Draw each chain's label order (chains, q) and training rows (chains, n)."""
        raise NotImplementedError

    def _fit(self, X: Matrix, Y: Bools) -> None:
        self.orders_, bags = self._draw(*Y.shape)
        if self.estimator is None:
            from reliab_cli.numerics.weka.chain_links import fit_chains  # brings numba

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

    def _probabilities(self, X: Matrix) -> Floats:
        if self.estimator is None:
            return mean_by_label(self.orders_, (run_linear_chain(X, chain) for chain in self.coefficients_))
        return mean_by_label(self.orders_, (_run_chain(X, chain) for chain in self.estimators_))


def _run_chain(X: Matrix, links: list[Any]) -> Floats:
    """Compute the links' probabilities (n, q) in chain order, for links that are fitted classifiers."""
    probabilities = np.empty((X.shape[0], len(links)))
    for link, model in enumerate(links):
        probabilities[:, link] = probability_of_true(model, join_columns(X, probabilities[:, :link] >= 0.5))
    return probabilities

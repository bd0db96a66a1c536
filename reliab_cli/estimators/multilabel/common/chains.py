"""What ensembles of classifier chains share, whatever fits their links."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from reliab_cli.estimators.multilabel.common.stored import Layout
from reliab_cli.utils.arrays import Floats, Ints, Matrix

CHAIN_LAYOUT = {"orders_": Layout("chains q", "q"), "coefficients_": Layout("chains q d+q+1")}
BAG_SHARE = 0.63  # of the rows are in a bootstrap sample


def draw_chains(n_chains: int, n_rows: int, n_labels: int, random_state: Any) -> tuple[Ints, Ints]:
    """Each chain's label order (chains, q) and bootstrap sample (chains, n)."""
    random = check_random_state(random_state)
    draws = [(random.permutation(n_labels), random.randint(n_rows, size=n_rows)) for _ in range(n_chains)]
    return np.array([order for order, _ in draws]), np.array([bag for _, bag in draws])


def run_linear_chain(X: Matrix, coefficients: Floats) -> Floats:
    """The links' probabilities (n, q), in chain order. A link sees the earlier links' 0/1 predictions.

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

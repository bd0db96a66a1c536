"""Least angle regression (Efron, Hastie, Johnstone and Tibshirani, 2004), one new column a step.

scikit-learn's `lars_path` does not serve a count of features: it spends steps without adding a column when
a coefficient changes sign, stops at an absolute correlation, and warns at every repeated column.
"""

from collections.abc import Callable, Iterator

import numpy as np

from reliab_cli.utils.arrays import Floats, Ints

_NEGLIGIBLE = 1e-10


def lars_paths(X: Floats, targets: Floats, n_steps: int) -> Iterator[tuple[Ints, Floats]]:
    """Regress each column of targets (n, c) on X (n, d), with an intercept.

    Yields the k columns in their order of entry, and their coefficients after each step, (k, k). k is below
    n_steps if the target is fitted earlier, or if every column left depends on those that have entered.
    """
    centred = X - X.mean(axis=0)
    gram = centred.T @ centred if X.shape[1] <= len(X) else None
    squared_norms = np.einsum("ij,ij->j", centred, centred)

    def gram_row(column: int) -> Floats:
        return centred[:, column] @ centred if gram is None else gram[column]

    for correlations in targets.T @ centred:
        yield _path(correlations, gram_row, squared_norms, min(n_steps, X.shape[1], len(X) - 1))


def _path(
    correlations: Floats, gram_row: Callable[[int], Floats], squared_norms: Floats, n_steps: int
) -> tuple[Ints, Floats]:
    """Follow one target's path.

    With C the Cholesky factor of the entered columns' Gram matrix, a step adds a row to C⁻¹ and to Z.
    """
    inverse = np.zeros((n_steps, n_steps))  # C⁻¹
    Z = np.empty((n_steps, len(correlations)))  # C⁻¹ X_enteredᵀ X
    unexplained = squared_norms.copy()  # each column's squared distance from the span of those entered
    direction = np.zeros(n_steps)  # of the coefficients, as the shared correlation falls by 1
    slopes = np.zeros(len(correlations))  # what every correlation falls by meanwhile
    path = np.zeros((n_steps + 1, n_steps))
    entered: list[int] = []

    level = start = np.abs(correlations).max()
    column = int(np.argmax(np.abs(correlations) >= level * (1 - _NEGLIGIBLE)))
    while len(entered) < n_steps and level > _NEGLIGIBLE * start:
        k = len(entered)
        entered.append(column)
        overlap, pivot = Z[:k, column], np.sqrt(unexplained[column])
        Z[k] = (gram_row(column) - overlap @ Z[:k]) / pivot
        inverse[k] = -(overlap @ inverse[:k]) / pivot
        inverse[k, k] = 1 / pivot
        gain = (np.sign(correlations[column]) - slopes[column]) / pivot
        direction += gain * inverse[k]
        slopes += gain * Z[k]
        unexplained -= Z[k] ** 2
        unexplained[column] = 0

        with np.errstate(divide="ignore", invalid="ignore"):
            from_below = np.where(slopes < 1, (level - correlations) / (1 - slopes), np.inf)
            from_above = np.where(slopes > -1, (level + correlations) / (1 + slopes), np.inf)
        catch_up = np.where(
            unexplained > _NEGLIGIBLE * squared_norms, np.minimum(from_below, from_above), np.inf
        )
        column = int(np.argmax(catch_up <= catch_up.min() + _NEGLIGIBLE * level))  # the earliest of equals
        fall = min(max(catch_up[column], 0.0), level)
        path[k + 1] = path[k] + fall * direction
        correlations = correlations - fall * slopes
        level -= fall
    return np.array(entered, dtype=np.intp), path[1 : len(entered) + 1, : len(entered)]

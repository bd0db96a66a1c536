"""Rough time and memory of a selector's fit, and the steps in which selectors count theirs."""

from typing import Any

from reliab_cli.cost import Cost
from reliab_cli.numerics.graphs.eigen import DENSE_LIMIT

_SECONDS_A_PRODUCT = 5e-11  # one multiplication and addition within a large matrix product


def selection_cost(selector: Any, n: int, d: int) -> Cost:
    """Of an unfitted selector on n samples with d features: its `_fit_cost`, or a guess for a user's."""
    if hasattr(selector, "_fit_cost"):
        return selector._fit_cost(n, d)
    return Cost(2e-9 * (n * d + 10 * min(n, d) ** 2) * min(n, d), 8 * (6 * n * d + 4 * n * n))


def counted(products: float, floats: float) -> Cost:
    """From the time of so many multiplications in a matrix product, and so many numbers held at once."""
    return Cost(_SECONDS_A_PRODUCT * products, 8 * floats)


def graph_products(n: int, d: int) -> float:
    """Preparing the data, and finding each sample's neighbours."""
    return n * n * (d + 100) + 500 * n * d


def solve_products(n: int, d: int) -> float:
    """One penalised regression, in the smaller of n and d."""
    return (n * d + min(n, d) ** 2) * min(n, d) + 200 * n * d


def spectrum_size(n: int) -> int:
    """The side of the dense matrix that a graph's eigenvectors take, or cost as much as."""
    return min(n, DENSE_LIMIT)

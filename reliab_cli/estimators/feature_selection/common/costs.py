"""Rough time and memory of a selector's fit, and the steps in which selectors count theirs."""

from collections.abc import Sequence
from typing import Any

from reliab_cli.numerics.graphs.eigen import DENSE_LIMIT
from reliab_cli.utils.cost import Cost

_SECONDS_A_PRODUCT = 5e-11  # one multiplication and addition within a large matrix product
_SECONDS_A_DISTANCE = 1.7e-9


def selection_cost(selector: Any, n: int, d: int) -> Cost:
    """Of an unfitted selector on n samples with d features: its `_fit_cost`, or a guess for a user's."""
    if hasattr(selector, "_fit_cost"):
        return selector._fit_cost(n, d)
    return Cost(2e-9 * (n * d + 10 * min(n, d) ** 2) * min(n, d), 8 * (6 * n * d + 4 * n * n))


def protocol_cost(selector: Any, n: int, d: int, n_clusters: int, counts: Sequence[int], n_runs: int) -> Cost:
    """Of selecting, and of so many runs of k-means on each count of features."""
    selecting = selection_cost(selector, n, d)
    n_draws = n_runs if getattr(selector, "_draws_for_each_run", False) else 1
    columns = sum(counts) if hasattr(selector, "n_selected") or not hasattr(selector, "_fit_cost") else d / 2
    # The powers are measured: k-means takes more rounds with more samples, and fewer with more clusters.
    clustering = n_runs * n**1.2 * columns * n_clusters**0.6 * _SECONDS_A_DISTANCE
    return Cost(n_draws * (selecting.seconds + 0.01) + clustering, selecting.bytes)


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

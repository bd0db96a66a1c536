"""The Bayesian signed-rank test of Benavoli, Corani, Demšar and Zaffalon (JMLR 2017).

baycomp gives the same figures, but loops over the draws in Python, which is slow for a hundred pairs.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from reliab_cli.stats.differences import DIGITS, differences_of
from reliab_cli.utils.arrays import Floats

DRAWS = 50_000
_PRIOR = 0.5  # the weight of one imagined data set on which the methods score the same
_BLOCK = 1_000  # draws that are worked on together
_MOST_KEPT = 100  # with more data sets, the draws take too much memory to keep for the next pair


class Chances(NamedTuple):
    higher: float
    equivalent: float
    lower: float


def signed_rank_chances(first: Floats, second: Floats, rope: float) -> Chances:
    """Estimate the probabilities that first − second mostly lies above, within and below ±rope."""
    differences, unit = differences_of(first, second)
    # Sorted, so that the order of the data sets does not move the result.
    differences = np.append(0.0, differences[np.lexsort((differences, np.abs(differences)))])
    sums, edge = np.round(differences[:, None] + differences, DIGITS), round(2 * rope / unit, DIGITS)
    above, below = np.heaviside(sums - edge, 0.5), np.heaviside(-sums - edge, 0.5)
    votes = np.zeros(3)
    for weights in _kept_weights(len(first)) if len(first) <= _MOST_KEPT else _weights(len(first)):
        higher, lower = (np.einsum("ij,ij->i", weights @ side, weights) for side in (above, below))
        shares = np.stack([higher, 1 - higher - lower, lower])
        largest = shares == shares.max(axis=0)
        votes += (largest / largest.sum(axis=0)).sum(axis=1)
    return Chances(*(votes / DRAWS).tolist())


def _weights(n_datasets: int) -> Iterator[Floats]:
    """Yield blocks of posterior draws of the data sets' weights. The imagined data set comes first."""
    random = np.random.RandomState(0)  # unlike Generator's, its stream is the same in every NumPy
    for _ in range(DRAWS // _BLOCK):
        yield random.dirichlet([_PRIOR] + [1.0] * n_datasets, _BLOCK)


@lru_cache(maxsize=2)
def _kept_weights(n_datasets: int) -> list[Floats]:
    return list(_weights(n_datasets))

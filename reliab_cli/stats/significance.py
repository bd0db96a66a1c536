"""Tests of k methods over N data sets, after Demšar (JMLR 2006). Scores and ranks are (N, k)."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations

import numpy as np
from scipy import stats

from reliab_cli.stats.differences import DIGITS, ZERO_RULES, Zeros, differences_of
from reliab_cli.utils.arrays import Floats

# With fewer data sets the F distribution is a poor guide, and p comes from permuting the ranks.
ENOUGH_FOR_F = 10
_EXACT_WORK = 1_000_000  # rank-sum vectors in one step of the exact count
_DRAWS = 50_000
_EXACT_WILCOXON = 300


@dataclass(frozen=True)
class Friedman:
    chi_squared: float
    f_statistic: float  # Iman and Davenport's form; infinite where all data sets agree, NaN for one data set
    critical_value: float
    p_value: float
    p_source: str
    can_reject: bool  # False: no scores on so few data sets could reach alpha


@dataclass(frozen=True)
class Wilcoxon:
    better: float  # the sum of the ranks of the positive differences
    worse: float
    p_value: float
    can_reject: bool
    all_equal: bool


def rank_methods(scores: Floats, higher_is_better: bool) -> Floats:
    """Rank the scores within each row: 1 is best, and ties share the mean rank."""
    clean = np.array([float(f"{score:.{DIGITS}g}") for score in scores.flat]).reshape(scores.shape)
    return np.asarray(stats.rankdata(-clean if higher_is_better else clean, axis=1), dtype=np.float64)


def friedman(ranks: Floats, alpha: float) -> Friedman:
    """Run Friedman's test, with no correction for ties."""
    n, k = ranks.shape
    # Sums of half-integers are exact, so full agreement gives a slack of exactly zero.
    spread = float(((ranks.sum(axis=0) - n * (k + 1) / 2) ** 2).sum())
    slack = n * n * k * (k * k - 1) - 12 * spread
    f_statistic = math.nan if n == 1 else (n - 1) * 12 * spread / slack if slack else math.inf
    freedom = k - 1, (k - 1) * (n - 1)
    smallest_p = math.exp((1 - n) * math.lgamma(k + 1))
    if not slack:
        p_value, source = smallest_p, "exact permutation"
    elif n >= ENOUGH_FOR_F:
        p_value, source = float(stats.f.sf(f_statistic, *freedom)), "F distribution"
    else:
        p_value, source = _permutation_p(ranks)
    return Friedman(
        chi_squared=12 * spread / (n * k * (k + 1)),
        f_statistic=f_statistic,
        critical_value=float(stats.f.isf(alpha, *freedom)),
        p_value=p_value,
        p_source=source,
        can_reject=smallest_p <= alpha,
    )


def _permutation_p(ranks: Floats) -> tuple[float, str]:
    doubled = np.rint(2 * ranks).astype(np.int64)
    squares, weights, source = _null_distribution(tuple(sorted(map(tuple, np.sort(doubled).tolist()))))
    share = min(1.0, float(weights[squares >= (doubled.sum(axis=0) ** 2).sum()].sum()))
    if source == "seeded permutation":
        share = (share * _DRAWS + 1) / (_DRAWS + 1)  # the observed order counts as a draw, so p is never 0
    return share, source


@lru_cache(maxsize=16)
def _null_distribution(rows: tuple[tuple[int, ...], ...]) -> tuple[Floats, Floats, str]:
    """Find the distribution of the sum of squared rank sums when each row is shuffled."""
    k = len(rows[0])
    # The methods are exchangeable, so rank sums that are equal once sorted can be merged.
    sums, weights = np.array(rows[:1]), np.ones(1)
    for row in rows[1:]:
        if k > 8 or len(sums) * math.factorial(k) > _EXACT_WORK:
            return _drawn_distribution(rows)
        orders = np.array(sorted(set(permutations(row))))
        grown = np.sort((sums[:, None] + orders).reshape(-1, k))
        keys = np.ravel_multi_index(tuple(grown.T[:-1]), (grown.max() + 1,) * (k - 1))
        _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
        sums = grown[first]
        weights = np.bincount(merged, np.repeat(weights / len(orders), len(orders))).astype(np.float64)
    return (sums**2).sum(axis=1), weights, "exact permutation"


def _drawn_distribution(rows: tuple[tuple[int, ...], ...]) -> tuple[Floats, Floats, str]:
    random = np.random.RandomState(0)  # unlike Generator's, its stream is the same in every NumPy
    sums = np.zeros((_DRAWS, len(rows[0])))
    for row in rows:
        sums += np.array(row)[random.random_sample(sums.shape).argsort(axis=1)]
    return (sums**2).sum(axis=1), np.full(_DRAWS, 1 / _DRAWS), "seeded permutation"


def _rank_error(n: int, k: int) -> float:
    """Compute the standard error of the difference of two mean ranks."""
    return math.sqrt(k * (k + 1) / (6 * n))


def bonferroni_dunn_cd(n: int, k: int, alpha: float, n_pairs: int | None = None) -> float:
    """Compute the critical difference for `n_pairs` comparisons; by default the k − 1 with a control."""
    return float(stats.norm.isf(alpha / (2 * (n_pairs or k - 1)))) * _rank_error(n, k)


@lru_cache
def nemenyi_cd(n: int, k: int, alpha: float) -> float:
    return float(stats.studentized_range.isf(alpha, k, np.inf)) / math.sqrt(2) * _rank_error(n, k)


def bonferroni_dunn_p(gaps: Floats, n: int, k: int) -> Floats:
    """Compute the p-values of gaps in mean rank, each multiplied by the number of gaps."""
    return np.minimum(len(gaps) * _unadjusted_p(gaps, n, k), 1.0)


def holm_p(gaps: Floats, n: int, k: int) -> Floats:
    """Compute the p-values of gaps in mean rank, adjusted by Holm's method."""
    return holm_adjusted(_unadjusted_p(gaps, n, k))


def holm_adjusted(p_values: Floats) -> Floats:
    """Adjust p-values for their number, stepping down: each rejection eases the next comparison."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def nemenyi_p(gaps: Floats, n: int, k: int) -> Floats:
    return np.asarray(stats.studentized_range.sf(np.abs(gaps) / _rank_error(n, k) * math.sqrt(2), k, np.inf))


def _unadjusted_p(gaps: Floats, n: int, k: int) -> Floats:
    return np.asarray(2 * stats.norm.sf(np.abs(gaps) / _rank_error(n, k)))


def wilcoxon(first: Floats, second: Floats, alpha: float, zeros: Zeros = "drop") -> Wilcoxon:
    """Run the two-sided signed-ranks test of first − second."""
    differences, _ = differences_of(first, second)
    unequal = differences[differences != 0]
    n_zeros = ZERO_RULES[zeros].ranked(len(differences) - len(unequal))
    # Zeros take the lowest ranks. They have no sign to change, so they add the same to both sides in every
    # permutation, and p comes from the other ranks alone.
    ranks, half_of_zeros = n_zeros + stats.rankdata(np.abs(unequal)), n_zeros * (n_zeros + 1) / 4
    better, worse = float(ranks[unequal > 0].sum()), float(ranks[unequal < 0].sum())
    if len(ranks) > _EXACT_WILCOXON:
        p_value = float(2 * stats.norm.sf(abs(better - worse) / np.linalg.norm(ranks)))
    else:
        p_value = min(1.0, 2 * _chance_of_at_most(min(better, worse), ranks))
    can_reject = enough_for_signs(len(first), alpha)
    return Wilcoxon(better + half_of_zeros, worse + half_of_zeros, p_value, can_reject, not len(unequal))


def enough_for_signs(n_datasets: int, alpha: float) -> bool:
    """Tell whether winning on all of so many data sets would be significant."""
    return bool(2.0 ** (1 - n_datasets) <= alpha)


def _chance_of_at_most(total: float, ranks: Floats) -> float:
    """Compute the probability that a random subset of the ranks sums to at most `total`.

    SciPy is exact with tied ranks only up to 13 of them.
    """
    chances = np.zeros(round(2 * total) + 1)
    chances[0] = 1.0
    for doubled in np.rint(2 * ranks).astype(int):
        chances[doubled:] = chances[doubled:] + chances[:-doubled]
        chances /= 2
    return float(chances.sum())

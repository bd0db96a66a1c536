"""All significance tests of one metric, on a table with a row a data set and a column a method."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from reliab_cli.stats import significance
from reliab_cli.stats.bayes import signed_rank_chances
from reliab_cli.stats.differences import Zeros
from reliab_cli.stats.paired import win_tie_loss
from reliab_cli.stats.significance import Friedman

TOO_FEW = "too few data sets"
POST_HOC_TESTS = {"bonferroni-dunn": "Bonferroni-Dunn", "holm": "Holm", "nemenyi": "Nemenyi"}


@dataclass(frozen=True)
class Duel:
    """One test of `method` against `other`."""

    test: str
    method: str
    other: str
    statistic: float  # post hoc: other's mean rank less method's; Wilcoxon: the smaller sum of ranks
    p_value: float
    outcome: str  # for `method`: "win", "tie", "loss" or TOO_FEW
    n_datasets: int
    left_out: tuple[str, ...]


@dataclass(frozen=True)
class BayesDuel:
    """The Bayesian signed-rank test of `method` against `other`. The chances are NaN without a data set."""

    method: str
    other: str
    p_better: float
    p_equivalent: float
    p_worse: float
    outcome: str  # "win", "equivalent" or "loss" where its chance reaches 1 − alpha; "undecided" or TOO_FEW
    n_datasets: int
    left_out: tuple[str, ...]


@dataclass(frozen=True)
class Ranking:
    """The ranked methods on the data sets where all of them have a score."""

    mean_ranks: dict[str, float]
    n_datasets: int
    friedman: Friedman
    outcome: str  # "differ", "no difference shown" or TOO_FEW
    critical_differences: dict[str, float]  # "bonferroni-dunn" and "nemenyi"
    post_hoc: tuple[Duel, ...]

    def can_separate(self, test: str) -> bool:
        return any(duel.outcome != TOO_FEW for duel in self.post_hoc if duel.test == test)


@dataclass(frozen=True)
class Comparison:
    control: str
    alpha: float
    ranking: Ranking | None  # None without two methods and one data set that has all their scores
    left_out: tuple[str, ...]  # data sets that the ranking could not use
    wilcoxon: tuple[Duel, ...]
    zeros: Zeros = "drop"
    rope: float | None = None
    bayes: tuple[BayesDuel, ...] = ()  # Wilcoxon's pairs; none without a rope


def compare(
    means: pd.DataFrame,
    *,
    higher_is_better: bool,
    control: str | None = None,
    ranked: Sequence[str] | None = None,
    pairs: Sequence[Sequence[str]] | None = None,
    alpha: float = 0.05,
    zeros: Zeros = "drop",
    rope: float | None = None,
) -> Comparison:
    """Rank the methods and test them. NaN is a missing score; an infinite loss ranks last.

    By default all methods are ranked, the control is the one with the best mean rank, and Wilcoxon's test
    sets it against each other method. A `rope`, the largest difference that counts as none, adds the
    Bayesian test of the same pairs.
    """
    table = means[list(means.columns if ranked is None else ranked)]
    complete = table.dropna()
    left_out = _left_out(table)
    ranking = None
    if len(complete) and len(table.columns) > 1:
        ranks = ranks_of(complete, higher_is_better)
        control = control or str(ranks.mean().idxmin())
        ranking = _test_ranks(ranks, control, left_out, alpha)
    control = control or str(means.columns[0])
    if pairs is None:
        pairs = [(control, other) for other in means.columns if other != control]
    signed = means if higher_is_better else -means
    duels = tuple(_signed_ranks(signed, method, other, alpha, zeros) for method, other in pairs)
    bayes = (
        () if rope is None else tuple(_weigh(signed, method, other, alpha, rope) for method, other in pairs)
    )
    return Comparison(control, alpha, ranking, left_out, duels, zeros, rope, bayes)


def ranks_of(table: pd.DataFrame, higher_is_better: bool) -> pd.DataFrame:
    """Each method's rank on each data set that has all scores."""
    complete = table.dropna()
    ranks = significance.rank_methods(complete.to_numpy(dtype=float), higher_is_better)
    return pd.DataFrame(ranks, index=complete.index, columns=complete.columns)


def _left_out(table: pd.DataFrame) -> tuple[str, ...]:
    return tuple(table.index[table.isna().any(axis=1)])


def _test_ranks(ranks: pd.DataFrame, control: str, left_out: tuple[str, ...], alpha: float) -> Ranking:
    n, k = ranks.shape
    mean_ranks = {str(method): float(rank) for method, rank in ranks.mean().items()}
    friedman = significance.friedman(ranks.to_numpy(), alpha)
    against_control = [(control, other) for other in mean_ranks if other != control and control in mean_ranks]
    dunn, nemenyi = significance.bonferroni_dunn_cd(n, k, alpha), significance.nemenyi_cd(n, k, alpha)
    duels = []
    for test, pairs, p_values_of, least_gap in (
        ("bonferroni-dunn", against_control, significance.bonferroni_dunn_p, dunn),
        ("holm", against_control, significance.holm_p, dunn),
        ("nemenyi", list(combinations(mean_ranks, 2)), significance.nemenyi_p, nemenyi),
    ):
        # These tests rest on a normal approximation, which would reject where no permutation can.
        can_reject = friedman.can_reject and least_gap <= k - 1
        gaps = np.array([mean_ranks[other] - mean_ranks[method] for method, other in pairs])
        for pair, gap, p_value in zip(pairs, gaps.tolist(), p_values_of(gaps, n, k).tolist(), strict=True):
            outcome = win_tie_loss(gap, p_value, alpha) if can_reject else TOO_FEW
            duels.append(Duel(test, *pair, gap, p_value, outcome, n, left_out))
    verdict = "differ" if friedman.p_value <= alpha else "no difference shown"
    return Ranking(
        mean_ranks,
        n,
        friedman,
        verdict if friedman.can_reject else TOO_FEW,
        {"bonferroni-dunn": dunn, "nemenyi": nemenyi},
        tuple(duels),
    )


def _signed_ranks(higher_better: pd.DataFrame, method: str, other: str, alpha: float, zeros: Zeros) -> Duel:
    table = higher_better[[method, other]]
    first, second = table.dropna().to_numpy(dtype=float).T
    test = significance.wilcoxon(first, second, alpha, zeros)
    all_equal = len(first) > 0 and test.all_equal
    outcome = win_tie_loss(test.better - test.worse, test.p_value, alpha)
    return Duel(
        "wilcoxon",
        method,
        other,
        min(test.better, test.worse),
        test.p_value if len(first) else np.nan,
        outcome if test.can_reject or all_equal else TOO_FEW,
        len(first),
        _left_out(table),
    )


def _weigh(higher_better: pd.DataFrame, method: str, other: str, alpha: float, rope: float) -> BayesDuel:
    table = higher_better[[method, other]]
    first, second = table.dropna().to_numpy(dtype=float).T
    chances = signed_rank_chances(first, second, rope) if len(first) else (np.nan, np.nan, np.nan)
    outcome = ("win", "equivalent", "loss")[np.argmax(chances)] if max(chances) >= 1 - alpha else "undecided"
    # The posterior knows only the differences that it has seen: one within the rope would make it certain.
    if not significance.enough_for_signs(len(first), alpha):
        outcome = TOO_FEW
    return BayesDuel(method, other, *chances, outcome, len(first), _left_out(table))

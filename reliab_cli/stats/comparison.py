"""All significance tests of one metric, on a table of data sets (rows) by methods (columns)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from reliab_cli.stats import significance
from reliab_cli.stats.bayes import signed_rank_chances
from reliab_cli.stats.differences import Zeros
from reliab_cli.stats.paired import win_tie_loss
from reliab_cli.stats.significance import Friedman, Wilcoxon

TOO_FEW = "too few data sets"
POST_HOC_TESTS = {"bonferroni-dunn": "Bonferroni-Dunn", "holm": "Holm", "nemenyi": "Nemenyi"}


@dataclass(frozen=True)
class PairTest:
    """One test of `method` against `other`."""

    test: str
    method: str
    other: str
    statistic: float  # post hoc: other's mean rank less method's; Wilcoxon: the smaller sum of ranks
    p_value: float
    outcome: str  # for `method`: "win", "tie", "loss" or TOO_FEW
    n_datasets: int
    left_out: tuple[str, ...]
    adjusted_p_value: float | None = None  # Wilcoxon with no control: for all pairs; `outcome` follows it


@dataclass(frozen=True)
class BayesianTest:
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
    post_hoc: tuple[PairTest, ...]

    def can_separate(self, test: str) -> bool:
        return any(pair_test.outcome != TOO_FEW for pair_test in self.post_hoc if pair_test.test == test)


@dataclass(frozen=True)
class Comparison:
    control: str
    alpha: float
    ranking: Ranking | None  # None without two methods and one data set that has all their scores
    left_out: tuple[str, ...]  # data sets that the ranking could not use
    wilcoxon: tuple[PairTest, ...]
    zeros: Zeros = "drop"
    rope: float | None = None
    bayes: tuple[BayesianTest, ...] = ()  # Wilcoxon's pairs; none without a rope
    all_pairs: bool = False  # no control was named: `control` is the best ranked, and p allows for all pairs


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
    best: str | None = None,
) -> Comparison:
    """Rank the methods and test them. NaN is a missing score; an infinite loss ranks last.

    By default all methods are ranked, and Wilcoxon's test sets the control against each other method. A
    `rope`, the largest difference that counts as none, adds the Bayesian test of the same pairs.

    Without a `control`, the `best` method takes its place: by default, the one with the best mean rank. Any
    method could have come first, so the p-values are then adjusted for all pairs, and not only those shown.
    """
    table = means[list(means.columns if ranked is None else ranked)]
    complete = table.dropna()
    left_out, all_pairs = _left_out(table), control is None
    ranking = None
    if len(complete) and len(table.columns) > 1:
        ranks = ranks_of(complete, higher_is_better)
        control = control or best or str(ranks.mean().idxmin())
        ranking = _test_ranks(ranks, control, all_pairs, left_out, alpha)
    control = control or best or str(means.columns[0])
    signed = means if higher_is_better else -means
    if pairs is None and all_pairs:
        pair_tests = _signed_ranks_of_best(signed, control, alpha, zeros)
    else:
        if pairs is None:
            pairs = [(control, other) for other in means.columns if other != control]
        pair_tests = tuple(_signed_ranks(signed, method, other, alpha, zeros) for method, other in pairs)
    bayes = (
        () if rope is None else tuple(_bayes_test(signed, d.method, d.other, alpha, rope) for d in pair_tests)
    )
    return Comparison(control, alpha, ranking, left_out, pair_tests, zeros, rope, bayes, all_pairs)


def ranks_of(table: pd.DataFrame, higher_is_better: bool) -> pd.DataFrame:
    """Rank the methods on each data set that has all scores."""
    complete = table.dropna()
    ranks = significance.rank_methods(complete.to_numpy(dtype=float), higher_is_better)
    return pd.DataFrame(ranks, index=complete.index, columns=complete.columns)


def _left_out(table: pd.DataFrame) -> tuple[str, ...]:
    return tuple(table.index[table.isna().any(axis=1)])


def _test_ranks(
    ranks: pd.DataFrame, control: str, all_pairs: bool, left_out: tuple[str, ...], alpha: float
) -> Ranking:
    n, k = ranks.shape
    mean_ranks = {str(method): float(rank) for method, rank in ranks.mean().items()}
    friedman = significance.friedman(ranks.to_numpy(), alpha)
    family = [(control, other) for other in mean_ranks if other != control and control in mean_ranks]
    if all_pairs:
        family += combinations((other for other in mean_ranks if other != control), 2)
    dunn = significance.bonferroni_dunn_cd(n, k, alpha, len(family))
    nemenyi = significance.nemenyi_cd(n, k, alpha)
    pair_tests = []
    for test, pairs, p_values_of, least_gap in (
        ("bonferroni-dunn", family, significance.bonferroni_dunn_p, dunn),
        ("holm", family, significance.holm_p, dunn),
        ("nemenyi", list(combinations(mean_ranks, 2)), significance.nemenyi_p, nemenyi),
    ):
        # These tests rest on a normal approximation, which would reject where no permutation can.
        can_reject = friedman.can_reject and least_gap <= k - 1
        gaps = np.array([mean_ranks[other] - mean_ranks[method] for method, other in pairs])
        for pair, gap, p_value in zip(pairs, gaps.tolist(), p_values_of(gaps, n, k).tolist(), strict=True):
            outcome = win_tie_loss(gap, p_value, alpha) if can_reject else TOO_FEW
            if test == "nemenyi" or pair[0] == control:
                pair_tests.append(PairTest(test, *pair, gap, p_value, outcome, n, left_out))
    verdict = "differ" if friedman.p_value <= alpha else "no difference shown"
    return Ranking(
        mean_ranks,
        n,
        friedman,
        verdict if friedman.can_reject else TOO_FEW,
        {"bonferroni-dunn": dunn, "nemenyi": nemenyi},
        tuple(pair_tests),
    )


def _signed_ranks(
    higher_better: pd.DataFrame, method: str, other: str, alpha: float, zeros: Zeros
) -> PairTest:
    test, n = _wilcoxon(higher_better, method, other, alpha, zeros)
    outcome = win_tie_loss(test.better - test.worse, test.p_value, alpha)
    return PairTest(
        "wilcoxon",
        method,
        other,
        min(test.better, test.worse),
        test.p_value if n else np.nan,
        outcome if test.can_reject or (n and test.all_equal) else TOO_FEW,
        n,
        _left_out(higher_better[[method, other]]),
    )


def _wilcoxon(
    table: pd.DataFrame, method: str, other: str, alpha: float, zeros: Zeros
) -> tuple[Wilcoxon, int]:
    """Test two columns on the data sets where both have a score, and count those data sets."""
    scores = np.array([table[method], table[other]], dtype=float)
    first, second = scores[:, ~np.isnan(scores).any(axis=0)]
    return significance.wilcoxon(first, second, alpha, zeros), len(first)


def _signed_ranks_of_best(
    higher_better: pd.DataFrame, best: str, alpha: float, zeros: Zeros
) -> tuple[PairTest, ...]:
    """Test the best method against each other one, with Holm's adjustment for all pairs of methods."""
    others = [name for name in higher_better.columns if name != best]
    pair_tests = [_signed_ranks(higher_better, best, other, alpha, zeros) for other in others]
    unshown = [_wilcoxon(higher_better, *pair, alpha, zeros)[0].p_value for pair in combinations(others, 2)]
    p_values = np.nan_to_num([test.p_value for test in pair_tests] + unshown, nan=1.0)
    adjusted = []
    for pair_test, p_value in zip(pair_tests, significance.holm_adjusted(p_values).tolist(), strict=False):
        outcome = pair_test.outcome
        if p_value > alpha and outcome in ("win", "loss"):
            can_reject = significance.enough_for_signs(pair_test.n_datasets, alpha / len(p_values))
            outcome = "tie" if can_reject else TOO_FEW
        adjusted.append(replace(pair_test, adjusted_p_value=p_value, outcome=outcome))
    return tuple(adjusted)


def _bayes_test(
    higher_better: pd.DataFrame, method: str, other: str, alpha: float, rope: float
) -> BayesianTest:
    table = higher_better[[method, other]]
    first, second = table.dropna().to_numpy(dtype=float).T
    chances = signed_rank_chances(first, second, rope) if len(first) else (np.nan, np.nan, np.nan)
    outcome = ("win", "equivalent", "loss")[np.argmax(chances)] if max(chances) >= 1 - alpha else "undecided"
    # The posterior knows only the differences that it has seen: one within the rope would make it certain.
    if not significance.enough_for_signs(len(first), alpha):
        outcome = TOO_FEW
    return BayesianTest(method, other, *chances, outcome, len(first), _left_out(table))

import math
from collections import Counter
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reliab_cli.stats import significance
from reliab_cli.stats.comparison import TOO_FEW, compare
from reliab_cli.utils.resources import DATA_DIR


def published(metric):
    cells = pd.read_csv(DATA_DIR / "published/multilabel.csv").query("metric == @metric")
    return cells.pivot(index="dataset", columns="method", values="mean")


def in_order(n, k):
    return pd.DataFrame(np.tile(np.arange(k, 0.0, -1), (n, 1)), columns=list("abcdefghij"[:k]))


def outcomes(duels, test):
    return {duel.other: duel.outcome for duel in duels if duel.test == test}


@pytest.mark.parametrize(
    ("metric", "higher", "f_statistic"),
    [
        ("one_error", False, 25.3596),
        ("average_precision", True, 18.8193),
        ("coverage", False, 21.917),
        ("ranking_loss", False, 21.426),
        ("macro_f1", True, 6.795),
    ],
)
def test_known_values_of_the_published_means(metric, higher, f_statistic):
    comparison = compare(published(metric), higher_is_better=higher, control="reliab")
    assert compare(published(metric), higher_is_better=higher).control == "reliab"
    assert comparison.ranking.friedman.f_statistic == pytest.approx(f_statistic, abs=5e-4)
    assert comparison.ranking.friedman.critical_value == pytest.approx(2.5153, abs=5e-5)
    assert comparison.ranking.critical_differences["bonferroni-dunn"] == pytest.approx(1.3546, abs=5e-5)


def test_ecc_is_just_past_the_cd_on_ranking_loss():
    duels = compare(published("ranking_loss"), higher_is_better=False, control="reliab").ranking.post_hoc
    assert outcomes(duels, "bonferroni-dunn") == {"br": "win", "clr": "tie", "ecc": "win", "rakel": "win"}


def test_chi_squared_is_scipys_without_ties():
    scores = np.random.default_rng(0).random((12, 4))
    ours = significance.friedman(significance.rank_methods(scores, True), 0.05)
    assert ours.chi_squared == pytest.approx(stats.friedmanchisquare(*scores.T).statistic)
    assert ours.p_value == pytest.approx(stats.f.sf(11 * ours.chi_squared / (36 - ours.chi_squared), 3, 33))


def test_full_agreement_on_three_sets_is_infinite_but_no_verdict():
    comparison = compare(in_order(3, 2), higher_is_better=True)
    assert comparison.ranking.friedman.f_statistic == math.inf
    assert comparison.ranking.friedman.p_value == pytest.approx(0.25)
    verdicts = {duel.outcome for duel in comparison.ranking.post_hoc + comparison.wilcoxon}
    assert verdicts == {comparison.ranking.outcome} == {TOO_FEW}


@pytest.mark.parametrize(("n", "alpha", "outcome"), [(5, 0.05, TOO_FEW), (6, 0.05, "win"), (5, 0.1, "win")])
def test_how_many_sets_two_methods_need(n, alpha, outcome):
    comparison = compare(in_order(n, 2), higher_is_better=True, alpha=alpha)
    assert {duel.outcome for duel in comparison.ranking.post_hoc + comparison.wilcoxon} == {outcome}


@given(st.integers(0, 10**6))
def test_exact_p_is_the_share_of_all_permutations(seed):
    ranks = significance.rank_methods(np.random.default_rng(seed).integers(0, 4, (4, 3)) * 1.0, True)
    squares = (np.array(list(product(*map(permutations, ranks)))).sum(axis=1) ** 2).sum(axis=1)
    expected = np.mean(squares >= (ranks.sum(axis=0) ** 2).sum())
    assert significance.friedman(ranks, 0.05).p_value == pytest.approx(expected)


def test_seeded_p_is_near_the_f_distributions():
    ranks = significance.rank_methods(np.random.default_rng(1).random((9, 9)), True)
    test = significance.friedman(ranks, 0.05)
    assert test.p_source == "seeded permutation"
    assert test.p_value == pytest.approx(stats.f.sf(test.f_statistic, 8, 64), abs=0.02)


@pytest.mark.parametrize(("k", "alpha", "q"), [(2, 0.05, 1.960), (5, 0.05, 2.728), (10, 0.1, 2.920)])
def test_nemenyi_has_the_tabulated_quantiles(k, alpha, q):
    cd = significance.nemenyi_cd(14, k, alpha)
    assert cd / math.sqrt(k * (k + 1) / 84) == pytest.approx(q, abs=1e-3)
    assert significance.nemenyi_p(np.array([cd]), 14, k) == pytest.approx([alpha])


def test_holm_steps_down_and_stops_at_the_first_failure():
    gaps = stats.norm.isf(np.array([0.04, 0.01, 0.03]) / 2) * math.sqrt(20 / 84)
    assert significance.holm_p(gaps, 14, 4) == pytest.approx([0.06, 0.03, 0.06])
    assert significance.bonferroni_dunn_p(gaps, 14, 4) == pytest.approx([0.12, 0.03, 0.09])


@pytest.mark.parametrize("n", [7, 17, 40, 400])
def test_wilcoxon_is_scipys_without_ties(n):
    first, second = np.random.default_rng(n).random((2, n))
    expected = stats.wilcoxon(first, second).pvalue
    assert significance.wilcoxon(first, second, 0.05).p_value == pytest.approx(expected)


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=9))
def test_wilcoxon_with_ties_and_zeros_counts_all_sign_changes(steps):
    second = np.linspace(0.1, 0.9, len(steps)).round(3)  # the differences then tie only up to rounding
    kept = np.array([step for step in steps if step])
    ranks = stats.rankdata(np.abs(kept))
    sums = [abs(np.dot(signs, ranks)) for signs in product((-1, 1), repeat=len(kept))]
    expected = np.mean(np.array(sums) >= abs(np.dot(np.sign(kept), ranks)))
    ours = significance.wilcoxon(second + np.array(steps) / 1000, second, 0.05)
    assert ours.p_value == pytest.approx(expected)


def test_equal_methods_tie_with_p_one():
    (duel,) = compare(pd.DataFrame({"a": [0.3, 0.5], "b": [0.1 + 0.2, 0.5]}), higher_is_better=True).wilcoxon
    assert (duel.outcome, duel.p_value) == ("tie", 1.0)


def test_direction_turns_wins_into_losses():
    comparison = compare(in_order(8, 2), higher_is_better=False, control="a")
    assert {duel.outcome for duel in comparison.ranking.post_hoc + comparison.wilcoxon} == {"loss"}


def test_each_test_leaves_out_only_the_sets_that_it_must():
    means = in_order(8, 4).rename(index=str)
    means.loc["0", "c"] = means.loc["1", "d"] = np.nan
    comparison = compare(means, higher_is_better=True, ranked=["a", "b", "c"])
    assert (comparison.left_out, comparison.ranking.n_datasets) == (("0",), 7)
    assert [duel.left_out for duel in comparison.wilcoxon] == [(), ("0",), ("1",)]


def test_a_method_without_scores_gives_no_ranking():
    comparison = compare(in_order(3, 2).assign(b=np.nan), higher_is_better=True)
    assert comparison.ranking is None
    assert comparison.wilcoxon[0].outcome == TOO_FEW


def test_split_zeros_give_scipys_rank_sums():
    gains = np.array([5, -8, 17, 33, 6, -5, 7, 63, 0, 47, 9, 21, 0, 22]) / 1000
    test = significance.wilcoxon(0.7 + gains, np.full(14, 0.7), 0.05, "split")
    peer = stats.wilcoxon(gains, zero_method="zsplit")
    assert (test.better, test.worse) == (93, 12) == (105 - peer.statistic, peer.statistic)
    assert test.p_value == pytest.approx(peer.pvalue, abs=0.004)


def test_five_wins_and_two_split_ties_have_the_p_of_five_coins():
    first = np.array([1.0, 2, 3, 4, 5, 0, 0])
    assert significance.wilcoxon(first, np.zeros(7), 0.05, "split").p_value == 0.0625


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=9))
def test_split_zeros_are_ranked_but_for_an_odd_one(steps):
    kept = sorted(steps, key=abs)[steps.count(0) % 2 :]
    ranks = stats.rankdata(np.abs(kept))
    sums = [abs(np.dot(np.sign(kept) * signs, ranks)) for signs in product((-1, 1), repeat=len(kept))]
    expected = np.mean(np.array(sums) >= abs(np.dot(np.sign(kept), ranks)))
    means = pd.DataFrame({"a": steps, "b": 0.0})
    comparison = compare(means, higher_is_better=True, zeros="split")
    assert (comparison.zeros, comparison.wilcoxon[0].p_value) == ("split", pytest.approx(expected))


def test_the_normal_approximation_of_split_zeros_meets_the_exact_p(monkeypatch):
    steps = np.append(np.random.default_rng(0).normal(0.1, 1, 100), np.zeros(200))
    exact = significance.wilcoxon(steps, np.zeros(300), 0.05, "split").p_value
    monkeypatch.setattr(significance, "_EXACT_WILCOXON", 0)
    assert significance.wilcoxon(steps, np.zeros(300), 0.05, "split").p_value == pytest.approx(
        exact, rel=0.01
    )


def test_without_a_control_equal_methods_rarely_get_a_win():
    random, wins = np.random.default_rng(0), Counter()
    for _ in range(150):
        means = pd.DataFrame(random.random((12, 4)), columns=list("abcd"))
        comparison = compare(means, higher_is_better=True)
        duels = comparison.ranking.post_hoc + comparison.wilcoxon
        wins.update({duel.test for duel in duels if duel.outcome in ("win", "loss")})
    assert len(wins) == 4 and max(wins.values()) <= 0.05 * 150 + 5  # two standard errors


def test_without_a_control_p_is_adjusted_for_all_pairs():
    named, picked = (compare(in_order(9, 4), higher_is_better=True, control=name) for name in ("a", None))
    assert [duel.adjusted_p_value for duel in picked.wilcoxon] == [6 * 2 / 2**9] * 3
    assert picked.ranking.post_hoc[2].p_value == pytest.approx(named.ranking.post_hoc[2].p_value * 6 / 3)
    assert {duel.outcome for duel in compare(in_order(7, 4), higher_is_better=True).wilcoxon} == {TOO_FEW}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("zeros", ["drop", "split"])
def test_an_infinite_loss_counts_as_a_huge_one_in_every_test(zeros):
    means = pd.DataFrame(np.random.default_rng(0).random((12, 3)), columns=list("abc"))
    huge = means.mask(means > 0.6, np.inf)
    options = {"higher_is_better": False, "zeros": zeros, "rope": 0.01}
    comparison = compare(huge, **options)
    assert comparison.ranking == compare(huge.clip(upper=99), **options).ranking
    assert all(0 < duel.p_value <= 1 for duel in comparison.wilcoxon)
    hopeless = compare(means.assign(c=np.inf), control="c", **options)
    assert hopeless.ranking.mean_ranks["c"] == 3
    assert {duel.outcome for duel in hopeless.wilcoxon + hopeless.bayes} == {"loss"}

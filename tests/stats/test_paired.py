import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reliab_cli.stats.paired import TOO_FEW_SPLITS, paired_test
from reliab_cli.utils.errors import InputError


@given(st.integers(0, 10**6), st.integers(2, 30), st.booleans())
def test_paired_t_is_scipys(seed, n, higher):
    first, second = np.random.default_rng(seed).normal([[0.5], [0]], 1, (2, n))
    ours, peer = paired_test(first, second, "paired-t", higher, 0.2), stats.ttest_rel(first, second)
    assert (ours.statistic, ours.p_value) == pytest.approx((peer.statistic, peer.pvalue), rel=1e-5)
    better = (first.mean() > second.mean()) == higher
    assert ours.outcome == ("tie" if peer.pvalue > 0.2 else "win" if better else "loss")


def test_corrected_t_worked_by_hand():
    # Mean 2 and variance 1, so t = 2 / √(1/3 + 1/2). Two degrees of freedom give p = 1 − t / √(2 + t²).
    ours = paired_test([1, 2, 3], [0, 0, 0], "corrected-t", True, 0.05, 0.5)
    assert (ours.statistic, ours.p_value) == pytest.approx((math.sqrt(4.8), 1 - math.sqrt(4.8 / 6.8)))


def test_corrected_t_is_the_tail_of_baycomps_correlated_t():
    baycomp = pytest.importorskip("baycomp")
    first, second = np.random.default_rng(0).random((2, 10))
    tail = min(baycomp.CorrelatedTTest.probs(first, second))
    assert paired_test(first, second, "corrected-t", True, 0.05, 1 / 9).p_value == pytest.approx(2 * tail)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([0.3, 0.5], [0.1 + 0.2, 0.5], (0, 1, "tie")),
        ([0.3, 0.8, 0.4], [0.2, 0.7, 0.3], (math.inf, 0, "loss")),
        ([0.1, 0.2], [math.inf, math.inf], (-math.inf, 0, "win")),
        ([math.inf, math.inf], [math.inf, math.inf], (0, 1, "tie")),
    ],
)
def test_constant_differences_of_a_loss(first, second, expected):
    ours = paired_test(first, second, "paired-t", False)
    assert (ours.statistic, ours.p_value, ours.outcome) == expected


def test_undefined_splits_are_left_out():
    whole = paired_test([1, 2, 4], [0, 0, 0], "paired-t", True)
    assert paired_test([1, 2, np.nan, 4, 9], [0, 0, 0, 0, np.nan], "paired-t", True) == whole


@pytest.mark.parametrize("first", [[], [0.5], [0.5, np.nan]])
def test_one_split_gives_no_verdict(first):
    ours = paired_test(first, np.zeros(len(first)), "paired-t", True)
    assert ours.outcome == TOO_FEW_SPLITS and math.isnan(ours.p_value)


@pytest.mark.parametrize(
    ("kind", "message"), [("paired", "'paired-t'"), ("corrected-t", "training and test")]
)
def test_bad_arguments_are_named(kind, message):
    with pytest.raises(InputError, match=message):
        paired_test([1, 2], [0, 0], kind, True)

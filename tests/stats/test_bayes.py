import numpy as np
import pandas as pd
import pytest

from reliab_cli.stats.bayes import signed_rank_chances
from reliab_cli.stats.comparison import TOO_FEW, compare

GAINS = np.array([0.001, -0.004, 0.007, 0.012, -0.015, 0.018, 0.024, 0.031, -0.043, 0.05])


def duel_of(gains, **options):
    means = pd.DataFrame({"a": 0.5 + np.array(gains), "b": 0.5})
    return compare(means, **{"higher_is_better": True, "control": "a", "rope": 0.01, **options}).bayes[0]


@pytest.mark.parametrize("rope", [0, 0.0103])
def test_chances_are_baycomps_on_the_same_draws(rope):
    baycomp = pytest.importorskip("baycomp")
    expected = baycomp.SignedRankTest(GAINS, np.zeros(10), rope, random_state=0).probs()
    assert signed_rank_chances(GAINS, np.zeros(10), rope) == pytest.approx(expected, abs=1e-12)


def test_one_clear_gain_has_a_closed_form():
    # The imagined set's weight w is Beta(1/2, 1), and the rope holds w², which is the larger share above √½.
    duel = duel_of([0.2])
    assert (duel.p_better, duel.p_worse) == (pytest.approx(0.5**0.25, abs=0.005), 0)
    assert duel.outcome == TOO_FEW


@pytest.mark.parametrize(
    ("gains", "outcome"),
    [(GAINS / 10, "equivalent"), (GAINS + 0.1, "win"), (GAINS - 0.1, "loss"), (GAINS, "undecided")],
)
def test_verdicts(gains, outcome):
    assert duel_of(gains).outcome == duel_of(-gains, higher_is_better=False).outcome == outcome


def test_order_and_unit_do_not_matter_and_swapping_the_methods_mirrors():
    chances = signed_rank_chances(0.5 + GAINS, np.full(10, 0.5), 0.01)
    assert signed_rank_chances(50 + 100 * GAINS[::-1], np.full(10, 50.0), 1) == chances
    assert signed_rank_chances(np.full(10, 0.5), 0.5 + GAINS, 0.01) == chances[::-1]


def test_equal_methods_without_a_rope_favour_neither():
    assert signed_rank_chances(GAINS, GAINS, 0) == (0.5, 0, 0.5)


def test_missing_scores_are_left_out():
    assert duel_of([*GAINS, np.nan]).p_better == duel_of(GAINS).p_better
    assert np.isnan(duel_of([np.nan]).p_better)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from reliab_cli.metrics.metric_registry import score_multilabel


def mean_ap(Y, scores, convention="skip-undefined", observed=None):
    return score_multilabel(Y, scores, Y, ["mean_ap"], convention, observed)["mean_ap"]


@pytest.mark.filterwarnings("ignore:No positive class")
@given(seed=st.integers(0, 1000), levels=st.sampled_from([1, 3, 1000]))
def test_it_is_scikit_learns_with_and_without_ties(seed, levels):
    random = np.random.default_rng(seed)
    Y, scores = random.random((12, 4)) < [0, 0.3, 0.5, 1], random.integers(levels, size=(12, 4)) - 1.5
    by_label = average_precision_score(Y, scores, average=None)
    assert mean_ap(Y, scores, "scikit-learn") == pytest.approx(by_label.mean())
    for convention in ("skip-undefined", "mulan"):
        assert mean_ap(Y, scores, convention) == pytest.approx(by_label[Y.any(axis=0)].mean())


def test_unknown_entries_are_left_out():
    Y, scores = np.array([[0, 1], [1, 1], [0, 0], [1, 0]]), np.tile([[4.0], [3], [2], [1]], 2)
    known = np.array([[0, 0], [1, 0], [1, 0], [1, 0]])
    assert mean_ap(Y, scores, "scikit-learn", known) == pytest.approx((1 + 2 / 3) / 2)
    assert np.isnan(mean_ap(0 * Y, scores))

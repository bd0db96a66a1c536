from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import distance

from reliab_cli.metrics.recovery import DISTRIBUTION_METRICS, Recovery


def measured(truth, recovered, Y=None):
    truth = np.array(truth, dtype=float)
    recovery = Recovery(truth, np.array(recovered), np.ones(truth.shape, bool) if Y is None else np.array(Y))
    return {metric.name: metric.measure(recovery) for metric in DISTRIBUTION_METRICS}


@given(st.integers(0, 10**6), st.integers(3, 7))
def test_the_measures_agree_with_scipy_and_with_counting(seed, q):
    random = np.random.default_rng(seed)
    counts = random.integers(1, 4, size=(2, 9, q))  # so that there are ties
    (T, R), Y = counts / counts.sum(axis=2, keepdims=True), random.random((9, q)) < 0.5
    by_row = {
        "chebyshev": distance.chebyshev,
        "clark": lambda t, r: distance.euclidean(t, r, (t + r) ** -2),
        "canberra": distance.canberra,
        "kl": stats.entropy,
        "kl_reverse": lambda t, r: stats.entropy(r, t),
        "cosine": lambda t, r: 1 - distance.cosine(t, r),
        "intersection": lambda t, r: 1 - distance.cityblock(t, r) / 2,
        "spearman": lambda t, r: stats.spearmanr(t, r).statistic if np.ptp(t) and np.ptp(r) else 0,
    }
    expected = {name: np.mean(list(map(function, T, R))) for name, function in by_row.items()}
    pairs = [
        0.5 if r[i] == r[j] else (r[i] < r[j]) == (t[i] < t[j])
        for t, r, y in zip(T, R, Y, strict=True)
        for i, j in combinations(range(q), 2)
        if y[i] == y[j] and t[i] != t[j]
    ]
    assert measured(T, R, Y) == pytest.approx(expected | {"pair_order": np.mean(pairs)})


@pytest.mark.filterwarnings("error")
def test_zeros():
    found = measured([[0.5, 0.5, 0], [1, 0, 0]], [[1, 0, 0], [0.5, 0.5, 0]])
    assert found["kl"] == np.inf
    assert found["kl_reverse"] == pytest.approx(np.log(2))  # the second row is left out
    assert found["canberra"] == pytest.approx(4 / 3) and found["clark"] == pytest.approx(np.sqrt(10 / 9))
    assert np.isnan(measured([[1, 0]], [[0.5, 0.5]])["kl_reverse"])


def test_flatness_and_rounding_noise_earn_nothing_in_order():
    found = measured([[0.5, 0.3, 0.2]], [[1 / 3 + 1e-15, 1 / 3, 1 / 3 - 1e-15]])
    assert (found["spearman"], found["pair_order"]) == (0, 0.5)


def test_pair_order_is_undefined_where_the_labels_tell_all():
    assert np.isnan(measured([[0.7, 0.3], [0.5, 0.5]], [[0.6, 0.4]] * 2, [[1, 0], [1, 1]])["pair_order"])

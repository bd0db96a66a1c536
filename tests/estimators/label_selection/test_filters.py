"""The filters on binned features, against one table at a time from scikit-learn and SciPy."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import chi2_contingency, entropy
from scipy.stats.contingency import crosstab
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import KBinsDiscretizer

from reliab_cli import D2F, PMU, PPTMI, SCLS, ChiSquared
from reliab_cli.estimators.label_selection.common import binning


def codes_of(X, n_bins=3):
    return KBinsDiscretizer(n_bins, encode="ordinal", strategy="uniform").fit_transform(X).astype(int).T


def H(*variables):
    counts = np.bincount(sum(each * 8**place for place, each in enumerate(variables)))
    shares = counts[counts > 0] / counts.sum()
    return -shares @ np.log2(shares)


def information(a, b):
    return H(a) + H(b) - H(a, b)


def interaction(a, b, c):
    return H(a) + H(b) + H(c) - H(a, b) - H(a, c) - H(b, c) + H(a, b, c)


@pytest.mark.parametrize("n_bins", [2, 3, 5])
def test_chi2_is_pearsons_statistic(data, n_bins):
    X, Y = data[0][:, :5], data[1][:, :3]
    expected = [
        max(chi2_contingency(crosstab(f, y).count, correction=False).statistic for y in Y.T)
        for f in codes_of(X, n_bins)
    ]
    np.testing.assert_allclose(ChiSquared(n_bins=n_bins).fit(X, Y).scores_, expected, atol=1e-10)


def test_a_value_on_a_cut_belongs_to_the_upper_bin():
    X, y = np.array([[0], [0.9], [1], [1.9], [2], [3]]), np.array([0, 0, 1, 1, 0, 0])
    assert ChiSquared().fit(X, y).scores_ == pytest.approx([6])  # the bins tell the label exactly


def test_ppt_mi_bins_all_rows_and_then_drops_the_rare_label_sets(data):
    X, Y = data[0], data[1][:, :3]
    _, classes, sizes = np.unique(Y, axis=0, return_inverse=True, return_counts=True)
    least = int(np.sort(sizes)[-3])
    kept = sizes[classes] >= least
    assert not kept.all()
    expected = [mutual_info_score(f[kept], classes[kept]) / np.log(2) for f in codes_of(X)]
    np.testing.assert_allclose(PPTMI(min_class_size=least).fit(X, Y).scores_, expected, atol=1e-12)


def test_ppt_mi_lowers_its_threshold_until_two_classes_remain():
    X = np.random.RandomState(0).rand(70, 3)
    classes = np.repeat(range(4), [9, 4, 2, 1])
    with pytest.warns(UserWarning, match="with 6 rows, so it keeps those with 4"):
        selector = PPTMI().fit(X[:16], classes)
    expected = [mutual_info_score(f[:13], classes[:13]) / np.log(2) for f in codes_of(X[:16])]
    np.testing.assert_allclose(selector.scores_, expected, atol=1e-12)
    with pytest.warns(UserWarning, match="keeps those with 1"):
        selector = PPTMI().fit(X, np.eye(70))
    np.testing.assert_allclose(selector.scores_, [entropy(np.bincount(f), base=2) for f in codes_of(X)])


@pytest.mark.parametrize("selector", [ChiSquared(), PPTMI(min_class_size=2)], ids=repr)
def test_blocks_of_columns_change_nothing(selector, data, monkeypatch):
    whole = selector.fit(*data).scores_
    monkeypatch.setattr(binning, "_BLOCK_CELLS", 40)
    np.testing.assert_allclose(selector.fit(*data).scores_, whole, atol=1e-12)


@pytest.mark.parametrize(
    "selector", [PMU(4), D2F(4), D2F(4, as_released=True), SCLS(4), PMU(3, n_bins=5)], ids=repr
)
def test_each_greedy_pick_has_the_largest_j(selector, data):
    X, labels = data[0][:, :12], data[1].T[:4].astype(int)
    codes = codes_of(X, selector.n_bins)

    def J(f, picked):
        relevance = sum(information(f, y) for y in labels)
        if isinstance(selector, SCLS):
            return relevance * (1 - sum(information(f, s) for s in picked) / H(f))
        if isinstance(selector, PMU):
            relevance -= sum(interaction(f, *pair) for pair in combinations(labels, 2))
        times = range(len(picked), 0, -1) if getattr(selector, "as_released", False) else [1] * len(picked)
        return relevance - sum(
            k * interaction(f, s, y) for k, s in zip(times, picked, strict=True) for y in labels
        )

    ranking = selector.fit(sparse.csr_array(X), labels.T).ranking_
    for step in range(selector.n_selected):
        values = np.array([J(f, codes[ranking[:step]]) for f in codes[ranking[step:]]])
        assert selector.scores_[ranking[step]] == pytest.approx(values[0], abs=1e-12)
        assert values[0] >= values.max() - 1e-10
    # The others follow by their J in the last step.
    np.testing.assert_allclose(selector.scores_[ranking[step:]], values, atol=1e-12)
    assert (np.diff(values) < 1e-10).all()


@pytest.mark.parametrize("factory", [PMU, D2F, SCLS])
def test_a_longer_search_begins_with_the_shorter_one(factory, data):
    assert factory(1000).fit(*data).ranking_[:5].tolist() == factory(5).fit(*data).ranking_[:5].tolist()


def test_scls_favours_the_less_relevant_once_its_bracket_is_negative():
    y = np.repeat([0, 1], 20)
    close, far = y.copy(), y.copy()
    close[:1], far[:3] = 1, 1
    selector = SCLS(4).fit(np.column_stack([y, y, y, y, close, far]), y)
    scores = selector.scores_[selector.ranking_]
    assert selector.ranking_[:2].tolist() == [0, 5] and scores[3] < 0
    assert selector.ranking_.tolist().index(4) < selector.ranking_.tolist().index(1)


def test_scls_scores_a_column_with_one_bin_zero():
    y = np.tile([0, 1], 5)
    assert SCLS(2, n_bins=2).fit(np.column_stack([1 + y * 2.0**-52, y]), y).scores_.tolist() == [0, 1]

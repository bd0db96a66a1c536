import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_selection import SelectKBest, VarianceThreshold

from reliab_cli.estimators.feature_selection.common.clustering_protocol import select_and_cluster
from reliab_cli.estimators.feature_selection.common.column_choice import choose_columns
from reliab_cli.estimators.feature_selection.common.feature_scaling import scale
from reliab_cli.estimators.feature_selection.dummy_selectors import AllFeatures, RandomSelector
from reliab_cli.estimators.feature_selection.laplacian import LaplacianScore
from reliab_cli.estimators.feature_selection.msmfs import MSMFS
from reliab_cli.model_selection.protocols import Clustering
from reliab_cli.utils.errors import InputError

X = np.random.default_rng(0).normal(size=(40, 4)) * [1, 4, 0.1, 2]


class Offers:
    """A selector that owes nothing to scikit-learn, and spoils its input."""

    def __init__(self, **learned):
        self.learned = learned

    def fit(self, X):
        X[:] = 0
        vars(self).update(self.learned)


class DependsOnCount:
    def __init__(self, n_selected=None):
        self.n_selected = n_selected

    def fit(self, X):
        self.ranking_ = np.roll(range(X.shape[1]), self.n_selected)
        self.objective_history_ = [self.n_selected, 0]


def test_scaling():
    raw = sparse.csr_array(np.array([[3, 4, 0], [0, 0, 0]], dtype=np.uint8))
    np.testing.assert_allclose(scale(raw, "paper"), [[0.6, 0.8, 0], [0, 0, 0]])
    np.testing.assert_allclose(scale(raw, "fair"), [[1, 1, 0], [-1, -1, 0]])


def test_counts_are_those_that_the_data_has():
    protocol = Clustering(kind="fair", counts=[10, 20, 30])
    assert protocol.feature_counts(20) == (10, 20)
    assert protocol.feature_counts(6) == (6,)


def test_against_a_plain_loop(planted):
    selector = LaplacianScore()
    found = select_and_cluster(selector, planted.X, 4, [5, 30], [3, 8])
    assert not hasattr(selector, "ranking_")
    np.testing.assert_array_equal(found.ranking, LaplacianScore().fit(planted.X).ranking_[:30])
    for count, runs in zip([5, 30], found.labels, strict=True):
        chosen = LaplacianScore(count).fit_transform(planted.X)
        np.testing.assert_array_equal(runs, [KMeans(4, random_state=s).fit_predict(chosen) for s in (3, 8)])


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        (MSMFS(n_clusters=2), MSMFS(n_clusters=2).fit(X).objective_history_.tolist()),
        (LaplacianScore(), None),
        (DependsOnCount(), [3, 0]),
        (Offers(ranking_=[2, 0, 3], objective_history_=[5, 4.5]), [5, 4.5]),
        (Offers(ranking_=[2, 0, 3], objective_history_=[[5, 1], [4, 1]]), None),
        (Offers(ranking_=[2, 0, 3], objective_history_={"loss": [5]}), None),
    ],
)
def test_the_history_of_the_largest_count_is_kept(selector, expected):
    history = select_and_cluster(selector, X, 2, [1, 3, 2], [0]).history
    assert history is None if expected is None else history.tolist() == pytest.approx(expected)


def test_random_draws_anew_for_every_run(planted):
    found = select_and_cluster(RandomSelector(), planted.X, 3, [5], [3, 8])
    for seed, labels in zip([3, 8], found.labels[0], strict=True):
        chosen = RandomSelector(5, random_state=seed).fit_transform(planted.X)
        np.testing.assert_array_equal(labels, KMeans(3, random_state=seed).fit_predict(chosen))


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        (Offers(ranking_=[2, 0, 3]), [[2], [2, 0, 3]]),
        (Offers(ranking_=[2, 0, 3, 1], scores_=[9, 8, 7, 6]), [[2], [2, 0, 3]]),
        (Offers(scores_=[np.nan, 1, 5, 1]), [[2], [2, 1, 3]]),
        (VarianceThreshold(2), [[1, 3], [1, 3]]),
        (AllFeatures(), [[0, 1, 2, 3]] * 2),
        (DependsOnCount(), [[3], [1, 2, 3]]),
    ],
)
def test_anybodys_selector(selector, expected):
    assert [columns.tolist() for columns in choose_columns(selector, X, [1, 3]).columns] == expected
    assert X.any()


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (Offers(), "needs ranking_, scores_ or get_support"),
        (Offers(ranking_=[1, 2, 3, 4]), "column numbers from 0 to 3"),
        (Offers(ranking_=[1, 1, 2, 3]), "different column numbers"),
        (Offers(ranking_=[0.5, 0.2, 0.1]), "column numbers"),
        (Offers(ranking_=[0, 1]), "lists 2 columns, but 3 are wanted"),
        (Offers(scores_=[1, 2]), "each of 4 columns"),
        (Offers(get_support=lambda: [False] * 4), "selected no column"),
        (SelectKBest(k=2), r"SelectKBest.fit\(X\) failed"),
    ],
)
def test_a_faulty_selector_is_told_why(selector, message):
    with pytest.raises(InputError, match=message):
        choose_columns(selector, X, [1, 3])

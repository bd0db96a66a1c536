"""What all supervised selectors have in common."""

import inspect
import re
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from reliab_cli import D2F, GRRO, MDFS, RFS, UGRFS, AllFeatures, InputError, MLkNN, NoFeatures, RandomSelector
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.methods.registry import METHOD_FAMILIES, families_of, load_method, method_names

pytestmark = pytest.mark.filterwarnings("ignore:PPT.MI found", "error::RuntimeWarning")


@pytest.fixture(params=[name for name in METHOD_FAMILIES["label_selection"].lines if name != "no-features"])
def selector(request):
    built = load_method(request.param)(3)
    return built.set_params(max_iter=5) if hasattr(built, "max_iter") else built


def test_scikit_learns_checks(selector):
    check_estimator(selector, on_skip=None)


def test_sparse_and_dense_input_give_the_same_bits_and_are_left_unchanged(selector, data):
    X, Y = data
    before, rows = X.copy(), sparse.csr_matrix(X)
    scores = selector.fit(X, Y).scores_
    for form in (rows, sparse.csc_array(X), np.asfortranarray(X)):
        np.testing.assert_array_equal(selector.fit(form, sparse.csr_array(Y.astype(int))).scores_, scores)
    assert (before == X).all() and (rows.toarray() == X).all()


def test_the_units_of_a_column_do_not_matter(selector, data):
    X, Y = data
    scores = selector.fit(X, Y).scores_
    other_units = (X + 3) * np.logspace(-100, 100, X.shape[1])  # which also fills a sparse matrix
    np.testing.assert_allclose(selector.fit(other_units, Y).scores_, scores, atol=1e-8 * np.abs(scores).max())


def test_constant_columns_rank_last_and_constant_labels_change_nothing(selector, data):
    X, Y = data
    scores, ranking = selector.fit(X, Y).scores_, selector.ranking_
    selector.fit(np.insert(X, [0, 0], [0, -7], axis=1), np.insert(Y, [0, 1], [True, False], axis=1))
    assert selector.ranking_.tolist() == [*(ranking + 2), 0, 1]
    np.testing.assert_allclose(selector.scores_[2:], scores, atol=1e-12)
    assert selector.scores_[0] <= scores.min()


def test_copied_columns_keep_their_order(selector, data):
    X, Y = data
    if not isinstance(selector, UGRFS):  # whose random start tells copies apart
        places = np.argsort(selector.fit(np.hstack([X[:, :4], X[:, :4]]), Y).ranking_)
        assert (places[:4] < places[4:]).all()


def test_one_label_may_be_a_column_or_classes(selector):
    X = np.random.RandomState(0).rand(200, 5)
    y = X[:, 3] > 0.5
    scores = selector.fit(X, y[:, None]).scores_
    assert selector.ranking_[0] == 3
    np.testing.assert_array_equal(selector.fit(X, np.where(y, "yes", "no")).scores_, scores)


def test_two_rows_and_one_column_are_enough(selector):
    assert selector.fit([[0.0], [2.0]], np.eye(2, 5)).ranking_.tolist() == [0]


def test_it_is_a_step_of_a_pipeline(selector):
    X = np.random.RandomState(0).rand(200, 6)
    Y = (X[:, [1, 4]] > 0.5).astype(int)
    pipeline = make_pipeline(selector.set_params(n_selected=2), MLkNN()).fit(X, Y)
    assert pipeline[:-1].get_feature_names_out().tolist() == ["x1", "x4"]
    assert (pipeline.predict(X) == Y).mean() > 0.9


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        (np.ones((3, 2)), np.eye(3), "Every feature is constant"),
        (np.eye(3), [[0, 1]] * 3, "Every label is constant"),
        (np.eye(3), 2 * np.eye(3) - 1, "y holds -1.0, but must be a 0/1 matrix"),
        (np.eye(3), sparse.csr_array(2 * np.eye(3)), "y holds 2.0"),
        (np.eye(3), [0.1, 0.5, 0.7], "Unknown label type"),
        (np.diag([1, np.nan, 1]), np.eye(3), "X contains NaN"),
        (sparse.csr_array(np.diag([1, np.inf, 1])), np.eye(3), "X contains infinity"),
        (np.eye(3), np.diag([1, np.nan, 1]), "y contains NaN"),
        ([[0, 1e308], [1, -1e308]], np.eye(2), "column 1 is too wide"),
    ],
)
def test_bad_input_is_refused(X, Y, message):
    with pytest.raises(ValueError, match=message):
        D2F().fit(X, Y)


def scattered(n, d):
    places = np.arange(max(n, d))
    return sparse.csr_array((np.ones(len(places)), (places % n, places % d)))


@pytest.mark.parametrize(
    ("selector", "X", "q"),
    [
        (GRRO(), scattered(50, 30_000), 3),
        (RFS(), scattered(40_000, 40_000), 3),
        (MDFS(), scattered(40_000, 40_000), 3),
        (UGRFS(), scattered(30_000, 5), 30),
        (RFS(), -scattered(200_000, 2_000), 3),  # dense at unit range
    ],
    ids=["grro", "rfs", "mdfs", "ugrfs", "negative"],
)
def test_a_size_past_the_limit_is_refused_before_it_takes_the_memory(selector, X, q):
    with pytest.raises(InputError, match=r"needs about \d+ GB for [\d,]+ rows.*limit is 8 GB"):
        selector.fit(X, np.random.RandomState(0).rand(X.shape[0], q) < 0.5)


def test_too_many_sparse_labels_are_refused_before_they_are_made_dense():
    with pytest.raises(InputError, match="1,000,000 rows, 3 features and 500,000 labels"):
        D2F().fit(scattered(10**6, 3), scattered(10**6, 500_000))


@pytest.mark.parametrize("name", sorted({*method_names("label_selection")} - {"grro"}))
def test_sparse_data_stays_sparse(name):
    X, selector = scattered(600, 20_000), load_method(name)()
    X.data[:20] = -1
    Y = np.random.RandomState(0).rand(600, 2) < 0.5
    selector.set_params(**{"max_iter": 2} if hasattr(selector, "max_iter") else {})
    selector.fit(X[:, :900], Y)  # so that compiling is not measured
    tracemalloc.start()
    selector.fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 600 * 20_000 / 3  # a third of the dense matrix


def test_every_parameter_has_a_rule(selector):
    for parameter, value in selector.get_params().items():
        with pytest.raises(ValueError, match=f"'{parameter}' parameter of .* must be"):
            selector.set_params(**{parameter: "anything"}).fit(np.eye(3), np.eye(3))
        selector.set_params(**{parameter: value})


def test_the_docstring_lists_the_parameters_and_the_fitted_attributes(selector):
    fitted = {name for name in vars(selector.fit(np.eye(3), np.eye(3))) if name.endswith("_")}
    listed = set(re.findall(r"^(\w+) : ", inspect.getdoc(selector), re.MULTILINE))
    assert listed == {*selector.get_params(), *fitted, "feature_names_in_"}


@pytest.mark.parametrize("name", method_names("label_selection"))
def test_the_cost_grows_with_the_data(name):
    small, tall, wide = (
        load_method(name)()._cost(Workload(n, d, n * d, (n // 3,) * 5, 20))
        for n, d in [(99, 50), (999, 50), (99, 500)]
    )
    assert 0 < small.seconds < min(tall.seconds, wide.seconds)
    assert 0 < small.bytes < min(tall.bytes, wide.bytes)


def test_the_dummies(data):
    X, Y = data
    assert AllFeatures().fit(X, Y).get_support().all() and not NoFeatures().fit(X, Y).get_support().any()
    padded = sparse.csr_array(np.insert(X, 0, 2.0, axis=1))
    drawn = np.random.RandomState(4).uniform(size=X.shape[1])
    assert RandomSelector(random_state=4).fit(padded, Y).ranking_.tolist() == [*(np.argsort(-drawn) + 1), 0]


def test_two_families_share_the_dummies(reliab):
    assert families_of("random") == ["feature_selection", "label_selection"]
    assert families_of("chi2") == ["label_selection"]
    assert "multi-view feature selector and a multi-label feature" in reliab("methods", "random").stdout

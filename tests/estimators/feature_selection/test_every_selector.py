"""What holds for every selector."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

from reliab_cli.methods.registry import method_names
from reliab_cli.utils.errors import InputError

pytestmark = pytest.mark.usefixtures("quick_fits")

# Checks of scikit-learn that a selector is excused from, as {check: reason}. There are none.
EXPECTED_FAILURES = {}


@pytest.mark.parametrize("method", method_names("feature_selection"))
def test_scikit_learns_checks(build, method):
    selector = build(method, n_selected=2, n_clusters=2, max_iter=1)
    results = check_estimator(selector, expected_failed_checks=EXPECTED_FAILURES, on_skip=None, on_fail=None)
    assert len(results) > 30
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("planted", [0], indirect=True)
def test_pipeline_and_grid_search(build, name, planted):
    steps = [("select", build(name, **planted.settings, max_iter=1)), ("classify", RidgeClassifier())]
    search = GridSearchCV(Pipeline(steps), {"select__n_selected": [1, 60]}, cv=2, error_score="raise")
    search.fit(planted.X, planted.classes)
    assert search.best_estimator_["select"].transform(planted.X).shape == (150, 60)
    assert search.best_score_ > 0.8


def awkward_matrices():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 12))
    return {
        "constant columns": np.where(np.arange(12) % 5 == 0, 7.0, X),
        "a constant view": np.where(np.arange(12) < 4, 0.0, X),
        "repeated columns": np.tile(X[:, :4], 3),
        "repeated rows": np.repeat(X[:4], 10, axis=0),
        "disconnected": X + 1000 * np.repeat(rng.normal(size=(5, 12)), 8, axis=0),
        "an outlier": np.vstack([rng.normal(size=(760, 12)), np.full(12, 1e6)]),  # exp(-760) underflows
        "sparse": sparse.csr_array((rng.random((40, 60)) < 0.05).astype(float)),
        "wide": rng.normal(size=(8, 90)),
        "wide with repeats": np.tile(X[:6], (2, 4)),
        "huge and tiny columns": X * np.logspace(-8, 8, 12),
        "huge and wide": rng.normal(size=(10, 40)) * 1e9,
        "huge and repeated": np.tile(X[:, :4], 3) * 1e12,
        "three samples": X[:3],
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", awkward_matrices())
def test_awkward_data_gives_finite_repeatable_results(build, name, case):
    X = awkward_matrices()[case]
    offered = {"n_selected": 5, "n_clusters": 3, "view_sizes": (4, 1, X.shape[1] - 5)}
    if X.shape[0] > 100:
        offered["max_iter"] = 2
    first, second = build(name, **offered).fit(X), build(name, **offered | {"max_iter": 1}).fit(X)
    assert np.isfinite(first.scores_).all()
    assert sorted(first.ranking_) == list(range(X.shape[1]))
    if "max_iter" in first.get_params():  # chance enters only at the start
        assert first.objective_history_[0] == second.objective_history_[0]
    else:
        np.testing.assert_array_equal(first.scores_, second.scores_)
        np.testing.assert_array_equal(first.ranking_, second.ranking_)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    X=arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=9), elements=st.integers(0, 2))
)
def test_any_small_table_is_ranked_with_constant_columns_last(build, name, X):
    X[0, 0] = 5
    selector = build(name, n_selected=2, n_clusters=2, view_sizes=(1, X.shape[1] - 1), max_iter=3).fit(X)
    constant = np.flatnonzero(np.ptp(X, axis=0) == 0).tolist()
    assert np.isfinite(selector.scores_).all()
    assert selector.ranking_[X.shape[1] - len(constant) :].tolist() == constant


def test_constant_columns_change_nothing_else(build, name, correlated):
    d = correlated.shape[1]
    plain = build(name, n_clusters=3, view_sizes=(6, d - 6), max_iter=2).fit(correlated)
    padded = build(name, n_clusters=3, view_sizes=(1, 7, d - 6), max_iter=2).fit(
        np.pad(correlated, ((0, 0), (2, 0)))
    )
    assert padded.ranking_.tolist() == [*(plain.ranking_ + 2), 0, 1]


def test_sparse_equals_dense(build, name, correlated):
    X = np.where(correlated > 0, correlated, 0)
    first, second = (build(name, max_iter=2).fit(form).scores_ for form in (sparse.csc_matrix(X), X))
    np.testing.assert_array_equal(first, second)


def test_rounding_errors_do_not_decide_the_choice(build, name, correlated):
    noise = 1 + 1e-15 * np.random.default_rng(1).normal(size=correlated.shape)
    first, second = (build(name, n_clusters=3).fit(X).get_support() for X in (correlated, correlated * noise))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("method", ["laplacian", "spec", "mcfs", "aumfs", "mvfs", "msmfs-whitened"])
def test_a_copy_ranks_after_its_original(build, method, correlated):
    places = np.argsort(build(method, n_clusters=3).fit(np.tile(correlated, 2)).ranking_).reshape(2, -1)
    assert (places[0] < places[1]).all()


@pytest.mark.parametrize("view_sizes", [(2000, 3000), (20, 4980)])
def test_no_features_by_features_matrix(build, name, view_sizes):
    X = np.random.default_rng(0).normal(size=(30, 5000))
    selector = build(name, n_clusters=3, view_sizes=view_sizes, max_iter=2)
    build(name, n_clusters=3, max_iter=1).fit(X[:, :70])  # compiling takes memory too
    tracemalloc.start()
    selector.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * X.nbytes  # the square of 2000 columns alone would be 27 times X


def test_separation_shares_the_count_by_width(build, single_view, planted):
    apart = {"view_sizes": (30, 60), "strategy": "separation"}
    joint = build(single_view, n_selected=9, n_clusters=3, **apart).fit(planted.X)
    first = build(single_view, n_selected=3, n_clusters=3).fit(planted.X[:, :30])
    second = build(single_view, n_selected=6, n_clusters=3).fit(planted.X[:, 30:])
    np.testing.assert_array_equal(joint.get_support(), [*first.get_support(), *second.get_support()])


def test_an_iterative_selector_keeps_its_objective_after_each_round(build, name, correlated):
    selector = build(name, n_clusters=3, max_iter=4, tol=0).fit(correlated)
    assert hasattr(selector, "objective_history_") == hasattr(selector, "max_iter")
    if hasattr(selector, "max_iter"):
        assert selector.objective_history_.shape == (selector.n_iter_,) == (4,)
        shorter = build(name, n_clusters=3, max_iter=2, tol=0).fit(correlated)
        np.testing.assert_array_equal(shorter.objective_history_, selector.objective_history_[:2])


@pytest.mark.parametrize("strategy", ["concatenation", "separation"])
def test_one_path_of_mcfs_serves_every_count(build, strategy, planted):
    offered = {**planted.settings, "strategy": strategy}
    longest = build("mcfs", **offered).fit(planted.X)
    for count in (1, 7, 20):
        alone = build("mcfs", **offered | {"n_selected": count}).fit(planted.X)
        np.testing.assert_array_equal(longest.best_columns(count), alone.ranking_[:count])


@pytest.mark.parametrize(
    ("method", "params", "message"),
    [
        ("msmfs", {"lambda1": 0}, "'lambda1' .* \\(0.0, inf\\)"),
        ("msmfs", {"lambda2": float("nan")}, "'lambda2' .* Got nan"),
        ("msmfs", {"n_selected": 2.5}, "'n_selected' .* an int"),
        ("msmfs", {"n_clusters": None}, "'n_clusters' .* Got None"),
        ("msmfs", {"n_clusters": 11}, "10 samples cannot form 11 clusters"),
        ("msmfs", {"view_sizes": (2, 3)}, "adds up to 5, but the data has 10"),
        ("msmfs", {"view_sizes": (11, -1)}, "views' widths"),
        ("aumfs", {"beta": 1}, "'beta' .* \\(0.0, 1.0\\)"),
        ("ndfs", {"beta": 0}, "'beta' .* \\(0.0, inf\\)"),
        ("udfs", {"strategy": "apart"}, "'strategy' .* among .*'separation'"),
        ("spec", {"criterion": "phi3"}, "needs the number of clusters"),
        ("random", {"random_state": -1}, "'random_state' .* Got -1"),
    ],
)
def test_bad_parameters_are_named(build, method, params, message):
    with pytest.raises(ValueError, match=message):
        build(method, **params).fit(np.eye(10))


def test_all_constant_data_is_refused(build):
    with pytest.raises(InputError, match="Every feature is constant"):
        build("laplacian").fit(np.ones((5, 3)))

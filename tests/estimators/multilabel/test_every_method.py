"""What every classifier of the registry must do. A new one is tested without a change here."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import roc_auc_score

from reliab_cli.methods.registry import load_method, method_names

EVERY_METHOD = pytest.mark.parametrize("name", method_names("multilabel"))
USING_FEATURES = pytest.mark.parametrize(
    "name", [name for name in method_names("multilabel") if name != "prior"]
)
WITH_HISTORY = [
    "reliab",
    "reliab-nonreg",
    "reliab-kernel",
    "br-l2",
    "ecc-l2",
    "powerset",
    "llsf",
    "glocal",
    "pml-ni",
]
WITH_MARGINS = [
    name for name in method_names("multilabel") if hasattr(load_method(name), "decision_function")
]


@EVERY_METHOD
def test_a_constant_label_is_predicted_as_it_was(quick, noisy, name):
    X, Y, unseen = noisy
    labels = np.column_stack([np.zeros(len(Y)), Y, np.ones(len(Y))])
    predictions = quick(name).fit(X, labels).predict(unseen)
    assert (predictions[:, 0].sum(), predictions[:, -1].sum()) == (0, len(unseen))


@EVERY_METHOD
def test_sparse_and_dense_rows_give_the_same_model(quick, noisy, name):
    X, Y, unseen = noisy
    mask = np.random.default_rng(0).random((500, 60)) < 0.1
    X, unseen = np.tile(X, 15) * mask[:400], np.tile(unseen, 15) * mask[400:]
    dense = quick(name).fit(X, Y).predict_proba(unseen)
    from_sparse = (
        quick(name).fit(sparse.csr_matrix(X), sparse.csr_array(Y)).predict_proba(sparse.csr_array(unseen))
    )
    np.testing.assert_allclose(from_sparse, dense, atol=1e-9)


@EVERY_METHOD
@settings(max_examples=15)
@given(
    n=st.integers(1, 12),
    d=st.integers(1, 5),
    q=st.integers(1, 5),
    density=st.sampled_from([0, 0.2, 1]),
    share=st.sampled_from([0, 0.4, 1]),
    size=st.sampled_from([1e-9, 1, 1e9]),
)
def test_tiny_and_degenerate_data_give_scores(quick, name, n, d, q, density, share, size):
    random = np.random.default_rng(n)
    X = size * random.integers(-1, 3, size=(n, d)) * (random.random((n, d)) < density)
    scores = quick(name).fit(X, random.random((n, q)) < share).predict_proba(np.vstack([X, X + size]))
    assert scores.shape == (2 * n, q)
    assert ((scores >= 0) & (scores <= 1 + 1e-12)).all()


@pytest.mark.parametrize("name", ["reliab", "reliab-kernel", "br", "br-l2", "mlknn"])
def test_the_origin_of_a_date_among_sparse_columns_does_not_matter(quick, name):
    random = np.random.default_rng(0)
    words, seconds = random.random((600, 60)) < 0.02, random.integers(0, 1000, size=(600, 1))
    Y = (seconds + random.normal(scale=300, size=(600, 3))) > 500
    model = quick(name)
    if "dtype" in model.get_params():
        model.set_params(dtype="float32", max_iter=5)
    near, far = (np.hstack([words, seconds + origin]) for origin in (1.0, 1.7e9))
    np.testing.assert_allclose(
        model.fit(far, Y).predict_proba(far), model.fit(near, Y).predict_proba(near), atol=5e-3
    )


@USING_FEATURES
@pytest.mark.parametrize(("factor", "offset"), [(1e-8, 0), (1, 1e9)])
@pytest.mark.parametrize("n_words", [0, 60])
def test_tiny_and_far_features_are_not_lost(quick, noisy, name, factor, offset, n_words):
    X, Y, unseen = noisy
    words = np.random.default_rng(0).random((500, n_words)) < 0.02
    numbers = (np.vstack([X, unseen]) * 1024).round() / 1024 + 8  # 1e9 can be added to these exactly

    def probabilities(columns):
        rows = sparse.csr_array(np.hstack([columns, words])) if n_words else columns
        return quick(name).fit(rows[:400], Y).predict_proba(rows[400:])

    ordinary = probabilities(numbers)
    assert (
        np.abs(probabilities(numbers * factor + offset) - ordinary).mean() < 0.1 * ordinary.std(axis=0).mean()
    )


@USING_FEATURES
def test_it_ranks_each_label_of_new_rows_well_above_chance(quick, name):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 4))
    Y = X[:, :3] + random.normal(scale=0.3, size=(300, 3)) > 0.3
    assert (
        roc_auc_score(Y[150:], quick(name).fit(X[:150], Y[:150]).predict_proba(X[150:]), average=None).min()
        > 0.75
    )


def test_these_are_the_methods_with_a_history_or_with_margins(fitted):
    with_history = {
        name for name in method_names("multilabel") if hasattr(fitted(name), "objective_history_")
    }
    assert with_history == set(WITH_HISTORY) and set(WITH_MARGINS) >= {"llsf", "glocal", "pml-ni", "br-svm"}


@pytest.mark.parametrize("name", WITH_HISTORY)
def test_the_objective_is_recorded_for_each_iteration_and_ends_lower(fitted, name):
    history = fitted(name).objective_history_
    assert history.shape == (fitted(name).n_iter_,) and np.isfinite(history).all()
    assert history[-1] < history[0]


@EVERY_METHOD
def test_wide_text_is_not_made_dense(quick, name, monkeypatch):
    monkeypatch.setattr(
        "reliab_cli.estimators.multilabel.forest._DENSE_ENTRIES", 0
    )  # up to there it does, for speed
    random, n, d = np.random.default_rng(0), 1100, 40_000
    words = np.minimum(random.zipf(1.3, size=3 * n), d) - 1
    X = sparse.csr_array((random.random(3 * n), (np.arange(3 * n) // 3, words)), shape=(n, d))
    tracemalloc.start()
    quick(name).fit(X[:1000], X[:1000, [8, 9]].toarray() > 0).predict(X[1000:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * d * 8 / 4


@pytest.mark.parametrize("name", WITH_MARGINS)
def test_margins_and_probabilities_rank_alike(fitted, noisy, name):
    rows = np.vstack([noisy[2], 1000 * noisy[2]])  # outliers' labels must not tie either
    order = fitted(name).decision_function(rows).argsort(axis=None)
    assert (np.diff(fitted(name).predict_proba(rows).ravel()[order]) > 0).all()

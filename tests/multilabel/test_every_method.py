from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from reliab_cli.methods.registry import load_method, method_names
from reliab_cli.multilabel.common import sharing
from reliab_cli.multilabel.common.costs import estimate_cost

CHEAP = {"random_state": 0, "n_chains": 2, "n_trees": 5, "tau": (0.2, 0.4), "beta": 1.0}
EVERY_METHOD = pytest.mark.parametrize("name", method_names("multilabel"))


def cheap(name):
    model = load_method(name)()
    return model.set_params(**{key: value for key, value in CHEAP.items() if key in model.get_params()})


@EVERY_METHOD
def test_a_constant_label_is_predicted_as_it_was(noisy, name):
    X, Y, unseen = noisy
    labels = np.column_stack([np.zeros(len(Y)), Y, np.ones(len(Y))])
    predictions = cheap(name).fit(X, labels).predict(unseen)
    assert (predictions[:, 0].sum(), predictions[:, -1].sum()) == (0, len(unseen))


@EVERY_METHOD
def test_sparse_and_dense_rows_give_the_same_model(noisy, name):
    X, Y, unseen = noisy
    mask = np.random.default_rng(0).random((500, 60)) < 0.1
    X, unseen = np.tile(X, 15) * mask[:400], np.tile(unseen, 15) * mask[400:]
    dense = cheap(name).fit(X, Y).predict_proba(unseen)
    from_sparse = (
        cheap(name).fit(sparse.csr_matrix(X), sparse.csr_array(Y)).predict_proba(sparse.csr_array(unseen))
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
def test_tiny_and_degenerate_data_give_confidences(name, n, d, q, density, share, size):
    random = np.random.default_rng(n)
    X = size * random.integers(-1, 3, size=(n, d)) * (random.random((n, d)) < density)
    scores = cheap(name).fit(X, random.random((n, q)) < share).predict_proba(np.vstack([X, X + size]))
    assert scores.shape == (2 * n, q)
    assert ((scores >= 0) & (scores <= 1 + 1e-12)).all()


@pytest.mark.parametrize(("names", "repeated"), [(("br", "clr"), 1), (("reliab-nonreg", "reliab"), 4)])
def test_shared_work_is_done_once_and_changes_nothing(noisy, names, repeated):
    X, Y, unseen = noisy
    assert sharing.family(cheap(names[0])) == sharing.family(cheap(names[1]))
    apart = [cheap(name).fit(X, Y).predict_proba(unseen) for name in names]
    with sharing.shared_work():
        together = [cheap(name).fit(X, Y).predict_proba(unseen) for name in names]
        assert len(sharing._finished.get()) == repeated
    np.testing.assert_array_equal(together, apart)


def test_costs_order_the_baselines_by_their_numbers_of_models(noisy):
    seconds = [estimate_cost(load_method(name)(), *noisy[:2]).seconds for name in ("br", "clr", "ecc")]
    assert seconds == sorted(seconds)


def test_costs_survive_other_meanings_of_our_parameter_names(noisy):
    foreign = SimpleNamespace(get_params=lambda deep: {"n_chains": None, "n_subsets": "auto", "max_iter": -1})
    assert min(estimate_cost(foreign, *noisy[:2])) > 0


@pytest.mark.parametrize("name", ["reliab", "reliab-kernel", "br", "br-l2", "mlknn"])
def test_the_origin_of_a_date_among_sparse_columns_does_not_matter(name):
    random = np.random.default_rng(0)
    words, seconds = random.random((600, 60)) < 0.02, random.integers(0, 1000, size=(600, 1))
    Y = (seconds + random.normal(scale=300, size=(600, 3))) > 500
    model = cheap(name)
    if "dtype" in model.get_params():
        model.set_params(dtype="float32", max_iter=5)
    near, far = (np.hstack([words, seconds + origin]) for origin in (1.0, 1.7e9))
    np.testing.assert_allclose(
        model.fit(far, Y).predict_proba(far), model.fit(near, Y).predict_proba(near), atol=5e-3
    )

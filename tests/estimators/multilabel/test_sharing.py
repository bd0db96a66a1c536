"""Work that is shared between fits is done once, and changes no result."""

import numpy as np
import pytest
from sklearn.base import clone

from reliab_cli.estimators.multilabel.common import sharing
from reliab_cli.methods.registry import method_names


def n_shared():
    return len(sharing._cache.get().results)


@pytest.mark.parametrize("names", [("br", "clr"), ("reliab-nonreg", "reliab")])
def test_the_second_of_a_family_finds_its_work_done(quick, noisy, names):
    X, Y, unseen = noisy
    first, second = map(quick, names)
    assert sharing.family(first) == sharing.family(second)
    apart = clone(second).fit(X, Y).predict_proba(unseen)
    with sharing.shared_work():
        first.fit(X, Y)
        done = n_shared()
        np.testing.assert_array_equal(second.fit(X, Y).predict_proba(unseen), apart)
        assert n_shared() == done > 0


@pytest.mark.parametrize("name", method_names("multilabel"))
def test_a_sweep_of_any_number_gives_what_separate_fits_give(quick, noisy, name):
    X, Y, unseen = noisy
    numbers = {key: value for key, value in quick(name).get_params().items() if type(value) is float}
    points = [{}, *({key: value / 2} for key, value in numbers.items()), {}]

    def sweep():
        return [quick(name).set_params(**point).fit(X[:80], Y[:80]).predict_proba(unseen) for point in points]

    with sharing.shared_work():
        together = sweep()
    np.testing.assert_array_equal(together, sweep())


@pytest.mark.parametrize(
    ("name", "point"),
    [
        ("reliab", {"beta": 0.1}),
        ("reliab-kernel", {"ridge": 0.1}),
        ("mlknn", {"smoothing": 2.0}),
        ("lift", {"C": 0.1}),
        ("llsf", {"alpha": 1.0, "beta": 1.0, "gamma": 1.0}),
        ("glocal", {"lambda_local": 1.0, "n_latent": 3}),
        ("pml-ni", {"ridge": 1.0, "gamma": 0.1}),
    ],
)
def test_a_later_point_of_a_sweep_adds_no_shared_work(quick, noisy, name, point):
    with sharing.shared_work():
        quick(name).fit(*noisy[:2])
        done = n_shared()
        quick(name).set_params(**point).fit(*noisy[:2])
        assert n_shared() == done > 0


def test_large_results_are_not_kept():
    with sharing.shared_work():
        sharing._cache.get().room = 10_000
        assert sharing.once(np.ones, 100) is sharing.once(np.ones, 100)
        assert sharing.once(np.ones, 1000) is not sharing.once(np.ones, 1000)

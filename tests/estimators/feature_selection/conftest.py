from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import loadmat
from sklearn import config_context

from reliab_cli.estimators.feature_selection.common.feature_scaling import scale
from reliab_cli.estimators.feature_selection.common.selector_base import RankingSelector, SingleViewSelector
from reliab_cli.methods.registry import load_method, method_names


def names_of(kind):
    return [name for name in method_names("feature_selection") if issubclass(load_method(name), kind)]


@pytest.fixture(params=names_of(RankingSelector))
def name(request):
    """Each selector that ranks."""
    return request.param


@pytest.fixture(params=names_of(SingleViewSelector))
def single_view(request):
    """Each selector that has a `strategy`."""
    return request.param


@pytest.fixture
def quick_fits(monkeypatch):
    """For tests of many tiny fits, whose time goes into k-means restarts and scikit-learn's argument checks.

    The selectors' own parameters are still validated.
    """
    monkeypatch.setattr("reliab_cli.estimators.feature_selection.common.pseudo_labels._KMEANS_STARTS", 2)
    with config_context(skip_parameter_validation=True):
        yield


@pytest.fixture(scope="session")
def build():
    """A selector by name, with those of the given parameters that it has."""

    def build(name, **offered):
        selector = load_method(name)()
        return selector.set_params(**{key: offered[key] for key in offered.keys() & selector.get_params()})

    return build


@pytest.fixture(scope="session")
def msrc(shared):
    """The five z-scored views on which the reference outputs were made."""
    views = loadmat(shared / "data/multiview/msrc-v1/MSRA_6view.mat")["X"].ravel()[[0, 2, 4, 5, 3]]
    return SimpleNamespace(X=scale(np.vstack(views).T, "fair"), view_sizes=[len(view) for view in views])


@pytest.fixture(scope="session", params=[0, 1])
def planted(request):
    """Three clusters in three views of 30 columns: the last 10 of the outer views tell them apart."""
    rng = np.random.default_rng(request.param)
    classes = np.arange(150) % 3
    X = rng.normal(size=(150, 90))
    informative = [*range(20, 30), *range(80, 90)]
    for column in informative:
        X[:, column] += rng.permutation([-2, 0, 2])[classes]
    return SimpleNamespace(
        X=scale(X, "fair"),
        classes=classes,
        informative=set(informative),
        settings={"n_selected": 20, "n_clusters": 3, "view_sizes": (30, 30, 30)},
    )


@pytest.fixture(params=[(60, 14), (20, 50)], ids=["tall", "wide"])
def correlated(request):
    """Centred columns that are correlated and of unequal size."""
    rng = np.random.default_rng(0)
    n, d = request.param
    X = (rng.normal(size=(n, 3)) @ rng.normal(size=(3, d)) + rng.normal(size=(n, d))) * rng.uniform(0.5, 2, d)
    return X - X.mean(axis=0)

"""NDFS, JMVFG and ACSL against the outputs of their MATLAB code on msrc-v1."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from reliab_cli.estimators.feature_selection import jmvfg, ndfs
from reliab_cli.estimators.feature_selection.acsl import ACSL
from reliab_cli.estimators.feature_selection.common.pseudo_labels import indicator


@pytest.fixture(scope="module")
def reference(shared):
    folder = shared / "reference/later-selectors"
    parts = ("starts", "scores", "objectives")
    return SimpleNamespace(**{part: pd.read_csv(folder / f"msrc-v1_{part}.csv") for part in parts})


@pytest.fixture
def fit(msrc, reference, monkeypatch):
    """Fit a selector, from the reference's start in place of its own clustering."""

    def fit(kind, module=None, start=None, **params):
        if start == "noisy":
            first = reference.starts.filter(regex="^h_").to_numpy()
        elif start:
            first = indicator(reference.starts[start].to_numpy(), 7)
        if start:
            monkeypatch.setattr(module, "spectral_indicator", lambda *_: first)
        return kind(n_clusters=7, view_sizes=msrc.view_sizes, **params).fit(msrc.X)

    return fit


def assert_matches(selector, reference, run):
    scores = reference.scores[run].to_numpy()
    np.testing.assert_allclose(selector.scores_, scores, rtol=0, atol=1e-7 * scores.max())
    np.testing.assert_array_equal(selector.ranking_[:150], np.argsort(-scores, kind="stable")[:150])
    objectives = reference.objectives.query("run == @run")["objective"]
    assert selector.n_iter_ == len(objectives)
    np.testing.assert_allclose(selector.objective_history_, objectives, rtol=1e-7)


@pytest.mark.parametrize(("run", "params"), [("ndfs", {}), ("ndfs-soft", {"gamma": 100})])
def test_ndfs(fit, reference, run, params):
    assert_matches(fit(ndfs.NDFS, ndfs, "ndfs_label", **params), reference, run)


def test_ndfs_against_scikit_feature(fit, reference):
    scores = reference.scores["ndfs-skfeature"]
    selector = fit(ndfs.NDFS, ndfs, "ndfs_label", max_iter=36)
    np.testing.assert_allclose(selector.scores_, scores, rtol=0, atol=1e-4 * scores.max())


@pytest.mark.parametrize(
    ("run", "start", "params"),
    [
        ("jmvfg", "jmvfg_label", {}),
        ("jmvfg-noisy", "noisy", {}),
        ("jmvfg-noisy-stop", "noisy", {"eta": 0.1, "gamma": 0.1, "beta": 10}),
    ],
)
def test_jmvfg(fit, reference, run, start, params):
    assert_matches(fit(jmvfg.JMVFG, jmvfg, start, **params), reference, run)


def test_acsl(fit, reference):
    assert_matches(fit(ACSL), reference, "acsl")

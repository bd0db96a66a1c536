"""The selectors against the outputs of their public code."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest

from reliab_cli.estimators.label_selection.common.regression import unit_range
from reliab_cli.estimators.label_selection.grro import above_median
from reliab_cli.estimators.label_selection.mdfs import mdfs_rounds
from reliab_cli.methods.registry import load_method
from reliab_cli.numerics.matrices import as_dense

SETS = ("emotions", "flags", "medical-small")
VARIANTS = {"d2f-released": ("d2f", {"as_released": True}), "mdfs-10": ("mdfs", {"gamma": 10})}
SCORED = [
    *((data, run) for data in SETS for run in ("chi2", "ppt-mi", "grro", "mdfs", "rfs")),
    *[("emotions", "mdfs-10"), ("medical-wide", "rfs"), ("emotions", "ugrfs"), ("flags", "ugrfs")],
]
GREEDY = [
    *((data, run) for data in SETS for run in ("pmu", "d2f-released", "scls")),
    ("emotions", "d2f"),
]


@pytest.fixture(scope="module")
def stored(shared):
    folder = shared / "reference" / "label-selectors"
    tables = {name: pd.read_csv(folder / f"{name}.csv") for name in ("runs", "scores", "objectives")}

    def read(data, run):
        runs, scores, objectives = (each[(each.data == data) & (each.run == run)] for each in tables.values())
        inputs = dict(np.load(folder / f"{data}_inputs.npz"))
        inputs["X"] = inputs["X"][:, : runs.n_columns.item()]
        order = [int(each) for each in runs.order.item().split()]
        return inputs, order, scores.score.to_numpy(), objectives.objective.to_numpy()

    return read


def fit(run, inputs, count):
    name, params = VARIANTS.get(run, (run, {}))
    if name == "ugrfs":
        params = {"view_sizes": inputs["view_sizes"].tolist()}
    return load_method(name)(count, **params).fit(inputs["X"], inputs["Y"])


@pytest.mark.parametrize(("data", "run"), SCORED)
def test_scores_objectives_and_order(stored, data, run):
    inputs, order, scores, objectives = stored(data, run)
    selector = fit(run, inputs, len(order))
    np.testing.assert_allclose(selector.scores_, scores, rtol=0, atol=1e-9 * scores.max())
    np.testing.assert_allclose(getattr(selector, "objective_history_", []), objectives, rtol=1e-9)
    ours = selector.ranking_[: len(order)]
    if (data, run) == ("flags", "ppt-mi"):  # the public code orders exact ties differently
        np.testing.assert_allclose(scores[ours], scores[order], atol=1e-12)
    else:
        assert ours.tolist() == order


@pytest.mark.parametrize(("data", "run"), GREEDY)
def test_greedy_picks(stored, data, run):
    inputs, order, _, _ = stored(data, run)
    assert fit(run, inputs, len(order)).ranking_[: len(order)].tolist() == order


def test_mdfs_from_a_random_start(stored):
    inputs, _, scores, objectives = stored("emotions", "mdfs-random")
    rounds = mdfs_rounds(unit_range(inputs["X"]), inputs["Y"] > 0, inputs["mdfs_start"], 1, 1, 100)
    weights, history = zip(*islice(rounds, len(objectives)), strict=True)
    np.testing.assert_allclose(history, objectives, rtol=1e-9)
    np.testing.assert_allclose(np.linalg.norm(weights[-1], axis=1), scores, rtol=0, atol=1e-9 * scores.max())


@pytest.mark.parametrize("data", SETS)
def test_grros_codes(stored, data):
    inputs = stored(data, "grro")[0]
    codes = inputs["grro_codes"]
    np.testing.assert_array_equal(as_dense(above_median(inputs["X"])), codes > codes.min())

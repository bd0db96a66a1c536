from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reliab_cli.model_selection.label_noise import Noise, TrainingLabels

SPY = """
import numpy as np
from stand_ins import Ridge

class Spy(Ridge):
    def fit(self, X, Y):
        super().fit(X, Y)
        self.best_params_ = {"Y": Y}
        return self

class Masked(Spy):
    def fit(self, X, Y, observed=None):
        super().fit(X, Y)
        self.best_params_["observed"] = None if observed is None else observed.mean()
        return self
"""

label_sets = st.builds(
    lambda seed, n, q: np.random.default_rng(seed).random((n, q)) < 0.35,
    st.integers(0, 99),
    st.integers(1, 40),
    st.integers(1, 7),
)
shares = st.sampled_from([0.1, 0.3, 0.5, 0.7, 0.9])


def corrupt(kind, Y, level, seed=0):
    return Noise(kind=kind, levels=[level]).corrupt(TrainingLabels(Y), level, seed)


@given(label_sets, st.integers(0, 8))
def test_add_and_fill_give_each_row_its_count_and_take_nothing(Y, level):
    had, q = Y.sum(axis=1), Y.shape[1]
    for kind, wanted in {"add": had + level, "fill": np.maximum(had, level)}.items():
        noisy = corrupt(kind, Y, level).Y
        assert (noisy >= Y).all() and np.array_equal(noisy.sum(axis=1), np.minimum(wanted, q))


def test_false_labels_are_drawn_evenly():
    Y = np.tile([True, False, False, False], (6000, 1))
    assert corrupt("add", Y, 1).Y.mean(axis=0) == pytest.approx([1, 1 / 3, 1 / 3, 1 / 3], abs=0.02)
    assert corrupt("flip", Y, 0.2).Y.mean(axis=0) == pytest.approx([1, 0.2, 0.2, 0.2], abs=0.02)


@given(label_sets, shares)
def test_a_mask_keeps_its_share_of_each_side_of_each_label(Y, lost):
    noisy, observed = corrupt("mask", Y, lost)
    kept = 10 - round(10 * lost)
    for side in (Y, ~Y):
        assert np.array_equal((observed & side).sum(axis=0), -(-kept * side.sum(axis=0) // 10))
    assert np.array_equal(noisy, Y & observed)


@given(label_sets, shares)
def test_erasing_stops_just_short_of_its_share(Y, lost):
    noisy = corrupt("erase", Y, lost).Y
    erased = Y.sum() - noisy.sum()
    assert (noisy <= Y).all() and lost * Y.sum() - Y.shape[1] - 1e-9 <= erased < max(lost * Y.sum(), 1)


def test_all_methods_see_one_corruption_and_test_labels_stay_clean(project, reliab):
    Path("spy.py").write_text(SPY)
    keys = {"datasets": [project.dataset("a")], "methods": ["spy:Spy", "spy:Masked"]}
    clean = project.run(**keys)
    project.new_fits()
    noisy = project.run(**keys, noise={"kind": "mask", "levels": [0, 0.5]})
    assert len(project.new_fits()) == 4
    assert list(noisy.query("dataset == 'a@0'")["value"]) == list(clean["value"])
    seen = {(task.dataset, task.method, task.fold): task.chosen for task in project.results().run.tasks}
    assert seen["a@0.5", "Spy", 1]["Y"] == seen["a@0.5", "Masked", 1]["Y"] != seen["a@0", "Spy", 1]["Y"]
    assert 0.5 <= seen["a@0.5", "Masked", 1]["observed"] < 0.6

    assert reliab("splits", "--config", "study.toml", "-o", "splits").exit_code == 0
    index = pd.read_csv("splits/splits.csv").set_index(["dataset", "fold"])
    train, test = (pd.read_csv(Path("splits", index.loc[("a@0.5", 1), part])) for part in ("train", "test"))
    Y_train = train[list("xyz")].fillna(0).to_numpy()
    assert Y_train.tolist() == seen["a@0.5", "Spy", 1]["Y"]

    keys["methods"] = [project.method("m", params={"noise": 0})]
    scores = project.run(**keys, noise={"kind": "mask", "levels": [0.5]}, metrics=["hamming_loss"], only="a")
    table = pd.read_csv("a.csv").to_numpy()
    X = table[train["row"] - 1, :4]
    margins = table[test["row"] - 1, :4] @ np.linalg.solve(X.T @ X + np.eye(4), X.T @ (2 * Y_train - 1))
    assert scores["value"][1] == pytest.approx(np.mean((margins > 0) != table[test["row"] - 1, 4:]))

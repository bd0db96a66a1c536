"""A new task is one module and one line of the registry."""

import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reliab_cli.tasks.task_registry import TASKS, infer_task

CONFIG = """
task = "two-features"
datasets = [{ path = "rows.csv", labels = -2 }]
methods = ["{method}"]
metrics = ["hamming_loss"]
protocol = { folds = 2 }
"""
SELECTOR = """
class First:
    def fit(self, X):
        self.ranking_ = list(range(X.shape[1]))
        return self
"""


@pytest.fixture
def run(reliab, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    task = importlib.import_module("selection_task").TASK
    monkeypatch.setitem(TASKS, task.name, task)  # the line
    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).normal(size=(120, 30))
    X[:, :2] += 3 * np.sign(X[:, :2])
    pd.DataFrame(np.column_stack([X, X[:, :2] > 0])).add_prefix("c").to_csv("rows.csv", index=False)
    Path("first.py").write_text(SELECTOR)

    def run(method):
        Path("study.toml").write_text(CONFIG.replace("{method}", method))
        return reliab("run", "--config", "study.toml", "--jobs", 0)

    return run


def test_it_runs_from_a_config_to_tables(run):
    done = run("first:First")
    assert done.exit_code == 0 and "Hamming loss" in done.stdout and "Random" in done.stdout
    loss = pd.read_csv("results/study/summary.csv").set_index("method")["mean"]
    assert loss["First"] == 0 and loss["random"] > 0.2  # the labels are the signs of the first two features
    assert "First" in Path("results/study/tables/scores.tex").read_text()
    assert "4 cached, 0 to fit" in run("first:First").stderr


def test_it_takes_only_its_own_family_of_methods(run):
    assert "'br' is a multi-label classifier" in run("br").stderr


def test_it_is_inferred_from_its_methods_and_data(run):
    assert infer_task([["feature_selection"]], ["multilabel"]).name == "two-features"
    assert infer_task([["feature_selection"]], []).name == "multiview"
    assert infer_task([], ["importance"]).name == "importance"
    assert infer_task([], []).name == "multilabel"

"""`reliab fit` on several threads."""

import sys
import threading
from contextlib import ExitStack
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.multioutput import MultiOutputClassifier

from reliab_cli import AutoClassifier, InputError, MLkNN, fit_model
from reliab_cli.datasets.objects import as_dataset
from reliab_cli.estimators.multilabel.auto import planning
from reliab_cli.estimators.multilabel.common.fit_context import started_at
from reliab_cli.methods.registry import load_method
from reliab_cli.pipeline import side_by_side
from reliab_cli.pipeline.seeding import seeded
from reliab_cli.pipeline.training import Trainer
from reliab_cli.utils.threads import using_threads


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 4))
    Y = X[:, :2] + random.normal(size=(60, 2)) > 0
    return X, np.column_stack([Y, ~Y[:, 0]])


@pytest.mark.parametrize("options", [[], ["-m", "br-l2", "--cut", "macro_f1"], ["-m", "mlknn"]], ids=" ".join)
def test_any_number_of_threads_writes_the_same_file(here, reliab, options):
    for jobs in "13":
        result = reliab("fit", "songs.csv", "--labels", "-3", *options, "--jobs", jobs, "-o", jobs)
        assert result.exit_code == 0 and "Fitting" not in result.output
    assert Path("1").read_bytes() == Path("3").read_bytes()


def test_the_folds_of_a_built_in_method_run_beside_its_final_fit(table, monkeypatch):
    together, fit = threading.Barrier(4, timeout=20), MLkNN.fit
    monkeypatch.setattr(MLkNN, "fit", lambda self, X, y: (together.wait(), fit(self, X, y))[1])
    assert fit_model(table, "mlknn", jobs=4).quality is not None


def test_fits_that_could_disturb_each_other_or_fill_the_memory_run_in_turn(table, monkeypatch):
    data = as_dataset(table, None, "multilabel")

    def at_once(estimator):
        with using_threads(4):
            return side_by_side.fits_at_once(estimator, data, data.X, data.Y)

    br, svm = load_method("br"), load_method("br-svm")
    foreign = MultiOutputClassifier(DummyClassifier())
    assert [*map(at_once, (MLkNN(), foreign, br(DummyClassifier()), svm(random_state=0)))] == [4, 1, 1, 1]
    monkeypatch.setattr(side_by_side, "available_memory", lambda: 1)
    assert at_once(MLkNN()) == 1


@pytest.mark.parametrize("jobs", [0, -1, 1.5, "all"])
def test_a_wrong_number_of_threads_is_refused(table, jobs):
    with pytest.raises(InputError, match="must be at least 1"):
        fit_model(table, "mlknn", jobs=jobs)


def test_an_experiment_gets_the_same_model_without_paying_for_its_figures(table):
    data = as_dataset(table, None, "multilabel")
    trainer = Trainer(
        "auto", lambda *_: AutoClassifier(members=("linear", "plain-kernel"), random_state=0), 0
    )
    alone, with_figures = trainer.train(data)[0], trainer.train_and_hold_out(data, warn=print)[0]
    np.testing.assert_array_equal(alone.scores(data.X), with_figures.scores(data.X))
    assert [each.estimator.held_out_["n_rows"] for each in (alone, with_figures)] == [0, 60]


def test_reading_counts_against_the_first_budget_but_never_takes_all_of_it(monkeypatch):
    monkeypatch.setattr(planning, "perf_counter", lambda: 100.0)
    with started_at(90.0):
        assert [planning.Stopwatch(budget)() for budget in (None, 60, 60)] == [0, 10, 0]
    with started_at(0.0):
        assert 30 < planning.Stopwatch(60)() < 50


def test_a_fit_that_ends_does_not_upset_an_import_under_way(monkeypatch):
    with ExitStack() as other_fit:
        ends_it = SimpleNamespace(find_spec=lambda *_: other_fit.close())  # as another thread might
        monkeypatch.setattr(sys, "meta_path", [ends_it, PathFinder])
        for name in ("torch", "colorsys"):
            monkeypatch.delitem(sys.modules, name, raising=False)
        other_fit.enter_context(seeded(0))
        assert find_spec("colorsys") is not None
        assert sys.meta_path == [ends_it, PathFinder]

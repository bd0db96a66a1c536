"""The one training path: every entry trains the same model, and no held-out figure flatters."""

import random
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from reliab_cli import (
    BinaryRelevance,
    InputError,
    compare,
    fit_model,
    load_dataset,
    load_model,
    run_experiment,
)
from reliab_cli.model_selection.outer_splits import GivenSplit
from reliab_cli.pipeline.seeding import seeded

LABELS = ["a", "b", "c"]
KNN = "sklearn.neighbors:KNeighborsClassifier"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def visits(seed=0, n_patients=40, n_visits=5, jitter=0.01):
    """Near-equal rows of each patient, whose labels have nothing to do with the features."""
    generator, patient = np.random.default_rng(seed), np.arange(n_patients).repeat(n_visits)
    X = generator.normal(size=(n_patients, 4))[patient]
    table = pd.DataFrame(X + jitter * generator.normal(size=X.shape), columns=list("wxyz"))
    table["patient"] = [f"p{number}" for number in patient]
    table[LABELS] = (generator.random((n_patients, 3)) < 0.3).astype(int)[patient]
    return table.sample(frac=1, random_state=seed, ignore_index=True)


def mixed_table(n_rows=90):
    """Numbers with gaps, a category, text, groups, copies, candidate labels and a rare label."""
    generator = np.random.default_rng(1)
    X = generator.normal(size=(n_rows, 3)).round(3)
    Y = X + generator.normal(size=X.shape) > 0.3
    table = pd.DataFrame(X, columns=list("xyz")).mask(generator.random(X.shape) < 0.05)
    table["shop"] = generator.choice(["north", "south", "east"], n_rows)
    table["note"] = [f"{'frog' if a else 'newt'} in pond {number % 7}0" for number, a in enumerate(Y[:, 0])]
    table["owner"] = [f"o{number // 3}" for number in range(n_rows)]
    table[LABELS] = Y.astype(int)
    table["c"] *= np.arange(n_rows) % 6 == 0
    table[["ca", "cb", "cc"]] = (Y | (generator.random(Y.shape) < 0.3)).astype(int)
    table.iloc[50:56] = table.iloc[10:16]
    return table


@pytest.mark.parametrize(
    ("method", "params", "cut", "options"),
    [
        ("br-l2", {}, None, {}),
        ("br-l2", {}, None, {"duplicates": "split"}),
        ("br-l2", {}, "macro_f1", {"group": "owner", "text": "note"}),
        ("br-l2", {}, "micro_f1", {"id": "owner", "min_label_count": 12}),
        ("br-l2", {}, "micro_f1", {"train_labels": "ca,cb,cc", "category": "shop"}),
        ("br-l2", {}, "micro_f1", {"unknown": True}),
        ("auto", {"members": "plain-kernel"}, "macro_f1", {"group": "owner", "text": "note"}),
        ("sklearn.tree:ExtraTreeClassifier", {"max_depth": 3}, "micro_f1", {"group": "owner"}),
    ],
)
def test_run_fit_compare_and_fit_model_train_the_same_model(reliab, method, params, cut, options):
    table, options = mixed_table(), {"labels": "a,b,c", **options}
    if options.pop("unknown", False):
        table["a"] = table["a"].astype(object).mask(table.index % 4 == 0, "?")
    named = ",".join(map(str, options.values())).split(",")
    options["ignore"] = ",".join(name for name in ("note", "owner", "ca", "cb", "cc") if name not in named)
    table[:60].to_csv("train.csv", index=False)
    table[60:].to_csv("test.csv", index=False)
    entry = {"name": "m", "method": method, "params": params} | ({"cut": cut} if cut else {})

    dataset = {"name": "t", "path": "train.csv", "test": "test.csv", **options}
    scores = run_experiment({"datasets": [dataset], "methods": [entry]}, out="run", jobs=0, quiet=True)
    (cached,) = map(np.load, Path("run/cache").glob("*.npz"))
    expected = np.hstack([cached["predictions"], cached["scores"]])

    compared = compare({"t": ("train.csv", {"test": "test.csv", **options})}, {"m": entry}, jobs=0)
    np.testing.assert_array_equal(compared.scores["value"], scores["value"])

    (split,) = GivenSplit().splits(load_dataset("train.csv", test="test.csv", **options), 0)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    flags += [f"--param={name}={value}" for name, value in params.items()] + [f"--cut={cut}"] * bool(cut)
    done = reliab("fit", "train.csv", "-m", method, "--seed", split.seed, "-o", "m.reliab", *flags)
    assert done.exit_code == 0, done.output
    trust = done.stderr.partition("only with:")[2].split()[1::2]
    in_python = fit_model("train.csv", method, params=params, seed=split.seed, cut=cut, **options)
    for model in (load_model("m.reliab", trust=trust), in_python):
        answer = model.predict("test.csv").select_dtypes("number")
        np.testing.assert_allclose(answer, expected, rtol=1e-12)


@settings(max_examples=12)
@given(
    seed=st.integers(0, 1000),
    repeats=st.sampled_from(["copies", "group", "id"]),
    text=st.booleans(),
    protocol=st.sampled_from(
        [{"folds": 3}, {"folds": 3, "stratify": True}, {"kind": "holdout", "repeats": 2}]
    ),
    extras=st.sampled_from([{}, {"cut": "micro_f1"}, {"grid": {"n_neighbors": [1, 3]}, "params": {}}]),
)
def test_random_labels_stay_at_chance(seed, repeats, text, protocol, extras):
    table = visits(seed, 150, 3, jitter=0 if repeats == "copies" else 0.01)
    options = {"labels": LABELS, {"copies": "ignore"}.get(repeats, repeats): "patient"}
    if text:
        table["note"], options["text"] = "seen " + table["patient"], "note"
    method = {"method": KNN, "params": {"n_neighbors": 1}} | extras
    result = compare({"t": (table, options)}, {"m": method}, protocol=protocol, metrics=["micro_auc"], jobs=0)
    assert result.scores["value"].mean() < 0.62  # chance is .5 ± .03, and a leak gives .9


@pytest.mark.parametrize("repeats", ["copies", "group", "id"])
def test_the_figures_of_fit_stay_at_chance(repeats):
    table = visits(0, 100, 3, jitter=0 if repeats == "copies" else 0.01)
    options = {"labels": LABELS, {"copies": "ignore"}.get(repeats, repeats): "patient"}
    model = fit_model(table, "auto", params={"members": "plain-kernel"}, **options)
    everything = f1_score(table[LABELS], np.ones((300, 3)), average="micro")
    assert model.estimator.held_out_["micro_f1"] < everything + 0.04


def test_fit_scores_against_the_true_labels():
    table = visits(0, 200, 1)
    table[["ca", "cb", "cc"]] = (table[list("wxy")] + 0.1 * table[["z"]].to_numpy() > 0).astype(int)
    options = {"labels": LABELS, "train_labels": "ca,cb,cc", "ignore": "patient"}
    model = fit_model(table, "auto", params={"members": "plain-kernel"}, **options)
    truth = f1_score(table[LABELS], table[["ca", "cb", "cc"]], average="micro")
    assert model.estimator.held_out_["micro_f1"] == pytest.approx(truth, abs=0.05)


@pytest.mark.parametrize(("options", "best"), [({"group": "patient"}, 60), ({"ignore": "patient"}, 1)])
def test_a_grid_keeps_groups_whole(options, best):
    table = visits(n_patients=60)
    table[LABELS[0]] = (table["patient"].str[1:].astype(int) % 5 > 0).astype(int)
    grid = {"n_neighbors": [1, 60]}
    config = {"datasets": [{"path": "v.csv", "labels": LABELS, **options}], "protocol": {"folds": 2}}
    table.to_csv("v.csv", index=False)
    run_experiment(config | {"methods": [{"method": KNN, "grid": grid}]}, out="out", jobs=0, quiet=True)
    assert Path("out/run.json").read_text().count(f'"n_neighbors": {best}}}') == 2
    search = GridSearchCV(KNeighborsClassifier(), grid, scoring="f1_micro", cv=3)
    assert fit_model(table, search, labels=LABELS, **options).estimator.best_params_["n_neighbors"] == best


@pytest.mark.parametrize(
    "wrap", [OneVsRestClassifier, MultiOutputClassifier, lambda part: BinaryRelevance(estimator=part)]
)
def test_a_search_inside_a_wrapper_gets_whole_groups(wrap):
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=ShuffleSplit(3, random_state=0))
    model = fit_model(visits(), wrap(search), labels=LABELS, group="patient")
    assert max(part.best_score_ for part in model.estimator.estimators_) < 0.8  # a divided patient gives 1


def test_a_grid_on_the_shared_visits_mostly_picks_many_neighbours(shared):
    dataset = {"path": str(shared / "inputs/pitfalls/visits.csv"), "labels": -3, "group": "patient"}
    config = {"datasets": [dataset], "methods": [{"method": KNN, "grid": {"n_neighbors": [1, 60]}}]}
    run_experiment(config | {"protocol": {"folds": 5}}, out="out", jobs=0, quiet=True)
    # A divided patient makes 1 win every fold. On whole patients 60 leads by only .02, so one may go astray.
    assert Path("out/run.json").read_text().count('"n_neighbors": 60}') >= 4


def test_a_single_label_is_scored_and_a_grid_asks_for_a_metric_that_it_has():
    X = np.random.default_rng(0).normal(size=(60, 2))
    Y = X[:, :1] > 0
    scores, predicted = fit_model((X, Y), DecisionTreeClassifier()).answer(X)
    assert np.array_equal(scores, Y) and np.array_equal(predicted, Y)
    method = {"method": DecisionTreeClassifier(), "grid": {"min_samples_leaf": [50, 1]}}
    with pytest.raises(RuntimeError, match="Set `tune_by`"):
        compare({"t": (X, Y)}, {"m": method}, protocol={"folds": 2}, jobs=0)
    tuned = compare(
        {"t": (X, Y)}, {"m": method}, protocol={"folds": 2}, tune_by="micro_f1", metrics=["micro_f1"], jobs=0
    )
    assert tuned.scores["value"].min() > 0.9


def test_test_rows_that_copy_training_rows_are_not_scored():
    table = visits(0, 30, 1).drop(columns="patient")
    data = load_dataset(table[:20], test=table[15:], labels=LABELS)
    (split,) = GivenSplit().splits(data, 0)
    assert split.train.tolist() == [*range(20)] and split.test.tolist() == [*range(25, 35)]
    with pytest.raises(InputError, match="every test row is a copy"):
        GivenSplit().splits(load_dataset(table, test=table[:5], labels=LABELS), 0)


def test_a_method_that_cannot_learn_from_unknown_labels_says_so(reliab):
    table = visits(0, 30, 1).drop(columns="patient").astype({"a": object})
    table.loc[:2, "a"] = "?"
    table.to_csv("t.csv", index=False)
    for command in (("fit", "-o", "m.reliab"), ("run", "--jobs", 0)):
        done = reliab(*command, "t.csv", "--labels", -3, "-m", "rakel")
        assert done.exit_code == 2 and "3 unknown label values, but rakel cannot" in done.stderr


class Echo(BaseEstimator):
    """Its scores are the features. It spoils every array that it is given."""

    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, X, Y):
        X[:], Y[:] = 0, 0
        return self

    def decision_function(self, X):
        scores, X[:] = self.sign * X, -1
        return scores

    def predict(self, X):
        return self.decision_function(X) > 0.5


@pytest.mark.parametrize("tune_by", ["average_precision", "ranking_loss"])
def test_a_grid_picks_the_best_setting_of_a_method_that_changes_its_input(tune_by):
    Y = np.eye(3, dtype=bool).repeat(8, axis=0)
    X = Y + np.random.default_rng(0).random(Y.shape) / 10
    before, method = X.copy(), {"method": Echo, "grid": {"sign": [-1, 1]}}
    keys = {"protocol": {"folds": 2}, "metrics": ["micro_f1"], "tune_by": tune_by}
    assert (compare({"t": (X, Y)}, {"m": method}, **keys, jobs=0).scores["value"] == 1).all()
    np.testing.assert_array_equal(fit_model((X, Y), Echo).predict(X).iloc[:, :3], Y)
    np.testing.assert_array_equal(X, before)


def test_list_valued_probabilities_survive_constant_labels():
    X = np.arange(8.0)[:, None]
    Y = np.column_stack([np.zeros(8), np.ones(8), X[:, 0] > 3]).astype(bool)
    scores, predicted = fit_model((X, Y), RandomForestClassifier(3, bootstrap=False)).answer(X)
    assert np.array_equal(scores, Y) and np.array_equal(predicted, Y)


def test_answers_of_the_wrong_shape_are_named():
    with pytest.raises(InputError, match=r"Echo.decision_function returned shape \(3, 3\), but must"):
        fit_model((np.eye(3), np.eye(3, 2, dtype=bool)), Echo).predict(np.eye(3))


def test_new_rows_are_filled_from_the_training_rows():
    model = fit_model((sparse.csr_array([[1.0], [3.0]]), np.ones((2, 1), dtype=bool)), Echo)
    assert model.scores(sparse.csr_array([[np.nan], [100.0]])).tolist() == [[2], [100]]


def test_torch_is_seeded_whenever_a_method_imports_it(tmp_path, monkeypatch):
    Path("torch.py").write_text("import random\nrandom.random()\nseeds = []\nmanual_seed = seeds.append\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "torch", None)  # so that what was there comes back
    del sys.modules["torch"]
    for seed in (7, 8):
        with seeded(seed):
            import torch

            assert random.random() == random.Random(seed).random()
    assert torch.seeds == [7, 8]

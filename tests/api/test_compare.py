import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

from reliab_cli import (
    BinaryRelevance,
    EnsembleOfClassifierChains,
    InputError,
    LaplacianScore,
    compare,
    load_dataset,
    run_experiment,
)
from tests.projects import undrawn_figures  # noqa: F401

ROOT = Path(__file__).parents[2]
SONGS, LABELS = ROOT / "tests/fixtures/format1/songs.csv", ["rock", "jazz", "folk"]
QUICK = {"protocol": {"folds": 2}, "jobs": 0, "quiet": True}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_objects_score_as_the_config_that_names_them(tmp_path):
    tree = {"method": "sklearn.tree:DecisionTreeClassifier", "params": {"max_features": 1}}
    entries = [
        {"name": "chains", "method": "ecc", "params": {"n_chains": 2}},
        {"name": "trees", "method": "br", "params": {"estimator": tree}},
        {"name": "tuned", **tree, "grid": {"max_depth": [1, 3]}},
    ]
    config = {
        "datasets": [{"path": str(SONGS), "labels": LABELS}],
        "methods": entries,
        "protocol": {"folds": 2},
    }
    expected = run_experiment(config, out=tmp_path / "run", jobs=0)
    objects = {
        "chains": EnsembleOfClassifierChains(n_chains=2),
        "trees": BinaryRelevance(DecisionTreeClassifier(max_features=1)),
        "tuned": {"method": DecisionTreeClassifier(max_features=1), "grid": {"max_depth": np.array([1, 3])}},
    }
    for songs in ((pd.read_csv(SONGS), {"labels": LABELS}), load_dataset(SONGS, labels=LABELS)):
        assert compare({"songs": songs}, objects, **QUICK).scores.equals(expected)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert not hasattr(objects["chains"], "orders_") and objects["chains"].random_state is None


def test_selectors_are_told_the_views_and_clusters():
    keys = {**QUICK, "protocol": {"repeats": 2, "counts": [5]}}
    by_name = {"method": "laplacian", "params": {"strategy": "separation"}}
    data = load_dataset("mfeat")
    digits = replace(data, name="digits", X=data.X[::10], classes=data.classes[::10])
    scores = compare([digits], {"a": by_name, "b": LaplacianScore(strategy="separation")}, **keys).scores
    first, second = (list(values) for _, values in scores.groupby("method")["value"])
    assert first == second


def echo(sign):
    class Echo(BaseEstimator):
        def fit(self, X, Y):
            return self

        def decision_function(self, X):
            return sign * X

        def predict(self, X):
            return sign * X > 0

    return Echo()


def test_a_local_class_and_function_reach_the_workers_and_count_when_redefined():
    Y = np.random.default_rng(0).random((20, 3)) < 0.5
    right = {"function": lambda Y, scores, predictions: (predictions == Y).mean(), "higher_is_better": True}
    keys = {**QUICK, "metrics": [{"name": "right", **right}]}
    for sign, jobs, expected in ((1, 0, 1), (-1, 1, 0)):
        result = compare({"d": (2.0 * Y - 1, Y)}, {"m": echo(sign)}, **keys | {"jobs": jobs})
        assert result.summary["mean"].tolist() == [expected]


def test_the_result_gives_what_the_command_writes(reliab, tmp_path):
    songs = load_dataset(SONGS, labels=LABELS)
    result = compare([songs], {"<b>": "mlknn", "tree": DecisionTreeClassifier()}, metrics="micro_f1", **QUICK)
    result.save("paper")
    assert reliab("tables", "paper").stdout == result.to_markdown() + "\n"
    assert (tmp_path / "paper/tables/scores.tex").read_text() in result.to_latex()
    assert list(pd.read_csv("paper/summary.csv")["mean"]) == list(result.summary["mean"])
    assert "&lt;b&gt;" in result._repr_html_() and result.plot_cd("micro_f1")._repr_png_().startswith(
        b"\x89PNG"
    )
    compare([songs], ["mlknn"], **QUICK).save("paper")
    assert pd.read_csv("paper/earlier/1/scores.csv")["method"].nunique() == 2


def test_given_test_rows_are_not_pooled_by_default():
    table = pd.read_csv(SONGS)
    table[:20].to_csv("train.csv", index=False)
    table[20:].to_csv("test.csv", index=False)
    songs = {"songs": ("train.csv", {"labels": LABELS, "test": "test.csv"})}
    assert len(compare(songs, ["mlknn"], metrics="micro_f1", jobs=0, quiet=True).scores) == 1


def test_the_data_checks_are_printed(capsys):
    X = np.random.default_rng(0).normal(size=(30, 4)).repeat(3, axis=0)
    compare({"d": (X, X[:, :2] + X[:, 2:] > 0)}, ["mlknn"], **QUICK)
    assert "Warning: d: 60 rows repeating" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("datasets", "methods", "keys", "message"),
    [
        ([(np.eye(4), np.eye(4))], ["br"], {}, "the data needs a name"),
        (["emotions"], [object()], {}, "cannot be built|is no classifier"),
        (["emotions"], ["br"], {"metrics": [len]}, "say which way len is better"),
        (["emotions"], ["br"], {"folds": 3}, r"Put it in \[protocol\]"),
        (
            ["emotions"],
            [DecisionTreeClassifier(), DecisionTreeClassifier()],
            {},
            "two methods would be named",
        ),
    ],
)
def test_bad_input(datasets, methods, keys, message):
    with pytest.raises(InputError, match=message):
        compare(datasets, methods, **QUICK, **keys)


def test_the_example_notebook_runs(tmp_path, monkeypatch):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    notebook = nbformat.read(ROOT / "examples" / "compare.ipynb", as_version=4)
    for cell in notebook.cells:  # the same steps, for less
        cell.source = cell.source.replace('{"folds": 5},', '{"folds": 2}, jobs=1,')
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    shown = [
        output["data"] for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output
    ]
    assert "<table" in shown[0]["text/html"] and "image/png" in shown[1]
    assert (
        "average_precision" in shown[-1]["text/plain"]
        and (tmp_path / "results/notebook/report.html").exists()
    )


def test_a_grid_takes_what_scikit_learn_takes():
    songs = {"songs": load_dataset(SONGS, labels=LABELS)}

    def scores(method):
        return compare(songs, {"m": method}, **QUICK).scores

    def pipeline(scaler, **params):
        return Pipeline([("scale", scaler), ("near", KNeighborsClassifier(**params))])

    grid = {"scale": [MinMaxScaler()], "scale__feature_range": [(-1, 1)], "near__weights": [np.negative]}
    expected = scores(pipeline(MinMaxScaler((-1, 1)), weights=np.negative))
    assert scores({"method": pipeline("passthrough"), "grid": grid}).equals(expected)
    assert not scores(pipeline("passthrough")).equals(expected)

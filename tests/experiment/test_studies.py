"""Sweeps, convergence, the user's metrics, `tune_by`, and settings that change only the tables."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

from reliab_cli.utils.errors import InputError

METRICS = """
def wrong(Y, scores, predictions):
    return (Y != predictions).mean()

def size(Y, scores, predictions):
    return abs(scores).mean()

def broken(Y, scores, predictions):
    return 1 / 0
"""


def own(name, higher_is_better=False):
    Path("my_metrics.py").write_text(METRICS)
    return {"name": name, "function": f"my_metrics:{name}", "higher_is_better": higher_is_better}


def test_a_sweep_shows_each_point_and_never_chooses(project):
    keys = {"datasets": [project.dataset("a")], "metrics": ["ranking_loss"]}
    plain = project.run(**keys, methods=[project.method("m", params={"noise": 5})])
    swept = project.method("m", params={"noise": 5}, sweep={"noise": [0, 5], "alpha": [1.0, 30]})
    assert project.run(**keys, methods=[swept]).equals(plain)
    results = project.results()
    assert len(results.sweeps) == 4 and len(results.run.tasks) == 2 and not (project.out / "earlier").exists()
    for row in results.sweeps.itertuples():
        alone = project.run(**keys, methods=[project.method("m", params=json.loads(row.params))], out="alone")
        assert (row.mean, row.std) == pytest.approx((alone["value"].mean(), alone["value"].std()))
    project.run(**keys, methods=[project.method("m", params={"noise": 5})])
    assert not (project.out / "sweeps.csv").exists()


def test_the_points_of_a_sweep_share_their_graphs(project, monkeypatch):
    from reliab_cli.estimators.multilabel.reliab import importance_degrees as spreading

    graphs, propagate = [], spreading.propagate
    monkeypatch.setattr(spreading, "propagate", lambda *given: graphs.append(1) or propagate(*given))
    method = {
        "name": "r",
        "method": "reliab",
        "params": {"tau": 0.3, "beta": 1},
        "sweep": {"tau": [0.1, 0.2, 0.4]},
    }
    project.run(datasets=[project.dataset("a")], methods=[method])
    assert len(graphs) == 2 * 2  # for each fold, one for the method itself and one for all points


def test_the_objective_of_the_first_split_is_stored(project):
    Path("mine.py").write_text(
        "from stand_ins import Ridge\nclass Mine(Ridge):\n    objective_history_ = [9, 4, 3.5]\n"
    )
    project.run(methods=["mine:Mine", project.method("m")], datasets=[project.dataset("a")])
    assert project.results().convergence.to_numpy().tolist() == [
        ["a", "Mine", step, value] for step, value in ((1, 9), (2, 4), (3, 3.5))
    ]


def test_metrics_join_a_finished_run_without_a_fit(project):
    project.run()
    project.new_fits()
    scores = project.run(metrics=["hamming_loss", "one_error", "Precision_at_1", own("wrong")])
    values = {metric: rows.to_numpy() for metric, rows in scores.groupby("metric")["value"]}
    assert not project.new_fits() and not (project.out / "earlier").exists()
    assert values["wrong"] == pytest.approx(values["hamming_loss"])
    assert (values["precision_at_1"] >= 1 - values["one_error"] - 1e-9).all()


def test_rows_of_an_edited_metric_are_not_kept(project):
    metrics = ["coverage", own("wrong")]
    project.run(metrics=metrics)
    Path("my_metrics.py").write_text(METRICS.replace("!=", "=="))
    scores = project.run(metrics=metrics, only="a")
    assert set(scores.query("dataset == 'b'")["metric"]) == {"coverage"}


def test_a_metric_that_fails_is_named(project):
    with pytest.raises(InputError, match="The metric 'broken' failed: ZeroDivisionError"):
        project.run(metrics=[own("broken")])
    with pytest.raises(InputError, match=r"metric 'absent'.*has no"):
        project.run(metrics=[own("absent")])


@pytest.mark.parametrize(("higher", "alpha"), [(True, 0.01), (False, 100)])
def test_tune_by_picks_from_the_grid(project, higher, alpha):
    methods = [project.method("m", grid={"alpha": [1, 0.01, 100]})]
    project.run(methods=methods, metrics=[own("size", higher)], tune_by="size")
    assert {task.chosen["alpha"] for task in project.results().run.tasks} == {alpha}


@pytest.mark.parametrize("how", ["edited", "named", "only the keys"])
def test_tables_applies_new_settings_without_fitting(project, reliab, how):
    keys = {"metrics": ["coverage"], "datasets": [project.dataset("a")]}
    before = project.run(**keys)
    project.new_fits()
    changed = {"tests": {"alpha": 0.2}, "tables": {"digits": 5}}
    file = project.config("study.toml" if how == "edited" else "other.toml", **keys, **changed)
    if how == "only the keys":
        file.write_text("[tests]\nalpha = 0.2\n[tables]\ndigits = 5\n")
    os.utime(project.out / "run.json", (0, 0))
    result = reliab("tables", project.out, *([] if how == "edited" else ["--config", file]))
    assert result.exit_code == 0 and file.name in result.stderr, result.output
    assert set(pd.read_csv(project.out / "tests.csv")["alpha"]) == {0.2}
    assert project.results().config.style.digits == 5
    assert project.results().scores.equals(before) and not project.new_fits()


def test_stored_results_keep_their_convention_unless_the_config_names_another(project, reliab):
    keys = {"metrics": ["coverage"], "datasets": [project.dataset("a")]}
    project.run(**keys, convention="mulan")
    assert reliab("tables", "--config", project.config(**keys)).exit_code == 0
    assert project.results().config.convention == "mulan"
    assert reliab("tables", "--config", project.config(**keys, convention="scikit-learn")).exit_code == 2


def test_tables_refuses_a_config_of_other_scores(project, reliab):
    project.run()
    result = reliab("tables", "--config", project.config(seed=4))
    assert result.exit_code == 2 and "in 'seed', which changes the scores" in result.stderr


@pytest.mark.parametrize(
    ("keys", "code", "message"),
    [({"table": {"digits": 2}}, 2, "Did you mean 'tables'?"), ({"seed": 4}, 0, "now differs in 'seed'")],
)
def test_tables_says_why_an_edited_config_is_not_applied(project, reliab, keys, code, message):
    project.run(metrics=["coverage"])
    project.config(metrics=["coverage"], **keys)
    os.utime(project.out / "run.json", (0, 0))
    result = reliab("tables", project.out)
    assert result.exit_code == code and message in result.stderr

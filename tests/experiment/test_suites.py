"""Runs against a small suite, which is built here as the shipped ones are."""

import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from reliab_cli import InputError, compare, load_dataset, run_experiment
from reliab_cli.experiment.config import suites
from reliab_cli.experiment.config.ad_hoc import ad_hoc_experiment
from reliab_cli.experiment.config.file import load_experiment
from reliab_cli.experiment.execution.backends import Resources
from reliab_cli.experiment.plan import Plan, select
from reliab_cli.experiment.restyle import restyled
from reliab_cli.experiment.runner import Run
from reliab_cli.experiment.store.baselines import StoredBaseline, read_stored, write_stored
from reliab_cli.experiment.store.results import read_results
from reliab_cli.methods.registry import METHODS
from reliab_cli.metrics.outcome import CONVENTIONS
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.drift import find_drift
from reliab_cli.report.render.markdown import to_markdown
from reliab_cli.report.tables.fit_log import timing_tables
from reliab_cli.report.tables.suite import leaderboard_tables
from reliab_cli.reproduction.paper_report import make_report

BUILDER = Path(__file__).parents[2] / "data" / "suites" / "build.py"
SETS, BASELINES = ["emotions", "yeast"], ["mlknn", "llsf"]
METRICS = ["average_precision", "coverage", "micro_f1"]
MINE = {"name": "mine", "method": "stand_ins:Ridge"}
DEFINITION = f"""
task = "multilabel"
title = "Toy"
seed = 0
cpu_minutes = 10
baselines = {json.dumps(BASELINES)}
metrics = ["one_error", "ranking_loss", "macro_f1", {json.dumps(METRICS)[1:]}
protocol = {{ kind = "cv", folds = 2 }}
informed = {{ llsf = ["yeast"] }}
"""


def build(suite, dataset, out):
    return runpy.run_path(str(BUILDER))["build"](suite, dataset, out, resources=Resources(0))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    experiment = load_experiment({"datasets": SETS, "methods": BASELINES, "protocol": {"folds": 2}})
    plan = Plan(experiment, select(experiment.config), None, print)
    pins = "".join(
        f'datasets.{data.name} = {{ data = "{data.fingerprint()}", splits = "{splits}" }}\n'
        for group, planner in plan.planners()
        for data, splits in [(planner.data, planner.splits_hash())]
    )
    (folder / "suites" / "toy").mkdir(parents=True)
    (folder / "suites" / "toy" / "suite.toml").write_text(DEFINITION + pins)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(suites, "SUITE_DIR", folder / "suites")
        for name in SETS:
            assert build(suites.find_suite("toy"), name, folder) == BASELINES
    return folder


@pytest.fixture
def toy(built, project, tmp_path, monkeypatch):
    """The suite, in a copy that a test may edit."""
    monkeypatch.setattr(suites, "SUITE_DIR", shutil.copytree(built / "suites", tmp_path / "suites"))
    return suites.find_suite("toy")


def run(only=(), out="out", refit=False, **keys):
    config = {"suite": "toy", "metrics": METRICS, **keys}
    run_experiment(config, only=only, out=out, refit=refit, jobs=0)
    return read_results(Path(out))


def fitted(results):
    return {(task.dataset, task.method) for task in results.run.tasks if not task.stored}


def edit(suite, dataset, method, **changes):
    stored = read_stored(suite, dataset)
    stored.cells[method] = stored.cells[method].model_copy(update=changes)
    write_stored(stored, suite, dataset)


def unfinish(suite, dataset, method):
    edit(suite, dataset, method, **vars(StoredBaseline(revision=1)))


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_only_the_users_method_is_fitted_and_the_scores_are_those_of_fitting_all(toy, convention):
    results = run(methods=[MINE], convention=convention)
    assert fitted(results) == {(name, "mine") for name in SETS}
    assert results.config.control == "mine"
    plain = {"datasets": SETS, "methods": [MINE, *BASELINES], "protocol": {"folds": 2}}
    expected = run_experiment(plain | {"metrics": METRICS, "convention": convention}, out="plain", jobs=0)
    pd.testing.assert_frame_equal(results.scores, expected, check_exact=True)


def test_the_command_prints_a_leaderboard_and_says_what_was_stored(toy, reliab):
    done = reliab("run", "--suite", "Toy", "-m", "stand_ins:Ridge", "--jobs", 0)
    assert done.exit_code == 0 and "4 baseline results stored with the suite; 4 fits" in done.stderr
    folder = Path("results", "toy")
    means = pd.read_csv(folder / "summary.csv").query("metric == 'micro_f1'")
    ranks = means.pivot(index="dataset", columns="method", values="mean").rank(axis=1, ascending=False).mean()
    (row,) = (line for line in done.stdout.splitlines() if line.startswith("| LLSF"))
    assert f"{ranks['llsf']:.2f}" in row.split("|")[-2]
    for text in (done.stdout, (folder / "tables/scores.md").read_text(encoding="utf-8")):
        assert "From this run: Ridge. The others are stored with the suite toy." in text
        assert "informed by yeast." in text
    tasks = json.loads((folder / "run.json").read_text())["tasks"]
    assert {(task["method"], task.get("stored")) for task in tasks} == {
        ("Ridge", None),
        *((method, True) for method in BASELINES),
    }
    assert "tables/leaderboard" in (folder / "experiments.tex").read_text(encoding="utf-8")
    shutil.rmtree(toy.folder)  # results open without their suite
    assert reliab("tables", folder).stdout == done.stdout


def test_stored_times_stand_apart_from_the_users(toy):
    own, stored = timing_tables(make_report(run(methods=[MINE]))._analysis)
    assert (own.header[1:], stored.header[1:]) == (["mine"], ["ML-kNN", "LLSF"])
    assert "In all 4 fits" in own.notes[0]


def test_the_leaderboard_loads_no_data(toy, monkeypatch):
    monkeypatch.setattr("reliab_cli.experiment.plan.load_dataset", pytest.fail)
    results = run()
    assert len(results.scores) == 2 * 2 * 2 * len(METRICS) and not fitted(results)
    assert results.run.datasets["yeast"].instances == 2417
    assert "All scores are stored with the suite toy." in make_report(results).markdown


@pytest.mark.parametrize(
    ("only", "keys", "datasets", "methods"),
    [
        (["emotions"], {}, ["emotions"], ["mine", *BASELINES]),
        (["llsf"], {}, SETS, ["mine", "llsf"]),
        (["yeast", "llsf"], {}, ["yeast"], ["mine", "llsf"]),
        (["mine"], {}, SETS, ["mine", *BASELINES]),
        (["llsf"], {"tests": {"pairs": [["mine", "mlknn"]]}}, SETS, ["mine", *BASELINES]),
    ],
)
def test_only_picks_sets_and_baselines(toy, only, keys, datasets, methods):
    results = run(only, methods=[MINE], **keys)
    assert (results.config.dataset_names, results.config.method_names) == (datasets, methods)
    assert len(results.scores) == len(datasets) * len(methods) * 2 * len(METRICS)


def test_a_narrower_run_sets_aside_the_users_scores_but_not_stored_ones(toy):
    run()
    run(["emotions"], methods=[MINE])
    assert not Path("out/earlier").exists()
    run(["yeast"], methods=[MINE])
    assert fitted(read_results(Path("out/earlier/1"))) == {("emotions", "mine")}


def test_the_baselines_are_fitted_on_the_users_own_sets(toy, project):
    results = run(["emotions", "a"], datasets=[project.dataset("a")])
    assert fitted(results) == {("a", method) for method in BASELINES}
    assert "From this run: ML-kNN and LLSF on a." in make_report(results).markdown


def test_renewing_the_users_own_set_keeps_the_suite(toy, project):
    keys = {"datasets": [project.dataset("a")], "methods": [MINE]}
    whole, renewed = run(**keys), run(["a"], **keys)
    assert renewed.scores.equals(whole.scores) and {*renewed.scores["dataset"]} == {"a", *SETS}
    assert renewed.config.title == "Toy" and not Path("out/earlier").exists()


def test_a_suites_report_does_not_judge_the_papers(toy):
    config = {"datasets": ["emotions"], "methods": ["br"], "metrics": METRICS, "protocol": {"folds": 2}}
    run_experiment(config | {"convention": "mulan"}, out="plain", jobs=0)
    assert "tables/published.md" in make_report(read_results(Path("plain"))).files
    assert (
        "tables/published.md" not in make_report(run(["emotions"], methods=["br"], convention="mulan")).files
    )


def test_a_listed_baseline_stays_stored_and_a_variant_is_fitted(toy):
    variant = {"name": "knn-3", "method": "mlknn", "params": {"n_neighbors": 3}}
    results = run(["emotions"], methods=["LLSF", variant, {"name": "mlknn", "sweep": {"n_neighbors": [3]}}])
    assert results.config.method_names == ["LLSF", "knn-3", "mlknn"]
    assert fitted(results) == {("emotions", "knn-3")} and len(results.sweeps) == len(METRICS)


def test_other_arrays_under_a_sets_name_get_no_stored_score(toy, capsys):
    data = load_dataset("emotions")
    X = data.X.copy()
    X[0, 0] += 1e-9
    given = {"emotions": replace(data, X=X), "yeast": load_dataset("yeast")}
    result = compare(given, {"kNN": KNeighborsClassifier()}, suite="toy", jobs=0)
    assert result._results.from_suite == {("yeast", method) for method in BASELINES}
    assert "the arrays of emotions are not the suite's" in capsys.readouterr().err


def test_a_set_that_loses_rare_labels_gets_no_stored_score(toy, reliab):
    done = reliab("run", "--suite", "toy", "--min-label-count", 100, "--jobs", 0, "--out", "out")
    results = read_results(Path("out"))
    assert results.run.datasets["yeast"].labels == 13 and "arrays of yeast are not the suite's" in done.stderr
    assert results.from_suite == {("emotions", method) for method in BASELINES}


def test_other_splits_get_no_stored_score(toy, capsys):
    results = run(groups={"g": {"datasets": ["emotions"], "protocol": {"stratify": True}}})
    assert results.run.datasets["emotions"].unlike_suite == "splits"
    assert fitted(results) == {("emotions", method) for method in BASELINES}
    assert "the splits of emotions are not the suite's" in capsys.readouterr().err


def test_scores_of_an_earlier_revision_are_never_shown(toy, monkeypatch, capsys, built):
    run()
    monkeypatch.setitem(METHODS, "llsf", METHODS["llsf"]._replace(revision=2))
    assert set(run().scores["method"]) == {"mlknn"}
    assert "no current scores of llsf on emotions and yeast. Add --refit" in capsys.readouterr().err
    assert fitted(run(["emotions"], methods=[MINE])) == {("emotions", "mine"), ("emotions", "llsf")}
    assert build(toy, "emotions", built) == ["llsf"] and build(toy, "emotions", built) == []
    assert run(["emotions"], "again").run.origins["emotions"]["llsf"].revision == 2


def test_an_unfinished_cell_stays_in_the_tests_and_ranks_last(toy):
    for method in BASELINES:
        unfinish(toy, "yeast", method)
    unfinish(toy, "emotions", "llsf")
    keys = {
        "tests": {"per_dataset": "paired-t", "rope": 0.01},
        "tables": {"marks": True, "ranks": True, "second": True},
    }
    report = make_report(run(methods=[MINE], **keys))
    assert np.isfinite(report.summary["mean"]).all() and len(report.summary) == 3 * len(METRICS)
    tests = report.tests
    assert set(tests["datasets"]) == {2} and set(tests["left_out"]) == {""}
    assert set(tests.query("test == 'mean-rank' and method == 'llsf'")["statistic"]) == {(3 + 2.5) / 2}
    assert set(report.per_dataset_tests.query("other == 'llsf'")["outcome"]) == {"win"}
    text = to_markdown(report.tables)
    assert "not finished (2.5) ●" in text and "∞" not in text
    assert "Not finished within 10 CPU minutes a fit: ML-kNN on yeast; LLSF on emotions and yeast." in text
    assert all("ranks last" in " ".join(table.notes) for table in report.tables)


def test_a_fit_past_the_limit_is_stored_as_unfinished(toy, tmp_path):
    (toy.folder / "yeast.json").unlink()
    build(replace(toy, cpu_minutes=1e-5), "yeast", tmp_path)
    assert set(run().unfinished) == {("yeast", method) for method in BASELINES}


def test_nothing_is_stored_from_other_data_than_is_pinned(toy, tmp_path):
    (toy.folder / "yeast.json").unlink()
    with pytest.raises(InputError, match=r"not what suite\.toml pins"):
        build(replace(toy, datasets={"yeast": toy.datasets["emotions"]}), "yeast", tmp_path)
    assert read_stored(toy, "yeast") is None


def test_a_refit_shows_its_own_scores_and_reports_a_stored_one_that_differs(toy, reliab):
    scores = read_stored(toy, "emotions").cells["llsf"].scores
    right = scores["mulan"]["micro_f1"][1]
    scores["mulan"]["micro_f1"][1] += 0.2
    edit(toy, "emotions", "llsf", scores=scores)
    unfinish(toy, "yeast", "mlknn")
    run(out="results/toy")
    done = reliab("run", "--suite", "toy", "--refit", "--jobs", 0, "--out", "results/toy")
    assert done.exit_code == 0 and "36 rows compared, 1 drifted result" in done.stdout
    assert f"{right:.4f} against {right + 0.2:.4f} in repeat 0, fold 1" in done.stdout
    results = read_results(Path("results/toy"))
    assert results.from_suite == set(results.unfinished) == {("yeast", "mlknn")}
    assert len(fitted(results)) == 3 and right in results.scores["value"].tolist()
    stored = run(out="results/toy")
    assert not fitted(stored) and fitted(read_results(Path("results/toy/earlier/1"))) == fitted(results)
    assert find_drift(stored, stored).n_rows == 0


def test_a_look_at_the_leaderboard_has_a_folder_of_its_own(toy):
    names = [ad_hoc_experiment((), methods, suite="toy").name for methods in ((), ["br"])]
    assert names == ["toy-baselines", "toy"]


def test_a_metric_that_is_not_stored_takes_a_refit(toy):
    with pytest.raises(InputError, match=r"does not store the metric 'precision_at_7'.*--refit"):
        run(metrics=["precision_at_7"])
    assert len(run(["emotions"], metrics=["precision_at_7"], refit=True).scores) == 4


def test_scores_from_elsewhere_join_through_the_exported_splits(toy, reliab):
    assert reliab("splits", "--suite", "toy", "--only", "emotions", "-o", "theirs").exit_code == 0
    Y = load_dataset("emotions").Y
    for split in pd.read_csv("theirs/splits.csv").itertuples():
        rows = pd.read_csv(f"theirs/{split.test}")["row"] - 1
        np.savetxt(f"theirs/{split.scores}", Y[rows], delimiter=",")
    results = run(["emotions"], methods=[{"name": "oracle", "scores": "theirs"}])
    ranks = make_report(results).tests.query("test == 'mean-rank' and method == 'oracle'")
    assert ranks["statistic"].tolist() == [1, 1, 1]


def test_a_picked_run_can_be_restyled_by_its_config(toy):
    Path("study.toml").write_text(f'suite = "toy"\nmetrics = {json.dumps(METRICS)}\n[tables]\ndigits = 2\n')
    config = restyled(run(["yeast", "llsf"]), Path("study.toml")).config
    title = "Toy (1 of its 2 data sets, 1 of its 2 baselines)"
    assert (config.style.digits, config.title, config.method_names) == (2, title, ["llsf"])


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"suite": "toys"}, "no suite 'toys'. Did you mean 'toy'?"),
        ({"suite": True}, "no suite True"),
        ({"seed": 1}, "Leave out the seed 1, or the suite"),
        ({"protocol": {"folds": 10}}, "on 2-fold cross-validation"),
        ({"noise": {"kind": "add", "levels": [1]}}, "Leave out the noise"),
        ({"task": "multiview"}, "Leave out the task"),
        ({"methods": [{"name": "llsf", "method": "mine:Mine"}]}, "Give yours another name"),
        ({"methods": [{"name": "ML-kNN", "method": "mlknn", "cut": "micro_f1"}]}, "Give yours another name"),
        ({"methods": ["br", {"name": "x", "parms": {}}]}, "methods[2]: unknown key"),
        ({"methods": "br"}, "methods: should be a valid list"),
        ({"groups": {"g": 1}}, "groups.g: expected a table"),
    ],
)
def test_a_config_that_contradicts_its_suite_is_refused(toy, keys, said):
    with pytest.raises(InputError) as refusal:
        load_experiment({"suite": "toy", **keys})
    assert said in str(refusal.value)


def test_a_config_may_repeat_what_its_suite_says(toy):
    same = {"task": "Multilabel", "seed": 0, "protocol": {"folds": 2}, "datasets": ["Emotions"]}
    assert {*Run(load_experiment({"suite": "toy", **same})).stored} == {("Emotions", m) for m in BASELINES}


def test_a_file_under_a_sets_name_picks_nothing_and_does_not_pass_for_that_set(toy, project):
    text = make_report(run(datasets=[project.dataset("a") | {"name": "yeast"}])).markdown
    assert "on 2 data sets" in text and "The arrays of yeast are not those of the suite's" in text
    assert "informed" not in text


def test_stored_rows_outside_a_renewed_part_are_kept(toy):
    unfinish(toy, "yeast", "llsf")
    whole = run(datasets=SETS, methods=[MINE])
    part = run(["emotions"], datasets=SETS, methods=[MINE])
    assert part.scores.equals(whole.scores) and part.unfinished == whole.unfinished == {("yeast", "llsf"): 10}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--suite toy --only emotions --only yaest", "Did you mean 'yeast'?"),
        ("--suite toy --only emotions yeast", "would leave out yeast"),
        ("--suite toy --only flags", "the suite has no such data set"),
        ("--suite toy --folds 10", "Leave out the protocol"),
        ("--suite toy -m ndfs", "is a multi-view feature selector"),
        ("emotions -m br --refit", "Give --suite"),
    ],
)
def test_a_command_that_contradicts_its_suite_is_refused(toy, reliab, arguments, said):
    done = reliab("run", *arguments.split())
    assert done.exit_code == 2 and said in done.stderr and not Path("results").exists()


def test_a_selector_is_ranked_against_the_stored_ones(project, shared):
    config = {"suite": "multiview", "methods": ["stand_ins:Variance"]}
    run_experiment(config, only=["webkb", "random"], out="out", data_dir=shared / "data", jobs=0)
    results = read_results(Path("out"))
    assert fitted(results) == {("webkb", "Variance")}
    assert results.curves.groupby("method").size().to_dict() == {"Variance": 30, "random": 30}


def standard(only=(), **keys):
    return load_experiment({"suite": "standard", "datasets": ["emotions", "yeast", "medical"], **keys}, only)


def test_the_prior_is_shown_and_moves_no_rank_or_test():
    config = standard().config
    with_prior = Analysis(Run(standard()).suite_results())
    without = Analysis(Run(standard(config.ranked)).suite_results())
    assert {*config.method_names} - {*without.config.method_names} == {"prior"}
    assert config.title == without.config.title
    for metric, comparison in with_prior.comparisons[None].items():
        before = without.comparisons[None][metric]
        assert comparison.ranking == before.ranking and comparison.wilcoxon[:-1] == before.wilcoxon
    name, overall, *cells = leaderboard_tables(with_prior, "")[0].blocks[0].rows[-1]
    assert (name.text, overall.text) == ("Prior", "–") and all(float(cell.rank) >= 0 for cell in cells)


def test_the_prior_is_ranked_on_request_and_yields_its_name():
    assert "prior" not in standard(methods=["prior"]).config.ranked
    assert "prior" in standard(control="prior").config.ranked
    assert standard(tests={"ranked": ["br", "prior"]}).config.ranked == ["br", "prior"]
    config = standard(methods=[{"name": "prior", "scores": "mine"}]).config
    assert config.ranked == config.method_names and config.methods[0].scores == "mine"

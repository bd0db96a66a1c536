"""The shipped suites never change, and their stored scores are what today's code gives."""

import hashlib
import json
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from reliab_cli.datasets.catalogue.entries import find_entry
from reliab_cli.experiment.config.file import load_experiment
from reliab_cli.experiment.config.suites import SUITE_DIR, find_suite
from reliab_cli.experiment.plan import Plan, select
from reliab_cli.experiment.store.baselines import read_stored
from reliab_cli.experiment.store.results import read_results
from reliab_cli.methods.registry import METHODS
from reliab_cli.metrics.metric_registry import metric_names, score_multilabel
from reliab_cli.metrics.outcome import CONVENTIONS
from reliab_cli.tasks.task_registry import TASKS

ROOT = Path(__file__).resolve().parents[1]
SUITES = ["standard", "multiview", "multilabel-selection"]
REMEDY = "If the change is meant, raise the method's revision in methods/, and run `make suites`."


@cache
def refitting(name, dataset, data_dir=None):
    experiment = load_experiment({"suite": name, "metrics": find_suite(name).metrics}, [dataset])
    plan = Plan(experiment, select(experiment.config), data_dir, pytest.fail, refit=True)
    plan.make_jobs()
    return plan


read_once = cache(read_stored)


def assert_near(now, stored):
    for table in ("scores", "curves"):
        first, second = (
            np.array([row[-1 - (table == "curves")] for row in sorted(each[table])]) for each in (now, stored)
        )
        assert np.abs(first - second).mean() <= 0.002, REMEDY


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("standard", "03e53cf4b192e1fa"),
        ("multiview", "386c058366f1f7ae"),
        ("multilabel-selection", "f30e0b02f3c0e959"),
    ],
)
def test_the_sets_and_splits_are_those_that_papers_cite(name, digest):
    suite = find_suite(name)
    fixed = [suite.seed, suite.protocol.model_dump(exclude_none=True), suite.datasets]
    assert hashlib.sha256(json.dumps(fixed, sort_keys=True).encode()).hexdigest()[:16] == digest


@pytest.mark.parametrize(
    ("name", "dataset"),
    [("standard", "emotions"), ("standard", "yeast"), ("standard", "medical"), ("multiview", "mfeat")],
)
def test_the_bundled_copies_have_the_pinned_arrays_and_splits(name, dataset):
    experiment = load_experiment({"suite": name}, [dataset])
    plan = Plan(experiment, select(experiment.config), None, print)
    ((_, planner),) = plan.planners()
    found = {"data": planner.data.fingerprint(), "splits": planner.splits_hash()}
    assert found == find_suite(name).datasets[dataset]


@pytest.mark.parametrize("name", SUITES)
def test_a_stored_set_has_every_baseline_at_its_revision_with_every_metric(name):
    suite = find_suite(name)
    assert all(find_entry(dataset).available for dataset in suite.datasets)
    assert {*metric_names(TASKS[suite.task].metric_family)} - {*suite.metrics} <= {"mean_ap"}  # by --refit
    assert all({*sets} <= suite.datasets.keys() for sets in suite.informed.values())
    for dataset, hashes in suite.datasets.items():
        stored = read_stored(suite, dataset)
        assert stored.record.hash == hashes["data"]
        revisions = {method: cell.revision for method, cell in stored.cells.items()}
        assert revisions == {method: METHODS[method].revision for method in suite.baselines}, "`make suites`"
        for cell in (cell for cell in stored.cells.values() if cell.scores):
            rows = cell.rows(suite.metrics, "mulan")["scores"]
            assert len(rows) == suite.protocol.n_splits * len(suite.metrics)
            assert max(task.get("cpu", 0) for task in cell.tasks) <= 60 * suite.cpu_minutes + 1


@pytest.mark.parametrize("name", SUITES)
def test_every_set_of_a_suite_is_stored(name):
    suite = find_suite(name)
    assert {*suite.folder.glob("*.json*")} == {*map(suite.file, suite.datasets)}


def test_the_scores_take_at_most_five_megabytes():
    assert sum(path.stat().st_size for path in SUITE_DIR.rglob("*.json*")) <= 5_000_000


@pytest.mark.parametrize("method", find_suite("standard").baselines)
def test_a_classifier_still_gives_its_stored_scores(method):
    plan = refitting("standard", "emotions")
    (task, *_) = next(job for job in plan.jobs if job.method == method).fits
    arrays, _ = task.run()
    Y, metrics = task.source.data.Y[task.split.test], find_suite("standard").metrics
    for convention in CONVENTIONS:
        now = score_multilabel(Y, arrays["scores"], arrays["predictions"], metrics, convention)
        rows = plan.reuse.baselines["emotions", method].rows(metrics, convention)["scores"]
        gaps = [abs(now[name] - value) / max(value, 1) for _, fold, name, value in rows if fold == task.fold]
        # Another BLAS kernel moves none of these scores but GLOCAL's, whose descent is chaotic.
        assert np.mean(gaps) <= (0.05 if method == "glocal" else 0.002), REMEDY


@pytest.mark.parametrize("dataset", ["flags", "birds"])  # they have rows with every label, and with none
def test_stored_scores_hold_where_the_conventions_differ(shared, dataset):
    plan, metrics = refitting("standard", dataset, shared / "data"), find_suite("standard").metrics
    stored = plan.reuse.baselines[dataset, "mlknn"]
    job = next(job for job in plan.jobs if job.method == "mlknn")
    now = job.score([fit.run()[0] for fit in job.fits]).rows["scores"]
    expected = {row[:-1]: row[-1] for row in stored.rows(metrics, "skip-undefined")["scores"]}
    assert {row[:-1]: row[-1] for row in now} == pytest.approx(expected, abs=0.002), REMEDY
    assert stored.scores["skip-undefined"]["one_error"] != stored.scores["mulan"]["one_error"]


@pytest.mark.parametrize("method", find_suite("multiview").baselines)
def test_a_selector_still_gives_its_stored_scores(method):
    data_dir = ROOT.parent / "shared" / "data"
    dataset, data_dir = ("msrc-v1", data_dir) if data_dir.is_dir() else ("mfeat", None)  # a tenth of the time
    plan = refitting("multiview", dataset, data_dir)
    job = next(job for job in plan.jobs if job.method == method)
    now = job.score([task.run()[0] for task in job.fits]).rows
    stored = plan.reuse.baselines[dataset, method].rows(find_suite("multiview").metrics, "mulan")
    assert_near(now, stored)


@pytest.mark.parametrize("method", find_suite("multilabel-selection").baselines)
def test_a_label_selector_still_gives_its_stored_scores(method):
    plan = refitting("multilabel-selection", "emotions")
    job = next(job for job in plan.jobs if job.method == method)
    now = job.score([fit.run()[0] for fit in job.fits]).rows
    metrics = find_suite("multilabel-selection").metrics
    assert_near(now, plan.reuse.baselines["emotions", method].rows(metrics, "skip-undefined"))


def test_the_selection_suite_has_the_standard_suites_folds_and_its_prior():
    suite, standard = find_suite("multilabel-selection"), find_suite("standard")
    assert suite.datasets == standard.datasets
    for dataset, convention in product(suite.datasets, CONVENTIONS):
        ours = read_once(suite, dataset).cells["no-features"].rows(suite.metrics, convention)["scores"]
        prior = read_once(standard, dataset).cells["prior"].rows(suite.metrics, convention)["scores"]
        np.testing.assert_allclose([row[-1] for row in ours], [row[-1] for row in prior], atol=1e-9)


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_a_stored_curve_averages_to_the_score_of_its_convention(convention):
    suite = find_suite("multilabel-selection")
    for cell in read_once(suite, "birds").cells.values():  # some of its rows have no label
        for metric in suite.metrics:
            rows = cell.rows([metric], convention)
            curve, scores = [row[2] for row in rows["curves"]], [row[-1] for row in rows["scores"]]
            assert len(curve) == 20 and np.mean(curve) == pytest.approx(np.mean(scores), abs=1e-6)


def test_the_selectors_stored_scores_are_those_of_the_committed_experiment():
    suite, scores = find_suite("multiview"), read_results(ROOT / "results" / "multiview-fair").scores
    means = scores.query("metric == 'acc'").groupby(["dataset", "method"])["value"].mean()
    stored = {name: found for name in means.index.levels[0] if (found := read_stored(suite, name))}
    gaps = [
        abs(np.mean(cell.scores["mulan"]["acc"]) - means[name, method])
        for name, found in stored.items()
        for method, cell in found.cells.items()
    ]
    assert gaps and max(gaps) <= 0.02

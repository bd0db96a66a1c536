import json
import shutil
import socket

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, hamming_loss, label_ranking_loss

from reliab_cli.experiment.config.file import load_experiment
from reliab_cli.experiment.execution.backends import Resources
from reliab_cli.experiment.execution.schedule import make_bundles, next_bundle
from reliab_cli.experiment.runner import Run, run_experiment
from reliab_cli.experiment.store.fit_cache import Cache
from reliab_cli.tasks.fits import Bundle
from reliab_cli.utils.errors import InputError


def stored(project):
    return [(project.out / name).read_bytes() for name in ("scores.csv", "run.json")]


def test_scores_are_those_of_a_fit_by_hand(project, reliab):
    methods = [project.method("m", params={"noise": 0})]
    scores = project.run(
        methods=methods, metrics=["ranking_loss", "hamming_loss"], per_label=True, convention="mulan"
    )
    reliab("splits", "--config", "study.toml", "-o", "splits")
    table = pd.read_csv("a.csv").to_numpy()
    X, Y = table[:, :4], table[:, 4:]
    f1 = []
    for fold in (0, 1):
        train, test = (
            pd.read_csv(f"splits/a/repeat0-fold{fold}-{p}.csv")["row"] - 1 for p in ("train", "test")
        )
        margins = X[test] @ np.linalg.solve(
            X[train].T @ X[train] + np.eye(4), X[train].T @ (2 * Y[train] - 1)
        )
        ours = scores.query("dataset == 'a' and fold == @fold")["value"]
        assert list(ours) == pytest.approx(
            [hamming_loss(Y[test], margins > 0), label_ranking_loss(Y[test], margins)]
        )
        f1.append(f1_score(Y[test], margins > 0, average=None))
    per_label = project.results().per_label.query("dataset == 'a' and metric == 'f1'")
    assert list(per_label["mean"]) == pytest.approx(np.mean(f1, axis=0))
    assert project.results().scores.equals(scores)


def test_a_second_run_fits_nothing_and_writes_the_same_bytes(project):
    project.run()
    assert len(project.new_fits()) == 8
    first = stored(project)
    project.run()
    assert not project.new_fits() and stored(project) == first


def test_more_metrics_another_convention_and_new_names_fit_nothing(project):
    before = project.run(convention="mulan")
    project.new_fits()
    after = project.run(
        methods=[project.method("=new")],
        metrics=["coverage", "micro_auc"],
        convention="scikit-learn",
        per_label=True,
    )
    assert not project.new_fits()
    assert set(project.results().scores["method"]) == {"=new"}
    mulan = before.query("method == 'weak' and metric == 'coverage'")["value"].to_numpy()
    assert (after.query("metric == 'coverage'")["value"].to_numpy() > 3 * mulan).all()


def test_only_changed_data_or_parameters_are_refitted(project):
    project.run()
    project.new_fits()
    project.write_data("b", 3)
    project.run()
    assert len(project.new_fits()) == 4
    project.run(methods=[project.method("weak"), project.method("strong", params={"alpha": 51})])
    assert len(project.new_fits()) == 4


def test_a_score_depends_on_nothing_else_in_the_config(project):
    whole = project.run(protocol={"kind": "holdout", "repeats": 4})
    part = project.run(
        file="other.toml",
        datasets=[{**project.dataset("b"), "name": "renamed"}],
        methods=[project.method("other", params={"alpha": 50})],
        protocol={"kind": "holdout", "repeats": 2},
    )
    assert list(part["value"]) == list(
        whole.query("dataset == 'b' and method == 'strong' and repeat < 2")["value"]
    )


def test_the_record_has_timings_and_choices_but_nothing_of_this_machine(project):
    absolute = {**project.dataset("a"), "path": str(project.folder / "a.csv")}
    project.run(datasets=[absolute])
    tasks = project.results().run.tasks
    assert all(task.peak_mb > 10 and task.chosen["rows"] == 20 for task in tasks)
    seeds = [task.chosen["seed"] for task in tasks]
    assert seeds[:2] == seeds[2:] and seeds[0] != seeds[1]
    text = (project.out / "run.json").read_text()
    assert str(project.folder.parent) not in text and f'"{socket.gethostname()}"' not in text


def test_only_renews_an_intersection_without_the_cache_or_the_other_data(project):
    project.run()
    true = (project.out / "scores.csv").read_text()
    pd.read_csv(project.out / "scores.csv").assign(value=-1.0).to_csv(project.out / "scores.csv", index=False)
    shutil.rmtree(project.out / "cache")
    (project.folder / "b.csv").unlink()
    project.new_fits()
    project.run(only=["a", "strong"])
    assert len(project.new_fits()) == 2
    lines = (project.out / "scores.csv").read_text().splitlines()[1:]
    assert [line for line in lines if not line.endswith(",-1.0")] == [
        line for line in true.splitlines() if line.startswith("a,strong,")
    ]
    assert (len(lines), len(project.results().run.tasks)) == (48, 8)
    assert list(project.results().run.datasets) == ["a", "b"]


def test_only_refuses_to_keep_rows_of_other_settings(project):
    project.run()
    before = stored(project)
    with pytest.raises(InputError, match="scores of strong on b from other settings"):
        project.run(only=["a"], seed=1)
    with pytest.raises(InputError, match="Did you mean 'weak'"):
        project.run(only=["waek"])
    assert stored(project) == before


def test_damaged_cache_entries_are_refitted(project):
    before = project.run()
    cut, flipped, empty, swapped, other, *_ = (project.out / "cache").glob("*.npz")
    cut.write_bytes(cut.read_bytes()[:-30])
    content = flipped.read_bytes()
    flipped.write_bytes(content[:100] + bytes([content[100] ^ 1]) + content[101:])
    empty.write_bytes(b"")
    swapped.write_bytes(other.read_bytes())
    project.new_fits()
    assert project.run().equals(before) and len(project.new_fits()) == 4


def test_a_failed_task_is_reported_and_the_others_finish(project, reliab):
    config = project.config(
        methods=[project.method("good"), project.method("bad", "Faulty")],
        datasets=[project.dataset("a")],
        metrics=["coverage"],
    )
    result = reliab("run", "--config", config, "--jobs", 0)
    assert result.exit_code == 1
    assert "Failed: bad on a, repeat 0, fold 0: OSError: cannot open" in result.stderr
    assert result.stderr.count("Failed: bad on a") == 1
    assert "(stand_ins.py, line " in result.stderr and "4/4 fits" in result.stderr
    assert "good" in result.stdout and (project.out / "summary.csv").exists()
    assert set(project.results().scores["method"]) == {"good"}
    assert "cannot open weights.bin" in project.results().run.failures[0].error
    project.new_fits()
    with pytest.raises(RuntimeError, match="2 fits failed"):
        run_experiment(config, jobs=0)
    assert project.new_fits() == ["Faulty"] * 2


def test_a_full_disk_stops_the_run_and_keeps_whole_cells(project, reliab, monkeypatch):
    undisturbed = project.run(out="undisturbed")
    with monkeypatch.context() as patch:

        def full_after_three_entries(descriptor):
            if len(list(project.out.glob("cache/*.npz"))) == 3:
                raise OSError(28, "No space left on device")

        patch.setattr("os.fsync", full_after_three_entries)
        result = reliab("run", "--config", "study.toml", "--jobs", 0)
    assert result.exit_code == 2 and "No space left on device" in result.stderr
    assert len(project.results().scores) == 12 and not list(project.out.rglob("*.partial"))
    project.new_fits()
    assert project.run().equals(undisturbed) and len(project.new_fits()) == 5


def test_a_second_run_in_the_folder_is_refused(project, reliab):
    with Run(load_experiment(project.config())).locked():
        result = reliab("run", "--config", "study.toml")
    assert result.exit_code == 2 and "Another run is writing" in result.stderr


def test_foreign_and_newer_results_are_not_overwritten(project):
    project.out.mkdir(parents=True)
    (project.out / "scores.csv").write_text("pupil,mark\nAda,1\n")
    with pytest.raises(InputError, match="must have the columns"):
        project.run()
    (project.out / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="has format 99"):
        project.run()
    assert "Ada" in (project.out / "scores.csv").read_text()


def test_a_dry_run_lists_what_is_cached(project, reliab):
    assert "8 fits, 0 cached" in reliab("run", "--config", project.config(), "--dry-run").stdout
    assert not project.out.exists() and not project.log()
    project.run(only="a")
    assert "8 fits, 4 cached, 4 to fit" in reliab("run", "--config", "study.toml", "--dry-run").stdout


def test_a_set_without_a_public_copy_is_recorded_and_the_rest_runs(project):
    assert set(project.run(datasets=["msra", project.dataset("a")])["dataset"]) == {"a"}
    assert project.results().unavailable == ["msra"]


def test_a_run_without_a_config(project, reliab):
    arguments = [
        "a.csv",
        "--labels",
        "x,y,z",
        "-m",
        "stand_ins:Ridge",
        "--folds",
        3,
        "--seed",
        4,
        "--jobs",
        0,
    ]
    assert reliab("run", *arguments).exit_code == 0
    expected = project.run(only=["a", "weak"], protocol={"folds": 3}, seed=4)
    assert list(pd.read_csv("results/a/scores.csv")["value"]) == pytest.approx(list(expected["value"]))


def test_related_methods_run_as_one_bundle_and_long_bundles_first(project):
    run = Run(load_experiment(project.config(methods=["clr", "br", "ecc"], datasets=[project.dataset("a")])))
    bundles = make_bundles((job, fit) for job in run.plan.jobs for fit in job.fits)
    assert [bundle.label for bundle in bundles] == ["ecc on a"] * 2 + ["br+clr on a"] * 2


def test_the_memory_budget():
    huge, large, small = (Bundle(str(size), bytes=size) for size in (20, 6, 3))
    assert next_bundle([huge, large, small], [], 10) is huge
    assert next_bundle([large, small], [huge], 10) is None
    assert next_bundle([huge, large, small], [large], 10) is small
    assert [Resources(memory=size).budget() for size in ("1.5G", "512 MiB", "2gb")] == [
        3 << 29,
        1 << 29,
        2 << 30,
    ]
    with pytest.raises(InputError, match="such as 8G"):
        Resources(memory="8")


def test_cache_entries_hold_the_test_rows_scores_and_predictions(project):
    project.run(only=["a", "weak"])
    run = Run(load_experiment("study.toml"))
    fit = run.plan.jobs[0].fits[0]
    arrays = Cache(project.out / "cache").load(fit.key).arrays
    assert np.array_equal(arrays["test"], fit.split.test)
    assert np.array_equal(arrays["predictions"], arrays["scores"] > 0)


def test_a_run_in_which_everything_fails_still_ends_in_order(project, reliab):
    result = reliab("run", "a.csv", "--labels", -3, "-m", "sklearn.naive_bayes:GaussianNB", "--jobs", 0)
    assert result.exit_code == 1 and "give it to br" in result.stderr


def test_a_folder_that_is_named_like_a_catalogue_set_gets_its_remedy(project, reliab):
    (project.folder / "views").mkdir()
    project.config(datasets=["views"], methods=["br"])
    assert 'write "./views"' in reliab("run", "--config", "study.toml").stderr

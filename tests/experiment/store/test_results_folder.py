"""Nothing of the user's is lost, and a folder's files agree at every moment."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reliab_cli.experiment.store.folder import SharedFolder
from reliab_cli.experiment.store.results import read_results

OLD_RESULTS = Path(__file__).parents[2] / "fixtures" / "format1" / "results"


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    return {path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def run(project, reliab):
    def run(*options, **keys):
        config = project.config(**{"datasets": [project.dataset("a")], "metrics": ["coverage"], **keys})
        result = reliab("run", "--config", config, "--jobs", 0, *options)
        assert result.exit_code == 0, result.output
        return result

    return run


def test_the_users_files_stay_or_are_moved_with_a_notice(project, run):
    beside = {
        "figures/cd-mine.pdf": "1",
        "figures/curves-roc.svg": "2",
        "curves.csv": "x,y\n",
        "sweeps.csv": "a\n",
    }
    in_the_way = {"tables/ranks.tex": "3", "tables/timings.tex": "4", "summary.csv": "5"}
    put(project.out, beside | in_the_way)
    said = run().stderr
    assert all((project.out / name).read_text() == text for name, text in beside.items())
    for name, text in in_the_way.items():
        assert (project.out / "earlier/1" / name).read_text() == text and name in said
        assert (project.out / name).read_text() != text
    assert "Moved" not in run().stderr and not (project.out / "earlier/2").exists()


def test_an_edited_table_is_kept_and_an_unneeded_one_removed(project, run):
    run()
    (project.out / "tables/scores.tex").write_text("polished")
    assert "tables/scores.tex" in run().stderr
    assert (project.out / "earlier/1/tables/scores.tex").read_text() == "polished"
    run(metrics=["micro_f1"])
    assert sorted(path.stem for path in project.out.glob("figures/cd-*")) == ["cd-micro_f1"] * 2
    assert not (project.out / "earlier/2").exists()


@pytest.mark.parametrize("change", [{"seed": 1}, {"protocol": {"folds": 3}}, {"methods": ["mlknn"]}, "data"])
def test_replaced_results_are_kept_where_tables_opens_them(project, reliab, change):
    before = project.run()
    if change == "data":
        project.write_data("b", 9)
    project.run(**({} if change == "data" else change))
    assert read_results(project.out / "earlier/1").scores.equals(before)
    assert not project.results().scores.equals(before)


def test_replacing_is_told_and_adding_replaces_nothing(project, run, reliab):
    first = run(methods=[project.method("weak")]).stdout
    assert "earlier" not in run().stderr and not (project.out / "earlier").exists()
    both = run().stdout
    assert str(Path("earlier/1")) in run(seed=3).stderr
    assert reliab("tables", project.out / "earlier/1").stdout == both != first


def test_an_interrupted_run_leaves_no_table_of_other_scores(project, run, reliab, monkeypatch):
    run()

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("reliab_cli.experiment.runner.make_bundles", interrupt)
    assert reliab("run", "--config", project.config(seed=5), "--jobs", 0).exit_code == 130
    assert project.results().scores.empty
    assert not [
        *project.out.glob("tables/*"),
        *project.out.glob("figures/*"),
        *project.out.glob("summary.csv"),
    ]


def test_a_folder_without_a_record_rebuilds_and_loses_nothing(tmp_path, reliab):
    folder = shutil.copytree(OLD_RESULTS, tmp_path / "old")
    put(folder, {"tables/scores.tex": "edited", "tables/scores.md": "old", "figures/cd-mine.pdf": "mine"})
    before = contents(folder)
    assert reliab("tables", folder).exit_code == 0
    assert before <= contents(folder) and (folder / "figures/cd-mine.pdf").exists()
    assert "tabular" in (folder / "tables/scores.tex").read_text()


def test_a_report_is_drawn_again_only_if_something_has_changed(project, run, monkeypatch):
    first = run().stdout
    with monkeypatch.context() as patch:
        patch.delattr("reliab_cli.reproduction.paper_report.make_report")
        assert run().stdout == first
    (project.out / "report.html").unlink()
    assert run().stdout == first and (project.out / "report.html").exists()


def test_splits_keep_the_users_files(project, reliab):
    put(project.folder, {"out/a/labels.csv": "mine"})
    for _ in range(2):
        assert reliab("splits", "--config", project.config(), "-o", "out", "--with-data").exit_code == 0
    assert [path.read_text() for path in Path("out/earlier").rglob("*.csv")] == ["mine"]


def test_a_record_cannot_reach_out_of_its_folder(tmp_path):
    folder = SharedFolder(tmp_path / "results", print)
    folder.publish({"a": b"1"})
    put(tmp_path, {"outside": "1"})
    record = json.loads((folder.path / "written.json").read_text())
    record["files"] |= dict.fromkeys(["../outside", str(tmp_path / "outside")], record["files"]["a"])
    (folder.path / "written.json").write_text(json.dumps(record))
    folder.publish({})
    assert (tmp_path / "outside").exists() and not (folder.path / "a").exists()


NAMES = st.sampled_from(["a", "b", "t/c", "t/d"])


@given(st.lists(st.tuples(st.sets(NAMES), st.sets(NAMES)), max_size=4))
def test_whatever_the_user_wrote_last_survives_any_publishing(tmp_path_factory, rounds):
    folder, theirs = tmp_path_factory.mktemp("shared"), set()
    for step, (edited, published) in enumerate(rounds):
        theirs -= {(folder / name).read_bytes() for name in edited if (folder / name).exists()}
        put(folder, {name: f"user {name} {step}" for name in edited})
        theirs |= {f"user {name} {step}".encode() for name in edited}
        ours = {name: f"ours {name} {step}".encode() for name in published}
        SharedFolder(folder, lambda text: None).publish(ours)
        assert all((folder / name).read_bytes() == content for name, content in ours.items())
        assert {text for text in contents(folder) if text.startswith((b"user", b"ours"))} == theirs | {
            *ours.values()
        }


def test_the_scores_of_a_method_that_now_fails_are_kept(project):
    before = project.run()
    Path("stand_ins.py").write_text(Path("stand_ins.py").read_text().replace("np.eye", "np.eyee"))
    with pytest.raises(RuntimeError):
        project.run()
    assert project.results().scores.empty and read_results(project.out / "earlier/1").scores.equals(before)
    assert not (project.out / "earlier/2").exists()


def test_points_that_leave_a_sweep_are_kept(project):
    for alphas, n_earlier in (([1, 2], 0), ([1, 2, 3], 0), ([3], 1)):
        project.run(methods=[project.method("m", sweep={"alpha": alphas})], metrics=["coverage"])
        assert len(list(project.out.glob("earlier/*"))) == n_earlier
    assert len(read_results(project.out / "earlier/1").sweeps) == 2 * 3

import numpy as np
import pandas as pd
import pytest

from reliab_cli.utils.errors import InputError


@pytest.fixture
def views(project):
    """The first view's two columns tell three classes apart; the second view is faint noise."""
    random = np.random.default_rng(0)
    classes = np.repeat([0, 1, 2], 10)
    centres = np.array([[10, 0], [0, 10], [-10, -10]])
    pd.DataFrame(centres[classes] + random.normal(0, 0.1, (30, 2))).add_prefix("s").assign(
        kind=classes
    ).to_csv("signal.csv", index=False)
    pd.DataFrame(random.normal(0, 0.1, (30, 3))).add_prefix("n").to_csv("noise.csv", index=False)
    return {
        "task": "multiview",
        "datasets": [{"name": "v", "path": ["signal.csv", "noise.csv"], "labels": "kind"}],
    }


def test_the_paper_protocol_picks_a_setting_by_acc(project, views):
    protocol = {"kind": "paper", "repeats": 3, "counts": [2, 3, 50]}
    tuned = project.method("tuned", "Variance", grid={"sign": [-1, 1]})
    scores = project.run(**views, methods=[tuned], protocol=protocol)
    assert list(scores["repeat"]) == [0, 0, 1, 1, 2, 2] and list(scores["value"]) == pytest.approx([1] * 6)
    results = project.results()
    assert [(task.chosen, task.picked) for task in results.run.tasks] == [
        ({"sign": -1}, False),
        ({"sign": 1}, True),
    ]
    assert list(results.curves["n_features"]) == [2, 2, 3, 3]
    assert project.new_fits() == ["Variance[2,3]3"] * 2
    # A setting is a task of its own, so a wider grid fits only what is new.
    project.run(**views, methods=[{**tuned, "grid": {"sign": [-1, 1, 2]}}], protocol=protocol)
    assert len(project.new_fits()) == 1


def test_a_cell_is_the_mean_of_its_curve(project, views):
    scores = project.run(
        **views, methods=["random", "laplacian"], protocol={"repeats": 4, "counts": [1, 2, 4]}
    )
    cells = scores.groupby(["method", "metric"])["value"].mean()
    assert list(cells) == pytest.approx(
        list(project.results().curves.groupby(["method", "metric"])["mean"].mean())
    )
    assert scores.query("method == 'random' and metric == 'nmi'")["value"].nunique() > 1


def test_views_without_classes_are_refused(project, views):
    with pytest.raises(InputError, match="reliab select"):
        project.run(task="multiview", datasets=[{"path": ["noise.csv"]}], methods=["random"], protocol={})


def test_shares_of_the_features_are_counts(project, views):
    by_share = project.run(**views, methods=["laplacian"], protocol={"repeats": 2, "ratios": [0.01, 0.5, 1]})
    assert by_share.equals(
        project.run(**views, methods=["laplacian"], protocol={"repeats": 2, "counts": [1, 3, 5]})
    )


@pytest.mark.parametrize(
    "text", ["feature\n2\n1\n5\n", "2\n1\n5\n", "2,1,5\n", "Rank;Feature\n1;2\n2;1\n3;5\n"]
)
def test_a_ranking_made_elsewhere_counts_from_one(project, views, text):
    (project.folder / "matlab").mkdir()
    (project.folder / "matlab" / "V.csv").write_text(text)
    own = {"name": "rand", "function": "sklearn.metrics:adjusted_rand_score", "higher_is_better": True}
    keys = {"protocol": {"repeats": 2, "counts": [1, 2]}, "metrics": ["ari", own]}
    project.run(**views, **keys, methods=[{"name": "theirs", "rankings": "matlab"}])
    curves = project.results().curves.set_index(["metric", "n_features"])["mean"]
    assert curves["ari", 2] == 1 and list(curves["rand"]) == pytest.approx(list(curves["ari"]))
    assert not project.results().run.tasks


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("feature\n0\n1\n", "line 2: 0 is no feature. Count them from 1 to 5"),
        ("feature\n3\n3\n", "line 3: feature 3 is ranked twice"),
        ("feature\n3\n", "ranks 1 features, but the protocol selects up to 2"),
    ],
)
def test_a_faulty_ranking_is_refused(project, views, text, message):
    (project.folder / "v.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        project.run(**views, methods=[{"name": "theirs", "rankings": "."}], protocol={"counts": [2]})


def test_the_task_can_be_named_where_no_method_tells_it(project, views, reliab):
    arguments = ["signal.csv", "--labels", "kind", "-m", "stand_ins:Variance", "--jobs", 0]
    assert reliab("run", *arguments).exit_code == 2
    assert "| ACC ↑" in reliab("run", *arguments, "--task", "multiview").stdout


def test_the_table_of_select_is_a_ranking_even_if_features_are_named_by_numbers(project, views, reliab):
    project.folder.joinpath("ranked").mkdir()
    files = views["datasets"][0]["path"]
    assert (
        reliab("select", *files, "--labels", "kind", "-m", "spec", "-k", 3, "-o", "ranked/v.csv").exit_code
        == 0
    )
    table = pd.read_csv("ranked/v.csv")
    table.assign(feature=[5, 4, 3])[::-1].to_csv("ranked/v.csv", index=False)
    methods = [{"name": "file", "rankings": "ranked"}, "spec"]
    scores = project.run(**views, methods=methods, protocol={"repeats": 2, "counts": [1, 3]})
    assert list(scores.query("method == 'file'")["value"]) == list(scores.query("method == 'spec'")["value"])

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import loadmat, savemat

from reliab_cli.tasks.answers import Answer
from reliab_cli.utils.errors import InputError


@pytest.fixture
def outside(project, reliab):
    """Writes a perfect method's score files, each changed by `edit`, and runs the config."""
    keys = {
        "methods": [{"name": "matlab", "scores": "splits"}],
        "datasets": [project.dataset("a")],
        "metrics": ["hamming_loss", "ranking_loss"],
    }
    assert reliab("splits", "--config", project.config(**keys), "-o", "splits", "--with-data").exit_code == 0
    labels = pd.read_csv("splits/a/labels.csv")

    def run(edit, **options):
        for split in pd.read_csv("splits/splits.csv").itertuples():
            rows = pd.read_csv(Path("splits", split.test))["row"]
            truth = labels.iloc[rows - 1].reset_index(drop=True)
            table = pd.concat([rows, truth, (0.1 + 0.8 * truth).add_suffix("_score")], axis=1)
            edit(table).to_csv(Path("splits", split.scores), **{"index": False} | options)
        return project.run(**keys)

    return run


@pytest.mark.parametrize(
    ("edit", "options"),
    [
        (lambda table: table, {}),
        (lambda table: table.rename(columns=lambda name: name.replace("_", " ")), {}),
        (lambda table: table.iloc[::-1, ::-1], {}),
        (lambda table: table.rename(columns=str.upper), {"sep": ";", "decimal": ","}),
        (lambda table: table.filter(like="_score"), {"header": False}),
        (lambda table: table.filter(like="_score").set_axis(list("xyz"), axis=1), {}),
        (lambda table: table.assign(x_score=table["x_score"] * 3 - 0.3), {}),
        (lambda table: table.assign(z=2 * table["z"] - 1, y=table["y"] == 1), {}),
        (lambda table: table.filter(like="_score") * 9 - 4, {}),
        (lambda table: table.filter(like="_score").T * 9 - 4, {"header": False}),
        (lambda table: 2 * table[list("xyz")].T - 1, {"header": False, "sep": " "}),
        (lambda table: table.filter(like="_score").set_axis(["V1", "V2", "V3"], axis=1), {"index": True}),
        (lambda table: table.filter(like="_score").set_axis(range(3), axis=1), {"index": True}),
        (lambda table: table, {"index": True}),
    ],
)
def test_score_files_are_read_in_every_form(outside, edit, options):
    assert list(outside(edit, **options)["value"]) == [0] * 4


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda table: table.rename(columns=lambda name: name.replace("_score", "_p")), "column 'x_p'"),
        (lambda table: table[1:], "has 19 rows, but this split has 20"),
        (lambda table: table.assign(row=table["row"] - 1), "counted from 1"),
        (lambda table: table.drop(columns="y_score"), "lacks the column 'y_score'"),
        (lambda table: table.assign(z=2), "line 2: column 'z' is '2', but a prediction must be 0 or 1"),
        (lambda table: table.filter(like="_score") * 9, "neither probabilities nor margins"),
        (lambda table: table.assign(x_score=np.nan), "needs a number"),
    ],
)
def test_faulty_score_files_are_refused(outside, edit, message):
    with pytest.raises(InputError, match=message):
        outside(edit)


def test_a_regression_on_0_and_1_does_not_pass_for_margins():
    random = np.random.default_rng(0)
    fitted = random.normal(0.2, 0.25, size=(50, 6))
    assert Answer(fitted, None).decisions(0.2) is None
    np.testing.assert_array_equal(Answer(2 * fitted - 1, None).decisions(0.2), fitted > 0.5)


@pytest.fixture
def in_matlab(project, reliab):
    """Writes each split's .mat answer from its true labels (labels × rows, ±1), and runs the config."""

    def run(answer, **keys):
        keys = {
            "methods": [{"name": "matlab", "scores": "splits"}],
            "datasets": [project.dataset("a")],
            "metrics": ["hamming_loss", "ranking_loss"],
        } | keys
        assert (
            reliab("splits", "--config", project.config(**keys), "-o", "splits", "--format", "mat").exit_code
            == 0
        )
        table = pd.read_csv("a.csv").to_numpy()
        for split in pd.read_csv("splits/splits.csv").itertuples():
            given = loadmat(Path("splits", split.input))
            train, test = (table[given[name].ravel().astype(int) - 1] for name in ("train_rows", "test_rows"))
            np.testing.assert_array_equal(given["train_target"], 2 * train[:, 4:].T - 1)
            np.testing.assert_array_equal(given["test_data"], test[:, :4])
            assert "test_target" not in given and given["seed"] == split.seed
            savemat(Path("splits", split.scores), answer(2 * test[:, 4:].T - 1))
        return project.run(**keys)["value"].dropna()

    return run


@pytest.mark.parametrize(
    "answer",
    [
        lambda truth: {"Outputs": truth + 5, "Pre_Labels": truth},
        lambda truth: {"Outputs": truth.T + 5, "Pre_Labels": truth.T > 0},
        lambda truth: {"outputs": truth.astype(np.int8), "Pre_labels": sparse.csc_array(truth > 0)},
        lambda truth: {"Outputs": 7 * truth, "time": 3},
    ],
)
def test_mat_answers_are_read_in_every_form(in_matlab, answer):
    assert list(in_matlab(answer)) == [0] * 4


def test_a_square_answer_is_read_like_those_of_the_other_splits(in_matlab):
    scores = in_matlab(lambda truth: {"Outputs": truth.T, "Pre_Labels": truth.T}, protocol={"folds": 12})
    assert set(scores) == {0}  # the folds have 3 or 4 rows, and there are 3 labels


def test_metrics_that_rank_need_no_threshold(in_matlab):
    assert list(in_matlab(lambda truth: {"Outputs": truth + 5}, metrics=["ranking_loss"])) == [0, 0]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda truth: {"scores": truth}, "no variable Outputs, but holds scores"),
        (lambda truth: {"Outputs": truth[1:]}, "is 2 × 20, but this split has 3 labels and 20 test rows"),
        (lambda truth: {"Outputs": truth * np.nan}, "NaN for label 1 of test row 1"),
        (lambda truth: {"Outputs": truth * 1j}, "no matrix of real numbers"),
        (lambda truth: {"Outputs": truth, "Pre_Labels": truth * 0 + 0.5}, "Pre_Labels holds 0.5"),
    ],
)
def test_faulty_mat_answers_are_refused(in_matlab, answer, message):
    with pytest.raises(InputError, match=message):
        in_matlab(answer)


def test_octaves_own_format_and_two_files_for_a_split_are_refused(project, in_matlab):
    in_matlab(lambda truth: {"Outputs": truth})
    Path("splits/a/repeat0-fold0-scores.mat").write_text("# Created by Octave 7.3.0\n# name: Outputs\n")
    with pytest.raises(InputError, match="-v7"):
        project.run(methods=[{"name": "matlab", "scores": "splits"}])
    Path("splits/a/repeat0-fold0-scores.csv").touch()
    with pytest.raises(InputError, match="Remove one"):
        project.run(methods=[{"name": "matlab", "scores": "splits"}])


@pytest.mark.parametrize("kept", ["csv", "mat"])
def test_scores_of_an_earlier_export_are_refused_and_then_set_aside(project, reliab, in_matlab, kept):
    in_matlab(lambda truth: {"Outputs": truth})
    export = "splits", "--config", "study.toml", "-o", "splits", "--format", "mat"
    assert "Moved" not in reliab(*export).output
    for path in Path("splits/a").glob("*.csv") if kept == "mat" else ():
        path.unlink()
    with pytest.raises(InputError, match=f"{kept} lists other test rows"):
        project.run(methods=[{"name": "matlab", "scores": "splits"}], datasets=[project.dataset("a")], seed=1)
    assert "whose splits have changed" in reliab(*export).output
    assert [path.parts[1] for path in Path("splits").rglob("*-scores.mat")] == ["earlier", "earlier"]


@pytest.mark.parametrize("kept", ["csv", "mat"])
def test_scores_learnt_under_another_kind_of_noise_are_refused(project, reliab, kept):
    keys = {"methods": [{"name": "matlab", "scores": "splits"}], "datasets": [project.dataset("a")]}
    masked, flipped = ({"kind": kind, "levels": [0.3]} for kind in ("mask", "flip"))
    reliab("splits", "--config", project.config(**keys, noise=masked), "-o", "splits", "--format", "mat")
    for split in pd.read_csv("splits/splits.csv").itertuples():
        savemat(Path("splits", split.scores), {"Outputs": np.full((3, 20), 0.5)})
        if kept == "mat":
            Path("splits", split.train).unlink()
    assert len(project.run(**keys, noise=masked))
    with pytest.raises(InputError, match=f"{kept} lists other training labels"):
        project.run(**keys, noise=flipped)


def test_the_exported_data_is_the_data(project, outside):
    exported = pd.read_csv("splits/a/features.csv").join(pd.read_csv("splits/a/labels.csv"))
    assert exported.equals(pd.read_csv("a.csv"))
    with pytest.raises(InputError, match=r"There is no .*repeat0-fold0-scores\.csv"):
        project.run(methods=[{"name": "matlab", "scores": "splits"}])


def test_texts_and_ids_are_exported_as_they_are(project, reliab):
    rows = pd.read_csv("a.csv").assign(key=[f"k{row}" for row in range(40)], note=["so good", "no good"] * 20)
    rows.to_csv("a.csv", index=False)
    dataset = {"path": "a.csv", "labels": list("xyz"), "id": "key", "text": "note"}
    assert (
        reliab("splits", "--config", project.config(datasets=[dataset]), "-o", "s", "--with-data").exit_code
        == 0
    )
    assert pd.read_csv("s/a/texts.csv").equals(rows[["key", "note"]])
    assert list(pd.read_csv("s/a/features.csv")) == ["f1", "f2", "f3", "f4"]

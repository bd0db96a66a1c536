from pathlib import Path

import numpy as np
import pandas as pd
import pytest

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
            edit(table).to_csv(Path("splits", split.scores), index=False, **options)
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
        (lambda table: table.assign(z=-1), "line 2: column 'z' is '-1', but a prediction must be 0 or 1"),
        (lambda table: table.filter(like="_score") * 9, "must be probabilities"),
        (lambda table: table.assign(x_score=np.nan), "needs a number"),
    ],
)
def test_faulty_score_files_are_refused(outside, edit, message):
    with pytest.raises(InputError, match=message):
        outside(edit)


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

"""`predict` with a model that answers by shortlists: each row's tags, best first, and their scores."""

import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse

from reliab_cli import InputError, fit_model, load_model
from reliab_cli.cli.main import main
from reliab_cli.pipeline.decisions import joined_tags

pytestmark = [pytest.mark.usefixtures("scratch"), pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.fixture
def models(notes_model, make_notes):
    """The same model with a column for each label, and with lists. The second is stored, beside new rows."""
    wide = replace(load_model(notes_model), label_names=("bog", "deep;dark", "=frog"), card=None)
    replace(wide, has_many_labels=True).save("many.reliab")
    make_notes(30, seed=1).to_csv("new.csv", index=False)
    return wide, load_model("many.reliab")


def expected_lists(wide, **options):
    """Each row's scores by tag, best first, from the table with a column for each label."""
    return [
        dict(
            sorted(
                ((name, row[f"{name}_score"]) for name in wide.label_names if row[name]),
                key=lambda pair: -pair[1],
            )
        )
        for row in wide.predict("new.csv", **options).to_dict("records")
    ]


@pytest.mark.parametrize(
    "options", [{}, {"top_k": 2}, {"top_k": 100}, {"threshold": 0.2}, {"threshold": 2}, {"at_least": 2}]
)
def test_the_lists_say_what_the_columns_say(models, options):
    table, expected = models[1].predict("new.csv", tags=True, **options), expected_lists(models[0], **options)
    assert list(table) == ["id", "tags", "scores"]
    assert table["tags"].tolist() == [";".join(row) for row in expected]
    scores = [[float(each) for each in cell.split(";") if each] for cell in table["scores"]]
    assert scores == [list(row.values()) for row in expected]


def test_precision_and_explanations(notes_model, make_notes):
    wide, rows = load_model(notes_model), make_notes(30, seed=1)
    rows.loc[0, ["note", "depth", "wind", "soil"]] = "zzz", np.nan, np.nan, "rock"
    options = {"precision": 0.9, "explain": True, "tags": True}
    table, expected = (m.predict(rows, **options) for m in (replace(wide, has_many_labels=True), wide))
    assert list(table) == ["id", "tags", "scores", "review", "explanation"]
    assert table["review"].tolist() == expected["review"].tolist()
    assert table.loc[0, ["tags", "review"]].tolist() == ["", 1]
    for name, separator in (("tags", ";"), ("explanation", "; ")):
        assert [separator.join(sorted(cell.split(separator))) for cell in table[name]] == [*expected[name]]


@pytest.mark.parametrize("option", ["top_k", "at_least"])
def test_more_than_the_shortlist_is_refused(models, option):
    with pytest.raises(InputError, match=r"is 101, but .* only the best 100"):
        models[1].predict("new.csv", **{option: 101})


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "xlsx", "parquet", "jsonl", "json"])
def test_each_format_is_written_and_replaced(models, reliab, suffix):
    out, expected = f"out.{suffix}", expected_lists(models[0])
    for options in (["--explain", "--top-k", "3"], ["--threshold", "0.9"], []):
        result = reliab("predict", "many.reliab", "new.csv", "-o", out, *options)
        assert result.exit_code == 0, result.output
    if "json" in suffix:
        text = Path(out).read_text()
        records = json.loads(text) if suffix == "json" else map(json.loads, text.splitlines())
        assert [(row["tags"], row["scores"]) for row in records] == [(list(row), row) for row in expected]
    else:
        read = {"xlsx": pd.read_excel, "parquet": pd.read_parquet, "csv": pd.read_csv}
        tags = read.get(suffix, pd.read_table)(out)["tags"].fillna("").tolist()
        guard = "" if suffix in ("xlsx", "parquet") else "'"
        assert tags == [guard * (list(row)[:1] == ["=frog"]) + ";".join(row) for row in expected]


@pytest.mark.parametrize(
    "text",
    [
        "id,tags,scores\na,bog;frog,0.9\n",
        "id,tags,scores\na,bog;frog,0.5;0.9\n",
        "id,tags,scores\na,bog,3\n",
        "id,tags,scores,note\na,bog,0.9,checked\n",
        "id,tags,scores,review\na,bog,0.9,done\n",
        "who,tags,scores\nme,bog,0.9\nme,bog,0.8\n",
        '{"tags": ["bog", "frog"], "scores": {"bog": 0.9}}\n',
    ],
)
def test_a_changed_table_is_kept(models, reliab, text):
    Path("out.csv").write_text(text)
    assert reliab("predict", "many.reliab", "new.csv", "-o", "out.csv").exit_code == 2
    assert Path("out.csv").read_text() == text


def test_standard_input(models):
    lines = pd.read_csv("new.csv").to_json(orient="records", lines=True)
    result = CliRunner().invoke(main, ["predict", "many.reliab", "-", "--explain"], input=lines)
    records = list(map(json.loads, result.stdout.splitlines()))
    for record, row in zip(records, expected_lists(models[0]), strict=True):
        assert list(record) == ["id", "tags", "scores", "explanation"]
        assert record["tags"] == list(record["explanation"]) == list(row)
        assert record["scores"] == pytest.approx(row)


def test_no_table_of_all_scores_is_made(monkeypatch):
    monkeypatch.setattr("reliab_cli.pipeline.fitted_pipeline._BLOCK_CELLS", 50_000)
    random, n_rows, n_labels = np.random.default_rng(0), 3000, 900
    model = fit_model((random.random((20, 2)), random.random((20, n_labels)) < 0.3), "prior", folds=0)
    tracemalloc.start()
    table = replace(model, has_many_labels=True).predict(np.zeros((n_rows, 2)), top_k=2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(table) == n_rows
    assert peak < 8 * n_rows * n_labels


def test_tags_are_joined_from_a_sparse_table_too():
    decided = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]], bool)
    assert joined_tags(decided, "abc") == joined_tags(sparse.csr_array(decided), "abc") == ["a;c", "", "b"]

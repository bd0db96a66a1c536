"""The tables and plots that commands write: their formats, and which existing files they may replace."""

import gzip
import json
import re
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape

from reliab_cli import fit_model
from reliab_cli.utils import table_files
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.output_files import check_model_path

IDS = ["-Xq3", "007", "=1+1", "1e5", "#N/A", "a\x01b", 'é,"x"', "'q", "a\u2028b", "@home", "1.50", "NA x"]
LABELS = ["=sum", "a;b"]
SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".json", ".csv.gz", ".jsonl.xz", ".out"]
READING = ("--labels", -2, "--id", "key")
COMMANDS = {
    "predict": ("predict", "model", "rows.csv"),
    "importance": ("importance", "rows.csv", *READING, "-m", "lp"),
    "select": ("select", "one.csv", "two.csv", "-m", "laplacian", "-k", 2),
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    X = np.random.default_rng(0).normal(size=(len(IDS), 2))
    rows = pd.DataFrame({"key": IDS, "x": X[:, 0], "y": X[:, 1]})
    rows[LABELS] = (X + np.random.default_rng(1).normal(size=X.shape) > 0).astype(int)
    rows.to_csv(folder / "rows.csv", index=False)
    rows[["x"]].to_csv(folder / "one.csv", index=False)
    rows[["y"]].to_csv(folder / "two.csv", index=False)
    model = fit_model((folder / "rows.csv", {"labels": -2, "id": "key"}), "mlknn")
    model.save(folder / "model")
    return folder, model.predict(folder / "rows.csv")


@pytest.fixture(autouse=True)
def expected(prepared, tmp_path, monkeypatch):
    """The predictions for rows.csv, which come in several blocks."""
    shutil.copytree(prepared[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("reliab_cli.pipeline.predicting._BLOCK_ROWS", 5)
    return prepared[1]


@pytest.fixture
def write(reliab):
    def write(command, out, *options):
        result = reliab(*COMMANDS[command], "-o", out, *options)
        assert result.exit_code == 0, result.output
        return result

    return write


@pytest.fixture
def refused(reliab):
    def refused(command, out, *options):
        before = {path: path.read_bytes() for path in Path().iterdir()}
        result = reliab(*COMMANDS[command], "-o", out, *options)
        assert result.exit_code == 2 and before == {path: path.read_bytes() for path in Path().iterdir()}
        return result.stderr.splitlines()[-1]

    return refused


def test_parquet_holds_the_predictions_exactly(write, expected):
    assert "apostrophe" not in write("predict", "p.parquet").stderr
    found = pd.read_parquet("p.parquet")
    assert found["key"].tolist() == IDS and found.to_dict("list") == expected.to_dict("list")


def test_a_workbook_holds_text_and_numbers_and_no_formula(write, expected):
    write("predict", "p.xlsx", "--tags", "--top-k", 2)
    headings, *rows = openpyxl.load_workbook("p.xlsx").active.iter_rows()
    assert [(cell.value, cell.data_type) for cell in headings] == [
        (name, "s") for name in [*expected, "tags"]
    ]
    assert [unescape(row[0].value) for row in rows] == IDS
    assert {"".join(cell.data_type for cell in row) for row in rows} == {"snnnns"}
    assert rows[0][-1].value == "=sum;a;b"
    np.testing.assert_allclose(
        [[cell.value for cell in row[3:5]] for row in rows], expected.iloc[:, 3:], 1e-15
    )


def test_json_lines_hold_the_id_the_tags_and_the_scores(write, expected):
    write("predict", "p.jsonl"), write("predict", "p.json")
    records = [
        {
            "id": row["key"],
            "tags": [label for label in LABELS if row[label]],
            "scores": {label: row[f"{label}_score"] for label in LABELS},
        }
        for row in expected.to_dict("records")
    ]
    assert list(map(json.loads, Path("p.jsonl").read_text("utf-8").splitlines())) == records
    assert json.loads(Path("p.json").read_bytes()) == records


@pytest.mark.parametrize(("name", "separator"), [("p.csv", ","), ("p.TSV", "\t"), ("p.csv.gz", ",")])
@pytest.mark.parametrize("command", ["predict", "importance"])
def test_csv_guards_ids_and_says_so(write, command, name, separator):
    said = write(command, name).stderr
    assert "4 ids" in said and "'-Xq3'" in said and ".parquet" in said
    found = pd.read_csv(name, sep=separator, dtype=str, na_filter=False)["key"].tolist()
    assert found == [f"'{each}" if each[0] in "-='@" else each for each in IDS]


def test_standard_output_holds_the_table_alone(write):
    write("predict", "p.csv")
    for name in ["-", "/dev/stdout"]:
        result = write("predict", name)
        assert result.stdout_bytes == Path("p.csv").read_bytes() and "apostrophe" in result.stderr


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_output_replaces_its_own_kind_and_another_only_by_force(write, refused, suffix):
    Path(name := f"out{suffix}").touch()
    for command, other in zip(COMMANDS, ["importance", "select", "predict"], strict=True):
        write(command, name), write(command, name)
        assert "--force" in refused(other, name)
        write(other, name, "--force")


@pytest.mark.parametrize("command", COMMANDS)
def test_the_csv_that_earlier_releases_wrote_under_any_suffix_is_replaced(write, command):
    write(command, "out.csv")
    Path("out.csv").rename("out.xlsx")
    write(command, "out.xlsx")
    assert len(pd.read_excel("out.xlsx")) == (2 if command == "select" else len(IDS))


def test_predictions_with_other_options_are_replaced(write):
    for options in (["--tags"], ["--id", "x"], []):
        write("predict", "p.csv", *options)
    assert pd.read_csv("p.csv").columns[0] == "key"


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "content",
    [
        b"key,a,b\nr1,0,1\nr2,1,0\n",
        b"a,b\n0.0,1.0\n1.0,0.0\n",
        b"a,b\n0.25,0.75\n0.6,0.4\n",
        b"pupil,passed,passed_score\nAda,1,87\n",
        b'{"id": "r1", "tags": ["a"], "text": "mine"}\n',
        b"a,b\n",
        b"\n\nnotes",
        b"PK\x03\x04 cut off",
        gzip.compress(b"mine", mtime=0),
        bytes(range(256)),
    ],
)
def test_a_users_file_is_not_replaced(refused, command, content):
    Path("mine.csv").write_bytes(content)
    assert "mine.csv exists" in refused(command, "mine.csv")


@pytest.mark.parametrize("command", COMMANDS)
def test_an_output_to_which_the_user_has_added_is_not_replaced(write, refused, command):
    import pyarrow as pa
    import pyarrow.parquet as pq

    for name in ("last.csv", "first.csv", "sheet.xlsx", "column.xlsx", "more.parquet", "more.jsonl"):
        write(command, name)
        if name.endswith("csv"):
            frame = pd.read_csv(name, dtype=str)
            frame = frame.assign(note="ok") if name == "last.csv" else frame.assign(key="ok")
            frame.rename(columns={"key": "note"} if name == "first.csv" else {}).to_csv(name, index=False)
        elif name.endswith("xlsx"):
            book = openpyxl.load_workbook(name)
            (book.create_sheet() if name == "sheet.xlsx" else book.active)["H1"] = "note"
            book.save(name)
        elif name.endswith("parquet"):
            table = pq.read_table(name)
            pq.write_table(table.append_column("note", pa.array(["ok"] * len(table))), name)
        else:
            Path(name).write_bytes(Path(name).read_bytes()[:-2] + b', "note": "ok"}\n')
        assert "--force" in refused(command, name)


def test_predictions_with_the_users_own_tags_are_not_replaced(write, refused):
    write("predict", "p.csv")
    pd.read_csv("p.csv").assign(tags="=sum").to_csv("p.csv", index=False)
    assert "--force" in refused("predict", "p.csv", "--tags")


def test_degrees_that_look_like_labels_are_replaced_by_the_same_degrees(reliab):
    Path("single.csv").write_text("x,a,b\n1,0,1\n2,1,0\n3,0,1\n4,1,0\n")
    Path("copying.py").write_text("class Copy:\n    def fit_transform(self, X, Y):\n        return Y\n")
    for _ in range(2):
        result = reliab("importance", "single.csv", "--labels", -2, "-m", "copying:Copy", "-o", "d.csv")
        assert result.exit_code == 0 and Path("d.csv").read_text().startswith("a,b\n0.0,1.0\n")


def test_force_never_replaces_an_input(refused):
    Path("link.csv").symlink_to("rows.csv")
    for name in ("rows.csv", "link.csv", "model"):
        assert "one of the inputs" in refused("predict", name, "--force")


@pytest.mark.parametrize("name", ["p.xls", "p.arff", "p.py", "p.xlsx.gz", "p.csv.zip"])
def test_a_format_that_cannot_be_written_is_refused_before_anything_is_read(refused, name):
    Path("model").unlink()
    assert f"Cannot write {name}" in refused("predict", name, "--force")


def test_parquet_without_pyarrow_is_refused(refused, monkeypatch):
    monkeypatch.setattr(table_files, "find_spec", lambda name: None)
    assert "pip install pyarrow" in refused("select", "p.parquet")


@pytest.mark.parametrize("command", ["predict", "importance"])
@pytest.mark.parametrize(("limit", "value"), [("ROWS", len(IDS)), ("COLUMNS", 2), ("CHARACTERS", 6)])
def test_excels_limits_are_named_and_the_old_workbook_stays(
    write, refused, monkeypatch, command, limit, value
):
    write(command, "p.xlsx")
    monkeypatch.setattr(table_files, f"EXCEL_{limit}", value)
    assert re.search(f"{limit.lower()} that fit into an Excel", refused(command, "p.xlsx"))


@pytest.mark.parametrize("name", ["plot.pdf", "plot.svg"])
def test_a_plot_replaces_only_such_a_plot(write, refused, name):
    from matplotlib.figure import Figure

    Figure().savefig(name)
    assert f"{name} exists" in refused("importance", "d.csv", "--plot", name)
    write("importance", "d.csv", "--plot", name, "--force")
    write("importance", "d.csv", "--plot", name)


def test_a_model_replaces_only_a_model(write):
    check_model_path(Path("model"))
    for model in (Path(__file__).parents[1] / "fixtures").rglob("*.reliab"):
        check_model_path(model)
    write("predict", "book.xlsx")
    for name in ("book.xlsx", "rows.csv"):
        other = Path(name).rename("other")
        with pytest.raises(InputError, match="not a model"):
            check_model_path(other)
        check_model_path(other, force=True)

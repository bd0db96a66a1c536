"""Workbooks, Parquet files and objects in memory give what the same table gives as CSV."""

import gzip
import sys
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.objects import as_dataset
from reliab_cli.datasets.readers.spreadsheet import read_sheet
from reliab_cli.utils.errors import InputError

PONDS = pd.DataFrame(
    {
        "key": [7, 8, 90],
        "depth": [1.234, np.nan, 0.1],
        "bank": ["sand", "1,5", "clay"],
        "wet": [True, False, True],
        "day": pd.to_datetime(["2024-05-01", "2024-05-02", "2024-05-01"]),
        "note": ["NA", "two\nlines", None],
        "seen": ["frog;newt", None, "newt"],
    }
)
OPTIONS = {"labels": "seen", "id": "key", "text": "note"}
FIRST, SECOND = [2024 + 121 / 366, 5, 1, 2], [2024 + 122 / 366, 5, 2, 3]  # a Wednesday and a Thursday
X = [[1.234, 0, 0, 1, 1, *FIRST], [np.nan, 1, 0, 0, 0, *SECOND], [0.1, 0, 1, 0, 1, *FIRST]]


def save(frame, path, **options):
    if path.suffix == ".xlsx":
        frame.to_excel(path, index=False, **options)
    else:
        pytest.importorskip("pyarrow")
        frame.to_parquet(path, **options)
    return path


def check_ponds(data):
    assert_array_equal(data.X, X)
    assert (data.label_names, data.Y.tolist()) == (("frog", "newt"), [[1, 1], [0, 0], [0, 1]])
    assert (data.ids, data.texts) == (("7", "8", "90"), (("NA", "two\nlines", ""),))
    assert data.columns[-1].type == "date"


@pytest.mark.parametrize("name", ["x.xlsx", "x.parquet"])
def test_a_file_is_read_whole_packed_and_as_new_rows(tmp_path, write, name, load_features):
    path = save(PONDS, tmp_path / name)
    check_ponds(data := load_dataset(path, **OPTIONS))
    check_ponds(load_dataset(write(f"{name}.gz", gzip.compress(path.read_bytes())), **OPTIONS))
    assert_array_equal(load_features(path, data.columns), X)
    assert_array_equal(read_sheet(path).numbers(1), PONDS["depth"])


def test_a_dataframe_and_its_index():
    check_ponds(load_dataset(PONDS, **OPTIONS))
    lists = PONDS.assign(seen=[["newt", "frog"], [], {"newt"}]).astype(
        {"bank": "category", "depth": "Float64"}
    )
    check_ponds(load_dataset(lists.set_index("key"), **OPTIONS))


def test_lists_in_parquet_are_tags_or_vectors(tmp_path):
    frame = pd.DataFrame({"x": [[1.5, 2], [3, 4]], "seen": [["b", "a"], []], "hot": [[0, 1], [1, 1]]})
    path = save(frame.set_axis([5, 3]), tmp_path / "x.parquet")
    data = load_dataset(path, labels="seen", ignore="hot")
    assert (data.X.tolist(), data.label_names, data.Y.tolist()) == (
        [[1.5, 2], [3, 4]],
        ("a", "b"),
        [[1, 1], [0, 0]],
    )
    assert load_dataset(path, labels="hot", ignore="seen").Y.tolist() == [[0, 1], [1, 1]]


def test_a_workbook_as_people_lay_it_out(tmp_path, refusal):
    with pd.ExcelWriter(path := tmp_path / "x.xlsx") as writer:
        pd.DataFrame({"About": ["Counted in May"]}).to_excel(writer, sheet_name="Read me", index=False)
        PONDS.to_excel(writer, sheet_name="Ponds", index=False, startrow=3, startcol=2)
        writer.sheets["Ponds"]["C1"] = "Our ponds"
        writer.sheets["Ponds"]["Z900"].number_format = "0.0"
    check_ponds(data := load_dataset(path, **OPTIONS))
    assert "only the sheet 'Ponds'" in data.notes[0]
    book = openpyxl.load_workbook(path)
    book["Ponds"]["D6"] = "=1+1"
    book.save(path)
    assert "cell D6: the formulas were never calculated" in refusal(path, **OPTIONS)
    assert len(load_dataset(path, **OPTIONS, ignore="depth").Y) == 3
    book["Ponds"]["D6"] = "#DIV/0!"
    book.save(path)
    assert "x.xlsx, row 6: column 'depth' is '#DIV/0!'" in load_dataset(path, **OPTIONS).notes[0]


@pytest.mark.parametrize("name", ["x.xlsx", "x.parquet"])
def test_limits_and_damage(tmp_path, write, refusal, monkeypatch, name):
    path = save(pd.DataFrame({"a": range(30), "b": 0.5, "y": 1}), tmp_path / name)
    for limit, value in (("BYTES", 500), ("ROWS", 20), ("COLUMNS", 2), ("CELLS", 80)):
        with monkeypatch.context() as patch:
            patch.setenv(f"RELIAB_MAX_{limit}", str(value))
            assert f"RELIAB_MAX_{limit}" in refusal(path, labels=-1)
    content = path.read_bytes()
    assert "damaged" in refusal(write(name, content[: len(content) // 2]), labels=-1)
    assert "name it .csv" in refusal(write(name, "a,y\n1,0\n"), labels=-1)
    assert "is empty" in refusal(write(name, ""), labels=-1)
    assert "no such file" in refusal(tmp_path / f"absent-{name}", labels=-1)


@pytest.mark.parametrize("limit", ["BYTES", "ROWS", "CELLS"])
def test_a_workbook_that_unpacks_past_a_limit_is_never_held(tmp_path, refusal, monkeypatch, limit):
    path = save(PONDS, tmp_path / "x.xlsx")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", b"<row><c><v>1</v></c></row>" * 10**6)
    monkeypatch.setenv(f"RELIAB_MAX_{limit}", "5e5")
    refusal(tmp_path / "absent.xlsx")  # imports
    tracemalloc.start()
    message = refusal(path, **OPTIONS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert f"RELIAB_MAX_{limit}" in message and peak < 1e7


def test_parquet_without_pyarrow(write, refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install pyarrow" in refusal(write("x.parquet", "PAR1"), labels=-1)


A, B = np.array([[1.5, 0], [0, np.nan], [3, 4]]), np.array([[1, 0], [0, 1], [1, 1]])
FRAME = pd.DataFrame(np.hstack([A, B]), columns=list("abyz"))


@pytest.mark.parametrize(
    "value",
    [
        (A, B),
        (A.tolist(), B.tolist()),
        (A.astype(np.float32), 2 * B - 1),
        (sparse.coo_matrix(A), sparse.csr_matrix(B)),
        (FRAME[["a", "b"]], FRAME[["y", "z"]].astype(bool)),
        (A, [["y"], ["z"], ["z", "y"]]),
        (A, ["y", "z", "z;y"]),
        (A, pd.Series(["y", "z", "z|y"], name="tags")),
        (FRAME, {"labels": FRAME.columns[2:]}),
        {"data": FRAME, "labels": -2},
        load_dataset(FRAME, labels="y,z"),
    ],
)
def test_objects(value):
    data = as_dataset(value, "mine", "multilabel")
    assert_array_equal(data.X.toarray() if sparse.issparse(data.X) else data.X, A)
    assert_array_equal(data.Y, B)
    assert (data.name, data.X.dtype, data.Y.dtype) == ("mine", np.float64, bool)


def test_a_list_of_texts_is_a_column_of_text():
    assert as_dataset((["a frog", "a newt", ""], B), "mine").texts == (("a frog", "a newt", ""),)


def test_numbers_as_text_do_not_unsettle_real_ones(tmp_path):
    frame = pd.DataFrame({"real": [1.234, 2.5], "typed": ["1.550,29", "2.250"], "y": [0, 1]})
    for source in (frame, save(frame, tmp_path / "x.xlsx")):
        assert load_dataset(source, labels=-1).X.tolist() == [[1.234, 1550.29], [2.5, 2250]]


def test_views_and_names_as_objects():
    data = as_dataset(([A, FRAME[["y"]]], ["b", "a", "b"]), "mine")
    assert (data.view_sizes, data.classes.tolist(), data.class_names) == ((2, 1), [1, 0, 1], ("a", "b"))
    assert as_dataset((A, np.array([10, 9, 10])), "mine", "multiview").class_names == ("9", "10")
    assert as_dataset("emotions", None).name == "emotions"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ((A, B[:2]), "have 2 rows, but the features in X have 3"),
        ((A, B / 2), "Y, row 1: the label 'label1' is 0.5"),
        ((np.full((3, 2), np.inf), B), "infinite"),
        ((FRAME, {"label": -2}), "Did you mean 'labels'"),
        (FRAME, "does not say which columns are labels"),
        (7, "of type int"),
    ],
)
def test_wrong_objects(value, cause):
    with pytest.raises(InputError, match=cause):
        as_dataset(value, "mine")


@pytest.mark.parametrize(
    ("front", "labels"),
    [({"column": ["depth", "frog", "newt"], "meaning": "words"}, "frog,newt"), ({"About": ["May"]}, -2)],
)
def test_a_codebook_or_a_note_in_front_is_not_the_data(tmp_path, front, labels):
    with pd.ExcelWriter(path := tmp_path / "x.xlsx") as writer:
        pd.DataFrame(front).to_excel(writer, sheet_name="Front", index=False)
        pd.DataFrame({"depth": [1.5, 2], "frog": [1, 0], "newt": 1}).to_excel(writer, index=False)
    assert_array_equal(load_dataset(path, labels=labels).X, [[1.5], [2]])


def test_excels_carriage_return_is_a_line_break(tmp_path):
    path = save(PONDS.assign(note="two_x000D_\nlines"), tmp_path / "x.xlsx")
    assert set(load_dataset(path, **OPTIONS).texts[0]) == {"two\nlines"}


@pytest.mark.parametrize("cell", [["a" * 1000], {"tag": "a" * 1000}, [{"tags": ["a" * 1000]}]])
def test_texts_that_parquet_stores_once_count_in_every_row(tmp_path, refusal, monkeypatch, cell):
    path = save(pd.DataFrame({"depth": 1.0, "seen": [cell] * 200}), tmp_path / "x.parquet")
    monkeypatch.setenv("RELIAB_MAX_BYTES", "1e5")
    assert "200,000 unpacked bytes" in refusal(path, labels="seen")

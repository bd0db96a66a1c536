"""Each column gets one type, which a model stores and applies to new rows."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from reliab_cli import InputError, fit_model, load_dataset, load_model
from reliab_cli.datasets import cache
from reliab_cli.datasets.checks import checks_affecting_scores

N = 60
ROWS = np.arange(N)
NOISE = np.random.default_rng(0).normal(size=N).round(2)
TAGS = np.array(["a", "a;b", "b"])[np.random.default_rng(1).integers(3, size=N)]
DAYS = pd.date_range("2024-01-25", periods=N)
WORDS = ["moss", "fern", "reed", "otter", "heron", "bank", "pool"]


@pytest.fixture
def table(tmp_path):
    """Write a table of the given columns, a number and tags."""

    def table(name="x.csv", **columns):
        columns = {key: np.resize(np.array(cells, dtype=object), N) for key, cells in columns.items()}
        frame, path = pd.DataFrame({"x": NOISE, "tags": TAGS} | columns), tmp_path / name
        if path.suffix == ".jsonl":
            frame.to_json(path, orient="records", lines=True)
        elif path.suffix == ".xlsx":
            frame.to_excel(path, index=False)
        else:
            frame.to_csv(path, index=False)
        return path

    return table


TYPES = {
    "counter": ("row_no", ROWS + 7, "id"),
    "keys": ("ref", [f"N-{row}" for row in ROWS], "id"),
    "long keys": ("c", [str(10**18 + 7 * row) for row in ROWS], "id"),
    "named id": ("userId", ROWS * 37 % 101, "id"),
    "repeated ids": ("shop_id", ["s1", "s2", "s3"], "category"),
    "postcodes": ("c", ["02134", "10001", "94110"], "category"),
    "classes with spaces": ("c", ["Crime TV Shows", "Kids & Family", "TV Dramas"], "category"),
    "network codes": ("c", ["3G", "4G", "5G"], "category"),
    "versions": ("c", ["1.2.10", "1.3.11", "2.1.12"], "category"),
    "ticket numbers": ("c", [f"A/{row % 20}" if row % 3 else row % 20 for row in ROWS], "category"),
    "prose": ("c", [f"I saw {row} frogs, and a newt" for row in ROWS], "text"),
    "titles": ("c", [f"The {WORDS[row % 7]}{row}" for row in ROWS], "text"),
    "Chinese": ("c", [f"昨天报纸写了豆腐{row}" for row in ROWS], "text"),
    "lists": ("c", [", ".join(WORDS[row % 5 : row % 5 + 1 + row % 3]) for row in ROWS], "text"),
    "thousands": ("c", ["$1,200", "$950"], "number"),
    "timestamps": ("c", DAYS.strftime("%a %b %d 20:19:24 +0000 %Y"), "date"),
    "some empty vectors": ("c", ["[1.5, 2]", "[]", "[3, 4]"], "vector"),
    "prices": ("c", [f"${row}.50" for row in ROWS], "number"),
    "named postcodes": ("zip_code", [12134, 10001, 94110], "category"),
    "long postcodes": ("c", ["02134", "10001", "94110", "10001-1234"], "category"),
    "telephone numbers": ("c", [f"+4930{7919 * row + 10**7}" for row in ROWS], "id"),
    "a count of telephones": ("phone", [0, 1, 2], "number"),
    "hashes": ("_task_hash", ROWS * 7919 % 1009 - 500, "id"),
    "row names saved twice": ("Unnamed: 0", ROWS * 37 % 101, "id"),
    "an open-ended count": ("c", ["0", "1", "2", "3+"], "category"),
    "a scale with named ends": ("c", ["1 - Poor", "2", "3", "4", "5 - Great"], "category"),
    "seats": ("c", [f"{row % 9}{'ABCD'[row % 4]}" for row in range(36)], "category"),
    "seasons": ("c", ["2010-11", "2011-12", "2012-13"], "category"),
    "fixed times": ("c", ["09:00", "12:30"], "category"),
    "SMILES": ("c", ["CC(=O)O" * (1 + row % 6) + "N" * (row // 6) for row in ROWS], "text"),
    "URLs": ("c", [f"https://x.org/{'a' * row}" for row in ROWS], "id"),
    "compact dates": ("order_date", DAYS.strftime("%Y%m%d"), "date"),
    "months": ("c", ["03/2023", "11/2024", "Dec-2011", "0000-00-00"], "date"),
    "vectors": ("c", [str(np.array([row, 0.5])) for row in ROWS], "vector"),
}


@pytest.mark.parametrize(("name", "cells", "expected"), TYPES.values(), ids=TYPES)
def test_types(table, name, cells, expected):
    assert dict(load_dataset(table(**{name: cells}), labels="tags").column_types)[name] == expected


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%B %d, %Y",
        "%d-%b-%Y",
        "%Y/%m/%d",
        "%a, %d %b %Y",
        "%d%b%Y",
    ],
)
@pytest.mark.parametrize("time", ["", " 13:30:00+02:00", " 1:30 PM"])
def test_dates(table, form, time):
    data = load_dataset(table(day=DAYS.strftime(form + time)), labels="tags")
    expected = [2024 + (DAYS.day_of_year - 1) / 366, DAYS.month, DAYS.day, DAYS.day_of_week]
    assert_allclose(data.X[:, 1:].T, expected + [[13.5] * N] * bool(time))


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2024年2月29日", "2023年12月1日"], [2024 + 59 / 366, 2, 29, 3]),
        (
            [f"01/{month}/{year}" for year in (2023, 2024) for month in (*range(2, 13), 1)],
            [2023 + 31 / 366, 2, 1, 2],
        ),
        (["USD 4.50", "USD 7"], [4.5]),
        (["R$ 4.50", "R$ 7"], [4.5]),
        (["($1,204.50)", "$7.00"], [-1204.5]),
        (["(4.50)", "7.00"], [-4.5]),
        (["4.50-", "7.00"], [-4.5]),
        (["$1,204.50-", "$7.00"], [-1204.5]),
        ([f"{row + 1}.07-" for row in ROWS], [-1.07]),
        (["61,609", "950"], [61609]),  # the other column shows that the decimal mark is a point
        ([f"1:{minute} PM" for minute in range(30, 60)], [13.5]),
        ([pd.Timedelta(hours=25.5 + row) for row in ROWS], [25.5]),
        ([1.0, None], [1]),
    ],
)
def test_values(table, cells, first):
    X = load_dataset(table(c=cells), labels="tags").X
    assert_allclose(X[0, 1:], first)
    assert not np.isnan(X).any()


def test_the_order_of_day_and_month_is_never_guessed(table, refusal, write, load_features):
    def month(trained, cell):
        columns = load_dataset(table(day=trained), labels="tags").columns
        return load_features(write("n.csv", f"x,day\n1,{cell}\n"), columns)[0, 2]

    data = load_dataset(table(day=["01/02/2024", "03/04/2023"]), labels="tags")
    assert data.X[:2, 1:].tolist() == [[2024], [2023]] and "neither is used" in data.notes[0]
    assert "--date day" in refusal(table(day=["13/02/2024", "02/13/2024"]), labels="tags")
    assert [month(DAYS, cell) for cell in ("01.02.2024", "13/02/2024", "02/13/2024", "02/02/2024")] == [2] * 4
    for trained, cell in ((DAYS, "01/02/2024"), (["12/25/2024"], "25/12/2024")):
        with pytest.raises(InputError, match=r"line 2: column 'day' .* order of day and month"):
            month(trained, cell)


def test_a_percentage_keeps_its_scale(table, tmp_path, write, load_features):
    columns = load_dataset(table(share=["45%", "12.5%"]), labels="tags").columns
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["x", "share"])
    sheet.append([1, 0.07])
    sheet["B2"].number_format = "0.0%"
    book.save(tmp_path / "n.xlsx")
    assert load_features(tmp_path / "n.xlsx", columns).tolist() == [[1, 7]]
    with pytest.raises(InputError, match=r"'0\.07', which is not a number in '%'"):
        load_features(write("n.csv", "x,share\n1,0.07\n"), columns)
    sheet["B2"].number_format = "General"
    book.save(tmp_path / "n.xlsx")
    with pytest.raises(InputError, match="not a number in '%'"):
        load_features(tmp_path / "n.xlsx", columns)


def test_a_point_between_semicolons_needs_evidence(write, refusal, load_features):
    path = write("x.csv", "pay;y\n45.000;1\n980;0\n")
    assert "--number pay" in refusal(path, labels=-1)
    assert load_dataset(path, labels=-1, number="pay").X.tolist() == [[45000], [980]]
    for whole in (write("w.csv", "pay;y\n45;1\n980;0\n"), pd.DataFrame({"pay": [4.5, 9], "y": [0, 1]})):
        with pytest.raises(InputError, match="decimals or thousands"):
            load_features(path, load_dataset(whole, labels=-1).columns)


def test_a_table_as_pandas_writes_it_to_json(tmp_path):
    pd.DataFrame({"x": NOISE, "tags": TAGS}).to_json(tmp_path / "x.json")
    assert_array_equal(load_dataset(tmp_path / "x.json", labels="tags").X[:, 0], NOISE)


@pytest.mark.parametrize("name", ["x.csv", "x.jsonl", "x.xlsx"])
def test_units_ticks_and_codes(table, name):
    columns = {"length": ["90 min", "2 Seasons", "1 Season"], "ticked": ["yes", None], "one": [1, None]}
    data = load_dataset(table(name, **columns, region=["NA", "EU", "SA"]), labels="tags")
    assert data.feature_names[1:5] == ("length:min", "length:season", "ticked", "one")
    assert data.X[:3, 1:].tolist() == [[90, 0, 1, 1, 0, 1, 0], [0, 2, 0, 0, 1, 0, 0], [0, 1, 1, 1, 0, 0, 1]]


def test_a_rare_stray_word_needs_an_option(table, refusal):
    path = table(c=[*range(1, 9), "X"], day=[*DAYS.strftime("%F")[:29], "TBD"])
    assert "line 10: column 'c' is 'X'" in (message := refusal(path, labels="tags"))
    assert "--number c" in message and "--category c" in message
    assert "--date day" in refusal(path, labels="tags", number="c")
    data = load_dataset(path, labels="tags", number="c", date="day")
    assert np.isnan(data.X[:, 1:3]).sum(axis=0).tolist() == [6, 2]
    assert len(load_dataset(path, labels="tags", category="c", ignore="day").columns[1].values) == 9
    assert "Both --category and --number" in refusal(path, labels="tags", category="c", number="c")


def test_declared_types_are_kept(tmp_path):
    pytest.importorskip("pyarrow")
    vectors = [[0.5, row] if row else None for row in ROWS]
    frame = pd.DataFrame({"shop": pd.Categorical(ROWS % 3), "code": (ROWS % 4).astype(str), "v": vectors})
    frame.assign(x=NOISE, tags=TAGS).to_parquet(path := tmp_path / "x.parquet")
    frame.assign(shop=pd.Categorical((ROWS % 3).astype(str)), x=NOISE, tags=TAGS).to_parquet(
        tmp_path / "a.parquet"
    )
    arrow = pd.read_parquet(tmp_path / "a.parquet", dtype_backend="pyarrow")
    for source in (path, frame.assign(x=NOISE, tags=TAGS), arrow):
        data = load_dataset(source, labels="tags")
        assert [column.type for column in data.columns] == ["category", "category", "vector", "number"]
        assert_array_equal(data.X[:2, 7:9], [[np.nan, np.nan], [0.5, 1]])


def test_data_info_shows_the_types(table, reliab):
    path = table(ref=[f"N-{row}" for row in ROWS], who=["p", "q"], old=[1], tags=["a;b", "?", "a"])
    words = ("data", "info", path, "--labels", "tags", "--group", "who", "--ignore", "old")
    info = json.loads(reliab(*words, "--json").stdout)
    assert [column["type"] for column in info["columns"]] == ["number", "labels", "id", "group", "ignored"]
    assert info["unknown_labels"] == 40 and "id: 'ref'" in reliab(*words).stdout


def test_a_copy_of_a_label_is_refused_for_training(table, refusal, reliab):
    is_a = (TAGS != "b").astype(int)
    for leak in (
        np.where(is_a, 1, None),
        np.where(is_a, "Yes", "No"),
        np.where(is_a, "N", "Y"),
        is_a,
        1 - is_a,
        is_a.astype(bool),
    ):
        assert "'leak' equals the label 'a'" in refusal(path := table(leak=leak), labels="tags")
    assert "'leak' copies the label 'a'" in reliab("data", "info", path, "--labels", "tags").stderr
    assert "copies the" in checks_affecting_scores(load_dataset(path, labels="tags", number="leak"))[-1]
    assert not checks_affecting_scores(load_dataset(table(kind=TAGS), labels="tags", duplicates="split"))
    assert len(load_dataset(pd.read_csv(path)[:8], labels="tags").Y) == 8  # so few rows may agree by chance


def test_repeated_ids_never_pass_as_independent_rows(table, refusal):
    assert_array_equal(load_dataset(table(id=ROWS // 2), labels="tags").groups, ROWS // 2)
    mixed = [f"{'pP'[row % 2]}{row // 2}" for row in ROWS]
    assert_array_equal(load_dataset(table(who=mixed), labels="tags", id="who").groups, ROWS // 2)
    for ids in (ROWS // 2, [f"p{row // 2}" for row in ROWS]):
        assert "--group patient_id" in refusal(path := table(patient_id=ids), labels="tags")
        assert load_dataset(path, labels="tags", category="patient_id").X.shape[1] == 31


def test_ids_group_across_two_files_unless_they_count_rows(table):
    def groups(train, test):
        return load_dataset(table(key=train), test=table("t.csv", key=test), labels="tags", id="key").groups

    assert_array_equal(groups(ROWS, ROWS + 50), [*ROWS, *(ROWS + 50)])
    assert groups(ROWS + 1, ROWS + 1) is None


def test_shared_ids_and_copies_stay_together(table):
    data = load_dataset(table(key=ROWS // 2, who=(ROWS + 1) // 2 * (ROWS < 5)), labels="tags", id="key")
    assert_array_equal(data.groups, ROWS // 2)
    path = table(key=ROWS // 2, who=np.where(ROWS == 2, 1, ROWS))
    assert load_dataset(path, labels="tags", id="key", group="who").groups[:6].tolist() == [0, 0, 0, 0, 1, 1]
    path = table(x=NOISE[:20], z=NOISE[20:40])
    assert len(set(load_dataset(path, labels="tags").copies)) == 20
    assert load_dataset(path, labels="tags", duplicates="split").copies is None


@pytest.mark.parametrize("method", ["br-l2", "forest"])
def test_an_unseen_or_missing_category_is_not_the_commonest(method):
    who = np.where(ROWS % 2, "big", np.char.add("c", (ROWS % 10).astype(str)))
    model = fit_model(
        pd.DataFrame({"who": who, "tags": np.where(ROWS % 2, "bill", "other")}), method, labels="tags"
    )
    with pytest.warns(UserWarning, match="'who' is 'new'"):
        assert model.predict(pd.DataFrame({"who": ["big", "new", None]}))["bill"].tolist() == [1, 0, 0]


CELLS = {
    "price": ["2.900", "1.319,11", "4,250", "7", "0.125", "2.5", "", "?"],
    "kind": ["oak", "OAK", "elm", "1", "1.0", "NA", "new", ""],
    "day": ["03/04/2024", "25/12/2023", "2024-02-01", "May 3, 2020", ""],
    "length": ["90 min", "1.200 min", "2 Seasons", ""],
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schema")
    cells = {"price": ["1.319,11", "815,49", "4.250"], "kind": ["oak", "elm", "1", "ash"]}
    cells |= {"day": DAYS.strftime("%d/%m/%Y"), "length": ["90 min", "1 Season"], "tags": TAGS}
    pd.DataFrame({name: np.resize(each, N) for name, each in cells.items()}).to_csv(folder / "x.csv", sep=";")
    fit_model(load_dataset(folder / "x.csv", labels="tags"), "br-l2").save(folder / "m")
    return load_model(folder / "m"), folder


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=20, deadline=None)
@given(
    st.lists(
        st.fixed_dictionaries({name: st.sampled_from(each) for name, each in CELLS.items()}),
        min_size=2,
        max_size=4,
    ),
    st.sampled_from([";", ",", "\t", "jsonl", "frame"]),
)
def test_a_prediction_never_depends_on_the_other_rows(stored, rows, form):
    model, folder = stored

    def predict(rows):
        frame, path = (
            pd.DataFrame(rows).assign(other="x"),
            folder / ("n.jsonl" if form == "jsonl" else "n.csv"),
        )
        if form == "jsonl":
            frame.to_json(path, orient="records", lines=True)
        elif form != "frame":
            frame.to_csv(path, sep=form, index=False)
        return model.predict(frame if form == "frame" else path).to_numpy()

    assert_allclose(predict(rows), np.vstack([predict([row]) for row in rows]), atol=1e-12)


def test_the_model_keeps_the_notation(stored, load_features):
    model, folder = stored
    (folder / "n.csv").write_text("price;kind;day;length\n4.250;oak;03/04/2024;1 Season\n")
    assert load_features(folder / "n.csv", model.columns)[0, [0, 6, 7]].tolist() == [4250, 4, 3]
    (folder / "n.csv").write_text("price;kind;day;length\n4;oak;03/04/2024;3 kg\n")
    with pytest.raises(InputError, match="line 2: column 'length' is '3 kg'"):
        model.predict(folder / "n.csv")


def test_merged_cells_and_displayed_ids(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in (
        ["Ponds"],
        ["key", "a", "b", "tags"],
        [7, 1.5, None, "x;y"],
        [1234, 2, 3],
        [8, 4, 5, "#REF!"],
    ):
        sheet.append(row)
    for cells in ("A1:D1", "B3:C3", "D3:D4"):
        sheet.merge_cells(cells)
    sheet["A3"].number_format, sheet["A4"].number_format = "00000", '"P-"000'
    book.save(path := tmp_path / "x.xlsx")
    data = load_dataset(path, labels="tags", id="key")
    assert (data.ids, data.X.tolist()) == (("00007", "P-1234", "8"), [[1.5, 1.5], [2, 3], [4, 5]])
    assert data.Y.tolist() == data.observed.tolist() == [[1, 1], [1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("name", "line"),
    [("x.jsonl", '{"text": "a frog", "labels": ["a", "b"]}'), ("x.txt", "__label__a __label__b a frog")],
)
def test_formats_of_lines_and_their_limits(write, refusal, monkeypatch, name, line):
    path, options = write(name, f"{line}\n\n" * 30), {"labels": "labels", "text": "text"}
    data = load_dataset(path, **options)
    assert (data.texts, data.label_names) == ((("a frog",) * 30,), ("a", "b"))
    for limit, value in (("BYTES", 500), ("ROWS", 20), ("COLUMNS", 1), ("CELLS", 50)):
        with monkeypatch.context() as patch:
            patch.setenv(f"RELIAB_MAX_{limit}", str(value))
            assert f"RELIAB_MAX_{limit}" in refusal(path, **options)


def test_broken_json_lines_and_unlabelled_fasttext(write, refusal):
    assert "line 2: '{\"a\": 2,' is not JSON" in refusal(write("x.jsonl", '{"a": 1}\n{"a": 2,\n'), labels="a")
    model = fit_model(
        write("x.txt", "__label__a frog croaks\n__label__b __label__c newt swims\n" * 5), "br-l2"
    )
    assert model.predict(write("n.txt", "a newt, swims\nfrog\n"), tags=True)["tags"].tolist() == ["b;c", "a"]


def test_the_cache_drops_what_was_used_longest_ago(write, monkeypatch, tmp_path):
    monkeypatch.setenv("RELIAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "SMALLEST_CACHED", 0)
    folder, text = (
        tmp_path / "cache" / "parsed",
        "@relation 'x: -C 1'\n@attribute y real\n@attribute a real\n@data\n1,2\n",
    )
    load_dataset(write("a.arff", text))
    (first,) = folder.iterdir()
    (folder / "mine.npz").write_text("not ours")
    monkeypatch.setenv("RELIAB_MAX_CACHE_BYTES", str(1.5 * first.stat().st_size))
    load_dataset(write("b.arff", text))
    assert len(list(folder.iterdir())) == 2 and not first.exists() and (folder / "mine.npz").exists()

"""Tags, tables of labels, and the columns that are neither labels nor plain features."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from reliab_cli.datasets import cache
from reliab_cli.datasets.checks import check_data
from reliab_cli.datasets.loading import load_dataset

Y = [[1, 1, 0], [0, 1, 0], [0, 0, 0], [1, 0, 1], [0, 1, 1]]
TAGS = [["newt", "frog"], ["newt"], [], ["frog", "toad"], ["toad", "newt"]]
NAMES = ("frog", "newt", "toad")
FEATURES = "depth\n1.5\n2\n4.25\n8\n3\n"
NOTES = """key,who,note,day,depth,seen
007,ann,NA,1 May,1.250,frog;newt
-8,Bob,"two, with ""quotes""
and a line",2 May,2,newt
12345678901234567890,,,3 kg,4,
1e3,bob,"1,5",,8,toad;frog
"""
ROLES = {"labels": "seen", "id": "KEY", "group": "who", "text": "note", "ignore": ["day"]}


def as_csv(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def tagged(cells):
    return as_csv(["depth", "seen"], *((row * row, cell) for row, cell in enumerate(cells)))


@pytest.mark.parametrize(
    "spell",
    [
        *(separator.join for separator in (";", ",", "|", " ", "; ", ", ", "\n")),
        lambda tags: "".join(f"<{tag}>" for tag in tags),
        repr,
        json.dumps,
        lambda tags: repr(tuple(tags)),
        lambda tags: repr(set(tags)),
        lambda tags: str(np.array(tags)),
        lambda tags: f"[{', '.join(tags)}]",
        lambda tags: "".join(f"{tag};{tag};" for tag in tags) or "NA",
    ],
)
def test_ways_to_write_tags(write, spell):
    data = load_dataset(write("x.csv", tagged(map(spell, TAGS))), labels="seen")
    assert (data.label_names, data.feature_names, data.notes) == (NAMES, ("depth",), ())
    assert_array_equal(data.Y, Y)


@given(st.lists(st.sets(st.text("ab ,;'\"\\é😀[", min_size=1).map("<{}>".format)), min_size=1).filter(any))
def test_any_tag_survives_in_a_list(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "lists.csv"
    for spell in (repr, json.dumps):
        path.write_bytes(tagged(spell(list(tags)) for tags in rows).encode())
        data = load_dataset(path, labels="seen")
        assert [set(np.array(data.label_names)[row]) for row in data.Y] == rows


def test_numbered_tags_are_no_decimals(write):
    data = load_dataset(write("x.csv", 'a,tags\n1.250,"1,20"\n2,"1,2"\n'), labels="tags")
    assert (data.label_names, data.X.tolist()) == (("1", "2", "20"), [[1.25], [2]])


@pytest.mark.parametrize(
    ("cells", "separator", "names"),
    [
        (["science fiction", "drama"], ";", ("drama", "science fiction")),
        (["science fiction", "drama"], " ", ("drama", "fiction", "science")),
        (["arts, crafts;music", "music"], ";", ("arts, crafts", "music")),
    ],
)
def test_a_doubt_needs_the_separator(write, refusal, cells, separator, names):
    path = write("x.csv", tagged(cells))
    assert "--tag-separator" in refusal(path, labels="seen")
    assert load_dataset(path, labels="seen", tag_separator=separator).label_names == names


def test_one_named_column_may_still_be_one_label(write):
    data = load_dataset(write("x.csv", tagged(["yes", "No", "1"])), labels="seen")
    assert (data.label_names, data.Y.tolist()) == (("seen",), [[True], [False], [True]])


@pytest.mark.parametrize(
    ("unset", "is_set"), [("-1", "+1"), ("b'0'", "b'1'"), ("N", "Y"), ("", "1.0"), ("", "x"), ("", "TRUE")]
)
def test_ways_to_mark_a_label(write, unset, is_set):
    rows = [[row * row, *((unset, is_set)[flag] for flag in flags)] for row, flags in enumerate(Y)]
    data = load_dataset(write("x.csv", as_csv(["depth", *NAMES], *rows)), labels=-3)
    assert_array_equal(data.Y, Y)
    assert any("rather than unknown" in note for note in data.notes) == (not unset)


def test_an_x_is_not_always_a_tick(write, refusal):
    assert "line 3: the label 'y' is 'x'" in refusal(
        write("x.csv", "a,y\n1,1\n2,x\n3,x\n4,x\n5,0\n"), labels=-1
    )
    assert load_dataset(write("x.csv", tagged("xyx")), labels="seen").label_names == ("x", "y")


def test_minus_one_beside_zero_is_refused(write, refusal):
    assert "line 3: the label 'y' is -1" in refusal(write("x.csv", "a,y,z\n1,1,0\n2,-1,1\n"), labels=-2)


@pytest.mark.parametrize("header", [[NAMES], [], [(0, 1, 2)]])
def test_a_table_of_labels(write, refusal, header):
    path, labels = write("x.csv", FEATURES), write("y.csv", as_csv(*header, *Y))
    assert_array_equal(load_dataset(path, labels=str(labels)).Y, Y)
    assert "have 4 rows, but the features" in refusal(path, labels=write("y.csv", as_csv(*header, *Y[1:])))


def test_a_table_of_labels_follows_the_ids(write, refusal):
    path = write("x.csv", "key,depth\na,1\nb,2\nc,4\n")
    data = load_dataset(path, labels=write("y.csv", "key,seen\nc,toad\na,frog;toad\nb,\n"), id="key")
    assert (data.label_names, data.Y.tolist()) == (("frog", "toad"), [[1, 1], [0, 0], [0, 1]])
    other = write("y.csv", "key,frog,toad\na,0,1\nd,1,1\nc,0,0\n")
    assert "y.csv, line 3: 'key' is 'd', but 'b'" in refusal(path, labels=other, id="key")


def test_an_empty_row_does_not_shift_a_table_of_labels(write):
    path = write("x.csv", "a,b\n1,1\n,\n3,3\n4,4\n")
    data = load_dataset(path, labels=write("y.csv", "y,z\n1,0\n0,1\n,\n1,1\n"))
    assert_array_equal(data.X, [[1, 1], [np.nan, np.nan], [4, 4]])
    assert_array_equal(data.Y, [[1, 0], [0, 1], [1, 1]])
    assert "line 4 of y.csv" in " ".join(data.notes)


def test_rare_labels_are_left_out_before_they_take_memory(write, refusal, monkeypatch):
    path = write("x.csv", tagged(f"common;rare{row}" for row in range(50)))
    monkeypatch.setenv("RELIAB_MAX_CELLS", "500")
    assert "--min-label-count" in refusal(path, labels="seen")
    data = load_dataset(path, labels="seen", min_label_count=2)
    assert data.label_names == ("common",) and "left out 50 of 51 labels" in data.notes[0]
    assert "leaves no label" in refusal(path, labels="seen", min_label_count=51)


def test_rare_labels_of_a_benchmark():
    whole, data = load_dataset("emotions"), load_dataset("emotions", min_label_count=170)
    assert_array_equal(data.Y, whole.Y[:, whole.Y.sum(axis=0) >= 170])


def test_labels_to_train_on(write, refusal):
    path = write("x.csv", "a,y,z,y2,z2,maybe\n1,1,0,1,1,z\n2,0,1,0,1,z;y\n")
    plain = load_dataset(path, labels="y,z", ignore="y2,z2,maybe")
    by_order = load_dataset(path, labels="y,z", train_labels="y2,z2", ignore="maybe")
    by_name = load_dataset(path, labels="y,z", train_labels="maybe", ignore="y2,z2")
    assert (by_order.train_Y.tolist(), by_name.train_Y.tolist()) == ([[1, 1], [0, 1]], [[0, 1], [1, 1]])
    assert by_order.feature_names == by_name.feature_names == ("a",)
    assert_array_equal(by_name.Y, plain.Y)
    assert len({data.fingerprint() for data in (plain, by_order, by_name)}) == 3
    assert "do not match" in refusal(path, labels="y,z", train_labels="y2")


def test_a_test_part_adds_its_tags_and_needs_no_candidates(write):
    train, test = write("a.csv", "x,tags,maybe\n1,a;b,a;b\n2,a,a;b\n"), write("b.csv", "tags,x\nc;a,3\n")
    data = load_dataset(train, labels="tags", train_labels="maybe", test=test)
    assert (data.label_names, data.n_train) == (("a", "b", "c"), 2)
    assert_array_equal(data.train_Y, [[1, 1, 0], [1, 1, 0], [1, 0, 1]])


@pytest.mark.parametrize("is_cached", [False, True])
def test_columns_with_a_role_stay_as_written(write, monkeypatch, is_cached):
    path = write("x.csv", NOTES)
    if is_cached:
        monkeypatch.setattr(cache, "SMALLEST_CACHED", 0)
        load_dataset(path, **ROLES)
        monkeypatch.setattr("reliab_cli.datasets.user_files.read_table", None)
    data = load_dataset(path, **ROLES)
    assert (data.id_name, data.ids) == ("key", ("007", "-8", "12345678901234567890", "1e3"))
    assert data.texts == (("NA", 'two, with "quotes"\nand a line', "", "1,5"),)
    assert (data.groups.tolist(), data.X.tolist()) == ([0, 1, 2, 1], [[1.25], [2], [4], [8]])


def test_the_fingerprint_sees_the_texts(write):
    files = write("x.csv", NOTES), write("y.csv", NOTES.replace("two", "too"))
    assert len({load_dataset(path, **ROLES).fingerprint() for path in files}) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"text": "note,notes"}, "--text names 'notes', but /x.csv has no such column. Did you mean 'note'?"),
        ({"ignore": "day,seen"}, "Both --ignore and --labels name 'seen'"),
        ({"features": "depth"}, "--features does not apply"),
        ({"task": "multiview"}, "--text does not apply"),
        ({"id": ["key", "who"]}, "the name of one column"),
        ({"min_label_count": -1}, "whole number"),
    ],
)
def test_wrong_roles(write, refusal, change, cause):
    assert cause in refusal(write("x.csv", NOTES), **ROLES | change)


def test_a_count_passes_over_the_id_and_text_may_be_the_only_feature(write):
    data = load_dataset(
        write("x.csv", "key,y,z,note\na,1,0,hello\nb,0,1,\n"), labels=2, id="key", text="note"
    )
    assert (data.X.shape, data.label_names) == ((2, 0), ("y", "z"))
    assert check_data(data)[-1] == "1 row with no text in 'note'."


@pytest.mark.parametrize("last", [",21,3,3", "Total,21,3,3", "Total,3.5,3,"])
def test_a_row_of_totals_is_left_out(write, last):
    rows = "".join(f"{row % 3},{row},{row % 2},{int(row > 3)}\n" for row in range(1, 7))
    data = load_dataset(write("x.csv", f"a,b,y,z\n{rows}{last}\n"), labels=-2)
    assert data.X.T.tolist() == [[1, 2, 0] * 2, [1, 2, 3, 4, 5, 6]]
    assert data.notes[-1] == "line 8 of x.csv is a row of totals, and is left out."


def test_a_labelled_row_that_equals_the_sums_is_kept(write):
    data = load_dataset(write("x.csv", "n,seen\n" + "2,a;b\n3,b\n" * 3 + "15,a\n"), labels="seen")
    assert len(data.Y) == 7 and "looks like a row of totals" in data.notes[0]


def test_a_table_whose_first_rows_are_not_labelled_yet(write, refusal):
    path = write("x.csv", "n,seen\n" + "1,\n" * 9 + "2,a;b\n3,b\n" * 9)
    assert "line 2: this row and the 8 after it" in refusal(path, labels="seen")


def test_a_test_part_of_minus_ones_beside_zeros(write, refusal):
    train, test = write("a.csv", "n,y\n1,0\n2,1\n"), write("b.csv", "n,y\n3,-1\n4,-1\n")
    assert "b.csv, line 2: the label 'y' is -1" in refusal(train, labels=-1, test=test)


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (
            ["Mail, Friends, family or others", "Friends, family or others", "Mail, Radio"],
            ["Friends, family or others", "Mail", "Radio"],
        ),
        (["Mail, eBay", "Radio, eBay", "Mail"], ["Mail", "Radio", "eBay"]),
        (["体育，娱乐", "体育"], ["体育", "娱乐"]),
        (["体育、娱乐", "体育"], ["体育", "娱乐"]),
        (["a::b", "a", "b"], ["a", "b"]),
        (["cs.LG stat.ML", "hep-th"], ["cs.LG", "hep-th", "stat.ML"]),
        (["16 0", "7"], ["0", "16", "7"]),
        (["a;b", "-"], ["a", "b"]),
        (["c(1, 4)", "1:3", "integer(0)"], ["1", "2", "3", "4"]),
        (["[‘a’, ‘b’]", "[‘a’]"], ["a", "b"]),
    ],
)
def test_the_names_of_tags(cells, names):
    frame = pd.DataFrame({"n": np.arange(len(cells)) / 2, "seen": cells})
    assert list(load_dataset(frame, labels="seen").label_names) == names


def test_a_column_of_tags_without_a_header(write, refusal):
    path = write("x.tsv", "Good food\t27\tk1\nSo sad\t2,3\tk2\nWhy, though\t2\tk3\n")
    assert """give --labels '"2"'""" in refusal(path, labels="2", text="1", id="3")
    assert load_dataset(path, labels='"2"', text="1", id="3").label_names == ("2", "27", "3")

"""Tags as tools export them, and labels that are not known."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from reliab_cli import load_dataset

NAMES = ("bank erosion", "low water", "nest site")
Y = np.array([[1, 1, 0], [0, 1, 0], [1, 0, 0], [1, 0, 1], [0, 1, 1], [0, 0, 1], [1, 1, 1]])
TAGS = [[name for name, flag in zip(NAMES, row, strict=True) if flag] for row in Y]


@pytest.fixture
def sheet(write):
    def sheet(rows, header=("tags",)):
        rows = [[row] if isinstance(row, str) else row for row in rows]
        csv.writer(text := io.StringIO()).writerows(
            [["x", *header], *([at / 2, *row] for at, row in enumerate(rows))]
        )
        return write("x.csv", text.getvalue())

    return sheet


@pytest.mark.parametrize(
    "spell",
    [
        " / ".join,
        "#".join,
        "+".join,
        lambda tags: f"c({json.dumps(tags)[1:-1]})" if len(tags) > 1 else tags[0],
        lambda tags: "{" + ",".join(f'"{tag}"' for tag in tags) + "}",
        lambda tags: ", ".join(f'"{tag}"' for tag in tags),
        lambda tags: ", ".join(map(repr, tags)),
        lambda tags: repr(list(np.array(tags))),
        lambda tags: repr(np.array(tags, dtype=object)),
        lambda tags: str(np.array(tags)),
        lambda tags: repr([{"id": 1, "name": tag} for tag in tags]),
        lambda tags: json.dumps({"choices": tags}) if len(tags) > 1 else tags[0],
        lambda tags: repr({name: name in tags for name in NAMES}),
        lambda tags: repr({name: np.float32(name in tags) for name in NAMES}),
        lambda tags: json.dumps([{"label": name, "score": int(name in tags)} for name in NAMES]),
        lambda tags: json.dumps({f"/m/0{len(tag)}{tag[0]}": tag for tag in tags}),
        lambda tags: "; ".join(f"{name}: {float(name in tags)}" for name in NAMES),
    ],
)
def test_named_tags(sheet, spell):
    data = load_dataset(sheet(map(spell, TAGS)), labels="tags")
    assert (data.label_names, data.observed) == (NAMES, None)
    assert_array_equal(data.Y, Y)


@pytest.mark.parametrize(
    "spell",
    [
        lambda row: repr(list(row)),
        lambda row: repr(row.astype(bool).tolist()),
        lambda row: repr(list(row.astype(bool))),
        lambda row: str(row.astype(bool)),
        lambda row: str(row.astype(float)),
        lambda row: str(2 * row - 1),
        lambda row: repr(row.astype(np.int8)),
        lambda row: f"tensor({row.tolist()})",
        lambda row: f"c({', '.join(str(bool(flag)).upper() for flag in row)})",
        lambda row: " ".join(map(str, row)),
        lambda row: ",".join(map(str, row.astype(bool))),
    ],
)
def test_a_label_for_each_position(sheet, spell):
    assert_array_equal(load_dataset(sheet(map(spell, Y)), labels="tags").Y, Y)


@pytest.mark.parametrize(
    "cell",
    [
        "['a', 'b",
        '{"a": 0.7}',
        "[0.2, 0.8]",
        "[[0, 5, 'PER']]",
        "[Tag(name='a')]",
        "{'x': 'y'}",
        "[True, 'a']",
        "{a: 1}",
        "[1 0 ... 1]",
        '"[""a""]"',
    ],
)
def test_a_cell_that_is_not_understood_is_refused(sheet, refusal, cell):
    assert "line 3: column 'tags' is" in refusal(sheet(["['a', 'b']", cell]), labels="tags")


@pytest.mark.parametrize(
    "classes",
    [
        ["Crime TV Shows", "Crime Films", "TV Dramas", "Family Dramas"],
        ["c#", "c++", "tcp/ip"],
        ["sci/med", "sci/space"],
    ],
)
def test_single_classes_stay_whole(sheet, classes):
    assert load_dataset(sheet(classes * 5), labels="tags").label_names == tuple(sorted(classes))


def test_tags_in_several_columns_or_rows(sheet, refusal):
    path = sheet([[*tags, "", ""][:3] for tags in TAGS], ("k1", "k2", "k3"))
    assert_array_equal(load_dataset(path, labels=-3).Y, Y)
    assert "must be 0/1" in refusal(
        sheet([["good", "good"], ["bad", "fair"], ["fair", "bad"]], "ab"), labels=-2
    )
    long = pd.DataFrame({"key": list("abcdefg"), "x": np.arange(7) / 2, "tags": TAGS}).explode("tags")
    data = load_dataset(long, labels="tags", id="key")
    assert (data.Y.tolist(), data.groups, data.X.shape) == (Y.tolist(), None, (7, 1))
    assert len(load_dataset(long.assign(x=np.arange(12) / 2), labels="tags", id="key").Y) == 12


@pytest.mark.parametrize(
    ("rows", "blank_labels", "observed"),
    [
        (["1,0", ",1", "0,?"], None, [[1, 1], [0, 1], [1, 0]]),
        (["1,0", ",1", "0,?"], "no", [[1, 1], [1, 1], [1, 0]]),
        (["1,", ",1", ",?"], None, [[1, 1], [1, 1], [1, 0]]),
        (["1,", ",1", ",?"], "unknown", [[1, 0], [0, 1], [0, 0]]),
    ],
)
def test_unknown_labels_in_columns(sheet, rows, blank_labels, observed):
    data = load_dataset(sheet([row.split(",") for row in rows], "ab"), labels=-2, blank_labels=blank_labels)
    assert (data.Y.tolist(), data.observed.tolist()) == ([[1, 0], [0, 1], [0, 0]], observed)


def test_unknown_tags_and_rare_labels(sheet):
    path = sheet(["a;b", "?", "", "a;?", "a"])
    assert load_dataset(path, labels="tags").observed.tolist() == [[1, 1], [0, 0], [1, 1], [1, 0], [1, 1]]
    data = load_dataset(path, labels="tags", min_label_count=2, blank_labels="unknown")
    assert data.observed.tolist() == [[1], [0], [0], [1], [1]]


def test_unknown_labels_in_arrays(tmp_path):
    labels = np.where(np.eye(7, 3), np.nan, Y)
    savemat(tmp_path / "x.mat", {"X": np.arange(14.0).reshape(7, 2), "Y": labels})
    assert_array_equal(load_dataset(tmp_path / "x.mat").observed, ~np.isnan(labels))
    assert_array_equal(
        load_dataset(tmp_path / "x.mat", min_label_count=3).observed, ~np.isnan(labels)[:, [0, 1, 2]]
    )
    assert_array_equal(load_dataset(np.arange(7.0)[:, None], labels=labels).observed, ~np.isnan(labels))


def test_a_file_that_looks_half_done(sheet, refusal):
    path = sheet(["a;b", "", "a", "b"] * 5 + [""] * 12)
    assert "line 22" in (message := refusal(path, labels="tags")) and "--blank-labels" in message
    assert load_dataset(path, labels="tags", blank_labels="no").observed is None
    assert load_dataset(sheet(["a;b", "", "", ""] * 5 + [""] * 6), labels="tags").observed is None


@pytest.mark.parametrize("labels", ["y", "y,z", -1])
def test_label_columns_that_are_empty_throughout(write, refusal, labels):
    path = write("x.csv", "x,y,z\n" + "".join(f"{row}.5,,\n" for row in range(8)))
    assert "every row is empty" in refusal(path, labels=labels)
    assert not load_dataset(path, labels=labels, blank_labels="no").Y.any()


@pytest.mark.parametrize("cells", [["a;b", "a", "b"], ["x", "", "x"]])
def test_a_test_file_that_is_not_labelled_yet(write, refusal, cells):
    train = write("a.csv", "x,y\n" + "".join(f"{row}.5,{cell}\n" for row, cell in enumerate(cells * 3)))
    test = write("b.csv", "x,y\n20.5,\n21.5,\n")
    assert "b.csv: every row is empty" in refusal(train, labels="y", test=test)
    assert not load_dataset(train, labels="y", test=test, blank_labels="no").Y[9:].any()

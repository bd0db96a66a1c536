import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from reliab_cli.datasets.checks import check_data
from reliab_cli.datasets.dataset import MultiLabelData, MultiViewData

N = 40


@pytest.fixture
def sound():
    random = np.random.default_rng(0)
    Y = np.eye(3, dtype=bool)[random.integers(0, 3, N)]
    return MultiLabelData("x", random.random((N, 3)), Y, ("a", "b", "user_id"), ("x", "y", "z"))


def with_column(array, position, values):
    array = array.copy()
    array[:, position] = values
    return array


ROWS = np.arange(N)
SPOILERS = {
    "1 constant label ('y')": lambda X, Y: (X, with_column(Y, 1, True)),
    "1 very rare label ('z')": lambda X, Y: (X, with_column(Y, 2, ROWS == 7)),
    "2 rows with no label": lambda X, Y: (X, Y & (ROWS > 1)[:, None]),
    "1 row with every label": lambda X, Y: (X, Y | (ROWS == 3)[:, None]),
    "1 label ('z') equal": lambda X, Y: (X, with_column(Y, 2, Y[:, 0])),
    "row 40 repeats row 5": lambda X, Y: (X[[*ROWS[:-1], 4]], Y),
    "'a' looks like an identifier": lambda X, Y: (with_column(X, 0, ROWS[::-1]), Y),
    "'user_id' looks like an identifier": lambda X, Y: (with_column(X, 2, ROWS * 7 % 101), Y),
    "'b' copies the label 'z'": lambda X, Y: (with_column(X, 1, Y[:, 2]), Y),
    "'b' copies the label 'x'": lambda X, Y: (with_column(X, 1, np.where(Y[:, 0], 2, 5)), Y),
    "'a' copies the label 'y'": lambda X, Y: (with_column(X, 0, ~Y[:, 1]), Y),
    "sorted": lambda X, Y: (X, Y[np.argsort(Y.argmax(axis=1))]),
    "1 constant feature ('b')": lambda X, Y: (with_column(X, 1, np.nan), Y),
}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("warning", SPOILERS)
def test_each_pitfall_is_found_and_sound_data_has_none(sound, form, warning):
    assert check_data(replace(sound, X=form(sound.X))) == []
    X, Y = SPOILERS[warning](sound.X, sound.Y)
    assert warning in " ".join(check_data(replace(sound, X=form(X), Y=Y)))


def test_multiview_pitfalls(sound):
    classes = sound.Y.argmax(axis=1)
    data = MultiViewData(
        "x", sound.X, (3,), ("v",), sound.feature_names, classes, class_names=("1", "2", "3")
    )
    assert check_data(data) == []
    assert "sorted" in check_data(replace(data, classes=np.sort(classes)))[0]
    assert "'b' copies the class" in check_data(replace(data, X=with_column(data.X, 1, classes)))[0]


def test_a_nominal_identifier_is_found(write, reliab):
    head = "@relation 'x: -C -1'\n@attribute key {a,b,c,d,e,f}\n@attribute y {0,1}\n@data\n"
    result = reliab("data", "info", write("x.arff", head + "a,0\nb,1\nc,0\nd,1\ne,0\nf,1\n"))
    assert "'key' looks like an identifier" in result.stderr
    assert "Warning" not in result.stdout


def test_json_figures_by_hand(write, reliab):
    path = write("x.csv", "a,kind,x,y\n1.5,u,1,0\n,v,1,1\n2,,1,0\n3,w,0,0\n")
    info = json.loads(reliab("data", "info", path, "--labels", "-2", "--json").stdout)
    expected = {
        "instances": 4,
        "features": 4,
        "feature_sum": 9.5,
        "missing": 2,
        "labels": 2,
        "label_names": ["x", "y"],
        "label_counts": [3, 1],
        "cardinality": 1.0,
        "density": 0.5,
        "distinct_sets": 3,
    }
    assert {key: info[key] for key in expected} == expected
    assert any("1 row with no label" in warning for warning in info["warnings"])


def test_bundled_mfeat(reliab):
    info = json.loads(reliab("data", "info", "mfeat", "--json").stdout)
    assert (info["instances"], info["views"], info["classes"]) == (2000, [216, 76, 64, 6, 240, 47], 10)
    assert "Duin" in info["creators"]


def test_list_says_where_each_set_comes_from(reliab):
    lines = {line.split()[0]: line for line in reliab("data", "list").stdout.splitlines() if line}
    assert "bundled" in lines["yeast"]
    assert "download, 3.5 MB" in lines["bibtex"]
    absent = [name for name, line in lines.items() if "  not available" in line]
    assert absent == ["msra", "caltech10", "corel800", "flickr", "ppmi", "still-db"]

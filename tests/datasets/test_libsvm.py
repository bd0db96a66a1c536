import bz2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file

from reliab_cli.datasets.loading import load_dataset
from reliab_cli.utils.errors import InputError

ROWS = "1,3 1:0.5 3:2\n 2:1\n2 1:4\n"
X, Y = [[0.5, 0, 2], [0, 1, 0], [4, 0, 0]], [[1, 0, 1], [0, 0, 0], [0, 1, 0]]


@given(st.integers(0, 999), st.booleans(), st.sampled_from(["x.txt", "x.svm", "x_train", "x.dat"]))
def test_what_scikit_learn_writes_is_read_back(tmp_path_factory, seed, zero_based, name):
    random = np.random.default_rng(seed)
    features, labels = random.choice([0, 0, 0, -1.5, 2e-7], (9, 4)), random.random((9, 3)) < 0.3
    features[-1], labels[-1] = 1, True
    path = tmp_path_factory.getbasetemp() / name
    dump_svmlight_file(
        features, labels * 1, str(path), zero_based=zero_based, multilabel=True, comment="pond"
    )
    data = load_dataset(path)
    assert_array_equal(data.X.toarray(), features)
    assert_array_equal(data.Y, labels)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + ROWS.replace("\n", "\r\n") + "\r\n",
        ROWS.replace("1,3", "3, 1"),
        ROWS.replace("1:0.5 3:2", "3:2\t1:.5 # out of order"),
        ROWS.replace("\n 2:1", "\n\n2:1"),
        "3 3 3\n" + ROWS,
        "3 3 3\n0,2 0:0.5 2:2\n 1:1\n1 0:4\n\n",
    ],
)
def test_ways_of_writing_the_same_rows(write, content):
    data = load_dataset(write("x.txt.bz2", bz2.compress(content.encode())))
    assert (data.X.toarray().tolist(), data.Y.tolist()) == (X, Y)


def test_the_first_line_counts_what_never_occurs(write):
    data = load_dataset(write("x.txt", "3 4 3\n1 1:2\n\n1 2:3\n"))
    assert data.X.toarray().tolist() == [[0, 2, 0, 0], [0, 0, 0, 0], [0, 0, 3, 0]]
    assert data.Y.sum(axis=0).tolist() == [0, 2, 0]


def test_parts_share_their_features_and_labels(write):
    data = load_dataset(write("a.svm", "5 1:1\n"), test=write("b.svm", "2 0:3 2:4\n"))
    assert (data.X.toarray().tolist(), data.label_names, data.n_train) == (
        [[0, 1, 0], [3, 0, 4]],
        ("2", "5"),
        1,
    )


def test_labels_in_a_file_of_their_own(write):
    labels = write("trn_X_Y.txt", "3 3\n0:1 2:1\n\n1:1\n")
    data = load_dataset(write("trn_X_Xf.txt", "3 3\n0:0.5 2:2\n1:1\n0:4\n"), labels=labels)
    assert (data.X.toarray().tolist(), data.Y.tolist()) == (X, Y)


def test_one_label_a_row_can_be_the_class(write):
    data = load_dataset(write("x.svm", "+1 1:2\n-1 2:3\n"), task="multiview")
    assert (data.classes.tolist(), data.class_names) == ([1, 0], ("-1", "1"))


def test_new_rows_count_from_where_the_training_rows_did(write, load_features):
    new = write("new.txt", "1:7 9:1\n")
    from_zero, from_one = (load_dataset(write("x.svm", f"1 {first}:1 2:1\n")).columns for first in (0, 1))
    assert load_features(new, from_zero).toarray().tolist() == [[0, 7, 0]]
    assert load_features(new, from_one).toarray().tolist() == [[7, 0]]
    with pytest.raises(InputError, match="counts its features from 0"):
        load_features(write("new.txt", "0:1\n"), from_one)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ROWS + "2 1:x\n", "line 4: '2 1:x' is not a LIBSVM row"),
        (ROWS + "2 1:1 1:2\n", "line 4"),
        (ROWS + "2 1:1_0\n", "line 4"),
        (ROWS + "2 1:inf\n", "line 4: a value is infinite"),
        (ROWS + "0.5 1:1\n", "line 4: the label 0.5 is not a whole number"),
        ("4 3 3\n" + ROWS, "has 3 rows, but its first line says 4"),
        ("3 2 3\n" + ROWS, "line 2: the index 3 is past"),
        ("1 3 2\n7 0:1\n", "line 2: the label 7 is not one of the 2"),
        ("1:2\n", "has no labels"),
        ("1 999999999:1\n", "RELIAB_MAX_COLUMNS"),
        ("1 99999999999999:1\n", "RELIAB_MAX_COLUMNS"),
        ("1 3 999999999\n0 0:1\n", "RELIAB_MAX_COLUMNS"),
        ("500000 3 5000000\n0 0:1\n", "RELIAB_MAX_COLUMNS"),
    ],
)
def test_faults_are_named(write, refusal, content, cause):
    assert cause in refusal(write("x.txt", content))


def test_a_table_with_times_of_day_is_still_a_table(write):
    data = load_dataset(write("x.txt", "y,at\n1,12:30\n0,13:45\n"), labels=1)
    assert data.feature_names == ("at",)

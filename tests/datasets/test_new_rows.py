"""Reading unlabelled rows by the columns of the training data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.utils.errors import InputError

COLUMNS = (Column("size"), Column("grade", ("3", "1", "2")), Column("wet", ("no", "yes")))
EXPECTED = [[1.5, 0, 0, 1, 1], [np.nan, 1, 0, 0, 0]]
ARFF = """@relation new
@attribute note string
@attribute wet {yes,no}
@attribute y {0,1}
@attribute grade numeric
@attribute size numeric
@data
'first one',yes,?,2,1.5
other,no,?,3,?
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("new.csv", "size,grade,wet\n1.5,2,yes\n,3,no\n"),
        ("new.csv", "WET;note;y;grade;Size\nTRUE;3 kg;?;2.0;1,5\nFALSE;7;?;3;\n"),
        ("new.arff", ARFF),
    ],
)
def test_columns_and_values_are_matched_by_name(write, name, text, load_features):
    assert_array_equal(load_features(write(name, text), COLUMNS), EXPECTED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("size,other\n1,2\n", "lacks 2 of the training data's columns: 'grade', 'wet'"),
        ("size,grade,wet\nbig,2,no\n", "line 2: column 'size' is 'big'"),
    ],
)
def test_missing_columns_and_stray_text_are_named(write, text, cause, load_features):
    with pytest.raises(InputError, match=cause):
        load_features(write("new.csv", text), COLUMNS)


def test_a_benchmark_or_a_matrix_can_be_predicted(tmp_path, load_features):
    data = load_dataset("emotions")
    assert_array_equal(load_features("emotions", data.columns[::-1]), data.X[:, ::-1])
    savemat(tmp_path / "new.mat", {"X": data.X[:5].T})
    assert_array_equal(load_features(tmp_path / "new.mat", data.columns), data.X[:5])


def test_mekas_unlabelled_sample(shared, load_features):
    folder = shared / "data" / "multilabel" / "meka-samples"
    data = load_dataset(folder / "Music.arff")
    assert_array_equal(load_features(folder / "Music_missing_classes.arff", data.columns), data.X)

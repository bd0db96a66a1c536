import struct

import numpy as np
import pandas as pd
import pytest
import rdata
from numpy.testing import assert_array_equal

from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.readers.rda import read_huge

FRAME = pd.DataFrame(
    {
        "otter": pd.Categorical(["1", "0", "1"], ["1", "0"]),
        "depth": [0.5, np.nan, 2],
        "reed": [0.0, 0, 1],
        "bed": pd.Categorical(["silt", "sand", "clay"], ["sand", "silt", "clay"]),
        "größe": pd.array([3, 4, None], dtype="Int32"),
    }
)
X = [[0.5, 0, 1, 0, 3], [np.nan, 1, 0, 0, 4], [2, 0, 0, 1, np.nan]]
MLDR = {
    "name": "pond",
    "dataset": FRAME.assign(**{".labelcount": 1.0, ".SCUMBLE": 0.0}),
    "labels": pd.DataFrame({"index": [1.0, 3.0]}),
}


@pytest.mark.parametrize("compression", [None, "gzip", "bzip2", "xz"])
def test_an_mldr_object_says_which_columns_are_labels(tmp_path, compression, load_features):
    rdata.write_rda(tmp_path / "x.RData", {"seed": 1.0, "pond": MLDR}, compression=compression)
    rdata.write_rds(tmp_path / "x.rds", MLDR, compression=compression)
    for path in (tmp_path / "x.RData", tmp_path / "x.rds"):
        data = load_dataset(path)
        assert_array_equal(data.X, X)
        assert data.Y.tolist() == [[1, 0], [0, 0], [1, 1]]
        assert (data.label_names, data.feature_names[-1]) == (("otter", "reed"), "größe")
        assert_array_equal(load_features(path, data.columns), X)


def test_a_data_frame_needs_labels(tmp_path, refusal):
    rdata.write_rda(tmp_path / "x.rda", {"pond": FRAME})
    assert "--labels" in refusal(tmp_path / "x.rda")
    assert_array_equal(load_dataset(tmp_path / "x.rda", labels="otter,reed").X, X)


def test_a_huge_benchmark_is_kept_sparse(tmp_path):
    weights = np.random.default_rng(0).choice([0, 0.25, 2], 150)
    label = pd.Categorical(np.where(weights > 1, "1", "0"), ["1", "0"])
    frame = pd.DataFrame({"Att1": weights, "Class1": label, ".labelcount": 1.0, ".SCUMBLE": 0.0})
    rdata.write_rda(tmp_path / "x.rda", {"x": {"name": "x", "dataset": frame}}, compression="xz")
    table = read_huge(tmp_path / "x.rda")
    assert table.names == ["Att1", "Class1"]
    assert_array_equal(table.values.toarray(), np.column_stack([weights, weights > 1]))


def test_other_contents_are_named(tmp_path, write, refusal):
    rdata.write_rda(tmp_path / "x.rda", {"a": MLDR, "b": MLDR})
    assert "holds 'a', 'b'" in refusal(tmp_path / "x.rda")
    assert "damaged or cut off" in refusal(write("y.rda", (tmp_path / "x.rda").read_bytes()[:200]))
    assert "HTML web page" in refusal(write("y.rda", "<!DOCTYPE html>"))


@pytest.mark.parametrize("limit", ["BYTES=1e4", "ROWS=999", "COLUMNS=1", "CELLS=1999"])
def test_limits_hold_for_what_is_unpacked(tmp_path, refusal, monkeypatch, limit):
    rdata.write_rda(tmp_path / "x.rda", {"x": pd.DataFrame(np.zeros((1000, 2)), columns=["a", "b"])})
    name, value = f"RELIAB_MAX_{limit}".split("=")
    monkeypatch.setenv(name, value)
    assert name in refusal(tmp_path / "x.rda", labels=1)


def test_a_declared_length_is_checked_first(tmp_path, write, refusal):
    rdata.write_rds(tmp_path / "x.rds", np.zeros(77), compression=None)
    content = (tmp_path / "x.rds").read_bytes().replace(struct.pack(">i", 77), struct.pack(">i", 2 * 10**9))
    assert "RELIAB_MAX" in refusal(write("x.rds", content))

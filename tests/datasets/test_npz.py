import io
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from reliab_cli.datasets.loading import load_dataset

X, Y = np.arange(25.0).reshape(5, 5), np.eye(5, 3, dtype=bool)
CSR = sparse.csr_array(X)


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": X, "Y": Y},
        {"arr_0": X, "arr_1": Y},
        {"x_train": X[:3], "y_train": Y[:3], "x_test": X[3:], "y_test": Y[3:]},
        {"features": X.reshape(5, 1, 5), "labels": Y, "notes": np.array([{}], dtype=object)},
        {"X_data": CSR.data, "X_indices": CSR.indices, "X_indptr": CSR.indptr, "X_shape": CSR.shape, "y": Y},
    ],
)
def test_archives_have_their_samples_as_rows(tmp_path, arrays, load_features):
    np.savez_compressed(tmp_path / "x.npz", **arrays)
    data = load_dataset(tmp_path / "x.npz")
    assert_array_equal(sparse.csr_array(data.X).toarray(), X)
    assert_array_equal(data.Y, Y)
    assert (load_features(tmp_path / "x.npz", data.columns) != data.X).sum() == 0


def test_views_with_classes_as_strings(tmp_path):
    np.savez(tmp_path / "x.npz", view_0=X[:, :2], view_1=X[:, 2:], labels=list("babab"), n_views=2)
    data = load_dataset(tmp_path / "x.npz")
    assert (data.view_sizes, data.class_names, data.classes.tolist()) == ((2, 3), ("a", "b"), [1, 0, 1, 0, 1])


def test_labels_in_a_file_of_their_own(tmp_path, write):
    sparse.save_npz(tmp_path / "X.npz", CSR)
    sparse.save_npz(tmp_path / "Y.npz", sparse.coo_array(Y))
    np.save(tmp_path / "Y.npy", Y)
    write("Y.csv", "a,b,c\n1,0,0\n0,1,0\n0,0,1\n0,0,0\n0,0,0\n")
    for name in ("Y.npz", "Y.npy", "Y.csv"):
        data = load_dataset(tmp_path / "X.npz", labels=tmp_path / name)
        assert_array_equal(data.X.toarray(), X)
        assert_array_equal(data.Y, Y)
    assert data.label_names == ("a", "b", "c")


def test_a_pickle_is_not_run(tmp_path, refusal):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "x.npz", X=np.array([Touch()]), Y=Y)
    assert "'X' holds pickled Python objects" in refusal(tmp_path / "x.npz")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((10**9, 3), "MAX_COLUMNS"),
        ((10**5, 10**5), "MAX_CELLS"),
        ((10**4, 2 * 10**4), "MAX_BYTES"),
        ((9, 9), "cut"),
    ],
)
def test_a_declared_shape_is_checked_first(tmp_path, refusal, shape, cause):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    assert cause in refusal(tmp_path / "x.npz")


def test_the_unpacked_size_is_limited(tmp_path, refusal, monkeypatch):
    np.savez_compressed(tmp_path / "x.npz", **{name: np.zeros((100, 100)) for name in "XYZ"})
    monkeypatch.setenv("RELIAB_MAX_BYTES", "1e5")
    assert "RELIAB_MAX_BYTES" in refusal(tmp_path / "x.npz")


def test_sparse_indices_outside_the_shape_are_refused(tmp_path, refusal):
    np.savez(tmp_path / "x.npz", format="csr", data=[1.0], indices=[99], indptr=[0, 1, 1], shape=(2, 3))
    assert "damaged" in refusal(tmp_path / "x.npz")


@pytest.mark.parametrize("names", [("X_test", "Y_test"), ("Xt", "Yt")])
def test_a_test_part_is_not_left_out_in_silence(tmp_path, names):
    np.savez(tmp_path / "x.npz", X=X, Y=Y, **dict(zip(names, (X[:2], Y[:2]), strict=True)))
    data = load_dataset(tmp_path / "x.npz")
    assert_array_equal(data.X, X)
    assert f"only 'X' is read, not {names[0]!r}, {names[1]!r}" in data.notes[0]

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import savemat

from reliab_cli.datasets.loading import load_dataset


def save(path, variables, version="7"):
    """Write a .mat file; a list is a cell."""
    if version == "7.3":
        with h5py.File(path, "w", userblock_size=512) as file:
            for name, value in variables.items():
                store(file, name, value)
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
        return path
    stored = dict(variables)
    for name, value in variables.items():
        if isinstance(value, list):
            stored[name] = np.empty((1, len(value)), dtype=object)
            for position, member in enumerate(value):
                stored[name][0, position] = member
    savemat(path, stored, do_compression=version == "7")
    return path


def store(file, name, value):
    if isinstance(value, list):
        members = [[store(file, f"#refs#/{name}{at}", member).ref] for at, member in enumerate(value)]
        return file.create_dataset(name, data=members, dtype=h5py.ref_dtype)
    if not sparse.issparse(value):
        return file.create_dataset(name, data=value.T)
    group, matrix = file.create_group(name), sparse.csc_array(value)
    group.attrs["MATLAB_sparse"] = matrix.shape[0]
    group.update(data=matrix.data, ir=matrix.indices.astype("u8"), jc=matrix.indptr.astype("u8"))
    return group


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


versions = st.sampled_from(["6", "7", "7.3"])
kinds = st.sampled_from([np.uint8, np.float32, np.float64, lambda X: sparse.csc_array(X, dtype=float)])


@given(st.data(), versions, st.lists(st.integers(2, 9), min_size=1, max_size=4), st.booleans())
def test_random_views_are_read_back(tmp_path_factory, data, version, widths, transposed):
    draw, n = data.draw, 7
    random = np.random.default_rng(draw(st.integers(0, 999)))
    widths = [*widths, 3]  # a square view is settled by its neighbours
    views = [random.choice([0, 3, 200], (n, width)) for width in widths]
    classes = random.choice([1.0, 2.0, 5.0], draw(st.sampled_from([(n, 1), (1, n)])))
    stored = [draw(kinds)(view.T if transposed else view) for view in views]
    name = draw(st.sampled_from(["X", "data", "fea", None]))
    variables = {name: stored} if name else {f"X{at + 8}": view for at, view in enumerate(stored)}
    variables[draw(st.sampled_from(["Y", "gt", "truelabel"]))] = draw(
        st.sampled_from([classes, [classes] * 2])
    )
    read = load_dataset(save(tmp_path_factory.getbasetemp() / "views.mat", variables, version))
    assert_array_equal(dense(read.X), np.hstack(views))
    assert read.X.dtype == np.float64
    assert read.view_sizes == tuple(widths)
    assert [float(read.class_names[code]) for code in read.classes] == classes.ravel().tolist()


@given(st.integers(0, 999), versions, kinds, st.booleans(), st.booleans(), st.sampled_from([0, -1]))
def test_random_labels_are_read_back(tmp_path_factory, seed, version, kind, turn_X, turn_Y, negative):
    random = np.random.default_rng(seed)
    X, Y = random.choice([0, 3, 200], (8, 5)), random.random((8, 3)) < 0.5
    target = np.where(Y, 1, negative)
    variables = {"data": kind(X.T if turn_X else X), "target": target.T if turn_Y else target}
    read = load_dataset(save(tmp_path_factory.getbasetemp() / "labels.mat", variables, version))
    assert_array_equal(dense(read.X), X)
    assert_array_equal(read.Y, Y)


def test_train_and_test_variables_are_a_pair(tmp_path):
    X, Y = np.arange(28.0).reshape(7, 4), np.array([[1, -1] * 7]).reshape(7, 2)
    parts = {"train_data": X[:4, :3], "train_target": Y[:4].T, "test_data": X[4:, :3], "test_target": Y[4:].T}
    data = load_dataset(save(tmp_path / "x.mat", parts), orientation="rows")
    assert data.n_train == 4
    assert_array_equal(data.X, X[:, :3])


def test_an_open_orientation_must_be_stated(tmp_path, refusal):
    view = np.arange(9.0).reshape(3, 3)
    path = save(tmp_path / "x.mat", {"X": [view, view], "Y": np.array([[1, 2, 1]])})
    assert "--orientation rows or --orientation columns" in refusal(path)
    assert_array_equal(load_dataset(path, orientation="columns").X, np.hstack([view.T, view.T]))


def test_views_without_classes(tmp_path, refusal):
    data = load_dataset(save(tmp_path / "x.mat", {"X": [np.ones((2, 5)), np.ones((3, 5))]}))
    assert (data.X.shape, data.classes) == ((5, 5), None)
    assert "--orientation" in refusal(save(tmp_path / "x.mat", {"X": [np.ones((2, 5))] * 2}))


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"X": [np.ones((5, 2)), np.ones((4, 3))], "Y": np.ones((5, 1))}, "view 2 has 4 rows"),
        ({"X": [np.ones((5, 2))], "Y": [np.ones((5, 1)), np.zeros((5, 1))]}, "different classes"),
        ({"X": np.ones((5, 2)), "Y": np.ones((4, 3))}, "same number of samples"),
        ({"X": np.ones((5, 2)), "Y": np.tile([1, 0, -1], (5, 1))}, "'label3' is -1"),
        ({"X": np.full((5, 2), np.inf), "Y": np.ones((5, 3))}, "row 1: 'feature1' is infinite"),
        ({"A": np.ones((5, 2)), "B": np.ones((5, 3))}, "'A', 'B'"),
    ],
)
def test_a_layout_that_does_not_fit_is_explained(tmp_path, refusal, variables, cause):
    assert cause in refusal(save(tmp_path / "x.mat", variables))


@pytest.mark.parametrize("version", ["6", "7", "7.3"])
def test_a_cut_off_file_is_refused(tmp_path, write, refusal, version):
    content = save(
        tmp_path / "x.mat", {"X": [np.random.default_rng(0).random((30, 9))]}, version
    ).read_bytes()
    for size in (10, 130, len(content) // 2):
        assert "damaged or cut off" in refusal(write("cut.mat", content[:size]))


@pytest.mark.parametrize("version", ["7", "7.3"])
def test_a_billion_declared_features_are_refused(tmp_path, refusal, version):
    variables = {"X": [sparse.csc_array((10**9, 3))], "Y": np.ones((3, 1))}
    assert "RELIAB_MAX_COLUMNS" in refusal(save(tmp_path / "x.mat", variables, version))


@pytest.mark.parametrize("version", ["7", "7.3"])
def test_the_unpacked_size_is_limited(tmp_path, refusal, monkeypatch, version):
    path = tmp_path / "x.mat"
    save(path, {"X": [np.zeros((200, 200))]} if version == "7" else {}, version)
    if version == "7.3":
        with h5py.File(path, "a") as file:
            file.create_dataset("X", shape=(200, 200), dtype=float, compression="gzip")
    monkeypatch.setenv("RELIAB_MAX_BYTES", "1e5")
    assert path.stat().st_size < 1e5
    assert "RELIAB_MAX_BYTES" in refusal(path)


def test_the_layouts_of_mfeat_agree(shared):
    folder = shared / "data" / "multiview" / "mfeat"
    assert len({load_dataset(path).fingerprint() for path in folder.glob("*.mat")}) == 1

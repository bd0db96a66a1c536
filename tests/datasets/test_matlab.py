import gzip
import re
import struct
import tracemalloc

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
    """Write a .mat file; a list is a cell, and a dict a struct."""
    if version == "7.3":
        with h5py.File(path, "w", userblock_size=512) as file:
            for name, value in variables.items():
                store(file, name, value)
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
        return path
    savemat(path, classic(variables), do_compression=version == "7")
    return path


def classic(value):
    if isinstance(value, dict):
        return {name: classic(member) for name, member in value.items()}
    if not isinstance(value, list):
        return value
    cell = np.empty((1, len(value)), dtype=object)
    for position, member in enumerate(value):
        cell[0, position] = classic(member)
    return cell


def store(file, name, value):
    if isinstance(value, dict):
        group = file.create_group(name, track_order=True)
        for field, member in value.items():
            store(file, f"{name}/{field}", member)
        return group
    if isinstance(value, list):
        members = [[store(file, f"#refs#/{name}{at}", member).ref] for at, member in enumerate(value)]
        return file.create_dataset(name, data=members, dtype=h5py.ref_dtype)
    if isinstance(value, str):
        text = file.create_dataset(name, data=np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None])
        text.attrs["MATLAB_class"] = np.bytes_("char")
        return text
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


RANDOM = np.random.default_rng(0)
X, Y = RANDOM.random((14, 6)).round(2) + 0.5, (RANDOM.random((14, 3)) < 0.5).astype(float)
CANDIDATES = np.maximum(Y, RANDOM.random(Y.shape) < 0.5)
A, B = X[:, :4], X[:, 4:]
CLASSES = np.array([[1.0, 2, 3, 3, 2, 1, 1] * 2]).T
NAMES = [["ant", "bee", "émeu"][int(number) - 1] for number in CLASSES.ravel()]
both_containers = pytest.mark.parametrize("version", ["7", "7.3"])


def halves(names, features=X, labels=Y):
    return dict(zip(names.split(), [features[:9], labels[:9], features[9:], labels[9:]], strict=True))


def triplets(matrix):
    cells = sparse.coo_array(matrix)
    return np.column_stack([cells.row + 1, cells.col + 1, cells.data])


MULTILABEL = {
    "a struct": ({"data": {"X": X, "Y": Y, "name": "pond"}}, {}),
    "a struct beside options": ({"pond": {"fea": X.T, "gnd": Y.T}, "opts": {"k": np.ones((1, 1))}}, {}),
    "settings named like data": ({"docs": X, "Y": Y, "opts": {"x": np.ones((1, 1)), "data": np.eye(2)}}, {}),
    "structs as parts": ({"train": {"X": X[:9], "Y": Y[:9]}, "test": {"X": X[9:], "Y": Y[9:]}}, {}),
    "parts as fields": ({"X": {"train": X[:9], "test": X[9:]}, "Y": {"train": Y[:9], "test": Y[9:]}}, {}),
    "parts in a struct": ({"data": halves("Xtrain Ytrain Xtest Ytest")}, {}),
    "cells as parts": ({"train": [X[:9].T, 2 * Y[:9].T - 1], "test": [X[9:].T, 2 * Y[9:].T - 1]}, {}),
    "short marks": (halves("Xtr Ytr Xte Yte"), {}),
    "French marks": (halves("Xapp Yapp Xgen Ygen"), {}),
    "long marks": (halves("training_data training_labels testing_data testing_labels"), {}),
    "bare marks": (halves("train train_label test test_label"), {}),
    "one part": ({"train_data": X, "train_target": Y.T, "Y_missing": CANDIDATES.T}, {}),
    "a test part alone": ({"test_data": X, "test_target": Y.T}, {}),
    "candidates beside": ({"descriptors": X, "target": Y.T, "partial_labels": CANDIDATES.T}, {}),
    "degrees beside": ({"features": X, "labelDistribution": Y / 3, "logicalLabel": Y}, {}),
    "views": ({"data": [A, sparse.csc_array(B)], "target": Y.T}, {}),
    "views in parts": (halves("X1_tr Y_tr X1_te Y_te", A) | {"X2_tr": B[:9], "X2_te": B[9:]}, {}),
    "a cell a sample": ({"X": [row[None] for row in X], "Y": [row[None] for row in Y]}, {}),
    "lists of numbers": ({"X": X, "Y": [np.flatnonzero(row)[None] + 1.0 for row in Y]}, {}),
    "chosen": ({"X": X + 1, "p": A, "q": B, "r": Y}, {"features": "p,q", "labels": "r"}),
    "a chosen struct": ({"a": {"X": X + 1, "Y": 1 - Y}, "b": {"X": X, "Y": Y}}, {"features": "b.X"}),
    "chosen in parts": (halves("I_tr L_tr I_te L_te") | {"T_tr": A[:9], "T_te": A[9:]}, {"features": "I"}),
    "one matrix": ({"pond": np.hstack([X, Y])}, {"labels": -3}),
}
MULTIVIEW = {
    "numbered": {"V10": B, "V9": A, "label": CLASSES},
    "named": {"gist": A.T, "hog": B.T, "truth": CLASSES.T, "centres": np.ones((3, 5))},
    "named like a part": {"gen_data": A, "ts_data": B, "label": CLASSES},
    "a struct of views": {"X": {"gist": A, "hog": B}, "gt": CLASSES, "W": np.eye(14)},
    "a struct with a cell": {"dataset": {"data": [A, B], "label": CLASSES}},
    "structs in a cell": {"X": [{"data": A, "name": "gist"}, {"data": B, "name": "hog"}], "Y": CLASSES},
    "a cell in a cell": {"X": [[A, B]], "Y": CLASSES},
    "names among the views": {"X": ["gist", A, "hog", B], "Y": CLASSES},
    "images": {"X1": A.reshape(14, 2, 2, 1), "X2": B.reshape(14, 1, 2), "Y": CLASSES.T},
    "images last": {"X": [A.T.reshape(2, 2, 14), B.T], "Y": CLASSES},
    "triplets": {"X": [triplets(A), triplets(B)], "Y": [CLASSES, CLASSES]},
    "turned triplets": {"X": [triplets(A.T), triplets(B.T)], "Y": CLASSES},
    "classes as text": {"X": [A, B], "Y": NAMES},
    "text for each view": {"X": [A, B], "Y": [NAMES, NAMES]},
    "classes in a cell": {"X": [A, B], "Y": [number[None] for number in CLASSES]},
    "classes for each view": {"X1": A, "X2": B, "Y1": CLASSES, "Y2": CLASSES},
    "an unusual name": {"X": [A, B], "true_labels": CLASSES},
    "parts": {"Xtr": [A[:9], B[:9]], "Ytr": CLASSES[:9], "Xte": [A[9:], B[9:]], "Yte": CLASSES[9:]},
}


@both_containers
@pytest.mark.parametrize("layout", MULTILABEL)
def test_published_layouts_of_labels(tmp_path, layout, version, load_features):
    variables, options = MULTILABEL[layout]
    path = save(tmp_path / "x.mat", variables, version)
    data = load_dataset(path, **options)
    assert_array_equal(data.X, X)
    assert_array_equal(data.Y, Y)
    assert data.n_train == (9 if "parts" in layout or "marks" in layout else None)
    if layout != "one matrix":
        assert_array_equal(load_features(path, data.columns), X)


@both_containers
@pytest.mark.parametrize("layout", MULTIVIEW)
def test_published_layouts_of_views(tmp_path, layout, version):
    data = load_dataset(save(tmp_path / "x.mat", MULTIVIEW[layout], version))
    assert_array_equal(dense(data.X), X)
    assert data.view_sizes == (4, 2)
    assert_array_equal(data.classes + 1, CLASSES.ravel())
    assert data.class_names == (("ant", "bee", "émeu") if "text" in layout else ("1", "2", "3"))


@both_containers
def test_a_cell_of_names_names_the_labels_or_classes(tmp_path, version):
    names = ["otter", "newt", "reed"]
    path = save(tmp_path / "x.mat", {"X": X, "Y": Y, "label_names": names}, version)
    assert load_dataset(path).label_names == tuple(names)
    path = save(tmp_path / "y.mat", {"X": [A, B], "label": CLASSES, "classes": names}, version)
    assert load_dataset(path).class_names == tuple(names)


def test_an_array_of_structs_and_a_matrix_of_characters(tmp_path):
    views = np.array([(A,), (B,)], dtype=[("data", object)])
    savemat(tmp_path / "x.mat", {"views": views, "gnd": np.array(NAMES)})
    data = load_dataset(tmp_path / "x.mat")
    assert (data.view_sizes, data.class_names) == ((4, 2), ("ant", "bee", "émeu"))


def test_candidates_are_trained_on_and_never_scored(tmp_path):
    path = save(tmp_path / "x.mat", {"data": X, "target": Y.T, "candidate_labels": CANDIDATES.T})
    data = load_dataset(path, train_labels="candidate_labels")
    assert_array_equal([data.Y, data.train_Y], [Y, CANDIDATES])
    parts = halves("train_data train_target test_data test_target") | {"train_p_target": CANDIDATES[:9].T}
    mixed = np.vstack([CANDIDATES[:9], Y[9:]])
    data = load_dataset(save(path, parts), train_labels="train_p_target")
    assert_array_equal([data.Y, data.train_Y], [Y, mixed])
    assert_array_equal(load_dataset(path, labels="train_p_target").Y, mixed)


def test_parts_in_two_files_may_be_packed(tmp_path, write):
    train = save(tmp_path / "a.mat", {"train_data": X[:9], "train_target": Y[:9].T})
    test = save(tmp_path / "b.mat", {"test_data": X[9:], "test_target": Y[9:].T}, "7.3")
    data = load_dataset(train, test=write("b.mat.gz", gzip.compress(test.read_bytes())))
    assert data.n_train == 9
    assert_array_equal(data.X, X)


@pytest.mark.parametrize(
    ("variables", "options", "cause"),
    [
        (
            {"features": X, "labels": X / X.sum(axis=1, keepdims=True)},
            {"orientation": "rows"},
            "distribution",
        ),
        ({"X": [np.ones((2 + row, 4)) for row in range(14)][:11], "Y": Y[:11]}, {}, "bags of instances"),
        ({"X": [triplets(A) - [1, 1, 0], B], "Y": CLASSES}, {}, "triplets"),
        ({"p": A, "q": B, "target": Y}, {}, "--features"),
        ({"a": {"X": X, "Y": Y}, "b": {"X": X, "Y": Y}}, {}, "'a.X', 'a.Y', 'b.X'"),
        ({"X": X, "Y": Y}, {"features": "Z"}, "no variable 'Z'"),
        ({"X": X, "Y": Y, "C": Y[:, :2]}, {"train_labels": "C"}, "has 2 labels, but there are 3"),
        ({"X": X * 1j, "Y": Y}, {}, "'X' holds values of the type complex"),
        (halves("train_data train_p_target test_data test_target"), {}, "--labels"),
    ],
)
def test_what_cannot_be_told_is_not_guessed(tmp_path, refusal, variables, options, cause):
    assert re.search(cause, refusal(save(tmp_path / "x.mat", variables), **options))


def test_a_shape_inside_a_struct_is_checked_before_room_is_made(tmp_path, write, refusal):
    content = save(tmp_path / "x.mat", {"data": {"X": [X] * 11}}, "6").read_bytes()
    declared = struct.pack("<IIii", 5, 8, 1, 11)
    assert content.count(declared) == 1
    path = write("y.mat", content.replace(declared, struct.pack("<IIii", 5, 8, 10_000, 10_000)))
    tracemalloc.start()
    try:
        assert "RELIAB_MAX_BYTES" in refusal(path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()

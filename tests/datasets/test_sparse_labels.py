"""Data with more than a thousand labels keeps them sparse, from whatever form it comes in."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from reliab_cli import load_dataset
from reliab_cli.datasets.checks import check_data
from reliab_cli.datasets.statistics import describe
from reliab_cli.model_selection.outer_splits import CrossValidation
from reliab_cli.utils.errors import InputError

N_ROWS, N_LABELS = 400, 1200


@pytest.fixture(scope="module")
def arrays():
    random = np.random.default_rng(0)
    Y = np.zeros((N_ROWS, N_LABELS), bool)
    Y[np.arange(N_LABELS) % N_ROWS, np.arange(N_LABELS)] = True
    Y[:, :5] |= random.random((N_ROWS, 5)) < 0.3
    return random.integers(1, 1000, (N_ROWS, 3)).astype(float), Y


def tags(Y):
    return [";".join(f"t{label:04}" for label in np.flatnonzero(row)) for row in Y]


def write_libsvm(path, X, Y):
    rows = (
        ",".join(map(str, np.flatnonzero(labels)))
        + "".join(f" {at}:{value:g}" for at, value in enumerate(row))
        for row, labels in zip(X, Y, strict=True)
    )
    path.write_text("\n".join([f"{len(X)} {X.shape[1]} {Y.shape[1]}", *rows]) + "\n")
    return path


def write_arff(path, X, Y):
    header = [f"@attribute x{at} numeric" for at in range(3)] + [
        f"@attribute y{at} {{0,1}}" for at in range(N_LABELS)
    ]
    rows = (", ".join(f"{at} {row[at]:g}" for at in np.flatnonzero(row)) for row in np.hstack([X, Y]))
    path.write_text(
        "\n".join([f"@relation 'many: -C -{N_LABELS}'", *header, "@data", *(f"{{{row}}}" for row in rows)])
    )
    return path


@pytest.mark.parametrize("form", ["libsvm", "arff", "tags", "sparse", "dense"])
def test_every_form_gives_the_same_sparse_labels(form, arrays, tmp_path):
    X, Y = arrays
    data = {
        "libsvm": lambda: load_dataset(write_libsvm(tmp_path / "many.txt", X, Y)),
        "arff": lambda: load_dataset(write_arff(tmp_path / "many.arff", X, Y)),
        "tags": lambda: load_dataset(pd.DataFrame(X).assign(tags=tags(Y)), labels="tags"),
        "sparse": lambda: load_dataset(X, labels=sparse.csr_array(Y)),
        "dense": lambda: load_dataset(X, labels=Y),
    }[form]()
    assert isinstance(data.Y, sparse.csr_array)
    assert data.Y.dtype == bool
    assert (data.Y.toarray() == Y).all()
    figures = describe(data)
    assert (figures["label_counts"], figures["density"]) == (Y.sum(axis=0).tolist(), pytest.approx(Y.mean()))
    assert figures["distinct_sets"] == N_ROWS


def test_a_small_file_with_very_many_labels_takes_little_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("reliab_cli.datasets.cache._SLOW_SECONDS_PER_BYTE", 0)
    monkeypatch.setattr("reliab_cli.datasets.cache.SMALLEST_CACHED", 0)
    path = tmp_path / "many.txt"
    path.write_text(
        "3000 50 100000\n" + "".join(f"{33 * row},99999 {row % 50}:{row + 1}\n" for row in range(3000))
    )
    load_dataset(path)
    tracemalloc.start()
    try:
        data = load_dataset(path)  # from the cache
        check_data(data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (data.Y.shape, data.Y.nnz) == ((3000, 100_000), 6000)
    assert peak < 3000 * 100_000 / 5
    with pytest.raises(InputError, match=r"`stratify` needs dense.*RELIAB_MAX_CELLS"):
        CrossValidation(stratify=True).splits(data, 0)


def test_hashes_splits_and_warnings_do_not_depend_on_the_form(arrays, monkeypatch):
    X, Y = arrays
    X, Y = np.column_stack([X, 1 - Y[:, 2]]), Y.copy()
    Y[7], Y[:, 9], X[11] = False, Y[:, 3], X[10]
    X[:, 3] = 1 - Y[:, 2]

    def facts():
        data = load_dataset(X, labels=Y, number="x4")
        splits = CrossValidation(folds=2, stratify=True).splits(data, 0)
        return (
            type(data.Y),
            data.fingerprint(),
            [(each.test.tolist(), each.seed) for each in splits],
            check_data(data),
        )

    as_sparse = facts()
    monkeypatch.setattr("reliab_cli.datasets.dataset.MANY_LABELS", N_LABELS)
    as_dense = facts()
    assert (as_sparse[0], as_dense[0]) == (sparse.csr_array, np.ndarray)
    assert as_sparse[1:] == as_dense[1:]
    assert "the feature 'x4' copies the label 'label3'" in " ".join(as_sparse[3])


def test_a_column_that_copies_one_of_thousands_of_tags_is_refused(arrays):
    X, Y = arrays
    with pytest.raises(InputError, match="'leak' equals the label 't0004'"):
        load_dataset(pd.DataFrame(X).assign(leak=Y[:, 4] * 1, tags=tags(Y)), labels="tags")


def test_labels_are_dense_once_few_are_left_or_some_are_unknown(arrays, tmp_path, monkeypatch):
    X, Y = arrays
    common = load_dataset(write_libsvm(tmp_path / "many.txt", X, Y), min_label_count=10)
    assert isinstance(common.Y, np.ndarray)
    assert (Y[:, :5] == common.Y).all()
    frame = pd.DataFrame(X).assign(tags=["?", *tags(Y)[1:]])
    partly = load_dataset(frame, labels="tags")
    assert isinstance(partly.Y, np.ndarray)
    assert partly.observed.all(axis=1).tolist() == [False] + [True] * (N_ROWS - 1)
    assert sparse.issparse(replace(partly, observed=None).Y)
    monkeypatch.setenv("RELIAB_MAX_CELLS", "100000")
    with pytest.raises(InputError, match="held dense as some are unknown"):
        load_dataset(frame, labels="tags")


@pytest.mark.parametrize("is_turned", [False, True])
def test_a_sparse_matlab_matrix_of_labels_is_never_made_dense(is_turned, tmp_path, monkeypatch):
    monkeypatch.setenv("RELIAB_MAX_CELLS", "100000")
    Y = sparse.random_array((1100, N_LABELS), density=0.003, format="csc", rng=0).astype(bool)
    X = np.random.default_rng(0).random((1100, 3))
    savemat(tmp_path / "many.mat", {"data": X, "target": Y.T * 1.0 if is_turned else Y * 1.0})
    assert (load_dataset(tmp_path / "many.mat").Y != Y).nnz == 0

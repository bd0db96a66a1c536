from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat

from reliab_cli import InputError, load_dataset
from reliab_cli.datasets.catalogue.entries import catalogue
from reliab_cli.datasets.checks import checks_affecting_scores
from reliab_cli.datasets.distributions import binarise, sum_to_one
from reliab_cli.numerics.matrices import as_dense

load_distributions = partial(load_dataset, task="importance")


def holds(data, X, T, Y):
    return np.allclose(as_dense(data.X), X) and np.allclose(data.T, T) and (data.Y == Y).all()


def test_labels_are_taken_until_their_sum_is_above_a_half():
    T = np.array([[0.5, 0.5, 0], [0.2, 0.6, 0.2], [0.3, 0.4, 0.3], [0.25, 0.25, 0.5]])
    assert binarise(T).astype(int).tolist() == [[1, 1, 0], [0, 1, 0], [1, 1, 0], [1, 0, 1]]


@given(st.integers(0, 10**6), st.integers(2, 12), st.sampled_from([2, 3, 4, 6]))
def test_rounding_is_tolerated_and_a_lost_share_is_not(seed, q, decimals):
    T = np.random.default_rng(seed).dirichlet(np.ones(q), 50)
    assert sum_to_one(T.round(decimals)).all() and sum_to_one(T.astype(np.float32).astype(float)).all()
    assert not sum_to_one((0.85 * T).round(decimals)).any()


@pytest.mark.parametrize("labels", [-3, "joy,fear,calm", ["CALM", "joy", "fear"]])
def test_columns_of_a_table(sheet, moods, labels):
    data = load_distributions("moods.csv", labels=labels)
    assert holds(data, *moods) and data.label_names == ("joy", "fear", "calm") and not data.notes


def test_a_sheet_with_ids_text_and_its_own_labels(sheet, moods):
    X, T, Y = moods
    more = sheet.assign(who=[f"p{row}" for row in range(40)], said="so so", j=~Y[:, 0], f=Y[:, 1], k=Y[:, 2])
    more.to_csv("more.csv", sep=";", decimal=",", index=False)
    for own in ("j,f,k", -3):
        data = load_distributions("more.csv", labels="joy,fear,calm", train_labels=own, id="who", text="said")
        assert holds(data, X, T, Y ^ [True, False, False]) and data.ids[1] == "p1" and len(data.texts) == 1


def test_degrees_in_a_file_of_their_own_are_paired_by_id(sheet, moods):
    named = sheet.rename_axis("who")
    named.iloc[:, :4].to_csv("x.csv")
    named.iloc[::-1, 4:].to_csv("t.csv")
    assert holds(load_distributions("x.csv", labels="t.csv", id="who"), *moods)
    np.save("x.npy", moods[0])
    np.save("t.npy", moods[1])
    assert holds(load_distributions("x.npy", labels="t.npy"), *moods)


def test_rounded_rows_are_brought_to_one(sheet):
    sheet.round(2).to_csv("rounded.csv", index=False)
    data = load_distributions("rounded.csv", labels=-3)
    assert data.T.sum(axis=1) == pytest.approx(1, abs=1e-12) and "rounded" in data.notes[0]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([0.5, 0.3, 0.3], "line 7: the degrees sum to 1.1, not 1. "),
        ([0, 0, 0], "line 7: the degrees sum to 0, not 1. "),
        ([1.2, -0.2, 0], "line 7: the degree of 'fear' is -0.2"),
        ([0.5, None, 0.5], "line 7: the degree of 'fear' is missing"),
        ([0.5, "half", 0], "line 7.*'half'"),
    ],
)
def test_a_wrong_row_is_named(sheet, cells, words):
    table = sheet.astype(object)
    table.iloc[5, 4:] = cells
    table.to_csv("wrong.csv", index=False)
    with pytest.raises(InputError, match=words):
        load_distributions("wrong.csv", labels=-3)


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("moods.csv", {}, "--labels -3 sum to 1"),
        ("moods.csv", {"labels": -2}, "nor do those of 39 more rows"),
        ("moods.csv", {"labels": "joy"}, "two or more labels"),
        ("moods.csv", {"labels": -3, "test": "moods.csv"}, "no test part"),
        ("moods.csv", {"labels": -3, "min_label_count": 2}, "needs all its labels"),
        ("moods.csv", {"labels": -3, "train_labels": -3}, "not those of the degrees"),
        ("percent.csv", {"labels": -3}, "percentages"),
        ("marks.csv", {"labels": -3}, "0/1 labels, with no degrees"),
        ("emotions", {}, "no true label distributions"),
        ("absent.csv", {}, "absent.csv"),
    ],
)
def test_other_faults_get_their_cause(sheet, source, options, words):
    (100 * sheet).to_csv("percent.csv", index=False)
    (sheet > 0.3).astype(int).to_csv("marks.csv", index=False)
    with pytest.raises(InputError, match=words):
        load_distributions(source, **options)


def save(path, variables):
    np.savez(path, **variables) if path.suffix == ".npz" else savemat(path, variables)
    return path


@pytest.mark.parametrize("suffix", [".mat", ".npz"])
@pytest.mark.parametrize(
    "names",
    ["features labelDistribution logicalLabel", "features labels", "X Y", "X T Y", "data shares cut", "A D"],
)
def test_variables_are_found_and_stored_labels_are_kept(tmp_path, moods, suffix, names):
    X, T, Y = moods
    stored = dict(zip(names.split(), (X, T, ~Y * 1), strict=False))
    expected = ~Y if len(stored) == 3 else Y
    assert holds(load_distributions(save(tmp_path / f"a{suffix}", stored)), X, T, expected)
    turned = {name: value.T for name, value in stored.items()}
    assert holds(load_distributions(save(tmp_path / f"b{suffix}", turned)), X, T, expected)


def test_sparse_features_and_train_and_test_parts(tmp_path, moods):
    X, T, _ = moods
    parts = {
        "trainFeature": X[:30],
        "trainDistribution": T[:30],
        "testFeature": X[30:],
        "testDistribution": T[30:],
    }
    assert holds(load_distributions(save(tmp_path / "parts.mat", parts)), *moods)
    assert holds(load_distributions(save(tmp_path / "s.mat", {"X": sparse.csc_array(X), "Y": T})), *moods)


def test_a_doubt_between_variables_is_settled_by_name(tmp_path, moods):
    X, T, _ = moods
    path = save(tmp_path / "two.npz", {"X": X, "mine": T, "theirs": T[::-1]})
    with pytest.raises(InputError, match="could hold the degrees"):
        load_distributions(path)
    assert holds(load_distributions(path, labels="mine"), *moods)
    with pytest.raises(InputError, match="cannot be among --features"):
        load_distributions(path, labels="mine", features="X,mine")
    with pytest.raises(InputError, match="row 1: the degrees sum to 2"):
        load_distributions(save(tmp_path / "off.npz", {"X": X, "T": 2 * T}))


@pytest.mark.parametrize("names", ["features labelDistribution logicalLabel", "X T Y", "A D Y", "A B labels"])
def test_as_multilabel_data_the_degrees_are_never_features(tmp_path, moods, names):
    X, T, Y = moods
    path = save(tmp_path / "a.mat", dict(zip(names.split(), (X, T, Y * 1), strict=True)))
    try:
        assert np.array_equal(load_dataset(path, task="multilabel").X, X)
    except InputError as error:
        assert "--features" in str(error)


def test_degrees_left_among_the_columns_are_noticed(moods):
    X, T, Y = moods
    (warning,) = checks_affecting_scores(load_dataset(np.hstack([X, T, X]), labels=Y))
    assert "'x5', 'x6', 'x7'" in warning and "--ignore" in warning
    assert not checks_affecting_scores(load_dataset(np.hstack([X, T[::-1]]), labels=Y))


def test_the_fingerprint_covers_the_degrees_but_what_methods_see_does_not(sheet):
    sheet.round(4).assign(**sheet.iloc[:, :4]).to_csv("near.csv", index=False)
    first, second = (load_distributions(Path(name), labels=-3) for name in ("moods.csv", "near.csv"))
    assert first.fingerprint() != second.fingerprint()
    assert first.without_degrees().fingerprint() == second.without_degrees().fingerprint()
    assert not hasattr(first.without_degrees(), "T")


def test_load_dataset_takes_files_and_tables_in_memory(sheet, moods):
    assert holds(load_dataset("moods.csv", task="importance", labels=-3), *moods)
    assert holds(load_dataset(sheet, task="importance", labels=-3), *moods)
    assert holds(load_dataset(moods[0], task="importance", labels=pd.DataFrame(moods[1])), *moods)


@pytest.mark.parametrize(
    "entry", [each for each in catalogue().values() if each.task == "importance"], ids=lambda each: each.name
)
def test_the_catalogues_labels_are_those_that_we_would_cut(shared, entry):
    data = load_distributions(entry.name, data_dir=shared / "data")
    assert (*data.X.shape, data.T.shape[1]) == tuple(entry.shape) and not data.notes
    assert (binarise(data.T) == data.Y).all() and data.fingerprint() in entry.fingerprints

import bz2
import csv
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import loadmat

from reliab_cli.datasets.catalogue import rcv1
from reliab_cli.datasets.catalogue.benchmarks import fetch
from reliab_cli.datasets.catalogue.entries import NotAvailable, catalogue
from reliab_cli.datasets.catalogue.pickled import read_pickled_arrays
from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.statistics import describe
from reliab_cli.reproduction.dataset_table import beside_paper, paper_rows
from reliab_cli.utils.errors import InputError


@pytest.mark.parametrize("name", ["emotions", "yeast", "medical"])
def test_bundled_sets_have_the_papers_figures(name):
    row = beside_paper(load_dataset(name), paper_rows()[name])
    assert [figure.measured for figure in row] == list(paper_rows()[name].values())[1:-1]


@pytest.mark.parametrize("name", ["emotions", "yeast", "medical", "mfeat"])
def test_bundled_sets_equal_the_public_copies(shared, name):
    bundled, public = load_dataset(name), load_dataset(name, data_dir=shared / "data")
    assert (bundled.X != public.X).sum() == 0
    assert bundled.fingerprint() == public.fingerprint()
    assert bundled.feature_names == public.feature_names
    assert bundled.notes == public.notes == ()


@pytest.mark.parametrize("name", ["emotions", "yeast", "medical", "mfeat"])
def test_bundled_sets_have_their_recorded_fingerprints(name):
    assert load_dataset(name).fingerprint() in catalogue()[name].fingerprints


@pytest.mark.parametrize("name", [entry.name for entry in catalogue().values() if entry.fingerprints])
def test_public_copies_have_their_recorded_fingerprints(shared, name):
    load = load_dataset
    assert load(name, data_dir=shared / "data").fingerprint() in catalogue()[name].fingerprints


def test_label_distributions_are_found_in_a_data_folder(shared):
    (path,) = fetch(catalogue()["sjaffe"], shared / "data")
    assert path == shared / "data" / "distribution" / "sjaffe" / "SJAFFE_binary.mat"


def test_table_iii_differs_only_in_the_labels_of_scene(shared, reliab):
    table = reliab("data", "table", "--data-dir", shared / "data").stdout
    rows = {line.split()[1]: line for line in table.splitlines() if line.startswith("| ")}
    assert set(paper_rows()) < set(rows)
    assert [name for name, line in rows.items() if "(paper" in line] == ["scene"]
    assert "**6 (paper 5)**" in rows["scene"]
    assert [name for name, line in rows.items() if "not available" in line] == ["msra"]


def test_table_iii_marks_a_copy_that_differs(reliab, write, tmp_path):
    write(
        "multilabel/msra/mine.arff", "@relation 'x: -C 1'\n@attribute y {0,1}\n@attribute a real\n@data\n1,2"
    )
    table = reliab("data", "table", "msra", "--latex", "--data-dir", tmp_path).stdout
    assert r"\textbf{1 (paper 1868)}" in table


def test_the_catalogue_agrees_with_its_sources(shared):
    known = set()
    for sources in ("multilabel/sources.csv", "multiview/sources.csv", "more-sources.csv"):
        with (shared / "data" / sources).open(encoding="utf-8") as file:
            known |= {
                (row["file"], row["sha256"], int(row["bytes"]), row["url"]) for row in csv.DictReader(file)
            }
    assert {tuple(vars(file).values()) for entry in catalogue().values() for file in entry.files} <= known


@pytest.mark.parametrize(
    ("name", "instances", "views", "classes"),
    [
        ("mfeat-3view", 2000, [240, 76, 6], 10),
        ("msrc-v1", 210, [1302, 512, 256, 210, 100], 7),
        ("msrc-v1-alt", 210, [24, 576, 512, 256, 254], 7),
        ("orl", 400, [512, 59, 864, 254], 40),
        ("3sources", 169, [3560, 3631, 3068], 6),
        ("bbcsport", 544, [3183, 3203], 5),
        ("100leaves", 1600, [64, 64, 64], 100),
        ("ngs", 500, [2000, 2000, 2000], 5),
        ("landuse21", 2100, [20, 59, 40], 21),
    ],
)
def test_multiview_sets(shared, name, instances, views, classes):
    figures = describe(load_dataset(name, data_dir=shared / "data"))
    assert (figures["instances"], figures["views"], figures["classes"]) == (instances, views, classes)


def test_the_square_view_of_msrc_is_turned_like_its_neighbours(shared):
    stored = loadmat(shared / "data" / "multiview" / "msrc-v1" / "MSRA_6view.mat")["X"][0, 5]
    assert_array_equal(load_dataset("msrc-v1", data_dir=shared / "data").X[:, 2070:2280], stored.T)


def test_rcv1_warns_and_its_repair_does_not(shared):
    assert "10 of the 500 features" in load_dataset("rcv1-s5", data_dir=shared / "data").notes[0]
    repaired = load_dataset("rcv1-s5-repaired", data_dir=shared / "data")
    figures = describe(repaired)
    assert (round(figures["cardinality"], 3), figures["distinct_sets"], repaired.notes) == (2.905, 814, ())
    assert repaired.Y.any(axis=1).all()


def test_the_cut_of_rcv1_is_that_of_an_independent_copy(shared):
    folder = shared / "data" / "multilabel"
    ours = load_dataset("rcv1-s1", data_dir=shared / "data")
    theirs = load_dataset(folder / "rcv1-top944" / "rcv1subset1_top944.mat")
    assert_array_equal(ours.Y, theirs.Y)
    assert {column.tobytes() for column in ours.X.toarray().T} < {column.tobytes() for column in theirs.X.T}


def test_shift_and_cut_on_a_small_case():
    X = sparse.csr_array([[0.6, 0, 0.3, 0.2], [0.5, 0.1, 1, 0]])
    data = MultiLabelData("x", X, np.array([[0, 1, 0], [1, 0, 0]], dtype=bool), tuple("abcd"), tuple("xyz"))
    repaired = rcv1.undo_shift(data, (1, 2), 2)
    assert_array_equal(repaired.Y, [[0, 1, 0], [1, 0, 1]])
    assert_array_equal(repaired.X.toarray(), [[0.6, 0, 0.3, 0.2], [0.5, 0.1, 0, 0]])
    assert_array_equal(rcv1.keep_heaviest(repaired, 2).X.toarray(), [[1, 1], [1, 0]])


def test_a_pickle_may_hold_arrays_and_nothing_else(write):
    arrays = {"X": np.array([[0.5, 2]]), "y": np.array([[1]])}
    table = read_pickled_arrays(write("x.dump.bz2", bz2.compress(pickle.dumps(arrays, 4))))
    assert (table.values.tolist(), table.label_count) == ([[0.5, 2, 1]], -1)
    with pytest.raises(InputError, match=r"asks for builtins\.print"):
        read_pickled_arrays(write("x.dump.bz2", bz2.compress(pickle.dumps({"X": print}))))


def test_a_pickle_is_not_opened_without_its_checksum(write, refusal, tmp_path):
    for file in catalogue()["mediamill"].files:
        write(f"multilabel/mediamill/{file.name}", bz2.compress(pickle.dumps({})))
    assert "not opened" in refusal("mediamill", data_dir=tmp_path)


def test_a_set_without_a_public_copy_can_be_supplied(write, tmp_path, monkeypatch):
    with pytest.raises(NotAvailable, match="DIR/multiview/ppmi/"):
        load_dataset("PPMI")
    write("multiview/ppmi/a.csv", "1,2\n3,4\n")
    write("multiview/ppmi/classes.csv", "1\n2\n")
    monkeypatch.setenv("RELIAB_DATA", str(tmp_path))
    data = load_dataset("PPMI")
    assert (data.name, data.view_sizes, data.classes.tolist()) == ("ppmi", (2,), [0, 1])


def test_wrong_task_and_wrong_folder(refusal, tmp_path):
    assert "mfeat is multi-view data" in refusal("mfeat", task="multilabel")
    assert "does not exist" in refusal("emotions", data_dir=tmp_path / "absent")

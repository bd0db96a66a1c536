"""The sets of later papers, and `reliab data list`."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import savemat

from reliab_cli.datasets.catalogue.entries import DOMAINS, catalogue
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.statistics import describe
from reliab_cli.utils.resources import DATA_DIR

# The sets of which no copy is at hand, by the layout that their sources state.
ARFF_LAYOUTS = {
    "chd-49": ("dense", "first", ""),
    "foodtruck": ("dense", "last", "XML"),
    "gpositive-go": ("sparse", "last", "XML"),
    "plant-pseaac": ("dense", "last", "-C"),
    "reuters-k500": ("sparse", "last", "-C"),
    "stackex-chess": ("dense", "last", "-C"),
    "water-quality": ("dense", "last", "-C"),
    "yelp": ("sparse", "last", "-C"),
}


def later_sets(shared):
    with (shared / "data" / "more-sources.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def invented(entry):
    random = np.random.default_rng(0)
    return random.choice([0, 0, 1.5], (7, entry.shape[1])), random.integers(0, 2, (7, entry.shape[2]))


def listed_names(result):
    return {line.split()[0] for line in result.stdout.splitlines() if line} & catalogue().keys()


def test_every_source_is_entered_with_its_credit(shared):
    for row in later_sets(shared):
        entry = catalogue()[row["dataset"]]
        assert (row["file"], row["sha256"], int(row["bytes"]), row["url"]) in [
            tuple(vars(file).values()) for file in entry.files
        ]
        assert (entry.creators, entry.subfolder) == (row["creators"], f"{row['kind']}/{row['dataset']}")
        if row["instances"]:
            assert entry.shape == tuple(int(row[key]) for key in ("instances", "features", "labels"))


def test_later_sets_have_their_stated_figures(shared):
    for row in later_sets(shared):
        is_quick = int(row["bytes"]) < 380_000 or row["dataset"] in {"arts", "business", "delicious"}
        if is_quick and row["copy"] == "yes" and row["instances"] and row["kind"] != "distribution":
            data = load_dataset(row["dataset"], data_dir=shared / "data")
            n_targets = len(data.label_names if row["cardinality"] else data.class_names)
            assert (*data.X.shape, n_targets, data.notes) == (*catalogue()[data.name].shape, ())
            if row["cardinality"]:
                assert data.Y.sum(axis=1).mean() == pytest.approx(float(row["cardinality"]), abs=5.1e-4)
            else:
                assert f"Views {list(data.view_sizes)}" in row["layout"]


@pytest.mark.parametrize("name", ARFF_LAYOUTS)
def test_an_arff_file_of_the_stated_layout_opens_by_name(write, tmp_path, name):
    entry, (form, side, marker) = catalogue()[name], ARFF_LAYOUTS[name]
    X, Y = invented(entry)
    features = [f"@attribute f{number} numeric" for number in range(X.shape[1])]
    labels = [f"@attribute y{number} {{0,1}}" for number in range(Y.shape[1])]
    header, cells = (labels + features, (Y, X)) if side == "first" else (features + labels, (X, Y))
    rows = [
        ",".join(f"{cell:g}" for cell in row)
        if form == "dense"
        else "{" + ",".join(f"{at} {row[at]:g}" for at in np.flatnonzero(row)) + "}"
        for row in np.hstack(cells)
    ]
    relation = f"@relation '{name}: -C -{len(labels)}'" if marker == "-C" else f"@relation {name}"
    write(f"{entry.subfolder}/{entry.files[0].name}", "\n".join([relation, *header, "@data", *rows]))
    if marker == "XML":
        names = "".join(f'<label name="y{number}"/>' for number in range(len(labels)))
        write(f"{entry.subfolder}/{entry.files[1].name}", f"<labels>{names}</labels>")
    data = load_dataset(name, data_dir=tmp_path)
    assert_array_equal(sparse.csr_array(data.X).toarray(), X)
    assert_array_equal(data.Y, Y)
    assert "checksum differs" in data.notes[0]


@pytest.mark.parametrize(("name", "irrelevant"), [("health", -1), ("society", 0)])
def test_a_mat_file_of_the_stated_layout_opens_by_name(write, tmp_path, name, irrelevant):
    entry = catalogue()[name]
    X, Y = invented(entry)
    target = np.where(Y, 1, irrelevant).T
    parts = {
        "train_data": X[:3],
        "test_data": X[3:],
        "train_target": target[:, :3],
        "test_target": target[:, 3:],
    }
    savemat(write(f"{entry.subfolder}/{entry.files[0].name}", b""), parts)
    data = load_dataset(name, data_dir=tmp_path)
    assert_array_equal(data.X, X)
    assert_array_equal(data.Y, Y)
    assert data.n_train == 3


def test_entries_are_complete():
    for entry in catalogue().values():
        assert entry.domain in DOMAINS
        assert not entry.available or (entry.creators and entry.shape)
        for file in entry.files:
            assert re.fullmatch(r"[0-9a-f]{64}", file.sha256)
            assert re.match(r"https://.*/[0-9a-f]{40}/", file.url)
        if entry.bundled:
            assert describe(load_dataset(entry.name))["instances"] == entry.shape[0]


def test_the_list_shows_every_set_and_its_filters_combine(reliab):
    whole = reliab("data", "list")
    assert listed_names(whole) == catalogue().keys()
    assert max(map(len, whole.stdout.splitlines())) <= 115
    assert listed_names(reliab("data", "list", "--domain", "Audio")) == {"birds", "cal500", "emotions"}
    chosen = reliab("data", "list", "--task", "multiview", "--size", "medium", "--domain", "text")
    assert listed_names(chosen) == {"citeseer", "cora"}
    either = reliab("data", "list", "--task", "importance", "--size", "small", "--size", "large")
    assert listed_names(either) == {"sjaffe", "movie"}
    assert "No benchmark" in reliab("data", "list", "--domain", "video", "--size", "small").stdout


def test_a_set_of_label_distributions_is_described(shared, reliab):
    info = json.loads(reliab("data", "info", "sjaffe", "--json", "--data-dir", shared / "data").stdout)
    assert (info["task"], info["instances"], info["features"], info["labels"]) == ("importance", 213, 243, 6)
    assert info["cardinality"] == pytest.approx(2.695, abs=5e-4)
    assert info["creators"].startswith("Lyons")


def test_the_examples_are_copied_but_never_over_a_users_file(reliab, tmp_path):
    first, *others = map(Path, reliab("data", "examples", tmp_path / "new").stdout.splitlines())
    assert first.read_bytes() == (DATA_DIR / "examples" / first.name).read_bytes()
    assert reliab("data", "examples", tmp_path / "new").exit_code == 0
    first.unlink()
    others[-1].write_text("mine")
    assert reliab("data", "examples", tmp_path / "new").exit_code == 2
    assert (first.exists(), others[-1].read_text()) == (False, "mine")

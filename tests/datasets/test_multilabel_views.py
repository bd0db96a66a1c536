"""Multi-label data with views, in every form that users have it."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import loadmat, savemat

from reliab_cli import InputError, LabelPrior, compare, fit_model, load_dataset, load_model

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(30, 3)).round(3), RANDOM.normal(size=(30, 2)).round(3)
X = np.hstack([A, B])
Y = (X[:, [0, 4]] + RANDOM.normal(size=(30, 2)) > 0).astype(int)
LABELS = pd.DataFrame(Y, columns=["p", "q"])
OFFERED = []


class Declaring(LabelPrior):
    def __init__(self, view_sizes=None):
        self.view_sizes = view_sizes

    def fit(self, X, y):
        OFFERED.append((self.view_sizes, X.shape[1]))
        return super().fit(X, y)


def cell(*views):
    members = np.empty((1, len(views)), dtype=object)
    members[0] = views
    return members


def as_ugrfs_ships_it():
    savemat("d.mat", {"view": cell(A, B), "features": [[3], [2]], "label": Y})
    return "d.mat", {}


def cell_with_a_column_a_sample():
    savemat("d.mat", {"data": cell(sparse.csc_array(A.T), B.T), "target": 2 * Y.T - 1})
    return "d.mat", {}


def folder_without_headings():
    Path("d").mkdir()
    np.savetxt("d/a.csv", A, delimiter=",")
    np.savetxt("d/b.csv", B, delimiter=",")
    LABELS.to_csv("d/labels.csv", index=False)
    return "d", {}


def files_with_equal_headings_and_other_orders():
    Path("d").mkdir()
    first, second = (pd.DataFrame(view).add_prefix("x").join(LABELS).rename_axis("id") for view in (A, B))
    first.to_csv("d/a.csv")
    second[::-1].to_csv("d/b.csv")
    return ["d/a.csv", "d/b.csv"], {"labels": -2, "id": "id"}


def table_with_stated_widths():
    pd.DataFrame(X).add_prefix("x").join(LABELS).to_csv("d.csv", index=False)
    return "d.csv", {"labels": "p,q", "views": "3,2"}


def matrices():
    return [A, sparse.csr_array(B)], {"labels": Y}


def frames():
    return [pd.DataFrame(A).add_prefix("x"), pd.DataFrame(B).add_prefix("x")], {"labels": LABELS}


FILES = [
    as_ugrfs_ships_it,
    cell_with_a_column_a_sample,
    folder_without_headings,
    files_with_equal_headings_and_other_orders,
    table_with_stated_widths,
]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    OFFERED.clear()


@pytest.mark.parametrize("make", [*FILES, matrices, frames])
@pytest.mark.filterwarnings("ignore:.*rows with no label")
def test_every_form_gives_the_same_data_and_a_model_that_reads_it(make):
    source, options = make()
    data = load_dataset(source, **options)
    assert data.view_sizes == (3, 2) and len(data.view_names) == 2
    assert np.array_equal(data.X, X) and np.array_equal(data.Y, Y)
    model = fit_model(data, "mlknn", folds=0)
    scores = model.predict(source).filter(like="_score")
    np.testing.assert_allclose(scores, model.estimator.predict_proba(X))


@pytest.mark.parametrize("make", FILES)
def test_the_commands_take_every_file(make, reliab):
    source, options = make()
    source = "d" if isinstance(source, list) else source
    flags = [word for key, value in options.items() for word in (f"--{key}", value)]
    assert json.loads(reliab("data", "info", source, "--json", *flags).stdout)["views"] == [3, 2]
    assert reliab("fit", source, "-m", "mlknn", "--folds", 0, "-o", "m.model", *flags).exit_code == 0
    assert reliab("predict", "m.model", source, "-o", "p.csv").exit_code == 0
    expected = load_model("m.model").estimator.predict_proba(X)
    np.testing.assert_allclose(pd.read_csv("p.csv").filter(like="_score"), expected, atol=1e-4)
    assert reliab("evaluate", "m.model", source, *flags).exit_code == 0
    done = reliab("select", source, "-m", "ugrfs", "-k", 5, "-o", "best.csv", *flags)
    assert done.exit_code == 0 and sorted(pd.read_csv("best.csv")["view"].value_counts()) == [2, 3]


def test_a_classifier_gets_the_views_of_the_columns_that_it_sees():
    keys = {"jobs": 0, "quiet": True, "metrics": ["hamming_loss"]}
    compare({"d": ([A, B], Y)}, [Declaring()], protocol={"folds": 2}, **keys)
    assert OFFERED == [((3, 2), 5)] * 2
    OFFERED.clear()
    protocol = {"folds": 2, "counts": [1, 4, 5], "classifier": Declaring()}
    compare({"d": ([A, B], Y)}, ["chi2"], protocol=protocol, **keys)
    assert all(sum(sizes) == width for sizes, width in OFFERED)
    assert {(1,), (3, 2)} < {sizes for sizes, _ in OFFERED} <= {(1,), (3, 1), (2, 2), (3, 2)}


def test_a_program_gets_the_views(reliab):
    as_ugrfs_ships_it()
    script = "import shutil, sys; shutil.copy(sys.argv[1] + '/view_sizes.csv', 'sizes.csv')"
    method = {"command": [sys.executable, "-c", script, "{input}"], "exchange": "csv"}
    with pytest.raises(RuntimeError, match="without writing"):
        compare(["d.mat"], {"mine": method}, protocol={"folds": 2}, jobs=0, quiet=True)
    assert list(pd.read_csv("sizes.csv")["view_sizes"]) == [3, 2]
    Path("c.toml").write_text('datasets = ["d.mat"]\nmethods = ["br"]\n')
    assert reliab("splits", "--config", "c.toml", "--format", "mat", "-o", "out").exit_code == 0
    assert list(loadmat("out/d/repeat0-fold0-input.mat")["view_sizes"].flat) == [3, 2]


def test_a_benchmark_takes_views_and_keeps_its_folds():
    plain, data = load_dataset("emotions"), load_dataset("emotions", views={"timbre": 64, "rhythm": 8})
    assert (data.view_sizes, data.view_names, data.notes) == ((64, 8), ("timbre", "rhythm"), ())
    assert plain.view_sizes == () and plain.fingerprint() != data.fingerprint()
    scores = compare({"a": plain, "b": data}, ["prior"], protocol={"repeats": 1}, jobs=0, quiet=True).scores
    assert list(scores.query("dataset == 'a'")["value"]) == list(scores.query("dataset == 'b'")["value"])


def test_a_category_counts_as_one_column_of_its_view():
    table = pd.DataFrame({"x": A[:, 0], "kind": list("abc") * 10, "y": B[:, 0]})
    assert load_dataset(table, labels=LABELS, views=[2, 1]).view_sizes == (4, 1)
    with pytest.raises(InputError, match=r"adds up to 4, but there are 3 feature columns \(5 once encoded\)"):
        load_dataset(table, labels=LABELS, views=[2, 2])


@pytest.mark.parametrize("views", ["", "3;2", "3,0,2", "a=3,a=2", [2.5, 2.5], [], "-1,6"])
def test_other_widths_are_refused(views):
    with pytest.raises(InputError, match="must give each view's number of columns"):
        load_dataset(X, labels=Y, views=views)


def test_a_view_without_features_is_refused():
    with pytest.raises(InputError, match="view2 has no features"):
        load_dataset([A, pd.DataFrame({"name": range(30)})], labels=Y, id="name")


def test_views_whose_rows_are_out_of_step_are_refused():
    files, _ = files_with_equal_headings_and_other_orders()
    with pytest.raises(InputError, match=r"b\.csv, line \d+: '[pq]' is '[01]', but '[01]' in"):
        load_dataset(files, labels="p,q", ignore="id")
    with pytest.raises(InputError, match="has 29 rows, but view1 has 30"):
        load_dataset([A, B[1:]], labels=Y)

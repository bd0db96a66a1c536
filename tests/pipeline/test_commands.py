from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from reliab_cli import InputError, Reliab, load_dataset, load_model
from reliab_cli.estimators.multilabel.reliab.importance_degrees import importance_degrees
from reliab_cli.methods.registry import method_names
from reliab_cli.methods.spec import build_estimator
from reliab_cli.utils.writing import read_csv

SONGS = ("songs.csv", "--labels", "-3")
CHEAP = {"ecc": {"n_chains": 2}, "ecc-l2": {"n_chains": 2}, "forest": {"n_trees": 3}}
OWN_METHOD = """
import threading
import numpy as np
from sklearn.base import BaseEstimator

class Prior(BaseEstimator):
    def fit(self, X, Y):
        self.shares_ = Y.mean(axis=0)
        return self
    def predict_proba(self, X):
        return np.tile(self.shares_, (len(X), 1))
    def predict(self, X):
        return self.predict_proba(X) > 0.5

class Locked(Prior):
    def __init__(self):
        self.lock = threading.Lock()
    def fit(self, X, Y):
        raise AssertionError("it should have been refused")

class Faulty(Prior):
    def fit(self, X, Y):
        raise RuntimeError("no luck")
"""


@pytest.fixture
def complete(here):
    """Numeric data without gaps, as dense.csv and sparse.arff."""
    table = pd.read_csv("songs.csv").drop(columns="voice").dropna()
    table[table < 0] = 0
    table.to_csv("dense.csv", index=False)
    head = [f"@attribute {name} {'{0,1}' if j > 2 else 'numeric'}" for j, name in enumerate(table)]
    rows = ["{" + ",".join(f"{j} {x:g}" for j, x in enumerate(row) if x) + "}" for row in table.to_numpy()]
    Path("sparse.arff").write_text("\n".join(["@relation songs", *head, "@data", *rows]))
    return table.to_numpy()[:, :3], table.to_numpy(int)[:, 3:]


def rename_labels(*names):
    table = pd.read_csv("songs.csv")
    table.set_axis([*table.columns[:-3], *names], axis=1).to_csv("songs.csv", index=False)


@pytest.mark.parametrize("source", ["dense.csv", "sparse.arff"])
@pytest.mark.parametrize("method", method_names("multilabel"))
def test_a_stored_model_predicts_exactly_as_in_memory(complete, reliab, method, source):
    params = CHEAP.get(method, {})
    options = [f"--param={name}={value}" for name, value in params.items()]
    assert (
        reliab("fit", source, "--labels", -3, "-m", method, "-o", "m", "--seed", 7, *options).exit_code == 0
    )
    data = load_dataset(source, labels=-3)
    assert sparse.issparse(data.X) == (source == "sparse.arff")
    estimator = build_estimator(method, params, {"random_state": 7}).fit(data.X, data.Y)
    expected = np.hstack([estimator.predict(data.X), estimator.predict_proba(data.X)])
    for rows in ("dense.csv", "sparse.arff"):
        assert reliab("predict", "m", rows, "-o", "p.csv").exit_code == 0
        np.testing.assert_array_equal(read_csv(Path("p.csv")), expected)


def test_equal_fits_give_equal_files(here, reliab):
    for name in "ab":
        reliab("fit", *SONGS, "-m", "rakel", "-o", name)
    assert Path("a").read_bytes() == Path("b").read_bytes()


def test_columns_are_matched_by_name(here, reliab):
    rows = pd.read_csv("new.csv").iloc[:, ::-1].rename(columns=str.upper).assign(title="a; b")
    rows.to_csv("mixed.csv", sep="\t", index=False)
    reliab("predict", "models/reliab.reliab", "mixed.csv", "-o", "p.csv")
    expected = pd.read_csv("models/reliab.csv")
    assert list(expected) == ["rock", "jazz", "folk", "rock_score", "jazz_score", "folk_score"]
    pd.testing.assert_frame_equal(pd.read_csv("p.csv").drop(2), expected.drop(2))  # row 2 has no voice
    model = load_model("models/reliab.reliab")
    pd.testing.assert_frame_equal(model.predict(rows[::-1]), pd.read_csv("p.csv")[::-1])
    with pytest.raises(InputError, match="needs a matrix with its 6"):
        model.predict(np.zeros((2, 4)))


def test_missing_columns_are_named(refused):
    pd.read_csv("new.csv").drop(columns=["swing", "voice"]).to_csv("few.csv", index=False)
    assert "'swing', 'voice'" in refused("predict", "models/br.reliab", "few.csv", "-o", "p.csv")


def test_gaps_are_filled_from_the_training_rows(here):
    songs, rows, model = pd.read_csv("songs.csv"), pd.read_csv("new.csv"), load_model("models/reliab.reliab")
    filled = rows.fillna({"tempo": songs["tempo"].mean()})
    pd.testing.assert_frame_equal(model.predict(rows), model.predict(filled))


@pytest.mark.parametrize(
    "command",
    [
        ("fit", *SONGS, "-m", "br", "-o", "models/../songs.csv"),
        ("predict", "models/br.reliab", "new.csv", "-o", "link.csv"),
        ("predict", "models/br.reliab", "new.csv", "-o", "models/br.reliab"),
        ("importance", *SONGS, "-o", "songs.csv"),
    ],
)
def test_an_input_is_never_overwritten(refused, command):
    Path("link.csv").symlink_to("new.csv")
    assert "one of the inputs" in refused(*command)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("fit", *SONGS, "-m", "rakle", "-o", "m"), "Did you mean 'rakel'"),
        (("fit", *SONGS, "-m", "msmfs", "-o", "m"), "another task"),
        (("fit", *SONGS, "-m", "ecc", "--param", "n_chains=0", "-o", "m"), "n_chains"),
        (("fit", *SONGS, "-m", "br", "-o", "new.csv"), "a model is not a .csv file"),
        (("fit", *SONGS, "-m", "br", "-o", "songs.xml"), "a model is not a .xml file"),
        (("fit", *SONGS, "-m", "br", "-o", "new.csv/m"), "Cannot write"),
        (("predict", "absent", "new.csv", "-o", "p.csv"), "no such file"),
        (("importance", *SONGS, "--tau", "nan", "-o", "d.csv"), "above 0"),
        (("importance", *SONGS, "--alpha", 1, "-o", "d.csv"), "alpha"),
        (("importance", *SONGS, "--neighbors", 0, "-o", "d.csv"), "n_neighbors"),
        (("importance", *SONGS, "--plot", "d.jpg", "-o", "d.csv"), ".pdf or .svg"),
        (("importance", *SONGS, "--plot", "d.svg", "-o", "d.svg"), "of its own"),
    ],
)
def test_bad_usage(refused, command, message):
    assert message in refused(*command)


def test_a_label_cannot_take_the_name_of_another_column(refused):
    rename_labels("x", "x_score", "virtual")
    assert "'x_score'" in refused("fit", *SONGS, "-m", "br", "-o", "m")
    assert "'virtual'" in refused("importance", *SONGS, "-o", "d.csv")


def test_names_stay_text(here, reliab):
    rename_labels("=cmd()", "<script>", r"$\input{x}$")
    reliab("fit", *SONGS, "-m", "br", "-o", "m")
    reliab("predict", "m", "new.csv", "-o", "p.csv")
    assert Path("p.csv").read_text().startswith(r"'=cmd(),<script>,$\input{x}$,'=cmd()_score,")
    reliab("importance", *SONGS, "--tau", 0.2, "-o", "d.csv", "--plot", "d.svg")
    assert Path("d.csv").read_text().startswith("virtual,'=cmd(),")
    picture = Path("d.svg").read_text()
    assert "<script" not in picture and "&lt;script&gt;" in picture and r"$\input{x}$" in picture


def test_degrees_without_propagation_are_the_normalised_labels(complete, reliab):
    reliab("importance", "dense.csv", "--labels", -3, "--tau", 0.25, "--alpha", 0, "-o", "d.csv")
    seeds = np.column_stack([np.full(len(complete[1]), 0.25), complete[1]])
    np.testing.assert_allclose(pd.read_csv("d.csv"), seeds / seeds.sum(axis=1, keepdims=True))


def test_without_tau_it_is_the_one_that_reliab_chooses(complete, reliab):
    result = reliab("importance", "dense.csv", "--labels", -3, "--seed", 3, "-o", "d.csv")
    tau = Reliab(random_state=3).fit(*complete).best_params_["tau"]
    assert f"tau={tau}, chosen" in result.stdout
    np.testing.assert_allclose(pd.read_csv("d.csv"), importance_degrees(*complete, tau=tau))


def test_a_scikit_learn_base_learner_needs_no_trust(complete, reliab):
    learner = 'estimator={ method = "sklearn.linear_model:LogisticRegression" }'
    assert (
        reliab("fit", "dense.csv", "--labels", -3, "-m", "br", "--param", learner, "-o", "m").exit_code == 0
    )
    peer = OneVsRestClassifier(LogisticRegression()).fit(*complete)
    np.testing.assert_allclose(
        load_model("m").predict("dense.csv").iloc[:, 3:], peer.predict_proba(complete[0])
    )


def test_the_trust_that_fit_names_is_enough(complete, reliab):
    method = ("-m", "sklearn.ensemble:RandomForestClassifier", "--param", "n_estimators=2")
    trust = reliab("fit", "dense.csv", "--labels", -3, *method, "-o", "m").stderr.partition("only with:")[2]
    assert reliab("predict", "m", "dense.csv", "-o", "p.csv", *trust.split()).exit_code == 0
    peer = RandomForestClassifier(2, random_state=0).fit(*complete)
    np.testing.assert_array_equal(pd.read_csv("p.csv").iloc[:, :3], peer.predict(complete[0]))


def test_a_users_class_is_imported_only_if_trusted(reliab, refused):
    Path("own.py").write_text(OWN_METHOD)
    assert "--trust own.Prior" in reliab("fit", *SONGS, "-m", "own:Prior", "-o", "m").stderr
    Path("own.py").write_text(OWN_METHOD + "open('imported', 'w').close()")
    assert "--trust own.Prior" in refused("predict", "m", "new.csv", "-o", "p.csv")
    assert reliab("predict", "m", "new.csv", "-o", "p.csv", "--trust", "own.Prior").exit_code == 0
    assert Path("imported").exists()
    np.testing.assert_allclose(pd.read_csv("p.csv")["rock_score"], pd.read_csv("songs.csv")["rock"].mean())


def test_methods_that_cannot_be_stored_or_fitted(reliab, refused):
    Path("own.py").write_text(OWN_METHOD)
    assert "cannot be stored" in refused("fit", *SONGS, "-m", "own:Locked", "-o", "m")
    result = reliab("fit", *SONGS, "-m", "own:Faulty", "-o", "m")
    assert result.exit_code == 1 and "RuntimeError: no luck" in result.stderr and not Path("m").exists()

"""The protocol of supervised selection, against loops written out here, and every way to bring a selector."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import loadmat, savemat
from sklearn.metrics import hamming_loss, label_ranking_average_precision_score
from sklearn.neighbors import KNeighborsClassifier

from reliab_cli import SCLS, ChiSquared, InputError, MLkNN, compare, load_dataset
from reliab_cli.api.comparing import _session_folder
from reliab_cli.methods.label_selectors import LABEL_SELECTORS
from reliab_cli.model_selection.outer_splits import CrossValidation, derive_seed

TASK, DUMMIES = "multilabel-selection", ["random", "all-features", "no-features"]
QUICK = {"task": TASK, "jobs": 0, "quiet": True, "metrics": ["average_precision"]}
PROTOCOL = {"folds": 2, "counts": [1, 3]}
SEEN = []


class Spy:
    """Ranks the columns backwards, and records what it was given."""

    def __init__(self, view_sizes=None, n_selected=None):
        self.view_sizes, self.n_selected = view_sizes, n_selected

    def fit(self, X, Y, groups=None):
        SEEN.append({"X": X.copy(), "Y": Y, "groups": groups, **vars(self)})
        self.scores_ = np.arange(X.shape[1])
        X[:] = 0  # no other method may notice
        return self


class Covariance:
    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, X, Y, observed=None):
        self.scores_ = self.sign * np.abs((X - X.mean(axis=0)).T @ Y).sum(axis=1)
        return self


@pytest.fixture
def seen():
    SEEN.clear()
    _session_folder.cache_clear()  # no fit may be answered from an earlier test's
    return SEEN


def planted(n=80, d=12):
    """The three labels follow columns 2, 5 and 7. Some rows have none."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n, d)).round(3)
    return X, X[:, [2, 5, 7]] + 0.3 * random.normal(size=(n, 3)) > 0


def means(result):
    return result.summary.set_index("method")["mean"]


def splits_of(data, folds=2):
    return CrossValidation(folds=folds).splits(data, 0)


@pytest.mark.parametrize("classifier", [MLkNN(), KNeighborsClassifier(3)])
def test_scores_and_curves_are_those_of_the_protocol_written_out(classifier, tmp_path):
    X, Y = planted(d=30)
    X = np.round(X)  # so that the order of the training rows counts
    X[::7, 5] = np.nan
    data, counts = load_dataset(X, labels=Y), [1, 2, 3, 4, 5, 6]  # 1% to 20% of 30, rounded up
    expected = np.zeros((3, len(counts), 2))
    for split in splits_of(data, 3):
        filled = np.where(np.isnan(X), np.nanmean(X[split.train], axis=0), X)
        ranking = ChiSquared().fit(filled[split.train], Y[split.train]).ranking_
        rows = np.random.RandomState(derive_seed("order", split.seed)).permutation(split.train)
        for step, count in enumerate(counts):
            kept = filled[:, np.sort(ranking[:count])]
            scores = classifier.fit(kept[rows], Y[rows]).predict_proba(kept[split.test])
            scores = scores if isinstance(scores, np.ndarray) else np.array(scores)[..., 1].T
            expected[split.fold, step] = (
                label_ranking_average_precision_score(Y[split.test], scores),
                hamming_loss(Y[split.test], classifier.predict(kept[split.test])),
            )
    keys = QUICK | {"metrics": ["average_precision", "hamming_loss"], "convention": "scikit-learn"}
    protocol = {"folds": 3} | ({} if isinstance(classifier, MLkNN) else {"classifier": classifier})
    scores = compare({"d": data}, ["chi2"], protocol=protocol, out=tmp_path, **keys).scores
    assert set(scores["method"]) == {"chi2", *DUMMIES}
    own = scores.query("method == 'chi2'").pivot(index="fold", columns="metric", values="value")
    np.testing.assert_allclose(own, expected.mean(axis=1), atol=1e-9)
    curves = pd.read_csv(tmp_path / "curves.csv").query("method == 'chi2'")
    for column, values in (("mean", expected.mean(axis=0)), ("std", expected.std(axis=0, ddof=1))):
        table = curves.pivot(index="n_features", columns="metric", values=column)
        assert list(table.index) == counts
        np.testing.assert_allclose(table, values, atol=1e-6)


def test_the_dummies_score_as_in_the_multilabel_task_and_are_not_ranked():
    X, Y = planted()
    Y[~Y.any(axis=1), 0] = True  # so that every prediction gets a label too
    keys = QUICK | {"metrics": ["micro_f1"], "protocol": {"folds": 2}}
    result = compare({"d": (X, Y)}, ["chi2", "scls"], **keys)
    plain = means(compare({"d": (X, Y)}, ["mlknn", "prior"], **keys | {"task": "multilabel"}))
    assert list(means(result)[["all-features", "no-features"]]) == list(plain[["mlknn", "prior"]])
    assert "Not ranked (†): Random, All features and No features" in result.to_markdown()


def test_with_random_labels_and_many_features_no_selector_beats_chance():
    random = np.random.default_rng(0)
    drawn = {f"noise{at}": (random.normal(size=(100, 600)), random.random((100, 4)) < 0.5) for at in range(3)}
    selectors = [name for name in LABEL_SELECTORS if name not in DUMMIES]
    keys = QUICK | {"metrics": ["macro_auc"], "protocol": {"folds": 4, "counts": [5, 10, 20, 40]}}
    honest = means(compare(drawn, selectors, **keys)).groupby("method").mean()
    # Chance has an AUC of 0.5, with a standard error of 0.017 over 300 rows and 4 labels.
    assert len(honest) == 12 and honest.max() < 0.56
    leaky = {
        name: (X[:, np.argsort(-Covariance().fit(X, Y).scores_)[:40]], Y) for name, (X, Y) in drawn.items()
    }
    assert means(compare(leaky, ["all-features"], **keys))["all-features"].mean() > 0.6  # chosen on all rows


def test_a_selector_is_fitted_once_a_split_on_its_training_rows_alone(seen):
    X, Y = planted()
    data = load_dataset(sparse.csr_array(X), labels=Y)
    compare({"d": data}, [Spy()], protocol=PROTOCOL, **QUICK)
    assert len(seen) == 2
    for given in seen:
        (split,) = (each for each in splits_of(data) if np.array_equal(X[each.train], given["X"]))
        assert np.array_equal(given["Y"], Y[split.train])
        assert (given["n_selected"], given["view_sizes"], given["groups"]) == (3, (12,), None)


def test_columns_that_are_constant_in_training_rank_last_for_any_selector():
    X, Y = planted()
    padded = np.column_stack([X, np.ones((len(X), 3))])
    result = compare({"d": (X, Y), "padded": (padded, Y)}, [Spy()], protocol=PROTOCOL, **QUICK)
    assert result.summary.query("method == 'Spy'")["mean"].nunique() == 1


def test_a_grid_is_tuned_on_inner_folds_that_keep_groups_whole(seen, tmp_path):
    X, Y = planted()
    table = pd.DataFrame(X).add_prefix("x").assign(site=np.arange(80) // 2)
    data = load_dataset(table, labels=Y, group="site")
    methods = {
        "tuned": {"method": Covariance(), "grid": {"sign": [-1, 1]}},
        "swept": {"method": Covariance(), "sweep": {"sign": [-1, 1]}},
        "spy": {"method": Spy(), "grid": {"view_sizes": [[12], [6, 6]]}},
    }
    found = means(compare({"d": data}, methods, protocol=PROTOCOL, out=tmp_path, **QUICK))
    tasks = json.loads((tmp_path / "run.json").read_text())["tasks"]
    assert [fit["chosen"] for fit in tasks if fit["method"] == "tuned"] == [{"sign": 1}] * 2
    worst, best = pd.read_csv(tmp_path / "sweeps.csv")["mean"]
    assert found["tuned"] == found["swept"] == pytest.approx(best) and worst < best - 0.1
    trained_on = [set(X[split.train, 0] + 100 * X[split.train, 1]) for split in splits_of(data)]
    assert min(len(given["X"]) for given in seen) < 30
    for given in seen:
        assert any(set(given["X"][:, 0] + 100 * given["X"][:, 1]) <= rows for rows in trained_on)
        assert set(np.bincount(given["groups"])) == {2}


def test_words_come_from_the_training_rows_and_form_a_view(seen):
    X, Y = planted(n=40)
    texts = [f"{'red' if row[0] else 'blue'} row{n // 2} row{n // 2}" for n, row in enumerate(Y)]
    data = load_dataset(pd.DataFrame({"x": X[:, 0], "note": texts}), labels=Y, text="note")
    found = means(compare({"d": data}, ["chi2", Spy()], protocol={"folds": 2}, **QUICK))
    assert found["chi2"] > found["Spy"] and len(seen) == 2
    for given in seen:
        assert given["X"].any(axis=0).all() and given["view_sizes"] == (1, given["X"].shape[1] - 1)


def test_noise_corrupts_the_labels_that_a_selector_sees(seen):
    data = load_dataset(planted()[0], labels=planted()[1])
    compare({"d": data}, [Spy()], protocol=PROTOCOL, noise={"kind": "fill", "levels": [2]}, **QUICK)
    assert [given["Y"].sum(axis=1).min() for given in seen] == [2, 2]


def test_unknown_labels_need_a_selector_and_a_classifier_that_take_them():
    data, keys = {"d": planted()}, QUICK | {"noise": {"kind": "mask", "levels": [0.3]}}
    with pytest.raises(InputError, match="which chi2 would take for absent ones"):
        compare(data, ["chi2"], protocol=PROTOCOL, **keys)
    with pytest.raises(InputError, match="the classifier mlknn cannot learn from"):
        compare(data, [Covariance()], protocol=PROTOCOL, **keys)
    found = means(compare(data, [Covariance()], protocol=PROTOCOL | {"classifier": "prior"}, **keys))
    assert found["Covariance"] == pytest.approx(found["no-features"])


class Unsupervised:
    def fit(self, X):
        return self


@pytest.mark.parametrize(
    ("method", "protocol", "message"),
    [
        (Unsupervised(), {}, r"must take the labels: fit\(X, Y\)"),
        ("mlknn", {}, "is a multi-label classifier"),
        ({"method": "chi2", "params": {"n_selected": 3}}, {}, "the protocol sets 'n_selected'"),
        ("chi2", {"classifier": "chi2"}, "protocol.classifier: 'chi2' is a"),
        ("chi2", {"classifier": {"method": "mlknn", "params": {"k": 3}}}, "mlknn has no parameter 'k'"),
        ("chi2", {"classifier": 3}, "name a classifier"),
        ("chi2", {"counts": [1], "ratios": [0.5]}, "Keep one of them"),
    ],
)
def test_what_cannot_work_is_refused_before_any_fit(method, protocol, message):
    with pytest.raises(InputError, match=message):
        compare({"d": planted()}, {"mine": method}, protocol=protocol, **QUICK)


def test_thousands_of_labels_are_refused():
    data = np.arange(2400.0).reshape(-1, 2), sparse.eye_array(1200, format="csr")
    with pytest.raises(InputError, match="1,200 labels, too many to select features by"):
        compare({"d": data}, ["chi2"], **QUICK)


def test_another_classifier_fits_anew_and_another_metric_does_not(project, reliab):
    def printed(**keys):
        project.config(task=TASK, datasets=[project.dataset("a")], methods=["chi2"], **keys)
        return reliab("run", "--config", "study.toml", "--dry-run").stdout

    project.run(task=TASK, datasets=[project.dataset("a")], methods=["chi2"])
    assert "8 cached" in printed(metrics=["mean_ap"], convention="mulan")
    assert " 0 cached" in printed(protocol={"folds": 2, "classifier": "br"})
    assert " 0 cached" in printed(protocol={"folds": 2, "counts": [2]})


def test_a_report_has_a_figure_for_each_data_set_and_metric(project, reliab):
    done = reliab(
        "run", "a.csv", "b.csv", "--labels", -3, "-m", "random", "-m", "chi2", "--folds", 2, "--jobs", 0
    )
    assert done.exit_code == 0
    figures = {path.stem for path in Path("results/a-b/figures").glob("curves-*.pdf")}
    assert len(figures) == 14 and "curves-b-hamming_loss" in figures
    document = Path("results/a-b/experiments.tex").read_text()
    assert "ML-kNN is trained on the first of them" in document
    assert all(f"figures/{name}.pdf" in document for name in figures)


def test_a_test_file_is_the_split_and_keeps_the_counts(project):
    dataset = project.dataset("a") | {"test": "b.csv"}
    project.run(task=TASK, datasets=[dataset], methods=["chi2"], protocol={"counts": [2, 4]})
    results = project.results()
    assert results.config.protocol.kind == "given" and set(results.curves["n_features"]) == {2, 4}


# Selectors that run elsewhere

SCRIPTS = {
    "csv": """
import sys
import numpy as np
X, Y = (np.loadtxt(f"{sys.argv[1]}/train_{x}.csv", delimiter=",", skiprows=1) for x in ("data", "target"))
np.savetxt(sys.argv[2], 1 + np.argsort(-np.abs((X - X.mean(axis=0)).T @ Y).sum(axis=1)), fmt="%d")
""",
    "mat": """
load(input_file);
assert(n_selected == 3 && view_sizes == 4 && !exist('test_data'));
[~, ranking] = sort(sum(abs((train_data - mean(train_data))' * (train_target' > 0)), 2), 'descend');
save('-v7', output_file, 'ranking');
""",
}
COMMANDS = {
    "csv": [sys.executable, "mine.txt", "{input}", "{output}"],
    "mat": ["octave-cli", "--eval", "input_file='{input}'; output_file='{output}'; source('mine.txt')"],
}


def by_method(scores):
    return {name: list(rows["value"]) for name, rows in scores.groupby("method")}


@pytest.mark.parametrize("exchange", SCRIPTS)
def test_a_command_scores_as_the_same_selector_in_python(project, exchange):
    if not shutil.which(COMMANDS[exchange][0]):
        pytest.skip("needs Octave")
    Path("mine.txt").write_text(SCRIPTS[exchange])
    methods = {"program": {"command": COMMANDS[exchange], "exchange": exchange}, "class": Covariance()}
    scores = by_method(compare({"a": ("a.csv", {"labels": -3})}, methods, protocol=PROTOCOL, **QUICK).scores)
    assert scores["program"] == scores["class"]


@pytest.fixture
def exported(project, reliab):
    """The splits of a config with rankings from elsewhere, and the config's keys."""
    methods = [{"name": "mine", "rankings": "out"}, "scls"]
    keys = {"task": TASK, "datasets": [project.dataset("a")], "methods": methods, "protocol": PROTOCOL}
    assert reliab("splits", "--config", project.config(**keys), "-o", "out", "--format", "mat").exit_code == 0
    return pd.read_csv("out/splits.csv"), keys


def test_rankings_of_the_exported_rows_score_as_the_selector_does(project, reliab, exported):
    (first, second), keys = exported[0].itertuples(), exported[1]
    given = loadmat(f"out/{first.input}")
    assert "test_data" not in given and given["n_selected"] == 3
    ranking = SCLS().fit(given["train_data"], given["train_target"].T > 0).ranking_
    savemat(f"out/{first.ranking}", {"ranking": ranking + 1.0})
    out = Path("out", second.ranking).with_suffix(".csv")
    done = reliab(
        "select", "a.csv", "--labels", -3, "-m", "scls", "-k", 3, "--rows", f"out/{second.train}", "-o", out
    )
    assert done.exit_code == 0 and list(pd.read_csv(out)) == ["rank", "column", "feature", "view", "score"]
    scores = by_method(project.run(**keys))
    assert scores["mine"] == scores["scls"]
    with pytest.raises(InputError, match="lists other test rows than this split has now"):
        project.run(**keys, seed=1)


def test_rankings_from_all_rows_or_from_0_are_caught(project, exported, capsys):
    index, keys = exported
    Path("out/a.csv").write_text("feature\n1\n2\n3\n")
    with pytest.raises(InputError, match="one ranking for all splits, so it has seen their test labels"):
        project.run(**keys)
    first, second = (Path("out", name).with_suffix(".csv") for name in index["ranking"])
    shutil.copy("out/a.csv", first)
    with pytest.raises(InputError, match=r"There is no .*fold1-ranking\.csv"):
        project.run(**keys)
    second.write_text("3,2,1,0\n")
    with pytest.raises(InputError, match="If they are counted from 0, add 1"):
        project.run(**keys)
    shutil.copy(first, second)
    project.run(**keys)
    assert "mine has the same ranking for 2 different sets of training rows" in capsys.readouterr().err
    assert "same ranking" in project.results().run.datasets["a"].notes[0]


def test_select_ranks_multilabel_data_by_its_labels(project, reliab):
    Path("mine.py").write_text("class Last:\n    def fit(self, X, Y):\n        self.scores_ = [0, 1, 2, 3]\n")
    table = pd.read_csv("a.csv")
    best = ChiSquared().fit(table.iloc[:, :4], table.iloc[:, 4:]).ranking_[:2]
    for method, columns in (("chi2", list(best)), ("mine:Last", [3, 2])):
        assert (
            reliab("select", "a.csv", "--labels", -3, "-m", method, "-k", 2, "-o", "best.csv").exit_code == 0
        )
        written = pd.read_csv("best.csv")
        assert list(written["column"]) == columns and list(written["feature"]) == list(table.columns[columns])
    done = reliab("select", "a.csv", "--labels", -3, "-m", "chi2", "-k", 2, "--clusters", 2, "-o", "best.csv")
    assert "--clusters is for multi-view selectors" in done.stderr

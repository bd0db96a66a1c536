"""`evaluate`, `info`, and the figures of `fit`: they equal scikit-learn's, and nothing flatters them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from reliab_cli import InputError, compare, fit_model, load_dataset, load_model
from reliab_cli.datasets.row_hashes import content_hashes
from reliab_cli.metrics.from_sums import metrics_from_sums
from reliab_cli.metrics.metric_registry import METRICS, score_multilabel
from reliab_cli.stats.bootstrap import Bootstrap, interval

LABELS = ["bog", "deep", "frog"]
NOTES = {"labels": "seen", "text": "note", "id": "id"}
FLAGS = ("--labels", "seen", "--text", "note", "--id", "id")
pytestmark = [pytest.mark.usefixtures("scratch"), pytest.mark.filterwarnings("ignore::UserWarning")]


def truth(table):
    return table["seen"].str.get_dummies(";").reindex(columns=LABELS, fill_value=0)


def nearest():
    return KNeighborsClassifier(1)


@given(st.integers(0, 1000), st.booleans())
def test_a_weighting_of_the_rows_scores_as_the_repeated_rows_do(seed, has_unknown):
    random = np.random.default_rng(seed)
    Y, predicted, known = (
        random.random((3, 12, 4)) < np.array([0.3, 0.3, 0.7 if has_unknown else 1])[:, None, None]
    )
    scores, counts = random.integers(4, size=Y.shape) / 4, random.integers(3, size=12) + (np.arange(12) == 0)
    found = metrics_from_sums(Y, scores, predicted, known, lambda terms: counts[None] @ terms.astype(float))
    *repeated, known = (each.repeat(counts, axis=0) for each in (Y, scores, predicted, known))
    expected = score_multilabel(*repeated, found.keys() & METRICS.keys(), observed=known)
    assert len(expected) == 9
    assert {name: found[name][0] for name in expected} == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("n_groups", "size"), [(400, 1), (100, 10), (5000, 1)])
def test_the_interval_of_a_mean_is_as_wide_as_its_groups_make_it(n_groups, size):
    values = np.random.default_rng(0).normal(size=n_groups)
    bootstrap = Bootstrap(n_groups * size, np.arange(n_groups).repeat(size))
    total, count = bootstrap.sums(np.column_stack([values.repeat(size), np.ones(n_groups * size)])).T
    half = 1.96 * values.std() / n_groups**0.5
    assert interval(total / count) == pytest.approx(values.mean() + np.array([-half, half]), abs=half / 7)
    assert interval(Bootstrap(8, np.arange(8) // 2).sums(np.ones((8, 1)))[:, 0]) is None


def test_the_figures_and_the_errors_are_those_of_the_predictions(notes_model, make_notes, reliab):
    (table := make_notes(200, 1, 0.1)).to_csv("test.csv", index=False)
    found = json.loads(reliab("evaluate", notes_model, "test.csv", "--json", "--errors", "e.csv").stdout)
    Y, predicted = truth(table), load_model(notes_model).predict(table)[LABELS]
    for average in ("micro", "macro"):
        low, high = found["intervals"][name := f"{average}_f1"]
        assert low < found["metrics"][name] == pytest.approx(metrics.f1_score(Y, predicted, average=average))
        assert found["metrics"][name] < high < low + 0.15
    by_label = [
        [each[key] for each in found["labels"].values()] for key in ("precision", "recall", "f1", "support")
    ]
    np.testing.assert_allclose(by_label, metrics.precision_recall_fscore_support(Y, predicted))
    always = np.tile(np.isin(LABELS, found["baseline"]["name"].split(";")), (200, 1))
    assert found["baseline"]["metrics"]["micro_f1"] == pytest.approx(
        metrics.f1_score(Y, always, average="micro")
    )
    errors = pd.read_csv("e.csv", index_col="id").fillna("")
    assert set(errors.index) == set(table["id"][(predicted != Y).any(axis=1)])
    assert errors["true"].equals(table.set_index("id")["seen"][errors.index].astype(errors["true"].dtype))
    first = found["confusions"][0]
    assert (
        first["rows"]
        == (
            errors["missed"].str.contains(first["true"]) & errors["extra"].str.contains(first["predicted"])
        ).sum()
    )
    assert reliab("evaluate", notes_model, "test.csv", "--errors", "e.csv").exit_code == 0
    errors.assign(checked="yes").to_csv("e.csv")
    assert "--force" in reliab("evaluate", notes_model, "test.csv", "--errors", "e.csv").stderr


def test_rows_in_any_form_get_the_same_figures(notes_model, make_notes):
    model, table = load_model(notes_model), make_notes(60, 1, 0.1)
    expected, bare = model.evaluate(table)["metrics"], table.drop(columns="seen")
    table.iloc[:, ::-1].rename(columns=str.upper).to_excel("t.xlsx", index=False)
    table.drop(columns="id").to_json("t.jsonl", orient="records", lines=True)
    truth(table).to_csv("y.csv", index=False)
    renamed = bare.assign(gold=table["seen"].str.replace(";", " "))
    forms = ["t.xlsx", Path("t.jsonl"), table.to_dict("records"), bare.join(truth(table)), renamed]
    for rows in (*forms, (bare, truth(table).to_numpy()), load_dataset(table, **NOTES)):
        assert model.evaluate(rows)["metrics"] == pytest.approx(expected)
    assert model.evaluate(bare, labels="y.csv")["metrics"] == pytest.approx(expected)
    with pytest.raises(InputError, match="lacks a column 'seen'"):
        model.evaluate(bare)


def test_files_of_arrays_and_benchmarks_are_evaluated(reliab):
    data = load_dataset("emotions")
    for name, rows in (("train", slice(200)), ("test", slice(200, 300))):
        dump_svmlight_file(data.X[rows], data.Y[rows].astype(int), f"{name}.svm", multilabel=True)
    model = fit_model("train.svm", nearest(), test="test.svm", folds=0)
    predicted = nearest().fit(data.X[:200], data.Y[:200]).predict(data.X[200:300])
    assert model.quality["metrics"]["hamming_loss"] == pytest.approx((predicted != data.Y[200:300]).mean())
    assert (
        "593 of them training rows" in fit_model("emotions", nearest(), folds=0).evaluate("emotions")["about"]
    )


def test_labels_that_one_side_lacks(notes_model, make_notes):
    model, table = load_model(notes_model), make_notes(60, 1, 0.1)
    whole = model.evaluate(table)
    with pytest.warns(UserWarning, match=r"the model lacks 1 label \('newt'\), with 60 of"):
        assert model.evaluate(table.assign(seen=table["seen"] + ";newt"))["labels"] == whole["labels"]
    flags = table.drop(columns="seen").join(truth(table))
    with pytest.warns(UserWarning, match="no column for 'frog'"):
        without = model.evaluate(flags.drop(columns="frog"))
    assert without["metrics"] == model.evaluate(flags.assign(frog="?"))["metrics"]
    assert without["labels"]["frog"] == {"support": 0, "precision": None, "recall": None, "f1": None}
    untagged = model.evaluate(table.assign(seen=table["seen"].str.replace(";?frog", "", regex=True)))
    assert untagged["metrics"]["micro_precision"] < without["metrics"]["micro_precision"] - 0.1
    with pytest.raises(InputError, match="but the model has 'bog'"):
        model.evaluate(table.assign(seen="newt;toad"))


def test_a_class_that_the_model_lacks_is_never_right_and_a_blank_one_is_named():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=80), "kind": random.choice(["newt", "frog"], 80)})
    test = table[40:].assign(kind=["toad", "frog"] * 20)
    model = fit_model(table[:40], "br-l2", labels="kind", test=test)
    assert "the model lacks 1 label ('toad')" in model.quality["warnings"][0]
    found = model.evaluate(test, precision=0.999)
    assert found["metrics"]["accuracy"] == 0
    assert found["errors"]["missed"].value_counts().to_dict() == {"toad": 20, "frog": 20}
    with pytest.warns(UserWarning, match="20 of the 40 rows have no label"):
        model.evaluate(test.replace("toad", ""))
    assert model.evaluate(test.replace("toad", ""), blank_labels="unknown")["rows"] == 20


def test_ids_that_repeat_in_training_are_known_again(make_notes):
    train, new = (
        make_notes(40, seed).assign(id=[f"p{n // 2 + 15 * seed}" for n in range(40)]) for seed in (0, 1)
    )
    with pytest.warns(UserWarning, match="10 of the 40 rows share their 'id'"):
        fit_model(train, nearest(), **NOTES, folds=0).evaluate(new)


def test_training_rows_and_groups_do_not_flatter_silently(make_notes):
    train, new = (
        make_notes(60, seed, 0.3).assign(pond=[f"p{n // 2 + 25 * seed}" for n in range(60)])
        for seed in (0, 1)
    )
    model = fit_model(train, nearest(), **NOTES, group="pond", folds=0)
    copies = train[:20].assign(note=train["note"].str.upper(), id=[f"c{n}" for n in range(20)])
    with pytest.warns(UserWarning) as caught:
        mixed = model.evaluate(pd.concat([copies, new]))
    said = " ".join(str(warning.message) for warning in caught)
    assert "20 of the 80 rows repeat training rows" in said and "10 of the 60 rows share their 'pond'" in said
    assert mixed["metrics"] == model.evaluate(new)["metrics"]
    assert model.evaluate(pd.concat([copies, new]), duplicates="split")["rows"] == 80


def test_copies_with_other_cells_are_named(make_notes):
    train, new = (make_notes(40, seed).assign(day=f"2025-0{seed}-01") for seed in (1, 2))
    rows = pd.concat([train[:7].assign(day="2025-03-01"), new])
    for option, message in (
        ("text", "have the text of"),
        ("ignore", "differ from a training row only in dates"),
    ):
        model = fit_model(train, nearest(), labels="seen", folds=0, **{option: "note"})
        with pytest.warns(UserWarning, match=f"7 of the 47 rows {message}"):
            model.evaluate(rows)


def test_rows_that_are_equal_by_chance_are_scored():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 6)), columns=list("wxyzab"))
    assert (
        fit_model(table[:100], nearest(), labels="a,b", folds=0).evaluate(table[100:])["about"]
        == "100 rows of DataFrame"
    )


def test_a_comparison_is_paired(notes_model, make_notes, reliab):
    (table := make_notes(150, 1, 0.05)).to_csv("test.csv", index=False)
    same = load_model(notes_model).evaluate(table, against=load_model(notes_model))["against"]
    assert same["difference_intervals"]["micro_f1"] == (0, 0)
    train = make_notes(100, 2)
    fit_model(
        train.assign(seen=train["seen"].str.replace(";?frog", "", regex=True)),
        "br-l2",
        labels="seen",
        ignore="note",
        folds=0,
    ).save("other")
    done = reliab("evaluate", notes_model, "test.csv", "--against", "other")
    assert "this model is better than other" in done.stdout and "lacks 1 of the 3 labels" in done.stderr


@pytest.mark.parametrize("cut", [None, "micro_f1"])
def test_held_out_scores_are_those_of_cross_validation(make_notes, reliab, cut):
    (table := make_notes(90, noise=0.1).drop(columns=["note", "soil"])).to_csv("t.csv", index=False)
    method = ("-m", "sklearn.neighbors:KNeighborsClassifier", *[f"--cut={cut}"] * bool(cut))
    command = ("fit", "t.csv", "--labels", "seen", *method, "-o", "m", "--held-out", "h.csv")
    assert reliab(*command).exit_code == 0 and reliab(*command).exit_code == 0
    held_out, folds = pd.read_csv("h.csv"), KFold(5 if cut else 3, shuffle=True, random_state=0)
    X, Y = table[["depth", "wind"]].to_numpy(), truth(table).to_numpy()
    expected = cross_val_predict(KNeighborsClassifier(), X, Y, cv=folds, method="predict_proba")
    np.testing.assert_allclose(held_out.iloc[:, 4:], np.array(expected)[:, :, 1].T)
    model = load_model("m", trust=reliab(*command).stderr.partition("only with:")[2].split()[1::2])
    assert list(held_out) == list(model.predict("t.csv")) and held_out["id"].equals(table["id"])
    assert model.quality["metrics"]["micro_f1"] == pytest.approx(
        metrics.f1_score(Y, held_out[LABELS], average="micro")
    )


def test_held_out_rows_keep_groups_whole_and_meet_the_true_labels():
    random, patient = np.random.default_rng(0), np.arange(60).repeat(4)
    table = pd.DataFrame(
        random.normal(size=(60, 2))[patient] + random.normal(size=(240, 2)) / 1e3, columns=["x", "y"]
    )
    table[["a", "b"]], table["patient"] = (random.random((60, 2)) < 0.4)[patient], patient
    leaky, honest = (
        fit_model(table, nearest(), labels="a,b", **{key: "patient"}) for key in ("ignore", "group")
    )
    assert leaky.quality["metrics"]["micro_f1"] > 0.9 and honest.quality["metrics"]["micro_f1"] < 0.6
    table[["ca", "cb"]] = table[["x", "y"]] > 0
    taught = fit_model(table, nearest(), labels="a,b", train_labels="ca,cb", group="patient")
    assert taught.quality["metrics"]["micro_f1"] < 0.6


def test_fit_says_when_a_model_is_no_better_than_the_baseline(reliab):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": random.normal(size=300), "neutral": random.random(300) < 0.7, "joy": random.random(300) < 0.1}
    )
    table.to_csv("t.csv", index=False)
    printed = reliab("fit", "t.csv", "--labels", "neutral,joy", "-m", "br-l2", "-o", "m").stdout
    assert "NOT clearly better than the baseline, which always predicts neutral." in printed
    assert f"hardly ever found: joy ({table['joy'].sum()} rows, recall 0.00)" in printed
    assert printed.count("not reached") >= 2


def test_fit_measures_on_a_test_file(make_notes, reliab):
    for seed, name in enumerate(("train.csv", "test.csv")):
        make_notes(60, seed, 0.1).to_csv(name, index=False)
    fit = ("fit", "train.csv", *FLAGS, "-m", "mlknn")
    assert "On 60 rows of test.csv" in reliab(*fit, "-o", "m", "--test", "test.csv").stdout
    reliab(*fit, "-o", "plain")
    assert load_model("m").quality["metrics"] == load_model("plain").evaluate("test.csv")["metrics"]
    assert load_model("m").predict("test.csv").equals(load_model("plain").predict("test.csv"))
    pd.read_csv("test.csv").drop(columns="depth").to_csv("test.csv", index=False)
    assert "lacks 1 of" in reliab(*fit, "-o", "n", "--test", "test.csv").stderr and not Path("n").exists()


@pytest.mark.parametrize("options", [{}, {"ignore": "day"}])
def test_fit_measures_on_the_latest_rows(options):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": 100 * random.normal(size=100), "day": pd.date_range("2024-12-01", periods=100)}
    )
    table["a"] = (table["x"] > 0) ^ (table.index >= 80)  # the rule turns round in the latest rows
    table["b"] = random.random(100) < 0.5
    model = fit_model(table.sample(frac=1, random_state=0), nearest(), labels="a,b", time="day", **options)
    assert model.quality["about"] == "the latest 20 rows by 'day', from a model of 80 earlier rows"
    assert model.quality["labels"]["a"]["f1"] < 0.3 and model.estimator.n_samples_fit_ == 100
    table["pair"] = np.append(np.arange(90), np.arange(10))
    grouped = fit_model(table, nearest(), labels="a,b", time="day", group="pair", **options)
    assert "of 70 earlier rows (not 10 that share a group" in grouped.quality["about"]


def test_info_tells_how_a_model_was_made_and_names_no_folder(make_notes, reliab, tmp_path):
    make_notes(60).to_csv("t.csv", index=False)
    fitted = reliab(
        "fit", tmp_path / "t.csv", *FLAGS, "-m", "mlknn", "--param", "n_neighbors=3", "-o", tmp_path / "m"
    )
    assert str(tmp_path).encode() not in Path("m").read_bytes(), fitted.output
    facts, printed = json.loads(reliab("info", "m", "--json").stdout), reliab("info", "m").stdout
    assert {"name": "soil", "type": "category"} in facts["columns"] and facts["labels"] == LABELS
    assert facts["command"] in printed and fitted.stdout.partition("\nOn 60")[2][:900] in printed
    reliab(*facts["command"].split()[1:], "-o", "again")
    assert Path("again").read_bytes() == Path("m").read_bytes()


def test_a_model_of_an_earlier_release_does_what_it_can(here, reliab):
    done = reliab("evaluate", "models/auto.reliab", "songs.csv", "--json")
    songs, labels = pd.read_csv("songs.csv"), ["rock", "jazz", "folk"]
    expected = metrics.f1_score(
        songs[labels], load_model("models/auto.reliab").predict(songs)[labels], average="micro"
    )
    assert json.loads(done.stdout)["metrics"]["micro_f1"] == pytest.approx(expected)
    assert "no record of its training rows" in done.stderr
    assert "rock: tempo=0.79" in reliab("predict", "models/br.reliab", "new.csv", "--explain").stdout
    assert "earlier release" in reliab("predict", "models/br.reliab", "new.csv", "--precision", 0.9).stderr
    assert "reliab 0.1.0" in reliab("info", "models/br.reliab").stdout


@pytest.mark.parametrize(
    ("method", "cut"), [("mlknn", None), ("br-l2", "macro_f1"), ("sklearn.tree:ExtraTreeClassifier", None)]
)
def test_as_many_labels_are_set_as_every_training_row_has(method, cut):
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(160, 2)), np.eye(4, dtype=bool)[random.integers(4, size=160)]
    single = fit_model((X[:80], Y[:80]), method, cut=cut)
    assert (single.predict(X[80:]).iloc[:, :4].sum(axis=1) == 1).all()
    assert (single.predict(X[80:], top_k=2).iloc[:, :4].sum(axis=1) == 2).all()
    found, classes = (
        single.evaluate((X[80:], Y[80:])),
        single.predict(X[80:]).iloc[:, :4].to_numpy().argmax(axis=1),
    )
    confusions = metrics.confusion_matrix(Y[80:].argmax(axis=1), classes)
    assert found["metrics"]["accuracy"] == confusions.trace() / 80
    assert found["confusions"][0]["rows"] == (confusions * ~np.eye(4, dtype=bool)).max()
    Y[:5] = True
    assert fit_model((X[:80], Y[:80]), method, cut=cut, folds=0).predict(X[80:]).iloc[:, :4].any(axis=1).all()


def test_only_a_users_own_data_gets_at_least_one_label():
    data = load_dataset("emotions")
    for same in ("emotions", (data.X, data.Y)):
        assert not fit_model(same, "mlknn", folds=0).predict(data.X).iloc[:, :6].any(axis=1).all()
    model = fit_model((data.X[1:], data.Y[1:]), "mlknn", folds=0)
    assert model.predict(data.X).iloc[:, :6].any(axis=1).all()
    np.testing.assert_array_equal(
        model.predict(data.X, at_least=0).iloc[:, :6], model.estimator.predict(data.X)
    )
    counts = {
        "name": "least",
        "function": lambda Y, scores, predictions: predictions.sum(axis=1).min(),
        "higher_is_better": True,
    }
    result = compare(
        {"t": (data.X[1:], data.Y[1:])}, {"m": "mlknn"}, protocol={"folds": 2}, metrics=[counts], jobs=0
    )
    assert (result.scores["value"] == 1).all()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate models/br.reliab new.csv", "no true labels"),
        ("evaluate models/br.reliab songs.csv -o report.csv", "End the name in .html"),
        ("evaluate models/br.reliab songs.csv --errors songs.csv --force", "one of the inputs"),
        ("evaluate models/br.reliab songs.csv --errors - --json", "Both --json and --errors"),
        ("evaluate models/br.reliab songs.csv --against songs.csv", "not a reliab model"),
        ("fit songs.csv --labels -3 -o m --time voice", "not read as dates or numbers"),
        ("fit songs.csv --labels -3 -o m --time tempi", "Did you mean 'tempo'"),
        ("fit songs.csv --labels -3 -o m --time tempo --test new.csv", "only one"),
        ("fit songs.csv --labels -3 -o m --held-out new.csv", "--force"),
        ("fit songs.csv --labels -3 -o m --held-out m", "Both -o and --held-out"),
        ("fit songs.csv --labels -3 -o m --folds 1", "0 or at least 2"),
        ("review songs.csv --labels -3 -o new.csv", "--force"),
        ("predict models/br.reliab new.csv --precision 90", "between 0 and 1"),
        ("predict models/br.reliab new.csv --precision .9 --top-k 1", "Leave out"),
        ("predict models/br.reliab new.csv --format jsonl -o p.csv", "suffix"),
    ],
)
def test_bad_usage(refused, command, message):
    assert message in refused(*command.split())


@pytest.mark.parametrize("folder", ["inputs", "inputs/everyday", "inputs/exports"])
def test_a_file_of_any_form_is_read_for_evaluation_as_it_was_for_training(shared, folder):
    for case in json.loads((shared / folder / "expected.json").read_text(encoding="utf-8"))["valid"]:
        if case.keys() & {"command", "views", "or_refused_naming", "train_instances"}:
            continue
        path, options = shared / folder / case["file"], case["options"]
        beside = {key: file for key, value in options.items() if (file := path.parent / str(value)).is_file()}
        data = load_dataset(path, **options | beside)
        again = {
            key: options[key] for key in options.keys() & {"encoding", "features", "orientation"}
        } | beside
        found = fit_model(data, "prior", folds=0).evaluate(path, **again)
        assert [each["support"] for each in found["labels"].values()] == case["label_positives"], path


def test_the_hashes_that_stored_models_hold_do_not_move():
    assert content_hashes(np.array([[1.5, 0, np.nan]]), [["A  b"]]).tolist() == [14090045586681977526]

"""Training, measuring and refusing, where there are more than a thousand labels."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reliab_cli import compare, evaluate, fit_model, load_dataset, load_model
from reliab_cli.utils.errors import InputError

N_TOPICS, TAGS_A_TOPIC = 30, 40
AT_K = ["precision_at_1", "precision_at_3", "precision_at_5", "ndcg_at_3", "ndcg_at_5"]


def write_rows(path, n_rows, seed):
    """Each row is of one topic, which shows in its features. It has the topic's first tag, and three more."""
    random, lines = np.random.default_rng(seed), []
    for topic in random.integers(N_TOPICS, size=n_rows):
        tags = topic * TAGS_A_TOPIC + np.append(0, 1 + random.choice(TAGS_A_TOPIC - 1, 3, replace=False))
        words = np.unique([*(5 * topic + random.integers(5, size=4)), *random.integers(150, 400, size=2)])
        lines.append(",".join(map(str, tags)) + "".join(f" {word}:1" for word in words))
    path.write_text("\n".join([f"{n_rows} 400 {N_TOPICS * TAGS_A_TOPIC}", *lines]) + "\n")
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    return write_rows(folder / "train.txt", 600, 0), write_rows(folder / "test.txt", 150, 1)


@pytest.fixture(scope="module")
def models(files):
    paths = {method: files[0].with_name(f"{method}.reliab") for method in ("auto", "prior")}
    for method, path in paths.items():
        fit_model(files[0], method).save(path)
    return paths


@pytest.mark.parametrize("method", ["auto", "prior"])
def test_evaluation_gives_the_figures_of_the_whole_table_of_scores(method, files, models):
    model, test = load_model(models[method]), load_dataset(files[1])
    found = model.evaluate(files[1])
    scores, predictions = model.answer(test.X)
    names = [*AT_K, "micro_f1", "macro_f1"]
    expected = evaluate(test.Y, scores, predictions, metrics=names)
    # A shortlist keeps the first of equal scores, where the default convention ranks the last one best.
    assert {name: found["metrics"][name] for name in names} == pytest.approx(expected, abs=0.003)
    assert "average_precision" not in found["metrics"]
    assert [each["support"] for each in found["labels"].values()] == test.Y.sum(axis=0).tolist()
    first = found["errors"].iloc[0]
    true, predicted = set(first["true"].split(";")), set(first["predicted"].split(";"))
    assert true == {test.label_names[label] for label in test.Y[[first["row"] - 1]].indices}
    assert set(first["missed"].split(";")) == true - predicted


def test_the_held_out_figures_hold_on_new_rows(files, models):
    model = load_model(models["auto"])
    held_out, new = model.quality["metrics"], model.evaluate(files[1])["metrics"]
    assert new["precision_at_1"] > 0.9
    assert held_out["precision_at_3"] == pytest.approx(new["precision_at_3"], abs=0.05)
    reached = model.evaluate(files[1], precision=0.9)["metrics"]
    assert reached["micro_precision"] > 0.85
    assert reached["micro_recall"] == pytest.approx(model.operating_point(0.9).recall, abs=0.05)


def test_the_commands_print_a_screenful_and_write_tags(reliab, files, models, tmp_path):
    fitted = reliab("fit", files[0], "-o", tmp_path / "m.reliab", "--held-out", tmp_path / "held.csv")
    assert "Precision@3" in fitted.stdout
    for printed in (fitted.stdout, reliab("info", models["auto"]).stdout):
        assert len(printed) < 6000
    held_out = pd.read_csv(tmp_path / "held.csv")
    assert (list(held_out), len(held_out)) == (["tags", "scores"], 600)
    arguments = "--against", models["prior"], "--json", "-o", tmp_path / "report.html"
    found = json.loads(reliab("evaluate", models["auto"], files[1], *arguments).stdout)
    alone = load_model(models["prior"]).evaluate(files[1])["metrics"]
    assert found["against"]["metrics"] == pytest.approx(alone)
    assert found["against"]["difference_intervals"]["precision_at_1"][0] > 0.5
    assert (tmp_path / "report.html").read_text().count("<svg") == 3


def test_review_finds_the_rows_whose_main_tag_was_swapped(reliab, files, tmp_path):
    header, *lines = files[0].read_text().splitlines()
    for row in range(10):
        first, rest = lines[row].split(",", 1)
        lines[row] = f"{(int(first) + 5 * TAGS_A_TOPIC) % (N_TOPICS * TAGS_A_TOPIC)},{rest}"
    (path := tmp_path / "swapped.txt").write_text("\n".join([header, *lines]))
    assert reliab("review", path, "-o", tmp_path / "doubts.csv").exit_code == 0
    assert (pd.read_csv(tmp_path / "doubts.csv")["row"].unique()[:10] <= 10).sum() >= 8


def test_a_run_gives_precision_and_ndcg_unless_others_are_named(files, models):
    data = {"many": (files[0], {"test": files[1]})}
    scores = compare(data, ["auto", "prior"], jobs=0, quiet=True).scores.set_index(["method", "metric"])[
        "value"
    ]
    assert set(scores["auto"].index) == {*AT_K, "micro_f1"}
    assert scores["auto", "precision_at_1"] > 0.9 > 0.1 > scores["prior", "precision_at_1"]
    named = compare(data, ["auto"], metrics=["average_precision", "macro_auc"], jobs=0, quiet=True).scores
    assert named["metric"].tolist() == ["average_precision", "macro_auc"]
    assert named["value"].between(0.3, 1).all()


@pytest.mark.parametrize("variable", ["RELIAB_MAX_FIT_BYTES", "RELIAB_MAX_FIT_SECONDS"])
def test_a_method_that_cannot_cope_is_refused_before_any_fit(variable, reliab, files, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, "1")
    with pytest.raises(
        InputError, match=r"clr cannot cope with the 1,200 labels.*GiB.*Use auto.*RELIAB_MAX_FIT"
    ):
        fit_model(files[0], "clr")
    refused = reliab("run", files[0], "-m", "auto", "-m", "clr", "--out", tmp_path / "results")
    assert (refused.exit_code, len(refused.stderr.splitlines())) == (2, 1)
    assert "clr cannot cope" in refused.stderr
    assert not (tmp_path / "results").exists()


def test_a_row_of_only_new_labels_is_a_miss_at_every_k(files, models):
    model, test = load_model(models["auto"]), load_dataset(files[1])
    known, new = ";".join(test.label_names[label] for label in test.Y[[0]].indices), "a-new-tag"
    rows = pd.DataFrame(test.X[[0, 0]].toarray(), columns=model.feature_names).assign(tags=[known, new])
    alone = model.evaluate(rows[:1], labels="tags")["metrics"]
    with pytest.warns(UserWarning, match="the model lacks 1 label"):
        both = model.evaluate(rows, labels="tags")["metrics"]
    assert (alone["precision_at_1"], alone["one_error"], both["one_error"]) == (1, 0, 0.5)
    assert [both[name] for name in AT_K] == pytest.approx([alone[name] / 2 for name in AT_K])


def test_rows_that_are_not_labelled_yet_leave_the_model_as_it_is(reliab, tmp_path, monkeypatch):
    monkeypatch.setenv("RELIAB_MAX_FIT_BYTES", "1")  # which refuses the usual members
    random = np.random.default_rng(0)
    tags = [";".join(f"t{7 * row + tag}" for tag in range(14)) for row in range(160)]
    rows = pd.DataFrame({"x": np.arange(160) + random.random(160), "y": random.random(160), "tags": tags})
    unlabelled = pd.DataFrame({"x": [3.5, 70.5], "y": [0.1, 0.2], "tags": "?"})
    pd.concat([unlabelled[:1], rows[:50], unlabelled[1:], rows[50:]]).to_csv(tmp_path / "a.csv", index=False)
    rows.to_csv(tmp_path / "b.csv", index=False)
    for name in "ab":
        arguments = "--labels", "tags", "-o", tmp_path / f"{name}.reliab"
        fitted = reliab("fit", tmp_path / f"{name}.csv", *arguments)
        assert "On 160 held-out rows" in fitted.stdout and "budget" not in fitted.stdout
    found, expected = (load_model(tmp_path / f"{name}.reliab") for name in "ab")
    assert found.predict(rows, top_k=5).equals(expected.predict(rows, top_k=5))
    assert found.quality["metrics"] == pytest.approx(expected.quality["metrics"])
    partly = rows.assign(tags=["t0;?", *tags[1:]])
    with pytest.warns(UserWarning), pytest.raises(InputError, match="without the partly known rows"):
        fit_model(partly, labels="tags")


def test_importance_refuses_to_choose_tau_where_reliab_cannot_cope(reliab, files, tmp_path, monkeypatch):
    monkeypatch.setenv("RELIAB_MAX_FIT_SECONDS", "1")
    refused = reliab("importance", files[0], "-o", tmp_path / "degrees.csv")
    assert refused.exit_code == 2
    assert "reliab cannot cope" in refused.stderr and "Give --tau" in refused.stderr


def test_a_model_that_keeps_a_column_for_each_label_is_evaluated_too(reliab, files, models, tmp_path):
    model = load_model(models["prior"])
    replace(model, has_many_labels=False, card=None).save(earlier := tmp_path / "earlier.reliab")
    outputs = "--errors", tmp_path / "errors.csv", "--json"
    found = json.loads(reliab("evaluate", earlier, files[1], "--against", models["auto"], *outputs).stdout)
    expected = model.evaluate(files[1])
    assert found["metrics"]["micro_f1"] == pytest.approx(expected["metrics"]["micro_f1"])
    assert found["against"]["metrics"]["average_precision"] > found["metrics"]["average_precision"]
    assert sorted(pd.read_csv(tmp_path / "errors.csv")["true"]) == sorted(expected["errors"]["true"])

"""Stored files of every format must open in every later release."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reliab_cli import load_model
from reliab_cli.experiment.store.results import read_results
from reliab_cli.methods.registry import method_names
from reliab_cli.pipeline.stored_classes import CLASSES


@pytest.mark.parametrize("method", method_names("multilabel"))
def test_a_stored_model_still_predicts_the_same(here, method):
    model = load_model(f"models/{method}.reliab")
    assert (model.method, model.label_names) == (method, ("rock", "jazz", "folk"))
    expected = pd.read_csv(f"models/{method}.csv")
    assert expected["rock_score"].nunique() > 1 or method == "prior"
    # The third row has no voice, which was then taken for the commonest one.
    pd.testing.assert_frame_equal(model.predict("new.csv").drop(2), expected.drop(2), rtol=1e-9, atol=1e-12)
    none_of_them = np.array([[-1.42, 0.26, -0.57, 0, 0, 0]])
    np.testing.assert_allclose(model.predict("new.csv").iloc[[2]], model.predict(none_of_them), atol=1e-9)


def test_a_results_folder_opens_whole(here, reliab):
    results, stored = read_results(here / "results"), pd.read_csv("results/scores.csv")
    assert results.config.method_names == ["reliab", "br"]
    assert results.run.datasets["songs"].instances == 40
    assert [sorted(task.chosen) for task in results.run.tasks if task.method == "reliab"] == 2 * [
        ["beta", "ridge", "tau"]
    ]
    assert len(results.scores) == 2 * 2 * 6
    assert reliab("tables", "results").exit_code == 0
    means = pd.read_csv("results/summary.csv").set_index(["method", "metric"])["mean"].sort_index()
    np.testing.assert_allclose(means, stored.groupby(["method", "metric"])["value"].mean(), atol=1e-5)


@pytest.mark.parametrize("name", ["text", "cut", "holder"])
def test_formats_2_and_3_open_and_know_no_commonest_category(name, monkeypatch, tmp_path):
    monkeypatch.chdir(Path(__file__).parents[1] / "fixtures" / "format3")
    monkeypatch.syspath_prepend(".")
    if name == "holder":
        held = ("pipeline.model.Model", "datasets.dataset.Column", "preprocessing.vocabulary.Vocabulary")
        trust = [
            "holder.Holder",
            *(f"reliab_cli.{path}" for path in held),
            ".".join(CLASSES["TunedBinaryRelevance"]),
        ]
        model, name = load_model("holder.reliab", trust=trust).estimator.model_, "cut"
    else:
        model = load_model(f"{name}.reliab")
    model.save(tmp_path / "again")
    for each in (model, load_model(tmp_path / "again")):
        pd.testing.assert_frame_equal(each.predict("new.csv"), pd.read_csv(f"{name}.csv"), rtol=1e-9)
        with pytest.warns(UserWarning, match="'customer' is 'new'"):
            answer = each.predict(pd.read_csv("new.csv").assign(customer=["new", "big", None, "big"]))
        assert answer["billing"].tolist() == [0, 1, 0, 1]


def test_models_of_format_4_and_results_of_format_2_open(tmp_path, monkeypatch, reliab):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format4", tmp_path / "work"))
    for method in ("auto", "br-l2"):
        answer = load_model(f"{method}.reliab").predict("new.csv")
        pd.testing.assert_frame_equal(answer, pd.read_csv(f"{method}.csv"), rtol=1e-5)
        assert "40 held-out rows" in reliab("info", f"{method}.reliab").stdout
    answer, stored = (
        load_model("many-labels.reliab").predict("new.csv", top_k=3),
        pd.read_csv("many-labels.csv"),
    )
    assert answer["tags"].tolist() == stored["tags"].tolist()
    found, expected = (np.array(each["scores"].str.split(";").tolist(), float) for each in (answer, stored))
    np.testing.assert_allclose(found, expected, rtol=1e-4)
    assert len(read_results(Path("results")).scores) == 2 * 2 * 6

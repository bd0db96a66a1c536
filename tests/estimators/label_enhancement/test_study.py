"""The importance task and `reliab importance`, as a user runs them."""

import re
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy, wilcoxon

from reliab_cli import load_dataset, run_experiment
from reliab_cli.estimators.label_enhancement.synthetic import draw_gaussians
from reliab_cli.experiment.store.results import read_results
from reliab_cli.methods.registry import method_names
from reliab_cli.methods.spec import build_estimator
from reliab_cli.metrics.recovery import Recovery, pair_order
from reliab_cli.model_selection.outer_splits import derive_seed
from reliab_cli.report.summary import summarise
from reliab_cli.reproduction.agreement import check_published

ROOT = Path(__file__).resolve().parents[3]
MOODS = {"path": "moods.csv", "labels": -3}


@pytest.fixture(autouse=True)
def own_code(sheet):
    shutil.copy(Path(__file__).with_name("own_enhancers.py"), ".")


@pytest.fixture
def real_figures():
    """Asked for by the tests that need a figure to be drawn."""


@pytest.fixture(autouse=True)
def stub_figures(request, monkeypatch):
    """Drawing would take most of the time of a test that reads only scores."""
    if "real_figures" not in request.fixturenames:
        monkeypatch.setattr("reliab_cli.report.figures.drawing.Picture._rendered", ("<svg/>", b""))


@pytest.fixture
def tagged(sheet, moods):
    table = sheet.assign(**dict(zip(sheet.columns[4:], moods[2].T * 1, strict=True)))
    table.to_csv("tagged.csv", index=False)
    return table


def run(**keys):
    scores = run_experiment(
        {"task": "importance", "datasets": [MOODS], **keys}, out="out", jobs=0, quiet=True
    )
    return scores.pivot_table("value", ["method", "repeat"], "metric", dropna=False)


def test_a_file_runs_without_a_config_and_beside_the_dummy_baselines(reliab, moods):
    result = reliab("run", "moods.csv", "--labels", -3, "-m", "lp", "-m", "km", "--jobs", 0, "--out", "out")
    assert result.exit_code == 0, result.output
    scores = pd.read_csv("out/scores.csv").pivot(index="method", columns="metric", values="value")
    assert set(scores.index) == {"lp", "km", "uniform", "soft-labels"} and len(scores.columns) == 9
    assert scores.loc["uniform", "kl"] == pytest.approx(np.log(3) - entropy(moods[1], axis=1).mean())
    assert scores.loc["km", "kl"] == np.inf and scores.loc["soft-labels", "pair_order"] == 0.5
    assert "Soft labels" in Path("out/tables/scores.md").read_text(encoding="utf-8")


def test_every_form_of_a_users_enhancer_gives_the_same(moods):
    names = ["Attribute", "Transforms", "Predicts", "Later", "Probable"]
    own = {"name": "gap", "function": "own_enhancers:largest_gap", "higher_is_better": False}
    scores = run(methods=[f"own_enhancers:{name}" for name in names], metrics=["chebyshev", own])
    _, T, Y = moods
    expected = np.abs(T - (Y + 1) / (Y + 1).sum(axis=1, keepdims=True)).max(axis=1).mean()
    assert scores.loc[names].to_numpy() == pytest.approx(expected)


def test_params_and_sweeps_reach_the_method():
    soft = {"name": "soft-labels", "params": {"temperature": 1}, "sweep": {"temperature": [1, 1e9]}}
    scores = run(methods=[soft, {"name": "glle", "params": {"max_iter": 7}}], metrics=["cosine"])["cosine"]
    results = read_results(Path("out"))
    assert sorted(results.sweeps["mean"]) == pytest.approx([scores["uniform", 0], scores["soft-labels", 0]])
    assert len(results.convergence) == 7


def test_changed_degrees_are_scored_again_without_a_new_fit(sheet):
    before, entries = run(methods=["km"]), set(Path("out/cache").rglob("*.npz"))
    sheet.round(3).to_csv("moods.csv", index=False)
    assert not run(methods=["km"]).equals(before)
    assert entries and entries == set(Path("out/cache").rglob("*.npz"))


def test_every_method_and_metric_works_on_draws():
    scores = run(
        datasets=[{"instances": 60, "labels": 3}],
        methods=[*method_names("label_enhancement"), "own_enhancers:Attribute"],
        metrics=["kl", "pair_order"],
        protocol={"repeats": 2, "smoothing": 0.01},
    )
    assert len(scores.dropna()) == 2 * (len(method_names("label_enhancement")) + 1)
    _, Y, T = draw_gaussians(60, 3, derive_seed("draw", 0, 60, 3, 1))
    assert scores["kl"]["non-lp", 1] == pytest.approx(
        entropy(T, Y / Y.sum(axis=1)[:, None] + 0.01, axis=1).mean()
    )
    assert scores["kl"]["Attribute", 1] == pytest.approx(
        entropy(T, Y + 1, axis=1).mean()
    )  # its own smoothing


def test_propagation_recovers_known_degrees_as_in_table_two():
    scores = run(
        datasets=[{"instances": 1000, "labels": 6}], methods=["lp", "non-lp"], protocol={"repeats": 5}
    )
    assert list(scores) == ["kl"] and scores["kl"]["non-lp"].min() > 1
    assert scores["kl"]["lp"].mean() == pytest.approx(0.098, abs=0.04)


@pytest.mark.parametrize("method", ["km", "GLLE", "reliab-degrees"])
def test_the_command_writes_any_methods_degrees(reliab, tagged, moods, method):
    options = "-m", method, "--param", "sigma=2", "--seed", 3, "-o", "d.csv"
    assert reliab("importance", "tagged.csv", "--labels", -3, *options).exit_code == 0
    enhancer = build_estimator(method.lower(), {"sigma": 2}, {"random_state": 3}).fit(moods[0], moods[2])
    written = pd.read_csv("d.csv")
    assert list(written) == ["joy", "fear", "calm"] and np.allclose(written, enhancer.degrees_)


@pytest.mark.parametrize(
    "choice", [("--tau", 0.2), ("-m", "lp", "--alpha", 0.9), ("-m", "own_enhancers:Attribute")]
)
def test_ids_come_first_and_words_are_features(reliab, tagged, choice):
    said = np.where(tagged["joy"], "glad day", "grey day")
    tagged.assign(who=[f"{row:03}" for row in range(40)], said=said, a=[None, *tagged["a"][1:]]).to_csv(
        "t.csv", index=False
    )
    common = "importance", "t.csv", "--labels", "joy,fear,calm", "--id", "who", *choice
    assert reliab(*common, "--text", "said", "-o", "words.csv").exit_code == 0
    assert reliab(*common, "--ignore", "said", "-o", "plain.csv").exit_code == 0
    words, plain = (pd.read_csv(name, dtype={"who": str}) for name in ("words.csv", "plain.csv"))
    assert words.columns[0] == "who" and words["who"][7] == "007"
    assert np.allclose(words.iloc[:, 1:].sum(axis=1), 1)
    assert words.equals(plain) == ("own_enhancers:Attribute" in choice)  # which looks at no feature


def test_rows_that_are_normalised_are_mentioned_and_the_plot_has_no_virtual_label(
    reliab, tagged, real_figures
):
    options = "-m", "own_enhancers:Later", "-o", "d.csv", "--plot", "d.svg"
    result = reliab("importance", "tagged.csv", "--labels", -3, *options)
    assert "do not sum to 1" in result.stderr and np.allclose(pd.read_csv("d.csv").sum(axis=1), 1)
    assert "calm" in (svg := Path("d.svg").read_text(encoding="utf-8")) and "virtual" not in svg


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-m own_enhancers:Broken --param how=turned", "the shape (3, 40), but must give (40, 3)"),
        ("-m own_enhancers:Broken --param how=negative", "gave -0.5 for label"),
        ("-m own_enhancers:Broken --param how=undefined", "gave nan for label 1 of row 1"),
        ("-m own_enhancers:Broken --param how=words", "must give numbers"),
        ("-m own_enhancers:Broken --param how=other", "failed on tagged: KeyError"),
        ("-m own_enhancers:Silent", "gave no label distributions"),
        ("-m fractions:Fraction", "is no label enhancer"),
        ("-m br", "multi-label classifier"),
        ("-m reliab", "reliab-degrees"),
        ("-m km --tau 0.2", "no parameter 'tau'"),
        ("-m lp --alpha 0.2 --param alpha=0.3", "Keep one"),
        ("--param delta=1", "needs a method"),
    ],
)
def test_a_fault_gets_one_line_and_no_file(reliab, tagged, options, words):
    result = reliab("importance", "tagged.csv", "--labels", -3, "-o", "d.csv", *options.split())
    assert result.exit_code and words in result.stderr and result.stderr.count("\n") == 1
    assert not Path("d.csv").exists()


def test_a_slice_of_the_committed_results_is_refitted(shared):
    config, keys = ROOT / "configs" / "enhancement.toml", ["dataset", "method", "metric"]
    for only in (["sjaffe"], ["yeast-spo5", "lp", "km", "ml"]):
        scores = run_experiment(config, only=only, out="out", jobs=0, data_dir=shared / "data", quiet=True)
    both = scores.merge(read_results(ROOT / "results" / "enhancement").scores, on=keys)
    # Where GLLE stops depends on rounding, and so on the machine.
    allowed = both["method"].map({"glle": 0.05, "ml": 0.01, "fcm": 0.01}).fillna(0.001)
    assert len(both) == 9 * 11 and np.isclose(both["value_x"], both["value_y"], 0, allowed).all()


@cache
def committed(metric):
    scores = read_results(ROOT / "results" / "enhancement").scores
    return (
        scores[scores["metric"] == metric].pivot(index="dataset", columns="method", values="value").dropna()
    )


@pytest.mark.parametrize(
    ("metric", "worse", "better", "p"), [("spearman", 11, 1, "0.001"), ("pair_order", 1, 11, "0.02")]
)
def test_the_manuals_conclusion_follows_from_the_scores(metric, worse, better, p):
    lead = committed(metric)["reliab-degrees"] - committed(metric)["soft-labels"]
    lead = lead[lead != 0]
    assert ((lead < 0).sum(), (lead > 0).sum(), f"{wilcoxon(lead).pvalue:.1g}") == (worse, better, p)
    assert f"p = {p})" in (ROOT / "docs" / "importance.md").read_text(encoding="utf-8")


def test_the_labels_frequencies_order_pairs_nearly_as_well_as_propagation(shared):
    ours, by_frequency = committed("pair_order")["reliab-degrees"], {}
    for name in ours.index:
        data = load_dataset(name, data_dir=shared / "data")
        common = np.broadcast_to(data.Y.sum(axis=0) / data.Y.sum(), data.Y.shape)
        by_frequency[name] = pair_order(Recovery(data.T, common, data.Y))
    lead = ours - pd.Series(by_frequency)
    assert (round(ours.mean(), 2), round((ours - lead).mean(), 2)) == (0.56, 0.54)
    assert set(lead.index[lead.abs() > 0.011]) == {"sjaffe", "sbu-3dfe"}


def test_the_manuals_commands_run(reliab, tagged):
    page = (ROOT / "docs" / "importance.md").read_text(encoding="utf-8")
    for line in re.findall(r"^reliab (importance .*)", page, re.MULTILINE):
        assert reliab(*line.replace("emotions", "tagged.csv --labels -3").split()).exit_code == 0
    assert list(pd.read_csv("degrees.csv")) == ["virtual", *pd.read_csv("glle.csv")]


def test_lp_and_km_meet_the_published_figures_and_other_gaps_have_causes():
    results = read_results(ROOT / "results" / "enhancement")
    found = check_published(results, summarise(results))
    off = found.cells[found.cells["off"]]
    assert len(found.cells) == 13 * 5 * 6 and not found.new
    assert "lp" not in set(off["method"]) and set(off.query("method == 'km'")["dataset"]) <= {"movie"}

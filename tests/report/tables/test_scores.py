from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

from reliab_cli.experiment.store.results import write_results
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.build import make_report
from reliab_cli.report.render.markdown import to_markdown
from reliab_cli.report.tables.scores import score_tables
from reliab_cli.report.tables.verdicts import verdict_frame, verdict_tables

LEVELS = {"a": 0.2, "b": 0.4, "c": 0.6}


def level(dataset, method, metric):
    return LEVELS[method]


def shown(results):
    """The score tables' Markdown, without its padding."""
    return " ".join(to_markdown(score_tables(Analysis(results))).split())


def test_best_is_bold_in_each_metrics_direction(make_results):
    text = shown(make_results(level, datasets=["x"], methods=["a", "b"], metrics=["one_error", "micro_f1"]))
    lower, higher = text.split("Micro-F1 ↑")
    assert "One-error ↓" in lower
    assert "| x | **0.200** ± 0.010 | 0.400 ± 0.010 | | Average rank | **1.00** | 2.00 |" in lower
    assert "| x | 0.200 ± 0.010 | **0.400** ± 0.010 | | Average rank | 2.00 | **1.00** |" in higher


def test_an_unranked_method_is_never_bold_but_meets_wilcoxon(make_results):
    results = make_results(
        level, datasets=["x"], methods=list("abc"), metrics=["micro_f1"], tests={"ranked": ["a", "b"]}
    )
    assert "| c† |" in shown(results)
    assert "**0.400** ± 0.010 | 0.600 ± 0.010 | | Average rank | 2.00 | **1.00** | – |" in shown(results)
    tests = verdict_frame(Analysis(results).comparisons[None])
    assert set(tests.loc[tests["other"] == "c", "test"]) == {"wilcoxon"}


def test_groups_have_their_own_tables_and_pooled_tests(make_results):
    groups = {"large": {"datasets": ["z"], "protocol": {"folds": 5}}}
    results = make_results(level, datasets=["x", "y"], methods=["a", "b"], groups=groups)
    main, large = score_tables(Analysis(results))
    assert (main.name, large.name) == ("scores", "scores-large")
    assert "10-fold" in main.notes[0] and "5-fold" in large.notes[0]
    assert Analysis(results).comparisons[None]["coverage"].ranking.n_datasets == 3


def test_a_half_finished_run_marks_what_it_lacks(make_results):
    odd = {("y", "b"): None, ("z", "a"): None, ("z", "b"): np.nan, ("msra", "a"): None, ("msra", "b"): None}
    results = make_results(
        lambda dataset, method, _: odd.get((dataset, method), LEVELS[method]),
        datasets=["x", "y", "z", "msra"],
        methods=["a", "b"],
        metrics=["micro_f1"],
        record={
            "datasets": {"msra": {"available": False}},
            "failures": [{"dataset": "z", "method": "a", "error": "out of memory"}],
        },
    )
    assert "| y | 0.200 ± 0.010 | missing | | z | failed | undefined | | msra | not available |" in shown(
        results
    )
    verdicts = to_markdown(verdict_tables(Analysis(results).comparisons[None], "holm"))
    assert "Left out for lack of a score: y, z and msra." in verdicts
    assert "too few data sets" in verdicts


@pytest.mark.parametrize(
    ("settings", "note"),
    [
        ({"protocol": {"kind": "holdout", "repeats": 3}}, "3 random 50/50 train/test splits"),
        ({"protocol": {"stratify": True, "repeats": 2}}, "stratified 10-fold cross-validation, repeated 2"),
        ({}, "Convention skip-undefined"),
        ({"convention": "mulan"}, "MULAN's conventions"),
        ({"convention": "scikit-learn"}, "scikit-learn's conventions"),
        ({"methods": [{"name": "clr", "params": {"max_iter": 9}}]}, "For CLR: max_iter = 9."),
        ({"task": "multiview", "protocol": {"kind": "paper"}}, "tunes on the classes"),
        ({"task": "multiview", "protocol": {"kind": "fair"}}, "the classes only score"),
    ],
)
def test_notes_say_how_the_scores_were_made(make_results, settings, note):
    text = shown(make_results(**{"datasets": ["x"], "methods": ["clr"], **settings}))
    assert note in text


def test_importance_has_a_block_for_each_size(make_results):
    sizes = [{"instances": n, "labels": q} for n in (1000, 5000) for q in (5, 6)]
    results = make_results(task="importance", datasets=sizes, methods=["lp", "non-lp"])
    (table,) = score_tables(Analysis(results))
    assert [block.heading for block in table.blocks] == [
        f"KL divergence ↓, {n} instances" for n in (1000, 5000)
    ]
    assert [row[0].text for row in table.blocks[1].cells] == ["5 labels", "6 labels"]
    assert "0.001 is added" in shown(results)


def test_a_cell_that_lacks_splits_or_is_stale_is_marked_and_counts_nowhere(make_results, reliab, tmp_path):
    results = make_results(
        lambda _, method, __: {"br": 0.2, "clr": 0.4}[method],
        datasets=["yeast", "scene", "image"],
        methods=["br", "clr"],
        metrics=["macro_f1"],
        convention="mulan",
        tests={"per_dataset": "paired-t"},
        record={"origins": {"scene": {"br": {"stale": "code"}}}},
    )
    scores = results.scores.query("not (dataset == 'yeast' and method == 'clr' and fold > 6)")
    write_results(results := replace(results, scores=scores), tmp_path)
    assert "| yeast | 0.200 ± 0.010 | missing (7 of 10) | | scene | stale | 0.400 ± 0.010 |" in shown(results)
    assert "marked stale" in shown(results) and "splits found" in shown(results)
    report = make_report(results)
    assert len(report.summary) == 4
    assert set(report.tests["datasets"]) == {1}
    assert list(report.per_dataset_tests["dataset"]) == ["image"]
    check = reliab("check", tmp_path)
    assert "4 cells compared" in check.stdout
    assert "missing for clr on yeast" in check.stderr and "stale scores of br on scene" in check.stderr
    assert "40 rows compared" in reliab("check", tmp_path, "--against", tmp_path).stdout


def test_marks_ranks_and_the_runner_up(make_results):
    means = {"a": 0.4, "b": 0.2, "c": 0.6, "d": 0.4}
    style = {"marks": True, "ranks": True, "second": True, "std": False, "digits": 2}
    results = make_results(
        lambda _, method, __: means[method],
        datasets=["x", "y"],
        methods=list(means),
        metrics=["one_error"],
        tests={"per_dataset": "paired-t"},
        tables=style,
    )
    text = shown(results)
    assert "| x | <u>0.40</u> (2.5) | **0.20** (1) ○ | 0.60 (4) ● | <u>0.40</u> (2.5) |" in text
    assert "| Win/tie/loss | – | 0/0/2 | 2/0/0 | 0/2/0 |" in text
    assert "Mean over 10-fold" in text and "paired t-test at α = 0.05" in text


@pytest.mark.parametrize(("kind", "widening"), [("paired-t", 1), ("corrected-t", (1 + 10 / 9) ** 0.5)])
def test_the_test_of_a_data_set_pairs_the_splits_as_scipy_does(make_results, kind, widening):
    results = make_results(
        datasets=["x"], methods=["a", "b"], metrics=["coverage"], tests={"per_dataset": kind}
    )
    first, second = values = np.random.default_rng(0).uniform(size=(2, 10))
    scores = results.scores.assign(value=values.ravel()).sample(frac=1, random_state=0)
    (row,) = make_report(replace(results, scores=scores)).per_dataset_tests.itertuples(index=False)
    assert row[:4] == ("x", "a", "b", "coverage")
    assert row.statistic == pytest.approx(ttest_rel(first, second).statistic / widening)


def test_the_layouts_hold_the_same_cells(make_results):
    def tables(layout):
        settings = {"datasets": ["x", "y"], "methods": list("abc"), "metrics": ["coverage", "micro_f1"]}
        return score_tables(Analysis(make_results(**settings, tables={"layout": layout})))

    (blocks,), (turned,), each = map(tables, ("blocks", "methods-as-rows", "per-metric"))
    assert [table.name for table in each] == ["scores-coverage", "scores-micro_f1"]
    assert [table.blocks[0].cells for table in each] == [block.cells for block in blocks.blocks]
    assert turned.header == ["Method", "x", "y", "Average rank"]
    assert [row[2] for row in turned.blocks[1].cells] == blocks.blocks[1].cells[1][1:]


def test_one_fit_has_no_deviation_and_an_infinite_loss_ranks_last(make_results):
    results = make_results(
        lambda _, method, __: np.inf if method == "a" else 0.4,
        task="importance",
        datasets=["x"],
        methods=["a", "b"],
        metrics=["kl"],
        tables={"ranks": True},
        tests={"ranked": ["a", "b"]},
    )
    text = shown(results)
    assert "| x | ∞ (2) | **0.400** (1) |" in text and "±" not in text
    assert "a single score, from one fit to all rows" in text


def test_every_table_of_ranks_names_the_data_sets_that_it_lacks(make_results):
    results = make_results(
        lambda dataset, method, _: None if (dataset, method) == ("z", "b") else LEVELS[method],
        datasets=list("xyz"),
        methods=list("abc"),
        metrics=["coverage"],
    )
    tables = {table.name: table for table in make_report(results).tables}
    assert tables["ranks"].title == "Mean ranks"
    for name in ("friedman", "ranks", "post-hoc"):
        assert "Left out for lack of a score: z." in tables[name].notes

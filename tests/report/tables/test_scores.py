import numpy as np
import pytest

from reliab_cli.report.findings import Findings
from reliab_cli.report.render.markdown import to_markdown
from reliab_cli.report.tables.scores import score_tables
from reliab_cli.report.tables.verdicts import verdict_frame, verdict_tables

LEVELS = {"a": 0.2, "b": 0.4, "c": 0.6}


def level(dataset, method, metric):
    return LEVELS[method]


def shown(results):
    """The score tables' Markdown, without its padding."""
    return " ".join(to_markdown(score_tables(Findings(results))).split())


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
    tests = verdict_frame(Findings(results).comparisons[None])
    assert set(tests.loc[tests["other"] == "c", "test"]) == {"wilcoxon"}


def test_groups_have_their_own_tables_and_pooled_tests(make_results):
    groups = {"large": {"datasets": ["z"], "protocol": {"folds": 5}}}
    results = make_results(level, datasets=["x", "y"], methods=["a", "b"], groups=groups)
    main, large = score_tables(Findings(results))
    assert (main.name, large.name) == ("scores", "scores-large")
    assert "10-fold" in main.notes[0] and "5-fold" in large.notes[0]
    assert Findings(results).comparisons[None]["coverage"].ranking.n_datasets == 3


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
    verdicts = to_markdown(verdict_tables(Findings(results).comparisons[None], "holm"))
    assert "Left out for lack of a score: y, z and msra." in verdicts
    assert "too few data sets" in verdicts


@pytest.mark.parametrize(
    ("settings", "note"),
    [
        ({"protocol": {"kind": "holdout", "repeats": 3}}, "3 random 50/50 train/test splits"),
        ({"protocol": {"stratify": True, "repeats": 2}}, "stratified 10-fold cross-validation, repeated 2"),
        ({}, "MULAN's conventions"),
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
    (table,) = score_tables(Findings(results))
    assert [block.heading for block in table.blocks] == [
        f"KL divergence ↓, {n} instances" for n in (1000, 5000)
    ]
    assert [row[0].text for row in table.blocks[1].cells] == ["5 labels", "6 labels"]
    assert "0.001 is added" in shown(results)

"""The significance tests as tables, as the rows of tests.csv and as JSON."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypeAlias

import pandas as pd

from reliab_cli.report.tables.text_table import Block, TextCell, TextTable, number, p_text
from reliab_cli.report.titles import Titles
from reliab_cli.stats.comparison import (
    POST_HOC_TESTS,
    TOO_FEW,
    BayesianTest,
    Comparison,
    PairTest,
    Ranking,
)
from reliab_cli.stats.differences import ZERO_RULES
from reliab_cli.stats.significance import Friedman
from reliab_cli.utils.wording import listed

LeftOut: TypeAlias = list[tuple[str, tuple[str, ...]]]  # a test, and the data sets that it lacked

_NO_RANKING = "needs a data set with the scores of all ranked methods"
_TOO_FEW_NOTE = "With too few data sets, no scores could make the test reject, so it gives no verdict."
_CSV_COLUMNS = "metric test method other datasets statistic critical_value p_value alpha outcome left_out"
_BAYES_COLUMNS = "rope p_better p_equivalent p_worse"


def verdict_tables(
    comparisons: Mapping[str, Comparison], post_hoc: str, titles: Titles | None = None
) -> list[TextTable]:
    """Tabulate the Friedman, post-hoc, Wilcoxon and Bayesian tests, with a row for each comparison."""
    rankings = {title: each.ranking for title, each in comparisons.items() if each.ranking}
    first = next(iter(comparisons.values()))
    titles, tables = titles or Titles(), []
    if rankings or any(each.left_out and each.wilcoxon for each in comparisons.values()):
        tables.append(_friedman_table(comparisons, first.alpha))
    if rankings:
        left_out = [(title, comparisons[title].left_out) for title in rankings]
        tables += [
            _rank_table(rankings, post_hoc, titles, left_out),
            _post_hoc_table(rankings, post_hoc, first, titles, left_out),
        ]
    if first.wilcoxon:
        tables.append(_wilcoxon_table(comparisons, first.alpha, titles))
    if first.bayes:
        tables.append(_bayes_table(comparisons, titles))
    return tables


def pair_cell(pair_test: PairTest) -> TextCell:
    if pair_test.outcome == TOO_FEW:
        return TextCell(TOO_FEW)
    p_value = pair_test.p_value if pair_test.adjusted_p_value is None else pair_test.adjusted_p_value
    return TextCell(f"{pair_test.outcome} ({p_text(p_value)})", bold=pair_test.outcome != "tie")


def _friedman_table(comparisons: Mapping[str, Comparison], alpha: float) -> TextTable:
    rows, sources = [], set()
    for title, comparison in comparisons.items():
        if ranking := comparison.ranking:
            test = ranking.friedman
            figures = (
                number(test.f_statistic, ".4f"),
                number(test.critical_value, ".4f"),
                p_text(test.p_value),
            )
            rows.append([title, str(ranking.n_datasets), *figures, ranking.outcome])
            sources.add(test.p_source)
        else:
            rows.append([title, _NO_RANKING])
    notes = ["F is Iman and Davenport's form of the statistic, with no correction for ties."]
    if sources - {"F distribution"}:
        notes.append(f"The verdict follows p, which comes from {' or '.join(sorted(sources))}.")
    notes += caveats(rows, [(title, each.left_out) for title, each in comparisons.items()])
    header = ["Metric", "Data sets", "F", "Critical F", "p", "Methods"]
    return TextTable("friedman", f"Friedman test at α = {alpha:g}", header, [Block(rows)], notes)


def _rank_table(
    rankings: Mapping[str, Ranking], post_hoc: str, titles: Titles, left_out: LeftOut
) -> TextTable:
    test = _test_with_cd(post_hoc)
    methods = [titles[method] for method in next(iter(rankings.values())).mean_ranks]
    rows = []
    for title, ranking in rankings.items():
        best = min(ranking.mean_ranks.values())
        ranks = [TextCell(number(rank, ".2f"), rank == best) for rank in ranking.mean_ranks.values()]
        rows.append([TextCell(title), *ranks, TextCell(number(ranking.critical_differences[test], ".4f"))])
    notes = [f"Rank 1 is best. CD is the critical difference of the {POST_HOC_TESTS[test]} test."]
    return TextTable(
        "ranks",
        "Mean ranks" if any(datasets for _, datasets in left_out) else "Mean ranks over all data sets",
        ["Metric", *methods, "CD"],
        [Block(rows)],
        notes + caveats([], left_out),
        columns_are="Method",
    )


def _post_hoc_table(
    rankings: Mapping[str, Ranking], post_hoc: str, first: Comparison, titles: Titles, left_out: LeftOut
) -> TextTable:
    pair_tests = {title: [d for d in each.post_hoc if d.test == post_hoc] for title, each in rankings.items()}
    family = "all pairs of methods" if first.all_pairs else "the number of comparisons"
    notes = [f"In brackets is p, adjusted for {family}."]
    tested = {title: each for title, each in rankings.items() if each.can_separate(post_hoc)}
    if unsure := [title for title, each in tested.items() if each.outcome == "no difference shown"]:
        notes.append(f"Friedman's test shows no difference on {listed(unsure)}: trust no win or loss there.")
    title = f"{POST_HOC_TESTS[post_hoc]} test at α = {first.alpha:g}"
    return _pair_table("post-hoc", title, pair_tests, notes, titles, left_out)


def _wilcoxon_table(comparisons: Mapping[str, Comparison], alpha: float, titles: Titles) -> TextTable:
    pair_tests = {title: list(each.wilcoxon) for title, each in comparisons.items()}
    first = next(iter(comparisons.values()))
    zeros, adjusted = first.zeros, ", with Holm's adjustment for all pairs" if first.all_pairs else ""
    notes = [
        f"In brackets is the two-sided p{adjusted}.",
        f"The rule for zero differences is {zeros}. {ZERO_RULES[zeros].note}",
    ]
    return _pair_table(
        "wilcoxon",
        f"Wilcoxon signed-ranks test at α = {alpha:g}",
        pair_tests,
        notes,
        titles,
        _left_out(pair_tests, titles),
    )


def _pair_names(pair_tests: Sequence[PairTest | BayesianTest], titles: Titles) -> tuple[str, str, list[str]]:
    """Give the end of the title, the heading of the pairs, and their names. A common method is named once."""
    pairs = [(titles[pair_test.method], titles[pair_test.other]) for pair_test in pair_tests]
    if len({method for method, _ in pairs}) == 1:
        return f": {pairs[0][0]} against each method", "Against", [other for _, other in pairs]
    return "", "Methods", [f"{method} against {other}" for method, other in pairs]


def _bayes_table(comparisons: Mapping[str, Comparison], titles: Titles) -> TextTable:
    first, blocks = next(iter(comparisons.values())), []
    left_out = _left_out({metric: each.bayes for metric, each in comparisons.items()}, titles)
    subject, corner, pairs = _pair_names(first.bayes, titles)
    for metric, comparison in comparisons.items():
        rows = []
        for pair, pair_test in zip(pairs, comparison.bayes, strict=True):
            chances = [
                TextCell(number(chance))
                for chance in (pair_test.p_better, pair_test.p_equivalent, pair_test.p_worse)
            ]
            verdict = TextCell(pair_test.outcome, bold=pair_test.outcome not in (TOO_FEW, "undecided"))
            rows.append([TextCell(pair), *chances, verdict])
        blocks.append(Block(rows, metric))
    notes = [
        "The posterior chances that the first method is better, practically equivalent or worse (Benavoli et "
        f"al., 2017). A difference within the rope counts as none. A verdict needs {1 - first.alpha:g}.",
        *caveats([[row[-1].text] for block in blocks for row in block.cells], left_out),
    ]
    title = f"Bayesian signed-rank test with a rope of {first.rope:g}{subject}"
    return TextTable("bayes", title, [corner, "Better", "Equivalent", "Worse", "Verdict"], blocks, notes)


def _pair_table(
    name: str,
    title: str,
    pair_tests: Mapping[str, list[PairTest]],
    notes: list[str],
    titles: Titles,
    left_out: LeftOut,
) -> TextTable:
    """Tabulate tests by metric (rows) and pair of methods (columns). The first note explains the brackets."""
    subject, corner, header = _pair_names(next(iter(pair_tests.values())), titles)
    rows = [
        [
            TextCell(metric),
            *([TextCell(TOO_FEW)] if {d.outcome for d in row} == {TOO_FEW} else map(pair_cell, row)),
        ]
        for metric, row in pair_tests.items()
    ]
    if all(pair_test.outcome == TOO_FEW for row in pair_tests.values() for pair_test in row):
        header, rows, notes = ["Verdict"], [[TextCell("All"), TextCell(TOO_FEW)]], notes[1:]
    notes = notes + caveats([[cell.text for cell in row] for row in rows], left_out)
    return TextTable(name, title + subject, ["Metric", *header], [Block(rows)], notes, columns_are=corner)


def _left_out(pair_tests: Mapping[str, Sequence[PairTest | BayesianTest]], titles: Titles) -> LeftOut:
    """List the data sets that tests lacked: by metric if its pairs all lack the same, or else by pair."""
    if all(len({pair_test.left_out for pair_test in row}) == 1 for row in pair_tests.values()):
        return [(metric, row[0].left_out) for metric, row in pair_tests.items()]
    return [
        (f"{titles[d.method]} against {titles[d.other]}", d.left_out)
        for row in pair_tests.values()
        for d in row
    ]


def caveats(rows: list[list[str]], left_out: LeftOut) -> list[str]:
    """Write the notes on too few data sets, and on those left out of each test."""
    tests_by_sets: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for test, datasets in left_out:
        tests_by_sets[datasets][test] = None
    notes = [
        f"Left out{f' of {listed(tests)}' if len(tests_by_sets) > 1 else ''} "
        f"for lack of a score: {listed(sets)}."
        for sets, tests in tests_by_sets.items()
        if sets
    ]
    return [_TOO_FEW_NOTE, *notes] if any(TOO_FEW in row for row in rows) else notes


def verdict_frame(comparisons: Mapping[str, Comparison]) -> pd.DataFrame:
    """Build tests.csv: every test of every metric, whichever post-hoc test the tables show."""
    rows: list[dict[str, Any]] = []
    for metric, comparison in comparisons.items():
        found: list[dict[str, Any]] = []
        pair_tests, critical = comparison.wilcoxon, {}
        if ranking := comparison.ranking:
            pair_tests, critical = ranking.post_hoc + pair_tests, ranking.critical_differences
            common = {"datasets": ranking.n_datasets, "left_out": comparison.left_out}
            test = {"test": "friedman", "statistic": ranking.friedman.f_statistic, "outcome": ranking.outcome}
            found.append(common | asdict(ranking.friedman) | test)
            found += [
                common | {"test": "mean-rank", "method": method, "statistic": rank}
                for method, rank in ranking.mean_ranks.items()
            ]
        found += [
            asdict(d) | {"datasets": d.n_datasets, "critical_value": critical.get(d.test)} for d in pair_tests
        ]
        found += [
            asdict(pair_test) | {"test": "bayes", "datasets": pair_test.n_datasets, "rope": comparison.rope}
            for pair_test in comparison.bayes
        ]
        rows += [
            row | {"metric": metric, "alpha": comparison.alpha, "left_out": "; ".join(row["left_out"])}
            for row in found
        ]
    columns = _CSV_COLUMNS.split()
    if any(each.bayes for each in comparisons.values()):
        columns += _BAYES_COLUMNS.split()
    return pd.DataFrame(rows, columns=columns).astype({"critical_value": float})


def verdict_json(comparison: Comparison, post_hoc: str) -> dict[str, Any]:
    record: dict[str, Any] = {
        "control": comparison.control,
        "all_pairs": comparison.all_pairs,
        "alpha": comparison.alpha,
        "left_out": comparison.left_out,
    }
    if ranking := comparison.ranking:
        record |= {
            "n_datasets": ranking.n_datasets,
            "mean_ranks": ranking.mean_ranks,
            **_json_record(ranking.friedman),
            "outcome": ranking.outcome,
            "critical_difference": ranking.critical_differences[_test_with_cd(post_hoc)],
            "post_hoc": [
                _json_record(pair_test) for pair_test in ranking.post_hoc if pair_test.test == post_hoc
            ],
        }
    record |= {
        "wilcoxon": [_json_record(pair_test) for pair_test in comparison.wilcoxon],
        "zeros": comparison.zeros,
    }
    if comparison.rope is not None:
        record |= {
            "rope": comparison.rope,
            "bayes": [_json_record(pair_test) for pair_test in comparison.bayes],
        }
    return record


def _json_record(test: PairTest | BayesianTest | Friedman) -> dict[str, Any]:
    """Convert the fields that are set to JSON's values, which include neither NaN nor infinity."""
    record = {key: value for key, value in asdict(test).items() if value is not None}
    odd = [key for key, value in record.items() if isinstance(value, float) and not math.isfinite(value)]
    return record | {key: None if math.isnan(record[key]) else "Infinity" for key in odd}


def _test_with_cd(post_hoc: str) -> str:
    """Name the test whose CD is shown. Holm's test has none; its first step is Bonferroni-Dunn."""
    return "bonferroni-dunn" if post_hoc == "holm" else post_hoc

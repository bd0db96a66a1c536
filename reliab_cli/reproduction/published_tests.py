"""The paper's Tables VI (Friedman) and VII (Wilcoxon) beside ours."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from reliab_cli.metrics.metric_registry import METRICS
from reliab_cli.report.summary import spread_out
from reliab_cli.report.tables.text_table import Block, TextCell, TextTable, metric_title, number, p_text
from reliab_cli.report.tables.verdicts import pair_cell
from reliab_cli.reproduction.claims import ALPHA, METHODS
from reliab_cli.reproduction.published import read_published
from reliab_cli.stats.comparison import Comparison, compare


def friedman_beside(
    summary: pd.DataFrame, published: pd.DataFrame, selections: Mapping[str, Sequence[str]]
) -> list[TextTable]:
    """Set the paper's Friedman tests beside ours, in a block for each selection of data sets."""
    printed = read_published("friedman").set_index("metric")
    blocks = []
    for heading, datasets in selections.items():
        rows = []
        for metric, f_printed in printed["f_statistic"].items():
            means = spread_out(summary, metric, datasets, METHODS).dropna()
            if ours := _compare(means, metric, ()).ranking:
                theirs = _compare(
                    spread_out(published, metric, means.index, METHODS, "published"), metric, ()
                )
                f_theirs = theirs.ranking.friedman.f_statistic if theirs.ranking else math.nan
                figures = (
                    f_printed,
                    math.nan if theirs.left_out else f_theirs,
                    ours.friedman.f_statistic,
                    ours.friedman.critical_value,
                    ours.critical_differences["bonferroni-dunn"],
                )
                texts = [number(figure, ".4f") for figure in figures]
                rows.append([metric_title(metric), str(ours.n_datasets), *texts, ours.outcome])
        if rows:
            blocks.append(Block(rows, heading))
    header = [
        "Metric",
        "Data sets",
        "F as printed",
        "F of published means",
        "Our F",
        "Critical F",
        "CD",
        "Methods",
    ]
    notes = [
        f"The paper has 17 data sets, a critical F of {printed['critical_value'].iloc[0]} and a CD of "
        f"{printed['critical_difference'].iloc[0]}. All other columns are for our data sets.",
        "Our copy of Table IV lacks the micro-F1 of clr, ecc and rakel.",
    ]
    return [TextTable("published-friedman", "Table VI beside ours", header, blocks, notes)] if blocks else []


def wilcoxon_beside(summary: pd.DataFrame, selections: Mapping[str, Sequence[str]]) -> list[TextTable]:
    pair = ["reliab", "reliab-nonreg"]
    blocks = []
    for heading, datasets in selections.items():
        rows: list[list[TextCell | str]] = []
        for metric, outcome, p_value in read_published("wilcoxon").itertuples(index=False):
            (pair_test,) = _compare(spread_out(summary, metric, datasets, pair), metric, [pair], []).wilcoxon
            if pair_test.n_datasets:
                printed = TextCell(f"{outcome} ({p_text(p_value)})", bold=outcome != "tie")
                rows.append([metric_title(metric), str(pair_test.n_datasets), printed, pair_cell(pair_test)])
        if rows:
            blocks.append(Block(rows, heading))
    header = ["Metric", "Data sets", "As printed", "Ours"]
    notes = ["Wilcoxon's test of reliab against reliab-nonreg, with p. The paper has 17 data sets."]
    return [TextTable("published-wilcoxon", "Table VII beside ours", header, blocks, notes)] if blocks else []


def _compare(
    means: pd.DataFrame, metric: str, pairs: Sequence[Sequence[str]], ranked: Sequence[str] | None = None
) -> Comparison:
    higher = METRICS[metric].higher_is_better
    return compare(means, higher_is_better=higher, control="reliab", ranked=ranked, pairs=pairs, alpha=ALPHA)

"""The tables of scores, for each group of data sets."""

import math
from dataclasses import replace

import pandas as pd

from reliab_cli.datasets.writing import safe_filename
from reliab_cli.evaluation.comparison import ranks_of
from reliab_cli.experiment.config.schema import MAIN_GROUP, Group, MetricLabel
from reliab_cli.report.findings import Findings
from reliab_cli.report.summary import spread_out
from reliab_cli.report.tables.layouts import LAYOUTS, ScoreGrid
from reliab_cli.report.tables.notes import Wording, plain_wording, setup_notes
from reliab_cli.report.tables.table import NOTHING, TextCell, TextTable, number
from reliab_cli.words import listed

_EXPLANATIONS = {
    "missing": "Cells marked missing have not been computed yet; run the experiment again to fill them.",
    "failed": "Cells marked failed had a task that raised an error, which run.json records.",
    "undefined": "Cells marked undefined have no split on which the metric is defined.",
    "not available": "A data set marked not available has no public copy.",
}


def score_tables(findings: Findings, wording: Wording = plain_wording) -> list[TextTable]:
    groups = findings.config.resolved_groups()
    return [table for group in groups for table in _group_tables(findings, group, wording)]


def _group_tables(findings: Findings, group: Group, wording: Wording) -> list[TextTable]:
    config, titles = findings.config, findings.titles
    layout = LAYOUTS[group.protocol.layout]
    methods = [method.name for method in group.methods]
    ranked = [method for method in methods if method in config.ranked]
    unranked = [method for method in methods if ranked and method not in ranked]
    notes = setup_notes(findings, group, wording)
    if len(ranked) > 1 and layout.shows_ranks:
        notes.append(
            "The best is in bold. Ranks are averaged over the data sets that have every ranked score."
        )
    if unranked:
        notes.append(f"Not ranked (†): {listed(titles[method] for method in unranked)}.")
    header = ["Data set", *(titles[method] + "†" * (method in unranked) for method in methods)]
    grids = [_grid(findings, group, metric) for metric in findings.metrics]
    tables = layout.arrange(TextTable(*_names(findings, group), header, []), group, grids)
    return [replace(table, notes=notes + _explanations(table)) for table in tables]


def _names(findings: Findings, group: Group) -> tuple[str, str]:
    """The table's file name and title."""
    title = f"Scores of {findings.results.run.name}"
    if group.name == MAIN_GROUP:
        return "scores", group.title or title
    return f"scores-{safe_filename(group.name)}", group.title or f"{title}: {group.name}"


def _grid(findings: Findings, group: Group, metric: MetricLabel) -> ScoreGrid:
    results, summary = findings.results, findings.summary
    datasets = [dataset.name for dataset in group.datasets]
    methods = [method.name for method in group.methods]
    means, spreads = (spread_out(summary, metric.name, datasets, methods, each) for each in ("mean", "std"))
    ranked = [method for method in methods if method in results.config.ranked]
    ranks = ranks_of(means[ranked], metric.higher_is_better) if len(ranked) > 1 else pd.DataFrame()
    is_best = ranks.eq(ranks.min(axis=1), axis=0).reindex_like(means).eq(True)
    absent = {(failure.dataset, failure.method): "failed" for failure in results.run.failures}
    stored = summary[summary["metric"] == metric.name]
    absent |= dict.fromkeys(zip(stored["dataset"], stored["method"], strict=True), "undefined")

    def cell(dataset: str, method: str) -> TextCell:
        place = dataset, method
        if math.isnan(means.at[place]):
            return TextCell(absent.get(place, "missing"))
        spread = "" if math.isnan(spreads.at[place]) else number(spreads.at[place])
        return TextCell(number(means.at[place]), bool(is_best.at[place]), spread)

    rows = [
        [TextCell(dataset), TextCell("not available")]
        if dataset in results.unavailable
        else [TextCell(dataset), *(cell(dataset, method) for method in methods)]
        for dataset in datasets
    ]
    footer = []
    if len(ranks):
        mean_ranks = ranks.mean()
        best = mean_ranks.min()
        cells = {method: TextCell(number(rank, ".2f"), rank == best) for method, rank in mean_ranks.items()}
        footer.append([TextCell("Average rank"), *(cells.get(each, TextCell(NOTHING)) for each in methods)])
    return ScoreGrid(metric, rows, footer)


def _explanations(table: TextTable) -> list[str]:
    shown = {cell.text for block in table.blocks for row in block.cells for cell in row[1:]}
    return [note for mark, note in _EXPLANATIONS.items() if mark in shown]

"""The tables of scores: one for each group of data sets, with a block for each metric."""

import math

import pandas as pd

from reliab_cli.datasets.writing import safe_filename
from reliab_cli.evaluation.comparison import ranks_of
from reliab_cli.evaluation.metrics import METRICS
from reliab_cli.experiment.config.schema import MAIN_GROUP, Group
from reliab_cli.experiment.store.results import Results
from reliab_cli.report.summary import spread_out
from reliab_cli.report.tables.notes import setup_notes
from reliab_cli.report.tables.table import NOTHING, Block, Cell, Table, listed, metric_heading, number

_EXPLANATIONS = {
    "missing": "Cells marked missing have not been computed yet; run the experiment again to fill them.",
    "failed": "Cells marked failed had a task that raised an error, which run.json records.",
    "undefined": "Cells marked undefined have no split on which the metric is defined.",
    "not available": "A data set marked not available has no public copy.",
}


def score_tables(results: Results, summary: pd.DataFrame) -> list[Table]:
    layout = _importance_table if results.config.protocol.layout == "by-size" else _group_table
    return [layout(results, group, summary) for group in results.config.resolved_groups()]


def _group_table(results: Results, group: Group, summary: pd.DataFrame) -> Table:
    config = results.config
    methods = [method.name for method in group.methods]
    ranked = [method for method in methods if method in config.ranked]
    blocks = [
        Block(_rows(results, group, summary, metric), metric_heading(metric))
        for metric in config.metric_names
    ]
    notes = setup_notes(config, group)
    if len(ranked) > 1:
        notes.append(
            "The best is in bold. Ranks are averaged over the data sets that have every ranked score."
        )
    unranked = [method for method in methods if ranked and method not in ranked]
    if unranked:
        notes.append(f"Not ranked (†): {listed(unranked)}.")
    header = ["Data set", *(f"{method}†" if method in unranked else method for method in methods)]
    return Table(*_names(results, group), header, blocks, notes + _explanations(blocks))


def _importance_table(results: Results, group: Group, summary: pd.DataFrame) -> Table:
    """The layout of the paper's Table II: a block for each number of instances."""
    by_size: dict[int | None, list[list[Cell]]] = {}
    for dataset, row in zip(group.datasets, _rows(results, group, summary, "kl"), strict=False):
        by_size.setdefault(dataset.instances, []).append([Cell(f"{dataset.labels} labels"), *row[1:]])
    blocks = [Block(rows, f"{metric_heading('kl')}, {size} instances") for size, rows in by_size.items()]
    header = ["", *(method.name for method in group.methods)]
    notes = setup_notes(results.config, group) + _explanations(blocks)
    return Table(*_names(results, group), header, blocks, notes)


def _names(results: Results, group: Group) -> tuple[str, str]:
    """The table's file name and title."""
    if group.name == MAIN_GROUP:
        return "scores", group.title or f"Scores of {results.run.name}"
    return f"scores-{safe_filename(group.name)}", group.title or f"Scores of {results.run.name}: {group.name}"


def _rows(results: Results, group: Group, summary: pd.DataFrame, metric: str) -> list[list[Cell]]:
    """A row a data set, then the average ranks if there are any."""
    datasets = [dataset.name for dataset in group.datasets]
    methods = [method.name for method in group.methods]
    means, spreads = (spread_out(summary, metric, datasets, methods, values) for values in ("mean", "std"))
    ranked = [method for method in methods if method in results.config.ranked]
    ranks = ranks_of(means[ranked], METRICS[metric].higher_is_better) if len(ranked) > 1 else pd.DataFrame()
    is_best = ranks.eq(ranks.min(axis=1), axis=0).reindex_like(means).eq(True)
    absent = {(failure.dataset, failure.method): "failed" for failure in results.run.failures}
    stored = summary[summary["metric"] == metric]
    absent |= dict.fromkeys(zip(stored["dataset"], stored["method"], strict=True), "undefined")

    def cell(dataset: str, method: str) -> Cell:
        place = dataset, method
        if math.isnan(means.at[place]):
            return Cell(absent.get(place, "missing"))
        spread = "" if math.isnan(spreads.at[place]) else number(spreads.at[place])
        return Cell(number(means.at[place]), bool(is_best.at[place]), spread)

    rows = [
        [Cell(dataset), Cell("not available")]
        if dataset in results.unavailable
        else [Cell(dataset), *(cell(dataset, method) for method in methods)]
        for dataset in datasets
    ]
    if len(ranks):
        mean_ranks = ranks.mean()
        best = mean_ranks.min()
        footer = {method: Cell(number(rank, ".2f"), rank == best) for method, rank in mean_ranks.items()}
        rows.append([Cell("Average rank"), *(footer.get(method, Cell(NOTHING)) for method in methods)])
    return rows


def _explanations(blocks: list[Block]) -> list[str]:
    shown = {cell.text for block in blocks for row in block.cells for cell in row[1:]}
    return [note for mark, note in _EXPLANATIONS.items() if mark in shown]

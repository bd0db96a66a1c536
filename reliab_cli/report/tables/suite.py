"""What a suite adds to a report: its leaderboard, and notes on where the scores come from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

import numpy as np

from reliab_cli.experiment.store.results import JobId
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.tables.notes import plain_wording, setup_notes
from reliab_cli.report.tables.text_table import NOTHING, Block, TextCell, TextTable, metric_heading, number
from reliab_cli.report.tables.verdicts import caveats
from reliab_cli.utils.wording import counted, listed

NOT_FINISHED = "not finished"


def leaderboard_tables(analysis: Analysis, basis: str) -> list[TextTable]:
    """Tabulate the methods, the best first and the unranked last. Without a common data set, give none."""
    config, comparisons, groups = (
        analysis.config,
        analysis.comparisons[None],
        analysis.config.resolved_groups(),
    )
    ranks: dict[str, dict[str, float]] = {}
    columns: list[dict[str, TextCell]] = []
    unranked = [method for method in config.method_names if method not in config.ranked]
    for metric in analysis.metrics:
        if ranking := comparisons[metric.name].ranking:
            ranks[metric_heading(metric.title, metric.higher_is_better)] = ranking.mean_ranks
            means = analysis.means(metric, config.dataset_names, config.method_names)
            means = means.dropna(subset=config.ranked).mean(skipna=False)
            scores = {
                name: number(mean, f".{config.style.digits}f")
                for name, mean in means[np.isfinite(means)].items()
            }
            columns.append(_cells(ranking.mean_ranks, scores, unranked))
    if not ranks:
        return []
    overall = {method: fmean(each[method] for each in ranks.values()) for method in config.ranked}
    columns.insert(0, _cells(overall, {}, unranked))
    rows = [
        [TextCell(analysis.titles[method]), *(column[method] for column in columns)]
        for method in [*sorted(overall, key=overall.__getitem__), *unranked]
    ]
    used = {
        name for each in comparisons.values() for name in config.dataset_names if name not in each.left_out
    }
    notes = [
        f"{basis} Mean ranks, where 1 is best, with the mean score in brackets"
        + (" where every cell is finished." if analysis.unfinished else "."),
        "Overall is the mean of a method's ranks; it has no test.",
        *([f"Not ranked: {listed(analysis.titles[method] for method in unranked)}."] if unranked else []),
        *dict.fromkeys(note for group in groups for note in setup_notes(analysis, group, plain_wording)),
        *caveats([], [(metric.title, comparisons[metric.name].left_out) for metric in analysis.metrics]),
        *suite_notes(analysis, [name for name in config.dataset_names if name in used]),
    ]
    title = analysis.captioned(f"Leaderboard on {counted(len(used), 'data set')}")
    return [
        TextTable("leaderboard", title, ["Method", "Overall", *ranks], [Block(rows)], notes, in_caption=1)
    ]


def _cells(ranks: dict[str, float], scores: dict[str, str], unranked: list[str]) -> dict[str, TextCell]:
    best = min(ranks.values())
    return {
        method: TextCell(number(rank, ".2f"), bold=rank == best, rank=scores.get(method, ""))
        for method, rank in ranks.items()
    } | {method: TextCell(NOTHING, rank=scores.get(method, "")) for method in unranked}


def suite_notes(analysis: Analysis, datasets: Sequence[str]) -> Iterator[str]:
    """Yield notes on which of these data sets' scores are stored, unfinished or optimistic."""
    config, results = analysis.config, analysis.results
    if not config.suite:
        return
    stored = {cell for cell in results.from_suite if cell[0] in datasets}
    own = {cell for cell in analysis.fresh.scored - stored if cell[0] in datasets}
    suite = f"the suite {config.suite}"
    if not stored:
        yield f"All scores come from this run, and none is stored with {suite}."
    elif own:
        yield f"From this run: {_in_words(own, analysis, datasets)}. The others are stored with {suite}."
    else:
        yield f"All scores are stored with {suite}."
    if unfinished := {cell: limit for cell, limit in analysis.unfinished.items() if cell in stored}:
        yield (
            f"{NOT_FINISHED.capitalize()} within {max(unfinished.values()):g} CPU minutes a fit: "
            f"{_in_words(unfinished, analysis, ())}. Such a cell stays in the tests, and ranks last."
        )
    methods, records = {method.method for method in config.methods}, results.run.datasets
    for name in (name for name in datasets if name in records and records[name].unlike_suite):
        yield f"The {records[name].unlike_suite} of {name} are not those of the suite's set of that name."
    if informed := [
        name for name in datasets if name in records and methods & {*(records[name].informed or ())}
    ]:
        yield f"The design or defaults of some built-in methods were informed by {listed(informed)}."


def _in_words(cells: Iterable[JobId], analysis: Analysis, everywhere: Sequence[str]) -> str:
    """Word pairs of data set and method as "A and B; C on yeast", where A and B have all of `everywhere`."""
    cells, config = set(cells), analysis.config
    methods_by_sets = defaultdict(list)
    for method in config.method_names:
        if datasets := tuple(name for name in config.dataset_names if (name, method) in cells):
            methods_by_sets[datasets].append(analysis.titles[method])
    return "; ".join(
        listed(methods) + ("" if datasets == tuple(everywhere) else f" on {listed(datasets)}")
        for datasets, methods in methods_by_sets.items()
    )

"""The tables of scores, for each group of data sets."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from reliab_cli.experiment.config.schema import MAIN_GROUP, Group, MetricLabel
from reliab_cli.report.findings import Findings
from reliab_cli.report.levels import level_phrase, level_suffix
from reliab_cli.report.summary import spread_out
from reliab_cli.report.tables.layouts import LAYOUTS, ScoreGrid, TableLayout
from reliab_cli.report.tables.notes import Wording, cell_note, plain_wording, setup_notes
from reliab_cli.report.tables.suite import NOT_FINISHED, suite_notes
from reliab_cli.report.tables.table import NOTHING, TextCell, TextTable, number
from reliab_cli.stats.comparison import ranks_of
from reliab_cli.stats.paired import PAIRED_TESTS
from reliab_cli.utils.wording import listed
from reliab_cli.utils.writing import safe_filename

_MARKS = {"win": "●", "loss": "○"}  # by the control's outcome
_EXPLANATIONS = {
    "missing": "Cells marked missing have not been computed yet; run the experiment again to fill them.",
    "missing (": "A count after missing is that of the splits found. Such a cell enters no rank and no test.",
    "stale": "Cells marked stale were computed before their method or data changed, and enter no rank and "
    "no test; run the whole experiment again to renew them.",
    "failed": "Cells marked failed had a task that raised an error, which run.json records.",
    "undefined": "Cells marked undefined have no split on which the metric is defined.",
    "not available": "A data set marked not available has no public copy.",
    "∞": "An infinite loss (∞) ranks last.",
}


def score_tables(findings: Findings, wording: Wording = plain_wording) -> list[TextTable]:
    groups = findings.config.resolved_groups()
    return [table for group in groups for table in _group_tables(findings, group, wording)]


def _group_tables(findings: Findings, group: Group, wording: Wording) -> Iterator[TextTable]:
    config, titles = findings.config, findings.titles
    layout = LAYOUTS[config.style.layout or group.protocol.layout]
    methods = [method.name for method in group.methods]
    ranked = [method for method in methods if method in config.ranked]
    unranked = [method for method in methods if ranked and method not in ranked]
    caption = [cell_note(config, group)]
    if _has_marks(findings, group):
        caption.append(
            f"●/○: {titles[config.control]} is significantly better/worse than the marked method, by the "
            f"{PAIRED_TESTS[str(config.tests.per_dataset)].title} at α = {config.tests.alpha:g}."
        )
    notes = [*caption, *setup_notes(findings, group, wording), *_legend(findings, group, layout, len(ranked))]
    notes += suite_notes(findings, [dataset.name for dataset in group.datasets])
    if unranked:
        notes.append(f"Not ranked (†): {listed(titles[method] for method in unranked)}.")
    header = ["Data set", *(titles[method] + "†" * (method in unranked) for method in methods)]
    empty = TextTable(*_names(findings, group), header, [], in_caption=len(caption))
    grids = [_grid(findings, group, metric) for metric in findings.metrics]
    for table in layout.arrange(empty, group, grids):
        # A layout that the user chose is never turned to fit a page.
        turnable = "" if config.style.layout else table.columns_are
        yield replace(table, notes=notes + _explanations(table), columns_are=turnable)


def _has_marks(findings: Findings, group: Group) -> bool:
    methods = [method.name for method in group.methods]
    return findings.config.style.marks and findings.config.control in methods and len(methods) > 1


def _legend(findings: Findings, group: Group, layout: TableLayout, n_ranked: int) -> Iterator[str]:
    style = findings.config.style
    if n_ranked > 1:
        yield f"The best is in bold{', the runner-up underlined' * style.second}." + (
            " In brackets is the rank." * style.ranks
            + " Ranks are averaged over the data sets that have every ranked score." * layout.has_footer
        )
    if _has_marks(findings, group) and layout.has_footer:
        yield f"Win/tie/loss counts the data sets for {findings.titles[findings.config.control]}."


def _names(findings: Findings, group: Group) -> tuple[str, str]:
    """The table's file name and title."""
    name, caption = group.without_level(group.name), findings.config.style.caption
    usual = f"Scores of {findings.results.run.name}"
    if name == MAIN_GROUP:
        file, title = "scores", caption or group.title or usual
    else:
        file = f"scores-{safe_filename(name)}"
        title = findings.captioned(group.title or name) if caption else group.title or f"{usual}: {name}"
    return file + level_suffix(group.level), title + level_phrase(group.level)


def _grid(findings: Findings, group: Group, metric: MetricLabel) -> ScoreGrid:
    config, style = findings.config, findings.config.style
    datasets = [dataset.name for dataset in group.datasets]
    methods = [method.name for method in group.methods]
    means = findings.means(metric, datasets, methods)
    spreads = spread_out(findings.summary, metric.name, datasets, methods, "std")
    ranked = [method for method in methods if method in config.ranked]
    ranks = ranks_of(means[ranked], metric.higher_is_better) if len(ranked) > 1 else means.iloc[:0, :0]
    ranks_by_dataset, form = ranks.to_dict("index"), f".{style.digits}f"

    def outcome(dataset: str, method: str) -> str:
        test = findings.paired.get((dataset, method, metric.name)) if style.marks else None
        return test.outcome if test else ""

    def cell(dataset: str, method: str) -> TextCell:
        mean, spread = means.at[dataset, method], spreads.at[dataset, method]
        if math.isnan(mean):
            return TextCell(findings.why_absent(dataset, method, metric.name))
        places = ranks_by_dataset.get(dataset, {})
        is_finished = (dataset, method) not in findings.unfinished
        return replace(
            _placed(number(mean, form), method, places, style.second)
            if is_finished
            else TextCell(NOT_FINISHED),
            spread=number(spread, form) if style.std and math.isfinite(spread) else "",
            rank=f"{places[method]:g}" if style.ranks and method in places else "",
            mark=_MARKS.get(outcome(dataset, method), ""),
        )

    def tally(method: str) -> TextCell:
        outcomes = [outcome(dataset, method) for dataset in datasets]
        counts = [outcomes.count(each) for each in ("win", "tie", "loss")]
        return TextCell("/".join(map(str, counts)) if any(counts) else NOTHING)

    rows = [
        [TextCell(dataset), TextCell("not available")]
        if dataset in findings.results.unavailable
        else [TextCell(dataset), *(cell(dataset, method) for method in methods)]
        for dataset in datasets
    ]
    footer = []
    if len(ranked) > 1:
        average = ranks.mean().dropna().to_dict()
        cells = [_placed(number(average.get(m, math.nan), ".2f"), m, average, style.second) for m in methods]
        footer.append([TextCell("Average rank"), *cells])
    if _has_marks(findings, group):
        footer.append([TextCell("Win/tie/loss"), *map(tally, methods)])
    return ScoreGrid(metric, rows, footer)


def _placed(text: str, method: str, ranks: Mapping[str, float], underline_second: bool) -> TextCell:
    place = sorted(set(ranks.values())).index(ranks[method]) if method in ranks else None
    return TextCell(text, bold=place == 0, underlined=underline_second and place == 1)


def _explanations(table: TextTable) -> list[str]:
    shown = {cell.text for block in table.blocks for row in block.cells for cell in row[1:]}
    return [note for mark, note in _EXPLANATIONS.items() if any(text.startswith(mark) for text in shown)]

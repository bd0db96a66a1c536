"""The tables of scores, for each group of data sets."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from reliab_cli.experiment.config.top_level import MAIN_GROUP, Group, MetricLabel
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.summary import spread_out
from reliab_cli.report.tables.layouts import LAYOUTS, ScoreGrid, TableLayout
from reliab_cli.report.tables.notes import Wording, cell_note, plain_wording, setup_notes
from reliab_cli.report.tables.suite import NOT_FINISHED, suite_notes
from reliab_cli.report.tables.text_table import NOTHING, Block, TextCell, TextTable, number
from reliab_cli.report.titles import level_phrase, level_suffix, slug
from reliab_cli.stats.comparison import ranks_of
from reliab_cli.stats.paired import PAIRED_TESTS
from reliab_cli.utils.wording import listed

_MARKS = {"win": "●", "loss": "○"}  # by the control's outcome
_EXPLANATIONS = {
    "missing": "Cells marked missing have not been computed yet.",
    "missing (": "A count after missing is that of the splits found. Such a cell enters no rank and no test.",
    "stale": "Cells marked stale were computed before their method or data changed, and enter no rank and "
    "no test.",
    "failed": "Cells marked failed had a fit that raised an error.",
    "undefined": "Cells marked undefined have no split on which the metric is defined.",
    "not available": "A data set marked not available has no public copy.",
    "∞": "An infinite loss (∞) ranks last.",
}


def score_tables(analysis: Analysis, wording: Wording = plain_wording) -> list[TextTable]:
    groups = analysis.config.resolved_groups()
    return [table for group in groups for table in _group_tables(analysis, group, wording)]


def pooled_noise_tables(analysis: Analysis, wording: Wording = plain_wording) -> list[TextTable]:
    """Tabulate each group with a row for each data set and level of noise, and one footer for them all."""
    config = analysis.config
    if len(config.levels) < 2:
        return []
    tables: list[TextTable] = []
    for _, same in groupby(config.resolved_groups(), lambda group: group.without_level(group.name)):
        first, *_ = groups = list(same)
        datasets = [each for row in zip(*(group.datasets for group in groups), strict=True) for each in row]
        pooled = replace(first, name=first.without_level(first.name), datasets=datasets, level=None)
        made = _group_tables(analysis, pooled, wording)
        tables += made if config.style.layout == "methods-as-rows" else map(_with_level_column, made)
    return tables


def _with_level_column(table: TextTable) -> TextTable:
    def with_level(row: list[TextCell]) -> list[TextCell | str]:
        name, _, level = row[0].text.rpartition("@")
        return [name, level, *row[1:]] if name else [row[0], "all", *row[1:]]

    blocks = [Block(list(map(with_level, block.cells)), block.heading) for block in table.blocks]
    header = [table.header[0], "Level", *table.header[1:]]
    return replace(table, header=header, blocks=blocks, text_columns=2, columns_are="")


def _group_tables(analysis: Analysis, group: Group, wording: Wording) -> Iterator[TextTable]:
    config, titles = analysis.config, analysis.titles
    layout = LAYOUTS[config.style.layout or group.protocol.layout]
    methods = [method.name for method in group.methods]
    ranked = [method for method in methods if method in config.ranked]
    unranked = [method for method in methods if ranked and method not in ranked]
    caption = [cell_note(config, group)]
    if _has_marks(analysis, group):
        caption.append(
            f"●/○: {titles[config.control]} is significantly better/worse than the marked method, by the "
            f"{PAIRED_TESTS[str(config.tests.per_dataset)].title} at α = {config.tests.alpha:g}."
        )
    notes = [*caption, *setup_notes(analysis, group, wording), *_legend(analysis, group, layout, len(ranked))]
    notes += suite_notes(analysis, [dataset.name for dataset in group.datasets])
    if unranked:
        notes.append(f"Not ranked (†): {listed(titles[method] for method in unranked)}.")
    header = ["Data set", *(titles[method] + ("†" if method in unranked else "") for method in methods)]
    empty = TextTable(*_names(analysis, group), header, [], in_caption=len(caption))
    grids = [_grid(analysis, group, metric) for metric in analysis.metrics]
    for table in layout.arrange(empty, group, grids):
        # A layout that the user chose is never turned to fit a page.
        turnable = "" if config.style.layout else table.columns_are
        yield replace(table, notes=notes + _explanations(table), columns_are=turnable)


def _has_marks(analysis: Analysis, group: Group) -> bool:
    methods = [method.name for method in group.methods]
    return analysis.config.style.marks and analysis.config.control in methods and len(methods) > 1


def _legend(analysis: Analysis, group: Group, layout: TableLayout, n_ranked: int) -> Iterator[str]:
    style = analysis.config.style
    rows = "pairs of data set and level" if group.noise and group.level is None else "data sets"
    if n_ranked > 1:
        note = "The best is in bold, the runner-up underlined." if style.second else "The best is in bold."
        if style.ranks:
            note += " In brackets is the rank."
        if layout.has_footer:
            note += f" Ranks are averaged over the {rows} that have every ranked score."
        yield note
    if _has_marks(analysis, group) and layout.has_footer:
        yield f"Win/tie/loss counts the {rows} for {analysis.titles[analysis.config.control]}."


def _names(analysis: Analysis, group: Group) -> tuple[str, str]:
    """Give the table's file name and title."""
    name, caption = group.without_level(group.name), analysis.config.style.caption
    usual = f"Scores of {analysis.results.run.name}"
    if name == MAIN_GROUP:
        file, title = "scores", caption or group.title or usual
    else:
        file = f"scores-{slug(name)}"
        title = analysis.captioned(group.title or name) if caption else group.title or f"{usual}: {name}"
    return file + level_suffix(group.level), title + level_phrase(group.level)


def _grid(analysis: Analysis, group: Group, metric: MetricLabel) -> ScoreGrid:
    config, style = analysis.config, analysis.config.style
    datasets = [dataset.name for dataset in group.datasets]
    methods = [method.name for method in group.methods]
    means = analysis.means(metric, datasets, methods)
    spreads = spread_out(analysis.summary, metric.name, datasets, methods, "std")
    ranked = [method for method in methods if method in config.ranked]
    ranks = ranks_of(means[ranked], metric.higher_is_better) if len(ranked) > 1 else means.iloc[:0, :0]
    ranks_by_dataset, form = ranks.to_dict("index"), f".{style.digits}f"

    def outcome(dataset: str, method: str) -> str:
        test = analysis.paired.get((dataset, method, metric.name)) if style.marks else None
        return test.outcome if test else ""

    def cell(dataset: str, method: str) -> TextCell:
        mean, spread = means.at[dataset, method], spreads.at[dataset, method]
        if math.isnan(mean):
            return TextCell(analysis.why_absent(dataset, method, metric.name))
        places = ranks_by_dataset.get(dataset, {})
        is_finished = (dataset, method) not in analysis.unfinished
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
        if dataset in analysis.results.unavailable
        else [TextCell(dataset), *(cell(dataset, method) for method in methods)]
        for dataset in datasets
    ]
    footer = []
    if len(ranked) > 1:
        average = ranks.mean().dropna().to_dict()
        cells = [_placed(number(average.get(m, math.nan), ".2f"), m, average, style.second) for m in methods]
        footer.append([TextCell("Average rank"), *cells])
    if _has_marks(analysis, group):
        footer.append([TextCell("Win/tie/loss"), *map(tally, methods)])
    return ScoreGrid(metric, rows, footer)


def _placed(text: str, method: str, ranks: Mapping[str, float], underline_second: bool) -> TextCell:
    place = sorted(set(ranks.values())).index(ranks[method]) if method in ranks else None
    return TextCell(text, bold=place == 0, underlined=underline_second and place == 1)


def _explanations(table: TextTable) -> list[str]:
    shown = {cell.text for block in table.blocks for row in block.cells for cell in row[1:]}
    return [note for mark, note in _EXPLANATIONS.items() if any(text.startswith(mark) for text in shown)]

"""The significance tests of a user's table of scores, and the direction of each of its metrics."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from reliab_cli.datasets.files import shown
from reliab_cli.metrics.metric_registry import find_metric
from reliab_cli.report.sheets.headings import (
    caption_directions,
    directions_in,
    known_metric,
    states_direction,
)
from reliab_cli.report.sheets.score_sheet import UNNAMED, ScoreSheet
from reliab_cli.report.tables.text_table import metric_heading, metric_title
from reliab_cli.stats.comparison import Comparison, compare, ranks_of
from reliab_cli.stats.differences import Zeros
from reliab_cli.utils.errors import InputError, suggestion
from reliab_cli.utils.wording import listed


@dataclass(frozen=True)
class Direction:
    higher_is_better: bool
    reason: str


@dataclass(frozen=True)
class TestedMetric:
    metric: str
    direction: Direction
    comparison: Comparison

    @property
    def heading(self) -> str:
        return metric_heading(metric_title(self.metric), self.direction.higher_is_better)

    @property
    def understood(self) -> str:
        better = "Higher" if self.direction.higher_is_better else "Lower"
        return f"{better} is better for {self.metric!r} ({self.direction.reason})."


def compare_sheet(
    sheet: ScoreSheet,
    *,
    control: str | None = None,
    metric: str | None = None,
    lower_is_better: bool | None = None,
    alpha: float = 0.05,
    zeros: Zeros = "drop",
    rope: float | None = None,
) -> list[TestedMetric]:
    tables = sheet.means
    if metric is not None:
        metric = _find("metric", known_metric(metric), tables)
        tables = {metric: tables[metric]}
    methods = list(next(iter(tables.values())).columns)
    if len(methods) < 2:
        raise InputError(f"The table has only the method {methods[0]!r}, but a test needs two or more.")
    directions = {name: _direction(sheet, name, lower_is_better, len(tables) == 1) for name in tables}
    higher = {name: direction.higher_is_better for name, direction in directions.items()}
    ranks = pd.concat([ranks_of(table, higher[name]) for name, table in tables.items()])
    if ranks.empty:
        gaps = listed(map(repr, pd.concat(tables.values()).isna().sum().loc[lambda count: count > 0].index))
        raise InputError(f"No data set has a score of every method. Fill in or remove some of {gaps}.")
    control = None if control is None else _find("method", control, methods)
    test = partial(
        compare, control=control, best=str(ranks.mean().idxmin()), alpha=alpha, zeros=zeros, rope=rope
    )
    return [
        TestedMetric(name, directions[name], test(table, higher_is_better=higher[name]))
        for name, table in tables.items()
    ]


def _direction(sheet: ScoreSheet, metric: str, lower_is_better: bool | None, is_alone: bool) -> Direction:
    said = directions_in(metric)
    reason = "by its definition" if find_metric(metric) else "going by its name"
    if metric == UNNAMED:
        of_methods = [directions_in(method) for method in sheet.means[metric].columns]
        said, reason = directions_in(sheet.corner) or set.intersection(*of_methods), "going by the headings"
    # Among several metrics, one flag cannot be meant to turn round those whose direction is known.
    if lower_is_better is not None and (is_alone or len(said) != 1):
        return Direction(
            not lower_is_better, f"as --{'lower' if lower_is_better else 'higher'}-is-better says"
        )
    if len(said) > 1:
        raise InputError(
            f"{sheet.path}: the direction of {metric!r} is unclear. "
            "Pass --lower-is-better or --higher-is-better."
        )
    if said:
        return Direction(said.pop(), reason)
    return _direction_from_captions(sheet)


def _direction_from_captions(sheet: ScoreSheet) -> Direction:
    """Take the direction from the table's title, its sheet's name or its file's name.

    "errors.csv" settles it. "time_series.csv" may be about anything, so there the user is asked.
    """
    said = [(place, text, found) for place, text in sheet.captions if (found := caption_directions(text))]
    directions = set[bool]().union(*(found for *_, found in said))
    plainest = [place for place, text, _ in said if states_direction(text)]
    if len(directions) == 1 and plainest:
        return Direction(directions.pop(), f"going by {plainest[0]}")
    if False in directions:
        place, text, _ = next(each for each in said if False in each[2])
        raise InputError(
            f"{sheet.path}: {place}, {shown(text)}, suggests that lower scores may be better. "
            "Pass --lower-is-better or --higher-is-better."
        )
    return Direction(True, "assumed; if not, pass --lower-is-better")


def _find(what: str, name: str, known: Iterable[str]) -> str:
    matches = [other for other in known if other.casefold() == name.casefold()]
    if not matches:
        raise InputError(f"The table has no {what} {name!r}. {suggestion(name, known)}")
    return name if name in matches else matches[0]

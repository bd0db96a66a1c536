"""The tests of a user's table, with the direction and the control settled from what the user said."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from reliab_cli.metrics.registry import find_metric
from reliab_cli.report.sheets.score_sheet import UNNAMED, ScoreSheet
from reliab_cli.report.sheets.words import directions_in, known_metric
from reliab_cli.report.tables.table import metric_heading, metric_title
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
    control = str(ranks.mean().idxmin()) if control is None else _find("method", control, methods)
    test = partial(compare, control=control, alpha=alpha, zeros=zeros, rope=rope)
    return [
        TestedMetric(name, directions[name], test(table, higher_is_better=higher[name]))
        for name, table in tables.items()
    ]


def _direction(sheet: ScoreSheet, metric: str, lower_is_better: bool | None, is_alone: bool) -> Direction:
    known = find_metric(metric)
    said = {known.higher_is_better} if known else directions_in(metric)
    reason = "by its definition" if known else "going by its name"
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
    doubt = ", against the file's name" if directions_in(sheet.path.stem) == {False} else ""
    return Direction(True, f"assumed{doubt}; if not, pass --lower-is-better")


def _find(what: str, name: str, known: Iterable[str]) -> str:
    matches = [other for other in known if other.casefold() == name.casefold()]
    if not matches:
        raise InputError(f"The table has no {what} {name!r}. {suggestion(name, known)}")
    return name if name in matches else matches[0]

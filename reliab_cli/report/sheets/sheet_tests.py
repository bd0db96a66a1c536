"""The tests of a user's table, with the direction and the control settled from what the user said."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from reliab_cli.errors import InputError, suggestion
from reliab_cli.evaluation.comparison import Comparison, compare, ranks_of
from reliab_cli.evaluation.metrics import METRICS
from reliab_cli.report.sheets.score_sheet import ScoreSheet, known_metric
from reliab_cli.report.tables.table import listed, metric_heading


@dataclass(frozen=True)
class TestedMetric:
    metric: str
    higher_is_better: bool
    comparison: Comparison

    @property
    def heading(self) -> str:
        return metric_heading(self.metric, self.higher_is_better)


def compare_sheet(
    sheet: ScoreSheet, *, control: str | None, metric: str | None, lower_is_better: bool | None, alpha: float
) -> list[TestedMetric]:
    tables = sheet.means
    if metric is not None:
        metric = _find("metric", known_metric(metric), tables)
        tables = {metric: tables[metric]}
    methods = list(next(iter(tables.values())).columns)
    if len(methods) < 2:
        raise InputError(f"The table has only the method {methods[0]!r}, but a test needs two or more.")
    # Among several metrics, one flag cannot be meant to turn round those whose direction is known.
    flag_rules = lower_is_better is not None and len(tables) == 1
    higher = {
        name: METRICS[name].higher_is_better if name in METRICS and not flag_rules else not lower_is_better
        for name in tables
    }
    ranks = pd.concat([ranks_of(table, higher[name]) for name, table in tables.items()])
    if ranks.empty:
        gaps = listed(map(repr, pd.concat(tables.values()).isna().sum().loc[lambda count: count > 0].index))
        raise InputError(f"No data set has a score of every method. Fill in or remove some of {gaps}.")
    control = str(ranks.mean().idxmin()) if control is None else _find("method", control, methods)
    return [
        TestedMetric(
            name, higher[name], compare(table, higher_is_better=higher[name], control=control, alpha=alpha)
        )
        for name, table in tables.items()
    ]


def _find(what: str, name: str, known: Iterable[str]) -> str:
    matches = [other for other in known if other.casefold() == name.casefold()]
    if not matches:
        raise InputError(f"The table has no {what} {name!r}. {suggestion(name, known)}")
    return name if name in matches else matches[0]

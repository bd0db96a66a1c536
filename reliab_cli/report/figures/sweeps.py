"""Parameter sensitivity: a figure for each method and data set, with a panel for each metric."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reliab_cli.experiment.config.sections import MethodEntry
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.figures.drawing import Picture
from reliab_cli.report.figures.fonts import SMALL, shortened, text_width
from reliab_cli.report.figures.panels import panel_grid
from reliab_cli.report.figures.plot_styles import plot_styles
from reliab_cli.report.tables.text_table import metric_heading, number, one_line
from reliab_cli.report.titles import level_suffix
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.wording import listed
from reliab_cli.utils.writing import safe_filename

_MOST_TICKS, _LONGEST_TICK, _PANEL_WIDTH = 7, 29, 72


def sweep_pictures(analysis: Analysis) -> Iterator[Picture]:
    by_pair = dict(list(analysis.fresh.sweeps.groupby(["dataset", "method"])))
    for group in analysis.config.resolved_groups():
        for method in group.methods:
            for name in (dataset.name for dataset in group.datasets):
                if not method.sweep or (rows := by_pair.get((name, method.name))) is None:
                    continue
                is_map = len(method.sweep) > 1
                title = f"{analysis.titles[method.name]} on {name}"
                key = (
                    "Darker is better, and a dot marks the best."
                    if is_map
                    else "Bars are one standard deviation."
                )
                files = safe_filename(method.name), safe_filename(group.without_level(name))
                yield Picture(
                    f"sweep-{'-'.join(files)}{level_suffix(group.level)}",
                    f"{title}: the mean over {group.protocol.caption()}, by {listed(method.sweep)}. {key} "
                    "These are test scores, and choose no setting in the tables.",
                    partial(_draw_maps if is_map else _draw_lines, analysis, title, method, rows),
                )


def _values(method: MethodEntry, rows: pd.DataFrame, metric: str, column: str = "mean") -> Floats:
    """Arrange one metric in an array with an axis for each parameter. Absent or infinite values are NaN."""
    chosen = rows[rows["metric"] == metric]
    found = dict(zip(map(_key, map(json.loads, chosen["params"])), chosen[column], strict=True))
    values = np.array([found.get(_key(point), np.nan) for point in method.sweep_points()], dtype=float)
    shape = [len(each) for each in (method.sweep or {}).values()]
    return np.where(np.isfinite(values), values, np.nan).reshape(shape)


def _key(point: Mapping[str, Any]) -> str:
    return json.dumps(point, sort_keys=True)


def _order(values: Sequence[Any]) -> list[int]:
    """Return the positions that sort numbers. Other values keep their order."""
    if all(isinstance(value, int | float) for value in values):
        return sorted(range(len(values)), key=values.__getitem__)
    return list(range(len(values)))


def _ticks(values: Sequence[Any]) -> tuple[range, list[str]]:
    """Place and label the ticks. Even spacing suits both powers of ten and words."""

    def text(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:g}".replace("e-0", "e-").replace("e+0", "e")
        return value if isinstance(value, str) else json.dumps(value)

    texts = [shortened(text(values[index]), _LONGEST_TICK) for index in _order(values)]
    every = -(-len(values) // _MOST_TICKS)
    return range(0, len(values), every), texts[::every]


def _grid(
    title: str, headings: list[str], name: str, values: Sequence[Any], y_label: str = ""
) -> tuple[Figure, list[Axes]]:
    places, texts = _ticks(values)
    widest = max(map(text_width, texts))
    turned = len(headings) > 1 and (widest + 2) * len(texts) > _PANEL_WIDTH
    figure, panels = panel_grid(title, headings, name, y_label, below_panel=8 + widest if turned else 16)
    for axes in panels:
        axes.set_xticks(places, texts, rotation=90 * turned)
    return figure, panels


def _draw_lines(analysis: Analysis, title: str, method: MethodEntry, rows: pd.DataFrame) -> Figure:
    ((name, values),) = (method.sweep or {}).items()
    headings = [one_line(metric_heading(each.title, each.higher_is_better)) for each in analysis.metrics]
    figure, panels = _grid(title, headings, name, values)
    style, order = plot_styles(analysis.config)[method.name], _order(values)
    for axes, metric in zip(panels, analysis.metrics, strict=True):
        means, spreads = (_values(method, rows, metric.name, column)[order] for column in ("mean", "std"))
        axes.vlines(range(len(values)), means - spreads, means + spreads, color="#999999", linewidth=0.6)
        axes.plot(means, **style)
        axes.set_xlim(-0.4, len(values) - 0.6)
    return figure


def _draw_maps(analysis: Analysis, title: str, method: MethodEntry, rows: pd.DataFrame) -> Figure:
    (y_name, y_values), (x_name, x_values) = (method.sweep or {}).items()
    order, form = np.ix_(_order(y_values), _order(x_values)), f".{analysis.config.style.digits}f"
    maps = [_values(method, rows, metric.name)[order] for metric in analysis.metrics]
    headings = []
    for metric, means in zip(analysis.metrics, maps, strict=True):
        ends = sorted(means[~np.isnan(means)], reverse=metric.higher_is_better) or [np.nan]
        scale = f"dark {number(ends[0], form)}, light {number(ends[-1], form)}"
        headings.append(f"{one_line(metric_heading(metric.title, metric.higher_is_better))}\n{scale}")
    figure, panels = _grid(title, headings, x_name, x_values, y_name)
    for axes, metric, means in zip(panels, analysis.metrics, maps, strict=True):
        goodness = np.ma.masked_invalid(means if metric.higher_is_better else -means)
        edges = (np.arange(count + 1) - 0.5 for count in means.shape[::-1])
        axes.pcolormesh(*edges, goodness, cmap="YlGnBu")  # its lightness falls steadily, so it prints in grey
        axes.set_yticks(*_ticks(y_values))
        if goodness.count():
            best = np.argwhere((goodness == goodness.max()).filled(False))
            axes.plot(
                best[:, 1],
                best[:, 0],
                "o",
                color="white",
                markeredgecolor="black",
                markersize=SMALL / 2,
                markeredgewidth=0.4,
            )
    return figure

"""Parameter sensitivity: a figure for each method and data set, with a panel for each metric."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from reliab_cli.experiment.config.sections import MethodEntry, ValueLists, point_key, points_of
from reliab_cli.experiment.config.top_level import Group
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.figures.drawing import Picture
from reliab_cli.report.figures.fonts import SMALL, shortened, text_width
from reliab_cli.report.figures.panels import panel_grid
from reliab_cli.report.figures.plot_styles import plot_styles
from reliab_cli.report.tables.text_table import metric_heading, number, one_line
from reliab_cli.report.titles import level_suffix, parameter_titles, slug
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.wording import listed

_MOST_TICKS, _LONGEST_TICK, _PANEL_WIDTH = 7, 29, 72
_COLOUR_BAR = 17  # points, with its labels
_SHADES = 48  # matplotlib would embed a bar of 50 or more as a bitmap


class _Sweep(NamedTuple):
    """One table of a method's `sweep`, with the method's rows of sweeps.csv on one data set."""

    method: MethodEntry
    lists: ValueLists
    rows: pd.DataFrame

    @property
    def parameters(self) -> list[tuple[str, Sequence[Any]]]:
        """Return each parameter's title and values."""
        return [(parameter_titles(self.method)[name], values) for name, values in self.lists.items()]

    def values(self, metric: str, column: str = "mean") -> Floats:
        """Arrange a metric in an array with an axis for each parameter. Absent or infinite values are NaN."""
        chosen = self.rows[self.rows["metric"] == metric]
        found = dict(zip(map(point_key, map(json.loads, chosen["params"])), chosen[column], strict=True))
        values = np.array(
            [found.get(point_key(point), np.nan) for point in points_of(self.lists)], dtype=float
        )
        return np.where(np.isfinite(values), values, np.nan).reshape([*map(len, self.lists.values())])


def sweep_pictures(analysis: Analysis) -> Iterator[Picture]:
    by_pair = dict(list(analysis.fresh.sweeps.groupby(["dataset", "method"])))
    for group in analysis.config.resolved_groups():
        for method, dataset in product(group.methods, group.datasets):
            if (rows := by_pair.get((dataset.name, method.name))) is not None:
                for lists in method.sweeps:
                    yield _picture(analysis, group, dataset.name, _Sweep(method, lists, rows))


def _picture(analysis: Analysis, group: Group, dataset: str, sweep: _Sweep) -> Picture:
    method, is_map = sweep.method, len(sweep.lists) > 1
    title = f"{analysis.titles[method.name]} on {dataset}"
    key = "Darker is better, and a dot marks the best." if is_map else "Bars are one standard deviation."
    parameters = listed(name for name, _ in sweep.parameters)
    names = [method.name, group.without_level(dataset), *(sweep.lists if len(method.sweeps) > 1 else ())]
    return Picture(
        f"sweep-{'-'.join(map(slug, names))[:200]}{level_suffix(group.level)}",
        f"{title}: the mean over {group.protocol.caption()}, by {parameters}. "
        f"{key} These are test scores, and choose no setting in the tables.",
        partial(_draw_maps if is_map else _draw_lines, analysis, title, sweep),
    )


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
    below, above = 8 + widest if turned else 16, _COLOUR_BAR if y_label else 0
    figure, panels = panel_grid(title, headings, name, y_label, below_panel=below, above_panel=above)
    for axes in panels:
        axes.set_xticks(places, texts, rotation=90 * turned)
    return figure, panels


def _draw_lines(analysis: Analysis, title: str, sweep: _Sweep) -> Figure:
    ((name, values),) = sweep.parameters
    headings = [one_line(metric_heading(each.title, each.higher_is_better)) for each in analysis.metrics]
    figure, panels = _grid(title, headings, name, values)
    style, order = plot_styles(analysis.config)[sweep.method.name], _order(values)
    for axes, metric in zip(panels, analysis.metrics, strict=True):
        means, spreads = (sweep.values(metric.name, column)[order] for column in ("mean", "std"))
        axes.vlines(range(len(values)), means - spreads, means + spreads, color="#999999", linewidth=0.6)
        axes.plot(means, **style)
        axes.set_xlim(-0.4, len(values) - 0.6)
    return figure


def _draw_maps(analysis: Analysis, title: str, sweep: _Sweep) -> Figure:
    (y_name, y_values), (x_name, x_values) = sweep.parameters
    order = np.ix_(_order(y_values), _order(x_values))
    headings = [one_line(metric_heading(each.title, each.higher_is_better)) for each in analysis.metrics]
    figure, panels = _grid(title, headings, x_name, x_values, y_name)
    for axes, metric in zip(panels, analysis.metrics, strict=True):
        means = np.ma.masked_invalid(sweep.values(metric.name)[order])
        goodness = means if metric.higher_is_better else -means
        edges = (np.arange(count + 1) - 0.5 for count in means.shape[::-1])
        # Its lightness falls steadily, so it prints in grey.
        colours = colormaps["YlGnBu" if metric.higher_is_better else "YlGnBu_r"].resampled(_SHADES)
        mesh = axes.pcolormesh(*edges, means, cmap=colours)
        axes.set_yticks(*_ticks(y_values))
        if goodness.count():
            _add_colour_bar(
                figure,
                axes,
                mesh,
                sorted({float(means.min()), float(means.max())}),
                analysis.config.style.digits,
            )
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


def _add_colour_bar(figure: Figure, axes: Axes, mesh: QuadMesh, ends: list[float], digits: int) -> None:
    """Draw the scale above a heat map, labelled with the least and the greatest mean."""
    box, point = axes.get_position(), 1 / (72 * figure.get_figheight())
    place = figure.add_axes((box.x0, box.y1 + 3 * point, box.width, 4 * point))
    bar = figure.colorbar(mesh, cax=place, orientation="horizontal", ticklocation="top")
    bar.set_ticks(ends, labels=[number(end, f".{digits}f") for end in ends])
    place.tick_params(labelsize=SMALL, length=1.5, pad=0.5)
    place.spines[:].set_linewidth(0.4)
    place.collections[-1].set_edgecolor("face")  # viewers would show seams between the shades
    for label, side in zip(place.get_xticklabels(), ("left", "right"), strict=False):
        label.set(horizontalalignment=side)

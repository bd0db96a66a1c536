"""Figures with a line for each method: by selected features, by noise, and by iteration."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from reliab_cli.model_selection.label_noise import at_level
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.figures.drawing import Picture
from reliab_cli.report.figures.panels import panel_grid
from reliab_cli.report.figures.plot_styles import plot_styles, with_emphasis
from reliab_cli.report.tables.text_table import metric_heading, one_line
from reliab_cli.report.titles import slug

_MOST_MARKERS, _MOST_TICKS = 8, 5


def curve_pictures(analysis: Analysis) -> Iterator[Picture]:
    """Plot the scores against the number of selected features."""
    by_dataset = dict(list(analysis.fresh.curves.rename(columns={"n_features": "x"}).groupby("dataset")))
    for group in analysis.config.resolved_groups():
        mean = f"the mean over {group.protocol.caption()}, by the number of selected features."
        for name in (dataset.name for dataset in group.datasets if dataset.name in by_dataset):
            draw, points = partial(_draw_scores, analysis, name, "Selected features"), by_dataset[name]
            if not group.protocol.figure_per_metric:
                yield Picture(f"curves-{slug(name)}", f"{name}: {mean}", partial(draw, points))
                continue
            for metric in analysis.metrics:
                if len(own := points[points["metric"] == metric.name].dropna(subset="mean")):
                    file = f"curves-{slug(name)}-{slug(metric.name)}"
                    yield Picture(file, f"{metric.title} on {name}: {mean}", partial(draw, own, tall=True))


def noise_pictures(analysis: Analysis) -> Iterator[Picture]:
    config, summary = analysis.config, analysis.summary
    if config.noise is None:
        return
    for group in (group for group in config.resolved_groups() if group.level == config.levels[0]):
        for name in (group.without_level(dataset.name) for dataset in group.datasets):
            levels = {at_level(name, level): level for level in config.levels}
            points = summary.assign(x=summary["dataset"].map(levels)).dropna(subset=["x", "mean"])
            if len(points):
                yield Picture(
                    f"noise-{slug(name)}",
                    f"{name}: the mean over {group.protocol.caption()}, by the level of noise in the "
                    "training labels. The test labels are clean.",
                    partial(_draw_scores, analysis, name, config.noise.axis, points),
                )


def convergence_pictures(analysis: Analysis) -> Iterator[Picture]:
    """Plot each method's objective by iteration. Under label noise, only the first level is drawn."""
    config = analysis.config
    by_dataset = dict(list(analysis.fresh.convergence.groupby("dataset")))
    for spec, name in zip(config.dataset_specs, config.datasets_at(config.levels[0]), strict=True):
        if name in by_dataset:
            yield Picture(
                f"convergence-{slug(spec.name)}",
                f"{name}: each method's own objective by iteration, in one fit. Where the data is split, "
                "that is the fit to the first split.",
                partial(_draw_objectives, analysis, name, by_dataset[name]),
            )


def _draw_scores(
    analysis: Analysis, title: str, x_label: str, points: pd.DataFrame, tall: bool = False
) -> Figure:
    """Draw `points` (columns method, metric, x, mean). A line breaks where a mean is absent or infinite."""
    styles, xs = plot_styles(analysis.config), np.unique(points["x"])
    methods = [method for method in analysis.config.method_names if method in set(points["method"])]
    styles = with_emphasis(
        {method: styles[method] for method in methods}, analysis.config, 0.9 if tall else 0.55
    )
    if len(xs) == 1:
        styles = {name: style | {"markersize": style["markersize"] or 6} for name, style in styles.items()}
    metrics = [metric for metric in analysis.metrics if metric.name in set(points["metric"])]
    headings = [one_line(metric_heading(m.title, m.higher_is_better)) for m in metrics or analysis.metrics]
    legend = {analysis.titles[method]: styles[method] for method in methods}
    figure, panels = panel_grid(title, headings, x_label, legend=legend, tall=tall)
    every = -(-len(xs) // _MOST_MARKERS)
    for axes, metric in zip(panels, metrics, strict=False):
        means = points[points["metric"] == metric.name].pivot(index="x", columns="method", values="mean")
        for index, (method, line) in enumerate(means.reindex(index=xs, columns=methods).items()):
            marked = (index % every, every) if line.count() > _MOST_MARKERS else None
            axes.plot(xs, line.to_numpy(), markevery=marked, **styles[method])
        if len(xs) <= _MOST_TICKS:
            axes.set_xticks(xs, [f"{x:g}" for x in xs])
        else:
            axes.locator_params(axis="x", integer=bool((xs % 1 == 0).all()))
    return figure


def _draw_objectives(analysis: Analysis, title: str, histories: pd.DataFrame) -> Figure:
    styles, by_method = plot_styles(analysis.config), dict(list(histories.groupby("method")))
    methods = [method for method in analysis.config.method_names if method in by_method]
    headings = [one_line(analysis.titles[method]) for method in methods]
    figure, panels = panel_grid(title, headings or [""], "Iteration", "Objective")
    for axes, method in zip(panels, methods, strict=False):
        steps, values = by_method[method][["iteration", "objective"]].to_numpy().T
        axes.plot(steps, values, markevery=-(-len(steps) // _MOST_MARKERS), **styles[method])
        if np.abs(values[np.isfinite(values)]).max(initial=0) >= 1e4:
            axes.yaxis.set_major_formatter(FuncFormatter(_short_number))
    return figure


def _short_number(value: float, _position: int) -> str:
    """Format a tick as 1.25e6, since a common factor above the axis would overlap the heading."""
    text = np.format_float_scientific(value, precision=3, trim="-", exp_digits=1)
    return text.replace("e+", "e").replace("-", "\N{MINUS SIGN}") if value else "0"

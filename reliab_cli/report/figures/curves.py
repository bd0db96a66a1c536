"""Clustering quality against the number of selected features: a figure a data set, a panel a metric."""

import zlib
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reliab_cli.datasets.writing import safe_filename
from reliab_cli.methods.registry import method_title
from reliab_cli.report.figures.drawing import Picture, in_pdf
from reliab_cli.report.findings import Findings
from reliab_cli.report.tables.table import one_line

# A method looks the same in every figure, whichever others are shown.
_LOOKS = {
    "msmfs": ("#d62728", "-"),
    "msmfs-whitened": ("#d62728", "--"),
    "aumfs": ("#1f77b4", "-"),
    "mvfs": ("#17becf", "-"),
    "laplacian": ("#2ca02c", "-."),
    "spec": ("#bcbd22", "-."),
    "mcfs": ("#ff7f0e", "--"),
    "udfs": ("#9467bd", "--"),
    "all-features": ("#000000", ":"),
    "random": ("#7f7f7f", ":"),
}
_OTHER_COLOURS = ("#8c564b", "#e377c2", "#393b79", "#637939", "#e7ba52", "#7b4173", "#005f5f")
_OTHER_MARKERS = "os^vD"


def curve_pictures(findings: Findings) -> list[Picture]:
    results, config = findings.results, findings.config
    by_dataset = dict(list(results.curves.groupby("dataset")))
    return [
        Picture(
            f"curves-{safe_filename(dataset)}",
            f"{dataset}: the mean over the k-means runs, by the number of selected features.",
            partial(_draw, dataset, by_dataset[dataset], findings),
        )
        for dataset in config.dataset_names
        if dataset in by_dataset
    ]


def _draw(dataset: str, curves: pd.DataFrame, findings: Findings) -> Figure:
    methods, metrics, titles = findings.config.method_names, findings.metrics, findings.titles
    points = dict(list(curves.groupby(["method", "metric"])))
    # In inches, and fixed: a layout engine would draw everything twice.
    panel, legend = 2.9, 0.7 + 0.07 * max(len(in_pdf(titles[method])) for method in methods)
    width, height = panel * len(metrics) + legend, max(2.6, 0.18 * len(methods) + 0.5)
    figure = Figure(figsize=(width, height))
    figure.text(0.6 / width, 1 - 0.2 / height, one_line(dataset), size=10)
    lines = {}
    for index, metric in enumerate(metrics):
        axes = figure.add_axes(
            ((panel * index + 0.6) / width, 0.45 / height, (panel - 0.65) / width, 1 - 0.75 / height)
        )
        for method in methods:
            if (curve := points.get((method, metric.name))) is not None:
                look = _look(titles[method], len(curve))
                (lines[method],) = axes.plot(curve["n_features"].to_numpy(), curve["mean"].to_numpy(), **look)
        axes.set(xlabel="Selected features", ylabel=metric.title)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.spines[["top", "right"]].set_visible(False)
    box = figure.legend(
        list(lines.values()), ["-"] * len(lines), loc="center right", frameon=False, fontsize=8
    )
    for text, method in zip(box.get_texts(), lines, strict=True):
        text.set_text(one_line(titles[method]))  # passed as a label, a name that starts with _ may be dropped
    return figure


def _look(method: str, n_points: int) -> dict[str, Any]:
    look: dict[str, Any] = {"linewidth": 1.2, "markersize": 3}
    for name, (colour, dashes) in _LOOKS.items():
        if method == method_title(name):
            return look | {"color": colour, "linestyle": dashes, "marker": "o" if n_points == 1 else ""}
    marker, colour_index = divmod(zlib.crc32(method.encode()), len(_OTHER_COLOURS))
    return look | {
        "color": _OTHER_COLOURS[colour_index],
        "marker": _OTHER_MARKERS[marker % len(_OTHER_MARKERS)],
    }

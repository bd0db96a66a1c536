"""The plot of `reliab importance`: some instances one by one, and each label over all instances."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.report.figures.drawing import Picture, shows_text
from reliab_cli.report.figures.fonts import in_pdf
from reliab_cli.report.tables.text_table import one_line
from reliab_cli.utils.arrays import Bools, Floats

_MOST_LABELS, _MOST_ROWS, _LONGEST_NAME = 30, 20, 32
_RELEVANT, _IRRELEVANT, _VIRTUAL = "#d95f02", "#1f77b4", "#555555"
_RANGES_TITLE = "All instances: median, 5% to 95%"  # it also identifies the plots of earlier releases


def importance_picture(data: MultiLabelData, degrees: Floats, origin: str) -> Picture:
    """Plot degrees (n, q), or (n, q + 1) with the virtual label first. `origin` ends the title."""
    title = f"{_short(data.name)}: importance degrees {origin}"
    if len(data.label_names) > _MOST_LABELS:
        title += f", for the {_MOST_LABELS} most frequent of {len(data.label_names)} labels"
    return Picture("importance", title, partial(_draw, title, data, degrees))


def is_importance_plot(path: Path) -> bool:
    """Tell whether a file is this plot, as we wrote it."""
    return shows_text(path, _RANGES_TITLE)


def _draw(title: str, data: MultiLabelData, degrees: Floats) -> Figure:
    labels = np.sort(np.argsort(-data.Y.sum(axis=0), kind="stable")[:_MOST_LABELS])
    first = degrees.shape[1] - data.Y.shape[1]  # the column of the first real label
    names = ["virtual"] * first + [_short(data.label_names[label]) for label in labels]
    degrees, Y = degrees[:, [*range(first), *labels + first]], data.dense_labels("the plot")[:, labels]
    size = (8.5 + 0.08 * max(len(in_pdf(name)) for name in names), 1.9 + 0.25 * len(names))
    figure = Figure(figsize=size, layout="constrained")
    some, overall = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    _draw_instances(some, degrees, Y, first)
    _draw_ranges(overall, degrees, Y, first)
    some.set_yticks(range(len(names)), names)
    some.set_ylim(len(names) - 0.5, -0.5)
    figure.suptitle(title)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_instances(axes: Axes, degrees: Floats, Y: Bools, first: int) -> None:
    rows = np.linspace(0, len(Y) - 1, min(len(Y), _MOST_ROWS)).round().astype(int)
    edges = np.arange(len(rows) + 1) - 0.5, np.arange(degrees.shape[1] + 1) - 0.5
    cells = axes.pcolormesh(*edges, degrees[rows].T, cmap="Greys", vmin=0)
    axes.figure.colorbar(cells, ax=axes, label="degree", pad=0.02)
    positions, labels = np.nonzero(Y[rows])
    axes.scatter(positions, labels + first, s=22, color=_RELEVANT, edgecolors="white", linewidths=0.6)
    axes.set_xticks(range(len(rows)), [str(row + 1) for row in rows], rotation=90)
    axes.set(title=f"{len(rows)} of {len(Y)} instances", xlabel="row, counted from 1")


def _draw_ranges(axes: Axes, degrees: Floats, Y: Bools, first: int) -> None:
    def among(chosen: Bools, shift: float) -> dict[float, Floats]:
        return {j + shift: degrees[rows, j] for j, rows in enumerate(chosen.T, first) if rows.any()}

    kinds = {
        ("virtual label", _VIRTUAL, "s"): {0.0: degrees[:, 0]} if first else {},
        ("relevant", _RELEVANT, "o"): among(Y, -0.15),
        ("irrelevant", _IRRELEVANT, "x"): among(~Y, 0.15),
    }
    for (kind, colour, marker), by_height in kinds.items():  # in grey the colours are alike
        if by_height:
            low, median, high = np.transpose(
                [np.percentile(part, [5, 50, 95]) for part in by_height.values()]
            )
            axes.hlines(list(by_height), low, high, color=colour)
            axes.plot(median, list(by_height), marker, color=colour, markersize=4, label=kind, clip_on=False)
    axes.set(title=_RANGES_TITLE, xlabel="degree", xlim=(0, None))
    axes.grid(color="#e5e5e5")
    axes.set_axisbelow(True)


def _short(name: str) -> str:
    return one_line(name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…")

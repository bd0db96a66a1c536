"""A grid of panels as wide as one column of a two-column paper. Lengths are in points.

The places are fixed, since a layout engine would draw everything twice.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from reliab_cli.report.figures.drawing import COLUMN_WIDTH, PaperFigure
from reliab_cli.report.figures.fonts import SMALL, shortened, text_width

_LINE = 10
_FEW_LINES = 5  # more need larger panels


def panel_grid(
    title: str,
    headings: Sequence[str],
    x_label: str,
    y_label: str = "",
    legend: Mapping[str, Mapping[str, Any]] | None = None,
    below_panel: float = 16,
    above_panel: float = 0,
    tall: bool = False,
) -> tuple[Figure, list[Axes]]:
    """Make a panel for each heading, which may have several lines. legend: plot styles by method title.

    tall: the panels are square, for many lines that lie close together.
    """
    legend = legend or {}
    crowded = len(legend) > _FEW_LINES
    n_columns = 1 if len(headings) <= 1 + crowded else 2
    n_rows = math.ceil(len(headings) / n_columns)
    names = [shortened(name, COLUMN_WIDTH - 40) for name in legend]
    legend_columns = max(1, int(COLUMN_WIDTH // (max(map(text_width, names), default=0) + 30)))
    footer = 14 + (_LINE * math.ceil(len(names) / legend_columns) + 4) * bool(names)
    left, above = 12 * bool(y_label), 4 + _LINE * (1 + max(heading.count("\n") for heading in headings))
    step, inner_height = (COLUMN_WIDTH - left) / n_columns, (68 if n_columns > 1 else 105) + 25 * crowded
    inner_height = round(step - 39) if tall else inner_height
    row_height = above + above_panel + inner_height + below_panel
    height = 15 + n_rows * row_height + footer

    figure = PaperFigure(figsize=(COLUMN_WIDTH / 72, height / 72))
    figure.text(0.5, 1 - 11 / height, shortened(title, COLUMN_WIDTH, 8), ha="center", size=8)
    figure.text(0.55, (footer - 9) / height, shortened(x_label, 0.88 * COLUMN_WIDTH), ha="center", size=SMALL)
    if y_label:
        middle = (footer + n_rows * row_height / 2) / height
        text = shortened(y_label, n_rows * row_height)
        figure.text(2 / COLUMN_WIDTH, middle, text, rotation=90, va="center", size=SMALL)
    panels = []
    for index, heading in enumerate(headings):
        row, column = divmod(index, n_columns)
        x, y = left + column * step + 32, footer + (n_rows - 1 - row) * row_height + below_panel
        axes = figure.add_axes(
            (x / COLUMN_WIDTH, y / height, (step - 39) / COLUMN_WIDTH, inner_height / height)
        )
        lines = "\n".join(shortened(line, step - 4) for line in heading.split("\n"))
        x_middle = min(
            x + (step - 39) / 2, left + (column + 1) * step - max(map(text_width, lines.split("\n"))) / 2 - 1
        )
        figure.text(
            x_middle / COLUMN_WIDTH,
            (y + inner_height + above_panel + 3) / height,
            lines,
            ha="center",
            va="bottom",
            size=SMALL,
        )
        axes.set_title("", y=1)  # a title without a fixed height has all the ticks measured at every draw
        axes.xaxis.set_label_coords(0.5, 0)
        axes.yaxis.set_label_coords(0, 0.5)
        axes.tick_params(labelsize=SMALL, length=2, pad=1.5)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(8 if tall else 4, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.spines[["top", "right"]].set_visible(False)
        panels.append(axes)
    if names:
        box = figure.legend(
            [Line2D([], [], **style) for style in legend.values()],
            ["-"] * len(names),
            loc="lower center",
            ncols=legend_columns,
            frameon=False,
            fontsize=SMALL,
            borderaxespad=0,
            columnspacing=1,
            handletextpad=0.4,
            handlelength=2.4,
            labelspacing=0.35,
        )
        for text_box, name in zip(box.get_texts(), names, strict=True):
            text_box.set_text(name)  # passed as a label, a name that starts with _ may be dropped
    return figure, panels

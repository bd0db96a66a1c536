"""Critical-difference diagrams: mean ranks on an axis, the best at the right."""

import math

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from reliab_cli.report.figures.drawing import COLUMN_WIDTH, PaperFigure, Picture
from reliab_cli.report.figures.fonts import SMALL, text_width
from reliab_cli.report.tables.text_table import one_line
from reliab_cli.report.titles import Titles
from reliab_cli.stats.comparison import POST_HOC_TESTS, Comparison, Ranking
from reliab_cli.utils.wording import counted

# The drawing's units are points. The axis is at y = 0, and runs from x = 0, the worst rank, to rank 1.
_SHORTEST_AXIS, _ROW, _BAR, _ARM = 90, 10, 5, 5


def cd_diagram(
    name: str,
    title: str,
    comparison: Comparison,
    ranking: Ranking,
    post_hoc: str,
    titles: Titles | None = None,
) -> Picture:
    names = titles or Titles()
    datasets = counted(ranking.n_datasets, "data set")
    test = f"{POST_HOC_TESTS[post_hoc]} test, α = {comparison.alpha:g}, {datasets}"
    if not ranking.can_separate(post_hoc):
        test, meaning = f"{test}: too few to test", "There are too few data sets to tell methods apart."
    elif post_hoc == "nemenyi":
        meaning = "A thick line joins methods that do not differ significantly."
    else:
        meaning = (
            f"The thick line joins {names[comparison.control]} to the methods that do not differ from it."
        )
    caption = f"{title}: mean ranks, the best at the right ({test}). {meaning}"
    return Picture(name, caption, lambda: _draw(title, test, comparison.control, ranking, post_hoc, names))


def joined_ranks(ranking: Ranking, post_hoc: str) -> list[tuple[float, float]]:
    """Return the best and the worst mean rank under each thick line."""
    ranks = ranking.mean_ranks
    ties = [
        sorted((ranks[duel.method], ranks[duel.other]))
        for duel in ranking.post_hoc
        if duel.test == post_hoc and duel.outcome == "tie"
    ]
    if post_hoc != "nemenyi":
        return [(min(low for low, _ in ties), max(high for _, high in ties))] if ties else []
    spans: list[tuple[float, float]] = []
    for low, high in sorted(ties, key=lambda span: (span[0], -span[1])):
        if not spans or high > spans[-1][1]:
            spans.append((low, high))
    return spans


def _draw(title: str, subtitle: str, control: str, ranking: Ranking, post_hoc: str, titles: Titles) -> Figure:
    ranks, k = ranking.mean_ranks, len(ranking.mean_ranks)
    best_first, half = sorted(ranks, key=ranks.__getitem__), (k + 1) // 2
    better, worse = best_first[:half], best_first[half:][::-1]
    labels = {method: f"{one_line(titles[method])} ({ranks[method]:.2f})" for method in ranks}
    left, right = (_ARM + 5 + max(text_width(labels[each]) for each in side) for side in (worse, better))
    length = max(COLUMN_WIDTH - left - right, _SHORTEST_AXIS)
    figure = PaperFigure()
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    thin: list[list[tuple[float, float]]] = [[(0, 0), (length, 0)]]

    def x(rank: float) -> float:
        return length * (k - rank) / (k - 1)

    for rank in range(1, k + 1, math.ceil(k / (length // 13))):
        thin.append([(x(rank), 0), (x(rank), 3)])
        axes.text(x(rank), 5, str(rank), ha="center", size=SMALL)

    top, middle = 18, (length + right - left) / 2
    if post_hoc != "holm" and ranking.can_separate(post_hoc):  # Holm's threshold differs from step to step
        cd = ranking.critical_differences[post_hoc]
        end = x(k - cd)
        thin += [[(0, 17), (end, 17)], [(0, 15), (0, 19)], [(end, 15), (end, 19)]]
        axes.text(x(k - cd) / 2, 21, f"CD = {cd:.2f}", ha="center", size=SMALL)
        top = 33
    axes.text(middle, top, subtitle, ha="center", size=SMALL, color="#444444")
    axes.text(middle, top + 11, one_line(title), ha="center", size=8)

    spans = joined_ranks(ranking, post_hoc)
    thick = [
        [(x(worst) - 2, -_BAR * index), (x(best) + 2, -_BAR * index)]
        for index, (best, worst) in enumerate(spans, start=1)
    ]
    first_row = 8 + _BAR * max(1, len(spans))
    for methods, edge, way in ((better, length + _ARM, 1), (worse, -_ARM, -1)):
        for row, method in enumerate(methods):
            y, start = -first_row - _ROW * row, edge + 2 * way
            thin.append([(x(ranks[method]), 0), (x(ranks[method]), y), (edge, y)])
            axes.text(start, y - 2.5, labels[method], ha="left" if way > 0 else "right", size=SMALL)
            if method == control and post_hoc != "nemenyi":  # not bold: a second font doubles the PDF's cost
                thin.append([(start, y - 4.7), (start + way * text_width(labels[method]), y - 4.7)])
    for lines, thickness in ((thin, 0.6), (thick, 2.5)):
        axes.add_collection(LineCollection(lines, colors="black", linewidths=thickness), autolim=False)

    width = max(left + length + right, text_width(subtitle) + 4, text_width(one_line(title), 8) + 4)
    bottom = -first_row - _ROW * half + 2
    axes.set(xlim=(middle - width / 2, middle + width / 2), ylim=(bottom, top + 22))
    figure.set_size_inches(width / 72, (top + 22 - bottom) / 72)
    return figure

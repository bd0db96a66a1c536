"""Critical-difference diagrams: mean ranks on an axis, the best at the right."""

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from reliab_cli.evaluation.comparison import POST_HOC_TESTS, Comparison, Ranking
from reliab_cli.report.figures.drawing import Picture, in_pdf
from reliab_cli.report.tables.table import one_line
from reliab_cli.report.titles import Titles
from reliab_cli.words import counted

# The drawing's units are points; the axis runs from x = 0 (the worst rank) to _AXIS (rank 1) at y = 0.
_AXIS, _ROW, _BAR = 200, 13, 6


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
    caption = f"{title}: mean ranks, the best at the right. {meaning}"
    return Picture(name, caption, lambda: _draw(title, test, comparison.control, ranking, post_hoc, names))


def joined_ranks(ranking: Ranking, post_hoc: str) -> list[tuple[float, float]]:
    """The best and the worst mean rank under each thick line."""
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
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()

    def x(rank: float) -> float:
        return _AXIS * (k - rank) / (k - 1)

    def line(xs: list[float], ys: list[float], width: float = 0.8) -> None:
        axes.plot(xs, ys, color="black", linewidth=width, clip_on=False, solid_capstyle="butt")

    line([0, _AXIS], [0, 0])
    for rank in range(1, k + 1, -(-k // 12)):
        line([x(rank)] * 2, [0, 4])
        axes.text(x(rank), 7, str(rank), ha="center")

    top = 24
    if post_hoc != "holm" and ranking.can_separate(post_hoc):  # Holm's threshold differs from step to step
        cd = ranking.critical_differences[post_hoc]
        line([0, 0, 0, x(k - cd), x(k - cd), x(k - cd)], [20, 26, 23, 23, 26, 20])
        axes.text(x(k - cd) / 2, 28, f"CD = {cd:.2f}", ha="center", size=8)
        top = 44
    axes.text(_AXIS / 2, top, subtitle, ha="center", size=7.5, color="#444444")
    axes.text(_AXIS / 2, top + 13, one_line(title), ha="center", size=10)

    spans = joined_ranks(ranking, post_hoc)
    for index, (best, worst) in enumerate(spans, start=1):
        line([x(worst) - 3, x(best) + 3], [-_BAR * index - 1] * 2, width=3)

    best_first = sorted(ranks, key=ranks.__getitem__)
    labels = {method: f"{one_line(titles[method])} ({ranks[method]:.2f})" for method in ranks}
    half, first_row = (k + 1) // 2, 12 + _BAR * max(1, len(spans))
    for methods, edge, gap in ((best_first[:half], _AXIS + 8, 3), (best_first[half:][::-1], -8, -3)):
        for row, method in enumerate(methods):
            y = -first_row - _ROW * row
            line([x(ranks[method]), x(ranks[method]), edge], [0, y, y])
            weight = "bold" if method == control and post_hoc != "nemenyi" else "normal"
            axes.text(edge + gap, y - 3, labels[method], ha="left" if gap > 0 else "right", weight=weight)

    margin = 16 + max(*map(_text_width, labels.values()), (_text_width(title) - _AXIS) / 2, 20)
    bottom = -first_row - _ROW * half + 4
    axes.set(xlim=(-margin, _AXIS + margin), ylim=(bottom, top + 27))
    figure.set_size_inches((_AXIS + 2 * margin) / 72, (top + 27 - bottom) / 72)
    return figure


def _text_width(text: str) -> int:
    font = FontProperties(size=9, weight="bold")
    return round(text_to_path.get_text_width_height_descent(in_pdf(text), font, ismath=False)[0])

"""The precision-recall and calibration plots of a model's report."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reliab_cli.pipeline.model_card import Quality
from reliab_cli.pipeline.quality import Entries, ScoredRows
from reliab_cli.report.figures.drawing import Picture
from reliab_cli.report.figures.fonts import SMALL
from reliab_cli.report.tables.text_table import abridged, one_line
from reliab_cli.utils.arrays import Bools, Floats, Ints

_COLOURS = ("#0072b2", "#c1272d", "#009e73", "#e08a00", "#7b4fa3", "#8c564b", "#cc5fa0", "#707070")
_MOST_POINTS = 300
_N_BINS = 10


def model_pictures(scored: ScoredRows, quality: Quality) -> list[Picture]:
    entries, counts = scored.entries, scored.Y.sum(axis=0)
    scores, truth = entries.scores[entries.is_known], entries.is_true[entries.is_known]
    if not truth.any():
        return []
    names = list(quality["labels"])
    commonest = [j for j in np.argsort(-counts, kind="stable") if counts[j]]
    shown = commonest[: len(_COLOURS)]
    which = f"each of the {len(shown)} commonest labels" if len(shown) < len(commonest) else "each label"
    are_probabilities = bool(scores.min() >= 0 and scores.max() <= 1)
    diagonal = " On the diagonal, a score is a true probability." * are_probabilities
    return [
        Picture(
            "precision-recall",
            "Precision and recall of all labels together, as one threshold moves.",
            lambda: _pooled_plot(scores, truth, counts.sum(), quality),
        ),
        Picture(
            "precision-recall-by-label",
            f"Precision and recall of {which}.",
            lambda: _label_plot(entries, counts, names, shown),
        ),
        Picture(
            "calibration",
            f"Calibration: how often a label is true at each score, with 95% intervals.{diagonal}",
            lambda: _calibration_plot(scores, truth, are_probabilities),
        ),
    ]


def recall_and_precision(scores: Floats, truth: Bools) -> tuple[Floats, Floats]:
    """Compute both at the score of each true entry, from the highest down, at up to 300 of them."""
    thresholds = np.unique(scores[truth])[::-1]
    thresholds = thresholds[np.unique(np.linspace(0, len(thresholds) - 1, _MOST_POINTS).astype(int))]
    found, chosen = (
        len(each) - np.searchsorted(np.sort(each), thresholds) for each in (scores[truth], scores)
    )
    return found / truth.sum(), found / chosen


def calibration_bins(scores: Floats, truth: Bools, edges: Floats) -> tuple[Floats, Floats, Floats]:
    """Compute each filled bin's mean score, its share of true entries, and that share's Wilson interval."""
    bins = np.searchsorted(edges[1:-1], scores, side="right")
    filled = np.unique(bins)
    n, total, n_true = (np.bincount(bins, weights)[filled] for weights in (None, scores, truth))
    share, z2 = n_true / n, 1.96**2
    centre, half = (n_true + z2 / 2) / (n + z2), np.sqrt(z2 * (n * share * (1 - share) + z2 / 4)) / (n + z2)
    return total / n, share, np.array([centre - half, centre + half])


def _axes(x_title: str, y_title: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(3.6, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel=x_title, ylabel=y_title, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e6e6", linewidth=0.5)
    return figure, axes


def _draw_curve(axes: Axes, scores: Floats, truth: Bools, n_true: int, colour: str) -> None:
    """Draw the curve as far as the scores go: a shortlist may lack some of the `n_true` true entries."""
    recall, precision = recall_and_precision(scores, truth) if truth.any() else np.zeros((2, 1))
    recall = recall * (truth.sum() / n_true)
    axes.step([0, *recall], [precision[0], *precision], where="pre", color=colour, linewidth=1.1)


def _legend(figure: Figure, axes: Axes, names: Sequence[str]) -> None:
    titles = [abridged(one_line(name), 24) for name in names]
    # The browser sets other scripts in a font of its own, whose widths are not known here.
    n_columns = 2 if all(title.replace("…", "").isascii() for title in titles) else 1
    figure.set_figheight(3.2 + 0.14 * math.ceil(len(titles) / n_columns))
    place: Any = "outside lower center" if n_columns == 2 else "outside lower left"
    figure.legend(list(axes.lines), titles, loc=place, ncols=n_columns, fontsize=SMALL, frameon=False)


def _pooled_plot(scores: Floats, truth: Bools, n_true: int, quality: Quality) -> Figure:
    figure, axes = _axes("Recall", "Precision")
    _draw_curve(axes, scores, truth, n_true, _COLOURS[0])
    points = [("The labels that are set", quality["metrics"], "o", _COLOURS[0])]
    points.append(("The baseline", quality["baseline"]["metrics"], "s", _COLOURS[-1]))
    if "against" in quality:
        points.append(("The other model", quality["against"]["metrics"], "^", _COLOURS[1]))
    for _, metrics, marker, colour in points:
        place = np.array([metrics["micro_recall"], metrics["micro_precision"]], dtype=float)
        axes.plot(*place, marker, color=colour, markersize=5)
    _legend(figure, axes, ["Any threshold", *(point[0] for point in points)])
    return figure


def _label_plot(entries: Entries, counts: Ints, names: Sequence[str], shown: Sequence[int]) -> Figure:
    figure, axes = _axes("Recall", "Precision")
    for label, colour in zip(shown, _COLOURS, strict=False):
        known = entries.is_known & (entries.labels == label)
        _draw_curve(axes, entries.scores[known], entries.is_true[known], counts[label], colour)
    _legend(figure, axes, [names[label] for label in shown])
    return figure


def _calibration_plot(scores: Floats, truth: Bools, are_probabilities: bool) -> Figure:
    figure, axes = _axes("Score", "Share that is true")
    finite = scores[np.isfinite(scores)]
    low, high = (0, 1) if are_probabilities else (finite.min(initial=0), finite.max(initial=1))
    mean, share, spans = calibration_bins(scores.clip(low, high), truth, np.linspace(low, high, _N_BINS + 1))
    if are_probabilities:
        axes.plot([0, 1], [0, 1], "--", color=_COLOURS[-1], linewidth=0.8)
    axes.set_xlim(low - (high - low) / 50, high + (high - low) / 50)
    axes.vlines(mean, *spans, color=_COLOURS[0], linewidth=0.8)
    axes.plot(mean, share, "o-", color=_COLOURS[0], markersize=4, linewidth=1.1)
    return figure

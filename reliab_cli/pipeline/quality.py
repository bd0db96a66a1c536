"""Measure a model's answers against true labels, beside those of always predicting the commonest labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from reliab_cli.metrics.from_sums import metrics_from_sums
from reliab_cli.metrics.metric_registry import METRICS, TOP_OF_RANKING, require_metric
from reliab_cli.metrics.multilabel import per_label_decisions
from reliab_cli.metrics.outcome import DEFAULT_CONVENTION, Outcome
from reliab_cli.numerics.label_tables import sparse_labels
from reliab_cli.pipeline.model_card import Confusion, Figures, Intervals, LabelFigures, Quality, Rival
from reliab_cli.stats.bootstrap import Bootstrap, interval
from reliab_cli.utils.arrays import Bools, Floats, Ints, LabelTable
from reliab_cli.utils.shortlist import Shortlist

TITLES = {name: require_metric("multilabel", name).title for name in TOP_OF_RANKING}
TITLES |= {name: metric.title for name, metric in METRICS.items()} | {
    "accuracy": "Accuracy",
    "micro_precision": "Precision",
    "micro_recall": "Recall",
}
_MOST_CONFUSIONS = 50

Answers: TypeAlias = tuple[Floats | Shortlist, LabelTable]  # a model's scores and predictions for some rows


class Entries(NamedTuple):
    """The pairs of a row and a label that have a score, each table (n, q) or, from shortlists, (n, k)."""

    labels: Ints
    scores: Floats
    is_true: Bools
    is_known: Bools


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Some rows of a data set, by their positions in it, with a model's answers and their true labels."""

    rows: Ints
    scores: Floats | Shortlist
    predictions: LabelTable
    Y: LabelTable
    observed: Bools | None = None
    groups: Ints | None = None
    foreign_tags: tuple[str, ...] = ()  # of each row whose true labels the model all lacks; otherwise ""

    @property
    def is_foreign(self) -> Bools:
        """Mark the rows that no answer of this model can get right, although their Y is empty."""
        return np.array(self.foreign_tags or [""] * len(self.rows), dtype=object) != ""

    @property
    def entries(self) -> Entries:
        best, known = self.scores, self.observed
        if isinstance(best, Shortlist):
            is_known = np.ones(best.labels.shape, bool) if known is None else best.lookup(known)
            return Entries(best.labels, best.scores, best.lookup(self.Y), is_known)
        labels = np.broadcast_to(np.arange(best.shape[1]), best.shape)
        return Entries(labels, best, self.Y, np.ones(best.shape, bool) if known is None else known)

    @property
    def missed(self) -> sparse.csr_array:
        return sparse_labels(self.Y) > sparse_labels(self.predictions)

    @property
    def wrongly_set(self) -> sparse.csr_array:
        extra = sparse_labels(self.predictions) > sparse_labels(self.Y)
        return extra if self.observed is None else sparse_labels(extra * self.observed)


def joined_answers(parts: Sequence[tuple[Any, Any]], order: Ints | slice, as_shortlist: bool) -> Answers:
    """Stack the answers for several blocks of rows, and put the rows in this order."""
    if not as_shortlist:
        scores, decided = (np.concatenate(each)[order] for each in zip(*parts, strict=True))
        return scores, decided
    lists = [each if isinstance(each, Shortlist) else Shortlist.of(each, decided) for each, decided in parts]
    return (best := Shortlist.joined(lists)[order]), best.predictions()


def measure_quality(
    scored: ScoredRows,
    label_names: Sequence[str],
    shares: Floats,
    about: str,
    *,
    single_label: bool = False,
    against: tuple[str, Floats | Shortlist, LabelTable] | None = None,
) -> Quality:
    """Compute the figures of these rows.

    shares: how common each label is in training, which is all that the baseline knows.
    against: another model's name, and its scores and predictions for the same rows.
    """
    Y, bootstrap = scored.Y, Bootstrap(len(scored.rows), scored.groups)

    def resampled(scores: Floats | Shortlist, predictions: LabelTable) -> dict[str, Floats]:
        values = metrics_from_sums(Y, scores, predictions, scored.observed, bootstrap.sums, scored.is_foreign)
        if isinstance(scores, Shortlist):
            # A resample loses the few hits of many rare labels, and would put the interval too low.
            macro_f1 = values["macro_f1"]
            macro_f1[1:] += macro_f1[0] - np.median(macro_f1[1:]) if len(macro_f1) > 1 else 0
        return ({"accuracy": values["subset_accuracy"]} if single_label else {}) | values

    ours = resampled(scored.scores, scored.predictions)

    def rival(name: str, scores: Floats | Shortlist, predictions: LabelTable) -> Rival:
        theirs = resampled(scores, predictions)
        differences: dict[str, Floats] = {metric: ours[metric] - theirs[metric] for metric in ours}
        return Rival(
            name=name,
            metrics=_figures(theirs),
            intervals=_intervals(theirs),
            differences=_figures(differences),
            difference_intervals=_intervals(differences),
        )

    commonest = commonest_labels(shares, single_label=single_label)
    always = _baseline_answers(shares, commonest, len(scored.rows), isinstance(scored.scores, Shortlist))
    quality = Quality(
        about=about,
        rows=len(scored.rows),
        metrics=_figures(ours),
        intervals=_intervals(ours),
        baseline=rival(";".join(label_names[j] for j in commonest), *always),
        labels=dict(zip(label_names, _label_figures(scored), strict=True)),
        confusions=_confusions(scored, label_names),
        warnings=[],
    )
    if against:
        quality["against"] = rival(*against)
    return quality


def commonest_labels(shares: Floats, *, single_label: bool = False) -> Ints:
    """Choose the constant prediction with the best micro-F1 on the training rows."""
    order = np.argsort(-shares, kind="stable")
    f1 = shares[order].cumsum() / (np.arange(1, len(shares) + 1) + shares.sum())
    return order[: 1 if single_label else f1.argmax() + 1]


def _baseline_answers(shares: Floats, commonest: Ints, n_rows: int, as_shortlist: bool) -> Answers:
    """Make the baseline's answers, which are the same for every row."""
    one_row = shares[None], np.isin(np.arange(len(shares)), commonest)[None]
    return joined_answers([one_row], np.zeros(n_rows, np.intp), as_shortlist)


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _figures(values: dict[str, Floats]) -> Figures:
    return {metric: _defined(each[0]) for metric, each in values.items()}


def _intervals(values: dict[str, Floats]) -> Intervals:
    return {metric: interval(each) for metric, each in values.items()}


def _label_figures(scored: ScoredRows) -> list[LabelFigures]:
    found = per_label_decisions(
        Outcome(scored.Y, scored.scores, scored.predictions, DEFAULT_CONVENTION, scored.observed)
    )
    columns = (found[name].tolist() for name in ("support", "precision", "recall", "f1"))
    return [
        LabelFigures(support=int(n), precision=_defined(precision), recall=_defined(recall), f1=_defined(f1))
        for n, precision, recall, f1 in zip(*columns, strict=True)
    ]


def _confusions(scored: ScoredRows, names: Sequence[str]) -> list[Confusion]:
    missed, wrong = (sparse.csr_array(each, dtype=np.int64) for each in (scored.missed, scored.wrongly_set))
    pairs = sparse.coo_array(missed.T @ wrong)
    return [
        Confusion(true=names[pairs.row[at]], predicted=names[pairs.col[at]], rows=int(pairs.data[at]))
        for at in np.lexsort((pairs.col, pairs.row, -pairs.data))[:_MOST_CONFUSIONS]
    ]

"""Every metric's name, title and direction, and the scoring of one multi-label split."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from reliab_cli.arrays import Floats
from reliab_cli.errors import InputError, suggestion
from reliab_cli.evaluation.multilabel import Outcome


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    higher_is_better: bool
    task: str
    default: bool = True  # False: computed only on request
    measure: Callable[[Outcome], float] | None = None  # the other tasks' protocols compute their own


# In the order in which tables show them.
METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        Metric("one_error", "One-error", False, "multilabel", True, Outcome.one_error),
        Metric("coverage", "Coverage", False, "multilabel", True, Outcome.coverage),
        Metric("ranking_loss", "Ranking loss", False, "multilabel", True, Outcome.ranking_loss),
        Metric("average_precision", "Average precision", True, "multilabel", True, Outcome.average_precision),
        Metric("macro_f1", "Macro-F1", True, "multilabel", True, Outcome.macro_f1),
        Metric("micro_f1", "Micro-F1", True, "multilabel", True, Outcome.micro_f1),
        Metric("hamming_loss", "Hamming loss", False, "multilabel", False, Outcome.hamming_loss),
        Metric("subset_accuracy", "Subset accuracy", True, "multilabel", False, Outcome.subset_accuracy),
        Metric("example_f1", "Example F1", True, "multilabel", False, Outcome.example_f1),
        Metric("macro_auc", "Macro AUC", True, "multilabel", False, Outcome.macro_auc),
        Metric("micro_auc", "Micro AUC", True, "multilabel", False, Outcome.micro_auc),
        Metric("acc", "ACC", True, "multiview"),
        Metric("nmi", "NMI", True, "multiview"),
        Metric("kl", "KL divergence", False, "importance"),
    )
}


def metric_names(task: str) -> list[str]:
    return [metric.name for metric in METRICS.values() if metric.task == task]


def default_metrics(task: str) -> list[str]:
    return [name for name in metric_names(task) if METRICS[name].default]


def score_multilabel(
    Y: ArrayLike,
    scores: ArrayLike,
    predictions: ArrayLike,
    metrics: Iterable[str] | None = None,
    convention: str = "mulan",
) -> dict[str, float]:
    """The named metrics (default: the paper's six) from true labels, scores and predictions, each (n, q).

    A metric is NaN where it is undefined, as average precision is when no row has a label.
    """
    outcome = Outcome(Y, scores, predictions, convention)
    names = default_metrics("multilabel") if metrics is None else metrics
    return {name: _measure(name)(outcome) for name in names}


def score_labels(
    Y: ArrayLike, scores: ArrayLike, predictions: ArrayLike, convention: str = "mulan"
) -> dict[str, Floats]:
    """`support`, `precision`, `recall`, `f1` and `auc`, each with one value a label."""
    return Outcome(Y, scores, predictions, convention).per_label()


def _measure(name: str) -> Callable[[Outcome], float]:
    if name in METRICS and (measure := METRICS[name].measure):
        return measure
    raise InputError(f"Unknown multi-label metric {name!r}. {suggestion(name, metric_names('multilabel'))}")

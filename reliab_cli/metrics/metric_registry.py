"""The list of metrics, and the scoring of a multi-label split or of clusterings.

Every command imports this at its start, so a metric imports a heavy library inside its function.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from reliab_cli.metrics import contingency, multilabel
from reliab_cli.metrics.metric import Metric
from reliab_cli.metrics.outcome import DEFAULT_CONVENTION, Outcome
from reliab_cli.metrics.recovery import DISTRIBUTION_METRICS
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.errors import InputError, suggestion
from reliab_cli.utils.shortlist import Shortlist

# In the order in which tables show them.
METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        Metric("one_error", "One-error", False, "multilabel", multilabel.one_error, default=True),
        Metric("coverage", "Coverage", False, "multilabel", multilabel.coverage, default=True),
        Metric("ranking_loss", "Ranking loss", False, "multilabel", multilabel.ranking_loss, default=True),
        Metric(
            "average_precision", "Average precision", True, "multilabel", multilabel.average_precision, True
        ),
        Metric("macro_f1", "Macro-F1", True, "multilabel", multilabel.macro_f1, default=True),
        Metric("micro_f1", "Micro-F1", True, "multilabel", multilabel.micro_f1, default=True),
        Metric("hamming_loss", "Hamming loss", False, "multilabel", multilabel.hamming_loss),
        Metric("subset_accuracy", "Subset accuracy", True, "multilabel", multilabel.subset_accuracy),
        Metric("example_f1", "Example F1", True, "multilabel", multilabel.example_f1),
        Metric("macro_auc", "Macro AUC", True, "multilabel", multilabel.macro_auc),
        Metric("micro_auc", "Micro AUC", True, "multilabel", multilabel.micro_auc),
        Metric("mean_ap", "mAP", True, "multilabel", multilabel.mean_ap),
        Metric("acc", "ACC", True, "clustering", contingency.accuracy, default=True),
        Metric("nmi", "NMI", True, "clustering", contingency.nmi, default=True),
        Metric("ari", "ARI", True, "clustering", contingency.ari),
        Metric("purity", "Purity", True, "clustering", contingency.purity),
        *DISTRIBUTION_METRICS,
    )
}

# Each has a member for every K from 1, such as precision_at_3. Its function takes `k`.
METRICS_AT_K = (
    Metric("precision_at_K", "Precision@K", True, "multilabel", multilabel.precision_at),
    Metric("ndcg_at_K", "nDCG@K", True, "multilabel", multilabel.ndcg_at),
)

# With thousands of labels only the top of a ranking is of use, and a shortlist holds no more than that.
TOP_OF_RANKING = ("precision_at_1", "precision_at_3", "precision_at_5", "ndcg_at_3", "ndcg_at_5")


def find_metric(name: str) -> Metric | None:
    """Find a listed metric, or one of `METRICS_AT_K` at some K."""
    if name in METRICS:
        return METRICS[name]
    for at_k in METRICS_AT_K:
        if match := re.fullmatch(at_k.name.removesuffix("K") + "([1-9][0-9]{0,17})", name):
            title = at_k.title.removesuffix("K") + match[1]
            return replace(at_k, name=name, title=title, measure=partial(at_k.measure, k=int(match[1])))
    return None


def require_metric(family: str, name: str) -> Metric:
    metric = find_metric(name)
    if metric and metric.family == family:
        return metric
    k = next(iter(re.findall("[1-9][0-9]{0,8}", name)), "3")
    members = [at_k.name.removesuffix("K") + k for at_k in METRICS_AT_K if at_k.family == family]
    raise InputError(f"Unknown {family} metric {name!r}. {suggestion(name, metric_names(family) + members)}")


def metric_names(family: str) -> list[str]:
    """Name the family's listed metrics, without those at K."""
    return [metric.name for metric in METRICS.values() if metric.family == family]


def default_metrics(family: str) -> list[str]:
    return [name for name in metric_names(family) if METRICS[name].default]


def chosen_metrics(family: str, metrics: Iterable[str | Metric] | None) -> list[Metric]:
    """Look up those that are given by name. None stands for the family's default metrics."""
    asked = default_metrics(family) if metrics is None else metrics
    return [require_metric(family, metric) if isinstance(metric, str) else metric for metric in asked]


def score_multilabel(
    Y: ArrayLike,
    scores: ArrayLike | Shortlist,
    predictions: ArrayLike,
    metrics: Iterable[str | Metric] | None = None,
    convention: str = DEFAULT_CONVENTION,
    observed: ArrayLike | None = None,
) -> dict[str, float]:
    """Compute the metrics (by default the usual six) from true labels, scores and predictions, each (n, q).

    A metric is NaN where it is undefined, as average precision is when no row has a label.
    """
    outcome = Outcome(Y, scores, predictions, convention, observed)
    return {metric.name: metric.measure(outcome) for metric in chosen_metrics("multilabel", metrics)}


def score_labels(
    Y: ArrayLike,
    scores: ArrayLike | Shortlist,
    predictions: ArrayLike,
    convention: str = DEFAULT_CONVENTION,
    observed: ArrayLike | None = None,
) -> dict[str, Floats]:
    """Compute each label's `support`, `precision`, `recall`, `f1` and `auc`."""
    return multilabel.per_label(Outcome(Y, scores, predictions, convention, observed))


def score_clusterings(
    classes: Ints, clusterings: Ints, metrics: Iterable[str | Metric] | None = None
) -> dict[str, Floats]:
    """Compute the metrics (by default ACC and NMI) of clusterings (..., n) against the classes (n,)."""
    tables = [
        contingency.contingency_table(classes, clusters)
        for clusters in clusterings.reshape(-1, clusterings.shape[-1])
    ]
    return {
        metric.name: np.reshape([metric.measure(table) for table in tables], clusterings.shape[:-1])
        for metric in chosen_metrics("clustering", metrics)
    }

"""Refuse, before it starts, a method that cannot cope with thousands of labels."""

from typing import Any

from reliab_cli.datasets import limits
from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.estimators.multilabel.common.costs import DeclaresCost, estimate_cost
from reliab_cli.estimators.multilabel.common.unknown_labels import hides_only_whole_rows
from reliab_cli.model_selection.label_noise import TrainingLabels
from reliab_cli.utils.arrays import Matrix
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.memory import memory_limit

_BYTES_PER_CELL = 24  # the labels that we hand to any method, and the scores that it hands back
_LONG_SECONDS = 120


def takes_sparse_labels(estimator: Any, labels: TrainingLabels) -> bool:
    is_able = getattr(estimator, "_takes_sparse_labels", False) is True
    return is_able and hides_only_whole_rows(labels.observed)


def check_feasible(
    method: str, estimator: Any, data: MultiLabelData, X: Matrix, labels: TrainingLabels, remedy: str = ""
) -> str:
    """Raise InputError if one fit to these rows would exceed the memory, or the limit on its time.

    Return advice if the fit is allowed but long, and otherwise "". The time of a user's own method is
    unknown, so only the memory of its dense labels counts. remedy: what to advise in place of auto.
    """
    if not data.has_many_labels or takes_sparse_labels(estimator, labels):
        return ""
    n_rows, n_labels = labels.Y.shape
    seconds, memory = 0.0, float(_BYTES_PER_CELL * n_rows * n_labels)
    if isinstance(estimator, DeclaresCost):
        estimator._validate_params()  # type: ignore[attr-defined]
        own_cost = getattr(estimator, "_members_cost", None)
        seconds, memory, _ = estimate_cost(estimator, X, labels.Y, own_cost)
    most_memory, most_seconds = limits.FIT_BYTES.value or memory_limit(), limits.FIT_SECONDS.value
    if not remedy:
        remedy = "Use auto" + " without the partly known rows" * (not hides_only_whole_rows(labels.observed))
    if memory > most_memory:
        cause, limit = f"only {_gibibytes(most_memory)} can be had", limits.FIT_BYTES
    elif seconds > most_seconds:
        cause, limit = f"the limit is {_duration(most_seconds)}", limits.FIT_SECONDS
    else:
        advice = f"with so many labels, each fit takes about {_duration(seconds)}. {remedy} to save time."
        return advice if seconds > _LONG_SECONDS else ""
    estimate = _gibibytes(memory) + (f" and {_duration(seconds)}" if seconds else "")
    raise InputError(
        f"{method} cannot cope with the {n_labels:,} labels of {data.name}: one fit would take about "
        f"{estimate}, but {cause}. {remedy}, or leave out rare labels with --min-label-count. To try it all "
        f"the same, set the environment variable {limit.variable} higher."
    )


def _gibibytes(n_bytes: float) -> str:
    return f"{n_bytes / 2**30:,.1f} GiB"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} CPU seconds"
    return f"{seconds / 60:.0f} CPU minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} CPU hours"

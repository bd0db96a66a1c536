"""A metric's record: its names, its direction and its function."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    """A metric of one `family`, which a task names. The family decides what `measure` takes.

    "multilabel": an `Outcome`. "clustering": a contingency table. "distribution": a `Recovery`.
    """

    name: str
    title: str
    higher_is_better: bool
    family: str
    measure: Callable[..., float]
    default: bool = False  # False: computed only on request

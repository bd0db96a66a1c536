"""What is known of a metric: its names, its direction and its function."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    """`measure` takes a split's `Outcome`, a contingency table, or true and recovered degrees, by task."""

    name: str
    title: str
    higher_is_better: bool
    task: str
    measure: Callable[..., float]
    default: bool = False  # False: computed only on request

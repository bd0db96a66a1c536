"""What is known of a metric: its names, its direction and its function."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    """`measure` takes a split's `Outcome`, a contingency table, or true and recovered degrees, by family."""

    name: str
    title: str
    higher_is_better: bool
    family: str
    measure: Callable[..., float]
    default: bool = False  # False: computed only on request

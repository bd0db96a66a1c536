"""Differences of two methods' scores, as every test of a pair takes them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from reliab_cli.utils.arrays import Floats

DIGITS = 12  # scores that agree this far differ by the noise of floating point only
_BEYOND_ALL = 1e100  # stands for an infinite difference, and can still be added and squared

Zeros: TypeAlias = Literal["drop", "split"]


@dataclass(frozen=True)
class ZeroRule:
    """What Wilcoxon's test does with differences of zero."""

    ranked: Callable[[int], int]  # how many of them are ranked; each side gets half of their ranks
    note: str


ZERO_RULES: dict[Zeros, ZeroRule] = {
    "drop": ZeroRule(lambda _: 0, "Data sets on which the two methods score the same are dropped."),
    "split": ZeroRule(
        lambda count: count - count % 2,
        "The ranks of data sets on which the two methods score the same are split evenly (Demšar, 2006).",
    ),
}


def differences_of(first: Floats, second: Floats) -> tuple[Floats, float]:
    """Subtract `second` from `first`, and round away floating-point noise. Equal infinities differ by 0.

    Returns the differences and their unit, a power of ten.
    """
    sizes = np.abs([first, second])
    unit = 10.0 ** math.ceil(math.log10(sizes[np.isfinite(sizes)].max(initial=0) or 1.0))
    differences = np.subtract(first, second, out=np.zeros(len(first)), where=first != second) / unit
    return np.round(differences.clip(-_BEYOND_ALL, _BEYOND_ALL), DIGITS), unit

"""Tests of two methods on one data set, over the splits that both were scored on."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from reliab_cli.stats.differences import DIGITS, differences_of
from reliab_cli.utils.errors import InputError, suggestion

TOO_FEW_SPLITS = "too few splits"


@dataclass(frozen=True)
class TTest:
    title: str
    corrects_overlap: bool  # training sets overlap, so the splits' scores vary less than independent ones


PAIRED_TESTS = {
    "paired-t": TTest("paired t-test", corrects_overlap=False),
    "corrected-t": TTest("corrected resampled t-test (Nadeau and Bengio)", corrects_overlap=True),
}


@dataclass(frozen=True)
class PairedResult:
    statistic: float  # t of first − second, whichever direction is better
    p_value: float  # two-sided
    outcome: str  # for the first method: "win", "tie", "loss" or TOO_FEW_SPLITS
    n_splits: int


def paired_test(
    first: ArrayLike,
    second: ArrayLike,
    kind: str,
    higher_is_better: bool,
    alpha: float = 0.05,
    test_to_train: float | None = None,
) -> PairedResult:
    """Test two methods' scores on the same splits. A split where either is NaN is left out.

    t = mean / sqrt(variance · (1 / n + r)), with n − 1 degrees of freedom. r is 0, or in the corrected test
    `test_to_train`, a split's test rows over its training rows. Differences that are all the same give
    t = 0 if they are zero, and otherwise an infinite t.
    """
    from scipy.special import stdtr

    overlap = _overlap(kind, test_to_train)
    scores = np.array([first, second], dtype=np.float64)
    differences, _ = differences_of(*scores[:, ~np.isnan(scores).any(axis=0)])
    n = len(differences)
    if n < 2:
        return PairedResult(math.nan, math.nan, TOO_FEW_SPLITS, n)
    mean = float(differences.mean())
    if np.ptp(differences) > 1.5 * 10.0**-DIGITS:  # rounding can part equal differences by one last digit
        statistic = mean / math.sqrt(differences.var(ddof=1) * (1 / n + overlap))
    else:
        statistic = math.copysign(math.inf, mean) if differences.all() else 0.0
    p_value = float(2 * stdtr(n - 1, -abs(statistic)))
    lead = statistic if higher_is_better else -statistic
    return PairedResult(statistic, p_value, win_tie_loss(lead, p_value, alpha), n)


def win_tie_loss(lead: float, p_value: float, alpha: float) -> str:
    return "tie" if p_value > alpha else "win" if lead > 0 else "loss"


def _overlap(kind: str, test_to_train: float | None) -> float:
    if kind not in PAIRED_TESTS:
        raise InputError(f"Unknown paired test {kind!r}. {suggestion(kind, PAIRED_TESTS)}")
    if not PAIRED_TESTS[kind].corrects_overlap:
        return 0.0
    if test_to_train is None or not 0 < test_to_train < math.inf:
        raise InputError(
            f"{kind} needs splits into training and test rows, which these scores lack. Use paired-t."
        )
    return test_to_train

"""Minimising sums of norms by reweighting: √s lies below its tangent, s / (2√s₀) plus a constant."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from reliab_cli.utils.arrays import Floats

SMOOTHING = 1e-12  # under every root, in the objectives too, so that the tangent at zero is finite
EPSILON = 2.0**-52  # in its place where a method's published code has it; the choice reorders features


class Round(NamedTuple):
    """Where a method stands after one round."""

    matrix: Floats  # P or W, (d, c)
    view_weights: Floats  # (m,), summing to 1
    objective: float

    def scores(self) -> Floats:
        return np.linalg.norm(self.matrix, axis=1)


def row_norms(matrix: Floats, smoothing: float = SMOOTHING) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", matrix, matrix) + smoothing)


def settle(
    rounds: Iterator[Round], max_iter: int, tol: float | None, absolute: float = 0.0
) -> tuple[Round, Floats]:
    """The last round and every round's objective.

    Stops once that changes by a share of `tol` or less, or by `absolute` or less; never early without `tol`.
    """
    history: list[float] = []
    for last in islice(rounds, max_iter):
        history.append(last.objective)
        if tol is None or len(history) < 2:
            continue
        if abs(history[-2] - history[-1]) <= max(tol * abs(history[-2]), absolute):
            break
    return last, np.array(history)


def joint_history(histories: Sequence[Floats]) -> Floats:
    """The sum of separate fits' objectives. One that stopped early stays at its last value."""
    length = max(map(len, histories))
    return np.sum([np.pad(history, (0, length - len(history)), "edge") for history in histories], axis=0)

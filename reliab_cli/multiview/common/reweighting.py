"""Minimising sums of norms by reweighting: √s lies below its tangent, s / (2√s₀) plus a constant."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from reliab_cli.arrays import Floats

SMOOTHING = 1e-12  # under every root, in the objectives too, so that the tangent at zero is finite


class Round(NamedTuple):
    """Where a method stands after one round."""

    matrix: Floats  # P or W, (d, c)
    view_weights: Floats  # (m,), summing to 1
    objective: float

    def scores(self) -> Floats:
        return np.linalg.norm(self.matrix, axis=1)


def row_norms(matrix: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", matrix, matrix) + SMOOTHING)


def settle(rounds: Iterator[Round], max_iter: int, tol: float) -> tuple[Round, Floats]:
    """The last round and every round's objective, stopping once it changes by a share of `tol` or less."""
    history: list[float] = []
    for last in islice(rounds, max_iter):
        history.append(last.objective)
        if len(history) > 1 and abs(history[-2] - history[-1]) <= tol * abs(history[-2]):
            break
    return last, np.array(history)

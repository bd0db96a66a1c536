"""Minimising sums of norms by reweighting: √s lies below its tangent, s / (2√s₀) plus a constant."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from reliab_cli.utils.arrays import Floats

SMOOTHING = 1e-12  # under every root, in the objectives too, so that the tangent at zero is finite
EPSILON = 2.0**-52  # replaces SMOOTHING where a method's published code has it; the choice reorders features


class Iteration(NamedTuple):
    """A method's state after one iteration."""

    matrix: Floats  # P or W, (d, c)
    view_weights: Floats  # (m,), summing to 1
    objective: float

    def scores(self) -> Floats:
        return np.linalg.norm(self.matrix, axis=1)


def row_norms(matrix: Floats, smoothing: float = SMOOTHING) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", matrix, matrix) + smoothing)


def run_to_convergence(
    iterations: Iterator[Iteration], max_iter: int, tol: float | None, absolute: float = 0.0
) -> tuple[Iteration, Floats]:
    """Iterate, and return the last iteration and the history of the objective.

    It stops once the objective's relative change is at most `tol`, or its change at most `absolute`.
    Without `tol`, all `max_iter` iterations are run.
    """
    history: list[float] = []
    for last in islice(iterations, max_iter):
        history.append(last.objective)
        if tol is None or len(history) < 2:
            continue
        if abs(history[-2] - history[-1]) <= max(tol * abs(history[-2]), absolute):
            break
    return last, np.array(history)


def joint_history(histories: Sequence[Floats]) -> Floats:
    """Sum the objectives of separate fits. One that stopped early stays at its last value."""
    length = max(map(len, histories))
    return np.sum([np.pad(history, (0, length - len(history)), "edge") for history in histories], axis=0)

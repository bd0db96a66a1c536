"""LIFT's linear SVM, for many rows of few dense features, and Platt's sigmoid for its margins.

The SVM is kept for speed. On LIFT's strongly correlated distances it is 6 times as fast as scikit-learn's
`SVC` with 500 rows and 13 times with 2,000, and over 60 times as fast as `LinearSVC` with the hinge loss
(`benchmarks/solvers.py --only svm`).
"""

import numpy as np
from scipy.linalg.lapack import dpotrf
from scipy.special import expit

from reliab_cli.numerics.jit import kernel, lean_kernel
from reliab_cli.numerics.vectors import add_scaled, dot
from reliab_cli.utils.arrays import Bools, Floats

_TOLERANCE, _MOST_STEPS, _JITTER = 1e-5, 100, 1e-12
# A row's multiplier α, its room C − α, and how far its margin lies above and below 1. All stay positive.
_ALPHA, _ROOM, _SURPLUS, _SHORTFALL = range(4)


def fit_svm(features: Floats, y: Bools, C: float) -> Floats:
    """Minimise ½‖w‖² + C·Σ max(0, 1 − y(xw + b)), with y as ±1. Returns w and then b; y has both classes.

    This is Mehrotra's interior-point method, on the normal equations. It takes some fifteen steps of
    O(nd²) each, however correlated the features are.
    """
    (n_rows, n_features), centre = features.shape, features.mean(axis=0)
    signed = np.ones((n_features + 1, n_rows))
    np.subtract(features.T, centre[:, None], out=signed[:-1])
    signed *= np.where(y, 1.0, -1.0)
    # The classes' multipliers start with equal sums, as the optimum has them.
    sizes = np.where(y, y.sum(), n_rows - y.sum())
    alpha = C / 2 * sizes.min() / sizes
    state = np.array([alpha, C - alpha, np.ones(n_rows), np.ones(n_rows)])
    point, stiffness, scaled = np.zeros(n_features + 1), np.empty(n_rows), np.empty_like(signed)
    infeasibility = 1.0
    for _ in range(_MOST_STEPS):
        _weigh(signed, state, stiffness, scaled)
        normal = scaled @ scaled.T
        _add_penalty(normal)
        factor, failed = dpotrf(normal.T, clean=False, overwrite_a=True)
        if failed:  # rounding has ended the progress
            break
        step, gap = _take_step(signed, factor.T, stiffness, state, point)
        infeasibility *= 1 - step
        if max(gap, infeasibility) < _TOLERANCE:
            break
    point[-1] -= centre @ point[:-1]
    return point


@lean_kernel
def _weigh(signed: Floats, state: Floats, stiffness: Floats, scaled: Floats) -> None:
    """Compute each row's weight in the normal equations, and scale the rows by its root."""
    roots = scaled[-1]
    for i in range(len(stiffness)):
        stiffness[i] = 1 / (state[_SHORTFALL, i] / state[_ROOM, i] + state[_SURPLUS, i] / state[_ALPHA, i])
        roots[i] = np.sqrt(stiffness[i])
    for j in range(len(signed)):  # the roots' own row comes last
        source, target = signed[j], scaled[j]
        for i in range(len(roots)):
            target[i] = source[i] * roots[i]


@lean_kernel
def _add_penalty(normal: Floats) -> None:
    """Add the penalty of ½‖w‖², and a jitter, to the diagonal."""
    for j in range(len(normal)):
        normal[j, j] += _JITTER * normal[j, j] + (j < len(normal) - 1)


@lean_kernel
def _solve(lower: Floats, x: Floats) -> None:
    """Overwrite x with (LLᵀ)⁻¹x."""
    for j in range(len(x)):
        x[j] = (x[j] - dot(x[:j], lower[j, :j])) / lower[j, j]
    for j in range(len(x) - 1, -1, -1):
        x[j] /= lower[j, j]
        add_scaled(x[:j], -x[j], lower[j, :j])


@kernel
def _take_step(
    signed: Floats, lower: Floats, stiffness: Floats, state: Floats, point: Floats
) -> tuple[float, float]:
    """Move `state` and `point`. Returns the step's length, and the relative duality gap."""
    n = len(stiffness)
    alpha, room, surplus, shortfall = state[_ALPHA], state[_ROOM], state[_SURPLUS], state[_SHORTFALL]
    margins, pull, change, move = np.zeros(n), np.empty(n), np.zeros((4, n)), np.empty(len(point))
    d_alpha, d_room, d_surplus, d_shortfall = (
        change[_ALPHA],
        change[_ROOM],
        change[_SURPLUS],
        change[_SHORTFALL],
    )
    for j in range(len(point)):
        add_scaled(margins, point[j], signed[j])
    gap, target, step = dot(alpha, surplus) + dot(room, shortfall), 0.0, 1.0
    for _ in range(2):  # the predictor, which aims at a gap of 0, and then its corrector
        for i in range(n):
            d_surplus[i] = (target - d_alpha[i] * d_surplus[i]) / alpha[i] - surplus[i]
            d_shortfall[i] = (target - d_room[i] * d_shortfall[i]) / room[i] - shortfall[i]
            d_alpha[i] = 1 - margins[i] + surplus[i] + d_surplus[i] - shortfall[i] - d_shortfall[i]
            pull[i] = alpha[i] + stiffness[i] * d_alpha[i]
        for j in range(len(point)):
            move[j] = dot(signed[j], pull) - point[j] * (j < len(point) - 1)
        _solve(lower, move)
        for j in range(len(point)):
            add_scaled(d_alpha, -move[j], signed[j])
        for i in range(n):
            d_alpha[i] *= stiffness[i]
            d_room[i] = -d_alpha[i]
            d_surplus[i] -= surplus[i] * d_alpha[i] / alpha[i]
            d_shortfall[i] += shortfall[i] * d_alpha[i] / room[i]
        step = _longest_step(state.ravel(), change.ravel())
        linear = (
            dot(alpha, d_surplus) + dot(d_alpha, surplus) + dot(room, d_shortfall) + dot(d_room, shortfall)
        )
        reached = gap + step * (linear + step * (dot(d_alpha, d_surplus) + dot(d_room, d_shortfall)))
        target = (reached / gap) ** 3 * gap / (2 * n)
    add_scaled(state.ravel(), step, change.ravel())
    add_scaled(point, step, move)
    return step, reached / (alpha.sum() / 2)


@lean_kernel
def _longest_step(values: Floats, changes: Floats) -> float:
    """Find the longest step, up to 1, that stops a little short of where a value would reach 0."""
    step = 1 / 0.995
    for i in range(len(values)):
        if values[i] + step * changes[i] < 0:
            step = -values[i] / changes[i]
    return 0.995 * step


def fit_sigmoid(margins: Floats, y: Bools) -> tuple[float, float]:
    """Fit the slope and the intercept of the logit, by Newton's method as in LIBSVM."""
    n_true, n_false = y.sum(), (~y).sum()
    targets = np.where(y, (n_true + 1) / (n_true + 2), 1 / (n_false + 2))
    columns = np.array([margins, np.ones(len(y))])

    def loss(point: Floats) -> float:
        logits = point @ columns
        return float(np.logaddexp(0, logits).sum() - targets @ logits)

    point = np.array([0, np.log((n_true + 1) / (n_false + 1))])
    value = loss(point)
    for _ in range(100):
        probabilities = expit(point @ columns)
        gradient = columns @ (probabilities - targets)
        if np.abs(gradient).max() < 1e-5:
            break
        hessian = columns * (probabilities * (1 - probabilities)) @ columns.T
        direction, step = -np.linalg.solve(hessian + 1e-12 * np.eye(2), gradient), 1.0
        while step >= 1e-10 and not (trial := loss(point + step * direction)) < value + 1e-4 * step * (
            gradient @ direction
        ):
            step /= 2
        if step < 1e-10:
            break
        point, value = point + step * direction, trial
    return point[0], point[1]

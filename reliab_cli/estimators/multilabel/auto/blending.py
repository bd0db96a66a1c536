"""From the members' held-out scores to one calibrated probability. All labels share the few parameters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit, logit

from reliab_cli.estimators.multilabel.common.unknown_labels import training_entries
from reliab_cli.metrics.multilabel import micro_f1
from reliab_cli.metrics.outcome import Outcome
from reliab_cli.model_selection.thresholds import learn_thresholds
from reliab_cli.utils.arrays import Bools, Floats, Ints

_MOST_CELLS = 30_000  # of the true ones, and of the false ones
_EVENNESS = 10.0  # the pull to equal weights; it counts as the errors on this many true labels
_LEAST_WEIGHT = 0.05  # a lesser member is not worth its time and its room in the file
_NEARLY_CERTAIN = 1e-9
_UNCHANGED = np.array([1.0, 0.0, 0.0, 0.0])


class Blend(NamedTuple):
    """How the members' calibrated probabilities become one probability, and then a decision."""

    weights: Floats
    correction: Floats  # the coefficients of `blend_terms`
    thresholds: Floats

    def probabilities(self, of_members: Sequence[Floats], log_odds: Floats) -> Floats:
        """Combine the members' probabilities, each (n, q), given how common the labels are."""
        return calibrated(blend_terms(np.tensordot(self.weights, of_members, 1), log_odds), self.correction)


def fit_blend(
    of_members: Sequence[Floats], log_odds: Floats, Y: Bools, known: Bools | None, cut: str
) -> Blend:
    """Fit the weights, the correction and the thresholds to the members' held-out probabilities."""
    weights = fit_weights(of_members, Y, known)
    terms = blend_terms(np.tensordot(weights, of_members, 1), log_odds)
    correction = fit_correction(terms, Y, known)
    probabilities = calibrated(terms, correction)
    thresholds = learn_thresholds(probabilities, Y, cut, known)
    if cut == "micro_f1" and Y.any():
        # For calibrated scores the best threshold is half the best F1, and that estimate is the steadier.
        thresholds[:] = micro_f1(Outcome(Y, probabilities, probabilities > thresholds, "mulan", known)) / 2
    return Blend(weights, correction, thresholds)


def margin_terms(scores: Floats) -> list[Floats]:
    """For a regression on 0/1 labels, whose small scores differ more in their odds than its large ones."""
    return [scores, np.arcsinh(scores / 0.05)]


def probability_terms(scores: Floats, floor: float = 1e-4) -> list[Floats]:
    """Those of beta calibration. The floor keeps a score of 0 or 1 from counting as certain."""
    return [np.log(scores + floor), -np.log(1 - scores + floor)]


def vote_terms(scores: Floats) -> list[Floats]:
    return probability_terms(scores, floor=0.003)


def fit_calibration(terms: Sequence[Floats], Y: Bools, known: Bools | None = None) -> tuple[Floats, float]:
    """The terms' coefficients and the intercept, and their log loss. The curve never falls."""
    cells, counts = _sample(Y, known)
    columns = np.column_stack([*(term.ravel()[cells] for term in terms), np.ones(len(cells))])
    used = np.ones(len(terms) + 1, np.bool_)
    while True:
        coefficients = np.zeros(len(used))
        coefficients[used], loss = _logistic(
            columns[:, used], Y.ravel()[cells], counts, coefficients[used], 0.01
        )
        if coefficients[:-1].min() >= 0:
            return coefficients, loss
        used[coefficients[:-1].argmin()] = False


def calibrated(terms: Sequence[Floats], coefficients: Floats) -> Floats:
    return expit(sum(map(np.multiply, terms, coefficients[:-1])) + coefficients[-1])


def fit_weights(probabilities: Sequence[Floats], Y: Bools, known: Bools | None = None) -> Floats:
    """Weights from 0 that sum to 1, for the least squared error of the weighted mean."""
    errors = np.stack([(each - Y).ravel() if known is None else (each - Y)[known] for each in probabilities])
    products = errors @ errors.T
    products *= Y.sum() / max(products.diagonal().mean(), np.finfo(np.float32).tiny)
    # Where wᵀPw is least on the simplex, w is a multiple of the v ≥ 0 that minimises vᵀPv − 2·Σv.
    factor = linalg.cholesky(products + _EVENNESS * np.eye(len(products)))
    weights = optimize.nnls(factor, linalg.solve_triangular(factor, np.ones(len(factor)), trans="T"))[0]
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    return weights / weights.sum()


def label_log_odds(Y: Bools, known: Bools | None) -> Floats:
    """Estimate the log odds of each label among its known rows."""
    return logit((Y.sum(axis=0) + 0.5) / (training_entries(Y, known).sum(axis=0) + 1))


def blend_terms(mean: Floats, log_odds: Floats) -> list[Floats]:
    """The weighted mean's logit, how many labels it expects in the row, and how common the label is."""
    expected = np.log(mean.sum(axis=1, keepdims=True) + _NEARLY_CERTAIN)
    return list(
        np.broadcast_arrays(logit(mean.clip(_NEARLY_CERTAIN, 1 - _NEARLY_CERTAIN)), expected, log_odds)
    )


def fit_correction(terms: Sequence[Floats], Y: Bools, known: Bools | None) -> Floats:
    """The coefficients of `blend_terms`. With few rows they stay near those that change nothing."""
    cells, counts = _sample(Y, known)
    columns = np.column_stack([*(term.ravel()[cells] for term in terms), np.ones(len(cells))])
    return _logistic(columns, Y.ravel()[cells], counts, _UNCHANGED, 1.0)[0]


def _sample(Y: Bools, known: Bools | None) -> tuple[Ints, Floats]:
    """Some true and some false cells, and how many each stands for."""
    random, cells, counts = np.random.RandomState(0), [], []
    for kind in (np.flatnonzero(Y), np.flatnonzero(~Y if known is None else ~Y & known)):
        cells.append(kind if len(kind) <= _MOST_CELLS else kind[random.randint(len(kind), size=_MOST_CELLS)])
        counts.append(np.full(len(cells[-1]), max(1, len(kind) / _MOST_CELLS)))
    return np.concatenate(cells), np.concatenate(counts)


def _logistic(
    columns: Floats, y: Bools, counts: Floats, centre: Floats, ridge: float
) -> tuple[Floats, float]:
    """Minimise Σ counts · log loss + ridge / 2 · ‖w − centre‖², by Newton's method.

    scikit-learn's model can neither pull to a centre nor take a single class.
    """

    def objective(w: Floats) -> float:
        logits = columns @ w
        return float(counts @ (np.logaddexp(0, logits) - y * logits) + ridge / 2 * ((w - centre) ** 2).sum())

    w, loss = centre, objective(centre)
    for _ in range(50):
        p = expit(columns @ w)
        gradient = columns.T @ (counts * (p - y)) + ridge * (w - centre)
        step = np.linalg.solve(
            (columns.T * (counts * p * (1 - p))) @ columns + ridge * np.eye(len(w)), gradient
        )
        if step @ gradient < 1e-7 * (1 + loss):
            break
        while (lower := objective(w - step)) > loss:
            step /= 2
        w, loss = w - step, lower
    return w, loss

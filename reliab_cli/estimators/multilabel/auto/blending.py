"""Turn the members' held-out scores into one calibrated probability. All labels share the parameters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit, logit

from reliab_cli.estimators.multilabel.common.unknown_labels import training_entries
from reliab_cli.metrics.multilabel import micro_f1
from reliab_cli.metrics.outcome import Outcome
from reliab_cli.model_selection.thresholds import learn_thresholds
from reliab_cli.utils.arrays import Bools, Floats, Ints, LabelTable

_MOST_ENTRIES = 30_000  # of the true ones, and of the false ones
_EVENNESS = 10.0  # the pull to equal weights; it counts as the errors on this many true labels
_LEAST_WEIGHT = 0.05  # a lesser member is not worth its time and its room in the file
_NEARLY_CERTAIN = 1e-9


class Blend(NamedTuple):
    """How the members' calibrated probabilities become one probability, and then a decision."""

    weights: Floats
    correction: Floats  # the coefficients of `blend_terms`
    thresholds: Floats

    def probabilities(self, of_members: Sequence[Floats], priors: Sequence[Floats]) -> Floats:
        """Combine the members' probabilities, each (n, q), given the priors of `blend_terms`."""
        return calibrated(blend_terms(np.tensordot(self.weights, of_members, 1), priors), self.correction)


def fit_blend(
    of_members: Sequence[Floats], priors: Sequence[Floats], Y: Bools, known: Bools | None, cut: str
) -> Blend:
    """Fit the weights, the correction and the thresholds to the members' held-out probabilities."""
    weights = fit_weights(of_members, Y, known)
    terms = blend_terms(np.tensordot(weights, of_members, 1), priors)
    correction = fit_correction(terms, Y, known)
    probabilities = calibrated(terms, correction)
    thresholds = learn_thresholds(probabilities, Y, cut, known)
    if cut == "micro_f1" and Y.any():
        # For calibrated scores the best threshold is half the best F1, and that estimate is the steadier.
        thresholds[:] = micro_f1(Outcome(Y, probabilities, probabilities > thresholds, "mulan", known)) / 2
    return Blend(weights, correction, thresholds)


def margin_terms(scores: Floats) -> list[Floats]:
    """Make the calibration's terms for a regression on 0/1 labels.

    Its small scores differ more in their odds than its large ones, which the second term allows for.
    """
    return [scores, np.arcsinh(scores / 0.05)]


def probability_terms(scores: Floats, floor: float = 1e-4) -> list[Floats]:
    """Make the terms of beta calibration. The floor keeps a score of 0 or 1 from counting as certain."""
    return [np.log(scores + floor), -np.log(1 - scores + floor)]


def vote_terms(scores: Floats) -> list[Floats]:
    """Make the terms of beta calibration for a forest, whose votes are often exactly 0 or 1."""
    return probability_terms(scores, floor=0.003)


def fit_calibration(terms: Sequence[Floats], Y: Bools, known: Bools | None = None) -> tuple[Floats, float]:
    """Fit a logistic curve that never falls. Return its coefficients, intercept last, and its log loss."""
    entries, counts = _sample(Y, known)
    columns = np.column_stack([*(term.ravel()[entries] for term in terms), np.ones(len(entries))])
    used = np.ones(len(terms) + 1, np.bool_)
    while True:
        coefficients = np.zeros(len(used))
        coefficients[used], loss = fit_logistic(
            columns[:, used], Y.ravel()[entries], counts, coefficients[used], 0.01
        )
        if coefficients[:-1].min() >= 0:
            return coefficients, loss
        used[coefficients[:-1].argmin()] = False


def calibrated(terms: Sequence[Floats], coefficients: Floats) -> Floats:
    """Apply a logistic curve to its terms."""
    return expit(sum(map(np.multiply, terms, coefficients[:-1])) + coefficients[-1])


def fit_weights(probabilities: Sequence[Floats], Y: Bools, known: Bools | None = None) -> Floats:
    """Find the non-negative weights, summing to 1, whose mean probability has the least squared error."""
    errors = np.stack([(each - Y).ravel() if known is None else (each - Y)[known] for each in probabilities])
    products = errors @ errors.T
    products *= Y.sum() / max(products.diagonal().mean(), np.finfo(np.float32).tiny)
    # Where wᵀPw is least on the simplex, w is a multiple of the v ≥ 0 that minimises vᵀPv − 2·Σv.
    factor = linalg.cholesky(products + _EVENNESS * np.eye(len(products)))
    weights = optimize.nnls(factor, linalg.solve_triangular(factor, np.ones(len(factor)), trans="T"))[0]
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    return weights / weights.sum()


def label_log_odds(Y: LabelTable, known: Bools | None) -> Floats:
    """Estimate the log odds of each label among its known rows."""
    n_known = Y.shape[0] if known is None else training_entries(Y, known).sum(axis=0)
    return logit((Y.sum(axis=0) + 0.5) / (n_known + 1))


def blend_terms(mean: Floats, priors: Sequence[Floats]) -> list[Floats]:
    """Make the correction's terms: the mean's logit, its expected label count, and the priors.

    The priors are the label's log odds and, with text, how well the text matches the label's name.
    """
    expected = np.log(mean.sum(axis=1, keepdims=True) + _NEARLY_CERTAIN)
    return list(
        np.broadcast_arrays(logit(mean.clip(_NEARLY_CERTAIN, 1 - _NEARLY_CERTAIN)), expected, *priors)
    )


def fit_correction(terms: Sequence[Floats], Y: Bools, known: Bools | None) -> Floats:
    """Fit the coefficients of `blend_terms`. With few rows they stay near those that change nothing."""
    entries, counts = _sample(Y, known)
    columns = np.column_stack([*(term.ravel()[entries] for term in terms), np.ones(len(entries))])
    unchanged = np.eye(columns.shape[1])[0]
    return fit_logistic(columns, Y.ravel()[entries], counts, unchanged, 1.0)[0]


def _sample(Y: Bools, known: Bools | None) -> tuple[Ints, Floats]:
    """Sample the known true and false entries. Return their flat positions, and how many each stands for."""
    random, entries, counts = np.random.RandomState(0), [], []
    for kind in (np.flatnonzero(Y), np.flatnonzero(~Y if known is None else ~Y & known)):
        entries.append(
            kind if len(kind) <= _MOST_ENTRIES else kind[random.randint(len(kind), size=_MOST_ENTRIES)]
        )
        counts.append(np.full(len(entries[-1]), max(1, len(kind) / _MOST_ENTRIES)))
    return np.concatenate(entries), np.concatenate(counts)


def fit_logistic(
    columns: Floats, y: Bools, counts: Floats, centre: Floats, ridge: float
) -> tuple[Floats, float]:
    """Minimise Σ counts · log loss + ridge / 2 · ‖w − centre‖², by Newton's method.

    scikit-learn's model can neither pull to a centre nor take a single class.
    """

    def objective(w: Floats) -> float:
        logits = columns @ w
        losses = np.log1p(np.exp(-np.abs(logits))) + np.maximum(logits, 0) - y * logits  # logaddexp is slower
        return float(counts @ losses + ridge / 2 * ((w - centre) ** 2).sum())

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

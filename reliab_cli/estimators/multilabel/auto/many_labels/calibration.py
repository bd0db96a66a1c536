"""Learn from held-out rows how to turn the candidates' terms into probabilities, and those into decisions."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.estimators.multilabel.auto.blending import fit_logistic
from reliab_cli.estimators.multilabel.auto.many_labels.shortlister import (
    MEMBER_TERMS,
    Candidates,
    curve_terms,
)
from reliab_cli.model_selection.thresholds import PRIOR_ROWS
from reliab_cli.numerics.label_tables import count_true
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.shortlist import Shortlist

# Coefficients that suit most data. A few held-out rows move them little.
_USUAL_COEFFICIENTS = np.array([0.5, 0.8, 1.2, -1.0, 1.0, 0.0, -0.1, -0.3, -0.1, 0.0, 3.0])
_STRAIGHT = np.array([1.0] * 7 + [0.0])
_PULL, _LEAST_SLOPE = 2.0, 0.05
_MOST_FALSE = 100_000
_THRESHOLDS = np.geomspace(0.02, 0.95, 80)  # a less likely label is not worth predicting, whatever F1 says
_USUAL_THRESHOLD = 0.2


class Calibration(NamedTuple):
    correction: Floats
    thresholds: Floats


def calibrate(candidates: Candidates | None, Y: sparse.csr_array, cut: str) -> Calibration:
    """Fit the coefficients and the thresholds to held-out rows, whose labels are Y."""
    usual = Calibration(np.append(_USUAL_COEFFICIENTS, _STRAIGHT), np.full(Y.shape[1], _USUAL_THRESHOLD))
    if candidates is None or not Y.nnz:
        return usual
    truth = Y[np.arange(Y.shape[0])[:, None], candidates.labels].toarray()
    true, false = (np.flatnonzero(each & candidates.possible) for each in (truth, ~truth))
    sampled = np.random.default_rng(0).permutation(false)[:_MOST_FALSE]
    entries = np.append(true, np.sort(sampled))
    counts = np.append(np.ones(len(true)), np.full(len(sampled), len(false) / max(1, len(sampled))))
    terms = candidates.terms.reshape(len(candidates.terms), -1)[:, entries].T.astype(np.float64)
    y = truth.ravel()[entries]
    coefficients = fit_logistic(terms, y, counts, _USUAL_COEFFICIENTS, _PULL)[0]
    curve = fit_logistic(np.column_stack(curve_terms(terms @ coefficients)), y, counts, _STRAIGHT, _PULL)[0]
    correction = np.concatenate([coefficients, curve[:-1].clip(min=_LEAST_SLOPE), curve[-1:]])
    return Calibration(correction, _thresholds(candidates.shortlist(correction, usual.thresholds), Y, cut))


def _thresholds(best: Shortlist, Y: sparse.csr_array, cut: str) -> Floats:
    """Choose the thresholds as `auto` does from whole tables. A true label off its row's list is missed."""
    truth, n_true = best.lookup(Y), count_true(Y, axis=0)
    n_passed = np.searchsorted(_THRESHOLDS, best.scores)
    listed, owners = np.unique(best.labels, return_inverse=True) if cut == "macro_f1" else ([0], 0)

    def n_above(entries: Any) -> Ints:
        """Count these entries above each threshold, for each label or for all together."""
        cells, width = (owners * (len(_THRESHOLDS) + 1) + n_passed)[entries].ravel(), len(_THRESHOLDS) + 1
        counts = np.bincount(cells, minlength=len(listed) * width).reshape(-1, width)
        return counts[:, :0:-1].cumsum(axis=1)[:, ::-1]

    found, predicted = n_above(truth), n_above(...)
    if cut == "micro_f1":
        # For calibrated scores the best threshold is half the best F1, and that estimate is the steadier.
        return np.full(Y.shape[1], max((found / (predicted + Y.nnz)).max(), _THRESHOLDS[0]))
    curves = 2 * found / (predicted + n_true[listed, None]).clip(min=1)
    prior = curves.sum(axis=0) / np.count_nonzero(n_true)
    descending = _THRESHOLDS[::-1]  # ties go to the highest
    thresholds = np.full(Y.shape[1], descending[prior[::-1].argmax()])
    thresholds[listed] = descending[
        (n_true[listed, None] * curves + PRIOR_ROWS * prior)[:, ::-1].argmax(axis=1)
    ]
    return thresholds


def member_weights(candidates: Candidates | None, correction: Floats) -> dict[str, float]:
    """Find each member's share in how the logits vary among a row's candidates."""
    shares = np.zeros(len(MEMBER_TERMS))
    if candidates is not None:
        logits = np.array(
            [np.tensordot(correction[at], candidates.terms[at], 1) for at in MEMBER_TERMS.values()]
        )
        logits -= logits.mean(axis=2, keepdims=True)
        shares = (logits * logits.sum(axis=0)).sum(axis=(1, 2)).clip(min=0)
    shares = shares if shares.any() else shares + 1
    return dict(zip(MEMBER_TERMS, (shares / shares.sum()).tolist(), strict=True))

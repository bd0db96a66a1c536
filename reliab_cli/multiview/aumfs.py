"""AUMFS: adaptive unsupervised multi-view feature selection."""

from collections.abc import Iterator

import numpy as np

from reliab_cli.arrays import Floats, Matrix
from reliab_cli.multiview.common.projections import roughness
from reliab_cli.multiview.common.pseudolabels import PseudoLabelSelector, update_labels, weighted_ridge
from reliab_cli.multiview.common.reweighting import SMOOTHING, Round, row_norms

EXPONENT = 4  # r: the larger, the more alike the views' weights
_MEDIAN_STEPS = 100


def zeroing_penalty(X: Floats, F: Floats) -> float:
    """The smallest β at which W = 0 minimises ‖XW + b - F‖₂,₁ + β‖W‖₂,₁; b is then F's geometric median."""
    residuals = F - F.mean(axis=0)
    for _ in range(_MEDIAN_STEPS):
        residuals = F - np.average(F, axis=0, weights=1 / row_norms(residuals))
    return float(row_norms(X.T @ (residuals / row_norms(residuals)[:, None])).max())


class AUMFS(PseudoLabelSelector):
    """Keep the features that predict clusters on which the weighted views agree (Feng et al., 2012).

    Minimises Σ_v w_v⁴ Tr(FᵀN_vF) + α‖XW + b - F‖₂,₁ + β‖W‖₂,₁ with FᵀF = I, F ≥ 0 and Σ w_v = 1. `beta` is
    a share of the smallest β that makes W zero. `fit` also sets `view_weights_` and `objective_history_`.
    """

    def _rounds(self, X: Floats, views: list[slice], laplacians: list[Matrix], F: Floats) -> Iterator[Round]:
        beta = self.beta * self.alpha * zeroing_penalty(X, F)
        weights = np.full(len(views), 1 / len(views))
        sample_diagonal, feature_diagonal = np.ones(len(X)), np.ones(X.shape[1])
        while True:
            W, fitted = weighted_ridge(X, F, self.alpha * sample_diagonal, beta * feature_diagonal)
            F = update_labels(F, laplacians, weights**EXPONENT, fitted, self.alpha * sample_diagonal)
            traces = roughness(F, laplacians) + SMOOTHING
            weights = traces ** (-1 / (EXPONENT - 1))
            weights /= weights.sum()
            errors, rows = row_norms(fitted - F), row_norms(W)
            sample_diagonal, feature_diagonal = 1 / (2 * errors), 1 / (2 * rows)
            yield Round(
                W, weights, weights**EXPONENT @ traces + self.alpha * errors.sum() + beta * rows.sum()
            )

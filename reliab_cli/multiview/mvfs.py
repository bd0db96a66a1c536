"""MVFS: unsupervised feature selection for multi-view data."""

from collections.abc import Iterator

import numpy as np

from reliab_cli.arrays import Floats, Matrix
from reliab_cli.multiview.common.projections import roughness
from reliab_cli.multiview.common.pseudolabels import PseudoLabelSelector, update_labels, weighted_ridge
from reliab_cli.multiview.common.reweighting import Round, row_norms


def zeroing_penalty(X: Floats, F: Floats) -> float:
    """The smallest β at which W = 0 minimises ‖XW + b - F‖² + β‖W‖₂,₁, for a centred X."""
    return float(2 * row_norms(X.T @ F).max())


class MVFS(PseudoLabelSelector):
    """Keep the features with which each view, alone, predicts the shared clusters (Tang et al., 2013).

    Minimises the mean over the views of Tr(FᵀN_vF) + α(‖X_vW_v + b_v - F‖² + β‖W_v‖₂,₁), with FᵀF = I and
    F ≥ 0. `beta` is a share of the smallest β that makes every W_v zero. `fit` also sets
    `objective_history_`.
    """

    def _rounds(self, X: Floats, views: list[slice], laplacians: list[Matrix], F: Floats) -> Iterator[Round]:
        beta = self.beta * zeroing_penalty(X, F)
        weights = np.full(len(views), 1 / len(views))
        equal, diagonal = np.ones(len(X)), np.ones(X.shape[1])
        while True:
            fits = [weighted_ridge(X[:, view], F, equal, beta * diagonal[view]) for view in views]
            W, fitted = np.vstack([W_v for W_v, _ in fits]), np.stack([values for _, values in fits])
            F = update_labels(F, laplacians, weights, fitted.mean(axis=0), self.alpha * equal)
            rows = row_norms(W)
            diagonal = 1 / (2 * rows)
            regression = np.sum((fitted - F) ** 2) + beta * rows.sum()
            yield Round(W, weights, (roughness(F, laplacians).sum() + self.alpha * regression) / len(views))

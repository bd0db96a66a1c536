"""AUMFS: adaptive unsupervised multi-view feature selection."""

from collections.abc import Iterator

import numpy as np

from reliab_cli.estimators.feature_selection.common.pseudo_labels import (
    PseudoLabelSelector,
    update_pseudo_labels,
)
from reliab_cli.estimators.feature_selection.common.reweighting import SMOOTHING, Iteration, row_norms
from reliab_cli.estimators.feature_selection.common.ridge_solvers import weighted_ridge
from reliab_cli.estimators.feature_selection.common.trace_minimisation import roughness
from reliab_cli.utils.arrays import Floats, Matrix

EXPONENT = 4  # r: the larger, the more alike the views' weights
_MEDIAN_STEPS = 100


def zeroing_penalty(X: Floats, F: Floats) -> float:
    """Find the least β at which W = 0 minimises ‖XW + b - F‖₂,₁ + β‖W‖₂,₁; b is F's geometric median."""
    residuals = F - F.mean(axis=0)
    for _ in range(_MEDIAN_STEPS):
        residuals = F - np.average(F, axis=0, weights=1 / row_norms(residuals))
    return float(row_norms(X.T @ (residuals / row_norms(residuals)[:, None])).max())


class AUMFS(PseudoLabelSelector):
    """Keep the features that predict clusters on which the weighted views agree.

    Minimises Σ_v w_v⁴ Tr(FᵀN_vF) + α‖XW + b - F‖₂,₁ + β‖W‖₂,₁ with FᵀF = I, F ≥ 0 and Σ w_v = 1, where N_v is
    the normalised Laplacian of view v's neighbour graph.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    n_clusters : int, default=5
        Clusters expected among the samples.
    view_sizes : sequence of int, default=None
        The widths of the views, which stand side by side in X. None means one view.
    alpha : float, default=1.0
        Weight of the regression. It has next to no effect, because F stays near its start.
    beta : float, default=0.3
        The ℓ2,1 penalty, as a fraction of the smallest β that drops every feature.
    n_neighbors : int, default=5
        Neighbours of each sample in each view's graph.
    max_iter : int, default=20
        The maximum number of iterations.
    tol : float, default=1e-4
        Stop once the objective changes by no more than this fraction of its value.
    random_state : int, RandomState instance or None, default=0
        Seeds the spectral clustering from which F starts.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The norm of each feature's row of W. Larger is better.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    view_weights_ : ndarray of shape (n_views,)
        w, larger for a view whose graph agrees with the clusters. They sum to 1.
    objective_history_ : ndarray of shape (n_iter_,)
        The objective after each iteration, without the penalty that holds FᵀF = I.
    n_iter_ : int
        The number of iterations that were run.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Feng et al., 2012.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import AUMFS
    >>> X = np.random.default_rng(0).normal(size=(60, 6))
    >>> X[:30, [1, 4]] += 8  # two clusters, which show in two columns
    >>> AUMFS(n_selected=2, n_clusters=2, view_sizes=(3, 3)).fit(X).get_support(indices=True)
    array([1, 4])
    """

    def _iterations(
        self, X: Floats, views: list[slice], laplacians: list[Matrix], F: Floats
    ) -> Iterator[Iteration]:
        beta = self.beta * self.alpha * zeroing_penalty(X, F)
        weights = np.full(len(views), 1 / len(views))
        sample_diagonal, feature_diagonal = np.ones(len(X)), np.ones(X.shape[1])
        while True:
            W, fitted = weighted_ridge(X, F, self.alpha * sample_diagonal, beta * feature_diagonal)
            F = update_pseudo_labels(F, laplacians, weights**EXPONENT, fitted, self.alpha * sample_diagonal)
            traces = roughness(F, laplacians) + SMOOTHING
            weights = traces ** (-1 / (EXPONENT - 1))
            weights /= weights.sum()
            errors, rows = row_norms(fitted - F), row_norms(W)
            sample_diagonal, feature_diagonal = 1 / (2 * errors), 1 / (2 * rows)
            yield Iteration(
                W, weights, weights**EXPONENT @ traces + self.alpha * errors.sum() + beta * rows.sum()
            )

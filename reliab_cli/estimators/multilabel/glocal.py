"""GLOCAL: multi-label learning with global and local label correlation (Zhu, Kwok and Zhou, 2018)."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from reliab_cli.estimators.constraints import COUNT, NON_NEGATIVE, POSITIVE, Rules
from reliab_cli.estimators.multilabel.common.base import draw_seed
from reliab_cli.estimators.multilabel.common.costs import BLAS_SECONDS, ENTRY_SECONDS, Workload
from reliab_cli.estimators.multilabel.common.margins import (
    MARGIN_ARRAYS,
    RANGE_ARRAYS,
    MarginClassifier,
    constant_labels,
)
from reliab_cli.estimators.multilabel.common.sharing import once
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.common.unknown_labels import check_observed
from reliab_cli.estimators.multilabel.glocal_solver import LatentLabels, TermWeights
from reliab_cli.numerics.matrices import DENSE_FROM, as_csr, with_short_indices
from reliab_cli.preprocessing.scaling import ScaledRows, feature_range, on_all_columns
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost


class GLOCAL(MarginClassifier):
    """Latent labels predicted linearly, with label correlations learnt for all rows and for groups of them.

    `fit` takes a mask, `observed`, of the labels that are known. Rows are brought to unit length.
    `decision_function` gives the authors' scores, whose threshold is 0; `predict_proba` is a logistic
    function of them.

    Parameters
    ----------
    n_latent : int, default=20
        Latent labels, k. It may exceed the number of labels.
    n_groups : int, default=3
        Groups of rows, found by k-means, that each have correlations of their own.
    lambda_latent : float, default=1.0
        Weight of the error with which the features predict the latent labels.
    lambda_global : float, default=1e-3
        Weight of the correlations over all rows.
    lambda_local : float, default=1e-5
        Weight of the correlations within the groups.
    ridge : float, default=0.125
        Weight of the squared factors.
    scale : bool, default=True
        First map the features to [0, 1]. The authors' code does not.
    max_iter : int, default=15
        The most rounds over the factors, in the warm-up and again in the main phase.
    max_steps : int, default=60
        The most steps on one factor in a round.
    random_state : int, RandomState or None, default=None
        Draws the groups and the starting factors.

    Attributes
    ----------
    coefficients_ : ndarray of shape (n_labels, n_features + 1)
        Each label's weights on the scaled rows. The last column, the intercept, is 0.
    low_, high_ : ndarray of shape (n_features,)
        The values of each feature that scaling maps to the ends of its range.
    constant_labels_ : ndarray of shape (n_labels,)
        -1 for a label that no training row has, 1 for one that none lacks, else 0. The first two are
        predicted as they were.
    objective_history_ : ndarray of shape (n_iter_,)
        The objective after each round. The authors' line search uses other costs, so it may rise.
    n_iter_ : int
        Rounds of both phases.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Zhu, Kwok and Zhou, 2018.

    Examples
    --------
    >>> from reliab_cli import GLOCAL, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = GLOCAL(max_iter=2, random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _targets = (-1, 1)
    _is_thread_safe = False  # it silences warnings, which all threads share
    _parameter_constraints: ClassVar[Rules] = {
        "n_latent": [COUNT],
        "n_groups": [COUNT],
        "lambda_latent": [POSITIVE],
        "lambda_global": [NON_NEGATIVE],
        "lambda_local": [NON_NEGATIVE],
        "ridge": [NON_NEGATIVE],
        "scale": ["boolean"],
        "max_iter": [COUNT],
        "max_steps": [COUNT],
        "random_state": ["random_state"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = MARGIN_ARRAYS | RANGE_ARRAYS

    def __init__(
        self,
        *,
        n_latent: int = 20,
        n_groups: int = 3,
        lambda_latent: float = 1.0,
        lambda_global: float = 1e-3,
        lambda_local: float = 1e-5,
        ridge: float = 0.125,
        scale: bool = True,
        max_iter: int = 15,
        max_steps: int = 60,
        random_state: Any = None,
    ) -> None:
        self.n_latent = n_latent
        self.n_groups = n_groups
        self.lambda_latent = lambda_latent
        self.lambda_global = lambda_global
        self.lambda_local = lambda_local
        self.ridge = ridge
        self.scale = scale
        self.max_iter = max_iter
        self.max_steps = max_steps
        self.random_state = random_state

    def _cost(self, size: Workload) -> Cost:
        n, d, q, k = size.n_rows, size.n_features, size.n_labels, self.n_latent
        evaluation = (
            k * size.n_entries * ENTRY_SECONDS + (n * q * (k + 40) + (n + d) * k * (k + 100)) * BLAS_SECONDS
        )
        seconds = 6 * self.max_iter * self.max_steps * (evaluation + 1e-4)
        return Cost(seconds, size.data_bytes + 80.0 * k * (n + d) + 16.0 * d * q + 24.0 * min(n, q) ** 2)

    def fit(self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Entries of y where `observed` (n, q) is false are unknown, and play no part.
        """
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        self._fit_observed(features, Y, np.ones_like(Y) if known is None else known)
        return self

    def _draw(self, rows: ScaledRows, n_labels: int) -> tuple[Ints, Floats, Floats, Floats]:
        """Cluster the rows, and draw the starting U (q, k), V (n, k) and Z (groups, q, k)."""
        seed, k = draw_seed(self.random_state), self.n_latent
        groups, random = once(_group_rows, rows, self.n_groups, seed), np.random.default_rng(seed)
        U, V = random.random((n_labels, k)), random.random((len(groups), k))
        return groups, U, V, random.random((groups.max() + 1, n_labels, k))

    def _fit_observed(self, X: Matrix, Y: Bools, observed: Bools) -> None:
        self.low_, self.high_ = feature_range(as_csr(X), self.scale)
        self.constant_labels_ = constant_labels(Y & observed, ~Y & observed)
        rows = ScaledRows.of(X, self.low_, self.high_).with_unit_length()
        groups, U, V, Z = self._draw(rows, Y.shape[1])
        order, columns = np.argsort(groups, kind="stable"), rows.used_columns()
        by_group = rows._replace(matrix=rows.matrix[order], row_factors=rows.row_factors[order])
        model = LatentLabels(
            by_group.linear_map(columns, intercept=False),
            Y[order],
            observed[order],
            np.bincount(groups),
            self._weights(observed, X.shape[1], len(Z)),
            (U, V[order], Z),
        )
        self.objective_history_ = np.array(model.fit(self.max_iter, self.max_steps))
        self.n_iter_ = len(self.objective_history_)
        self.coefficients_ = on_all_columns(model.U @ model.W, columns)

    def _weights(self, observed: Bools, d: int, n_groups: int) -> TermWeights:
        """Rescale the terms' weights by the data's sizes, as the authors' code does."""
        (n, q), n_observed = observed.shape, int(observed.sum())
        per_factor = n_observed / self.n_latent
        return TermWeights(
            latent=self.lambda_latent * per_factor / n,
            U=self.ridge * per_factor / q,
            V=self.ridge * per_factor / n,
            W=self.ridge * per_factor / d,
            all_rows=self.lambda_global * n_observed / n**2,
            own_group=self.lambda_local * n_observed * n_groups**2 / n**2,
        )

    def _scores(self, X: Matrix) -> Floats:
        return ScaledRows.of(X, self.low_, self.high_).with_unit_length().scores(self.coefficients_)


def _group_rows(rows: ScaledRows, n_groups: int, seed: int) -> Ints:
    """Cluster the rows by k-means, and number the clusters without gaps."""
    n_rows, n_columns = rows.matrix.shape
    if rows.matrix.nnz >= DENSE_FROM * n_rows * n_columns:
        points = (rows.matrix.toarray() - rows.offset) * rows.row_factors[:, None]
    else:  # sparse rows have an offset only where they are negative, and it would fill them
        points = with_short_indices(as_csr(rows.matrix * rows.row_factors[:, None]))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a group may stay empty
        clusters = KMeans(min(n_groups, n_rows), n_init=1, random_state=seed).fit(points).labels_
    return np.unique(clusters, return_inverse=True)[1]

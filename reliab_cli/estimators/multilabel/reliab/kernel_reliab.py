"""RELIAB-kernel: RELIAB with a ridge, a choice of kernel or linear features, and a fitted threshold."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from reliab_cli.estimators.constraints import (
    COUNT,
    POSITIVE,
    Rules,
)
from reliab_cli.estimators.multilabel.common.base import linear_logits
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.kernel_space import (
    Space,
    fit_space,
    kernel_columns,
    kernel_of,
    place,
)
from reliab_cli.estimators.multilabel.common.self_tuning import Grid, check_groups, tuning_score
from reliab_cli.estimators.multilabel.common.sharing import once
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.reliab.feature_maps import (
    ExactFeatures,
    Features,
    LinearFeatures,
    NystromFeatures,
)
from reliab_cli.estimators.multilabel.reliab.importance_degrees import spread_labels
from reliab_cli.estimators.multilabel.reliab.softmax_classifier import (
    SoftmaxClassifier,
    ranking_costs,
    read_logits,
)
from reliab_cli.model_selection.inner_splits import inner_splits
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.numerics.softmax import SoftmaxObjective, SoftmaxSetting, entropy_of_degrees, fit_softmax
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.cost import Cost

FEATURES = ("rbf", "linear")
RIDGES = (0.003, 0.01, 0.03, 0.1)
_GRAPH_WIDTH = 1 / 40  # σ² as a fraction of the median squared distance
_TOLERANCE = 1e-6
_ROWS_AT_ONCE = 10_000


class KernelReliab(SoftmaxClassifier):
    """RELIAB with a ridge penalty, kernel features and a tuned threshold.

    This variant is not in the paper. It aims at the best model, and not at the paper's figures.

    Parameters
    ----------
    features : {"rbf", "linear"} or list of them, default=("rbf", "linear")
        The features that the softmax is fitted to. A list is chosen from.
    ridge : float or list of float, default=(0.003, 0.01, 0.03, 0.1)
        Weight of the squared coefficients in the objective. A list is chosen from.
    tau : float or list of float, default=0.35
        The virtual label's importance before propagation. A list is chosen from.
    beta : float or list of float, default=1.0
        Weight of the term that ranks relevant labels above irrelevant ones. A list is chosen from.
    gamma : float, default=1.0
        The kernel is exp(−gamma · distance² / median distance²).
    n_landmarks : int, default=1500
        With more rows than this, the kernel is approximated by Nyström features.
    alpha : float, default=0.5
        Strength of propagation, from 0 to below 1.
    n_neighbors : int, default=None
        Link each row to this many near rows, not to all; for large data.
    max_iter : int, default=60
        L-BFGS steps.
    inner_folds : int, default=3
        Folds of the training rows that choose from lists. Their held-out logits also set the threshold
        with the best micro-F1.
    dtype : {"float64", "float32"}, default="float64"
        Precision of the graph and of the final fit; lists are searched in float32. "float32" is faster on
        large data.
    random_state : int, RandomState or None, default=None
        Draws the inner folds and the landmarks.

    Attributes
    ----------
    best_params_ : dict
        The chosen `features`, `tau`, `beta`, `ridge` and `cut`, which is the threshold.
    coefficients_ : ndarray of shape (n_labels + 1, n_columns + 1)
        The weights of the virtual label and then of each label, on the features or the landmarks.
    factors_, shift_ : ndarray of shape (n_features,)
        Rows are placed at X * factors_ - shift_.
    unit_rows_ : bool
        Whether they are then brought to unit length, as sparse rows are.
    landmarks_ : sparse array of shape (n_landmarks, n_features)
        The placed training rows that the kernel compares with.
    median_ : float
        The median of their squared distances.
    objective_history_ : ndarray of shape (n_iter_,)
        The objective after each iteration of the final fit.
    n_iter_ : int
        Iterations of the final fit.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Li, Zhang and Geng, "Leveraging Implicit Relative Labeling-Importance Information for Effective
       Multi-Label Learning", ICDM, 2015.

    Examples
    --------
    >>> from reliab_cli import KernelReliab, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = KernelReliab(features="rbf", ridge=0.01, random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _parameter_constraints: ClassVar[Rules] = {
        **SoftmaxClassifier._parameter_constraints,
        "gamma": [POSITIVE],
        "n_landmarks": [COUNT],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {
        "coefficients_": ArraySpec("q+1 columns"),
        "factors_": ArraySpec("d"),
        "shift_": ArraySpec("d"),
        "landmarks_": ArraySpec("landmarks d"),
    }

    def __init__(
        self,
        *,
        features: str | Sequence[str] = FEATURES,
        ridge: Grid = RIDGES,
        tau: Grid = 0.35,
        beta: Grid = 1.0,
        gamma: float = 1.0,
        n_landmarks: int = 1500,
        alpha: float = 0.5,
        n_neighbors: int | None = None,
        max_iter: int = 60,
        inner_folds: int = 3,
        dtype: str = "float64",
        random_state: Any = None,
    ) -> None:
        self.features = features
        self.ridge = ridge
        self.tau = tau
        self.beta = beta
        self.gamma = gamma
        self.n_landmarks = n_landmarks
        self.alpha = alpha
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter
        self.inner_folds = inner_folds
        self.dtype = dtype
        self.random_state = random_state

    def _validate_params(self) -> None:
        super()._validate_params()
        if not self._kinds() or any(kind not in FEATURES for kind in self._kinds()):
            raise ValueError(
                f"The 'features' parameter must be 'rbf', 'linear' or a list of them. Got {self.features!r}."
            )

    def _cost(self, size: Workload) -> Cost:
        linear, n_columns = super()._cost(size), min(size.n_rows, self.n_landmarks)
        on_landmarks = size._replace(n_features=n_columns, n_entries=size.n_rows * n_columns)
        # Its ridges converge in about half of the steps allowed.
        seconds = on_landmarks.softmax_seconds(len(self._settings()), self.max_iter // 2, self.inner_folds)
        return linear._replace(seconds=linear.seconds + seconds, bytes=linear.bytes + on_landmarks.data_bytes)

    def _kinds(self) -> list[str]:
        return np.ravel(self.features).tolist()

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Rows with the same value in `groups` (n,) are held out together.
        """
        checked, Y = self._check_training_rows(X, y)
        rows, groups = as_csr(checked), check_groups(groups, len(Y))
        kinds, settings = self._kinds(), self._settings()
        choices = [(kind, setting) for kind in kinds for setting in settings]
        held_out_logits = np.zeros((len(choices), len(Y), Y.shape[1] + 1), np.float32)
        for train, held_out in inner_splits(len(Y), self.inner_folds, self.random_state, groups):
            fits = self._try_each(rows[train], Y[train], rows[held_out], settings)
            for k, logits in enumerate(fits):
                held_out_logits[k, held_out] = logits
        thresholds = [_best_threshold(logits[:, 1:] - logits[:, :1], Y) for logits in held_out_logits]
        best = int(
            np.argmax(
                [_score_at_threshold(*pair, Y) for pair in zip(held_out_logits, thresholds, strict=True)]
            )
        )
        kind, setting = choices[best]
        self.best_params_ = {"features": kind, **setting._asdict(), "cut": round(thresholds[best], 4)}

        space, distances = fit_space(rows, self.n_landmarks, self.random_state)
        points = place(space, rows)
        spread = self._spread(space, points, Y)
        features = self._features(kind, space, distances, points)
        objective = SoftmaxObjective(features.design(self.dtype), spread, ranking_costs(Y), True)
        theta, history = next(fit_softmax(objective, [setting], self.max_iter, _TOLERANCE))
        self.coefficients_ = features.on_columns(theta.astype(np.float64))
        self.objective_history_ = np.array(history) - entropy_of_degrees(spread, setting.tau)
        self.n_iter_ = len(history)
        self.coefficients_[0, -1] += thresholds[best]
        self.factors_, self.shift_, self.unit_rows_, self.landmarks_, self.median_ = space
        return self

    def _try_each(
        self, X: sparse.csr_array, Y: Bools, unseen: sparse.csr_array, settings: list[SoftmaxSetting]
    ) -> Iterator[Floats]:
        """Yield the unseen rows' logits, for each kind of features and each setting."""
        space, distances = fit_space(X, self.n_landmarks, self.random_state)
        points, unseen = place(space, X), place(space, unseen)
        spread = self._spread(space, points, Y)
        for kind in self._kinds():
            features = self._features(kind, space, distances, points)
            columns = self._columns(space, kind, unseen)
            design, logits_of = features.for_inner_fit(columns, len(settings) * spread.shape[1])
            objective = SoftmaxObjective(design, spread, ranking_costs(Y), True)
            for theta, _ in fit_softmax(objective, settings, self.max_iter, _TOLERANCE):
                yield logits_of(theta)

    def _spread(self, space: Space, points: sparse.csr_array, Y: Bools) -> Floats:
        sigma = float(np.sqrt(space.median * _GRAPH_WIDTH))
        return once(spread_labels, points, Y, self.alpha, sigma, self.n_neighbors, self.dtype)

    def _features(self, kind: str, space: Space, distances: Floats, points: sparse.csr_array) -> Features:
        if kind == "linear":
            # Rows then lie about as far apart as in the kernel's space, so the same ridges serve.
            return LinearFeatures(points, 1 / np.sqrt(space.median))
        among_landmarks = kernel_of(space, distances, self.gamma)
        if points.shape[0] == len(distances):
            return ExactFeatures(among_landmarks)
        return NystromFeatures(among_landmarks, kernel_columns(space, points, self.gamma))

    def _columns(self, space: Space, kind: str, points: sparse.csr_array) -> Matrix:
        """Compute the columns that `coefficients_` applies to."""
        return points if kind == "linear" else kernel_columns(space, points, self.gamma)

    def _logits(self, X: Matrix) -> Floats:
        space = Space(self.factors_, self.shift_, self.unit_rows_, self.landmarks_, self.median_)
        chunks = (as_csr(X[low : low + _ROWS_AT_ONCE]) for low in range(0, X.shape[0], _ROWS_AT_ONCE))
        columns = (
            self._columns(space, self.best_params_["features"], place(space, chunk)) for chunk in chunks
        )
        return np.vstack([linear_logits(chunk, self.coefficients_) for chunk in columns])


def _best_threshold(margins: Floats, Y: Bools) -> float:
    """Find the margin over the virtual label that gives the best micro-F1 as a threshold."""
    order = np.argsort(-margins, axis=None)
    ranked, n_true = margins.ravel()[order], Y.sum()
    f1 = 2 * np.cumsum(Y.ravel()[order]) / (np.arange(1, Y.size + 1) + n_true)
    between_values = np.flatnonzero(ranked[:-1] > ranked[1:])
    if n_true in (0, Y.size) or not len(between_values):
        return 0.0
    last = between_values[f1[between_values].argmax()]
    return float(ranked[last] + ranked[last + 1]) / 2


def _score_at_threshold(logits: Floats, threshold: float, Y: Bools) -> float:
    """Compute the tuning score of logits whose virtual label is raised by the threshold."""
    logits = logits.astype(np.float64)
    logits[:, 0] += threshold
    return tuning_score(Y, *read_logits(logits))

"""RELIAB-kernel: RELIAB with a ridge, a choice of kernel or linear features, and a fitted cut."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils._param_validation import Interval

from reliab_cli.arrays import Bools, Floats, Matrix
from reliab_cli.evaluation.merit import average_precision, micro_f1
from reliab_cli.evaluation.outcome import Outcome
from reliab_cli.multilabel.common.base import COUNT, linear_logits
from reliab_cli.multilabel.common.kernel_features import Space, fit_space, kernel_columns, place, whitening
from reliab_cli.multilabel.common.spreading import spread_labels
from reliab_cli.multilabel.common.tuning import Grid, inner_splits
from reliab_cli.multilabel.reliab import SoftmaxClassifier, ranking_costs, read_logits
from reliab_cli.numerics.design import Design, as_csr
from reliab_cli.numerics.softmax import Setting, SoftmaxObjective, fit_softmax

FEATURES = ("rbf", "linear")
RIDGES = (0.003, 0.01, 0.03, 0.1)
_GRAPH_SHARE = 1 / 40  # σ² as a share of the median squared distance
_TOLERANCE = 1e-6
_ROWS_AT_ONCE = 10_000


class KernelReliab(SoftmaxClassifier):
    """RELIAB for the best model rather than for the paper's figures.

    features: "rbf", "linear" or both. The choice among them, τ, β and the ridge is made by `inner_folds`
    folds of the training rows, whose held-out logits also set the cut with the best micro-F1.

    gamma: the kernel is exp(−gamma · distance² / median distance²).
    n_landmarks: with more rows than this, the kernel is approximated by Nyström features.
    The other parameters are those of `Reliab`.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **SoftmaxClassifier._parameter_constraints,
        "gamma": [Interval(Real, 0, None, closed="neither")],
        "n_landmarks": [COUNT],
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

    def _kinds(self) -> list[str]:
        return np.ravel(self.features).tolist()

    def _fit(self, X: Matrix, Y: Bools) -> None:
        rows, kinds, settings = as_csr(X), self._kinds(), self._settings()
        choices = [(kind, setting) for kind in kinds for setting in settings]
        held_out_logits = np.zeros((len(choices), len(Y), Y.shape[1] + 1), np.float32)
        for train, held_out in inner_splits(len(Y), self.inner_folds, self.random_state):
            space = fit_space(rows[train], self.n_landmarks, self.random_state)
            unseen = {kind: self._columns(space, kind, rows[held_out]) for kind in kinds}
            for k, coefficients in enumerate(self._fit_each(space, rows[train], Y[train], kinds, settings)):
                held_out_logits[k, held_out] = linear_logits(unseen[choices[k][0]], coefficients)
        cuts = [_best_cut(logits[:, 1:] - logits[:, :1], Y) for logits in held_out_logits]
        best = int(np.argmax([_merit(*pair, Y) for pair in zip(held_out_logits, cuts, strict=True)]))
        kind, setting = choices[best]
        self.best_params_ = {"features": kind, **setting._asdict(), "cut": round(cuts[best], 4)}

        space = fit_space(rows, self.n_landmarks, self.random_state)
        (self.coefficients_,) = self._fit_each(space, rows, Y, [kind], [setting])
        self.coefficients_[0, -1] += cuts[best]
        self.factors_, self.shift_, self.unit_rows_, self.landmarks_, self.median_ = space

    def _columns(self, space: Space, kind: str, X: sparse.csr_array) -> Matrix:
        points = place(space, X)
        return points if kind == "linear" else kernel_columns(space, points, self.gamma)

    def _fit_each(
        self, space: Space, X: sparse.csr_array, Y: Bools, kinds: list[str], settings: list[Setting]
    ) -> Iterator[Floats]:
        """For each kind of features and each setting, the coefficients on `_columns`."""
        points = place(space, X)
        sigma = float(np.sqrt(space.median * _GRAPH_SHARE))
        spread = spread_labels(points, Y, self.alpha, sigma, self.n_neighbors, self.dtype)
        for kind in kinds:
            if kind == "linear":
                # Rows then lie about as far apart as in the kernel's space, so the same ridges serve.
                basis = sparse.eye_array(points.shape[1], format="csr") / np.sqrt(space.median)
                features = points @ basis
            else:
                basis = whitening(space, self.gamma)
                features = kernel_columns(space, points, self.gamma) @ basis
            centre = features.mean(axis=0)
            objective = SoftmaxObjective(Design(features, centre, self.dtype), spread, ranking_costs(Y), True)
            for theta, _ in fit_softmax(objective, settings, self.max_iter, _TOLERANCE):
                weights = theta[:, :-1].astype(np.float64)
                yield np.column_stack([(basis @ weights.T).T, theta[:, -1] - weights @ centre])

    def _logits(self, X: Matrix) -> Floats:
        space = Space(self.factors_, self.shift_, self.unit_rows_, self.landmarks_, self.median_)
        chunks = (as_csr(X[low : low + _ROWS_AT_ONCE]) for low in range(0, X.shape[0], _ROWS_AT_ONCE))
        columns = (self._columns(space, self.best_params_["features"], chunk) for chunk in chunks)
        return np.vstack([linear_logits(chunk, self.coefficients_) for chunk in columns])


def _best_cut(margins: Floats, Y: Bools) -> float:
    """The margin over the virtual label above which predicting gives the best micro-F1."""
    order = np.argsort(-margins, axis=None)
    ranked, n_true = margins.ravel()[order], Y.sum()
    f1 = 2 * np.cumsum(Y.ravel()[order]) / (np.arange(1, Y.size + 1) + n_true)
    between_values = np.flatnonzero(ranked[:-1] > ranked[1:])
    if n_true in (0, Y.size) or not len(between_values):
        return 0.0
    last = between_values[f1[between_values].argmax()]
    return float(ranked[last] + ranked[last + 1]) / 2


def _merit(logits: Floats, cut: float, Y: Bools) -> float:
    logits = logits.astype(np.float64)
    logits[:, 0] += cut
    outcome = Outcome(Y, *read_logits(logits))
    return float(np.nan_to_num(average_precision(outcome)) + micro_f1(outcome))

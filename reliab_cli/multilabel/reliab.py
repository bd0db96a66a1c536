"""RELIAB (Li, Zhang and Geng, 2015): label importance by propagation, then a softmax model fitted to it."""

from collections.abc import Iterator
from itertools import product
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.utils._param_validation import Interval

from reliab_cli.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.multilabel.common.base import COUNT, DTYPES, MultiLabelClassifier, linear_logits
from reliab_cli.multilabel.common.scaling import unit_range, unscaled
from reliab_cli.multilabel.common.sharing import once
from reliab_cli.multilabel.common.spreading import spread_labels
from reliab_cli.multilabel.common.tuning import FOLDS, Grid, grid_values, merits
from reliab_cli.numerics.design import Design, as_csr
from reliab_cli.numerics.softmax import Setting, SoftmaxObjective, fit_softmax

TAUS = (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5)
BETAS = (0.001, 0.01, 0.1, 1.0, 10.0)


def ranking_costs(Y: Bools) -> Floats:
    """C (n, q + 1), with V_emp = Σ C·f. The virtual label's terms cancel, unless every label is relevant."""
    n_relevant, n_irrelevant = Y.sum(axis=1, keepdims=True), (~Y).sum(axis=1, keepdims=True)
    virtual = np.where(n_irrelevant == 0, n_relevant, 0)
    return np.hstack([virtual, np.where(Y, -1.0, n_relevant / np.maximum(n_irrelevant, 1))])


def read_logits(logits: Floats) -> tuple[Floats, Bools]:
    """The labels' shares f, and which exceed the virtual label's, from logits (n, q + 1)."""
    return softmax(logits, axis=1)[:, 1:], logits[:, 1:] > logits[:, :1]


class SoftmaxClassifier(MultiLabelClassifier):
    """What RELIAB's variants share: a grid of (τ, β, ridge), and predicting against the virtual label."""

    tau: Grid
    beta: Grid
    ridge: Grid

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "alpha": [Interval(Real, 0, 1, closed="left")],
        "n_neighbors": [COUNT, None],
        "max_iter": [COUNT],
        "inner_folds": [FOLDS],
        "dtype": [DTYPES],
        "random_state": ["random_state"],
    }

    def _validate_params(self) -> None:
        super()._validate_params()
        self._settings()

    def _settings(self) -> list[Setting]:
        grid = product(
            grid_values("tau", self.tau, zero_allowed=False),
            grid_values("beta", self.beta, zero_allowed=True),
            grid_values("ridge", self.ridge, zero_allowed=True),
        )
        return [Setting(*values) for values in grid]

    def _logits(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def _confidences(self, X: Matrix) -> Floats:
        return read_logits(self._logits(X))[0]

    def _decide(self, X: Matrix) -> Bools:
        return read_logits(self._logits(X))[1]


class Reliab(SoftmaxClassifier):
    """RELIAB. A label's confidence is its share of a softmax over all labels and a virtual one.

    tau, beta, ridge: a number, or a list to choose from by `inner_folds` folds of the training rows.
    alpha, sigma: the strength of propagation and the width of the graph's Gaussian weights.
    n_neighbors: link each row to this many near rows, not to all; for large data.
    scale: map the features to [0, 1].
    max_iter: L-BFGS steps. Without a ridge, stopping early is the only regulariser.
    tol: also stop after a step that lowers the objective by less than this share.
    """

    _family = "reliab"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **SoftmaxClassifier._parameter_constraints,
        "sigma": [Interval(Real, 0, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "scale": ["boolean"],
        "fit_intercept": ["boolean"],
    }

    def __init__(
        self,
        *,
        tau: Grid = TAUS,
        beta: Grid = BETAS,
        ridge: Grid = 0.0,
        alpha: float = 0.5,
        sigma: float = 1.0,
        n_neighbors: int | None = None,
        scale: bool = True,
        fit_intercept: bool = True,
        max_iter: int = 30,
        tol: float = 1e-9,
        inner_folds: int = 3,
        dtype: str = "float64",
        random_state: Any = None,
    ) -> None:
        self.tau = tau
        self.beta = beta
        self.ridge = ridge
        self.alpha = alpha
        self.sigma = sigma
        self.n_neighbors = n_neighbors
        self.scale = scale
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.inner_folds = inner_folds
        self.dtype = dtype
        self.random_state = random_state

    def _fit(self, X: Matrix, Y: Bools) -> None:
        rows, settings = as_csr(X), self._settings()

        def candidates(train: Ints, held_out: Ints) -> Iterator[tuple[Floats, Bools]]:
            unseen = Design(rows[held_out], np.zeros(rows.shape[1]), np.float64)
            logits = np.empty((Y.shape[1] + 1, len(held_out)))
            for coefficients, _ in self._fit_each(rows[train], Y[train], settings):
                unseen.logits(coefficients, logits)
                yield read_logits(logits.T)

        best = settings[merits(candidates, len(settings), Y, self.inner_folds, self.random_state).argmax()]
        self.best_params_ = best._asdict()
        self.coefficients_, self.n_iter_ = next(self._fit_each(rows, Y, [best]))

    def _fit_each(
        self, X: sparse.csr_array, Y: Bools, settings: list[Setting]
    ) -> Iterator[tuple[Floats, int]]:
        """Both stages on these rows alone. Yields each setting's coefficients on X, and its iterations."""
        scaling = unit_range(X) if self.scale else unscaled(X)
        X = scaling.stretch(X)
        spread = once(spread_labels, X, Y, self.alpha, self.sigma, self.n_neighbors, self.dtype)
        design = Design(X, scaling.offset, self.dtype)
        objective = SoftmaxObjective(design, spread, ranking_costs(Y), self.fit_intercept)
        for theta, n_iter in fit_softmax(objective, settings, self.max_iter, self.tol):
            yield scaling.unscale(theta), n_iter

    def _logits(self, X: Matrix) -> Floats:
        return linear_logits(X, self.coefficients_)


class ReliabNonReg(Reliab):
    """RELIAB without its ranking term: β is 0, and τ is still chosen."""

    def __init__(
        self,
        *,
        tau: Grid = TAUS,
        ridge: Grid = 0.0,
        alpha: float = 0.5,
        sigma: float = 1.0,
        n_neighbors: int | None = None,
        scale: bool = True,
        fit_intercept: bool = True,
        max_iter: int = 30,
        tol: float = 1e-9,
        inner_folds: int = 3,
        dtype: str = "float64",
        random_state: Any = None,
    ) -> None:
        self.tau = tau
        self.ridge = ridge
        self.alpha = alpha
        self.sigma = sigma
        self.n_neighbors = n_neighbors
        self.scale = scale
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.inner_folds = inner_folds
        self.dtype = dtype
        self.random_state = random_state

    beta = 0.0

"""Learning label-specific features (Huang, Li, Huang and Wu, 2015)."""

from collections.abc import Iterator
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from reliab_cli.estimators.constraints import COUNT, NON_NEGATIVE, TWO_OR_MORE, Rules
from reliab_cli.estimators.multilabel.common.base import label_sets
from reliab_cli.estimators.multilabel.common.costs import BLAS_SECONDS, ENTRY_SECONDS, Workload
from reliab_cli.estimators.multilabel.common.margins import (
    MARGIN_ARRAYS,
    RANGE_ARRAYS,
    MarginClassifier,
    constant_labels,
)
from reliab_cli.estimators.multilabel.common.self_tuning import Grid, check_groups, grid_values
from reliab_cli.estimators.multilabel.common.sharing import once
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.llsf_solver import Couplings, descend
from reliab_cli.model_selection.inner_splits import inner_splits
from reliab_cli.numerics.least_squares import RidgeSystem, ridge_system
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.preprocessing.scaling import ScaledRows, feature_range, on_all_columns
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

_POWERS = tuple(2.0**power for power in range(-10, 11))
AUTHORS_GRID = {"alpha": _POWERS, "beta": _POWERS, "gamma": (0.1, 1.0, 10.0)}
TUNING_TOLERANCE = 0.01
_BATCH_ENTRIES, _MOST_DECOMPOSED = 2**15, 1000


class LLSF(MarginClassifier):
    """Sparse least squares, in which labels that seldom occur together avoid each other's features.

    Rows are brought to unit length. `decision_function` gives the authors' scores, whose threshold is 0.5;
    `predict_proba` is a logistic function of them.

    Parameters
    ----------
    alpha : float, list of float or "grid", default=2**-5
        Weight of the overlap of the weights of unlike labels. A list is chosen from, and "grid" is the
        authors' list: 2⁻¹⁰, 2⁻⁹, ..., 2¹⁰.
    beta : float, list of float or "grid", default=2**-3
        Weight of the L1 penalty. A list is chosen from, and "grid" is the authors' list: the same.
    gamma : float, list of float or "grid", default=0.1
        The ridge of the starting point. A list is chosen from, and "grid" is the authors' list: 0.1, 1 and
        10.
    scale : bool, default=True
        First map the features to [0, 1]. The authors' code does not.
    max_iter : int, default=100
        Proximal gradient steps. The objective may have no minimum, so this limit is part of the method.
    tol : float, default=1e-4
        Stop when the authors' criterion changes by less. Inner folds use at least 0.01.
    inner_folds : int, default=5
        Folds of the training rows that choose from lists, by accuracy + example-F1 + macro-F1 + micro-F1.
    random_state : int, RandomState or None, default=None
        Draws the inner folds.

    Attributes
    ----------
    best_params_ : dict
        The chosen `alpha`, `beta` and `gamma`.
    coefficients_ : ndarray of shape (n_labels, n_features + 1)
        Each label's weights on the scaled rows. The last column, the intercept, is 0.
    low_, high_ : ndarray of shape (n_features,)
        The values of each feature that scaling maps to the ends of its range.
    constant_labels_ : ndarray of shape (n_labels,)
        -1 for a label that no training row has, 1 for one that none lacks, else 0. The first two are
        predicted as they were.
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
    .. [1] Huang, Li, Huang and Wu, 2015.

    Examples
    --------
    >>> from reliab_cli import LLSF, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = LLSF(beta=(0.1, 1.0), random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    >>> model.best_params_["gamma"]
    0.1
    """

    _targets = (0, 1)
    _parameter_constraints: ClassVar[Rules] = {
        "scale": ["boolean"],
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE],
        "inner_folds": [TWO_OR_MORE],
        "random_state": ["random_state"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = MARGIN_ARRAYS | RANGE_ARRAYS

    def __init__(
        self,
        *,
        alpha: Grid | str = 2**-5,
        beta: Grid | str = 2**-3,
        gamma: Grid | str = 0.1,
        scale: bool = True,
        max_iter: int = 100,
        tol: float = 1e-4,
        inner_folds: int = 5,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.scale = scale
        self.max_iter = max_iter
        self.tol = tol
        self.inner_folds = inner_folds
        self.random_state = random_state

    def _validate_params(self) -> None:
        super()._validate_params()
        self._settings()

    def _settings(self) -> Floats:
        """List the grid, with a row (α, β, γ) for each point."""
        axes = []
        for name, authors in AUTHORS_GRID.items():
            given = getattr(self, name)
            if (is_authors := isinstance(given, str)) and given != "grid":
                raise ValueError(f"The {name!r} parameter must be a number, a list or 'grid'. Got {given!r}.")
            axes.append(grid_values(name, authors if is_authors else given, zero_allowed=name != "gamma"))
        return np.array(list(product(*axes)))

    def _cost(self, size: Workload) -> Cost:
        n_settings, d, q = len(self._settings()), size.n_features, size.n_labels
        step = q * (2 * size.n_entries * ENTRY_SECONDS + d * (q + 100) * BLAS_SECONDS)
        n_fits = 1 + (n_settings > 1) * n_settings * (self.inner_folds - 1) / 2
        order = min(size.n_rows, d, max(_MOST_DECOMPOSED, (2 * size.n_entries) ** 0.5))
        seconds = n_fits * self.max_iter * step + 5 * order**3 * BLAS_SECONDS
        return Cost(seconds, size.data_bytes + 40.0 * order**2 + 120.0 * d * q + 2**26)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Rows with the same value in `groups` (n,) are held out together.
        """
        features, Y = self._check_training_rows(X, y)
        rows, settings, groups = as_csr(features), self._settings(), check_groups(groups, len(Y))
        tuning_scores = np.zeros(len(settings))
        if len(settings) > 1:
            for train, held_out in inner_splits(len(Y), self.inner_folds, self.random_state, groups):
                tuning_scores += self._tuning_scores(
                    rows[train], Y[train], rows[held_out], Y[held_out], settings
                )
        best = settings[tuning_scores.argmax()]
        self.best_params_ = dict(zip(AUTHORS_GRID, best.tolist(), strict=True))
        problem = once(_prepare, rows, Y, self.scale)
        ((_, (weights,), (history,)),) = self._fit_each(problem, best[None], self.tol)
        self.low_, self.high_, self.constant_labels_ = problem.low, problem.high, constant_labels(Y, ~Y)
        self.coefficients_ = on_all_columns(weights[problem.originals], problem.columns)
        self.objective_history_, self.n_iter_ = np.array(history), len(history)
        return self

    def _tuning_scores(
        self, X: sparse.csr_array, Y: Bools, unseen: sparse.csr_array, truth: Bools, settings: Floats
    ) -> Floats:
        """Compute each setting's tuning score on one fold."""
        problem, tuning_scores = once(_prepare, X, Y, self.scale), np.empty(len(settings))
        held_out = (
            ScaledRows.of(unseen, problem.low, problem.high)
            .with_unit_length()
            .linear_map(problem.columns, intercept=False)
        )
        for batch, weights, _ in self._fit_each(problem, settings, max(self.tol, TUNING_TOLERANCE)):
            scores = held_out.outputs(weights.reshape(-1, held_out.width)).reshape(*weights.shape[:2], -1)
            tuning_scores[batch] = authors_tuning_score(
                self._passes_threshold(scores)[:, problem.originals], truth.T
            )
        return tuning_scores

    def _fit_each(
        self, problem: "_Problem", settings: Floats, tol: float
    ) -> Iterator[tuple[Ints, Floats, list[list[float]]]]:
        """Yield batches of settings: their numbers, weights (settings, labels, columns) and histories."""
        system, batch_size = problem.system, max(1, _BATCH_ENTRIES // problem.couplings.moments.size)
        for gamma in np.unique(settings[:, 2]):
            start = system.solve(problem.couplings.moments, gamma)
            members = np.flatnonzero(settings[:, 2] == gamma)
            for low in range(0, len(members), batch_size):
                batch = members[low : low + batch_size]
                alphas, betas = settings[batch, 0], settings[batch, 1]
                bounds = np.sqrt(2 * (system.largest_eigenvalue**2 + (alphas * problem.distances_norm) ** 2))
                yield (
                    batch,
                    *descend(
                        system.normal, problem.couplings, start, alphas, betas, bounds, self.max_iter, tol
                    ),
                )

    def _scores(self, X: Matrix) -> Floats:
        return ScaledRows.of(X, self.low_, self.high_).with_unit_length().scores(self.coefficients_)

    def _passes_threshold(self, scores: Floats) -> Bools:
        return scores >= 0.5


class _Problem(NamedTuple):
    """The prepared data that all points of the grid share."""

    low: Floats
    high: Floats
    columns: Ints
    originals: Ints  # which of the distinct labels each label is
    system: RidgeSystem
    couplings: Couplings
    distances_norm: float


def _prepare(X: sparse.csr_array, Y: Bools, scale: bool) -> _Problem:
    """Do the work that does not depend on the setting."""
    low, high = feature_range(X, scale)
    scaled = ScaledRows.of(X, low, high).with_unit_length()
    columns = scaled.used_columns()
    rows = scaled.linear_map(columns, intercept=False)
    distinct, originals = label_sets(Y.T)
    labels = (distinct.T | ~distinct.any(axis=1)).astype(np.float64)  # the authors count an empty one as ones
    labels /= np.linalg.norm(labels, axis=0)
    cosines = labels.T @ labels
    couplings = Couplings(rows.gradients(distinct), float(Y.sum()), cosines, np.bincount(originals))
    norm = float(np.abs(linalg.eigvalsh(1 - cosines[np.ix_(originals, originals)])).max())
    return _Problem(low, high, columns, originals, ridge_system(rows, _MOST_DECOMPOSED), couplings, norm)


def authors_tuning_score(predicted: Bools, truth: Bools) -> Floats:
    """Add accuracy, example-F1, macro-F1 and micro-F1 of predictions (settings, q, n). 0 / 0 counts as 0."""
    correct, total = (predicted & truth).astype(np.float32), np.add(predicted, truth, dtype=np.float32)

    def counts(*axes: int) -> tuple[Floats, Floats]:
        return correct.sum(axes).astype(np.float64), total.sum(axes).astype(np.float64)

    def mean_ratio(above: Floats, below: Floats) -> Floats:
        return (above / np.maximum(below, 1)).reshape(len(predicted), -1).mean(axis=1)

    by_row, by_label, pooled = counts(1), counts(2), counts(1, 2)
    accuracy = mean_ratio(by_row[0], by_row[1] - by_row[0])
    return accuracy + 2 * (mean_ratio(*by_row) + mean_ratio(*by_label) + mean_ratio(*pooled))

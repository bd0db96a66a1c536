"""BR and ECC as one would fit them today: logistic models with an L2 penalty that is tuned."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit

from reliab_cli.estimators.constraints import (
    COUNT,
    DTYPES,
    TWO_OR_MORE,
    Rules,
)
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier, join_columns, linear_logits
from reliab_cli.estimators.multilabel.common.chains import (
    BAG_FRACTION,
    CHAIN_ARRAYS,
    draw_chains,
    mean_by_label,
    run_linear_chain,
)
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.self_tuning import (
    Grid,
    check_groups,
    choose_setting,
    grid_values,
)
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.common.unknown_labels import (
    check_observed,
    mask_of_rows,
    training_entries,
)
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.preprocessing.scaling import balanced
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

RIDGES = (0.003, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
_TUNING_CHAINS = 3

_Histories = list[list[float]]  # each model's objective after each of its iterations


class TunedBinaryRelevance(MultiLabelClassifier):
    """Binary relevance with logistic regression and a tuned L2 penalty.

    Each label's model minimises Σ log loss + ridge·‖w‖².

    Parameters
    ----------
    ridge : float or list of float, default=(0.003, 0.03, 0.1, ..., 100.0)
        Weight of the squared coefficients, the same for all labels. A list is chosen from.
    max_iter : int, default=200
        The most L-BFGS steps of a model.
    inner_folds : int, default=3
        Folds of the training rows that choose from lists, by average precision plus micro-F1.
    dtype : {"float64", "float32"}, default="float64"
        Precision of the solver. "float32" is faster on large data.
    random_state : int, RandomState or None, default=None
        Draws the inner folds.

    Attributes
    ----------
    best_params_ : dict
        The chosen `ridge`.
    coefficients_ : ndarray of shape (n_labels, n_features + 1)
        Each label's weights, with the intercept last.
    objective_history_ : ndarray of shape (n_iter_,)
        The sum of the labels' objectives after each iteration of the final fit.
    n_iter_ : int
        The most iterations that a final model took.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Boutell, Luo, Shen and Brown, 2004.

    Examples
    --------
    >>> from reliab_cli import TunedBinaryRelevance, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = TunedBinaryRelevance(ridge=(1.0, 10.0), random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _parameter_constraints: ClassVar[Rules] = {
        "max_iter": [COUNT],
        "inner_folds": [TWO_OR_MORE],
        "dtype": [DTYPES],
        "random_state": ["random_state"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {"coefficients_": ArraySpec("q d+1")}

    def __init__(
        self,
        *,
        ridge: Grid = RIDGES,
        max_iter: int = 200,
        inner_folds: int = 3,
        dtype: str = "float64",
        random_state: Any = None,
    ) -> None:
        self.ridge = ridge
        self.max_iter = max_iter
        self.inner_folds = inner_folds
        self.dtype = dtype
        self.random_state = random_state

    def _validate_params(self) -> None:
        super()._validate_params()
        grid_values("ridge", self.ridge, zero_allowed=False)

    def _cost(self, size: Workload) -> Cost:
        return self._cost_of_models(size, size.n_labels, 1.0, size.n_labels)

    def _cost_of_models(self, size: Workload, n_final: int, rows: float, n_tried: int) -> Cost:
        """Estimate the cost of the final models, and of those that try each ridge on each fold."""
        n_tried *= np.size(self.ridge) * (np.size(self.ridge) > 1)
        seconds = size.linear_seconds(
            n_final + n_tried * (self.inner_folds - 1), self.max_iter, self.dtype, rows
        )
        # A batch of 64 models keeps 25 vectors each.
        n_vectors = 64 * 25 + 3 * max(n_final, n_tried)
        return Cost(seconds, size.data_bytes + 8.0 * n_vectors * (size.n_features + size.n_labels))

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, observed: ArrayLike | None = None
    ) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Rows with the same value in `groups` (n,) are held out together. Entries of y where `observed` (n, q)
        is false are unknown, and play no part.
        """
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        rows, ridges = as_csr(features), np.array(grid_values("ridge", self.ridge, zero_allowed=False))

        def candidates(train: Ints, held_out: Ints) -> Iterator[tuple[Floats, Bools]]:
            mask = mask_of_rows(known, train)
            for scores in self._try_ridges(rows[train], Y[train], mask, ridges, features[held_out]):
                yield scores, scores >= 0.5

        groups = check_groups(groups, len(Y))
        best = ridges[
            choose_setting(candidates, len(ridges), Y, self.inner_folds, self.random_state, groups, known)
        ]
        self.best_params_ = {"ridge": float(best)}
        self.objective_history_ = _summed(self._fit_with(rows, Y, known, np.array([best])))
        self.n_iter_ = len(self.objective_history_)
        return self

    def _try_ridges(
        self, X: sparse.csr_array, Y: Bools, known: Bools | None, ridges: Floats, unseen: Matrix
    ) -> Iterator[Floats]:
        """Yield the probabilities of the unseen rows for each ridge."""
        for coefficients in self._fit_labels(X, Y, ridges, _entry_weights(Y, known), chained=False)[0]:
            yield expit(linear_logits(unseen, coefficients))

    def _fit_with(self, X: sparse.csr_array, Y: Bools, known: Bools | None, ridge: Floats) -> _Histories:
        """Fit the final models with the chosen ridge."""
        weights = _entry_weights(Y, known)
        (self.coefficients_,), histories = self._fit_labels(X, Y, ridge, weights, chained=False)
        return histories

    def _fit_labels(
        self, X: sparse.csr_array, Y: Bools, ridges: Floats, weights: Floats, chained: bool
    ) -> tuple[list[Floats], _Histories]:
        """Fit all labels with each ridge. If `chained`, a label also sees the labels before it."""
        return self._solver(X, Y, weights, chained)(ridges)

    def _solver(
        self, X: sparse.csr_array, Y: Bools, weights: Floats, chained: bool
    ) -> Callable[[Floats], tuple[list[Floats], _Histories]]:
        """Scale and lay out the rows. Return what fits all labels with each of some ridges."""
        # Imported here, so that a prediction starts without numba.
        from reliab_cli.estimators.multilabel.tuned_logistic_solver import fit_ridge_logistic
        from reliab_cli.numerics.design import Design

        visible = np.full(Y.shape[1], X.shape[1])
        if chained:
            X, visible = join_columns(X, Y), visible + np.arange(Y.shape[1])
        scaling = balanced(X)
        design = Design(scaling.stretch(X), scaling.offset, self.dtype)
        n_columns = np.searchsorted(scaling.columns, visible)

        def solve(ridges: Floats) -> tuple[list[Floats], _Histories]:
            fits, histories = fit_ridge_logistic(design, Y, ridges, weights, n_columns, self.max_iter)
            return [scaling.unscale(coefficients) for coefficients in fits], histories

        return solve

    def _ridge_path(
        self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None, unseen: ArrayLike
    ) -> Callable[[float], tuple[Self, Floats]]:
        """Do the work that all ridges share. Return what gives a ridge's model and its scores of `unseen`."""
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        solve = self._solver(as_csr(features), Y, _entry_weights(Y, known), chained=False)
        new_rows = self._check_features(unseen)

        def with_ridge(ridge: float) -> tuple[Self, Floats]:
            model = copy(self)
            model.ridge = ridge
            (model.coefficients_,), _ = solve(np.array([ridge]))
            return model, model._probabilities(new_rows)

        return with_ridge

    def _probabilities(self, X: Matrix) -> Floats:
        return expit(linear_logits(X, self.coefficients_))


class TunedClassifierChains(TunedBinaryRelevance):
    """An ensemble of classifier chains with logistic regression and a tuned L2 penalty.

    The models are those of `TunedBinaryRelevance`. The ridge is chosen with an ensemble of three chains.

    Parameters
    ----------
    n_chains : int, default=30
        Chains in the ensemble.
    ridge : float or list of float, default=(0.003, 0.03, 0.1, ..., 100.0)
        Weight of the squared coefficients, the same for all labels. A list is chosen from.
    max_iter : int, default=200
        The most L-BFGS steps of a model.
    inner_folds : int, default=3
        Folds of the training rows that choose from lists, by average precision plus micro-F1.
    dtype : {"float64", "float32"}, default="float64"
        Precision of the solver. "float32" is faster on large data.
    random_state : int, RandomState or None, default=None
        Draws the orders, the samples and the inner folds.

    Attributes
    ----------
    best_params_ : dict
        The chosen `ridge`.
    orders_ : ndarray of shape (n_chains, n_labels)
        Each chain's order of the labels.
    coefficients_ : ndarray of shape (n_chains, n_labels, n_features + n_labels + 1)
        Each link's weights of the features and of the links before it, and its intercept.
    objective_history_ : ndarray of shape (n_iter_,)
        The sum of the links' objectives after each iteration of the final fit.
    n_iter_ : int
        The most iterations that a final model took.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Read, Pfahringer, Holmes and Frank, 2011.

    Examples
    --------
    >>> from reliab_cli import TunedClassifierChains, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = TunedClassifierChains(n_chains=3, ridge=10.0, random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _parameter_constraints: ClassVar[Rules] = {
        **TunedBinaryRelevance._parameter_constraints,
        "n_chains": [COUNT],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = CHAIN_ARRAYS

    def __init__(
        self,
        *,
        n_chains: int = 30,
        ridge: Grid = RIDGES,
        max_iter: int = 200,
        inner_folds: int = 3,
        dtype: str = "float64",
        random_state: Any = None,
    ) -> None:
        super().__init__(
            ridge=ridge, max_iter=max_iter, inner_folds=inner_folds, dtype=dtype, random_state=random_state
        )
        self.n_chains = n_chains

    def _cost(self, size: Workload) -> Cost:
        n_tried = min(_TUNING_CHAINS, self.n_chains) * size.n_labels
        return self._cost_of_models(size, self.n_chains * size.n_labels, BAG_FRACTION, n_tried)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:  # type: ignore[override]
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Rows with the same value in `groups` (n,) are held out together.
        """
        # A link has the earlier labels among its features, so all labels must be known.
        return super().fit(X, y, groups)

    def _fit_chains(
        self, X: sparse.csr_array, Y: Bools, ridges: Floats, n_chains: int
    ) -> tuple[Ints, Floats, _Histories]:
        """Fit chains. Return their orders, coefficients (ridges, chains, q, d + q + 1) and histories."""
        orders, bags = draw_chains(n_chains, len(Y), Y.shape[1], self.random_state)
        chains, histories = [], []
        for order, bag in zip(orders, bags, strict=True):
            rows, repeats = np.unique(bag, return_counts=True)
            chain, links = self._fit_labels(
                X[rows], Y[rows][:, order], ridges, repeats.astype(float), chained=True
            )
            chains.append(chain)
            histories += links
        return orders, np.stack(chains, axis=1), histories

    def _try_ridges(
        self, X: sparse.csr_array, Y: Bools, known: Bools | None, ridges: Floats, unseen: Matrix
    ) -> Iterator[Floats]:
        orders, ensembles, _ = self._fit_chains(X, Y, ridges, min(_TUNING_CHAINS, self.n_chains))
        for chains in ensembles:
            yield mean_by_label(orders, (run_linear_chain(unseen, chain) for chain in chains))

    def _fit_with(self, X: sparse.csr_array, Y: Bools, known: Bools | None, ridge: Floats) -> _Histories:
        self.orders_, (self.coefficients_,), histories = self._fit_chains(X, Y, ridge, self.n_chains)
        return histories

    def _probabilities(self, X: Matrix) -> Floats:
        return mean_by_label(self.orders_, (run_linear_chain(X, chain) for chain in self.coefficients_))


def _entry_weights(Y: Bools, known: Bools | None) -> Floats:
    """Give unknown entries the weight 0 and the others 1: (n,) if all are known, and otherwise (q, n)."""
    return np.ones(len(Y)) if known is None else training_entries(Y, known).T.astype(np.float64)


def _summed(histories: _Histories) -> Floats:
    """Sum the models' objectives. One that has stopped keeps its value; one that never moved is left out."""
    total = np.zeros(max(map(len, histories)))
    for history in filter(None, histories):
        total[: len(history)] += history
        total[len(history) :] += history[-1]
    return total

"""BR and ECC as one would fit them today: logistic models with an L2 penalty that is tuned."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import expit

from reliab_cli.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.multilabel.common.base import COUNT, DTYPES, MultiLabelClassifier, join_columns, linear_logits
from reliab_cli.multilabel.common.chains import draw_chains, mean_by_label, run_linear_chain
from reliab_cli.multilabel.common.scaling import balanced
from reliab_cli.multilabel.common.tuning import FOLDS, Grid, grid_values, merits
from reliab_cli.numerics.design import Design, as_csr
from reliab_cli.numerics.ridge_logistic import fit_ridge_logistic

RIDGES = (0.003, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)


class TunedBinaryRelevance(MultiLabelClassifier):
    """Binary relevance that minimises Σ log loss + ridge·‖w‖² for each label.

    ridge: a number, or a list to choose from by `inner_folds` folds of the training rows. All labels
    get the same.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "max_iter": [COUNT],
        "n_chains": [COUNT],
        "inner_folds": [FOLDS],
        "dtype": [DTYPES],
        "random_state": ["random_state"],
    }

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

    def _fit(self, X: Matrix, Y: Bools) -> None:
        rows, ridges = as_csr(X), np.array(grid_values("ridge", self.ridge, zero_allowed=False))

        def candidates(train: Ints, held_out: Ints) -> Iterator[tuple[Floats, Bools]]:
            for scores in self._try_ridges(rows[train], Y[train], ridges, X[held_out]):
                yield scores, scores >= 0.5

        best = ridges[merits(candidates, len(ridges), Y, self.inner_folds, self.random_state).argmax()]
        self.best_params_ = {"ridge": float(best)}
        self._fit_with(rows, Y, np.array([best]))

    def _try_ridges(self, X: sparse.csr_array, Y: Bools, ridges: Floats, unseen: Matrix) -> Iterator[Floats]:
        for coefficients in self._fit_labels(X, Y, ridges, np.ones(len(Y)), chained=False):
            yield expit(linear_logits(unseen, coefficients))

    def _fit_with(self, X: sparse.csr_array, Y: Bools, ridge: Floats) -> None:
        (self.coefficients_,) = self._fit_labels(X, Y, ridge, np.ones(len(Y)), chained=False)

    def _fit_labels(
        self, X: sparse.csr_array, Y: Bools, ridges: Floats, weights: Floats, chained: bool
    ) -> list[Floats]:
        """Each ridge's coefficients. If chained, a label also sees the labels before it."""
        visible = np.full(Y.shape[1], X.shape[1])
        if chained:
            X, visible = join_columns(X, Y), visible + np.arange(Y.shape[1])
        scaling = balanced(X)
        design = Design(scaling.stretch(X), scaling.offset, self.dtype)
        n_columns = np.searchsorted(scaling.columns, visible)
        fits = fit_ridge_logistic(design, Y, ridges, weights, n_columns, self.max_iter)
        return [scaling.unscale(coefficients) for coefficients in fits]

    def _confidences(self, X: Matrix) -> Floats:
        return expit(linear_logits(X, self.coefficients_))


class TunedClassifierChains(TunedBinaryRelevance):
    """ECC with the links of `TunedBinaryRelevance`. The ridge is chosen with an ensemble of three chains."""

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

    def _fit_chains(
        self, X: sparse.csr_array, Y: Bools, ridges: Floats, n_chains: int
    ) -> tuple[Ints, Floats]:
        """The label orders, and coefficients (ridges, chains, q, d + q + 1)."""
        orders, bags = draw_chains(n_chains, len(Y), Y.shape[1], self.random_state)
        chains = []
        for order, bag in zip(orders, bags, strict=True):
            rows, repeats = np.unique(bag, return_counts=True)
            chains.append(
                self._fit_labels(X[rows], Y[rows][:, order], ridges, repeats.astype(float), chained=True)
            )
        return orders, np.stack(chains, axis=1)

    def _try_ridges(self, X: sparse.csr_array, Y: Bools, ridges: Floats, unseen: Matrix) -> Iterator[Floats]:
        orders, ensembles = self._fit_chains(X, Y, ridges, min(3, self.n_chains))
        for chains in ensembles:
            yield mean_by_label(orders, (run_linear_chain(unseen, chain) for chain in chains))

    def _fit_with(self, X: sparse.csr_array, Y: Bools, ridge: Floats) -> None:
        self.orders_, (self.coefficients_,) = self._fit_chains(X, Y, ridge, self.n_chains)

    def _confidences(self, X: Matrix) -> Floats:
        return mean_by_label(self.orders_, (run_linear_chain(X, chain) for chain in self.coefficients_))

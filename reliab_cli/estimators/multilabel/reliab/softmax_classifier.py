"""What RELIAB's variants share: a softmax over the labels and a virtual one, which is the threshold."""

from itertools import product
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from reliab_cli.estimators.constraints import BELOW_ONE, COUNT, DTYPES, TWO_OR_MORE, Rules
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier
from reliab_cli.estimators.multilabel.common.costs import BLAS_SECONDS, Workload
from reliab_cli.estimators.multilabel.common.self_tuning import Grid, grid_values
from reliab_cli.numerics.graphs.propagation import GRAPH_BYTES
from reliab_cli.numerics.matrices import DENSE_FROM
from reliab_cli.numerics.softmax import SoftmaxSetting
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.cost import Cost

_GRAPH_PRODUCTS = 5  # that conjugate gradients usually take
_LONG_SECONDS = 600


def ranking_costs(Y: Bools) -> Floats:
    """Compute C (n, q + 1), with V_emp = Σ C·f. The virtual label's terms cancel unless all are relevant."""
    n_relevant, n_irrelevant = Y.sum(axis=1, keepdims=True), (~Y).sum(axis=1, keepdims=True)
    virtual = np.where(n_irrelevant == 0, n_relevant, 0)
    return np.hstack([virtual, np.where(Y, -1.0, n_relevant / np.maximum(n_irrelevant, 1))])


def read_logits(logits: Floats) -> tuple[Floats, Bools]:
    """Compute the labels' probabilities f from logits (n, q + 1), and which exceed the virtual label's."""
    return softmax(logits, axis=1)[:, 1:], logits[:, 1:] > logits[:, :1]


class SoftmaxClassifier(MultiLabelClassifier):
    """A subclass supplies `fit`, which chooses from the grid of (τ, β, ridge), and `_logits`."""

    tau: Grid
    beta: Grid
    ridge: Grid
    n_neighbors: int | None
    max_iter: int
    dtype: str

    _parameter_constraints: ClassVar[Rules] = {
        "alpha": [BELOW_ONE],
        "n_neighbors": [COUNT, None],
        "max_iter": [COUNT],
        "inner_folds": [TWO_OR_MORE],
        "dtype": [DTYPES],
        "random_state": ["random_state"],
    }

    def _validate_params(self) -> None:
        super()._validate_params()
        self._settings()

    def _settings(self) -> list[SoftmaxSetting]:
        """List the points of the grid."""
        grid = product(
            grid_values("tau", self.tau, zero_allowed=False),
            grid_values("beta", self.beta, zero_allowed=True),
            grid_values("ridge", self.ridge, zero_allowed=True),
        )
        return [SoftmaxSetting(*values) for values in grid]

    def _cost(self, size: Workload) -> Cost:
        n_outputs, width = size.n_labels + 1, np.dtype(self.dtype).itemsize
        params = self.get_params()
        n_folds = params["inner_folds"] * (len(self._settings()) > 1)
        graph = graph_cost(size, n_folds, self.n_neighbors, self.dtype) if params["alpha"] else Cost(0, 0)
        fitting = size.softmax_seconds(len(self._settings()), self.max_iter, n_folds)
        memory = size.data_bytes + graph.bytes + 30.0 * width * size.n_features * n_outputs
        return Cost(fitting + graph.seconds, memory, graph.advice)

    def _logits(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def _probabilities(self, X: Matrix) -> Floats:
        return read_logits(self._logits(X))[0]

    def _decide(self, X: Matrix) -> Bools:
        return read_logits(self._logits(X))[1]


def graph_cost(size: Workload, n_folds: int, n_neighbors: int | None, dtype: str) -> Cost:
    """Estimate the cost of propagation over all rows, and over the training rows of each inner fold."""
    fractions = [1.0, *(1 - 1 / n_folds for _ in range(n_folds))]
    if n_neighbors is not None:
        links = 2 * n_neighbors * size.n_rows
        seconds = size.n_rows * 2e-4 + links * (size.n_labels + 1) * 2e-8
        return Cost(sum(fractions) * seconds, 100.0 * links + 2**27)
    width, n_values = np.dtype(dtype).itemsize, size.n_rows * size.n_features
    is_dense = size.n_entries >= DENSE_FROM * n_values or n_values <= min(50 * size.n_entries, 2**26)
    overlap = (size.n_entries / size.n_rows) ** 2 / size.n_features
    weight = 5e-9 + (size.n_features * BLAS_SECONDS if is_dense else 5e-9 * overlap)
    product, seconds = 2e-9 + 1e-10 * size.n_labels, 0.0
    for pairs in ((fraction * size.n_rows) ** 2 / 2 for fraction in fractions):
        unstored = max(0.0, pairs - GRAPH_BYTES / width)  # their weights are worked out for each product
        seconds += pairs * (weight + 6e-9 + _GRAPH_PRODUCTS * product) + unstored * _GRAPH_PRODUCTS * weight
    seconds *= width / 8
    advice = (
        f"the graph of all pairs of {size.n_rows:,} rows takes about {seconds / 60:,.0f} minutes a fit. "
        "Set n_neighbors, to 10 say, to link each row to a few near ones only."
    )
    memory = min(size.n_rows**2 / 2 * width, GRAPH_BYTES)
    return Cost(seconds, memory, advice if seconds > _LONG_SECONDS else "")

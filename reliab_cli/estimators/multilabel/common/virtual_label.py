"""What RELIAB's variants share: a softmax over the labels and a virtual one, which is the cut."""

from itertools import product
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from reliab_cli.estimators.constraints import BELOW_ONE, COUNT, DTYPES, TWO_OR_MORE, Rules
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.graph_costs import graph_cost
from reliab_cli.estimators.multilabel.common.tuning import Grid, grid_values
from reliab_cli.numerics.softmax import SoftmaxSetting
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.cost import Cost


def ranking_costs(Y: Bools) -> Floats:
    """C (n, q + 1), with V_emp = Σ C·f. The virtual label's terms cancel, unless every label is relevant."""
    n_relevant, n_irrelevant = Y.sum(axis=1, keepdims=True), (~Y).sum(axis=1, keepdims=True)
    virtual = np.where(n_irrelevant == 0, n_relevant, 0)
    return np.hstack([virtual, np.where(Y, -1.0, n_relevant / np.maximum(n_irrelevant, 1))])


def read_logits(logits: Floats) -> tuple[Floats, Bools]:
    """The labels' shares f, and which exceed the virtual label's, from logits (n, q + 1)."""
    return softmax(logits, axis=1)[:, 1:], logits[:, 1:] > logits[:, :1]


class SoftmaxClassifier(MultiLabelClassifier):
    """Subclasses supply `_fit`, over the grid of (τ, β, ridge), and `_logits`."""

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

    def _confidences(self, X: Matrix) -> Floats:
        return read_logits(self._logits(X))[0]

    def _decide(self, X: Matrix) -> Bools:
        return read_logits(self._logits(X))[1]

"""RELIAB's first stage: how much each label matters to each row."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from reliab_cli.estimators.multilabel.common.sharing import once
from reliab_cli.estimators.multilabel.reliab.near_graph import near_graph
from reliab_cli.numerics.graphs.propagation import FullGraph, propagate
from reliab_cli.numerics.matrices import as_csr, as_dense
from reliab_cli.preprocessing.scaling import unit_range
from reliab_cli.utils.arrays import Bools, Floats

_TOLERANCES = {"float64": 1e-6, "float32": 1e-4}


def spread_labels(
    X: sparse.csr_array, Y: Bools, alpha: float, sigma: float, n_neighbors: int | None, dtype: str
) -> Floats:
    """Propagate the labels to F (n, q + 1), for τ = 1. Another τ only rescales the first column."""
    seeds = np.column_stack([np.ones(len(Y)), Y])
    if alpha == 0:
        return seeds
    if n_neighbors is None:
        multiply = once(FullGraph, X, sigma, dtype).multiply
    else:
        multiply = once(near_graph, X, sigma, n_neighbors).dot
    return propagate(multiply, seeds, alpha, _TOLERANCES[dtype])


def importance_degrees(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    tau: float,
    alpha: float = 0.5,
    sigma: float = 1.0,
    n_neighbors: int | None = None,
    scale: bool = True,
) -> Floats:
    """Compute the degrees (n, q + 1) of the virtual label and then of each label. A row sums to 1."""
    features = as_csr(check_array(X, accept_sparse=True))
    if scale:
        features = unit_range(features).stretch(features)
    spread = spread_labels(features, as_dense(Y).astype(np.bool_), alpha, sigma, n_neighbors, "float64")
    spread[:, 0] *= tau
    return spread / spread.sum(axis=1, keepdims=True)

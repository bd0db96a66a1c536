"""Rough time and memory of RELIAB's first stage."""

import numpy as np

from reliab_cli.estimators.multilabel.common.costs import BLAS_SECONDS, Workload
from reliab_cli.numerics.design import DENSE_FROM
from reliab_cli.numerics.graphs.propagation import GRAPH_BYTES
from reliab_cli.utils.cost import Cost

_GRAPH_PRODUCTS = 5  # that conjugate gradients usually take
_LONG_SECONDS = 600


def graph_cost(size: Workload, n_folds: int, n_neighbors: int | None, dtype: str) -> Cost:
    """RELIAB's propagation over all rows, and over the training rows of each of so many inner folds."""
    shares = [1.0, *(1 - 1 / n_folds for _ in range(n_folds))]
    if n_neighbors is not None:
        links = 2 * n_neighbors * size.n_rows
        seconds = size.n_rows * 2e-4 + links * (size.n_labels + 1) * 2e-8
        return Cost(sum(shares) * seconds, 100.0 * links + 2**27)
    width, cells = np.dtype(dtype).itemsize, size.n_rows * size.n_features
    is_dense = size.n_entries >= DENSE_FROM * cells or cells <= min(50 * size.n_entries, 2**26)
    overlap = (size.n_entries / size.n_rows) ** 2 / size.n_features
    weight = 5e-9 + (size.n_features * BLAS_SECONDS if is_dense else 5e-9 * overlap)
    product, seconds = 2e-9 + 1e-10 * size.n_labels, 0.0
    for pairs in ((share * size.n_rows) ** 2 / 2 for share in shares):
        unstored = max(0.0, pairs - GRAPH_BYTES / width)  # their weights are worked out for each product
        seconds += pairs * (weight + 6e-9 + _GRAPH_PRODUCTS * product) + unstored * _GRAPH_PRODUCTS * weight
    seconds *= width / 8
    advice = (
        f"the graph of all pairs of {size.n_rows:,} rows takes about {seconds / 60:,.0f} minutes a fit. "
        "Set n_neighbors, to 10 say, to link each row to a few near ones only."
    )
    memory = min(size.n_rows**2 / 2 * width, GRAPH_BYTES)
    return Cost(seconds, memory, advice if seconds > _LONG_SECONDS else "")

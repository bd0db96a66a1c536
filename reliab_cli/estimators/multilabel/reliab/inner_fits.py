"""Prepare an inner fold so that RELIAB's variants can try their settings on it cheaply.

These fits only rank the settings, so they run in float32, and in whichever coordinates are cheapest.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reliab_cli.numerics.design import Design
from reliab_cli.numerics.row_space import MOST_ROWS, RowSpace, inner_products
from reliab_cli.utils.arrays import Floats

TUNING_DTYPE = "float32"
# In the time of one entry of a dense design: a sparse entry, and the optimiser's work on a coefficient.
_SPARSE_ENTRY, _COEFFICIENT = 4, 250
_JITTER = 1e-11  # of the largest inner product: above the rounding of the factor, and far below any effect


class InnerFit(NamedTuple):
    """The training rows of an inner fold, and how to score its held-out rows."""

    design: Design | RowSpace
    logits_of: Callable[[Floats], Floats]  # the held-out rows' (rows, q + 1), for coefficients on the design


def linear_inner_fit(
    X: sparse.csr_array, unseen: sparse.csr_array, offset: Floats, n_outputs: int, dtype: str
) -> InnerFit:
    """Prepare an inner fold for the rows less the offset. `n_outputs` counts those of all settings."""
    n_rows, n_features = X.shape
    entries = np.minimum(_SPARSE_ENTRY * np.bincount(X.indices, minlength=n_features), n_rows).sum()
    saving = entries + _COEFFICIENT * (n_features - n_rows) - n_rows**2 / 2
    if n_rows > MOST_ROWS or 20 * n_outputs * saving < n_rows**2 * (n_rows + X.nnz / n_rows):
        return InnerFit(Design(X, offset, dtype), partial(_logits, Design(unseen, offset, dtype)))
    gram, products = inner_products(X, unseen, offset)
    space = RowSpace(gram, _JITTER * gram.diagonal().max(initial=1), dtype)
    return InnerFit(space, partial(_logits, Design(space.coordinates(products), np.zeros(n_rows), dtype)))


def _logits(unseen: Design, theta: Floats) -> Floats:
    logits = np.empty((len(theta), unseen.n_rows), theta.dtype)
    unseen.logits(theta, logits)
    return logits.T.astype(np.float64)

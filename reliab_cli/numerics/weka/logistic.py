"""Batches of logistic models, preprocessed and fitted as by Weka 3.7.10's `Logistic`.

Coefficients come back in float64 for the unscaled X, a row each, with the intercept last.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from reliab_cli.numerics.design import Design
from reliab_cli.numerics.weka.bfgs import Targets, minimise
from reliab_cli.numerics.weka.solver_options import SolverOptions
from reliab_cli.numerics.weka.standardise import Nominals, scale_subsets
from reliab_cli.numerics.weka.subset_designs import SubsetDesign
from reliab_cli.utils.arrays import Bools, Floats, Ints

_PAIR_BATCH_ROWS, _PAIR_BATCH_ENTRIES = 2**19, 2**21


def fit_multinomial(
    X: sparse.csr_array,
    classes: Ints | Bools,
    n_classes: Ints,
    nominals: Nominals,
    options: SolverOptions,
    weights: Floats | Ints | None = None,
    n_columns: Ints | None = None,
) -> tuple[Floats, Ints]:
    """Fit a model to each row of `classes` (models, n). Its last class is the reference and gets no row.

    weights: how often each row of X counts. n_columns: model m sees only the first n_columns[m] columns.
    Returns the coefficients and each model's iterations.
    """
    n_rows, n_models = X.shape[0], len(classes)
    repeats = np.ones(n_rows) if weights is None else weights.astype(np.float64)
    shared = scale_subsets(X, np.arange(n_rows)[None], np.array([n_rows]), repeats, nominals)
    seen = np.full(n_models, X.shape[1]) if n_columns is None else n_columns
    count = np.searchsorted(shared.columns, seen)
    n_kept, n_free = len(shared.columns), n_classes.astype(np.int64) - 1
    # Centring well-filled columns beforehand keeps their variation within float32's precision.
    filled = np.bincount(X.indices, minlength=X.shape[1])[shared.columns] > n_rows / 2
    design = Design(X[:, shared.columns], np.where(filled, shared.means, 0), options.dtype)
    kept = np.append(shared.columns, X.shape[1])

    scaling = shared._replace(
        first=np.zeros(n_models, np.int64), n_kept=count, columns=np.arange(n_kept, dtype=np.uint32)
    )
    classes, sample = np.ascontiguousarray(classes, np.int32), np.zeros(n_models, np.int64)
    targets = Targets(classes, n_free, np.full(n_models, n_rows), repeats[None], sample)
    coefficients = np.zeros((n_free.sum(), X.shape[1] + 1))
    coefficients[:, kept], n_iter = minimise(design, scaling, targets, options.max_iter)
    return coefficients, n_iter


def fit_binary(
    X: sparse.csr_array,
    Y: Bools,
    nominals: Nominals,
    options: SolverOptions,
    weights: Floats | Ints | None = None,
    n_columns: Ints | None = None,
) -> tuple[Floats, Ints]:
    """Fit a model to each column of Y (n, models). The coefficients give the logit of "true"."""
    coefficients, n_iter = fit_multinomial(
        X, Y.T, np.full(Y.shape[1], 2), nominals, options, weights, n_columns
    )
    return -coefficients, n_iter  # "true" was the reference class


def _runs_of_like_size(order: Ints, sizes: Ints, longest: int) -> Iterator[Ints]:
    """Split pairs sorted by size into runs whose rows, padded to the largest pair's, stay few."""
    while len(order):
        candidates = order[:longest]
        padded = sizes[candidates] * np.arange(1, len(candidates) + 1)
        length = max(1, int(np.searchsorted(padded, _PAIR_BATCH_ROWS)))
        yield order[:length]
        order = order[length:]


def fit_pairs(
    X: sparse.csr_array, Y: Bools, pairs: Ints, nominals: Nominals, options: SolverOptions
) -> tuple[sparse.csr_array, Ints]:
    """Fit a model to each pair (i, j) of labels, on the rows where exactly one is true. It needs such a row.

    The coefficients give the logit of i. They are sparse, as a pair's few rows leave most columns constant.
    """
    design, by_label = SubsetDesign(X, options.dtype), np.ascontiguousarray(Y.T)
    sizes = count_disagreements(Y)[pairs[:, 0], pairs[:, 1]]
    order = np.argsort(sizes, kind="stable")
    blocks, n_iter = [sparse.csr_array((0, design.width))], np.zeros(len(pairs), np.int64)
    for members in _runs_of_like_size(order, sizes, max(1, _PAIR_BATCH_ENTRIES // design.width)):
        counts, (first, second) = sizes[members], pairs[members].T
        rows = np.zeros((len(members), counts.max()), np.int64)
        differing = np.flatnonzero(by_label[first] != by_label[second]) % len(Y)
        rows[np.arange(counts.max()) < counts[:, None]] = differing
        weights = np.ones(counts.max())
        design.use_rows(rows, counts)
        classes = by_label[first[:, None], rows].astype(np.int32)
        targets = Targets(classes, np.ones_like(counts), counts, weights[None], np.zeros_like(counts))
        scaling = scale_subsets(X, rows, counts, weights, nominals)
        coefficients, n_iter[members] = minimise(design, scaling, targets, options.max_iter)
        blocks.append(sparse.csr_array(-coefficients))
    return sparse.vstack(blocks, format="csr")[np.argsort(order)], n_iter


def count_disagreements(Y: Bools) -> Ints:
    """Count, for every two labels, the rows in which exactly one is true."""
    labels = Y.astype(np.float64)
    together = (labels.T @ labels).astype(np.int64)
    return together.diagonal()[:, None] + together.diagonal() - 2 * together

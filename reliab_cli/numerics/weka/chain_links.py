"""The links of classifier chains. They train on the true earlier labels, so they form batches."""

from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.numerics.design import Design
from reliab_cli.numerics.matrices import DENSE_FROM
from reliab_cli.numerics.weka.bfgs import Targets, minimise
from reliab_cli.numerics.weka.logistic import fit_binary
from reliab_cli.numerics.weka.solver_options import SolverOptions
from reliab_cli.numerics.weka.standardise import Nominals, Scaling, scale_subsets
from reliab_cli.numerics.weka.subset_designs import BaggedDesign
from reliab_cli.utils.arrays import Bools, Floats, Ints

_FEW_LINKS = 24  # a dense product for fewer models spends most of its time reading the rows


def fit_chains(
    X: sparse.csr_array, Y: Bools, orders: Ints, bags: Ints, nominals: Nominals, options: SolverOptions
) -> tuple[Floats, Ints]:
    """Fit all links. Return coefficients (chains, q, d + q + 1) on X and earlier links, and iterations.

    orders: each chain's order of the labels. bags: each chain's rows, which may repeat.
    """
    n_features, n_labels = X.shape[1], Y.shape[1]
    samples: list[tuple[Ints, Ints]] = [np.unique(bag, return_counts=True) for bag in bags]
    if len(orders) > 1 and n_labels < _FEW_LINKS and X.nnz >= DENSE_FROM * len(Y) * n_features:
        return _fit_together(_joined(X, Y), Y, orders, samples, nominals, options)
    visible, fits = n_features + np.arange(n_labels), []
    for order, (rows, repeats) in zip(orders, samples, strict=True):
        labels = Y[rows][:, order]
        fits.append(fit_binary(_joined(X[rows], labels), labels, nominals, options, repeats, visible))
    return np.array([links for links, _ in fits]), np.concatenate([n_iter for _, n_iter in fits])


def _joined(X: sparse.csr_array, Y: Bools) -> sparse.csr_array:
    return sparse.hstack([X, sparse.csr_array(Y, dtype=np.float64)], format="csr")


def _fit_together(
    columns: sparse.csr_array,
    Y: Bools,
    orders: Ints,
    samples: list[tuple[Ints, Ints]],
    nominals: Nominals,
    options: SolverOptions,
) -> tuple[Floats, Ints]:
    """Fit all chains' links in one batch, on columns that hold the labels in their original order."""
    (n_chains, n_labels), width = orders.shape, columns.shape[1]
    n_features, counts = width - n_labels, np.array([len(rows) for rows, _ in samples])
    rows, weights = np.zeros((n_chains, counts.max()), np.int64), np.zeros((n_chains, counts.max()))
    # Where each column, and the intercept, stands for each chain.
    places = np.tile(np.arange(width + 1), (n_chains, 1))
    places[:, n_features:-1] = n_features + np.argsort(orders, axis=1)
    kept: list[list[Any]] = []
    n_kept = []
    for chain, (own, repeats) in enumerate(samples):
        rows[chain, : len(own)], weights[chain, : len(own)] = own, repeats
        scaling = scale_subsets(columns, rows[[chain]], counts[[chain]], weights[chain], nominals)
        in_chain = np.argsort(places[chain, scaling.columns])
        kept.append([part[in_chain] for part in scaling[2:]])
        n_kept.append(np.searchsorted(places[chain, kept[-1][0]], n_features + np.arange(n_labels)))
    sample = np.repeat(np.arange(n_chains), n_labels)
    first = np.cumsum([0, *(len(own[0]) for own in kept)])[sample]
    scaling = Scaling(first, np.concatenate(n_kept), *map(np.concatenate, zip(*kept, strict=True)))

    filled = np.bincount(columns.indices, minlength=width) > len(Y) / 2
    shared = Design(columns, np.where(filled, columns.mean(axis=0), 0), options.dtype)
    classes = Y.T[orders.ravel()[:, None], rows[sample]].astype(np.int32)
    targets = Targets(classes, np.ones_like(sample), counts[sample], weights, sample)
    links, n_iter = minimise(BaggedDesign(shared, rows, counts, sample), scaling, targets, options.max_iter)
    links = -links.reshape(n_chains, n_labels, -1)  # "true" was the reference class
    return np.take_along_axis(links, np.argsort(places)[:, None], axis=2), n_iter

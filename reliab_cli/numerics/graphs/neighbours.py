"""Similarity graphs over the rows of a matrix, and their Laplacians."""

import numpy as np
from scipy import sparse
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from reliab_cli.utils.arrays import Floats, Ints, Matrix

# Without a floor an outlier's weights underflow, and the Laplacian would divide by zero.
_LEAST_WEIGHT = 1e-12


def nearest_neighbours(X: Floats, count: int) -> tuple[Floats, Ints]:
    """Find the distances to, and numbers of, each row's nearest other rows: both (n, min(count, n - 1))."""
    search = NearestNeighbors(n_neighbors=min(count, len(X) - 1), algorithm="brute")
    return search.fit(X - X.mean(axis=0)).kneighbors()


def neighbour_graph(X: Floats, n_neighbors: int) -> sparse.csr_array:
    """Build max(S, Sᵀ) for S = exp(-dist² / t) between neighbours, with t their mean dist². No self-loops."""
    distances, neighbours = nearest_neighbours(X, n_neighbors)
    squared = distances.ravel() ** 2
    return link_neighbours(_heat(squared, squared.mean()), neighbours)


def link_neighbours(weights: Floats, neighbours: Ints) -> sparse.csr_array:
    """Build max(S, Sᵀ), where row i of S has a weight for each of `neighbours[i]`."""
    n, count = neighbours.shape
    rows = np.repeat(np.arange(n), count)
    graph = sparse.csr_array((weights.ravel(), (rows, neighbours.ravel())), shape=(n, n))
    return graph.maximum(graph.T)


def rbf_graph(X: Floats) -> Floats:
    """Build exp(-dist² / t) between all rows, with t the mean dist² of different rows. The diagonal is 1."""
    squared = euclidean_distances(X - X.mean(axis=0), squared=True)
    return _heat(squared, squared.sum() / (len(X) * (len(X) - 1)))


def laplacian(graph: Matrix) -> Matrix:
    """Compute L = D - S, where D holds the row sums of the graph S. A sparse graph gives a sparse L."""
    return sparse.diags_array(graph.sum(axis=1), format="csr") - graph


def normalised_laplacian(graph: Matrix) -> Matrix:
    """Compute N = D^-½ L D^-½."""
    scaling = sparse.diags_array(graph.sum(axis=1) ** -0.5, format="csr")
    return scaling @ laplacian(graph) @ scaling


def _heat(squared: Floats, width: float) -> Floats:
    """Overwrite squared distances with exp(-squared / width). A width of 0 means that all of them are 0."""
    squared /= -(width or 1.0)
    return np.maximum(np.exp(squared, out=squared), _LEAST_WEIGHT, out=squared)

"""How smooth each feature is on a graph, as the Laplacian Score and SPEC measure it."""

import numpy as np

from reliab_cli.numerics.graphs.neighbours import laplacian
from reliab_cli.utils.arrays import Floats, Matrix

ROUGHEST = 2.0  # no eigenvalue of a normalised Laplacian, and so no score, is larger


def laplacian_scores(X: Floats, graph: Matrix, *, centre: bool = True) -> Floats:
    """fᵀLf / fᵀDf for each column f of X, by default after taking away its D-weighted mean."""
    degrees = graph.sum(axis=1)
    centred = X - degrees @ X / degrees.sum()
    roughness = np.einsum("ij,ij->j", centred, laplacian(graph) @ centred)  # L ignores the mean
    return roughness / (degrees @ (centred if centre else X) ** 2)

"""GRRO: global relevance and redundancy optimisation."""

from typing import ClassVar

import numpy as np
from scipy import linalg, sparse
from sklearn.utils import gen_batches

from reliab_cli.estimators.constraints import NON_NEGATIVE, Rules
from reliab_cli.estimators.label_selection.common.base import LabelSelector, by_score
from reliab_cli.estimators.label_selection.common.binning import column_blocks, entropy_terms
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.numerics.matrices import as_dense, dense_if_filled
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError

_SINGULAR = 1e-10
_BLOCK_ROWS = 64


class GRRO(LabelSelector):
    """Weigh all features at once by their information on the labels and on each other [1]_.

    Each feature is cut in two at its median. W solves (I + αG)W + βWB = C, where C holds I(f; y_l), G holds
    I(f; g) with a diagonal of 1, and B holds 1 minus the cosine of two labels. A 0/1 feature that is mostly
    ones has no value above its median, and so scores 0, as in the authors' code.

    Parameters
    ----------
    n_selected : int, default=10
        Features to keep.
    alpha : float, default=100.0
        The weight of the redundancy between features.
    beta : float, default=0.1
        The weight of the term that gives unlike labels unlike weights.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        The sum of the feature's row of W, which may be negative.
    ranking_ : ndarray of shape (n_features,)
        Column numbers, best first. Constant columns come last.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame with names that are all strings.

    References
    ----------
    .. [1] Zhang, Lin, Jiang, Li, Tang and Tan, "Multi-label Feature Selection via Global Relevance and
       Redundancy Optimization", IJCAI, 2020.

    Examples
    --------
    >>> import numpy as np
    >>> from reliab_cli import GRRO
    >>> X = np.random.RandomState(0).rand(200, 6)
    >>> Y = X[:, [1, 4]] > 0.5
    >>> GRRO(n_selected=2).fit(X, Y).get_support(indices=True)
    array([1, 4])
    """

    _worst_score = -np.inf
    _parameter_constraints: ClassVar[Rules] = {
        **LabelSelector._parameter_constraints,
        "alpha": [NON_NEGATIVE],
        "beta": [NON_NEGATIVE],
    }

    def __init__(self, n_selected: int = 10, *, alpha: float = 100.0, beta: float = 0.1) -> None:
        self.n_selected = n_selected
        self.alpha = alpha
        self.beta = beta

    def _cost(self, size: Workload) -> Cost:
        n, d, q = size.n_rows, size.n_features, size.n_labels
        seconds = (
            2e-3 + 1.5e-10 * (d**3 + q**3) + 5e-8 * d * (d + q) + 1e-8 * n * d + 5e-11 * size.n_entries * d
        )
        return Cost(seconds, 32.0 * (d * d + q * q + d * q) + 50.0 * size.n_entries + 16.0 * n * q + 2**26)

    def _learn(self, X: Matrix, Y: Bools) -> tuple[Floats, Ints]:
        codes, labels = above_median(X), dense_if_filled(Y.astype(np.float64))
        G = binary_information(codes, codes)
        np.fill_diagonal(G, 1)
        together = as_dense(labels.T @ labels)
        lengths = np.sqrt(together.diagonal())
        B = 1 - together / np.outer(lengths, lengths)
        return by_score(
            solve_weights(G, B, binary_information(codes, labels), self.alpha, self.beta).sum(axis=1)
        )


def above_median(X: Matrix) -> Matrix:
    """Mark the values that exceed their column's ⌈n/2⌉-th smallest."""
    middle, marks = (X.shape[0] - 1) // 2, []
    for block in map(as_dense, column_blocks(X, X.shape[0])):
        marks.append(sparse.csr_array(block > np.partition(block, middle, axis=0)[middle]))
    return dense_if_filled(sparse.hstack(marks, format="csr", dtype=np.float64))


def binary_information(A: Matrix, B: Matrix) -> Floats:
    """Compute the mutual information, in bits, of each 0/1 column of A with each of B."""
    n, terms = A.shape[0], entropy_terms(A.shape[0])
    in_a, in_b = A.sum(axis=0).astype(np.intp)[:, None], B.sum(axis=0).astype(np.intp)
    result = as_dense(A.T @ B)
    for rows in gen_batches(len(result), _BLOCK_ROWS):  # the counts give way to the information
        both, a = result[rows].astype(np.intp), in_a[rows]
        joint = terms[both] + terms[a - both] + terms[in_b - both] + terms[n - a - in_b + both]
        result[rows] = (terms[a] + terms[n - a]) + (terms[in_b] + terms[n - in_b]) - joint
    return result


def solve_weights(G: Floats, B: Floats, C: Floats, alpha: float, beta: float) -> Floats:
    """Solve (I + αG)W + βWB = C in the eigenvectors of the symmetric G and B, which are overwritten."""
    (g, P), (b, Q) = (linalg.eigh(each, driver="evd", overwrite_a=True) for each in (G, B))
    divisors = 1 + alpha * g[:, None] + beta * b
    if np.abs(divisors).min() < _SINGULAR:
        raise InputError(
            f"GRRO's equation has no single solution on this data with alpha = {alpha:g} and "
            f"beta = {beta:g}. Raise alpha or lower beta."
        )
    return P @ (P.T @ C @ Q / divisors) @ Q.T

"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), each predicting all labels."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from reliab_cli.estimators.constraints import (
    COUNT,
    FLOAT_SHARE,
    Rules,
    one_of,
)
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.common.tree_prediction import TREE_ARRAYS, Trees
from reliab_cli.numerics.matrices import as_csr, with_short_indices
from reliab_cli.preprocessing.scaling import shift_and_scale
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.cost import Cost

_DENSE_ENTRIES = 2**28
# scikit-learn's trees hold features in float32, and take values within 1e-7 of each other for equal.
_LEAST_GAP, _LARGEST = 1e-7, float(np.finfo(np.float32).max)
_FEWEST_STEPS = 256


class Forest(MultiLabelClassifier):
    """A forest of extremely randomised trees, each of which predicts all labels.

    The trees are scikit-learn's. On 0/1 labels their variance criterion is the Gini index.
    scikit-learn keeps every label's mean at every node, which takes gigabytes with hundreds of labels. So
    each tree is reduced to its splits and its leaves' non-zero means as soon as it is grown.

    Parameters
    ----------
    n_trees : int, default=100
        Trees in the forest.
    max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
        Features tried at a split: a count, a fraction, a function of their number, or all.
    min_samples_leaf : int, default=1
        The fewest training rows in a leaf.
    random_state : int, RandomState or None, default=None
        Draws the features and thresholds that are tried.

    Attributes
    ----------
    roots_ : ndarray of shape (n_trees,)
        Each tree's first node. Nodes are numbered through all trees.
    children_ : ndarray of shape (n_nodes, 2)
        Each node's children; -1 for a leaf.
    features_, thresholds_ : ndarray of shape (n_nodes,)
        A row goes to the second child if this feature exceeds this threshold.
    leaf_means_ : sparse array of shape (n_nodes, n_labels)
        The fraction of a leaf's training rows that have each label.
    shift_, factors_ : ndarray of shape (n_features,)
        The trees see (X - shift_) * factors_. These are 0 and 1, except for a feature so small or so far from
        0 that float32 would lose it.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Geurts, Ernst and Wehenkel, 2006.

    Examples
    --------
    >>> from reliab_cli import Forest, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = Forest(n_trees=10, random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _parameter_constraints: ClassVar[Rules] = {
        "n_trees": [COUNT],
        "max_features": [COUNT, FLOAT_SHARE, one_of("sqrt", "log2"), None],
        "min_samples_leaf": [COUNT],
        "random_state": ["random_state"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {**TREE_ARRAYS, "leaf_means_": ArraySpec("nodes q")}

    def __init__(
        self,
        *,
        n_trees: int = 100,
        max_features: int | float | str | None = "sqrt",
        min_samples_leaf: int = 1,
        random_state: Any = None,
    ) -> None:
        self.n_trees = n_trees
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def _cost(self, size: Workload) -> Cost:
        n, d = size.n_rows, size.n_features
        seconds = self.n_trees * (2e-3 + n * (size.n_labels + 12) * d**0.5 * 1.4e-8)
        return Cost(seconds, size.data_bytes + 4.0 * min(n * d, _DENSE_ENTRIES) + 100.0 * self.n_trees * n)

    def _stored_arrays(self) -> dict[str, ArraySpec]:
        rescaling = {"shift_": ArraySpec("d"), "factors_": ArraySpec("d")} if hasattr(self, "shift_") else {}
        return self._arrays | rescaling

    def _fit(self, X: Matrix, Y: Bools) -> None:
        # Imported here, so that a prediction starts without it.
        from sklearn.tree import ExtraTreeRegressor

        grower = ExtraTreeRegressor(
            max_features=self.max_features,
            min_samples_leaf=self.min_samples_leaf,
            random_state=check_random_state(self.random_state),
        )
        self.shift_, self.factors_ = rescaling_for_float32(as_csr(X))
        X, targets = self._tree_features(X), np.ascontiguousarray(Y, np.float64)
        if sparse.issparse(X) and X.shape[0] * X.shape[1] > _DENSE_ENTRIES:
            X = with_short_indices(X)
        else:
            X = sparse.csc_array(X).toarray(order="F") if sparse.issparse(X) else np.asfortranarray(X)
        roots, children, features, thresholds, means = [0], [], [], [], []
        for _ in range(self.n_trees):
            tree = grower.fit(X, targets).tree_
            is_leaf = tree.children_left < 0
            pairs = np.column_stack([tree.children_left, tree.children_right]) + roots[-1]
            children.append(np.where(is_leaf[:, None], -1, pairs))
            features.append(np.maximum(tree.feature, 0))
            thresholds.append(tree.threshold.copy())
            means.append(sparse.csr_array(tree.value[:, :, 0] * is_leaf[:, None]))
            roots.append(roots[-1] + tree.node_count)
        self.roots_, self.children_ = np.array(roots[:-1]), np.vstack(children).astype(np.int32)
        self.features_, self.thresholds_ = np.hstack(features).astype(np.int32), np.hstack(thresholds)
        self.leaf_means_ = sparse.vstack(means, format="csr")

    def _tree_features(self, X: Any) -> Any:
        """Apply `shift_` and `factors_`, and round to float32 as scikit-learn's trees do."""
        if hasattr(self, "shift_"):  # the oldest stored models have none
            X = shift_and_scale(X, self.shift_, self.factors_)
        if sparse.issparse(X):
            return sparse.csr_array((_as_float32(X.data), X.indices, X.indptr), X.shape)
        return _as_float32(X)

    def _probabilities(self, X: Matrix) -> Floats:
        trees = Trees(self.roots_, self.children_, self.features_, self.thresholds_)
        return trees.sum_leaves(self._tree_features(X), self.leaf_means_) / len(self.roots_)


def _as_float32(values: Floats) -> Floats:
    return values.clip(-_LARGEST, _LARGEST).astype(np.float32)


def rescaling_for_float32(X: sparse.csr_array) -> tuple[Floats, Floats]:
    """Find a shift and a factor for each column whose values the trees could not tell apart; else 0, 1.

    A column is judged by the middle half of its distinct values, which outliers do not stretch.
    """
    low, high = _quartiles_of_distinct_values(X)
    spread, size = high - low, np.maximum(np.abs(low), np.abs(high))
    too_far = (spread > 0) & (spread < _FEWEST_STEPS * np.finfo(np.float32).eps * size)
    too_small = (spread > np.finfo(np.float64).tiny) & (spread < _FEWEST_STEPS * _LEAST_GAP)
    factors = np.divide(
        1, spread, out=np.ones_like(spread), where=too_small | (spread > _LARGEST / _FEWEST_STEPS)
    )
    return np.where(too_far, low, 0), factors


def _quartiles_of_distinct_values(X: sparse.csr_array) -> tuple[Floats, Floats]:
    with_zeros = np.flatnonzero(np.bincount(X.indices, minlength=X.shape[1]) < X.shape[0])
    columns, values = np.append(X.indices, with_zeros), np.append(X.data, np.zeros(len(with_zeros)))
    order = np.lexsort((values, columns))
    columns, values = columns[order], values[order]
    is_new = np.append(True, (columns[1:] != columns[:-1]) | (values[1:] != values[:-1]))
    distinct, counts = values[is_new], np.bincount(columns[is_new])
    ends, quarter = np.cumsum(counts), counts // 4
    return distinct[ends - counts + quarter], distinct[ends - 1 - quarter]

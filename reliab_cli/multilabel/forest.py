"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), each predicting all labels."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils import check_random_state

from reliab_cli.arrays import Bools, Floats, Matrix
from reliab_cli.multilabel.common.base import COUNT, MultiLabelClassifier
from reliab_cli.multilabel.common.base_learner import acceptable
from reliab_cli.numerics.design import as_dense

_DENSE_CELLS, _CHUNK_CELLS = 2**28, 2**22


class Forest(MultiLabelClassifier):
    """scikit-learn's extra trees. On 0/1 labels their variance criterion is the Gini index.

    scikit-learn keeps every label's mean at every node, which takes gigabytes with hundreds of labels.
    So each tree is reduced to its splits and its leaves' non-zero means as soon as it is grown.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_trees": [COUNT],
        "max_features": ExtraTreeRegressor._parameter_constraints["max_features"],
        "min_samples_leaf": [COUNT],
        "random_state": ["random_state"],
    }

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

    def _fit(self, X: Matrix, Y: Bools) -> None:
        grower = ExtraTreeRegressor(
            max_features=self.max_features,
            min_samples_leaf=self.min_samples_leaf,
            random_state=check_random_state(self.random_state),
        )
        X, targets = X.astype(np.float32), np.ascontiguousarray(Y, np.float64)
        if sparse.issparse(X) and X.shape[0] * X.shape[1] > _DENSE_CELLS:
            X = acceptable(grower, X)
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

    def _confidences(self, X: Matrix) -> Floats:
        step = max(1, _CHUNK_CELLS // max(X.shape[1], len(self.roots_)))
        chunks = (as_dense(X[low : low + step]).astype(np.float32) for low in range(0, X.shape[0], step))
        return np.vstack([self._mean_over_trees(chunk) for chunk in chunks])

    def _mean_over_trees(self, X: Floats) -> Floats:
        n_trees = len(self.roots_)
        nodes = np.tile(self.roots_, len(X))
        moving = np.arange(len(nodes))
        while len(moving := moving[self.children_[nodes[moving], 0] > nodes[moving]]):
            at = nodes[moving]
            goes_right = X[moving // n_trees, self.features_[at]] > self.thresholds_[at]
            nodes[moving] = np.maximum(self.children_[at, goes_right.astype(np.intp)], at + 1)
        starts = np.arange(0, len(nodes) + 1, n_trees)
        reached = sparse.csr_array((np.ones(len(nodes)), nodes, starts), (len(X), len(self.children_)))
        return (reached @ self.leaf_means_).toarray() / n_trees

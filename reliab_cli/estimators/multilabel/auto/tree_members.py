"""`auto`'s tree members: a forest and boosted trees that stay affordable with many labels and features."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_random_state

from reliab_cli.estimators.constraints import COUNT, Rules
from reliab_cli.estimators.multilabel.auto.feature_relevance import correlation_strengths
from reliab_cli.estimators.multilabel.boosted import BoostedTrees
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.unknown_labels import (
    check_observed,
    filled_with_means,
)
from reliab_cli.estimators.multilabel.forest import Forest, rescaling_for_float32
from reliab_cli.numerics.matrices import as_csr, as_dense, with_short_indices
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

_SKETCH_WIDTH = 12
_MOST_DRAWS = 10_000  # rows for a tree, which bounds the model's size
_SPARSE_BELOW = 0.05


class SketchedForest(Forest):
    """A random forest whose trees each split on a few random mixtures of the labels, if these are many.

    A leaf still holds the mean of every label.
    """

    def _seconds(self, size: Workload) -> float:
        n, is_sparse = (
            min(size.n_rows, _MOST_DRAWS),
            size.n_entries < _SPARSE_BELOW * size.n_rows * size.n_features,
        )
        values = n * np.log2(n + 1) * size.n_features**0.5 * (4 + min(size.n_labels, _SKETCH_WIDTH))
        return 5e-3 + self.n_trees * (4e-4 + values * (2.5e-9 if is_sparse else 7e-9))

    def _cost(self, size: Workload) -> Cost:
        return Cost(
            self._seconds(size), 3 * size.data_bytes + 200.0 * self.n_trees * min(size.n_rows, _MOST_DRAWS)
        )

    def fit(self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Entries of y where `observed` (n, q) is false are unknown, and play no part.
        """
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        random, rows = check_random_state(self.random_state), as_csr(features)
        labels = sparse.csr_array(filled_with_means(Y, known), dtype=float)
        self.shift_, self.factors_ = rescaling_for_float32(rows)
        rows = with_short_indices(self._tree_features(rows))
        if rows.nnz < _SPARSE_BELOW * rows.shape[0] * rows.shape[1]:
            columns = rows.tocsc()
        else:
            rows, columns = rows.toarray(), rows.toarray(order="F")
        grower = DecisionTreeRegressor(
            max_features=self.max_features, min_samples_leaf=self.min_samples_leaf, random_state=random
        )
        (n, q), roots, parts, known_means = Y.shape, [0], [], []
        for _ in range(self.n_trees):
            draws = np.bincount(random.randint(n, size=min(n, _MOST_DRAWS)), minlength=n).astype(float)
            targets = labels.toarray() if q <= _SKETCH_WIDTH else labels @ random.randn(q, _SKETCH_WIDTH)
            with config_context(skip_parameter_validation=True, assume_finite=True):
                tree = grower.fit(columns, targets, draws, check_input=False).tree_
            drawn = np.flatnonzero(draws)
            leaves = tree.apply(rows)[drawn]
            pairs = np.column_stack([tree.children_left, tree.children_right])
            fractions = draws[drawn] / tree.weighted_n_node_samples[leaves]
            splits = np.where(pairs < 0, -1, pairs + roots[-1]), tree.feature.clip(0), tree.threshold.copy()
            parts.append((*splits, leaves + roots[-1], drawn, fractions))
            if known is not None:
                known_means.append(_known_leaf_means(tree, rows[drawn], draws[drawn], Y[drawn], known[drawn]))
            roots.append(roots[-1] + tree.node_count)
        children, split_features, self.thresholds_, leaves, drawn, fractions = map(
            np.concatenate, zip(*parts, strict=True)
        )
        self.roots_ = np.array(roots[:-1])
        self.children_, self.features_ = children.astype(np.int32), split_features.astype(np.int32)
        if known is None:
            means = sparse.csr_array((fractions, (leaves, drawn)), (roots[-1], n)) @ labels
        else:
            means = sparse.vstack(known_means, format="csr")
        self.leaf_means_ = with_short_indices(means)
        return self

    def _probabilities(self, X: Matrix) -> Floats:
        return super()._probabilities(X).clip(0, 1)  # the sums of fractions can round to above 1


class ScreenedBoosting(BoostedTrees):
    """Boosted trees with random thresholds, on the `n_kept` features that correlate most with each label."""

    _parameter_constraints: ClassVar[Rules] = {**BoostedTrees._parameter_constraints, "n_kept": [COUNT]}

    def __init__(
        self,
        *,
        n_kept: int = 64,
        n_trees: int = 40,
        learning_rate: float = 0.2,
        max_leaves: int = 8,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_trees=n_trees,
            learning_rate=learning_rate,
            max_leaves=max_leaves,
            min_samples_leaf=3,
            max_features=0.4,
            random_state=random_state,
        )
        self.n_kept = n_kept

    def _seconds(self, size: Workload) -> float:
        n_kept = min(self.n_kept, size.n_features)
        entries = min(size.n_entries, size.n_rows * n_kept)
        tree = 1e-4 + self.max_leaves * (1e-5 + n_kept * 1e-7 + size.n_rows * 2e-8) + entries * 1e-9
        return size.n_labels * (5e-3 + entries * 5e-8 + self.n_trees * tree)

    def _cost(self, size: Workload) -> Cost:
        memory = 200.0 * size.n_labels * self.n_trees * self.max_leaves + 2e3 * size.n_features
        return Cost(self._seconds(size), 2 * size.data_bytes + memory + 2**27)

    def _lightgbm_params(self) -> dict[str, Any]:
        return super()._lightgbm_params() | {"extra_trees": True, "max_bin": 31}

    def _datasets(
        self, lightgbm: Any, params: Any, X: sparse.csr_array, Y: Bools
    ) -> Iterator[tuple[Any, Ints]]:
        by_column = with_short_indices(X).tocsc()
        for y, strengths in zip(Y.T, correlation_strengths(X, Y), strict=True):
            kept = np.sort(np.argsort(-strengths, kind="stable")[: self.n_kept])
            points = by_column[:, kept]
            is_sparse = points.nnz < _SPARSE_BELOW * len(y) * len(kept)
            points = sparse.csc_matrix(points) if is_sparse else as_dense(points)
            storage = {"force_row_wise": is_sparse, "force_col_wise": not is_sparse}
            yield lightgbm.Dataset(points, y.astype(np.float32), params=params | storage), kept


def _known_leaf_means(tree: Any, X: Matrix, draws: Floats, Y: Bools, known: Bools) -> sparse.csr_array:
    """Average each label over the known rows of each leaf, (nodes, q). Other nodes get zeros.

    A leaf with no known row for a label takes the mean of its nearest ancestor that has one.
    """
    passing = sparse.csr_array(tree.decision_path(X)).T
    n_true, n_known = passing @ (draws[:, None] * Y), passing @ (draws[:, None] * known)
    splits, parents = np.flatnonzero(tree.children_left >= 0), np.zeros(tree.node_count, np.intp)
    parents[tree.children_left[splits]] = parents[tree.children_right[splits]] = splits
    leaves, labels = np.nonzero(np.tile(tree.children_left[:, None] < 0, Y.shape[1]))
    sources, pending = leaves.copy(), np.arange(len(leaves))
    while len(pending := pending[(n_known[sources[pending], labels[pending]] == 0) & (sources[pending] > 0)]):
        sources[pending] = parents[sources[pending]]
    means = np.zeros_like(n_true)
    means[leaves, labels] = n_true[sources, labels] / np.maximum(n_known[sources, labels], 1)
    return sparse.csr_array(means)

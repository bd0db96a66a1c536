"""`auto`'s tree members: a forest and boosted trees that stay affordable with many labels and features."""

from functools import cache
from itertools import chain
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import config_context

from reliab_cli.estimators.constraints import COUNT, Rules
from reliab_cli.estimators.multilabel.auto.feature_relevance import correlation_strengths
from reliab_cli.estimators.multilabel.boosted import BoostedTrees, constant_tree, join_trees
from reliab_cli.estimators.multilabel.common.base import draw_seed
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.tree_prediction import Trees
from reliab_cli.estimators.multilabel.common.unknown_labels import (
    check_observed,
    filled_with_means,
    label_means,
    labels_by_known_rows,
)
from reliab_cli.estimators.multilabel.forest import Forest, rescaling_for_float32
from reliab_cli.numerics.matrices import as_csr, with_short_indices
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.threads import map_in_threads

_SKETCH_WIDTH = 12
_MOST_DRAWS = 10_000  # rows for a tree, which bounds the model's size
_SPARSE_BELOW = 0.05
_TREES_AT_ONCE = 5  # these share a generator and a thread


class _GrownTree(NamedTuple):
    nodes: Trees
    drawn: Ints  # the rows that it learnt from
    drawn_leaves: Ints
    fractions: Floats  # each drawn row's part of its leaf
    unseen: Ints  # the positions, among the scored rows, of those that it did not draw
    unseen_leaves: Ints
    known_means: sparse.csr_array | None  # (nodes, q), if some labels are unknown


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
        self.fit_out_of_bag(X, y, observed, None, np.arange(0))
        return self

    def fit_out_of_bag(
        self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None, groups: Ints | None, scored: Ints
    ) -> Floats:
        """Fit, and return the probabilities of the `scored` rows by the trees that have not drawn them.

        Rows with the same value in `groups` (n,) are drawn together. A row that every tree drew gets the
        labels' means.
        """
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        rows = as_csr(features)
        self.shift_, self.factors_ = rescaling_for_float32(rows)
        rows = with_short_indices(self._tree_features(rows))
        if rows.nnz < _SPARSE_BELOW * rows.shape[0] * rows.shape[1]:
            columns = rows.tocsc()
        else:
            rows, columns = rows.toarray(), rows.toarray(order="F")
        labels = sparse.csr_array(filled_with_means(Y, known), dtype=float)
        group_of_row = np.arange(len(Y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        seed = draw_seed(self.random_state)

        def grow(first: int) -> list[_GrownTree]:
            random = np.random.RandomState([seed, first])
            return [
                self._grow(
                    rows, columns, labels, (Y, known), _bootstrap(group_of_row, random), scored, random
                )
                for _ in range(first, min(first + _TREES_AT_ONCE, self.n_trees))
            ]

        trees = list(chain(*map_in_threads(grow, range(0, self.n_trees, _TREES_AT_ONCE))))
        votes = self._store(trees, labels, len(scored))
        n_votes = votes.sum(axis=1)[:, None]
        means = (votes @ self.leaf_means_).toarray() / np.maximum(n_votes, 1)
        return np.where(n_votes > 0, means.clip(0, 1), label_means(Y, known))

    def _grow(
        self,
        rows: Matrix,
        columns: Matrix,
        labels: sparse.csr_array,
        truth: tuple[Bools, Bools | None],
        draws: Floats,
        scored: Ints,
        random: np.random.RandomState,
    ) -> _GrownTree:
        """Grow one tree on rows that count as often as they were drawn."""
        from sklearn.tree import DecisionTreeRegressor

        (Y, known), q = truth, labels.shape[1]
        targets = labels.toarray() if q <= _SKETCH_WIDTH else labels @ random.randn(q, _SKETCH_WIDTH)
        grower = DecisionTreeRegressor(
            max_features=self.max_features, min_samples_leaf=self.min_samples_leaf, random_state=random
        )
        with config_context(skip_parameter_validation=True, assume_finite=True):
            tree = grower.fit(columns, targets, draws, check_input=False).tree_
        drawn, unseen = np.flatnonzero(draws), np.flatnonzero(draws[scored] == 0)
        leaves = tree.apply(rows)
        children = np.column_stack([tree.children_left, tree.children_right])
        return _GrownTree(
            Trees(np.zeros(1, np.int64), children, tree.feature.clip(0), tree.threshold.copy()),
            drawn,
            leaves[drawn],
            draws[drawn] / tree.weighted_n_node_samples[leaves[drawn]],
            unseen,
            leaves[scored[unseen]],
            None
            if known is None
            else _known_leaf_means(tree, rows[drawn], draws[drawn], Y[drawn], known[drawn]),
        )

    def _store(self, trees: list[_GrownTree], labels: sparse.csr_array, n_scored: int) -> sparse.csr_array:
        """Join the trees into the fitted arrays. Return the leaves (n_scored, nodes) that were out of bag."""
        joined: tuple[Any, ...] = join_trees([tree.nodes for tree in trees])
        self.roots_, self.children_, self.features_, self.thresholds_ = joined
        n_nodes, with_roots = len(self.children_), list(zip(trees, self.roots_, strict=True))
        if trees[0].known_means is None:
            fractions = np.concatenate([tree.fractions for tree in trees])
            leaves = np.concatenate([tree.drawn_leaves + root for tree, root in with_roots])
            drawn = np.concatenate([tree.drawn for tree in trees])
            means = sparse.csr_array((fractions, (leaves, drawn)), (n_nodes, labels.shape[0])) @ labels
        else:
            means = sparse.vstack([tree.known_means for tree in trees], format="csr")
        self.leaf_means_ = with_short_indices(means)
        unseen = np.concatenate([tree.unseen for tree in trees])
        reached = np.concatenate([tree.unseen_leaves + root for tree, root in with_roots])
        return sparse.csr_array((np.ones(len(unseen)), (unseen, reached)), (n_scored, n_nodes))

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
            n_trees=n_trees, learning_rate=learning_rate, max_leaves=max_leaves, random_state=random_state
        )
        self.n_kept = n_kept

    def _seconds(self, size: Workload) -> float:
        n_kept = min(self.n_kept, size.n_features)
        entries = min(size.n_entries * min(1, 4 * n_kept / size.n_features), size.n_rows * n_kept)
        tree = (
            self.max_leaves * (n_kept * 4e-8 + size.n_rows * 1.5e-9) + size.n_rows * 1e-8 + entries * 2.5e-9
        )
        return 5e-3 + size.n_entries * 1e-7 + size.n_labels * (5e-4 + entries * 1e-8 + self.n_trees * tree)

    def _cost(self, size: Workload) -> Cost:
        memory = 200.0 * size.n_labels * self.n_trees * self.max_leaves + 2e3 * size.n_features
        return Cost(self._seconds(size), 6 * size.data_bytes + memory)

    def fit(self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Entries of y where `observed` (n, q) is false are unknown, and play no part.
        """
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        all_rows, seed = as_csr(features), draw_seed(self.random_state)
        parts = list(labels_by_known_rows(Y, known))
        forests = map_in_threads(
            lambda part: self._boost(all_rows[part[0]], Y[part[0]][:, part[1]], seed),
            parts,
            [len(labels) for _, labels in parts],
        )
        by_label = dict(zip(chain(*(labels for _, labels in parts)), chain(*forests), strict=True))
        self._store([by_label[label] for label in range(Y.shape[1])])
        return self

    def _boost(self, X: sparse.csr_array, Y: Bools, seed: int) -> list[tuple[Trees, Floats]]:
        """Grow each label's trees on these rows."""
        from reliab_cli.estimators.multilabel.auto.boosting_solver import bin_columns, boost, draw_choices

        kept = [_strongest(strengths, self.n_kept) for strengths in correlation_strengths(X, Y)]
        used = np.unique(kept)
        bins = bin_columns(X[:, used])
        kept = [np.flatnonzero(np.isin(used[bins.columns], columns)) for columns in kept]
        draws = cache(lambda n_features: draw_choices(n_features, self.n_trees, self.max_leaves, seed))

        def grow(label: int) -> tuple[Trees, Floats]:
            y = Y[:, label]
            if y.all() or not y.any() or not len(kept[label]):
                return constant_tree(y)
            trees, logits = boost(bins, kept[label], y, draws(len(kept[label])), self.learning_rate)
            return trees._replace(features=used[trees.features]), logits

        return map_in_threads(grow, range(Y.shape[1]))


def _strongest(strengths: Floats, count: int) -> Ints:
    """Find the columns with the greatest strengths. Of equal ones, the first are taken."""
    if count >= len(strengths):
        return np.arange(len(strengths))
    candidates = np.flatnonzero(strengths >= np.partition(strengths, -count)[-count])
    return candidates[np.argsort(-strengths[candidates], kind="stable")[:count]]


def _bootstrap(group_of_row: Ints, random: np.random.RandomState) -> Floats:
    """Draw groups with replacement, and count how often each row was drawn."""
    n_groups = group_of_row.max() + 1
    size = -(-n_groups * min(len(group_of_row), _MOST_DRAWS) // len(group_of_row))
    return np.bincount(random.randint(n_groups, size=size), minlength=n_groups)[group_of_row].astype(float)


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

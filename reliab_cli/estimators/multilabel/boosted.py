"""Gradient-boosted trees for each label, grown by LightGBM."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit, logit

from reliab_cli.estimators.constraints import COUNT, NON_NEGATIVE, POSITIVE, SHARE, TWO_OR_MORE, Rules
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier, draw_seed
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.common.tree_prediction import TREE_ARRAYS, Trees
from reliab_cli.estimators.multilabel.common.unknown_labels import check_observed, labels_by_known_rows
from reliab_cli.numerics.matrices import as_csr, with_short_indices
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.errors import InputError

_CERTAIN = 30.0  # the logit of a constant label
_ENTRY_SECONDS, _BIN_SECONDS = 2e-8, 2e-8  # for a tree: per non-zero of X, and per bin and leaf
_MOST_BINS = 63
_MOST_LEAVES = 2**17  # LightGBM's limit


class BoostedTrees(MultiLabelClassifier):
    """Gradient-boosted trees for each label, grown by LightGBM.

    The trees are kept as plain arrays, so a stored model predicts without LightGBM.

    Parameters
    ----------
    n_trees : int, default=100
        Trees for each label.
    learning_rate : float, default=0.1
        The factor of each tree's values.
    max_leaves : int, default=31
        The most leaves of a tree, up to 131,072.
    min_samples_leaf : int, default=5
        The fewest training rows in a leaf. LightGBM's 20 would leave rare words unused.
    max_features : float, default=0.5
        The fraction of the features that is drawn for each tree.
    ridge : float, default=1.0
        The L2 penalty on the leaves' values, which steadies rare labels.
    random_state : int, RandomState or None, default=None
        Draws the features.

    Attributes
    ----------
    roots_ : ndarray of shape (n_all_trees,)
        Each tree's first node. Nodes are numbered through all labels' trees.
    children_ : ndarray of shape (n_nodes, 2)
        Each node's children; -1 for a leaf.
    features_, thresholds_ : ndarray of shape (n_nodes,)
        A row goes to the second child if this feature exceeds this threshold.
    leaf_logits_ : sparse array of shape (n_nodes, n_labels)
        What each leaf adds to its label's logit.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] LightGBM, the library that grows the trees.

    Examples
    --------
    >>> from reliab_cli import BoostedTrees, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = BoostedTrees(n_trees=10, random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _parameter_constraints: ClassVar[Rules] = {
        "n_trees": [COUNT],
        "learning_rate": [POSITIVE],
        "max_leaves": [TWO_OR_MORE],
        "min_samples_leaf": [COUNT],
        "max_features": [SHARE],
        "ridge": [NON_NEGATIVE],
        "random_state": ["random_state"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {**TREE_ARRAYS, "leaf_logits_": ArraySpec("nodes q")}

    def __init__(
        self,
        *,
        n_trees: int = 100,
        learning_rate: float = 0.1,
        max_leaves: int = 31,
        min_samples_leaf: int = 5,
        max_features: float = 0.5,
        ridge: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.n_trees = n_trees
        self.learning_rate = learning_rate
        self.max_leaves = max_leaves
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.ridge = ridge
        self.random_state = random_state

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.max_leaves > _MOST_LEAVES:
            raise ValueError(
                f"The 'max_leaves' parameter must be at most {_MOST_LEAVES}. Got {self.max_leaves}."
            )

    def _cost(self, size: Workload) -> Cost:
        n_trees, n_bins = self.n_trees * size.n_labels, min(_MOST_BINS * size.n_features, size.n_entries / 3)
        tree = self.max_features * (size.n_entries * _ENTRY_SECONDS + n_bins * self.max_leaves * _BIN_SECONDS)
        memory = self.max_leaves * (200.0 * n_trees + 16.0 * n_bins) + 500.0 * size.n_features
        return Cost(n_trees * (tree + 3e-4), size.data_bytes + memory + 2**27)

    def _lightgbm_params(self) -> dict[str, Any]:
        return {
            "objective": "binary",
            "learning_rate": self.learning_rate,
            "num_leaves": self.max_leaves,
            "min_data_in_leaf": self.min_samples_leaf,
            "feature_fraction": self.max_features,
            "lambda_l2": self.ridge,
            "max_bin": _MOST_BINS,
            "seed": draw_seed(self.random_state),
            "use_missing": False,  # so that a split is one comparison
            "deterministic": True,
            "force_row_wise": True,  # left open, it is chosen by a timing
            "num_threads": 1,
            "verbosity": -1,
        }

    def fit(self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Entries of y where `observed` (n, q) is false are unknown, and play no part.
        """
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        lightgbm, params, all_rows = import_lightgbm(), self._lightgbm_params(), as_csr(features)
        by_label = {}
        for rows, labels in labels_by_known_rows(Y, known):
            truth = Y[rows][:, labels]
            dataset, used = _binned(lightgbm, params, all_rows[rows], truth[:, 0])
            for label, column in zip(labels, truth.T, strict=True):
                dataset.set_label(column.astype(np.float32))
                flat, logits = _flatten(self._grow(lightgbm, params, dataset, column))
                by_label[label] = flat._replace(features=used[flat.features]), logits
        self._store([by_label[label] for label in range(Y.shape[1])])
        return self

    def _grow(self, lightgbm: Any, params: Any, dataset: Any, y: Bools) -> list[dict[str, Any]]:
        """Grow one label's trees, as LightGBM's nested nodes."""
        if y.all() or not y.any():
            return [{"leaf_value": _CERTAIN if y[0] else -_CERTAIN}]
        booster = lightgbm.train(params | dataset.params, dataset, self.n_trees, keep_training_booster=True)
        return [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]

    def _store(self, forests: list[tuple[Trees, Floats]]) -> None:
        """Join each label's trees and their nodes' logits into the fitted arrays."""
        joined = join_trees([trees for trees, _ in forests])
        self.roots_, self.children_, self.features_, self.thresholds_ = joined
        logits = np.concatenate([logits for _, logits in forests])
        labels = np.repeat(np.arange(len(forests)), [len(logits) for _, logits in forests])
        leaves = np.flatnonzero(logits)
        shape = len(logits), len(forests)
        self.leaf_logits_ = with_short_indices(
            sparse.csr_array((logits[leaves], (leaves, labels[leaves])), shape)
        )

    def _probabilities(self, X: Matrix) -> Floats:
        trees = Trees(self.roots_, self.children_, self.features_, self.thresholds_)
        return expit(trees.sum_leaves(X, self.leaf_logits_))


def import_lightgbm() -> Any:
    """Import LightGBM, whose compiled library does not load without OpenMP."""
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        remedy = (
            "Install it with 'pip install lightgbm'."
            if isinstance(error, ModuleNotFoundError)
            else "It needs OpenMP: run 'brew install libomp' on macOS, or 'apt install libgomp1' on Debian."
        )
        raise InputError(f"boosted needs LightGBM, which does not load ({cause}). {remedy}") from error
    return lightgbm


def _binned(lightgbm: Any, params: Any, X: sparse.csr_array, y: Bools) -> tuple[Any, Ints]:
    """Make LightGBM's data set, which all labels share. Return it and the columns of X that it holds."""
    used = np.unique(X.indices) if X.nnz else np.zeros(1, np.int64)
    points = sparse.csr_matrix(with_short_indices(X[:, used]))
    return lightgbm.Dataset(points, y.astype(np.float32), params=params).construct(), used


def _flatten(trees: list[dict[str, Any]]) -> tuple[Trees, Floats]:
    """Convert LightGBM's nested nodes to flat arrays, level by level. Return them and each node's logit."""
    nodes, children = list(trees), []
    for node in nodes:  # the list grows as it is read
        if "left_child" in node:
            children.append((len(nodes), len(nodes) + 1))
            nodes += [node["left_child"], node["right_child"]]
        else:
            children.append((-1, -1))
    features = np.array([node.get("split_feature", 0) for node in nodes])
    thresholds, logits = (
        np.array([node.get(key, 0) for node in nodes], np.float64) for key in ("threshold", "leaf_value")
    )
    return Trees(np.arange(len(trees)), np.array(children), features, thresholds), logits


def constant_tree(y: Bools) -> tuple[Trees, Floats]:
    """Make a tree of one leaf, which holds the label's log odds."""
    return _flatten([{"leaf_value": float(np.clip(logit(y.mean()), -_CERTAIN, _CERTAIN))}])


def join_trees(parts: list[Trees]) -> Trees:
    """Number the nodes through all parts."""
    sizes = [len(part.children) for part in parts]
    firsts = np.cumsum([0, *sizes[:-1]])
    children = np.vstack([part.children for part in parts])
    return Trees(
        np.concatenate([part.roots + first for part, first in zip(parts, firsts, strict=True)]),
        np.where(children < 0, -1, children + np.repeat(firsts, sizes)[:, None]).astype(np.int32),
        np.concatenate([part.features for part in parts]).astype(np.int32),
        np.concatenate([part.thresholds for part in parts]),
    )

"""LIFT: learning with label-specific features (Zhang and Wu, 2015)."""

import warnings
from collections.abc import Callable
from math import ceil
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from reliab_cli.estimators.constraints import POSITIVE, SHARE, Rules, one_of
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier, draw_seed
from reliab_cli.estimators.multilabel.common.costs import BLAS_SECONDS, ENTRY_SECONDS, Workload
from reliab_cli.estimators.multilabel.common.margins import RANGE_ARRAYS
from reliab_cli.estimators.multilabel.common.self_tuning import check_groups
from reliab_cli.estimators.multilabel.common.sharing import once
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.lift_solver import fit_sigmoid, fit_svm
from reliab_cli.model_selection.inner_splits import inner_splits
from reliab_cli.numerics.matrices import DENSE_FROM, as_csr, with_short_indices
from reliab_cli.preprocessing.scaling import ScaledRows, feature_range
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

_FOLDS, _LEAST_PROBABILITY = 5, 1e-7
_CERTAIN = 1000.0  # a logit whose probability is exactly 1
_BLOCK_ENTRIES = 2**23

_DistancesTo = Callable[[sparse.csr_array], Floats]  # centres -> their distances (points, centres)


class LIFT(MultiLabelClassifier):
    """A linear SVM for each label, on distances to clusters of the rows with and without it.

    The probability is Platt's sigmoid of the margin, fitted on five folds of the training rows.

    Parameters
    ----------
    ratio : float, default=0.1
        Centres on each side, as a fraction of the rows of the rarer side.
    C : float, default=1.0
        Weight of the SVM's hinge loss.
    scale : bool, default=True
        First map the features to [0, 1]. The authors' code does not.
    solver : {"interior-point", "libsvm"}, default="interior-point"
        Both solve the same problem. "libsvm" is slower, and stops exactly where the authors' code does.
    random_state : int, RandomState or None, default=None
        Draws the starts of k-means, and the folds on which the sigmoids are fitted.

    Attributes
    ----------
    low_, high_ : ndarray of shape (n_features,)
        The values of each feature that scaling maps to the ends of its range.
    centres_ : sparse array of shape (n_centres, n_features)
        All labels' centres, among the scaled rows.
    centre_labels_ : ndarray of shape (n_centres,)
        The label that each centre belongs to.
    weights_ : ndarray of shape (n_centres,)
        The weight of each centre's distance in its label's logit.
    intercepts_ : ndarray of shape (n_labels,)
        The intercepts of the logits.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Zhang and Wu, 2015.

    Examples
    --------
    >>> from reliab_cli import LIFT, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = LIFT(random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _is_thread_safe = False  # it silences warnings, which all threads share
    _parameter_constraints: ClassVar[Rules] = {
        "ratio": [SHARE],
        "C": [POSITIVE],
        "scale": ["boolean"],
        "solver": [one_of("interior-point", "libsvm")],
        "random_state": ["random_state"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {
        **RANGE_ARRAYS,
        "centres_": ArraySpec("centres d"),
        "centre_labels_": ArraySpec("centres", "q"),
        "weights_": ArraySpec("centres"),
        "intercepts_": ArraySpec("q"),
    }

    def __init__(
        self,
        *,
        ratio: float = 0.1,
        C: float = 1.0,
        scale: bool = True,
        solver: str = "interior-point",
        random_state: Any = None,
    ) -> None:
        self.ratio = ratio
        self.C = C
        self.scale = scale
        self.solver = solver
        self.random_state = random_state

    def _cost(self, size: Workload) -> Cost:
        n, positives = size.n_rows, np.array(size.positives)
        widths = 2 * np.ceil(self.ratio * np.minimum(positives, n - positives)) + 1
        seconds = 20 * size.n_entries * widths * ENTRY_SECONDS + 50 * n * (widths + 30) ** 2 * BLAS_SECONDS
        centres = min(widths.sum() * size.n_features, size.n_labels * size.n_entries)
        memory = 40 * widths.max() * n + 12 * widths.max() * size.n_features + 30 * centres
        return Cost(float(seconds.sum()), size.data_bytes + float(memory))

    def _draw(self, points: sparse.csr_array, Y: Bools) -> tuple[list[sparse.csr_array], Ints]:
        """Find each label's centres, and draw the order in which rows are dealt to the sigmoid's folds."""
        seed = draw_seed(self.random_state)
        return once(_centres_of_labels, points, Y, self.ratio, seed), np.random.default_rng(seed).permutation(
            len(Y)
        )

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Rows with the same value in `groups` (n,) are held out together.
        """
        features, Y = self._check_training_rows(X, y)
        groups = check_groups(groups, len(Y))
        self.low_, self.high_ = feature_range(as_csr(features), self.scale)
        points, solver = self._place(features), _SOLVERS[self.solver]
        centres, order = self._draw(points, Y)
        grouped = None if groups is None else self._margins_of_groups(points, Y, groups)
        distances_to, logits = solver.distances_from(points), []
        for label, (own, truth) in enumerate(zip(centres, Y.T, strict=True)):
            if not own.shape[0]:
                logits.append(np.array([_CERTAIN if truth[0] else -_CERTAIN]))
                continue
            distances = distances_to(own)
            margins = self._margins_of_rows(distances, truth, order) if grouped is None else grouped[:, label]
            # The SVM and its sigmoid make one linear function of the distances, with the intercept last.
            slope, intercept = fit_sigmoid(margins, truth)
            logits.append(slope * solver.fit(distances, truth, self.C))
            logits[-1][-1] += intercept
        self.centres_ = sparse.vstack(centres, format="csr")
        self.centre_labels_ = np.repeat(np.arange(Y.shape[1]), [own.shape[0] for own in centres])
        self.weights_ = np.concatenate([logit[:-1] for logit in logits])
        self.intercepts_ = np.array([logit[-1] for logit in logits])
        return self

    def _margins_of_rows(self, distances: Floats, y: Bools, order: Ints) -> Floats:
        """Compute one label's held-out margins on LIBSVM's folds, as the authors' code does."""
        fit, n_rows = _SOLVERS[self.solver].fit, len(y)
        dealt, margins = np.argsort(~y, kind="stable")[order], np.empty(n_rows)
        for fold in range(_FOLDS):
            span = slice(fold * n_rows // _FOLDS, (fold + 1) * n_rows // _FOLDS)
            held_out, rest = dealt[span], np.delete(dealt, span)
            if y[rest].all() or not y[rest].any():
                margins[held_out] = 1 if y[rest].any() else -1
            else:
                svm = fit(distances[rest], y[rest], self.C)
                margins[held_out] = distances[held_out] @ svm[:-1] + svm[-1]
        return margins

    def _margins_of_groups(self, points: sparse.csr_array, Y: Bools, groups: Ints) -> Floats:
        """Compute all labels' held-out margins (n, q) on folds that keep the groups whole.

        Each fold has centres of its own, since a centre made of a held-out group would give its labels away.
        """
        solver, margins = _SOLVERS[self.solver], np.empty(Y.shape)
        distances_to = solver.distances_from(points)
        for train, held_out in inner_splits(len(Y), _FOLDS, self.random_state, groups):
            for label, own in enumerate(self._draw(points[train], Y[train])[0]):
                if own.shape[0]:
                    distances = distances_to(own)
                    svm = solver.fit(distances[train], Y[train, label], self.C)
                    margins[held_out, label] = distances[held_out] @ svm[:-1] + svm[-1]
                else:
                    margins[held_out, label] = 1 if Y[train[0], label] else -1
        return margins

    def _place(self, X: Matrix) -> sparse.csr_array:
        return ScaledRows.of(X, self.low_, self.high_).matrix  # its offset would not change a distance

    def _probabilities(self, X: Matrix) -> Floats:
        n_centres, n_labels = len(self.weights_), len(self.intercepts_)
        weights = sparse.csr_array(
            (self.weights_, (np.arange(n_centres), self.centre_labels_)), (n_centres, n_labels)
        )
        distances_to, logits = _distances_from(self._place(X)), np.tile(self.intercepts_, (X.shape[0], 1))
        step = max(1, _BLOCK_ENTRIES // X.shape[0])
        for low in range(0, n_centres, step):
            logits += distances_to(self.centres_[low : low + step]) @ weights[low : low + step]
        least = _LEAST_PROBABILITY * np.isin(np.arange(n_labels), self.centre_labels_)
        return expit(logits).clip(least, 1 - least)


def _fastest_form(points: sparse.csr_array) -> Matrix:
    """Make the rows dense if that is faster."""
    is_dense = points.nnz >= DENSE_FROM * points.shape[0] * points.shape[1]
    return points.toarray() if is_dense else with_short_indices(points)


def _centres_of_labels(points: sparse.csr_array, Y: Bools, ratio: float, seed: int) -> list[sparse.csr_array]:
    """Find, for each label, the centres of its positive rows and then as many of its negative rows."""
    rows, centres = _fastest_form(points), []
    for y in Y.T:
        k = ceil(ratio * min(y.sum(), (~y).sum()))
        sides = [_k_means(rows[side], k, seed) for side in (y, ~y)] if k else [points[:0]]
        centres.append(sparse.vstack(sides, format="csr"))
    return centres


def _k_means(rows: Matrix, k: int, seed: int) -> sparse.csr_array:
    if k == 1:
        return sparse.csr_array(rows.mean(axis=0)[None])
    with warnings.catch_warnings(
        action="ignore", category=ConvergenceWarning
    ):  # equal rows give equal centres
        model = KMeans(k, init="random", n_init=1, max_iter=100, tol=0, random_state=seed).fit(rows)
    return sparse.csr_array(model.cluster_centers_)


def _distances_from(points: sparse.csr_array) -> _DistancesTo:
    """Make a function that computes the points' distances to centres, from inner products."""
    rows, squares = _fastest_form(points), points.power(2).sum(axis=1)[:, None]
    step = max(1, _BLOCK_ENTRIES // max(points.shape))

    def to_block(centres: Floats) -> Floats:
        sizes = squares + np.einsum("ij,ij->i", centres, centres)
        apart = sizes - 2 * (rows @ centres.T)
        # The root would magnify the rounding error of a point that is its own centre.
        return np.sqrt(np.where(apart > 1e-14 * sizes, apart, 0))

    return lambda centres: np.hstack(
        [to_block(centres[low : low + step].toarray()) for low in range(0, centres.shape[0], step)]
    )


def _summed_distances_from(points: sparse.csr_array) -> _DistancesTo:
    """Make a function that computes those distances from differences, as the authors' code does.

    Their last digits decide where LIBSVM stops.
    """
    step = max(1, _BLOCK_ENTRIES // points.shape[1])

    def distances_to(centres: sparse.csr_array) -> Floats:
        dense, starts = centres.toarray(), range(0, points.shape[0], step)
        return np.vstack([cdist(points[low : low + step].toarray(), dense) for low in starts])

    return distances_to


def _fit_libsvm(features: Floats, y: Bools, C: float) -> Floats:
    # With "absent" as its target, scikit-learn takes the same steps as LIBSVM does in the authors' code.
    model = SVC(kernel="linear", C=C).fit(features, ~y)
    return -np.append(model.coef_, model.intercept_)


class _SVMSolver(NamedTuple):
    distances_from: Callable[[sparse.csr_array], _DistancesTo]
    fit: Callable[[Floats, Bools, float], Floats]


_SOLVERS = {
    "interior-point": _SVMSolver(_distances_from, fit_svm),
    "libsvm": _SVMSolver(_summed_distances_from, _fit_libsvm),
}

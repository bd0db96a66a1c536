"""`auto`'s kernel members: ridge regression on the 0/1 labels, with one factorisation for all labels."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.utils import check_random_state
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from reliab_cli.estimators.constraints import COUNT, POSITIVE, Rules
from reliab_cli.estimators.multilabel.auto.feature_relevance import feature_weights
from reliab_cli.estimators.multilabel.auto.landmark_distances import squared_distances_of_few
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.kernel_space import Space, fit_space, place
from reliab_cli.estimators.multilabel.common.margins import MarginClassifier, constant_labels
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.common.unknown_labels import (
    check_observed,
    filled_with_means,
    label_means,
    training_entries,
)
from reliab_cli.numerics.matrices import DENSE_FROM, as_csr, for_distances, with_unit_rows
from reliab_cli.numerics.sparse_rows import FEW_ROWS, as_sparse, with_values
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost
from reliab_cli.utils.progress_bar import progress_step
from reliab_cli.utils.threads import map_in_threads, n_threads

_CHUNK_ENTRIES = 2**24
_MOST_CHUNKS = 8  # in memory at once
_STRIP_ROWS = 256
_JITTER = 1e-6
# For unknown labels. A kernel of more entries is computed again in each step, and so gets fewer steps.
_KEPT_ENTRIES, _MOST_STEPS, _MOST_SLOW_STEPS, _TOLERANCE = 2**26, 40, 8, 3e-3
_MEDIAN_ROWS = 300
_QUANTILES = 256
_FEWEST_WORDS = 100
# Seconds for an entry of X, for a pair of rows, and for a multiplication within BLAS.
_ENTRY_SECONDS, _PAIR_SECONDS, _PRODUCT_SECONDS = 5e-7, 3e-8, 5e-11


class _Equations(NamedTuple):
    """The parts of a kernel ridge regression that do not depend on the ridge."""

    points: sparse.csr_array
    targets: Floats
    known: Bools | None
    kernel: Floats  # among the landmarks; only its lower triangle is filled
    products: Floats | None  # KᵀK of the kernel K between rows and landmarks, unless these are the same
    right: Floats


class KernelRidgeBase(MarginClassifier):
    """Subclasses supply a space for the rows, and a kernel of squared distances within it.

    It is exact up to twice `n_landmarks` rows, from where Nyström's approximation is cheaper.
    """

    _targets = (0, 1)
    _parameter_constraints: ClassVar[Rules] = {
        "ridge": [POSITIVE],
        "n_landmarks": [COUNT],
        "random_state": ["random_state"],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {
        "constant_labels_": ArraySpec("q"),
        "means_": ArraySpec("q"),
        "landmarks_": ArraySpec("landmarks d"),
        "coefficients_": ArraySpec("landmarks q"),
    }

    def __init__(self, *, ridge: float = 0.2, n_landmarks: int = 3000, random_state: Any = None) -> None:
        self.ridge = ridge
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def _learn_space(self, X: sparse.csr_array, Y: Floats | Bools) -> None:
        """Learn how `_place` transforms the rows."""
        raise NotImplementedError

    def _place(self, X: sparse.csr_array) -> sparse.csr_array:
        """Transform rows into the space in which distances are measured."""
        raise NotImplementedError

    def _kernel(self, squares: Floats) -> Floats:
        """Compute the kernel from squared distances, which may be overwritten."""
        raise NotImplementedError

    def _is_exact(self, n_rows: int) -> bool:
        return n_rows <= 2 * self.n_landmarks

    def _cost(self, size: Workload) -> Cost:
        n, is_exact = size.n_rows, self._is_exact(size.n_rows)
        m = n if is_exact else self.n_landmarks
        width = min(size.n_features, 50 * size.n_entries / n) + 2 * size.n_labels
        products = n * m * width + (m**3 / 5 if is_exact else n * m**2 / 2 + m**3 / 5)
        seconds = size.n_entries * _ENTRY_SECONDS + n * m * _PAIR_SECONDS + products * _PRODUCT_SECONDS
        memory = 16.0 * m**2 + 24.0 * min(n * m, _CHUNK_ENTRIES) + 24.0 * size.n_labels * size.n_features
        return Cost(7e-3 + seconds, 3 * size.data_bytes + memory)

    def fit(self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q).

        Entries of y where `observed` (n, q) is false are unknown, and play no part.
        """
        return self._solve(self._equations(X, y, observed), may_overwrite=True)

    def _ridge_path(
        self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None, unseen: ArrayLike
    ) -> Callable[[float], tuple[Self, Floats]]:
        """Do the work that all ridges share. Return what gives a ridge's model and its scores of `unseen`."""
        equations, points = self._equations(X, y, observed), self._place(as_csr(self._check_features(unseen)))
        is_kept = points.shape[0] * self.landmarks_.shape[0] <= _KEPT_ENTRIES
        kept = list(self._kernel_rows(points)) if is_kept else None

        def with_ridge(ridge: float) -> tuple[Self, Floats]:
            model = copy(self)
            model.ridge = ridge
            coefficients = model._solve(equations, may_overwrite=False).coefficients_
            chunks = kept or self._kernel_rows(points)
            return model, np.vstack([kernel @ coefficients for _, kernel in chunks]) + self.means_

        return with_ridge

    def _equations(self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None) -> _Equations:
        """Learn all that does not depend on the ridge."""
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        rows, filled = as_csr(features), filled_with_means(Y, known)
        self._learn_space(rows, filled)
        self.means_ = label_means(Y, known)
        self.constant_labels_ = constant_labels(Y, ~Y & training_entries(Y, known))
        points, targets = self._place(rows), filled - self.means_
        if self._is_exact(len(Y)):
            self.landmarks_ = points
            return _Equations(points, targets, known, self._landmarks_kernel(), None, targets)
        drawn = np.sort(check_random_state(self.random_state).permutation(len(Y))[: self.n_landmarks])
        self.landmarks_ = points[drawn]
        with progress_step(0.8):
            products, right = self._products(points, targets)
        return _Equations(points, targets, known, self._landmarks_kernel(), products, right)

    def _products(self, points: sparse.csr_array, targets: Floats) -> tuple[Floats, Floats]:
        """Compute KᵀK and Kᵀ·targets for the rows' kernel K. The chunks are summed in order."""
        n_landmarks = self.landmarks_.shape[0]
        step, at_once = max(1, _CHUNK_ENTRIES // n_landmarks), min(n_threads(), _MOST_CHUNKS)
        starts = range(0, len(targets), step)

        def of_chunk(start: int) -> tuple[Floats, Floats]:
            parts = [kernel for _, kernel in self._kernel_rows(points[start : start + step])]
            kernel = parts[0] if len(parts) == 1 else np.vstack(parts)
            return kernel.T @ kernel, kernel.T @ targets[start : start + step]

        products, right = np.zeros((n_landmarks, n_landmarks)), np.zeros((n_landmarks, targets.shape[1]))
        for some in (starts[first : first + at_once] for first in range(0, len(starts), at_once)):
            with progress_step(len(some) / len(starts)):
                for own_products, own_right in map_in_threads(of_chunk, some):
                    products += own_products
                    right += own_right
        return products, right

    def _landmarks_kernel(self) -> Floats:
        """Compute the lower triangle of the landmarks' kernel, which is all that a factorisation reads."""
        (points,) = for_distances(self.landmarks_)
        lengths, kernel = row_norms(points, squared=True), np.zeros((points.shape[0],) * 2)

        def fill_strip(low: int) -> None:
            high = low + _STRIP_ROWS
            squares = safe_sparse_dot(points[low:high] * -2, points[:high].T, dense_output=True)
            squares += lengths[low:high, None]
            squares += lengths[:high]
            kernel[low:high, :high] = self._kernel(np.maximum(squares, 0, out=squares))

        with progress_step(0.1):
            map_in_threads(fill_strip, range(0, len(kernel), _STRIP_ROWS))
        return kernel

    def _solve(self, equations: _Equations, may_overwrite: bool) -> Self:
        """Set the coefficients for this model's ridge."""
        points, targets, known, kernel, products, right = equations
        if products is None:
            system = kernel if may_overwrite else kernel.copy()
            system.flat[:: len(system) + 1] += self.ridge
        else:
            system = self.ridge * kernel + products
            system.flat[:: len(system) + 1] += _JITTER * len(
                targets
            )  # equal landmarks would make it singular
        factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
        if known is None:
            self.coefficients_ = linalg.cho_solve(factor, right, check_finite=False)
        else:
            self.coefficients_ = self._solve_for_known(points, factor, targets, known)
        return self

    def _solve_for_known(
        self, points: sparse.csr_array, factor: Any, targets: Floats, known: Bools
    ) -> Floats:
        """Find the coefficients of each label's regression on its known rows alone.

        A row whose target equals its fitted value has no effect on the fit. So conjugate gradients look for
        the values of the unknown targets that leave them no residual, and all labels still share one
        factorisation.
        """
        is_exact, unknown = self._is_exact(len(targets)), ~known
        is_kept = not is_exact and len(targets) * self.landmarks_.shape[0] <= _KEPT_ENTRIES
        kept = list(self._kernel_rows(points)) if is_kept else None

        def solve(values: Floats) -> Floats:
            if not is_exact:
                chunks = kept or self._kernel_rows(points)
                values = np.asarray(sum(kernel.T @ values[part] for part, kernel in chunks))
            return linalg.cho_solve(factor, values, check_finite=False)

        def unknown_residuals(values: Floats) -> Floats:
            coefficients = solve(values)
            if is_exact:
                return self.ridge * coefficients[unknown]
            fitted = np.vstack([kernel @ coefficients for _, kernel in kept or self._kernel_rows(points)])
            return (values - fitted)[unknown]

        def in_unknown_entries(guesses: Floats) -> Floats:
            values = np.zeros_like(targets)
            values[unknown] = guesses
            return values

        shape = (int(unknown.sum()),) * 2
        operator = LinearOperator(
            shape, lambda guesses: unknown_residuals(in_unknown_entries(guesses)), dtype=float
        )
        max_steps = _MOST_STEPS if is_exact or is_kept else _MOST_SLOW_STEPS
        guesses, _ = cg(operator, -unknown_residuals(targets), rtol=_TOLERANCE, maxiter=max_steps)
        return solve(targets + in_unknown_entries(guesses))

    def _kernel_rows(self, points: sparse.csr_array) -> Iterator[tuple[slice, Floats]]:
        """Yield (rows, their kernel with the landmarks), a chunk of rows at a time."""
        from sklearn.metrics import euclidean_distances  # slow to import, and a few rows do without

        step = max(1, _CHUNK_ENTRIES // max(self.landmarks_.shape[0], min(points.shape[1], 10_000)))
        for part in (slice(low, low + step) for low in range(0, points.shape[0], step)):
            landmarks, chunk = for_distances(self.landmarks_, points[part])
            yield part, self._kernel(euclidean_distances(chunk, landmarks, squared=True))

    def _scores(self, X: Matrix) -> Floats:
        points = self._place(as_csr(X))
        if X.shape[0] <= FEW_ROWS:
            kernel = self._kernel(squared_distances_of_few(points, self.landmarks_))
            return kernel @ self.coefficients_ + self.means_
        chunks = self._kernel_rows(points)
        return np.vstack([kernel @ self.coefficients_ for _, kernel in chunks]) + self.means_


class PlainKernelRidge(KernelRidgeBase):
    """exp(−distance / median distance) in RELIAB-kernel's space, where all features count alike."""

    _arrays: ClassVar[dict[str, ArraySpec]] = {
        **KernelRidgeBase._arrays,
        "factors_": ArraySpec("d"),
        "shift_": ArraySpec("d"),
    }

    def _learn_space(self, X: sparse.csr_array, Y: Floats | Bools) -> None:
        space, _ = fit_space(X, _MEDIAN_ROWS, self.random_state)
        self.factors_, self.shift_, self.unit_rows_, _, self.median_ = space

    def _place(self, X: sparse.csr_array) -> sparse.csr_array:
        return place(Space(self.factors_, self.shift_, self.unit_rows_, X[:0], self.median_), X)

    def _kernel(self, squares: Floats) -> Floats:
        squares /= self.median_
        squares += 1e-6  # at 0 the root would magnify rounding errors
        return np.exp(np.negative(np.sqrt(squares, out=squares), out=squares), out=squares)


class WeightedKernelRidge(KernelRidgeBase):
    """exp(−distance²) in a space where a feature counts by its correlation with the labels.

    Measurements are replaced by their ranks. Words, which are many and sparse, get roots, inverse document
    frequencies and rows of unit length. Each kind's part of the distance is its part of the correlation.
    """

    _arrays: ClassVar[dict[str, ArraySpec]] = {
        **KernelRidgeBase._arrays,
        "ranked_": ArraySpec("ranked", "d"),
        "quantiles_": ArraySpec("ranked quantiles"),
        "rank_weights_": ArraySpec("ranked"),
        "word_weights_": ArraySpec("d"),
    }

    def _learn_space(self, X: sparse.csr_array, Y: Floats | Bools) -> None:
        counts = np.bincount(X.indices, minlength=X.shape[1])
        self.ranked_ = _measurements(X, counts)
        ascending = np.sort(X[:, self.ranked_].toarray(), axis=0)
        self.quantiles_ = ascending[np.linspace(0, len(Y) - 1, min(len(Y), _QUANTILES)).astype(int)].T.copy()
        ranks = self._ranks(X)
        self.word_weights_ = (np.log((1 + len(Y)) / (1 + counts)) + 1) * (counts > 0)
        self.word_weights_[self.ranked_] = 0
        word_relevance, word_signal = feature_weights(self._words(X), Y)
        rank_relevance, rank_signal = feature_weights(ranks, Y)
        self.word_weights_ *= word_relevance
        word_part = word_signal / (word_signal + rank_signal) if word_signal else 0.0
        # Two rows then lie at a squared distance of about 1 if all is words, and of 2 if nothing is.
        self.word_length_ = float(np.sqrt(word_part / 2))
        variance = ranks.var(axis=0) @ rank_relevance**2
        self.rank_weights_ = rank_relevance * np.sqrt((1 - word_part) / variance if variance else 0)

    def _ranks(self, X: sparse.csr_array) -> Floats:
        """Replace each measurement by twice its mid-rank among the training quantiles."""
        ranks = X.toarray()[:, self.ranked_] if X.shape[0] == 1 else X[:, self.ranked_].toarray(order="F")
        for column, quantiles in zip(ranks.T, self.quantiles_, strict=True):
            column[:] = quantiles.searchsorted(column, "left") + quantiles.searchsorted(column, "right")
        return ranks

    def _words(self, X: sparse.csr_array) -> sparse.csr_array:
        """Weight the square roots of the word counts, and scale each row to unit length."""
        values = np.sign(X.data) * np.sqrt(np.abs(X.data)) * self.word_weights_[X.indices]
        return as_csr(with_unit_rows(with_values(X, values)))

    def _place(self, X: sparse.csr_array) -> sparse.csr_array:
        ranks = self._ranks(X) * self.rank_weights_
        if X.shape[0] == 1:  # no feature is both ranked and a word
            point = self._words(X).toarray() * self.word_length_
            point[:, self.ranked_] = ranks
            return as_sparse(point)
        starts = np.arange(X.shape[0] + 1) * len(self.ranked_)
        points = sparse.csr_array((ranks.ravel(), np.tile(self.ranked_, X.shape[0]), starts), X.shape)
        return points + self._words(X) * self.word_length_ if self.word_length_ else points

    def _kernel(self, squares: Floats) -> Floats:
        return np.exp(np.negative(squares, out=squares), out=squares)


def _measurements(X: sparse.csr_array, counts: Ints) -> Ints:
    """Choose the columns to rank: all used ones or, among many sparse ones, the filled and many-valued."""
    used, filled = np.flatnonzero(counts), np.flatnonzero(counts > X.shape[0] / 2)
    if X.nnz >= DENSE_FROM * X.shape[0] * len(used) or len(used) - len(filled) < _FEWEST_WORDS:
        return used
    values = X[:, filled].toarray()
    return filled[((values > values.min(axis=0)) & (values < values.max(axis=0))).any(axis=0)]

"""`auto`'s kernel members: ridge regression on the 0/1 labels, with one factorisation for all labels."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.utils import check_random_state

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

_CHUNK_ENTRIES = 2**24
_JITTER = 1e-6
# For unknown labels. A kernel of more entries is computed again in each step, and so gets fewer steps.
_KEPT_ENTRIES, _MOST_STEPS, _MOST_SLOW_STEPS, _TOLERANCE = 2**26, 40, 8, 3e-3
_MEDIAN_ROWS = 300
_QUANTILES = 256
_FEWEST_WORDS = 100
# Seconds for an entry of X, for a pair of rows, and for a multiplication within BLAS.
_ENTRY_SECONDS, _PAIR_SECONDS, _PRODUCT_SECONDS = 5e-7, 3e-8, 5e-11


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
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        rows, filled = as_csr(features), filled_with_means(Y, known)
        self._learn_space(rows, filled)
        self.means_ = label_means(Y, known)
        self.constant_labels_ = constant_labels(Y, ~Y & training_entries(Y, known))
        points, targets = self._place(rows), filled - self.means_
        drawn = np.sort(check_random_state(self.random_state).permutation(len(Y))[: self.n_landmarks])
        self.landmarks_ = points if self._is_exact(len(Y)) else points[drawn]
        system = np.empty((self.landmarks_.shape[0],) * 2)
        for part, kernel in self._kernel_rows(self.landmarks_):
            system[part] = kernel
        if self._is_exact(len(Y)):
            system.flat[:: len(system) + 1] += self.ridge
            right = targets
        else:
            system *= self.ridge
            system.flat[:: len(system) + 1] += _JITTER * len(Y)  # equal landmarks would make it singular
            right = np.zeros((len(system), Y.shape[1]))
            for part, kernel in self._kernel_rows(points):
                system += kernel.T @ kernel
                right += kernel.T @ targets[part]
        factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
        self.coefficients_ = linalg.cho_solve(factor, right, check_finite=False)
        if known is not None:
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

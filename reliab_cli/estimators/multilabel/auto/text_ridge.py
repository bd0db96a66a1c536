"""`auto`'s members for text: ridge regression on the 0/1 labels, with the labels' names as a prior."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from reliab_cli.estimators.constraints import COUNT, POSITIVE, Rules
from reliab_cli.estimators.multilabel.auto.feature_relevance import feature_weights
from reliab_cli.estimators.multilabel.auto.rows import (
    NAME_KINDS,
    Blocks,
    TextMember,
    check_blocks,
    of_kind,
    span,
)
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.margins import MarginClassifier, constant_labels
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.common.unknown_labels import (
    check_observed,
    filled_with_means,
    label_means,
    training_entries,
)
from reliab_cli.numerics.matrices import as_csr, with_unit_rows
from reliab_cli.numerics.sparse_rows import column_range, side_by_side, with_values
from reliab_cli.preprocessing.scaling import extremes, shift_and_scale
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.cost import Cost

_TERM_SHARES = {"words": 0.35, "pairs": 0.1, "characters": 0.55}  # of the similarity of two texts
_COLUMNS_SHARE = 0.2  # what the columns that are not text add to it
_FARTHEST = 4.0  # standard deviations
_NAME_VARIANCE = 0.05  # of the prior on a name's coefficient, which is seldom above 0.5
_TOLERANCE = 0.01


class TextRidge(TextMember, MarginClassifier):
    """Ridge regression on words, pairs and character n-grams, each weighted by its relevance to the labels.

    The score of row i for label j is mean_j + z_i·w_j + Σ_k b_k·S_kij. S_k is how well the text matches the
    label's name by the measure k. All labels share b_k, so a label with few rows or none still gains from it.
    The columns that are not text are in z too, or this member would drown the labels that depend on them.

    It is solved in the dual, by conjugate gradients over the known entries of Y. That needs no n × n kernel,
    and the time grows with the number of non-zero features.
    """

    _targets = (0, 1)
    _embedding_share: ClassVar[float] = 0.0
    _parameter_constraints: ClassVar[Rules] = {"ridge": [POSITIVE], "max_iter": [COUNT]}
    _arrays: ClassVar[dict[str, ArraySpec]] = {
        "constant_labels_": ArraySpec("q"),
        "shift_": ArraySpec("columns"),
        "factors_": ArraySpec("columns"),
        "column_weights_": ArraySpec("columns"),
        "relevance_": ArraySpec("terms"),
        "centre_": ArraySpec("dimensions"),
        "term_coefficients_": ArraySpec("columns+terms q"),
        "embedding_coefficients_": ArraySpec("dimensions q"),
        "name_coefficients_": ArraySpec("measures"),
        "intercepts_": ArraySpec("q"),
    }

    def __init__(
        self, *, ridge: float = 0.6, max_iter: int = 100, blocks: Blocks = (), random_state: Any = None
    ) -> None:
        self.ridge = ridge
        self.max_iter = max_iter
        self.blocks = blocks
        self.random_state = random_state

    def _cost(self, size: Workload) -> Cost:
        """Estimate the cost from the size of the words alone. All terms are about ten times as many."""
        steps = min(self.max_iter, 3 * size.n_rows**0.3)
        seconds = 10 * size.n_entries * (1e-7 + (4 + size.n_labels) * (steps + 3) * 5e-10)
        return Cost(0.01 + seconds, 10 * size.data_bytes + 240.0 * size.n_features * size.n_labels)

    def fit(self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None = None) -> Self:
        """Learn from features X (n, d) and 0/1 labels y (n, q), of which `observed` are known."""
        features, Y = self._check_training_rows(X, y)
        Y, known = check_observed(observed, Y)
        rows, filled, means = as_csr(features), filled_with_means(Y, known), label_means(Y, known)
        self.constant_labels_ = constant_labels(Y, ~Y & training_entries(Y, known))
        self.relevance_ = np.concatenate(
            [
                feature_weights(rows[:, span(block)], filled)[0]
                for block in of_kind(self.blocks, *_TERM_SHARES)
            ]
        )
        self._learn_columns(rows[:, : self.blocks[0]["start"]], filled)
        self.centre_ = np.concatenate([np.zeros(0), *(each.mean(axis=0) for each in self._vectors(rows))])
        terms, vectors, names = self._terms(rows), self._embeddings(rows), self._names(rows)
        centred = vectors - vectors.mean(axis=0), names - names.mean(axis=1, keepdims=True)
        dual = self._solve(terms, *centred, filled - means, training_entries(Y, known))
        dual_centred = dual - dual.mean(axis=0)
        self.term_coefficients_ = (terms.T @ dual_centred).astype(np.float32)  # half of the file's size
        self.embedding_coefficients_ = vectors.T @ dual_centred
        self.name_coefficients_ = _NAME_VARIANCE * np.tensordot(names, dual_centred)
        self.intercepts_ = means - self._sums(terms, vectors, names).mean(axis=0)
        return self

    def _learn_columns(self, X: sparse.csr_array, Y: Floats | Bools) -> None:
        """Scale the columns that are not text: z-scores for the well filled, and the range for the others."""
        self.shift_, self.factors_, self.column_weights_ = np.zeros((3, X.shape[1]))
        if not X.shape[1]:
            return
        low, high = extremes(X)
        scales = high - low
        filled = np.flatnonzero(np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0] / 2)
        values = X[:, filled].toarray()
        self.shift_[filled], scales[filled] = values.mean(axis=0), values.std(axis=0)
        np.divide(1, scales, out=self.factors_, where=high > low)
        relevance = feature_weights(scaled := self._columns(X), Y)[0]
        if length := scaled.power(2).mean(axis=0) @ relevance**2:
            self.column_weights_ = relevance * np.sqrt(_COLUMNS_SHARE / length)

    def _columns(self, rows: sparse.csr_array) -> sparse.csr_array:
        columns = column_range(rows, slice(0, len(self.shift_)))
        scaled = as_csr(shift_and_scale(columns, self.shift_, self.factors_))
        scaled.data = scaled.data.clip(-_FARTHEST, _FARTHEST)
        return scaled

    def _solve(
        self, terms: sparse.csr_array, vectors: Floats, names: Floats, targets: Floats, known: Bools
    ) -> Floats:
        """Solve (K + ridge·I)·a = targets on the known entries, for the kernel K of the centred features."""
        terms, vectors, names = (each.astype(np.float32) for each in (terms, vectors, names))

        def product(flat: Floats) -> Floats:
            dual = flat.reshape(targets.shape)
            centred = dual - dual.mean(axis=0)
            fitted = terms @ (terms.T @ centred) + vectors @ (vectors.T @ centred)
            fitted += np.tensordot(_NAME_VARIANCE * np.tensordot(names, centred), names, 1)
            return ((fitted - fitted.mean(axis=0)) * known + float(self.ridge) * dual).ravel()

        operator = LinearOperator((targets.size,) * 2, product, dtype=np.float32)
        right = (targets * known).astype(np.float32).ravel()
        dual, _ = cg(operator, right, rtol=_TOLERANCE, maxiter=self.max_iter)
        return dual.reshape(targets.shape).astype(np.float64)

    def _terms(self, rows: sparse.csr_array) -> sparse.csr_array:
        """Weight the terms by relevance. Each block then gets its share of a row's squared length."""
        blocks, first = of_kind(self.blocks, *_TERM_SHARES), 0
        parts = [self._columns(rows)] if len(self.shift_) else []
        for part in parts:
            part.data *= self.column_weights_[part.indices]
        total = sum(_TERM_SHARES[block["kind"]] for block in blocks) / (1 - self._embedding_share)
        for block in blocks:
            part = column_range(rows, span(block))
            part.data = part.data * self.relevance_[first + part.indices]
            with_unit_rows(part).data *= np.sqrt(_TERM_SHARES[block["kind"]] / total)
            parts.append(part)
            first += part.shape[1]
        return side_by_side(parts)

    def _vectors(self, rows: sparse.csr_array) -> list[Floats]:
        blocks = of_kind(self.blocks, "embedding") if self._embedding_share else []
        return [column_range(rows, span(block)).toarray() for block in blocks]

    def _embeddings(self, rows: sparse.csr_array) -> Floats:
        """Centre the embeddings, which all point in much the same direction, and give them their share."""
        vectors = np.hstack([np.zeros((rows.shape[0], 0)), *self._vectors(rows)]) - self.centre_
        lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
        return vectors * (np.sqrt(self._embedding_share) / lengths)

    def _names(self, rows: sparse.csr_array) -> Floats:
        """Stack the measures S, (k, n, q). A cosine also counts squared, as high ones say the most."""
        measures = []
        for block in of_kind(self.blocks, *NAME_KINDS):
            measures.append(matches := column_range(rows, span(block)).toarray())
            if block["kind"] == "name-embedding":
                measures.append(np.maximum(matches, 0) ** 2)
        return np.reshape(measures, (len(measures), rows.shape[0], len(self.classes_)))

    def _sums(self, terms: sparse.csr_array, vectors: Floats, names: Floats) -> Floats:
        of_terms = with_values(terms, terms.data.astype(np.float32)) @ self.term_coefficients_
        return (
            of_terms
            + vectors @ self.embedding_coefficients_
            + np.tensordot(self.name_coefficients_, names, 1)
        )

    def _scores(self, X: Matrix) -> Floats:
        rows = as_csr(X)
        return self._sums(self._terms(rows), self._embeddings(rows), self._names(rows)) + self.intercepts_

    def _check_stored(self) -> None:
        super()._check_stored()
        check_blocks(self.blocks, self.n_features_in_, len(self.classes_))


class EmbeddingRidge(TextRidge):
    """`TextRidge`, in which the embeddings make up half of the similarity of two texts."""

    _embedding_share = 0.5

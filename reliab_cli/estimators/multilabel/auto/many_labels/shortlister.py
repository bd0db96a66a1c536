"""The fitted model: its two members propose candidates, and a logistic model makes their probabilities."""

from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from reliab_cli.estimators.multilabel.auto.many_labels.features import RowScaling
from reliab_cli.estimators.multilabel.auto.many_labels.label_tree import LabelTrees
from reliab_cli.estimators.multilabel.auto.many_labels.largest import (
    largest_columns,
    largest_entries,
    row_of_entries,
)
from reliab_cli.estimators.multilabel.auto.many_labels.neighbours import NeighbourIndex
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec, check_arrays
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.shortlist import SHORTLIST_LENGTH, Shortlist
from reliab_cli.utils.threads import map_in_threads

# The places of each member's own terms, among those of `Candidates`.
MEMBER_TERMS = {"label-tree": slice(0, 2), "neighbours": slice(2, 6)}
N_TERMS = 11
# The logit then passes through a rising curve, which is straight between these knots.
_KNOTS = (-np.inf, -5.0, -3.0, -1.5, 0.0, 1.5, 3.0, np.inf)
N_COEFFICIENTS = N_TERMS + len(_KNOTS)
_BLOCK_ROWS, _BLOCK_VALUES = 128, 40_000


class Candidates(NamedTuple):
    """Each row's labels (n, k), with the terms (N_TERMS, n, k) of their logistic model.

    A label that no training row has is there only to fill a list, and is not `possible` (n, k).
    """

    labels: Ints
    terms: Floats
    possible: Bools

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate(arrays, axis=-2) for arrays in zip(*parts, strict=True)))

    def of_rows(self, rows: Ints) -> Self:
        return type(self)(self.labels[rows], self.terms[:, rows], self.possible[rows])

    def shortlist(self, correction: Floats, thresholds: Floats) -> Shortlist:
        """Rank the candidates by their probabilities, given the coefficients of the terms and of the curve."""
        logits = sum(map(np.multiply, self.terms, correction[:N_TERMS]))
        scores = expit(sum(map(np.multiply, curve_terms(logits), correction[N_TERMS:]))) * self.possible
        order = np.argsort(-scores, axis=1, kind="stable")
        labels, scores = (np.take_along_axis(each, order, 1) for each in (self.labels, scores))
        return Shortlist(labels, scores, scores > thresholds[labels], len(thresholds))


class Shortlister(NamedTuple):
    """The members as fitted to some rows, with the fraction of those rows that have each label."""

    scaling: RowScaling
    trees: LabelTrees
    neighbours: NeighbourIndex
    frequencies: Floats

    def as_record(self) -> dict[str, Any]:
        """Return plain values, which a model's file can hold."""
        return {
            "scaling": self.scaling._asdict(),
            "trees": self.trees._asdict(),
            "neighbours": self.neighbours._asdict(),
            "frequencies": self.frequencies,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        trees = LabelTrees(**record["trees"])
        index = NeighbourIndex(**record["neighbours"])
        return cls(RowScaling(**record["scaling"]), trees, index, record["frequencies"])

    def check(self, n_features: int, n_labels: int) -> None:
        """Raise ValueError if the arrays, as read from a file, do not fit together."""
        check_arrays(self, {"frequencies": ArraySpec("q")}, n_features, n_labels)
        if n_labels < SHORTLIST_LENGTH or (self.frequencies < 0).any():
            raise ValueError("its labels' frequencies are impossible")
        self.scaling.check(n_features)
        self.neighbours.check(n_features, n_labels, len(self.scaling.dense_positions))
        self.trees.check(n_labels)

    def shortlist(self, X: Matrix, correction: Floats, thresholds: Floats) -> Shortlist:
        blocks = row_blocks(X.shape[0], X)

        def answer(rows: slice) -> Shortlist:
            return self.candidates(X[rows] if len(blocks) > 1 else X).shortlist(correction, thresholds)

        return Shortlist.joined(map_in_threads(answer, blocks))

    def candidates(self, X: Matrix) -> Candidates:
        """Choose the labels of a block of rows by the sum of the two members' scores, and describe them."""
        rows, n_labels = self.scaling.scaled(X), len(self.frequencies)
        offsets = np.arange(rows.shape[0])[:, None] * n_labels
        reached, scores = (each.reshape(len(offsets), -1) for each in self.trees.search(rows))
        nearest, cosines = self.neighbours.search(rows, self.scaling.dense_positions)
        voters = np.flatnonzero(cosines)
        voted = self.neighbours.labels[nearest.ravel()[voters]]
        voters = voters[row_of_entries(voted)]
        # Each pair of a row and a label is one number. The commonest labels fill a list that is too short.
        proposals = (
            (offsets + reached)[scores > 0],
            voters // cosines.shape[1] * n_labels + voted.indices,
            (offsets + largest_columns(self.frequencies[None], SHORTLIST_LENGTH)).ravel(),
        )
        pairs, places = np.unique(np.concatenate(proposals), return_inverse=True)
        of_trees, of_voters, _ = np.split(places, np.cumsum([len(each) for each in proposals[:2]]))

        def votes(weights: Floats) -> Floats:
            fractions = weights / weights.sum(axis=1, keepdims=True).clip(min=1e-30)
            return np.bincount(of_voters, fractions.ravel()[voters], len(pairs))

        by_tree = np.bincount(of_trees, scores[scores > 0], len(pairs)) / len(self.trees.leaves)
        by_cosine, by_rank = votes(cosines**2), votes((cosines > 0) / (np.arange(cosines.shape[1]) + 2))
        closest = np.zeros(len(pairs), np.float32)
        np.maximum.at(closest, of_voters, cosines.ravel()[voters])

        starts = np.append(pairs.searchsorted(offsets.ravel()), len(pairs))
        sums = sparse.csr_array((by_tree + by_cosine, pairs % n_labels, starts), (len(offsets), n_labels))
        kept = largest_entries(sums, SHORTLIST_LENGTH)
        labels, by_tree, by_cosine, by_rank, closest = (
            each[kept].reshape(-1, SHORTLIST_LENGTH)
            for each in (sums.indices.astype(np.int32), by_tree, by_cosine, by_rank, closest)
        )
        terms = (
            *(np.log(by_tree + 0.001), by_tree),
            *(np.log(by_cosine + 0.01), by_cosine, by_rank, closest),
            np.log(self.frequencies[labels] * 100 + 1e-4),
            *(np.log(each.sum(axis=1, keepdims=True) + 0.1) for each in (by_tree, by_cosine)),
            cosines[:, :1],
            np.ones(1),
        )
        return Candidates(
            labels, np.array(np.broadcast_arrays(*terms), np.float32), self.frequencies[labels] > 0
        )


def curve_terms(logits: Any) -> list[Floats]:
    """Split the logits into the pieces between the knots, which sum to them, and append a constant."""
    return [*(logits.clip(low, high) - min(max(0, low), high) for low, high in pairwise(_KNOTS)), np.ones_like(logits)]


def row_blocks(n_rows: int, like: Matrix) -> list[slice]:
    """Divide so many rows, as full as those of `like`, into blocks whose searches take little memory."""
    step = max(1, min(_BLOCK_ROWS, _BLOCK_VALUES * like.shape[0] // max(1, like.size)))
    return [slice(start, start + step) for start in range(0, n_rows, step)]

"""The fitted model: its two members propose candidates, and a logistic model makes their probabilities."""

from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from reliab_cli.estimators.multilabel.auto.many_labels.features import RowScaling
from reliab_cli.estimators.multilabel.auto.many_labels.label_tree import LabelTrees
from reliab_cli.estimators.multilabel.auto.many_labels.largest import largest_columns, largest_entries
from reliab_cli.estimators.multilabel.auto.many_labels.neighbours import NeighbourIndex
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec, check_arrays
from reliab_cli.numerics.sparse_rows import row_of_entries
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
        """Rank the candidates by their probabilities, given the terms' and the curve's coefficients."""
        logits = sum(map(np.multiply, self.terms, correction[:N_TERMS]))
        scores = expit(sum(map(np.multiply, curve_terms(logits), correction[N_TERMS:]))) * self.possible
        order = np.argsort(-scores, axis=1, kind="stable")
        labels, scores = np.take_along_axis(self.labels, order, 1), np.take_along_axis(scores, order, 1)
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
        nearest, cosines = self.neighbours.search(rows, self.scaling.dense_positions)
        pairs, scores = self._proposals(rows, nearest, cosines)
        starts = pairs.searchsorted(np.arange(len(nearest) + 1) * n_labels)
        sums = sparse.csr_array((scores[0] + scores[1], pairs % n_labels, starts), (len(nearest), n_labels))
        kept = np.flatnonzero(largest_entries(sums, SHORTLIST_LENGTH)).reshape(-1, SHORTLIST_LENGTH)
        labels = sums.indices[kept].astype(np.int32)
        by_tree, by_cosine, by_rank, closest = scores[:, kept]
        terms = np.broadcast_arrays(
            *(np.log(by_tree + 0.001), by_tree),
            *(np.log(by_cosine + 0.01), by_cosine, by_rank, closest),
            np.log(self.frequencies[labels] * 100 + 1e-4),
            *(np.log(each.sum(axis=1, keepdims=True) + 0.1) for each in (by_tree, by_cosine)),
            cosines[:, :1],
            1.0,
        )
        return Candidates(labels, np.array(terms, np.float32), self.frequencies[labels] > 0)

    def _proposals(self, rows: sparse.csr_array, nearest: Ints, cosines: Floats) -> tuple[Ints, Floats]:
        """List the labels that either member gives each row, as ascending numbers row · q + label.

        Each has four scores, (4, pairs): the trees' mean, the neighbours' vote weighted by squared cosine and
        by rank, and the cosine of the nearest neighbour that has the label.
        """
        offsets = np.arange(len(nearest))[:, None] * len(self.frequencies)
        reached, chances = self.trees.search(rows)
        voted = self.neighbours.labels[nearest[cosines > 0]]
        voters = np.flatnonzero(cosines > 0)[row_of_entries(voted)]
        proposals = (
            (offsets[:, None] + reached)[chances > 0],
            offsets[voters // cosines.shape[1], 0] + voted.indices,
            # The commonest labels fill a list that is too short.
            (offsets + largest_columns(self.frequencies[None], SHORTLIST_LENGTH)).ravel(),
        )
        pairs, places = np.unique(np.concatenate(proposals), return_inverse=True)
        of_trees, of_voters, _ = np.split(places, np.cumsum([len(each) for each in proposals[:2]]))
        scores = np.zeros((4, len(pairs)))
        scores[0] = np.bincount(of_trees, chances[chances > 0], len(pairs)) / len(self.trees.leaves)
        for at, weights in enumerate((cosines**2, (cosines > 0) / (np.arange(cosines.shape[1]) + 2)), 1):
            fractions = weights / weights.sum(axis=1, keepdims=True).clip(min=1e-30)
            scores[at] = np.bincount(of_voters, fractions.ravel()[voters], len(pairs))
        np.maximum.at(scores[3], of_voters, cosines.ravel()[voters].astype(np.float64))
        return pairs, scores


def curve_terms(logits: Any) -> list[Floats]:
    """Split the logits into the pieces between the knots, which sum to them, and append a constant."""
    return [
        *(logits.clip(low, high) - min(max(0, low), high) for low, high in pairwise(_KNOTS)),
        np.ones_like(logits),
    ]


def row_blocks(n_rows: int, like: Matrix) -> list[slice]:
    """Divide so many rows, as full as those of `like`, into blocks whose searches take little memory."""
    step = max(1, min(_BLOCK_ROWS, _BLOCK_VALUES * like.shape[0] // max(1, like.size)))
    return [slice(start, start + step) for start in range(0, n_rows, step)]

"""Each row's best labels, which stand in for a table of all scores where there are thousands of labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from reliab_cli.utils.arrays import Bools, Floats, Ints, LabelTable

MANY_LABELS = 1000  # with more than this, labels are held sparse and rows are answered by shortlists
SHORTLIST_LENGTH = 100


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The `SHORTLIST_LENGTH` best labels of each of n rows, best first. No other label is predicted.

    labels: (n, k) distinct positions among the `n_labels`. scores: (n, k), falling along each row.
    A row that lists fewer ends in labels of −1, with scores of −∞.
    decided: (n, k), which of them are predicted.
    """

    labels: Ints
    scores: Floats
    decided: Bools
    n_labels: int

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.n_labels

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        return type(self)(self.labels[rows], self.scores[rows], self.decided[rows], self.n_labels)

    @classmethod
    def of(cls, scores: Floats, decided: Bools) -> Self:
        """Shorten whole tables (n, q). A predicted label is kept before any other; ties go to the first."""
        # Only what reaches a row's k-th score, or is predicted, needs sorting.
        k = min(SHORTLIST_LENGTH, scores.shape[1])
        rows, labels = np.nonzero(decided | (scores >= np.partition(scores, -k, axis=1)[:, [-k]]))
        ranked = labels[np.lexsort((-scores[rows, labels], ~decided[rows, labels], rows))]
        kept = ranked[np.searchsorted(rows, np.arange(len(scores)))[:, None] + np.arange(k)]
        order = np.lexsort((kept, -np.take_along_axis(scores, kept, 1)), axis=1)
        labels = np.take_along_axis(kept, order, 1).astype(np.int32)
        kept_scores, kept_decided = (
            np.take_along_axis(scores, labels, 1),
            np.take_along_axis(decided, labels, 1),
        )
        return cls(labels, kept_scores, kept_decided, scores.shape[1])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        labels, scores, decided = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("labels", "scores", "decided")
        )
        return cls(labels, scores, decided, parts[0].n_labels)

    def renumbered(self, positions: Ints, n_labels: int) -> Self:
        """Give each label its position among `n_labels` others. One whose position is −1 is left out."""
        labels = positions[self.labels]
        order = np.arange(len(self))[:, None], np.argsort(labels < 0, axis=1, kind="stable")
        scores, decided = np.where(labels < 0, -np.inf, self.scores), self.decided & (labels >= 0)
        return type(self)(labels[order], scores[order], decided[order], n_labels)

    def lookup(self, table: LabelTable) -> Bools:
        """Look the listed labels up in a table (n, q), such as that of the true labels. Returns (n, k)."""
        rows = np.repeat(np.arange(len(self), dtype=np.int32), self.labels.shape[1])
        return np.asarray(table[rows, self.labels.ravel()]).reshape(self.labels.shape) & (self.labels >= 0)

    def table_of(self, chosen: Bools) -> sparse.csr_array:
        """Mark some of the listed labels, given as (n, k), in a sparse table (n, q)."""
        starts = np.append(0, chosen.sum(axis=1).cumsum())
        table = sparse.csr_array((np.ones(starts[-1], np.bool_), self.labels[chosen], starts), self.shape)
        table.sort_indices()
        return table

    def predictions(self) -> sparse.csr_array:
        return self.table_of(self.decided)

    def all_scores(self, unlisted: float = 0.0) -> Floats:
        """Spread the scores over a dense table (n, q)."""
        table = np.full((len(self), self.n_labels + 1), unlisted)
        np.put_along_axis(table, self.labels, self.scores, 1)
        return table[:, :-1]

    def columns(self) -> Iterator[Floats]:
        """Yield each label's scores in all rows, with −∞ where it is not listed."""
        order = np.argsort(self.labels, axis=None, kind="stable")
        starts = np.searchsorted(self.labels.ravel()[order], np.arange(self.n_labels + 1))
        rows, scores = order // self.labels.shape[1], self.scores.ravel()[order]
        for start, end in pairwise(starts):
            column = np.full(len(self), -np.inf)
            column[rows[start:end]] = scores[start:end]
            yield column

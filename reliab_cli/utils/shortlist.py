"""Each row's best labels, which stand in for a table of all scores where there are thousands of labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from reliab_cli.utils.arrays import Bools, Floats, Ints

MANY_LABELS = 1000  # with more than this, labels are held sparse and rows are answered by shortlists
SHORTLIST_LENGTH = 100


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The `SHORTLIST_LENGTH` best labels of each of n rows, best first. No other label is predicted.

    labels: (n, k) distinct positions among the `n_labels`. scores: (n, k), falling along each row.
    decided: (n, k), which of them are predicted.
    """

    labels: Ints
    scores: Floats
    decided: Bools
    n_labels: int

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        return type(self)(self.labels[rows], self.scores[rows], self.decided[rows], self.n_labels)

    @classmethod
    def of(cls, scores: Floats, decided: Bools) -> Self:
        """Shorten whole tables (n, q). A predicted label is kept before any other; ties go to the first."""
        kept = np.lexsort((-scores, ~decided), axis=1)[:, :SHORTLIST_LENGTH]
        order = np.lexsort((kept, -np.take_along_axis(scores, kept, 1)), axis=1)
        labels = np.take_along_axis(kept, order, 1).astype(np.int32)
        return cls(
            labels, *(np.take_along_axis(each, labels, 1) for each in (scores, decided)), scores.shape[1]
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        labels, scores, decided = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("labels", "scores", "decided")
        )
        return cls(labels, scores, decided, parts[0].n_labels)

    def lookup(self, table: sparse.csr_array | Bools) -> Bools:
        """Look the listed labels up in a table (n, q), such as that of the true labels. Returns (n, k)."""
        if isinstance(table, np.ndarray):
            return np.take_along_axis(table, self.labels, 1)
        rows = np.repeat(np.arange(len(self), dtype=np.int32), self.labels.shape[1])
        return np.asarray(table[rows, self.labels.ravel()]).reshape(self.labels.shape)

    def predictions(self) -> sparse.csr_array:
        """Mark the predicted labels in a sparse table (n, q)."""
        rows = np.nonzero(self.decided)[0]
        return sparse.csr_array(
            (np.ones(len(rows), np.bool_), (rows, self.labels[self.decided])), (len(self), self.n_labels)
        )

    def all_scores(self) -> Floats:
        """Spread the scores over a dense table (n, q), with 0 for the other labels."""
        table = np.zeros((len(self), self.n_labels))
        np.put_along_axis(table, self.labels, self.scores, 1)
        return table

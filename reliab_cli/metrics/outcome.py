"""A classifier's scores and predictions on one split, beside the true labels."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from reliab_cli.numerics.label_tables import count_true, sparse_labels, true_positions
from reliab_cli.utils.arrays import Bools, Floats, Ints, LabelTable
from reliab_cli.utils.errors import InputError, suggestion
from reliab_cli.utils.shortlist import Shortlist

if TYPE_CHECKING:
    from reliab_cli.metrics.ranks import TrueRanks

Convention: TypeAlias = Literal["skip-undefined", "mulan", "scikit-learn"]
CONVENTIONS: tuple[str, ...] = get_args(Convention)
DEFAULT_CONVENTION: Convention = "skip-undefined"  # of every figure that users see


class NoPredictionsError(InputError):
    """A metric asked for the predictions of an outcome that has only scores."""


class Outcome:
    """The argument of every multi-label metric: true labels, scores and 0/1 predictions, each (n, q).

    convention: the rules for ties and empty sets. The default is the one that estimators tune themselves by.
    observed: (n, q), False where the true label is unknown. `Y` and `predictions` are False there, and the
    attribute is None if all labels are known.

    With a `Shortlist` for the scores, `Y` and `predictions` are sparse, and the labels that a row does not
    list share the lowest score.

    The scores are ranked once, and only if a metric needs it.
    """

    def __init__(
        self,
        Y: ArrayLike,
        scores: ArrayLike | Shortlist,
        predictions: ArrayLike | None,
        convention: str = "mulan",
        observed: ArrayLike | None = None,
    ) -> None:
        if convention not in CONVENTIONS:
            raise InputError(f"Unknown convention {convention!r}. {suggestion(convention, CONVENTIONS)}")
        self.convention = convention
        known = None if observed is None else np.asarray(observed, dtype=np.bool_)
        if isinstance(scores, Shortlist) and known is not None:  # which is a dense table already
            scores = scores.all_scores(-np.inf)
        as_table = sparse_labels if isinstance(scores, Shortlist) else _dense_table
        self.Y: LabelTable = as_table(Y)
        self.scores: Floats | Shortlist = scores if isinstance(scores, Shortlist) else np.asarray(scores)
        self._predictions: LabelTable | None = None if predictions is None else as_table(predictions)
        if self.Y.ndim != 2 or 0 in self.Y.shape:
            raise InputError(
                f"The true labels must be a table with some rows, but have shape {self.Y.shape}."
            )
        others = {"scores": self.scores, "predictions": self._predictions, "observed entries": known}
        for name, array in others.items():
            if array is not None and array.shape != self.Y.shape:
                raise InputError(f"The {name} have shape {array.shape}, but the labels {self.Y.shape}.")
        self.n_rows, self.n_labels = self.Y.shape
        self.observed = None if known is None or known.all() else known
        if self.observed is not None:
            self.Y = self.Y & self.observed
            self._predictions = None if self._predictions is None else self._predictions & self.observed

    @property
    def has_predictions(self) -> bool:
        return self._predictions is not None

    @property
    def predictions(self) -> LabelTable:
        if self._predictions is None:
            raise NoPredictionsError(
                "The metric needs predictions. Pass the model's own, or apply a threshold to the scores."
            )
        return self._predictions

    @cached_property
    def ranks(self) -> "TrueRanks":
        from reliab_cli.metrics.ranks import shortlist_ranks, true_ranks  # numba is slow to import

        if isinstance(self.scores, Shortlist):
            return shortlist_ranks(self.Y, self.scores, mulan=self.convention != "scikit-learn")
        return true_ranks(self.Y, self.scores, self.observed, mulan=self.convention != "scikit-learn")

    @cached_property
    def n_true(self) -> Floats:
        """Count the true labels of each row."""
        return count_true(self.Y, axis=1).astype(np.float64)

    def n_known(self, axis: int | None) -> Ints:
        """Count the known entries of each label (axis 0), of each row (axis 1) or in all (None)."""
        if self.observed is not None:
            return np.asarray(np.count_nonzero(self.observed, axis=axis))
        if axis is None:
            return np.asarray(self.n_rows * self.n_labels)
        return np.full(self.Y.shape[1 - axis], self.Y.shape[axis])

    def by_label(self) -> Iterator[tuple[Floats, Bools, Bools]]:
        """Yield each label's scores, its true rows, and the rows in which it is known to be false."""
        if not isinstance(self.scores, Shortlist):
            is_false = ~self.Y if self.observed is None else self.observed & ~self.Y
            yield from zip(self.scores.T, self.Y.T, is_false.T, strict=True)
            return
        for scores, rows in zip(self.scores.columns(), true_positions(self.Y.T), strict=True):
            is_true = np.zeros(self.n_rows, np.bool_)
            is_true[rows] = True
            yield scores, is_true, ~is_true

    def row_sums(self, values: ArrayLike) -> Floats:
        """Sum an array with one value for each true label, as those of `ranks` are, within each row."""
        weights = np.asarray(values, dtype=np.float64)
        return np.bincount(self.ranks.row, weights, minlength=self.n_rows).astype(np.float64)

    def mean_over_ranked_rows(self, values: Floats | Bools | Ints) -> float:
        """Average a ranking metric's value for each row over the rows that the convention counts."""
        if self.convention == "skip-undefined":
            values = values[(self.n_true > 0) & (self.n_true < self.n_known(axis=1))]
        elif self.observed is not None:
            values = values[self.n_known(axis=1) > 0]
        return mean_of_defined(values)


def _dense_table(table: Any) -> Bools:
    return np.asarray(table.toarray() if sparse.issparse(table) else table, dtype=np.bool_)


def ratio(above: ArrayLike, below: ArrayLike, when_undefined: ArrayLike) -> Floats:
    """Divide `above` by `below`, which is 0 or at least 1. Where it is 0, give `when_undefined`."""
    return np.where(np.equal(below, 0), when_undefined, np.divide(above, np.maximum(below, 1)))


def mean_of_defined(values: Floats | Bools | Ints) -> float:
    """Average the values that are not NaN. Without any, give NaN."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else np.nan

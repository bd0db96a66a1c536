"""A classifier's scores and predictions on one split, beside the true labels."""

from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from reliab_cli.utils.arrays import Bools, Floats, Ints
from reliab_cli.utils.errors import InputError, suggestion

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

    The scores are ranked once, and only if a metric needs it.
    """

    def __init__(
        self,
        Y: ArrayLike,
        scores: ArrayLike,
        predictions: ArrayLike | None,
        convention: str = "mulan",
        observed: ArrayLike | None = None,
    ) -> None:
        if convention not in CONVENTIONS:
            raise InputError(f"Unknown convention {convention!r}. {suggestion(convention, CONVENTIONS)}")
        self.convention = convention
        self.Y = np.asarray(Y, dtype=np.bool_)
        self.scores = np.asarray(scores)
        self._predictions = None if predictions is None else np.asarray(predictions, dtype=np.bool_)
        known = None if observed is None else np.asarray(observed, dtype=np.bool_)
        if self.Y.ndim != 2 or not self.Y.size:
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
    def predictions(self) -> Bools:
        if self._predictions is None:
            raise NoPredictionsError(
                "The metric needs predictions. Pass the model's own, or apply a threshold to the scores."
            )
        return self._predictions

    @cached_property
    def ranks(self) -> "TrueRanks":
        from reliab_cli.metrics.ranks import true_ranks  # numba is slow to import

        return true_ranks(self.Y, self.scores, self.observed, mulan=self.convention != "scikit-learn")

    @cached_property
    def n_true(self) -> Floats:
        """Count the true labels of each row."""
        return np.count_nonzero(self.Y, axis=1).astype(np.float64)

    def n_known(self, axis: int | None) -> Ints:
        """Count the known entries of each label (axis 0), of each row (axis 1) or in all (None)."""
        if self.observed is not None:
            return np.asarray(np.count_nonzero(self.observed, axis=axis))
        if axis is None:
            return np.asarray(self.Y.size)
        return np.full(self.Y.shape[1 - axis], self.Y.shape[axis])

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


def ratio(above: ArrayLike, below: ArrayLike, when_undefined: ArrayLike) -> Floats:
    """Divide `above` by `below`, which is 0 or at least 1. Where it is 0, give `when_undefined`."""
    return np.where(np.equal(below, 0), when_undefined, np.divide(above, np.maximum(below, 1)))


def mean_of_defined(values: Floats | Bools | Ints) -> float:
    """Average the values that are not NaN. Without any, give NaN."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else np.nan

"""What a classifier answered on one split, beside the truth. Every multi-label metric is a function of it."""

from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.errors import InputError, suggestion

if TYPE_CHECKING:
    from reliab_cli.metrics.ranks import TrueRanks

Convention: TypeAlias = Literal["mulan", "scikit-learn"]
CONVENTIONS: tuple[str, ...] = get_args(Convention)


class NoPredictionsError(InputError):
    """A metric asked for the predictions of an outcome that has only scores."""


class Outcome:
    """True labels, label scores and 0/1 predictions, each (n, q), and the convention on ties and empty sets.

    The scores are ranked once, and only if a metric needs it.
    """

    def __init__(
        self, Y: ArrayLike, scores: ArrayLike, predictions: ArrayLike | None, convention: str = "mulan"
    ) -> None:
        if convention not in CONVENTIONS:
            raise InputError(f"Unknown convention {convention!r}. {suggestion(convention, CONVENTIONS)}")
        self.mulan = convention == "mulan"
        self.Y = np.asarray(Y, dtype=np.bool_)
        self.scores = np.asarray(scores)
        self._predictions = None if predictions is None else np.asarray(predictions, dtype=np.bool_)
        if self.Y.ndim != 2 or not self.Y.size:
            raise InputError(
                f"The true labels must be a table with some rows, but have shape {self.Y.shape}."
            )
        for name, array in (("scores", self.scores), ("predictions", self._predictions)):
            if array is not None and array.shape != self.Y.shape:
                raise InputError(f"The {name} have shape {array.shape}, but the labels {self.Y.shape}.")
        self.n_rows, self.n_labels = self.Y.shape

    @property
    def has_predictions(self) -> bool:
        return self._predictions is not None

    @property
    def predictions(self) -> Bools:
        if self._predictions is None:
            raise NoPredictionsError("The metric needs predictions. Pass the model's own, or cut the scores.")
        return self._predictions

    @cached_property
    def ranks(self) -> "TrueRanks":
        from reliab_cli.metrics.ranks import true_ranks  # numba is slow to import

        return true_ranks(self.Y, self.scores, mulan=self.mulan)

    @cached_property
    def n_true(self) -> Floats:
        """How many true labels each row has."""
        return np.count_nonzero(self.Y, axis=1).astype(np.float64)

    def row_sums(self, values: ArrayLike) -> Floats:
        """Add up, within each row, values that come one a true label as in `ranks`."""
        weights = np.asarray(values, dtype=np.float64)
        return np.bincount(self.ranks.row, weights, minlength=self.n_rows).astype(np.float64)


def ratio(above: ArrayLike, below: ArrayLike, when_undefined: ArrayLike) -> Floats:
    """above / below, where `below` is 0 or at least 1."""
    return np.where(np.equal(below, 0), when_undefined, np.divide(above, np.maximum(below, 1)))


def mean_of_defined(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else np.nan

"""Noisy, partial and missing training labels."""

from collections.abc import Callable
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import RandomState
from pydantic import Field, model_validator

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.limits import dense_labels
from reliab_cli.model_selection.outer_splits import derive_seed
from reliab_cli.utils.arrays import Bools, Ints, LabelTable
from reliab_cli.utils.config_section import ANY_CASE, Section, require_known

_ROUNDS, _LAST_ROUNDS = 50, 11


class TrainingLabels(NamedTuple):
    """Labels to train on, and which of them are known. An unknown entry is False in Y."""

    Y: LabelTable
    observed: Bools | None = None

    def dense(self, purpose: str) -> Bools:
        """Return Y as a dense table, or refuse if that is past the limit. purpose: what needs it so."""
        return dense_labels(self.Y, f"The training labels, which {purpose} needs dense")

    def take(self, rows: Ints | slice) -> "TrainingLabels":
        return TrainingLabels(self.Y[rows], None if self.observed is None else self.observed[rows])


def training_labels(data: MultiLabelData, rows: Ints | slice = slice(None)) -> TrainingLabels:
    """Return the labels that these rows train on: those of `--train-labels`, or else the true ones."""
    if data.train_Y is None:
        return TrainingLabels(data.Y, data.observed).take(rows)
    return TrainingLabels(data.train_Y, data.train_observed).take(rows)


def _with_false_labels(Y: Bools, counts: Ints, random: RandomState) -> TrainingLabels:
    """Give row i counts[i] of the labels that it lacks, or all of them if it lacks fewer."""
    places = np.where(Y, 2.0, random.random_sample(Y.shape)).argsort(axis=1).argsort(axis=1)
    return TrainingLabels(Y | (places < counts[:, None]))


def _add(Y: Bools, level: float, random: RandomState) -> TrainingLabels:
    return _with_false_labels(Y, np.full(len(Y), int(level)), random)


def _fill(Y: Bools, level: float, random: RandomState) -> TrainingLabels:
    return _with_false_labels(Y, int(level) - Y.sum(axis=1), random)


def _flip(Y: Bools, level: float, random: RandomState) -> TrainingLabels:
    return TrainingLabels(Y | (random.random_sample(Y.shape) < level))


def _mask(Y: Bools, level: float, random: RandomState) -> TrainingLabels:
    """Hide the same fraction of each label's positive and negative rows, rounded down."""
    observed, draws = np.zeros_like(Y), random.random_sample(Y.shape)
    for side in (Y, ~Y):
        places = np.where(side, draws, 2.0).argsort(axis=0).argsort(axis=0)
        observed |= places < np.ceil(np.round((1 - level) * side.sum(axis=0), 9))
    return TrainingLabels(Y & observed, observed)


def _erase(Y: Bools, level: float, random: RandomState) -> TrainingLabels:
    """Erase true labels up to the fraction `level`. Rows with several labels lose theirs first."""
    kept, allowance, rows = Y.copy(), round(level * Y.sum(), 9), random.permutation(len(Y))
    for round_number in range(_ROUNDS + _LAST_ROUNDS):
        for row in rows[kept.sum(axis=1)[rows] >= (2 if round_number < _ROUNDS else 1)]:
            labels = np.flatnonzero(kept[row])
            count = int(1.5 + random.random_sample() * (len(labels) - 1))
            if count >= allowance:
                return TrainingLabels(kept)
            kept[row, random.choice(labels, count, replace=False)] = False
            allowance -= count
    return TrainingLabels(kept)


class Corruption(NamedTuple):
    apply: Callable[[Bools, float, RandomState], TrainingLabels]
    axis: str  # what a level is, as the label of an axis
    counts_labels: bool = False  # a level is a number of labels, not a fraction


CORRUPTIONS = {
    "add": Corruption(_add, "False labels added to each row", counts_labels=True),
    "fill": Corruption(_fill, "Labels that each row is filled up to", counts_labels=True),
    "flip": Corruption(_flip, "Chance that a 0 becomes 1"),
    "mask": Corruption(_mask, "Share of entries hidden"),
    "erase": Corruption(_erase, "Share of true labels erased"),
}


class Noise(Section):
    place: ClassVar[str] = "in [noise]"

    kind: Annotated[str, ANY_CASE]
    levels: list[Annotated[float, Field(ge=0, le=1e6)]] = Field(min_length=1, max_length=100)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_known("kind of noise", [self.kind], list(CORRUPTIONS))
        counts_labels = CORRUPTIONS[self.kind].counts_labels
        for level in self.levels:
            if counts_labels and level % 1:
                raise ValueError(
                    f"a level of {self.kind!r} counts labels, so {level:g} must be a whole number."
                )
            if not counts_labels and level >= 1:
                raise ValueError(
                    f"a level of {self.kind!r} is a fraction, so {level:g} must be under 1, as 0.3 is."
                )
        if len({f"{level:g}" for level in self.levels}) < len(self.levels):
            raise ValueError("a level is listed twice. Remove one.")
        return self

    @property
    def axis(self) -> str:
        return CORRUPTIONS[self.kind].axis

    def corrupt(self, labels: TrainingLabels, level: float, seed: int) -> TrainingLabels:
        """Corrupt the known labels, in the same way for every method with this split's seed."""
        if level == 0:
            return labels
        Y, observed = CORRUPTIONS[self.kind].apply(
            labels.dense("[noise]"), level, RandomState(derive_seed("noise", seed))
        )
        if labels.observed is None:
            return TrainingLabels(Y, observed)
        observed = labels.observed if observed is None else labels.observed & observed
        return TrainingLabels(Y & observed, observed)


def at_level(name: str, level: float | None) -> str:
    return name if level is None else f"{name}@{level:g}"

"""From a model's scores to the labels that it sets, and to the table of both."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reliab_cli.datasets.files import listed
from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.errors import InputError

TAGS = "tags"


@dataclass(frozen=True)
class DecisionRule:
    """What `Model.predict` says of these options. With none of them, the method decides."""

    top_k: int | None = None
    at_least: int | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        for option, count, least in (("--top-k", self.top_k, 1), ("--at-least", self.at_least, 0)):
            if count is not None and (not isinstance(count, int | np.integer) or count < least):
                raise InputError(f"{option} is {count!r}, but must be a whole number from {least}.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"--threshold is {self.threshold}, but must be a finite number.")
        if self.top_k is not None and (self.at_least or 0) > self.top_k:
            raise InputError(f"--at-least {self.at_least} is more than --top-k {self.top_k}. Lower it.")

    @property
    def asks_method(self) -> bool:
        return self.top_k is None and self.threshold is None

    def apply(self, scores: Floats, own: Bools | None) -> Bools:
        """own: the method's decisions, if the rule `asks_method`. Of equal scores the first label wins."""
        if own is None:
            own = scores >= (-np.inf if self.threshold is None else self.threshold)
        if self.top_k is None and not self.at_least:
            return own
        # A method with a cut for each label may pass over a higher score, so the set labels rank first.
        ranks = np.lexsort((-scores, ~own), axis=1).argsort(axis=1)
        return (own & (ranks < (self.top_k or scores.shape[1]))) | (ranks < (self.at_least or 0))


def prediction_headings(labels: Sequence[str], id_name: str | None = None, tags: bool = False) -> list[str]:
    headings = distinct_headings([*labels, *(f"{label}_score" for label in labels)], "another label's scores")
    if id_name is not None:
        headings = distinct_headings([id_name, *headings], "the id")
    if tags and id_name == TAGS:
        raise InputError(f"The id has the name of the output's column {TAGS!r}. Leave out --tags.")
    return distinct_headings([*headings, TAGS], "--tags") if tags else headings


def distinct_headings(headings: list[str], other: str) -> list[str]:
    if repeated := [name for name, count in Counter(headings).items() if count > 1]:
        raise InputError(
            f"The label {listed(repeated)} has the name of the output's column for {other}. Rename the label."
        )
    return headings


def joined_tags(decided: Bools, labels: Sequence[str]) -> list[str]:
    names = np.array(labels, dtype=object)
    return [";".join(names[row]) for row in decided]

"""From a model's scores to the labels that it sets, and to the table of both."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from reliab_cli.datasets.files import listed
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.data_frames import frame_of
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.shortlist import SHORTLIST_LENGTH, Shortlist

TAGS, SCORES, REVIEW, EXPLANATION = "tags", "scores", "review", "explanation"
EXTRAS = {TAGS: "--tags", REVIEW: "--precision", EXPLANATION: "--explain"}  # in the order of their columns

# How many labels every training row had, and so every prediction gets.
LabelsPerRow = Literal["any", "at least one", "one"]
ANY: LabelsPerRow = "any"
AT_LEAST_ONE: LabelsPerRow = "at least one"
ONE: LabelsPerRow = "one"


@dataclass(frozen=True)
class DecisionRule:
    """The options of `Model.predict` that choose labels. With none of them, the method decides."""

    top_k: int | None = None
    at_least: int | None = None
    threshold: float | None = None
    precision: float | None = None

    def __post_init__(self) -> None:
        if self.precision is not None:
            if not (isinstance(self.precision, Real) and 0 < self.precision < 1):
                raise InputError(
                    f"--precision is {self.precision!r}, but must lie between 0 and 1, as 0.9 does."
                )
            if self.top_k is not None or self.at_least or self.threshold is not None:
                raise InputError(
                    "--precision sets the threshold. Leave out --threshold, --top-k and --at-least."
                )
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

    def check_within_shortlist(self) -> None:
        """Refuse a rule that asks for more labels than a shortlist has."""
        for option, count in (("--top-k", self.top_k), ("--at-least", self.at_least)):
            if (count or 0) > SHORTLIST_LENGTH:
                raise InputError(
                    f"{option} is {count}, but a model of so many labels scores only the best "
                    f"{SHORTLIST_LENGTH} of each row. Lower it."
                )

    def apply(self, scores: Floats, own: Bools | None) -> Bools:
        """Choose the labels; ties go to the first. `own`: the method's decisions, if `asks_method`."""
        if own is None:
            own = scores >= (-np.inf if self.threshold is None else self.threshold)
        if self.top_k is None and not self.at_least:
            return own
        # A threshold for each label may pass over a higher score, so the predicted labels rank first.
        ranks = np.lexsort((-scores, ~own), axis=1).argsort(axis=1)
        return (own & (ranks < (self.top_k or scores.shape[1]))) | (ranks < (self.at_least or 0))


def labels_per_row(Y: Bools, observed: Bools | None) -> LabelsPerRow:
    """Say how many labels all these rows have. A row of which nothing is known does not count."""
    counted = slice(None) if observed is None else observed.any(axis=1)
    counts = Y[counted].sum(axis=1)
    if not counts.size or not counts.all():
        return ANY
    return ONE if counts.max() == 1 and (observed is None or observed[counted].all()) else AT_LEAST_ONE


def bounded(scores: Floats, decided: Bools, per_row: LabelsPerRow) -> Bools:
    """Give a row without labels its best one and, if rows have exactly one, keep the best that is set."""
    n_set = decided.sum(axis=1)
    rows = np.flatnonzero(n_set != 1 if per_row == ONE else n_set == 0)
    if per_row == ANY or not rows.size:
        return decided
    decided = decided.copy()
    decided[rows] = DecisionRule(top_k=1, at_least=1).apply(scores[rows], decided[rows])
    return decided


def prediction_headings(
    labels: Sequence[str], id_name: str | None = None, extras: Sequence[str] = ()
) -> list[str]:
    """List the columns of the output. extras: some of `EXTRAS`."""
    headings = distinct_headings([*labels, *(f"{label}_score" for label in labels)], "another label's scores")
    if id_name is not None:
        headings = distinct_headings([id_name, *headings], "the id")
    for extra in extras:
        if id_name == extra:
            raise InputError(
                f"The id has the name of the output's column {extra!r}. Leave out {EXTRAS[extra]}."
            )
        headings = distinct_headings([*headings, extra], EXTRAS[extra])
    return headings


def prediction_table(
    decided: Bools,
    scores: Floats,
    labels: Sequence[str],
    ids: Sequence[str] | None = None,
    id_name: str | None = None,
    extras: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Set out each row's id, a 0/1 column for each label, a column of scores for each, and the `extras`."""
    extras = extras or {}
    headings = _heading_index(tuple(labels), None if ids is None else id_name, tuple(extras)).view()
    parts = [] if ids is None else [ids]
    return frame_of([*parts, decided.astype(np.int64), scores, *extras.values()], headings)


@lru_cache(16)
def _heading_index(labels: tuple[str, ...], id_name: str | None, extras: tuple[str, ...]) -> pd.Index:
    return pd.Index(prediction_headings(labels, id_name, extras))


def distinct_headings(headings: list[str], other: str) -> list[str]:
    if repeated := [name for name, count in Counter(headings).items() if count > 1]:
        raise InputError(
            f"The label {listed(repeated)} has the name of the output's column for {other}. Rename the label."
        )
    return headings


def shortlist_headings(id_name: str | None = None, extras: Sequence[str] = ()) -> list[str]:
    """List the columns of the output for thousands of labels. extras: some of `EXTRAS`."""
    headings = [TAGS, SCORES, *(extra for extra in extras if extra != TAGS)]
    if id_name in headings:
        raise InputError(f"The id has the name of the output's column {id_name!r}. Rename the id's column.")
    return headings if id_name is None else [id_name, *headings]


def shortlist_table(
    best: Shortlist, labels: Sequence[str], ids: Sequence[str] | None = None, id_name: str | None = None
) -> pd.DataFrame:
    """Set out each row's id, the list of its predicted labels, best first, and the list of their scores.

    JSON keeps the lists. For any other format, `with_text_cells` joins them.
    """
    names = [labels[label] for label in best.labels[best.decided].tolist()]
    scores = best.scores[best.decided].tolist()
    spans = list(pairwise([0, *best.decided.sum(axis=1).cumsum().tolist()]))
    columns = [pd.Series([each[start:end] for start, end in spans], dtype=object) for each in (names, scores)]
    if ids is not None:
        columns.insert(0, pd.Series(ids))
    return pd.DataFrame(dict(zip(shortlist_headings(None if ids is None else id_name), columns, strict=True)))


def with_text_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Join the lists and the explanations in a table of predictions into texts."""
    nested = [name for name in (TAGS, SCORES, EXPLANATION) if name in table and table[name].dtype == object]
    return table.assign(**{name: list(map(_as_text, table[name])) for name in nested}) if nested else table


def _as_text(cell: Any) -> str:
    if isinstance(cell, dict):
        return "; ".join(
            f"{label}: {', '.join(names) or '(nothing in particular)'}" for label, names in cell.items()
        )
    return ";".join(map(str, cell)) if isinstance(cell, list) else cell


def joined_tags(decided: Bools | sparse.csr_array, labels: Sequence[str]) -> list[str]:
    if isinstance(decided, np.ndarray):
        return [";".join([labels[label] for label in row.nonzero()[0].tolist()]) for row in decided]
    rows = as_csr(decided)
    names = [labels[label] for label in rows.indices.tolist()]
    return [";".join(names[start:end]) for start, end in pairwise(rows.indptr.tolist())]

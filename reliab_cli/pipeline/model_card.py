"""The model card: how a model was trained and how good it is, as the plain values that its file holds."""

from typing import Any, NotRequired

import numpy as np
from pydantic import TypeAdapter
from typing_extensions import TypedDict  # pydantic cannot read typing's before Python 3.12

Figures = dict[str, float | None]  # by metric; None where there is nothing to count
Intervals = dict[str, tuple[float, float] | None]


class Rival(TypedDict):
    """Other predictions of the same rows. A difference is the model's figure minus the rival's."""

    name: str
    metrics: Figures
    intervals: Intervals
    differences: Figures
    difference_intervals: Intervals


class LabelFigures(TypedDict):
    support: int
    precision: float | None
    recall: float | None
    f1: float | None


class Confusion(TypedDict):
    """The rows in which one label was missed and another wrongly set."""

    true: str
    predicted: str
    rows: int


class Quality(TypedDict):
    """How a model did on some rows, which `about` describes. The intervals are 95% bootstrap intervals."""

    about: str
    rows: int
    metrics: Figures
    intervals: Intervals
    baseline: Rival
    against: NotRequired[Rival]
    labels: dict[str, LabelFigures]
    confusions: list[Confusion]
    warnings: list[str]


class ModelCard(TypedDict):
    """The record of one `fit`.

    label_counts, known_counts: for each label, the training rows that have it and those in which it is known.
    label_columns, tag_separator, blank_labels, group: how to find the labels and groups of a like file.
    precision_curve: see `precision.precision_curve`. None if no rows were held out.
    row_hashes, core_hashes, id_hashes, group_hashes: to recognise training rows, their near copies, ids
        that repeat, and groups, among rows to evaluate.
    """

    command: str
    rows: int
    column_types: list[tuple[str, str]]
    label_counts: list[int]
    known_counts: list[int]
    label_columns: list[str]
    tag_separator: str | None
    blank_labels: str | None
    group: str | None
    quality: Quality | None
    precision_curve: Any
    row_hashes: Any
    core_hashes: Any
    id_hashes: Any
    group_hashes: Any


def checked_card(stored: Any, label_names: tuple[str, ...]) -> ModelCard:
    """Check a card that was read from a file. Raise ValueError if it does not fit these labels."""
    card = TypeAdapter(ModelCard).validate_python(stored)
    quality, curve = card["quality"], card["precision_curve"]
    if {len(card["label_counts"]), len(card["known_counts"])} != {len(label_names)} or (
        quality and tuple(quality["labels"]) != label_names
    ):
        raise ValueError("its figures do not match its labels")
    if curve is not None and (curve.shape[1:] != (4,) or np.isnan(curve).any()):
        raise ValueError("its held-out scores have the wrong shape")
    hashes = card["row_hashes"], card["core_hashes"], card["id_hashes"], card["group_hashes"]
    if any(each.ndim != 1 or each.dtype != np.uint64 for each in hashes):
        raise ValueError("its list of training rows has the wrong shape")
    return card

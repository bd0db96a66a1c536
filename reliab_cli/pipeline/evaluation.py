"""Score a model on rows with true labels. The model comes as Any, because its module imports this one."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.encoding import NewRows
from reliab_cli.datasets.files import shown, user_path
from reliab_cli.datasets.labelled_rows import (
    ExpectedLabels,
    is_table_file,
    read_labelled_table,
    under_labels,
    with_features,
)
from reliab_cli.datasets.loading import read_dataset, read_options
from reliab_cli.datasets.objects import as_dataset
from reliab_cli.datasets.readers.formats import RowFormat, find_format
from reliab_cli.datasets.row_hashes import Hashes, content_hashes, text_hashes
from reliab_cli.datasets.table import find_names, require_columns
from reliab_cli.model_selection.groups import split_groups
from reliab_cli.numerics.label_tables import sparse_labels
from reliab_cli.pipeline.decisions import ANY, ONE, DecisionRule, joined_tags
from reliab_cli.pipeline.fitted_pipeline import FittedPipeline
from reliab_cli.pipeline.model_card import Quality
from reliab_cli.pipeline.predicting import Predictor, as_records, read_rows, row_encoder
from reliab_cli.pipeline.quality import Answers, ScoredRows, joined_answers, measure_quality
from reliab_cli.utils.arrays import Bools, Ints
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.shortlist import Shortlist
from reliab_cli.utils.wording import counted


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The rows as they were read, the answers for those that were scored, their figures, and the warnings."""

    data: MultiLabelData
    scored: ScoredRows
    quality: Quality

    @property
    def notes(self) -> list[str]:
        return self.quality["warnings"]


def evaluate_model(
    model: FittedPipeline,
    source: Any,
    rule: DecisionRule,
    options: Mapping[str, Any],
    against: tuple[str, FittedPipeline] | None = None,
) -> Evaluation:
    """Read and score the rows. options: arguments of `load_dataset`. against: a name and another model."""
    source = as_records(source)
    as_read = read_labelled(model, source, options)
    data = under_labels(as_read, model.label_names)
    readings = [(model, data)]
    if against:
        same_labels = {"labels": data.label_columns or None} | _given(options)
        readings.append((against[1], read_labelled(against[1], source, same_labels)))
        if readings[1][1].n_rows != data.n_rows:
            raise InputError(
                f"The two models read {data.name} as different numbers of rows. Give both one --id."
            )
    notes = [*(note for each, _ in readings for note in each.precision_notes(rule)), *data.notes]
    is_labelled = np.ones(data.n_rows, bool) if data.observed is None else data.observed.any(axis=1)
    if not is_labelled.any():
        raise InputError(
            f"{data.name} has no known label to score against. Check --labels and --blank-labels."
        )
    if n_unlabelled := int((~is_labelled).sum()):
        notes.append(f"the figures leave out {counted(n_unlabelled, 'row')} without any known label.")
    is_seen = np.logical_or.reduce([_repeats_training(*each) for each in readings]) & is_labelled
    is_kept, about = is_labelled, "of"
    if is_seen.any():
        repeating = f"{is_seen.sum()} of the {is_labelled.sum()} rows repeat training rows"
        if (is_seen == is_labelled).all() or str(options.get("duplicates")).lower() == "split":
            notes.append(f"{repeating}, so the figures are better than new rows would give.")
            about = f"({is_seen.sum()} of them training rows) of"
        else:
            notes.append(f"{repeating}, and are left out. --duplicates split scores them too.")
            is_kept = is_labelled & ~is_seen
    rows = np.flatnonzero(is_kept)
    notes += _provenance_notes(model, data, rows)
    observed = None if data.observed is None else data.observed[rows]
    answers = answer_rows(model, data, rows, rule)
    # A model from an earlier release scores all labels, however many there are.
    Y = (data.Y if model.has_many_labels else data.dense_labels("a model that scores them all"))[rows]
    is_empty = Y.sum(axis=1) == 0
    foreign = joined_tags(sparse_labels(as_read.Y[rows]) * is_empty[:, None], as_read.label_names)
    scored = ScoredRows(rows, *answers, Y, observed, split_groups(data, rows), tuple(foreign))
    n_blank = (is_empty & ~scored.is_foreign & (observed is None or observed.all(axis=1))).sum()
    if n_blank and model.labels_per_row != ANY:
        notes.append(
            f"{n_blank} of the {len(rows)} rows have no label, unlike every training row, so any label set "
            "there counts as wrong. If they are not labelled yet, give --blank-labels unknown."
        )
    rival = None
    if against:
        rival = (against[0], *_under_labels(*readings[1], rows, rule, model, notes))
    if model.card:
        shares = np.divide(model.card["label_counts"], np.maximum(model.card["known_counts"], 1))
    else:
        shares = scored.Y.sum(axis=0) / (len(rows) if observed is None else observed.sum(axis=0).clip(1))
    quality = measure_quality(
        scored,
        model.label_names,
        shares,
        f"{counted(len(rows), 'row')} {about} {data.name}",
        single_label=model.labels_per_row == ONE,
        against=rival,
    )
    quality["warnings"] = list(dict.fromkeys(notes))
    return Evaluation(data, scored, quality)


def read_labelled(model: FittedPipeline, source: Any, options: Mapping[str, Any]) -> MultiLabelData:
    """Read rows by the model's schema, with the labels that they have."""
    given, card = _given(options), model.card
    data_dir = given.pop("data_dir", None)
    is_file = isinstance(source, str | os.PathLike)
    if np.ndim(given.get("labels", 0)) > 1 or isinstance(given.get("labels"), pd.Series):
        source, is_file = (source, given.pop("labels")), False
    if isinstance(source, list) and source and isinstance(source[0], Mapping):
        source = pd.DataFrame(source, dtype=object)
    encoder = row_encoder(model, checked := read_options(**given))
    if isinstance(source, pd.DataFrame) or (is_file and is_table_file(source)):
        expected = ExpectedLabels(model.label_names)
        if card:
            stored = card["tag_separator"], card["blank_labels"], card["group"]
            expected = ExpectedLabels(model.label_names, tuple(card["label_columns"]), *stored)
        data = read_labelled_table(source, encoder, checked, expected)
    elif is_file:
        loaded = read_dataset(source, task=MultiLabelData.task, data_dir=data_dir, **given)
        assert isinstance(loaded, MultiLabelData)
        data = with_features(loaded, read_rows(model, source, encoder, data_dir), encoder)
        if not data.is_benchmark:  # LIBSVM lists only the labels that occur
            has_tags = not (path := user_path(source)).is_dir() and isinstance(find_format(path), RowFormat)
            data = replace(data, name=Path(source).name, has_tags=data.has_tags or has_tags)
    elif isinstance(source, MultiLabelData):
        positions = require_columns(model.text_names, source.text_names, Path(source.name))
        encoder.options = replace(encoder.options, text=())
        data = with_features(source, encoder.from_benchmark(source), encoder)
        data = replace(data, texts=tuple(source.texts[at] for at in positions), text_names=model.text_names)
    elif isinstance(source, tuple) and len(source) == 2:
        rows, Y = source
        n_rows = Y.shape[0] if hasattr(Y, "shape") else len(Y)
        labels = as_dataset((np.arange(n_rows)[:, None] + 0.5, Y), "the data", MultiLabelData.task, **given)
        assert isinstance(labels, MultiLabelData)
        data = with_features(labels, read_rows(model, rows, encoder), encoder)
    else:
        raise InputError(
            "The rows have no labels to score against. Give a table with its labels, or (rows, Y)."
        )
    empty = [name for name, cells in zip(data.text_names, data.texts, strict=True) if not any(cells)]
    return replace(
        data, notes=(*data.notes, *(f"the column {shown(n)} is empty in every row." for n in empty))
    )


def answer_rows(model: FittedPipeline, data: MultiLabelData, rows: Ints, rule: DecisionRule) -> Answers:
    """Answer these rows as `predict` would, a block at a time."""
    encoder, predictor, answers = row_encoder(model, read_options()), Predictor(model, rule), []
    size = encoder.block_size(data.X)
    for block in np.split(rows, range(size, len(rows), size)):
        texts = tuple(tuple(column[at] for at in block) for column in data.texts)
        answers.append(predictor.answer(NewRows(data.X[block], texts))[:2])
    return joined_answers(answers, slice(None), model.has_many_labels)


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def core_hashes(data: MultiLabelData) -> Hashes:
    """Hash what a copy with a new date or category keeps: its texts or, without any, all but its dates."""
    if data.texts:
        return content_hashes(np.zeros((data.n_rows, 1)), data.texts)
    is_date = [bool(column.date_parts) for column in data.columns for _ in column.encoded_names]
    if not any(is_date) or all(is_date):
        return np.zeros(0, np.uint64)
    return content_hashes(data.X[:, np.flatnonzero(np.logical_not(is_date))], ())


def _repeats_training(model: FittedPipeline, data: MultiLabelData) -> Bools:
    return np.isin(content_hashes(data.X, data.texts), model.card["row_hashes"] if model.card else [])


def _provenance_notes(model: FittedPipeline, data: MultiLabelData, rows: Ints) -> list[str]:
    if not model.card:
        return [
            "the model is from an earlier release, and has no record of its training rows. Any that recur "
            "here go unnoticed, and the baseline takes the commonest labels of these rows."
        ]
    notes, card = [], model.card
    if len(card["core_hashes"]):
        is_alike = np.isin(core_hashes(data), card["core_hashes"]) & ~_repeats_training(model, data)
        if n_alike := is_alike[rows].sum():
            what = (
                "have the text of a training row"
                if data.texts
                else "differ from a training row only in dates"
            )
            notes.append(f"{n_alike} of the {len(rows)} rows {what}. Remove them if they are copies.")
    for name, cells, hashes in (
        (card["group"], data.group_cells, card["group_hashes"]),
        (model.id_name, data.ids, card["id_hashes"]),
    ):
        if cells and (n_shared := np.isin(text_hashes([cells[at] for at in rows]), hashes).sum()):
            notes.append(
                f"{n_shared} of the {len(rows)} rows share their {shown(name or 'group')} with "
                "training rows, so the figures may be better than those of new groups."
            )
    return notes


def _under_labels(
    other: FittedPipeline,
    data: MultiLabelData,
    rows: Ints,
    rule: DecisionRule,
    own: FittedPipeline,
    notes: list[str],
) -> Answers:
    """Give another model's answers for our labels. It ranks last, and never sets, a label that it lacks."""
    names = own.label_names
    positions = find_names(names, other.label_names)
    if (n_lacking := positions.count(None)) == len(names):
        raise InputError("The two models have no label in common, so they cannot be compared.")
    if n_lacking:
        notes.append(f"the other model lacks {n_lacking} of the {len(names)} labels, and so misses them.")
    scores, decided = answer_rows(other, data, rows, rule)
    if own.has_many_labels or isinstance(scores, Shortlist):
        ours = np.array([-1 if at is None else at for at in find_names(other.label_names, names)])
        best = scores if isinstance(scores, Shortlist) else Shortlist.of(scores, decided)
        best = best.renumbered(ours, len(names))
        if own.has_many_labels:
            return best, best.predictions()
        return best.all_scores(-np.inf), best.predictions().toarray()
    taken, is_present = [at or 0 for at in positions], np.array([at is not None for at in positions])
    return np.where(is_present, scores[:, taken], scores.min() - 1), decided[:, taken] & is_present

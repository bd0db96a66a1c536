"""Train the model that a user keeps: on all rows, with a card of how it was made and how good it is."""

import os
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.encoding import DATE_PARTS
from reliab_cli.datasets.files import shown, typed
from reliab_cli.datasets.labelled_rows import under_labels
from reliab_cli.datasets.loading import read_dataset
from reliab_cli.datasets.options import flag, parse_names
from reliab_cli.datasets.row_hashes import Hashes, content_hashes, text_hashes
from reliab_cli.datasets.table import find_names
from reliab_cli.datasets.user_files import parse_labels
from reliab_cli.model_selection.groups import split_groups
from reliab_cli.pipeline.decisions import (
    ONE,
    DecisionRule,
    prediction_headings,
    shortlist_headings,
    shortlist_table,
)
from reliab_cli.pipeline.evaluation import answer_rows, core_hashes, evaluate_model, read_labelled
from reliab_cli.pipeline.model import Model
from reliab_cli.pipeline.model_card import ModelCard, Quality
from reliab_cli.pipeline.precision import precision_curve
from reliab_cli.pipeline.predicting import as_records
from reliab_cli.pipeline.quality import ScoredRows, measure_quality
from reliab_cli.pipeline.training import Trainer
from reliab_cli.preprocessing.vocabulary import Vocabulary
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.errors import InputError, suggestion
from reliab_cli.utils.progress_bar import showing_progress
from reliab_cli.utils.shortlist import Shortlist
from reliab_cli.utils.wording import counted

LATEST_SHARE = 0.2
_CHANCE_REPEATS = 0.01  # where more rows than this are equal by chance, an equal new row is no copy either
_MOST_COPIES = 10
_TEST_OPTIONS = ("encoding", "orientation", "features", "duplicates", "data_dir")


@dataclass(frozen=True)
class QualityPlan:
    """How the quality of a final model is measured.

    folds: of the held-out scores. None: the method's own, or else three. 0: none.
    every_row: hold out each row, even where some would do for the figures.
    test: rows with labels, whose figures are reported in place of the held-out ones.
    time: a column; the figures are those of the latest rows, from a model of the earlier ones.
    """

    folds: int | None = None
    every_row: bool = False
    test: Any = None
    time: str | None = None

    def __post_init__(self) -> None:
        if self.folds is not None and (not isinstance(self.folds, int) or self.folds < 0 or self.folds == 1):
            raise InputError(f"--folds is {self.folds!r}, but must be 0 or at least 2.")
        if self.folds == 0 and self.every_row:
            raise InputError("--folds 0 holds out no rows, so there are no held-out scores. Leave it out.")
        if self.test is not None and self.time is not None:
            raise InputError("--test and --time each choose the rows to measure on. Give only one of them.")


def fit_final_model(
    trainer: Trainer,
    data: MultiLabelData,
    plan: QualityPlan,
    source: Any,
    params: Mapping[str, Any],
    options: Mapping[str, Any],
    warn: Callable[[str], object],
) -> tuple[Model, ScoredRows | None]:
    """Return the model and its held-out answers. `data` was read from `source` with these `options`."""
    card = _card(data, _command(trainer, data, plan, source, params, options))
    test_options = {key: options.get(key) for key in _TEST_OPTIONS}
    if not data.column_types and _names_variables(labels := options.get("labels")):
        test_options["labels"] = labels
    # A fault in the test rows or the times is better known before the fit.
    if plan.test is not None:
        _check_test(data, card, plan.test, test_options)
    by_time = (
        None
        if plan.time is None
        else _split_by_time(data, _times(data, plan.time, source, options), plan.time)
    )
    model, held_out = trainer.train_and_hold_out(data, plan.folds, every_row=plan.every_row, warn=warn)
    if plan.every_row and held_out is None:
        raise InputError(
            f"{data.name}: no row can be held out, as all are of one group. Leave out --held-out."
        )
    model, single_label = replace(model, card=card), model.labels_per_row == ONE
    if held_out is not None:
        _, scores, is_true, is_known = held_out.entries
        card["precision_curve"] = precision_curve(
            scores, is_true, is_known, single_label=single_label, n_true=int(held_out.Y.sum())
        )
    if plan.test is not None:
        evaluation = evaluate_model(model, plan.test, DecisionRule(), test_options)
        card["quality"] = evaluation.quality
        for note in evaluation.notes:
            warn(f"{evaluation.data.name}: {note}")
    elif by_time is not None:
        card["quality"] = _quality_on_latest(trainer, data, *by_time)
    elif held_out is not None:
        about = counted(len(held_out.rows), "held-out row")
        shares = _shares(data, slice(None))
        card["quality"] = measure_quality(
            held_out, data.label_names, shares, about, single_label=single_label
        )
    return model, held_out


def output_headings(data: MultiLabelData) -> list[str]:
    """List the columns that `predict` will write. Raise InputError if two would have the same name."""
    if data.has_many_labels:
        return shortlist_headings(data.id_name)
    return prediction_headings(data.label_names, data.id_name)


def held_out_table(scored: ScoredRows, data: MultiLabelData) -> pd.DataFrame:
    """Set the held-out answers of all rows in the columns of `predict`."""
    if isinstance(scored.scores, Shortlist):
        return shortlist_table(scored.scores, data.label_names, data.ids, data.id_name)
    parts: list[Any] = [] if data.ids is None else [pd.Series(data.ids)]
    parts += [pd.DataFrame(scored.predictions.astype(np.int64)), pd.DataFrame(scored.scores)]
    headings = prediction_headings(data.label_names, None if data.ids is None else data.id_name)
    return pd.concat(parts, axis=1).set_axis(headings, axis=1)


def _names_variables(labels: Any) -> bool:
    """Tell whether --labels names a part of a file of arrays, which a test file then has too."""
    return isinstance(labels, str) and isinstance(parse_labels(labels), tuple)


def _check_test(data: MultiLabelData, card: ModelCard, test: Any, options: Mapping[str, Any]) -> None:
    """Read the test rows as the model will, so that a fault in them shows before any fitting."""
    no_words = tuple(Vocabulary(name, (), np.zeros(0)) for name in data.text_names)
    unfitted = Model("", None, data.label_names, data.columns, None, True, no_words, data.id_name, card=card)
    under_labels(read_labelled(unfitted, as_records(test), options), data.label_names)


def _card(data: MultiLabelData, command: str) -> ModelCard:
    known = np.full(data.Y.shape[1], data.n_rows) if data.observed is None else data.observed.sum(axis=0)
    ids = [cell for cell in data.ids or () if cell]  # if they repeat, they name groups
    return ModelCard(
        command=command,
        rows=data.n_rows,
        column_types=list(data.column_types),
        label_counts=data.Y.sum(axis=0).tolist(),
        known_counts=known.tolist(),
        label_columns=list(data.label_columns),
        tag_separator=data.tag_separator,
        blank_labels=data.blank_labels,
        group=next((name for name, kind in data.column_types if kind == "group"), None),
        quality=None,
        precision_curve=None,
        row_hashes=_row_hashes(data),
        core_hashes=_identifying(core_hashes(data)),
        id_hashes=np.unique(text_hashes(sorted(set(ids)) if len(set(ids)) < len(ids) else [])),
        group_hashes=np.unique(text_hashes(sorted(set(data.group_cells) - {""}))),
    )


def _row_hashes(data: MultiLabelData) -> Hashes:
    """Hash the rows that an equal new row would be a copy of, as opposed to equal to by chance."""
    hashes, first, counts = np.unique(
        content_hashes(data.X, data.texts), return_index=True, return_counts=True
    )
    n_copies = np.ones(data.n_rows) if data.copies is None else np.bincount(data.copies)[data.copies]
    by_chance = counts > n_copies[first]
    is_small_table = not data.texts and counts[by_chance].sum() > _CHANCE_REPEATS * data.n_rows
    return hashes[:0] if is_small_table else hashes[~by_chance]


def _identifying(hashes: Hashes) -> Hashes:
    """Keep the rare hashes, unless most rows share theirs, as with a text that is a category in disguise."""
    distinct, counts = np.unique(hashes, return_counts=True)
    return distinct[(counts <= _MOST_COPIES) & ((counts == 1).sum() > len(hashes) / 2)]


def _shares(data: MultiLabelData, rows: Ints | slice) -> Floats:
    Y = data.Y[rows]
    return Y.sum(axis=0) / (
        Y.shape[0] if data.observed is None else np.maximum(data.observed[rows].sum(axis=0), 1)
    )


def _times(data: MultiLabelData, name: str, source: Any, options: Mapping[str, Any]) -> Floats:
    """Read a column of dates or numbers as numbers in the order of time. It need not be a feature."""
    types = dict(data.column_types) or {column.name: column.type for column in data.columns}
    if (at := find_names([name], list(types))[0]) is None:
        raise InputError(
            f"--time names {shown(name)}, but {data.name} has no such column. {suggestion(name, types)}"
        )
    name, read = list(types)[at], data
    if types[name] in ("ignored", "id") and not isinstance(source, MultiLabelData | tuple | Mapping):
        ignored = parse_names(options.get("ignore"))
        changes: dict[str, Any] = {"ignore": [each for each in ignored if find_names([each], [name]) != [0]]}
        if types[name] == "id":
            changes = {"id": None, "number": [*parse_names(options.get("number")), name]}
        read = read_dataset(source, task=MultiLabelData.task, **{**options, **changes})  # type: ignore[assignment]
    column = next((column for column in read.columns if column.name == name), None)
    if (
        column is None
        or column.type not in ("date", "number")
        or len(column.units) > 1
        or read.n_rows != data.n_rows
    ):
        raise InputError(
            f"--time names {shown(name)}, which is not read as dates or numbers. "
            f"If it holds them, add --date {typed(name)} or --number {typed(name)}."
        )
    values = read.X[:, [read.feature_names.index(feature) for feature in column.encoded_names]]
    values = values if isinstance(values, np.ndarray) else values.toarray()
    if "hour" in column.date_parts:
        return values[:, 0] + values[:, list(DATE_PARTS).index("hour")] / 24 / 366
    return values[:, 0]


def _split_by_time(data: MultiLabelData, times: Floats, name: str) -> tuple[Ints, Ints, str]:
    """Hold out the latest rows. Rows of one time stay together, and so do groups and copies."""
    distinct, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(distinct) < 2:
        raise InputError(f"--time names {shown(name)}, but it has only one value. Name another column.")
    n_from = counts[::-1].cumsum()[::-1]
    start = distinct[1:][np.abs(n_from[1:] - LATEST_SHARE * counts.sum()).argmin()]
    earlier, latest = np.flatnonzero(times < start), np.flatnonzero(times >= start)
    left_out = [f"{counted(n, 'row')} without a time"] if (n := int(np.isnan(times).sum())) else []
    if (groups := split_groups(data)) is not None:
        is_shared = np.isin(groups[earlier], groups[latest])
        if is_shared.all():
            raise InputError(
                f"{data.name}: every earlier row shares its group with one of the latest, so --time leaves "
                "nothing to train on. To measure on later rows of the same groups, --ignore their column."
            )
        left_out += [
            f"{is_shared.sum()} that share a group with the latest or copy them"
        ] * is_shared.any().item()
        earlier = earlier[~is_shared]
    about = f"the latest {counted(len(latest), 'row')} by {shown(name)}"
    about += f", from a model of {counted(len(earlier), 'earlier row')}"
    return earlier, latest, about + (f" (not {', nor '.join(left_out)})" if left_out else "")


def _quality_on_latest(
    trainer: Trainer, data: MultiLabelData, earlier: Ints, latest: Ints, about: str
) -> Quality:
    with showing_progress("Fitting the earlier rows"):
        model, _ = trainer.train(data, earlier)
    observed = None if data.observed is None else data.observed[latest]
    answers = answer_rows(model, data, latest, DecisionRule())
    scored = ScoredRows(latest, *answers, data.Y[latest], observed, split_groups(data, latest))
    single_label = model.labels_per_row == ONE
    return measure_quality(scored, data.label_names, _shares(data, earlier), about, single_label=single_label)


def _command(
    trainer: Trainer,
    data: MultiLabelData,
    plan: QualityPlan,
    source: Any,
    params: Mapping[str, Any],
    options: Mapping[str, Any],
) -> str:
    """Write the command for this fit in one fixed form, whether it was typed or called from Python.

    It names no output and no folder, so equal fits give equal files, and a shared model tells of no machine.
    """
    if isinstance(source, tuple) and isinstance(source[-1], Mapping):
        source, options = source[0], {**options, **source[-1]}
    given = {key: options[key] for key in sorted(options) if key not in ("data_dir", "name", "task")}
    given |= {"cut": trainer.cut, "seed": trainer.seed or None, "folds": plan.folds, "time": plan.time}
    words = ["reliab", "fit", _word(source) if isinstance(source, str | os.PathLike) else "DATA"]
    words += ["-m", trainer.method]
    for name, value in sorted(params.items()):
        words += ["--param", f"{name}={_toml(value)}"]
    for key, value in (given | {"test": plan.test}).items():
        if value is True:
            words.append(flag(key))
        elif value is not None and value is not False:
            is_literal = key == "tag_separator" or (key == "encoder" and not os.path.isdir(value))  # noqa: PTH112
            words += [flag(key), value if is_literal else _word(value)]
    return shlex.join(words)


def _word(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(f'"{name}"' if "," in name else name for name in map(str, value))
    if isinstance(value, str | os.PathLike):
        is_path = os.path.exists(os.path.expanduser(value)) or os.path.isabs(value)  # noqa: PTH110, PTH111, PTH117
        return (PurePath(value).name if is_path else "") or str(value)
    return str(value) if isinstance(value, int | float | np.number) else "DATA"


def _toml(value: Any, nested: bool = False) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_toml(item, True)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_toml(item, True) for item in value)}]"
    if isinstance(value, str | os.PathLike):
        return f'"{_word(value)}"' if nested else _word(value)
    return str(value).lower() if isinstance(value, int | float | np.number | None) else type(value).__name__

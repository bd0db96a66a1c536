"""Read rows to evaluate a model on: their features by its schema, and their labels under its names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from reliab_cli.datasets import limits
from reliab_cli.datasets.catalogue.entries import find_entry
from reliab_cli.datasets.cells import is_missing
from reliab_cli.datasets.copies import find_copies
from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.encoding import NewRows, RowEncoder
from reliab_cli.datasets.files import format_of, listed, reading, shown, user_path
from reliab_cli.datasets.multilabel_tables import multilabel_data
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.pairing import read_beside
from reliab_cli.datasets.readers.formats import FASTTEXT, TableFormat, find_format
from reliab_cli.datasets.readers.frames import frame_table
from reliab_cli.datasets.table import Table, find_names, require_columns, stack
from reliab_cli.numerics.label_tables import sparse_labels
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.wording import counted


@dataclass(frozen=True)
class ExpectedLabels:
    """A model's labels, and how its training file held them and its groups. Options outrank all of it."""

    names: tuple[str, ...]
    columns: tuple[str, ...] = ()
    tag_separator: str | None = None
    blank_labels: str | None = None
    group: str | None = None

    @property
    def tag_columns(self) -> tuple[str, ...]:
        return () if set(self.names) <= set(self.columns) else self.columns


def is_table_file(source: str | Path) -> bool:
    """Tell whether this is a file of named columns, and no benchmark, folder or file of arrays."""
    if isinstance(source, str) and "." not in source and (find_entry(source) or not Path(source).exists()):
        return False
    path = user_path(source)
    return not path.is_dir() and isinstance(find_format(path), TableFormat)


def read_labelled_table(
    source: Any, encoder: RowEncoder, given: ReadOptions, expected: ExpectedLabels
) -> MultiLabelData:
    """Read a file of named columns or a DataFrame. `given` holds the user's own options."""
    options = replace(encoder.options, train_labels=None, min_label_count=None, ignore=())
    options = replace(
        options,
        labels=options.labels or expected.tag_columns or None,
        group=options.group or expected.group,
        blank_labels=options.blank_labels or expected.blank_labels,
    )
    if isinstance(source, str | Path):
        path = user_path(source)
        with reading(path):
            found = find_format(path)
            assert isinstance(found, TableFormat)
            if found is FASTTEXT:
                options = replace(options, labels=given.labels or FASTTEXT.defaults["labels"])
            table = found.read_table(
                path, _with_hierarchies(options) if format_of(path) == ".arff" else options
            )
    else:
        table = frame_table(source, Path("DataFrame"), options)
    require_columns([*options.text, *(column.name for column in encoder.columns)], table.names, table.path)
    # The model's id and groups may be absent, unlike those that the user names.
    for key in ("id", "group"):
        if getattr(given, key) is None and table.find(getattr(options, key)) is None:
            options = replace(options, **{key: None})  # type: ignore[arg-type]
    if given.labels is None:
        options = replace(options, labels=_label_columns(table, options, expected))
    separator = options.tag_separator or _separator(table, options, expected)
    options = replace(options, tag_separator=separator)
    data = multilabel_data(table, read_beside(options.labels, options, table), options=options)
    # A note that doubts the separator is of no use here: the model's labels show whether it was right.
    notes = tuple(note for note in data.notes if "--tag-separator" not in note)
    copies = None if options.duplicates == "split" else find_copies(data)
    return replace(data, name=table.path.name, notes=notes, copies=copies)


def with_features(data: MultiLabelData, blocks: Iterable[NewRows], encoder: RowEncoder) -> MultiLabelData:
    """Give a data set the features that `encoder` has read from the same rows."""
    read = list(blocks)
    X = stack([rows.X for rows in read], axis=0, dense=isinstance(read[0].X, np.ndarray))
    if X.shape[0] != data.n_rows:
        raise InputError(
            f"There are {X.shape[0]} rows, but labels for {data.n_rows}. Give a row for each row."
        )
    texts = tuple(tuple(chain(*column)) for column in zip(*(rows.texts for rows in read), strict=True))
    names = encoder.options.text if texts else ()
    return replace(data, X=X, texts=texts, text_names=names, notes=(*data.notes, *encoder.warnings))


def under_labels(data: MultiLabelData, names: tuple[str, ...]) -> MultiLabelData:
    """Give the data set a column of Y for each of a model's labels, and no other.

    A tag that no row has is not set. A label whose 0/1 column is absent is unknown.
    """
    positions = find_names(names, data.label_names)
    numbered = tuple(f"label{number + 1}" for number in range(len(names)))
    if (
        set(positions) == {None}
        and len(names) == len(data.label_names)
        and numbered in (names, data.label_names)
    ):
        positions = list(range(len(names)))  # a matrix has no names, so the order counts
    if set(positions) == {None}:
        raise InputError(
            f"{data.name} has the labels {listed(data.label_names, 4)}, but the model has "
            f"{listed(names, 4)}. Check --labels and --tag-separator."
        )
    is_present = np.array([at is not None for at in positions])
    taken, notes = [at or 0 for at in positions], list(data.notes)
    observed = None
    if data.observed is not None or not (data.has_tags or is_present.all()):
        limits.CELLS.check(data.n_rows * len(names), f"{data.name}, whose labels are only partly known")
        known = np.ones(data.Y.shape, bool) if data.observed is None else data.observed
        observed = known[:, taken]
        observed[:, ~is_present] = known.all(axis=1, keepdims=True) & data.has_tags
    if not (data.has_tags or is_present.all()):
        absent = [name for name, at in zip(names, positions, strict=True) if at is None]
        notes.append(f"it has no column for {listed(absent, 5)}, which therefore cannot be scored.")
    counts = data.Y.sum(axis=0)
    if others := sorted(set(np.flatnonzero(counts).tolist()).difference(positions)):
        lacking = listed([data.label_names[at] for at in others], 5)
        notes.append(
            f"the model lacks {counted(len(others), 'label')} ({lacking}), with {counts[others].sum()} of "
            f"the {counts.sum()} true labels here. The figures leave those out."
        )
    return replace(
        data,
        Y=sparse_labels(data.Y)[:, taken] * is_present,
        observed=None if observed is None or observed.all() else observed,
        label_names=names,
        train_Y=None,
        train_observed=None,
        notes=tuple(notes),
    )


def _with_hierarchies(options: ReadOptions) -> ReadOptions:
    """Name the model's columns in place of its schema, with which ARFF's reader skips label hierarchies."""
    return replace(options, schema=None, number=tuple(column.name for column in options.schema or ()))


def _label_columns(table: Table, options: ReadOptions, expected: ExpectedLabels) -> tuple[str, ...]:
    """Find the training file's columns of tags, a 0/1 column for each label, or one that holds its tags."""
    used = find_names(
        [*options.names("text", "id", "group"), *(c.name for c in options.schema or ())], table.names
    )
    for wanted in (options.names("labels"), expected.names):
        if found := [at for at in find_names(wanted, table.names) if at is not None and at not in used]:
            return tuple(table.columns[at].name for at in found)
    others = [at for at in range(len(table.columns)) if at not in used and table.columns[at].values]
    tagged = [at for at in others if _fitting_separator(table.distinct(at)[0], expected.names)]
    if len(tagged) == 1:
        return (table.columns[tagged[0]].name,)
    wanted = expected.tag_columns or expected.names
    raise InputError(
        f"{table.path} has no true labels to score against: it lacks a column {shown(wanted[0])}. "
        "Name their column or file with --labels."
    )


def _separator(table: Table, options: ReadOptions, expected: ExpectedLabels) -> str | None:
    """Settle the separator by the model's labels, since a short file may leave it in doubt."""
    columns = options.names("labels")
    if len(columns) != 1 or columns[0] in expected.names or (at := table.find(columns[0])) is None:
        return None
    return _fitting_separator(table.distinct(at)[0], expected.names) or expected.tag_separator


def _fitting_separator(cells: Sequence[str], names: Sequence[str]) -> str | None:
    """Find a usual separator that splits all these cells into known labels."""
    known, filled = set(names), [cell for cell in cells if not is_missing(cell)]
    for mark in (";", ",", "|", " ") if filled else ():
        if all(piece.strip() in known for cell in filled for piece in cell.split(mark)):
            return mark
    return None

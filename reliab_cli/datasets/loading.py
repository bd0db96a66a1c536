"""From a catalogue name or a path to a data set."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from scipy import sparse

from reliab_cli.arrays import Matrix
from reliab_cli.datasets.catalogue.benchmarks import load_benchmark
from reliab_cli.datasets.catalogue.entries import Entry, NotAvailable, catalogue, find_entry
from reliab_cli.datasets.files import reading, user_path
from reliab_cli.datasets.labels import parse_labels, parse_names, set_name
from reliab_cli.datasets.model import Column, Dataset, MultiLabelData
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.formats import ArrayFormat, find_format
from reliab_cli.datasets.table import align, encode, require_columns, stack
from reliab_cli.datasets.user_files import load_files, read_table
from reliab_cli.errors import InputError, suggestion

__all__ = ["NotAvailable", "data_folder", "dataset_name", "load_dataset", "load_features"]

Source: TypeAlias = str | Path | Sequence[str | Path]

_TASKS = {"multilabel": "multi-label", "multiview": "multi-view"}


def load_dataset(
    source: Source,
    *,
    task: str | None = None,
    name: str | None = None,
    labels: str | Path | int | Sequence[str] | None = None,
    test: str | Path | None = None,
    encoding: str | None = None,
    data_dir: str | Path | None = None,
    orientation: str | None = None,
    train_labels: str | Path | int | Sequence[str] | None = None,
    tag_separator: str | None = None,
    min_label_count: int | None = None,
    id: str | None = None,
    ignore: str | Sequence[str] | None = None,
    group: str | None = None,
    text: str | Sequence[str] | None = None,
    features: str | Sequence[str] | None = None,
) -> Dataset:
    """Read a benchmark or the user's files. Warnings are not printed, but left in the result's `notes`.

    source: a catalogue name (a str), a file, or a folder or list of CSV files with one view each.
    task: "multilabel" or "multiview". By default the data decides, and one ARFF or CSV file is multi-label.
    labels: an XML file, a count as in MEKA's -C, or column names. For multi-view data, the column,
        variable or file that holds the classes.
    test: the test part of a train/test pair. Its rows follow those of `source`.
    data_dir: a folder of benchmark files; by default $RELIAB_DATA.
    orientation: "rows" or "columns": where the samples of a .mat file are, if its shapes do not tell.

    A benchmark's definition is fixed, so `labels`, `encoding` and `orientation` apply to files only.
    """
    if task not in (None, *_TASKS):
        raise InputError(f"The task cannot be {task!r}. {suggestion(str(task), _TASKS)}")
    found = _resolve(source)
    if isinstance(found, Entry):
        if task not in (None, found.task):
            raise InputError(f"{found.name} is {_TASKS[found.task]} data, but {_TASKS[task]} data is needed.")
        if test is not None:
            raise InputError(f"{found.name} is a benchmark of the catalogue, which takes no test file.")
        data = load_benchmark(found, data_folder(data_dir))
        if labels is not None:
            note = "a benchmark's labels are fixed, so those given are ignored. Give a file by its path."
            data = replace(data, notes=(*data.notes, note))
    else:
        with reading(found[0]):
            data = load_files(
                found,
                task=task,
                labels=parse_labels(labels),
                test=None if test is None else user_path(test),
                encoding=encoding,
                orientation=_checked_orientation(orientation),
                train_labels=parse_labels(train_labels),
                tag_separator=tag_separator,
                min_label_count=min_label_count,
                id=id,
                ignore=parse_names(ignore),
                group=group,
                text=parse_names(text),
                features=parse_names(features),
            )
    return replace(data, name=name or dataset_name(source))


def dataset_name(source: Source) -> str:
    """The name that `load_dataset` gives when it is told none."""
    found = _resolve(source)
    if isinstance(found, Entry):
        return found.name
    if len(found) == 1 and not found[0].is_dir():
        return set_name(found[0])
    return (found[0] if len(found) == 1 else found[0].parent).resolve().name or "views"


def load_features(
    source: str | Path,
    columns: Sequence[Column],
    *,
    encoding: str | None = None,
    data_dir: str | Path | None = None,
    orientation: str | None = None,
) -> Matrix:
    """The rows of a file, labelled or not, encoded by `MultiLabelData.columns` of the training data.

    Columns are matched by name and others are ignored. A .mat file has no names, so there the order counts.
    """
    found = _resolve(source)
    if isinstance(found, Entry):
        data = load_dataset(source, task="multilabel", data_dir=data_dir)
        assert isinstance(data, MultiLabelData)
        return _benchmark_features(data, columns)
    path = found[0]
    with reading(path):
        if isinstance(arrays := find_format(path), ArrayFormat):
            if any(len(column.encoded_names) > 1 for column in columns):
                raise InputError(f"{path} cannot hold the training data's nominal values. Use ARFF or CSV.")
            options = ReadOptions(encoding=encoding, orientation=_checked_orientation(orientation))
            return arrays.read_features(path, options, len(columns))
        table = read_table(path, encoding, columns)
        return encode(align(table, columns))


def data_folder(data_dir: str | Path | None) -> Path | None:
    folder = data_dir or os.environ.get("RELIAB_DATA")
    return user_path(folder) if folder else None


def _benchmark_features(data: MultiLabelData, columns: Sequence[Column]) -> Matrix:
    """A benchmark is already encoded, so its columns must also be of the training data's kind."""
    present = [column.name for column in data.columns]
    for column, position in zip(columns, require_columns(columns, present, Path(data.name)), strict=True):
        if (data.columns[position].values or ("0", "1")) != (column.values or ("0", "1")):
            raise InputError(f"{data.name}: {column.name!r} has other values than in the training data.")
    encoded = [Column(name) for column in columns for name in column.encoded_names]
    positions = require_columns(encoded, data.feature_names, Path(data.name))
    return stack([data.X[:, positions]], axis=0, dense=not sparse.issparse(data.X))


def _checked_orientation(orientation: str | None) -> str | None:
    if orientation is not None and orientation.lower() not in {"rows", "columns"}:
        raise InputError(f"The orientation is {orientation!r}, but it must be 'rows' or 'columns'.")
    return orientation and orientation.lower()


def _resolve(source: Source) -> Entry | list[Path]:
    """A catalogue name outranks a file or folder of that name, which ./NAME still reaches."""
    sources = [source] if isinstance(source, str | Path) else list(source)
    if not sources:
        raise InputError("No data was given. Name a benchmark or a file.")
    if len(sources) == 1 and isinstance(word := sources[0], str):
        if entry := find_entry(word):
            return entry
        if re.fullmatch(r"[\w -]{0,100}", word) and not (word and Path(word).exists()):
            raise InputError(
                f"{word!r} is neither a file nor a benchmark of `reliab data list`. "
                + suggestion(word, catalogue())
            )
    return [user_path(path) for path in sources]

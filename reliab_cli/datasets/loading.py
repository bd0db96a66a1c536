"""From a catalogue name, a path or a DataFrame to a data set."""

import os
import re
import sys
from collections.abc import Iterator, Sequence, Set, ValuesView
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np

from reliab_cli.datasets.assembly.new_rows import NewRows, RowEncoder
from reliab_cli.datasets.catalogue.benchmarks import load_benchmark
from reliab_cli.datasets.catalogue.entries import Entry, NotAvailable, catalogue, find_entry
from reliab_cli.datasets.files import reading, set_name, user_path
from reliab_cli.datasets.labels import without_rare_labels
from reliab_cli.datasets.model import Column, Dataset, MultiLabelData
from reliab_cli.datasets.options import ReadOptions, parse_names
from reliab_cli.datasets.readers.formats import ArrayFormat, find_format
from reliab_cli.datasets.table import stack
from reliab_cli.datasets.user_files import load_files, parse_labels
from reliab_cli.utils.arrays import Matrix
from reliab_cli.utils.errors import InputError, suggestion

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["NotAvailable", "data_folder", "dataset_name", "load_dataset", "load_features", "read_new_rows"]

Source: TypeAlias = str | Path | Sequence[str | Path]
GivenLabels: TypeAlias = "str | Path | int | Sequence[str] | pd.DataFrame | pd.Series | Matrix | None"

_TASKS = {"multilabel": "multi-label", "multiview": "multi-view", "importance": "label distribution"}
_FIXED_IN_BENCHMARKS = ("train_labels", "tag_separator", "id", "ignore", "group", "text", "features")


def load_dataset(
    source: "Source | pd.DataFrame | Matrix",
    *,
    task: str | None = None,
    name: str | None = None,
    labels: GivenLabels = None,
    test: "str | Path | pd.DataFrame | None" = None,
    encoding: str | None = None,
    data_dir: str | Path | None = None,
    orientation: str | None = None,
    train_labels: GivenLabels = None,
    tag_separator: str | None = None,
    min_label_count: int | None = None,
    id: str | None = None,
    ignore: str | Sequence[str] | None = None,
    group: str | None = None,
    text: str | Sequence[str] | None = None,
    features: str | Sequence[str] | None = None,
) -> Dataset:
    """Read a benchmark, your files or a DataFrame.

    Warnings are not printed, but left in the result's `notes`. A benchmark's definition is fixed, so of the
    options for reading only `min_label_count` applies to it.

    Parameters
    ----------
    source : str, path, DataFrame, matrix, or a list of them
        A catalogue name (a str), a file, or a table in memory. A list or a folder has one view in each entry.
    task : {"multilabel", "multiview", "importance"}, optional
        By default the data decides, and a single table is multi-label. With "importance", `labels` are true
        degrees whose rows sum to 1. The result adds them as `T`. `Y` is `train_labels`, or cut from `T`.
    name : str, optional
        What tables call the data set. By default, the name of the benchmark or the file.
    labels : str, path, int or list of str, optional
        The 0/1 columns, by name or by count (3: the first three; -3: the last three), one column of tags, a
        file with a table of labels, or a MULAN XML file. For multi-view data, the column, variable or file
        that holds the classes. Beside a `source` in memory, also a DataFrame, a Series or a matrix.
    test : path or DataFrame, optional
        The test part of a train/test pair. Its rows follow those of `source`.
    encoding : str, default="utf-8"
        That of text files.
    data_dir : path, optional
        A folder of benchmark files. By default, ``$RELIAB_DATA``.
    orientation : {"rows", "columns"}, optional
        Where the samples of a .mat or .npz file are, if its shapes do not tell.
    train_labels : str, path, int or list of str, optional
        Labels to train on, such as candidates, in any form of `labels`. Scores are against `labels`.
    tag_separator : str, optional
        What stands between two tags, where the cells leave a doubt.
    min_label_count : int, optional
        Leave out the labels that fewer rows have.
    id : str, optional
        The column that names the rows. It is no feature, and comes first in predictions.
    ignore : str or list of str, optional
        Columns that are not features. One str has commas between the names.
    group : str, optional
        A column that is no feature. Rows that share its value are never split between training and test.
    text : str or list of str, optional
        Columns of free text. Their TF-IDF is learnt from the training rows of each split or model.
    features : str or list of str, optional
        The variables of a .mat or .npz file that hold the features or the views.

    Returns
    -------
    MultiLabelData or MultiViewData
        Both have `name`, `X` (float64, dense or CSR, with NaN for a missing value), `feature_names`, `ids`
        and `notes`. Multi-label data adds `Y` (bool), `label_names`, `n_train`, `groups`, `train_Y` and
        `texts`, which `X` does not include. Multi-view data adds `view_sizes`, `view_names`, `classes` and
        `class_names`.

    Raises
    ------
    InputError
        If the data cannot be read. The message names the place, the cause and the remedy.

    Examples
    --------
    >>> from reliab_cli import load_dataset
    >>> data = load_dataset("emotions")
    >>> data.X.shape, data.Y.shape
    ((593, 72), (593, 6))

    >>> import pandas as pd
    >>> ponds = pd.DataFrame({"pond": ["a", "b"], "depth": [1.5, 0.4], "seen": ["newt;frog", "frog"]})
    >>> data = load_dataset(ponds, labels="seen", id="pond")
    >>> data.feature_names, data.label_names, data.Y.tolist()
    (('depth',), ('frog', 'newt'), [[True, True], [True, False]])
    """
    options = read_options(
        task=task,
        encoding=encoding,
        orientation=orientation,
        tag_separator=tag_separator,
        min_label_count=min_label_count,
        id=id,
        ignore=ignore,
        group=group,
        text=text,
        features=features,
    )
    data: Dataset
    if isinstance(source, Iterator | Set | ValuesView):
        source = list(source)
    if not _is_location(source):
        from reliab_cli.datasets.assembly.in_memory import memory_dataset  # brings pandas

        data, name = memory_dataset(source, options, labels, train_labels, test), name or "data"
    else:
        if not isinstance(test, str | os.PathLike | None) or any(
            getattr(given, "ndim", 0) > 1 for given in (labels, train_labels)
        ):
            raise InputError("Beside a file, the labels and the test part must be in files too.")
        options = replace(
            options,
            labels=parse_labels(labels),
            train_labels=parse_labels(train_labels),
            test=None if test is None else user_path(test),
        )
        found = _resolve(source)
        if task == "importance" or (getattr(found, "task", None) == "importance" and task != "multiview"):
            from reliab_cli.datasets.distributions import load_distributions  # which builds on this module

            graded = load_distributions(source, name=name, data_dir=data_dir, **vars(options))
            return graded.without_degrees() if task == "multilabel" else graded
        if isinstance(found, Entry):
            data = _load_entry(found, options, data_dir)
        else:
            with reading(found[0]):
                data = load_files(found, options)
        name = name or dataset_name(source)
    if isinstance(data, MultiLabelData):
        data = without_rare_labels(data, options.min_label_count)
    return replace(data, name=name)


def read_options(**given: Any) -> ReadOptions:
    """The arguments of `load_dataset`, checked and in one form."""
    given |= {key: parse_names(given.get(key)) for key in ("ignore", "text", "features")}
    given |= {key: parse_labels(given.get(key)) for key in ("labels", "train_labels")}
    options = ReadOptions(**given)
    if options.task not in (None, *_TASKS):
        raise InputError(f"The task cannot be {options.task!r}. {suggestion(str(options.task), _TASKS)}")
    if options.orientation is not None and options.orientation.lower() not in {"rows", "columns"}:
        raise InputError(f"The orientation is {options.orientation!r}, but it must be 'rows' or 'columns'.")
    if not isinstance(least := options.min_label_count or 0, int | np.integer) or least < 0:
        raise InputError(f"--min-label-count is {least!r}, but it must be a whole number of rows.")
    for key in ("id", "group", "tag_separator"):
        if (value := given.get(key)) is not None and not (isinstance(value, str) and value):
            what = "the text between two tags" if key == "tag_separator" else "the name of one column"
            raise InputError(f"--{key.replace('_', '-')} is {value!r}, but it must be {what}.")
    return replace(options, orientation=options.orientation and options.orientation.lower())


def _is_location(source: object) -> TypeGuard[Source]:
    sources = source if isinstance(source, list | tuple) else [source]
    return all(isinstance(item, str | os.PathLike) for item in sources)


def _load_entry(entry: Entry, options: ReadOptions, data_dir: str | Path | None) -> Dataset:
    if entry.task in _TASKS and options.task not in (None, entry.task):
        needed = _TASKS[options.task or ""]
        raise InputError(f"{entry.name} is {_TASKS[entry.task]} data, but {needed} data is needed.")
    if options.test is not None:
        raise InputError(f"{entry.name} is a benchmark of the catalogue, which takes no test file.")
    data, notes = load_benchmark(entry, data_folder(data_dir)), []
    if options.labels is not None:
        notes.append("a benchmark's labels are fixed, so those given are ignored. Give a file by its path.")
    if given := [f"--{key.replace('_', '-')}" for key in _FIXED_IN_BENCHMARKS if getattr(options, key)]:
        notes.append(f"a benchmark is fixed, so it ignores {', '.join(given)}. Give a file by its path.")
    return replace(data, notes=(*data.notes, *notes))


def dataset_name(source: Source) -> str:
    """The name that `load_dataset` gives when it is told none."""
    found = _resolve(source)
    if isinstance(found, Entry):
        return found.name
    if len(found) == 1 and not found[0].is_dir():
        return set_name(found[0])
    return (found[0] if len(found) == 1 else found[0].parent).resolve().name or "views"


def read_new_rows(
    source: str | Path, encoder: RowEncoder, data_dir: str | Path | None = None
) -> Iterator[NewRows]:
    """The rows of a file, labelled or not, a block at a time.

    Columns are matched by name and others are ignored. Where a format has no names, the order counts.
    """
    found = _resolve(source)
    if isinstance(found, Entry):
        data = load_dataset(source, task="multilabel", data_dir=data_dir)
        assert isinstance(data, MultiLabelData)
        yield from encoder.from_benchmark(data)
        return
    path, options, columns = found[0], encoder.options, encoder.columns
    with reading(path):
        if not isinstance(known := find_format(path), ArrayFormat):
            yield from encoder.from_tables(known.read_blocks(path, options, encoder.wanted, encoder.size))
        elif options.text or any(len(column.encoded_names) > 1 for column in columns):
            raise InputError(f"{path} cannot hold the training data's nominal values or text. Use CSV.")
        else:
            yield from encoder.from_matrix(known.read_features(path, options, columns), path)


def load_features(source: str | Path, columns: Sequence[Column], **options: Any) -> Matrix:
    """All of a file's rows in one matrix, encoded by `MultiLabelData.columns` of the training data."""
    blocks = [
        rows.X for rows in read_new_rows(source, RowEncoder(columns, read_options(**options), sys.maxsize))
    ]
    return stack(blocks, axis=0, dense=isinstance(blocks[0], np.ndarray))


def data_folder(data_dir: str | Path | None) -> Path | None:
    folder = data_dir or os.environ.get("RELIAB_DATA")
    return user_path(folder) if folder else None


def _resolve(source: Any) -> Entry | list[Path]:
    """A catalogue name outranks a file or folder of that name, which ./NAME still reaches."""
    sources = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not sources:
        raise InputError("No data was given. Name a benchmark or a file.")
    # No benchmark has a dot in its name, and reading the catalogue takes as long as a small file does.
    if len(sources) == 1 and isinstance(word := sources[0], str) and "." not in word:
        if entry := find_entry(word):
            return entry
        if re.fullmatch(r"[\w -]{0,100}", word) and not (word and Path(word).exists()):
            raise InputError(
                f"{word!r} is neither a file nor a benchmark of `reliab data list`. "
                + suggestion(word, catalogue())
            )
    return [user_path(path) for path in sources]

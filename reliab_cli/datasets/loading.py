"""Load a data set, or the rows to predict, from a catalogue name, a path or a DataFrame."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

from reliab_cli.datasets.catalogue.benchmarks import load_benchmark
from reliab_cli.datasets.catalogue.entries import Entry, catalogue, find_entry
from reliab_cli.datasets.checks import refuse_label_copies, refuse_repeated_ids
from reliab_cli.datasets.copies import find_copies
from reliab_cli.datasets.dataset import Dataset, DistributionData, MultiLabelData
from reliab_cli.datasets.encoding import NewRows, RowEncoder
from reliab_cli.datasets.files import reading, set_name, user_path
from reliab_cli.datasets.multilabel_tables import without_rare_labels
from reliab_cli.datasets.options import OPTION_NAMES, ReadOptions, flag
from reliab_cli.datasets.pretrained import find_encoder
from reliab_cli.datasets.user_files import load_files, parse_labels, read_file_rows, read_view_rows
from reliab_cli.datasets.views import with_views
from reliab_cli.utils.arrays import Matrix
from reliab_cli.utils.errors import InputError, suggestion

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = str | Path | Sequence[str | Path]
GivenLabels: TypeAlias = "str | Path | int | Sequence[str] | pd.DataFrame | pd.Series | Matrix | None"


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
    encoder: str | Path | None = None,
    features: str | Sequence[str] | None = None,
    views: str | Sequence[int] | Mapping[str, int] | None = None,
    category: str | Sequence[str] | None = None,
    number: str | Sequence[str] | None = None,
    date: str | Sequence[str] | None = None,
    blank_labels: str | None = None,
    duplicates: str | None = None,
) -> Dataset:
    """Read a benchmark, your files or a DataFrame.

    Warnings are not printed, but left in the result's `notes`. A benchmark's definition is fixed, so of the
    options for reading only `min_label_count` and `views` apply to it.

    Parameters
    ----------
    source : str, path, DataFrame, matrix, or a list of them
        A catalogue name (a str), a file, or a table in memory. A list or a folder has one view in each entry.
    task : {"multilabel", "multiview", "importance"}, optional
        By default the data decides, and a single table is multi-label. With "importance", `labels` are true
        degrees whose rows sum to 1. The result adds them as `T`. `Y` is `train_labels`, or derived from `T`.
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
        What stands between two tags, where the cells are ambiguous.
    min_label_count : int, optional
        Leave out the labels that fewer rows have.
    id : str, optional
        The column that names the rows. It is no feature, and comes first in predictions. Rows that share
        an id are a group.
    ignore : str or list of str, optional
        Columns that are not features. One str has commas between the names.
    group : str, optional
        A column that is no feature. Rows that share its value are never split between training and test.
    text : str or list of str, optional
        Columns of free text. Their features are learnt from the training rows of each split or model.
    encoder : str or path, optional
        A sentence-transformers model, by its Hub name or its folder, that also embeds each column of text.
        It needs the extra ``text``, and is downloaded if this machine lacks it.
    features : str or list of str, optional
        The variables of a .mat or .npz file that hold the features or the views.
    views : str, list of int or dict, optional
        Divide the feature columns, in their order, into views of these widths: ``[64, 8]``, or by name
        ``{"timbre": 64, "rhythm": 8}``.
    category, number, date : str or list of str, optional
        Columns that are features of this type, whatever their cells look like. Of a number or a date, a cell
        that is none counts as missing.
    blank_labels : {"no", "unknown"}, optional
        What an empty label cell means, where the table leaves it open.
    duplicates : {"together", "split"}, default="together"
        Whether copies of a row stay on one side of every split.

    Returns
    -------
    MultiLabelData or MultiViewData
        Both have `name`, `X` (float64, dense or CSR, with NaN for a missing value), `feature_names`, `ids`
        and `notes`. Multi-label data adds `Y` (bool), `label_names`, `n_train`, `groups`, `train_Y`,
        `observed` (which labels are known; None if all are) and `texts`, which `X` does not include.
        Multi-view data adds `classes` and `class_names`. Both have `view_sizes` and `view_names`, which are
        empty for multi-label data without views.

    Raises
    ------
    InputError
        If the data cannot be read, or a column of a table copies a label. The message names the place, the
        cause and the remedy.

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
    given = {key: value for key, value in locals().items() if key in ("task", "test", *OPTION_NAMES)}
    data = read_dataset(source, name=name, data_dir=data_dir, **given)
    if type(data) is MultiLabelData:
        set_types = ReadOptions.checked(category=category, number=number)
        refuse_label_copies(data, set_types)
        refuse_repeated_ids(data, set_types)
    return data


def read_dataset(
    source: Any, *, name: str | None = None, data_dir: str | Path | None = None, **given: Any
) -> Dataset:
    """Read data as `load_dataset` does, even if it is not fit to train on."""
    labels, train_labels, test = (given.pop(key, None) for key in ("labels", "train_labels", "test"))
    options, found = ReadOptions.checked(**given), None
    if isinstance(source, Iterator | Set | ValuesView):
        source = list(source)
    if not _is_location(source):
        from reliab_cli.datasets.in_memory import memory_dataset  # brings pandas

        data, name = memory_dataset(source, options, labels, train_labels, test), name or "data"
    else:
        if not isinstance(test, str | os.PathLike | None) or any(
            getattr(each, "ndim", 0) > 1 for each in (labels, train_labels)
        ):
            raise InputError("Beside a file, the labels and the test part must be in files too.")
        options = replace(
            options,
            labels=parse_labels(labels),
            train_labels=parse_labels(train_labels),
            test=None if test is None else user_path(test),
        )
        found, name = _resolve(source), name or dataset_name(source)
        if isinstance(found, Entry):
            data = _load_entry(found, options, data_dir)
        else:
            with reading(found[0]):
                data = load_files(found, options)
    if type(data) is MultiLabelData:
        data = without_rare_labels(data, options.min_label_count)
        if isinstance(found, Entry):
            data = replace(data, is_benchmark=True)
        elif options.duplicates != "split":
            data = replace(data, copies=find_copies(data))
    if options.encoder and not isinstance(found, Entry):
        if not (isinstance(data, MultiLabelData) and data.texts):
            raise InputError(f"{name} has no column of text for --encoder to embed. Name one with --text.")
        data = replace(data, encoder=find_encoder(options.encoder))
    data = replace(data, name=name)
    return with_views(data, options.views) if options.views else data


def read_options(**given: Any) -> ReadOptions:
    """Check the arguments of `load_dataset` for data in files, and bring them into one form."""
    return ReadOptions.checked(
        **given | {key: parse_labels(given.get(key)) for key in ("labels", "train_labels")}
    )


def _is_location(source: object) -> TypeGuard[Source]:
    sources = source if isinstance(source, list | tuple) else [source]
    return all(isinstance(item, str | os.PathLike) for item in sources)


def _load_entry(entry: Entry, options: ReadOptions, data_dir: str | Path | None) -> Dataset:
    kind = options.kind or entry.kind
    if kind is DistributionData and entry.kind is not kind:
        raise InputError(
            f"{entry.name} has no true label distributions. 'reliab data list --task importance' shows "
            "the sets that have, and 'reliab importance' writes degrees for any multi-label data."
        )
    if not issubclass(entry.kind, kind):
        raise InputError(f"{entry.name} is {entry.kind.title} data, but {kind.title} data is needed.")
    if options.test is not None:
        raise InputError(f"{entry.name} is a benchmark of the catalogue, which takes no test file.")
    data = load_benchmark(entry, data_folder(data_dir))
    used = ("encoding", "orientation", "views", *["min_label_count"] * (kind is MultiLabelData))
    if given := [flag(key) for key in OPTION_NAMES if key not in used and getattr(options, key)]:
        note = f"a benchmark is fixed, so it ignores {', '.join(given)}. Give a file by its path."
        data = replace(data, notes=(*data.notes, note))
    return data.without_degrees() if isinstance(data, DistributionData) and kind is MultiLabelData else data


def dataset_name(source: Source) -> str:
    """Return the name that `load_dataset` gives when it is told none."""
    found = _resolve(source)
    if isinstance(found, Entry):
        return found.name
    if len(found) == 1 and not found[0].is_dir():
        return set_name(found[0])
    return (found[0] if len(found) == 1 else found[0].parent).resolve().name or "views"


def read_new_rows(
    source: Source, encoder: RowEncoder, data_dir: str | Path | None = None
) -> Iterator[NewRows]:
    """Read the rows to predict, a block at a time. Columns are matched by name, and others are ignored."""
    found = _resolve(source)
    if isinstance(found, Entry):
        data = load_dataset(source, task=MultiLabelData.task, data_dir=data_dir)
        assert isinstance(data, MultiLabelData)
        yield from encoder.from_benchmark(data)
    else:
        with reading(found[0]):
            if len(found) > 1 or found[0].is_dir():
                yield from read_view_rows(found, encoder)
            else:
                yield from read_file_rows(found[0], encoder)


def data_folder(data_dir: str | Path | None) -> Path | None:
    folder = data_dir or os.environ.get("RELIAB_DATA")
    return user_path(folder) if folder else None


def _resolve(source: Any) -> Entry | list[Path]:
    """Find the benchmark or the paths. A catalogue name outranks a file, which ./NAME still reaches."""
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

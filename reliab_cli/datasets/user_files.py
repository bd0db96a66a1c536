"""Loading the user's own files: which reader a file needs, and which task it is for."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from reliab_cli.datasets.assembly.label_columns import label_columns, xml_beside
from reliab_cli.datasets.assembly.pairing import possible_lengths
from reliab_cli.datasets.cache import cached
from reliab_cli.datasets.files import format_of, set_name, unpacked_name, user_path
from reliab_cli.datasets.labels import multilabel_data
from reliab_cli.datasets.model import Dataset, MultiLabelData, MultiViewData
from reliab_cli.datasets.options import Labels, ReadOptions, parse_names
from reliab_cli.datasets.readers.formats import (
    FORMATS,
    ArrayFormat,
    TableFormat,
    find_format,
    formats_by_suffix,
)
from reliab_cli.datasets.table import Table
from reliab_cli.datasets.views import views_data
from reliab_cli.utils.errors import InputError

CLASS_FILES = {"classes", "labels"}


def parse_labels(labels: str | Path | int | Iterable[object] | None) -> Labels | None:
    """The value of --labels, or of `labels` in a config."""
    if labels is None or isinstance(labels, Path | int):
        return labels
    if isinstance(labels, str):
        if re.fullmatch(r"\s*[-+]?\d{1,18}\s*", labels):
            return int(labels)
        if format_of(Path(labels)) == ".xml" or formats_by_suffix(Path(labels)):
            return user_path(labels)
    return parse_names(labels)


def read_table(path: Path, options: ReadOptions) -> Table:
    found = find_format(path)
    if not isinstance(found, TableFormat):
        raise InputError(f"{path}: cannot read this kind of file here. Give a {found.title} file by itself.")
    return found.read_table(path, options)


def view_files(folder: Path) -> tuple[list[Path], Path | None]:
    """The views in a folder, by name, and its classes.csv or labels.csv."""
    present = sorted(path for path in folder.glob("[!.]*") if not path.name.startswith("~$"))  # Excel's locks
    # One format at a time, as a folder often keeps the workbook beside the CSV files made from it.
    known = (known for known in FORMATS if isinstance(known, TableFormat))
    tables = [[path for path in present if formats_by_suffix(path) == [each]] for each in known]
    named = (path for paths in tables for path in paths if unpacked_name(path).stem.lower() in CLASS_FILES)
    classes = next(named, None)
    for paths in tables:
        if views := [path for path in paths if path != classes]:
            return views, classes
    raise InputError(f"{folder} is a folder without CSV files to read as views. Give a data file's path.")


def load_files(paths: Sequence[Path], options: ReadOptions | None = None, **changes: Any) -> Dataset:
    options = replace(options or ReadOptions(), **changes)
    if len(paths) == 1 and paths[0].is_dir():
        if options.task == "multilabel":
            raise InputError(f"{paths[0]} is a folder, but multi-label data is a file. Give the file's path.")
        paths, classes = view_files(paths[0])
        labels = classes if options.labels is None else options.labels
        if isinstance(labels, Path):  # under any name, the classes are no view
            paths = [path for path in paths if path.resolve() != labels.resolve()] or paths
        options = replace(options, task="multiview", labels=labels)
    first = paths[0]
    found = find_format(first)
    arrays = found if len(paths) == 1 and isinstance(found, ArrayFormat) else None
    if len(paths) > 1 and options.task == "multilabel":
        raise InputError(f"Multi-label data is one file and perhaps a test file, not {len(paths)} views.")
    if arrays:
        named = ("id", "ignore", "group", "text", "tag_separator")
        options.refuse(named, first, f"a {found.title} file has no named columns")
    else:
        options.refuse(["features"], first, "it names variables. Leave columns out with --ignore")
        if options.labels is None and len(paths) == 1:
            options = replace(options, labels=xml_beside(first))

    def parse() -> Dataset:
        if arrays:
            return arrays.read_dataset(first, options)
        if len(paths) == 1 and options.task != "multiview":
            return _read_multilabel(first, options)
        if options.test is not None:
            raise InputError(f"{options.test}: multi-view data has no test part.")
        return _read_views(paths, replace(options, task="multiview"))

    others = (options.labels, options.train_labels, options.test)
    inputs = [*paths, *(path for path in others if isinstance(path, Path))]
    # The cache would not notice a change in the code of a user's own reader.
    if all(known.built_in for path in inputs for known in (found, *formats_by_suffix(path))):
        return cached(inputs, options, parse, always=False)
    return parse()


def _read_multilabel(path: Path, options: ReadOptions) -> MultiLabelData:
    train = read_table(path, options)
    test = None if options.test is None else read_table(options.test, options)
    labels = read_beside(options.labels, options, train)
    candidates = read_beside(options.train_labels, options, train)
    return multilabel_data(train, labels, test, options=options, train_labels=candidates)


def read_beside(labels: Labels | None, options: ReadOptions, features: Table) -> Labels | Table | None:
    """The table of labels or classes, if `labels` is the path of one, and otherwise `labels`."""
    if isinstance(labels, Path) and formats_by_suffix(labels):
        return _read_row_for_row(labels, options, features)
    return labels


def _read_row_for_row(path: Path, options: ReadOptions, features: Table) -> Table:
    """Where the first row may be a header or not, the length of the features tells."""
    table, lengths = read_table(path, options), possible_lengths(features)

    def fits(table: Table) -> bool:
        own = possible_lengths(table)
        return own.start < lengths.stop and lengths.start < own.stop

    if fits(table) or table.gaps is None or options.test is not None:
        return table
    other = table
    if table.values.shape[0] < lengths.start:
        if len(table.columns) == 1:
            with suppress(InputError):  # a word above numbers is a header after all
                other = read_table(path, replace(options, header=False))
    elif table.names == ["1"] or (table.names == ["1", "2"] and table.values[0].tolist() == [0, 1]):
        # pandas calls one column 0, and two 0 and 1.
        other = table.take_rows(slice(1, None))
    return other if fits(other) else table


def _read_views(paths: Sequence[Path], options: ReadOptions) -> MultiViewData:
    views, labels = [read_table(path, options) for path in paths], options.labels
    classes: Table | int | tuple[str, ...] | None = None
    is_xml = isinstance(labels, Path) and format_of(labels) == ".xml"
    if is_xml or (labels is None and len(views) == 1 and views[0].label_count):
        # A multi-label file as one view: its labels are neither features nor classes.
        views = [view.without(label_columns(view, labels)[0]) for view in views]
    else:
        classes = _read_row_for_row(labels, options, views[0]) if isinstance(labels, Path) else labels
    names = [unpacked_name(path).stem for path in paths]
    if len(set(names)) < len(names):
        names = [f"{name}-{number}" for number, name in enumerate(names, 1)]
    return views_data(set_name(paths[0]), views, names, classes, options)

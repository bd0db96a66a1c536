"""Read the user's own files: find each one's reader, and build the kind of data that is asked for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from reliab_cli.datasets.cache import cached
from reliab_cli.datasets.dataset import Column, Dataset, DistributionData, MultiLabelData, MultiViewData
from reliab_cli.datasets.distributions import distribution_data
from reliab_cli.datasets.encoding import NewRows, RowEncoder
from reliab_cli.datasets.files import format_of, open_lines, set_name, unpacked_name, user_path
from reliab_cli.datasets.labels import label_columns, xml_beside
from reliab_cli.datasets.multilabel_tables import multilabel_data
from reliab_cli.datasets.multilabel_views import are_several_labels, joined_views, multilabel_views
from reliab_cli.datasets.options import COLUMN_OPTIONS, Labels, ReadOptions, parse_names
from reliab_cli.datasets.pairing import read_beside
from reliab_cli.datasets.readers.formats import (
    FASTTEXT,
    FORMATS,
    Format,
    TableFormat,
    VariableFormat,
    find_format,
    formats_by_suffix,
    read_table,
)
from reliab_cli.datasets.table import Table
from reliab_cli.datasets.variables import building
from reliab_cli.datasets.variables.distribution_arrays import degree_tables
from reliab_cli.datasets.views import views_data
from reliab_cli.utils.errors import InputError

CLASS_FILES = {"classes", "labels"}


def parse_labels(labels: str | Path | int | Iterable[object] | None) -> Labels | None:
    """Parse the value of --labels, or of `labels` in a config."""
    if labels is None or isinstance(labels, Path | int):
        return labels
    if isinstance(labels, str):
        if re.fullmatch(r"\s*[-+]?\d{1,18}\s*", labels):
            return int(labels)
        if format_of(Path(labels)) == ".xml" or formats_by_suffix(Path(labels)):
            return user_path(labels)
    return parse_names(labels)


def view_files(folder: Path) -> tuple[list[Path], Path | None]:
    """Find the views in a folder, by name, and its classes.csv or labels.csv."""
    present = sorted(path for path in folder.glob("[!.]*") if not path.name.startswith("~$"))  # Excel's locks
    # One format at a time, as a folder often keeps the workbook beside the CSV files made from it.
    known = (known for known in FORMATS if isinstance(known, TableFormat) and known.start is None)
    tables = [[path for path in present if formats_by_suffix(path) == [each]] for each in known]
    named = (path for paths in tables for path in paths if unpacked_name(path).stem.lower() in CLASS_FILES)
    classes = next(named, None)
    for paths in tables:
        if views := [path for path in paths if path != classes]:
            return views, classes
    raise InputError(f"{folder} is a folder without CSV files to read as views. Give a data file's path.")


def _in_folder(folder: Path, options: ReadOptions) -> tuple[list[Path], ReadOptions]:
    """Find the views in a folder, and give the options its file of classes or labels."""
    paths, classes = view_files(folder)
    labels = classes if options.labels is None else options.labels
    # Under any name, the labels are no view.
    others = {each.resolve() for each in (labels, options.train_labels) if isinstance(each, Path)}
    return [path for path in paths if path.resolve() not in others] or paths, replace(options, labels=labels)


def load_files(paths: Sequence[Path], options: ReadOptions | None = None, **changes: Any) -> Dataset:
    options = replace(options or ReadOptions(), **changes)
    is_folder = len(paths) == 1 and paths[0].is_dir()
    if (is_folder or len(paths) > 1) and (kind := options.kind) is DistributionData:
        given = f"{paths[0]} is a folder" if is_folder else f"{len(paths)} files are given as views"
        raise InputError(f"{given}, but {kind.title} data is read from one file. Give the file's path.")
    if is_folder:
        paths, options = _in_folder(paths[0], options)
        if len(paths) == 1 and not options.task:
            options = replace(options, task=MultiViewData.task)
    first, found = paths[0], find_format(paths[0])
    if isinstance(found, TableFormat):
        options.refuse(["features"], first, "it names variables. Leave columns out with --ignore")
        options = replace(
            options, **{k: value for k, value in found.defaults.items() if not getattr(options, k)}
        )
        if options.labels is None and len(paths) == 1:
            options = replace(options, labels=xml_beside(first))
    elif len(paths) == 1:
        named = (*COLUMN_OPTIONS, "tag_separator")
        options.refuse(named, first, f"a {found.title} file has no named columns")
    others = (options.labels, options.train_labels, options.test)
    inputs = [*paths, *(path for path in others if isinstance(path, Path))]
    # The cache would not notice a change in the code of a user's own reader.
    if all(known.built_in for path in inputs for known in (found, *formats_by_suffix(path))):
        return cached(inputs, options, lambda: _parse(paths, found, options), always=False)
    return _parse(paths, found, options)


def read_arrays(path: Path, found: Format, options: ReadOptions) -> Dataset:
    """Read a file that has no named columns."""
    if isinstance(found, VariableFormat):
        if options.kind is not DistributionData:
            return building.read_dataset(path, found, options)
        table, degrees, logical = degree_tables(path, found, options)
        return distribution_data(table, degrees, options.test, options, logical)
    if options.kind is DistributionData:
        raise InputError(f"{path}: a {found.title} file holds no degrees. Use CSV, .mat or .npz.")
    return found.reader("read_dataset")(path, options)


def read_file_rows(path: Path, encoder: RowEncoder) -> Iterator[NewRows]:
    """Read the rows to predict, a block at a time. Where a format has no names, the order counts."""
    options, columns, found = encoder.options, encoder.columns, find_format(path)
    if format_of(path) == ".txt" and options.text == FASTTEXT.defaults["text"] and not columns:
        with open_lines(path, options.encoding, streamed=True) as (lines, _):
            has_header = re.search(r"(^|[,;|\t])\W*text\W*([,;|\t]|$)", next(lines, ""), re.IGNORECASE)
        found = found if has_header else FASTTEXT  # its lines to predict have no labels to know them by
    if isinstance(found, TableFormat):
        return encoder.from_tables(found.read_blocks(path, options, encoder.size))
    if options.text or any(len(column.encoded_names) > 1 and not column.size for column in columns):
        raise InputError(f"{path} cannot hold the training data's categories, dates or text. Use CSV.")
    plain = [Column(name) for column in columns for name in column.encoded_names]
    if isinstance(found, VariableFormat):
        return encoder.from_matrix(building.read_features(path, found, options, plain), path)
    return encoder.from_matrix(found.reader("read_features")(path, options, plain), path)


def read_view_rows(paths: Sequence[Path], encoder: RowEncoder) -> Iterator[NewRows]:
    """Read the rows to predict from a table for each view, or from a folder of them."""
    views = _in_folder(paths[0], encoder.options)[0] if len(paths) == 1 else paths
    table, _ = joined_views([read_table(path, encoder.options) for path in views], encoder.options)
    return encoder.from_tables([table])


def _parse(paths: Sequence[Path], found: Format, options: ReadOptions) -> Dataset:
    if len(paths) == 1 and not isinstance(found, TableFormat):
        return read_arrays(paths[0], found, options)
    if options.kind is MultiViewData or len(paths) > 1:
        return _read_views(paths, options)
    train = read_table(paths[0], options)
    labels, candidates = (
        read_beside(each, options, train) for each in (options.labels, options.train_labels)
    )
    if options.kind is DistributionData:
        return distribution_data(train, labels, options.test, options, candidates)
    test = None if options.test is None else read_table(options.test, options)
    return multilabel_data(train, labels, test, options=options, train_labels=candidates)


def _read_views(paths: Sequence[Path], options: ReadOptions) -> Dataset:
    """Read a table for each view. Unless the task is given, several labels make it multi-label data."""
    names = [unpacked_name(path).stem for path in paths]
    if len(set(names)) < len(names):
        names = [f"{name}-{number}" for number, name in enumerate(names, 1)]
    if options.kind is None:
        given = options.labels
        beside = read_table(given, options) if isinstance(given, Path) and formats_by_suffix(given) else given
        kind = MultiLabelData if are_several_labels(beside, options) else MultiViewData
        options = replace(options, task=kind.task)
    views, labels = [read_table(path, options) for path in paths], options.labels
    if options.kind is MultiLabelData:
        truth, candidates = (read_beside(each, options, views[0]) for each in (labels, options.train_labels))
        return multilabel_views(views, names, truth, candidates, options)
    if options.test is not None:
        raise InputError(f"{options.test}: multi-view data has no test part.")
    classes: Labels | Table | None = None
    is_xml = isinstance(labels, Path) and format_of(labels) == ".xml"
    if is_xml or (labels is None and len(views) == 1 and views[0].label_count):
        # A multi-label file as one view: its labels are neither features nor classes.
        views = [view.without(label_columns(view, labels)[0]) for view in views]
    else:
        classes = read_beside(labels, options, views[0])
    return views_data(set_name(paths[0]), views, names, classes, options)

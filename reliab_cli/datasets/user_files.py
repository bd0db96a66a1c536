"""Loading the user's own files: which reader a file needs, and which task it is for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reliab_cli.datasets.cache import cached
from reliab_cli.datasets.files import format_of, unpacked_name
from reliab_cli.datasets.labels import Labels, label_columns, multilabel_data, set_name, xml_beside
from reliab_cli.datasets.model import Column, Dataset, MultiViewData
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.formats import ArrayFormat, TableFormat, find_format
from reliab_cli.datasets.readers.spreadsheet import read_spreadsheet
from reliab_cli.datasets.table import Table
from reliab_cli.datasets.views import classes_of, multiview_data, split_off_classes
from reliab_cli.errors import InputError

SHEET_FORMATS = {".csv", ".tsv", ".tab", ".txt"}
DATA_FORMATS = SHEET_FORMATS | {".arff", ".mat"}
CLASS_FILES = {"classes", "labels"}


def read_table(path: Path, encoding: str | None = None, wanted: Sequence[Column] | None = None) -> Table:
    """An ARFF or CSV file. With `wanted`, other columns may hold anything."""
    found = find_format(path)
    if not isinstance(found, TableFormat):
        raise InputError(f"{path}: cannot read this kind of file here. Give a {found.title} file by itself.")
    return found.read_table(path, ReadOptions(encoding=encoding), wanted)


def view_files(folder: Path) -> tuple[list[Path], Path | None]:
    """The views in a folder, by name, and its classes.csv or labels.csv."""
    paths = sorted(path for path in folder.glob("[!.]*") if format_of(path) in SHEET_FORMATS - {".txt"})
    classes = next((path for path in paths if unpacked_name(path).stem.lower() in CLASS_FILES), None)
    if not (views := [path for path in paths if path != classes]):
        raise InputError(f"{folder} is a folder without CSV files to read as views. Give a data file's path.")
    return views, classes


def load_files(paths: Sequence[Path], **given: Any) -> Dataset:
    options = ReadOptions(**given)
    task, labels, test, encoding = options.task, options.labels, options.test, options.encoding
    if len(paths) == 1 and paths[0].is_dir():
        if task == "multilabel":
            raise InputError(f"{paths[0]} is a folder, but multi-label data is a file. Give the file's path.")
        paths, classes = view_files(paths[0])
        task, labels = task or "multiview", classes if labels is None else labels
    first = paths[0]
    found = find_format(first)
    arrays = found if len(paths) == 1 and isinstance(found, ArrayFormat) else None
    if len(paths) > 1 and task == "multilabel":
        raise InputError(f"Multi-label data is one file and perhaps a test file, not {len(paths)} views.")
    if labels is None and len(paths) == 1 and not arrays:
        labels = xml_beside(first)

    def parse() -> Dataset:
        if arrays:
            return arrays.read_dataset(first, options)
        if len(paths) == 1 and task != "multiview":
            train = read_table(first, encoding)
            return multilabel_data(train, labels, None if test is None else read_table(test, encoding))
        if test is not None:
            raise InputError(f"{test}: multi-view data has no test part.")
        return _read_views(paths, labels, encoding)

    inputs = [*paths, *(path for path in (labels, test) if isinstance(path, Path))]
    return cached(inputs, (task, labels, options), parse)


def _read_views(paths: Sequence[Path], labels: Labels | None, encoding: str | None) -> MultiViewData:
    views = [read_table(path, encoding) for path in paths]
    classes = None
    is_xml = isinstance(labels, Path) and format_of(labels) == ".xml"
    if is_xml or (labels is None and len(views) == 1 and views[0].label_count):
        # A multi-label file as one view: its labels are neither features nor classes.
        views = [view.without(label_columns(view, labels)[0]) for view in views]
    elif isinstance(labels, Path):
        n = views[0].values.shape[0]
        classes = classes_of(read_spreadsheet(labels, encoding, n_rows=n))
    elif labels is not None:
        views, classes = split_off_classes(views, labels)
    names = [unpacked_name(path).stem for path in paths]
    if len(set(names)) < len(names):
        names = [f"{name}-{number}" for number, name in enumerate(names, 1)]
    return multiview_data(set_name(paths[0]), views, names, classes)

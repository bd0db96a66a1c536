"""Data sets whose rows have true label distributions: the catalogue's, and the user's own."""

import hashlib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from reliab_cli.datasets.assembly.label_columns import label_columns, xml_beside
from reliab_cli.datasets.assembly.pairing import paired
from reliab_cli.datasets.assembly.roles import check_roles, without_roles
from reliab_cli.datasets.assembly.shares import binarise, read_shares, summing_columns
from reliab_cli.datasets.catalogue.benchmarks import fetch
from reliab_cli.datasets.catalogue.entries import Entry, find_entry
from reliab_cli.datasets.files import reading, sha256, user_path
from reliab_cli.datasets.labels import multilabel_data
from reliab_cli.datasets.loading import data_folder, dataset_name, read_options
from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.datasets.options import OPTION_NAMES, Labels, ReadOptions
from reliab_cli.datasets.readers.formats import TableFormat, find_format
from reliab_cli.datasets.table import Table, find_names
from reliab_cli.datasets.user_files import read_beside
from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class DistributionData(MultiLabelData):
    """Multi-label data with the true degrees T (n, q), whose rows sum to 1. Methods see only X and Y."""

    task: ClassVar[str] = "importance"

    T: Floats = field(kw_only=True)

    def without_degrees(self) -> MultiLabelData:
        return MultiLabelData(**_labelled_fields(self))

    def fingerprint(self) -> str:
        """A hash of all that a method or a metric can see."""
        degrees = np.add(self.T, 0.0, dtype="<f8").tobytes()  # adding 0 turns -0.0 into 0.0
        return hashlib.sha256(self.without_degrees().fingerprint().encode() + degrees).hexdigest()


def load_distributions(
    source: Any, *, name: str | None = None, data_dir: str | Path | None = None, **given: Any
) -> DistributionData:
    """A catalogue name or a file, with the arguments of `load_dataset`.

    `labels` says where the degrees are, and `train_labels` where the 0/1 labels are. Without any, these are
    cut from the degrees.
    """
    options, name = read_options(**given | {"task": "multilabel"}), name or dataset_name(source)
    sources = source if isinstance(source, list | tuple) else [source]
    if isinstance(sources[0], str) and (entry := find_entry(sources[0])):
        return replace(_load_entry(entry, options, data_folder(data_dir)), name=name)
    if len(sources) > 1 or (path := user_path(sources[0])).is_dir():
        raise InputError(f"{name}: label distributions are read from one file. Give its path alone.")
    with reading(path):
        return replace(_load_file(path, options), name=name)


def distribution_data(
    table: Table,
    degrees: Labels | Table | None,
    test: Table | Path | None,
    options: ReadOptions,
    train_labels: Labels | Table | None = None,
) -> DistributionData:
    """As `multilabel_data`, but the columns or the table `degrees` hold a distribution for each row."""
    if test is not None:
        raise InputError(f"{table.path}: all rows are scored, so it takes no test part. Join the two.")
    options.refuse(["min_label_count"], table.path, "a distribution needs all its labels")
    check_roles([table], options)
    table, degrees, train_labels = _row_for_row(table, degrees, train_labels, options)
    if isinstance(degrees, Table):
        columns, features = without_roles(degrees, options), table
    else:
        columns = _degree_columns(without_roles(table, options), degrees, options)
        features = table.without([at for at in find_names(columns.names, table.names) if at is not None])
    T, notes = read_shares(columns)
    if isinstance(train_labels, int) and not isinstance(degrees, Table):
        # A count is of the file's columns, the degrees among them.
        plain = without_roles(table, options)
        train_labels = tuple(plain.names[at] for at in label_columns(plain, train_labels)[0])
    if isinstance(train_labels, tuple) and None not in find_names(train_labels[:1], columns.names):
        raise InputError(f"{table.path}: --train-labels must name the 0/1 columns, not those of the degrees.")
    cut = _beside(features, columns, binarise(T))
    data = multilabel_data(features, cut, options=options, train_labels=train_labels)
    Y = data.Y if data.train_Y is None else data.train_Y
    if len(Y) != len(T):
        raise InputError(f"{table.path}: {len(T)} rows have degrees, but {len(Y)} have 0/1 labels.")
    data = replace(data, Y=Y, train_Y=None, notes=tuple(dict.fromkeys([*data.notes, *columns.notes, *notes])))
    return DistributionData(**_labelled_fields(data), T=T)


def _labelled_fields(data: MultiLabelData) -> dict[str, Any]:
    return {each.name: getattr(data, each.name) for each in fields(MultiLabelData)}


def _load_entry(entry: Entry, options: ReadOptions, data_dir: Path | None) -> DistributionData:
    if entry.task != DistributionData.task:
        raise InputError(
            f"{entry.name} has no true degrees to score against. 'reliab data list --task importance' shows "
            "the sets that have, and 'reliab importance' writes degrees for any multi-label data."
        )
    (path,) = fetch(entry, data_dir)
    with reading(path):
        data, notes = _load_file(path, ReadOptions()), []
    if sha256(path) != entry.files[0].sha256:
        notes.append(f"{path.name} is not the catalogue's copy: its checksum differs.")
    if given := [f"--{key.replace('_', '-')}" for key in (*OPTION_NAMES, "test") if getattr(options, key)]:
        notes.append(f"a benchmark is fixed, so it ignores {', '.join(given)}. Give a file by its path.")
    return replace(data, notes=(*data.notes, *notes))


def _load_file(path: Path, options: ReadOptions) -> DistributionData:
    from reliab_cli.datasets.readers.variables.degrees import degree_tables

    found, degrees, logical = find_format(path), options.labels, options.train_labels
    if isinstance(found, TableFormat):
        options.refuse(["features"], path, "it names variables. Leave columns out with --ignore")
        table = found.read_table(path, options)
        beside = [read_beside(each, options, table) for each in (degrees or xml_beside(path), logical)]
        return distribution_data(table, beside[0], options.test, options, beside[1])
    options.refuse(["id", "ignore", "group", "text"], path, f"a {found.title} file has no named columns")
    table, *beside = degree_tables(path, found, options)
    return distribution_data(table, beside[0], options.test, options, beside[1])


def _row_for_row(table: Table, degrees: Any, logical: Any, options: ReadOptions) -> list[Any]:
    """The three as given, with the rows of those that are tables brought into line."""
    given = [table, degrees, logical]
    tables = [each for each in given if isinstance(each, Table)]
    if len(tables) > 1:
        tables = paired(tables, range(1, len(tables)), options.id)
    for other in tables[1:]:
        if other.values.shape[0] != tables[0].values.shape[0]:
            raise InputError(
                f"The labels in {other.path} have {other.values.shape[0]} rows, but the features in "
                f"{table.path} have {tables[0].values.shape[0]}. Give a row for each row."
            )
    return [tables.pop(0) if isinstance(each, Table) else each for each in given]


def _degree_columns(table: Table, named: Labels | None, options: ReadOptions) -> Table:
    if named is None and table.label_count is None:
        count = summing_columns(table)
        raise InputError(
            f"{table.path} does not say which columns hold the degrees. Give --labels (`labels` in a config) "
            "with their names, a count (3: the first three; -3: the last three) or a table of them."
            + (f" The columns of --labels {count} sum to 1." if count else "")
        )
    return table.take(label_columns(table, named, has_text=bool(options.text))[0])


def _beside(features: Table, degrees: Table, Y: Bools) -> Table:
    """The 0/1 labels as a table whose rows lie just as the features' do, so that pairing moves none."""
    return replace(features, columns=degrees.columns, values=Y.astype(np.float64), notes=())

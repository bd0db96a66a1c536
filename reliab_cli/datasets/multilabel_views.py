"""Multi-label data with views: one table for each, which are joined and then read as one table is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from reliab_cli.datasets import limits
from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.files import shown
from reliab_cli.datasets.labels import label_columns
from reliab_cli.datasets.multilabel_tables import multilabel_data
from reliab_cli.datasets.options import Labels, ReadOptions
from reliab_cli.datasets.pairing import paired
from reliab_cli.datasets.schema import without_roles
from reliab_cli.datasets.table import Table, find_names, stack
from reliab_cli.datasets.views import check_equal_rows
from reliab_cli.utils.errors import InputError

_SHARED = ("id", "group", "ignore", "labels", "train_labels")  # options whose columns each view may repeat


def are_several_labels(labels: Labels | Table | None, options: ReadOptions) -> bool:
    """Tell the labels of multi-label data from the one column of classes that multi-view data has."""
    if isinstance(labels, Table):
        return len(without_roles(labels, options).columns) > 1
    if isinstance(labels, int):
        return abs(labels) > 1
    return isinstance(labels, tuple) and len(labels) > 1


def multilabel_views(
    views: Sequence[Table],
    names: Sequence[str],
    labels: Labels | Table | None,
    train_labels: Labels | Table | None,
    options: ReadOptions,
) -> MultiLabelData:
    """Build the data set. A count of label columns refers to the first view or, if negative, to the last."""
    if options.test is not None:
        raise InputError(f"{options.test}: views in several files take no test part. Use cross-validation.")
    labels, train_labels = _named(views, labels), train_labels and _named(views, train_labels)
    options = replace(
        options,
        labels=labels if isinstance(labels, tuple) else None,
        train_labels=train_labels if isinstance(train_labels, tuple) else None,
    )
    table, owners = joined_views(views, options)
    data = multilabel_data(table, labels, options=options, train_labels=train_labels)
    sizes = Counter(owners[column.name] for column in data.columns for _ in column.encoded_names)
    used = {owners[name] for name, kind in data.column_types if kind in ("labels", "text")}.union(sizes)
    if unused := [view for number, view in enumerate(views) if number not in used]:
        raise InputError(
            f"{unused[0].path} has no features: its columns are ids, or ignored. Leave the file out, or set "
            "their type with --number, --category or --text."
        )
    if len(sizes) < 2:
        return data
    return replace(data, view_sizes=tuple(sizes.values()), view_names=tuple(names[view] for view in sizes))


def _named(views: Sequence[Table], labels: Labels | Table | None) -> Labels | Table:
    """Turn a count, an XML file or an ARFF relation's -C into the names that the joined table has."""
    if isinstance(labels, Table | tuple):
        return labels
    if isinstance(labels, int):
        number = 0 if labels > 0 else len(views) - 1
    else:
        number = next((number for number, view in enumerate(views) if view.label_count), 0)
    view = views[number]
    names = (view.columns[position].name for position in label_columns(view, labels)[0])
    return tuple(name if view.has_header else _in_view(name, number) for name in names)


def _in_view(name: str, number: int) -> str:
    return f"view{number + 1}_{name}"


def joined_views(views: Sequence[Table], options: ReadOptions) -> tuple[Table, dict[str, int]]:
    """Put the views side by side. Return the table, and each column's view.

    A column that several views name alike, or that has no heading, gets its view's number: view2_x. The id,
    the group and the labels are kept once. For new rows, the model's columns tell which names had a number.
    """
    views = paired(views, (), options.id)
    check_equal_rows(views)
    counts, trained_on = Counter(name for view in views for name in view.names), options.expected_columns
    parts, owners = [], dict[str, int]()
    for number, view in enumerate(views):
        view.check_names()
        shared, columns = set(find_names(options.names(*_SHARED), view.names)), {}
        for position, column in enumerate(view.columns):
            name = column.name
            if options.schema is None:
                is_numbered = not view.has_header or (counts[name] > 1 and position not in shared)
            else:
                is_numbered = _in_view(name, number) in trained_on
            own_name = _in_view(name, number) if is_numbered else name
            if own_name in owners and name in options.names("group", "labels", "train_labels"):
                _check_equal_cells(views[owners[name]], view, name)
            elif own_name not in owners and (name or position):  # a first column without a name counts rows
                columns[position], owners[own_name] = replace(column, name=own_name), number
        parts.append(replace(view.take(list(columns)), columns=tuple(columns.values())))
    path = Path(views[0].path.parent, " + ".join(view.path.name for view in views))
    dense = any(isinstance(part.values, np.ndarray) for part in parts)
    limits.check_shape(len(views[0]), len(owners), path, dense=dense)
    table = replace(
        views[0],
        path=path,
        columns=tuple(column for part in parts for column in part.columns),
        values=stack([part.values for part in parts], axis=1, dense=dense),
        notes=tuple(note for view in views for note in view.notes),
        label_count=None,
        has_header=True,
    )
    return table, owners


def _check_equal_cells(first: Table, other: Table, name: str) -> None:
    pairs = zip(*(view.cells(view.names.index(name)) for view in (first, other)), strict=True)
    for row, (one, another) in enumerate(pairs):
        if one != another:
            raise InputError(
                f"{other.place(row)}: {shown(name)} is {shown(another)}, but {shown(one)} in "
                f"{first.place(row)}. Put the samples of all views in one order, or keep the column in one."
            )

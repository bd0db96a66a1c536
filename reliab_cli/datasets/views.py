"""Build a multi-view data set from one table for each view, and divide a data set's features into views."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np

from reliab_cli.datasets import limits
from reliab_cli.datasets.cells import missing_marks, parse_number
from reliab_cli.datasets.dataset import Column, Dataset, MultiViewData
from reliab_cli.datasets.encoding import encode
from reliab_cli.datasets.files import listed, shown
from reliab_cli.datasets.labels import counted_columns
from reliab_cli.datasets.options import Labels, ReadOptions
from reliab_cli.datasets.pairing import paired
from reliab_cli.datasets.schema import check_options, infer_schema, without_roles
from reliab_cli.datasets.table import Table, TextColumn, find_names, stack
from reliab_cli.utils.arrays import Ints
from reliab_cli.utils.errors import InputError, suggestion

MULTILABEL_OPTIONS = ("text", "train_labels", "tag_separator", "min_label_count", "blank_labels")

# Each sample's class as a number from 0, and the names of those numbers.
Classes: TypeAlias = tuple[Ints, tuple[str, ...]]


def views_data(
    name: str,
    views: Sequence[Table],
    view_names: Sequence[str],
    labels: Labels | Table | None,
    options: ReadOptions,
) -> MultiViewData:
    """Join the views sample by sample. labels: a table of the classes, or their column in the views."""
    options.refuse(MULTILABEL_OPTIONS, views[0].path, "multi-view data has only features and classes")
    if isinstance(labels, Path):
        raise InputError(f"{labels} cannot hold classes. Give a table of one column.")
    check_options(views, options)
    if isinstance(labels, Table):
        *views, labels = paired([*views, labels], [len(views)], options.id)
    else:
        named = labels if isinstance(labels, tuple) else ()
        has_class = [
            isinstance(labels, int) or any(view.find(name) is not None for name in named) for view in views
        ]
        views = paired(views, np.flatnonzero(has_class).tolist(), options.id)
    check_equal_rows(views)
    ids = [view.take([at]) for view in views if (at := view.find(options.id)) is not None]
    views, classes = [without_roles(view, options) for view in views], None
    if isinstance(labels, Table):
        views[-1] = replace(views[-1], notes=(*views[-1].notes, *labels.notes))
        classes = classes_of(without_roles(labels, options))
    elif labels is not None:
        views, classes = split_off_classes(views, labels)
    data = multiview_data(name, views, view_names, classes, options)
    if ids:  # a view with an empty row lacks that sample's id
        cells = tuple(map(max, zip(*(column.cells(0) for column in ids), strict=True)))
        data = replace(data, ids=cells, id_name=ids[0].names[0])
    return data


def classes_of(table: Table) -> Classes:
    """Number the classes in a table of one column, in the rising order of their values."""
    if len(table.columns) != 1:
        raise InputError(f"{table.path} has {len(table.columns)} columns, but the classes must be one.")
    column, cells = table.columns[0], table.dense().ravel()
    if isinstance(column, TextColumn):
        marks = missing_marks(column.values)
        numbers = [np.nan if text in marks else parse_number(text) for text in column.values]
        names = sorted(set(column.values) - marks)
        if None in numbers or "NA" in names:
            ranks = {name: rank for rank, name in enumerate(names)}
            numbers, column = [ranks.get(text, np.nan) for text in column.values], Column("", tuple(names))
        else:
            column = Column("")
        cells = np.array([*numbers, np.nan])[table.distinct(0)[1]]
    if np.isnan(cells).any():
        raise InputError(f"{table.place(np.isnan(cells).argmax())}: the class is missing. Fill it in.")
    distinct, codes = np.unique(cells, return_inverse=True)
    names = [f"{cell:.15g}" if column.values is None else column.values[int(cell)] for cell in distinct]
    return codes, tuple(names)


def split_off_classes(views: Sequence[Table], labels: int | tuple[str, ...]) -> tuple[list[Table], Classes]:
    """Take the class column out of each view that has it. A count, 1 or -1, applies to every view."""
    if (abs(labels) if isinstance(labels, int) else len(labels)) != 1:
        raise InputError("Multi-view data has one class column: give --labels its name, 1, -1 or a file.")
    features, found = [], []
    for view in views:
        at = counted_columns(view, labels) if isinstance(labels, int) else find_names(labels, view.names)
        positions = [position for position in at if position is not None]
        features.append(view.without(positions))
        if positions:
            found.append((view, classes_of(view.take(positions))))
    if not found:
        assert isinstance(labels, tuple)
        names = [name for view in views for name in view.names]
        raise InputError(f"No view has the class column {shown(labels[0])}. {suggestion(labels[0], names)}")
    check_equal_rows(views)
    first, classes = found[0]
    for view, (codes, _) in found[1:]:
        if (differs := codes != classes[0]).any():
            raise InputError(
                f"{view.place(differs.argmax())}: the class is not that of the same row in {first.path}. "
                "Put the samples of all views in one order, or give --labels the class column's name."
            )
    return features, classes


def check_equal_rows(views: Sequence[Table]) -> None:
    for view in views[1:]:
        if len(view) != len(views[0]):
            raise InputError(
                f"The view {view.path} has {len(view)} rows, but {views[0].path} has "
                f"{len(views[0])}. Every view needs a row for each sample, in the same order, and "
                "a header in words if it has one."
            )


def multiview_data(
    name: str,
    views: Sequence[Table],
    view_names: Sequence[str],
    classes: Classes | None,
    options: ReadOptions | None = None,
) -> MultiViewData:
    check_equal_rows(views)
    n = len(views[0])
    if classes is not None and len(classes[0]) != n:
        raise InputError(f"The view {views[0].path} has {n} rows, but the classes have {len(classes[0])}.")
    schemas = [infer_schema(view, options or ReadOptions()) for view in views]
    notes = [
        note for view, schema in zip(views, schemas, strict=True) for note in (*view.notes, *schema.notes)
    ]
    if others := [name for schema in schemas for name in schema.others]:
        notes.append(f"ids and free text are no features of a view, so these are left out: {listed(others)}.")
    if empty := [view for view, schema in zip(views, schemas, strict=True) if not schema.columns]:
        raise InputError(f"{empty[0].path} has no features. To use it for the classes, give it as --labels.")
    names = [[name for column in schema.columns for name in column.encoded_names] for schema in schemas]
    dense = any(isinstance(view.values, np.ndarray) for view in views)
    limits.check_shape(n, sum(map(len, names)), views[0].path, dense=dense)
    return MultiViewData(
        name=name,
        X=stack(
            [encode(view, each.columns) for view, each in zip(views, schemas, strict=True)],
            axis=1,
            dense=dense,
        ),
        view_sizes=tuple(map(len, names)),
        view_names=tuple(view_names),
        feature_names=tuple(name for view in names for name in view),
        classes=None if classes is None else classes[0],
        notes=tuple(notes),
        class_names=() if classes is None else classes[1],
    )


def with_views(data: Dataset, views: Sequence[tuple[str, int]]) -> Dataset:
    """Divide the features into views with these names and widths.

    The widths count the source's feature columns or else, where categories make them more, the features.
    """
    names, widths = zip(*views, strict=True)
    n_features, columns = data.X.shape[1], getattr(data, "columns", ())
    if sum(widths) != n_features:
        if sum(widths) != len(columns):
            encoded = f" ({n_features} once encoded)" if columns and len(columns) != n_features else ""
            raise InputError(
                f"{data.name}: --views adds up to {sum(widths)}, but there are {len(columns) or n_features} "
                f"feature columns{encoded}. Give each view's number of columns, without labels, ids and text."
            )
        starts = np.cumsum([0, *(len(column.encoded_names) for column in columns)])[np.cumsum([0, *widths])]
        widths = tuple(int(stop - start) for start, stop in pairwise(starts))
    return replace(data, view_sizes=widths, view_names=names)


def keep_views(data: MultiViewData, kept: Sequence[int], names: Sequence[str]) -> MultiViewData:
    """Keep these views in this order, with new names for them and their features."""
    starts = np.cumsum([0, *data.view_sizes])
    sizes = tuple(data.view_sizes[view] for view in kept)
    pieces = [data.X[:, starts[view] : starts[view + 1]] for view in kept]
    return replace(
        data,
        X=stack(pieces, axis=1, dense=isinstance(data.X, np.ndarray)),
        view_sizes=sizes,
        view_names=tuple(names),
        feature_names=tuple(
            f"{name}_{number + 1}" for name, size in zip(names, sizes, strict=True) for number in range(size)
        ),
    )

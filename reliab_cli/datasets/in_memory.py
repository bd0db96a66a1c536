"""Build data sets from DataFrames and matrices, by the rules that hold for files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.dataset import Column, Dataset, DistributionData, MultiViewData
from reliab_cli.datasets.distributions import distribution_data
from reliab_cli.datasets.multilabel_tables import multilabel_data
from reliab_cli.datasets.multilabel_views import are_several_labels, multilabel_views
from reliab_cli.datasets.options import Labels, ReadOptions
from reliab_cli.datasets.pairing import read_beside
from reliab_cli.datasets.readers.formats import read_table
from reliab_cli.datasets.readers.frames import frame_table
from reliab_cli.datasets.table import Table, numbered_columns
from reliab_cli.datasets.user_files import parse_labels
from reliab_cli.datasets.views import views_data
from reliab_cli.utils.errors import InputError


def memory_dataset(source: Any, options: ReadOptions, labels: Any, train_labels: Any, test: Any) -> Dataset:
    """Build a data set from a table, or a list of views. Labels may be options, or tables themselves."""
    options.refuse(["features"], "The data", "it names the variables of a file")
    is_views = are_views(source)
    if is_views and options.kind is DistributionData:
        raise InputError(f"Data with degrees has one matrix of features, not a list of {len(source)} views.")
    n_rows = _length(source[0] if is_views else source)
    options = replace(
        options,
        labels=None if _is_table(labels, n_rows) else parse_labels(labels),
        train_labels=None if _is_table(train_labels, n_rows) else parse_labels(train_labels),
    )
    if is_views and options.kind is not MultiViewData:
        tables = view_tables(source, options)
        truth = _labels(labels, options.labels, "Y", options, tables[0])
        if options.kind or are_several_labels(truth, options):
            if test is not None:
                raise InputError("A list of views takes no test part. Use cross-validation.")
            candidates = _labels(train_labels, options.train_labels, "train_labels", options, tables[0])
            return multilabel_views(tables, [each.path.name for each in tables], truth, candidates, options)
        options = replace(options, task=MultiViewData.task)
    if options.kind is not MultiViewData:
        train = _as_table(source, "X", options)
        return (distribution_data if options.kind is DistributionData else multilabel_data)(
            train,
            _labels(labels, options.labels, "Y", options, train),
            None if test is None else _as_table(test, "test", options),
            options=options,
            train_labels=_labels(train_labels, options.train_labels, "train_labels", options, train),
        )
    if test is not None or train_labels is not None:
        raise InputError("Multi-view data has neither a test part nor labels to train on.")
    tables = view_tables(source if is_views else [source], options)
    classes = _labels(labels, options.labels, "classes", options, tables[0])
    return views_data("data", tables, [each.path.name for each in tables], classes, options)


def are_views(source: Any) -> bool:
    """Tell a list of matrices or DataFrames from a list of rows."""
    is_list = isinstance(source, list | tuple) and len(source) > 0
    return is_list and all(len(getattr(view, "shape", ())) == 2 for view in source)


def view_tables(views: Sequence[Any], options: ReadOptions) -> list[Table]:
    return [_as_table(view, f"view{n}", options, f"view{n}_") for n, view in enumerate(views, 1)]


def _length(rows: Any) -> int:
    try:
        return int(rows.shape[0] if hasattr(rows, "shape") else len(rows))
    except (TypeError, IndexError):
        raise InputError(
            f"The data is of type {type(rows).__name__}. Give a name, a path, a DataFrame or a matrix."
        ) from None


def _is_table(labels: Any, n_rows: int) -> bool:
    """Tell a table of labels from names of columns, which may come as an index or an array too."""
    if isinstance(labels, np.ndarray) and labels.ndim == 1 and labels.dtype.kind in "OU":
        return len(labels) == n_rows
    return len(getattr(labels, "shape", ())) > 0 and not isinstance(labels, pd.Index)


def _labels(
    given: Any, parsed: Labels | None, name: str, options: ReadOptions, features: Table
) -> Labels | Table | None:
    if given is None or parsed is not None:
        return read_beside(parsed, options, features)
    if len(given.shape) == 1 or given.shape[1] == 1:
        given = _as_frame(given.toarray() if sparse.issparse(given) else given, name, "label")
        options = replace(options, labels=tuple(map(str, given.columns)))  # it may hold tags
    return _as_table(given, name, options, "label")


def _as_table(rows: Any, name: str, options: ReadOptions, prefix: str = "x") -> Table:
    if isinstance(rows, str | Path):
        return read_table(Path(rows), options)
    if isinstance(rows, pd.DataFrame) and len(rows.columns) and hasattr(rows, "sparse"):
        table = _as_table(rows.sparse.to_coo(), name, options)
        return replace(table, columns=tuple(Column(str(column)) for column in rows.columns))
    if not sparse.issparse(rows):
        if getattr(getattr(rows, "dtype", None), "kind", "O") not in "biuf" or rows.ndim != 2:
            return frame_table(_as_frame(rows, name, prefix), Path(name), options)
        rows = np.asarray(rows)
    if 0 in rows.shape or rows.ndim != 2 or rows.dtype.kind not in "biuf":
        raise InputError(
            f"{name} is {rows.dtype} of shape {rows.shape}, but must be a matrix of real numbers."
        )
    limits.check_shape(rows.shape[0], rows.shape[1], name, dense=not sparse.issparse(rows))
    convert = sparse.csr_array if sparse.issparse(rows) else np.array
    return Table(
        Path(name), numbered_columns(prefix, rows.shape[1]), convert(rows, dtype=np.float64, copy=True)
    )


def _as_frame(rows: Any, name: str, prefix: str) -> pd.DataFrame:
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, pd.Series) and rows.name is not None:
        return rows.to_frame()
    try:
        frame = pd.DataFrame(rows).infer_objects()
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} is no table with a row for each instance: {error}") from error
    if isinstance(frame.columns, pd.RangeIndex):
        frame.columns = pd.Index([f"{prefix}{number + 1}" for number in range(frame.shape[1])])
    return frame

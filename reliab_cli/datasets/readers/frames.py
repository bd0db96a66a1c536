"""Turn a DataFrame, whose values have types already, into a table."""

import datetime
import json
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reliab_cli.datasets import limits
from reliab_cli.datasets.cells import is_missing, number_text
from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.files import listed
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.table import Table, TextColumn, VectorColumn, find_names, text_column
from reliab_cli.utils.arrays import Floats, Ints
from reliab_cli.utils.errors import InputError

CATEGORIES = "reliab categories"  # in a frame's attrs: the columns that are categories, if dtypes do not tell
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray, dict)


def cell_text(value: Any) -> str:
    """Write a value as a CSV file would hold it, with all its digits."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, _COLLECTIONS):
        return json.dumps(value, ensure_ascii=False, default=_plain)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else cell_text(value)


def frame_table(
    frame: pd.DataFrame, source: Path, options: ReadOptions, lines: Ints | None = None, *, typed: bool = True
) -> Table:
    """Convert a frame. Its index is no feature, but an option may name it as it would a column.

    typed: whether text that looks like whole numbers was stored as text on purpose.
    """
    _check_shape(len(frame), frame.shape[1], source)
    named = [(cell_text(name), cells) for name, cells in frame.items()]
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns and options.as_written(str(name)):
            named.insert(0, (str(name), pd.Series(frame.index.get_level_values(level))))
    # A frame of nothing but text was read without types.
    typed = typed and any(cells.dtype.kind != "O" for _, cells in named)
    categories = frame.attrs.get(CATEGORIES) or set()
    if CATEGORIES not in frame.attrs:
        categories = {
            name for name, cells in named if cells.dtype.name.startswith(("category", "dictionary"))
        }
    return _table(named, source, options, lines, categories, typed)


def lists_table(
    lists: Mapping[Any, list[Any]], source: Path, options: ReadOptions, lines: Ints | None = None
) -> Table:
    """Convert equally long lists of cells, as a frame of objects would be. One row is too few for pandas."""
    _check_shape(len(next(iter(lists.values()), ())), len(lists), source)
    return _table([(cell_text(name), cells) for name, cells in lists.items()], source, options, lines)


def _check_shape(n_rows: int, n_columns: int, source: Path) -> None:
    if not (n_rows and n_columns):
        raise InputError(f"{source} is empty: it has {n_rows} rows and {n_columns} columns.")
    limits.check_shape(n_rows, n_columns, source, dense=True)


def _table(
    named: Sequence[tuple[str, pd.Series | list[Any]]],
    source: Path,
    options: ReadOptions,
    lines: Ints | None,
    categories: Container[str] = (),
    typed: bool = False,
) -> Table:
    n_rows = len(named[0][1])
    columns, values = [], np.empty((n_rows, len(named)), order="F")
    for position, (name, cells) in enumerate(named):
        stored_as = "category" if name in categories else "string" * typed
        as_written = options.as_written(name)
        # pandas calls the row names of a file that it has read "Unnamed: 0".
        name = "" if name == "Unnamed: 0" and not position and not as_written else name
        column, values[:, position] = (
            _listed_column(name, cells, as_written)
            if isinstance(cells, list)
            else _column(name, cells, stored_as, as_written or name in categories)
        )
        limits.check_shape(n_rows, column.size, source, dense=True)
        columns.append(column)
    lines = 1 + np.arange(n_rows) if lines is None else lines
    return Table(source, tuple(columns), values, lines, gaps=(), unit="row")


def records_table(
    records: Sequence[Mapping[str, Any]],
    source: Path,
    options: ReadOptions,
    lines: Ints | None = None,
    keys: Iterable[str] = (),
) -> Table:
    """Convert rows that are dicts. A key that one lacks is an empty cell. keys: those of earlier rows."""
    names = list(dict.fromkeys(chain(keys, *records)))
    wanted = [*options.text, *(column.name for column in options.schema or ())]
    positions = find_names(wanted, list(map(str, names)))
    absent = [name for name, at in zip(wanted, positions, strict=True) if at is None]
    absent = absent if options.schema is not None and len(absent) < len(wanted) else []
    lists = {name: [row.get(name) for row in records] for name in names + absent}
    table = lists_table(lists, source, options, lines)
    notes = (f"{source} has rows without {listed(absent)}, which counts as missing.",) if absent else ()
    return replace(table, notes=notes) if notes else table


def _listed_column(name: str, cells: list[Any], as_written: bool) -> tuple[Column, Floats]:
    """Convert plain texts and plain numbers at once, and leave all other cells to `_column`."""
    types = set(map(type, cells))
    if types == {str} or (as_written and types == {int}):
        return text_column(name, [cell_text(cell) or None for cell in cells])
    if not as_written and (types == {float} or (types == {int} and max(map(abs, cells)) <= 2**53)):
        return Column(name), np.array(cells, np.float64)
    return _column(name, pd.Series(cells, dtype=object), "", as_written)


def _column(name: str, cells: pd.Series, stored_as: str, as_written: bool) -> tuple[Column, Floats]:
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind not in "iuf":
        cells = pd.Series(cells.tolist(), dtype=object)  # Arrow cannot number lists and other nested values
    if cells.dtype == object:
        kind = pd.api.types.infer_dtype(cells)
        stored_as = stored_as if kind == "string" or stored_as == "category" else ""
        if not as_written and kind in ("integer", "floating", "mixed-integer-float", "decimal", "integer-na"):
            cells = pd.to_numeric(cells)
        elif not as_written and (vectors := _vectors(name, cells)):
            return vectors
        elif kind != "string":  # lists have no hash, and 1 and True have the same
            write = (
                cell_text if as_written else lambda v: number_text(v) if type(v) is float else cell_text(v)
            )
            cells = pd.Series(list(map(write, cells.tolist())), dtype=object)
    if cells.dtype.kind in "iuf" and not as_written:
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
        if cells.dtype.kind == "f" or not (np.abs(numbers) > 2**53).any():  # or digits would be lost
            return Column(name), numbers
    codes, distinct = pd.factorize(cells)
    seen: dict[str, int] = {}
    merged = [
        seen.setdefault(text, len(seen)) if text else np.nan for text in map(cell_text, distinct.tolist())
    ]
    stored_as = "" if stored_as == "string" and any(map(is_missing, seen)) else stored_as
    return TextColumn(name, tuple(seen), stored_as=stored_as), np.array([*merged, np.nan])[codes]


def _vectors(name: str, cells: pd.Series) -> tuple[Column, Floats] | None:
    """Stack the cells if they are equally long lists of numbers, apart from missing and empty ones."""
    present = cells.dropna()
    if not len(present) or not isinstance(present.iloc[0], list | tuple | np.ndarray):
        return None
    with suppress(ValueError, TypeError):  # of different lengths, or not all numbers
        is_filled = np.array(
            [is_present and len(cell) > 0 for cell, is_present in zip(cells, cells.notna(), strict=True)]
        )
        rows = cells[is_filled].tolist()
        if rows and not any(isinstance(entry, str) for entry in rows[0]):
            vectors = np.array(rows, dtype=np.float64)
            if vectors.ndim == 2:
                positions = np.where(is_filled, is_filled.cumsum() - 1, np.nan)
                return VectorColumn(name, size=vectors.shape[1], vectors=vectors), positions
    return None

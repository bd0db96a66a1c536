"""DataFrames, and values that have a type already, as columns of a sheet."""

import datetime
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reliab_cli.datasets import limits
from reliab_cli.datasets.cells import Notation
from reliab_cli.datasets.model import Column
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.sheets.grid import Grid, Words
from reliab_cli.datasets.readers.sheets.kinds import typed_table
from reliab_cli.datasets.table import Table
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.errors import InputError

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def cell_text(value: Any) -> str:
    """A value as a CSV file would hold it, with all its digits."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, _COLLECTIONS):
        return json.dumps([cell_text(item) for item in value])
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def frame_table(
    frame: pd.DataFrame,
    source: Path,
    options: ReadOptions,
    wanted: Sequence[Column] | None = None,
    first_row: int = 1,
) -> Table:
    """The index is no feature, but an option may name it as it would a column."""
    if frame.empty:
        raise InputError(f"{source} is empty: it has {len(frame)} rows and {frame.shape[1]} columns.")
    limits.check_shape(len(frame), frame.shape[1], source, dense=True)
    named = [(cell_text(name), cells) for name, cells in frame.items()]
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns and options.as_written(str(name)):
            named.insert(0, (str(name), pd.Series(frame.index.get_level_values(level))))
    columns = [part for name, cells in named for part in _columns(name, cells, options.as_written(name))]
    limits.check_shape(len(frame), len(columns), source, dense=True)
    # pandas calls the row names of a file that it has read "Unnamed: 0".
    header = ["" if name == "Unnamed: 0" and not options.as_written(name) else name for name, _ in columns]
    rows = first_row + np.arange(len(frame))
    grid = Grid(
        source, header, [cells for _, cells in columns], rows, Notation(by_column=True), False, unit="row"
    )
    return typed_table(grid, options, wanted)


def _columns(name: str, cells: pd.Series, as_written: bool) -> Iterator[tuple[str, Floats | Words]]:
    """One column or, for a vector in every cell, one for each of its entries."""
    if cells.dtype.kind in "iuf" and not as_written:
        yield name, cells.to_numpy(np.float64, na_value=np.nan)
    elif not as_written and (vectors := _vectors(cells)) is not None:
        yield from ((f"{name}_{number}", column) for number, column in enumerate(vectors.T, 1))
    else:
        if cells.dtype == object:  # lists have no hash, and 1 and True have the same
            cells = cells.map(cell_text)
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        merged = Words.of([cell_text(value) for value in distinct])
        yield name, Words(merged.distinct, merged.codes[codes])


def _vectors(cells: pd.Series) -> Floats | None:
    first = cells.iloc[0]
    if (
        not isinstance(first, list | np.ndarray)
        or not len(first)
        or np.asarray(first).dtype.kind not in "biuf"
    ):
        return None
    try:
        vectors = np.array(cells.tolist(), dtype=np.float64)
    except (ValueError, TypeError):  # of different lengths, or not all numbers
        return None
    return vectors if vectors.ndim == 2 else None

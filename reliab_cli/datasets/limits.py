"""How large an input may be. Each limit is far above the benchmarks, and an environment variable moves it."""

import math
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from reliab_cli.utils.arrays import Bools, LabelTable
from reliab_cli.utils.errors import InputError


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int
    unit: str

    @property
    def value(self) -> int:
        text = os.environ.get(self.variable, "").strip()
        return _parse(self.variable, text) if text else self.default

    def check(self, amount: int, source: Path | str) -> None:
        if amount > self.value:
            raise InputError(
                f"{source}: {amount:,} {self.unit} or more, but the limit is {self.value:,}. "
                f"If the data really is that large, set the environment variable {self.variable} higher."
            )


@cache
def _parse(variable: str, text: str) -> int:
    try:
        value = int(float(text))
    except (ValueError, OverflowError):
        value = 0
    if value < 1:
        raise InputError(f"{variable} is {text!r}, but it must be a positive number, such as 4e9.")
    return value


BYTES = Limit("RELIAB_MAX_BYTES", 1_000_000_000, "unpacked bytes")
ROWS = Limit("RELIAB_MAX_ROWS", 10_000_000, "rows")
COLUMNS = Limit("RELIAB_MAX_COLUMNS", 1_000_000, "columns")
CELLS = Limit("RELIAB_MAX_CELLS", 250_000_000, "dense cells")
ALL = (BYTES, ROWS, COLUMNS, CELLS)
CACHE_BYTES = Limit("RELIAB_MAX_CACHE_BYTES", 2_000_000_000, "bytes of parsed data in the cache")
# What one fit may be estimated to take, where there are thousands of labels. 0: all the memory there is.
FIT_BYTES = Limit("RELIAB_MAX_FIT_BYTES", 0, "bytes")
FIT_SECONDS = Limit("RELIAB_MAX_FIT_SECONDS", 1800, "CPU seconds")


def check_shape(n_rows: int, n_columns: int, source: Path | str, *, dense: bool) -> None:
    COLUMNS.check(n_columns, source)
    ROWS.check(n_rows, source)
    if dense:
        CELLS.check(n_rows * n_columns, source)


def check_unoriented(shape: tuple[int, ...], source: Path | str, *, dense: bool) -> None:
    """Check an array whose axis of samples is not known yet: each may be as long as the larger limit."""
    longest = max(shape, default=0)
    if longest > max(ROWS.value, COLUMNS.value):
        COLUMNS.check(longest, source)
    if dense:
        CELLS.check(math.prod(shape), source)


def dense_labels(table: LabelTable, source: Path | str) -> Bools:
    """Convert labels to a dense table, or refuse if that is past the limit. source: begins the message."""
    if isinstance(table, np.ndarray):
        return table
    CELLS.check(table.shape[0] * table.shape[1], source)
    return table.toarray()

"""JSON lines: an object a line, whose keys are the columns. One array of such objects serves too."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from reliab_cli.datasets import limits
from reliab_cli.datasets.files import OBJECT_BYTES, open_lines, shown
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.frames import records_table
from reliab_cli.datasets.table import Table
from reliab_cli.utils.errors import InputError


def read_blocks(path: Path, options: ReadOptions, size: int | None) -> Iterator[Table]:
    """Read tables of `size` rows, or one of all. A key that an object lacks is an empty cell."""
    keys: dict[str, None] = {}
    with open_lines(path, options.encoding, streamed=size is not None) as (lines, _):
        records = _records(lines, path)
        while block := list(islice(_within_limits(records, keys, path), size)):
            numbers, rows = zip(*block, strict=True)
            yield replace(records_table(rows, path, options, np.array(numbers), keys), unit="line")
    if not keys:
        raise InputError(f"{path} is empty: it has no rows.")


def _records(lines: Iterator[str], path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, 1):
        if not (line := line.strip()):
            continue
        is_array = line.startswith("[")
        try:
            value = json.loads("\n".join(chain([line], lines)) if is_array else line.removesuffix(","))
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too deep, or a number too long")
            raise InputError(
                f"{path}, line {number}: {shown(line)} is not JSON ({cause}). Write one whole object a line."
            ) from None
        if number == 1 and _holds_columns(value):
            value, is_array = (
                [{name: value[name][row] for name in value} for row in next(iter(value.values()))],
                True,
            )
        for offset, record in enumerate(value if is_array else [value]):
            if not isinstance(record, dict):
                raise InputError(f'{path}, line {number}: a row must be an object, as in {{"text": "..."}}.')
            yield number + offset, record


def _holds_columns(value: Any) -> bool:
    """Tell whether it is a whole table as pandas' `to_json` writes it: a cell for each column and row."""
    columns = list(value.values()) if isinstance(value, dict) else []
    return len(columns) > 1 and all(
        isinstance(each, dict) and each.keys() == columns[0].keys() for each in columns
    )


def _within_limits(records: Iterator[Any], keys: dict[str, None], path: Path) -> Iterator[Any]:
    """Pass the records on, and add their keys to `keys`."""
    most_cells = limits.CELLS.value
    for count, record in enumerate(records, 1):
        if not record[1].keys() <= keys.keys() or count * len(keys) > most_cells or count % 1000 == 0:
            keys |= dict.fromkeys(record[1])
            limits.check_shape(count, len(keys), path, dense=True)
            limits.BYTES.check(count * OBJECT_BYTES, path)
        yield record

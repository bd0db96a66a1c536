"""Parquet files through pyarrow, which is an extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from reliab_cli.datasets import limits
from reliab_cli.datasets.files import open_binary
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.frames import CATEGORIES, frame_table
from reliab_cli.datasets.table import Table
from reliab_cli.utils.errors import InputError

_BLOCK_CELLS = 2_000_000


def read_table(path: Path, options: ReadOptions) -> Table:
    with _open_parquet(path) as (file, n_cells):
        limits.CELLS.check(n_cells, path)
        frame = _frame(file.read(use_threads=False), file, path)
    if options.all_text and (frame.index.dtype.kind not in "iu" or frame.index.name):
        frame = frame.reset_index(names=[name or "" for name in frame.index.names])
    return frame_table(frame, path, options)


def read_blocks(path: Path, options: ReadOptions, size: int) -> Iterator[Table]:
    with _open_parquet(path) as (file, n_cells):
        row, width = 1, max(1, n_cells // file.metadata.num_rows)
        # The entries of lists may all be in one row.
        limits.CELLS.check(n_cells - file.metadata.num_rows * file.metadata.num_columns, path)
        for batch in file.iter_batches(max(1, min(size, _BLOCK_CELLS // width)), use_threads=False):
            yield frame_table(_frame(batch, file, path), path, options, row + np.arange(batch.num_rows))
            row += batch.num_rows


def _frame(rows: Any, file: Any, path: Path) -> Any:
    from pyarrow import types

    nested = (column for column in rows.columns if column.type.num_fields)
    arrays = (array for column in nested for array in getattr(column, "chunks", [column]))
    limits.BYTES.check(sum(map(_text_bytes, arrays)), path)
    # As floats, long ids with gaps among them would lose digits.
    frame = rows.to_pandas(use_threads=False, integer_object_nulls=True, maps_as_pydicts="lossy")
    # All texts were read as categories, to save memory. Only the stored schema knows which are.
    stored = file.metadata.schema.to_arrow_schema()
    categories = {field.name for field in stored if types.is_dictionary(field.type)}
    described = (stored.pandas_metadata or {}).get("columns", ())
    categories |= {column["name"] for column in described if column["pandas_type"] == "categorical"}
    frame.attrs[CATEGORIES] = categories
    return frame


def _text_bytes(array: Any) -> int:
    """Count the bytes of the texts in lists and structs, once every row spells out its own."""
    from pyarrow import compute, types

    if types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    if array.type.num_fields:
        return _text_bytes(array.values)
    if not types.is_dictionary(array.type):
        return 0
    return compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0


@contextmanager
def _open_parquet(path: Path) -> Iterator[tuple[Any, int]]:
    """Open the file and count its cells, once its footer shows that it is within the limits."""
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError as error:
        raise InputError(
            f"{path}: reading Parquet needs pyarrow. Install it with `pip install pyarrow` (the extra "
            "`parquet` of reliab-cli), or save the table as CSV."
        ) from error
    with open_binary(path, b"PAR1", "a Parquet file") as binary:
        try:
            footer = parquet.read_metadata(binary)
            limits.check_shape(footer.num_rows, footer.num_columns, path, dense=False)
            groups = list(map(footer.row_group, range(footer.num_row_groups)))
            limits.ROWS.check(n_rows := sum(group.num_rows for group in groups), path)
            if not n_rows or not footer.num_rows:
                raise InputError(f"{path} is empty: it has no rows.")
            chunks = [group.column(position) for group in groups for position in range(footer.num_columns)]
            limits.BYTES.check(sum(chunk.total_uncompressed_size for chunk in chunks), path)
            # A long text that every row repeats is stored once, and must not be multiplied.
            texts = [column.path for column in footer.schema if column.physical_type == "BYTE_ARRAY"]
            file = parquet.ParquetFile(binary, metadata=footer, read_dictionary=texts, pre_buffer=False)
            yield file, sum(chunk.num_values for chunk in chunks)
        except (InputError, MemoryError):
            raise
        except (pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
            cause = " ".join(str(error).split())[:100]
            raise InputError(f"{path} is damaged or cut off ({cause}). Get the file again.") from error

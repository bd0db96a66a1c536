"""Parquet files through pyarrow, which is an extra."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from reliab_cli.datasets import limits
from reliab_cli.datasets.model import Column
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.sheets.frames import cell_text, frame_table
from reliab_cli.datasets.readers.sheets.packed import open_binary
from reliab_cli.datasets.readers.sheets.rows import Sheet
from reliab_cli.datasets.table import Table
from reliab_cli.utils.errors import InputError

_BLOCK_CELLS = 2_000_000


def read_table(path: Path, options: ReadOptions, wanted: Sequence[Column] | None = None) -> Table:
    with _open_parquet(path) as (file, n_cells):
        limits.CELLS.check(n_cells, path)
        frame = _frame(file.read(use_threads=False), path)
    return frame_table(frame, path, options, wanted)


def read_blocks(path: Path, options: ReadOptions, wanted: Sequence[Column], size: int) -> Iterator[Table]:
    with _open_parquet(path) as (file, n_cells):
        row, width = 1, max(1, n_cells // file.metadata.num_rows)
        # The entries of lists may all be in one row.
        limits.CELLS.check(n_cells - file.metadata.num_rows * file.metadata.num_columns, path)
        for batch in file.iter_batches(max(1, min(size, _BLOCK_CELLS // width)), use_threads=False):
            yield frame_table(_frame(batch, path), path, options, wanted, row)
            row += batch.num_rows


def read_sheet(path: Path) -> Sheet:
    with _open_parquet(path) as (file, n_cells):
        limits.CELLS.check(n_cells, path)
        frame = _frame(file.read(use_threads=False), path)
    if frame.index.dtype.kind not in "iu" or frame.index.name:
        frame = frame.reset_index(names=[name or "" for name in frame.index.names])
    rows = [list(map(cell_text, row)) for row in frame.itertuples(index=False)]
    return Sheet(path, list(map(cell_text, frame.columns)), rows, [*range(1, len(rows) + 1)], separator=None)


def _frame(rows: Any, path: Path) -> Any:
    nested = (column for column in rows.columns if column.type.num_fields)
    arrays = (array for column in nested for array in getattr(column, "chunks", [column]))
    limits.BYTES.check(sum(map(_text_bytes, arrays)), path)
    # As floats, long ids with gaps among them would lose digits.
    return rows.to_pandas(use_threads=False, integer_object_nulls=True)


def _text_bytes(array: Any) -> int:
    """What the texts in lists and structs take once every row spells out those that the file stores once."""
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
    """The file and its number of cells, once its footer shows that bytes, rows and columns are in bounds."""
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

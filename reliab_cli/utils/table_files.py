"""Writing a command's table in the format that its file's suffix names, and recognising such a file later."""

import bz2
import csv
import gzip
import io
import json
import lzma
import math
import pickle
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from reliab_cli.utils.errors import InputError
from reliab_cli.utils.output_files import FORMAT_SUFFIXES, format_suffixes, open_output, output_path
from reliab_cli.utils.writing import csv_text, from_text

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767

Record = dict[str, Any]
Rows = Iterator[list[str]]

_PACKERS: dict[str, Callable[..., Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
}
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zX": lzma.open,
}
_OTHER_ARCHIVES = {".zip", ".zst", ".7z", ".tar", ".pkl", ".pickle", ".h5", ".hdf5", ".reliab"}
# What XML cannot hold or would change, and text that looks like Excel's escape for it.
_EXCEL_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_PARSING_ERRORS = (ValueError, LookupError, TypeError, StopIteration, csv.Error)
_PARQUET_KEY = b"reliab"
_encode_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def flat_records(frame: pd.DataFrame) -> Iterator[Record]:
    """Yield each row as a dict by heading."""
    headings = list(frame.columns)
    for row in frame.itertuples(index=False, name=None):
        yield dict(zip(headings, map(json_value, row), strict=True))


def json_value(value: Any) -> Any:
    """Replace NaN and infinity, which JSON lacks, with None."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True)
class TableKind:
    """What one command writes.

    name: the table's content, for messages, the sheet's title and the mark in a workbook or Parquet file.
    matches: tells whether headings and rows, as CSV holds them, are such a table.
    to_records: turns a block of rows into the objects of JSON lines.
    from_records: for each layout of such objects, what turns one back into cells by heading.
    to_cells: turns a block's lists and dicts into texts, for the formats that cannot hold them.
    """

    name: str
    matches: Callable[[list[str], Rows], bool]
    to_records: Callable[[pd.DataFrame], Iterable[Record]] = flat_records
    from_records: tuple[Callable[[Record], Record], ...] = (dict,)
    to_cells: Callable[[pd.DataFrame], pd.DataFrame] | None = None

    def recognises(self, path: Path) -> bool:
        """Tell whether the file is such a table, with nothing added. It may raise for a foreign file.

        The content decides the format, because earlier releases wrote CSV under any suffix.
        """
        with path.open("rb") as file:
            start = file.read(4)
        if start == b"PK\x03\x04":
            with zipfile.ZipFile(path) as archive:
                return archive.comment == _mark(self, archive.namelist())
        if start == b"PAR1":
            import pyarrow.parquet as pq

            schema = pq.read_schema(path)
            return bool(schema.metadata[_PARQUET_KEY] == _mark(self, schema.names))
        opener = next((opener for magic, opener in _UNPACKERS.items() if start.startswith(magic)), open)
        readers = (partial(_delimited_rows, separator=","), partial(_delimited_rows, separator="\t"))
        for read in (*readers, *(partial(_json_rows, from_record=each) for each in self.from_records)):
            with opener(path, "rt", encoding="utf-8", newline="") as text, suppress(*_PARSING_ERRORS):
                rows = read(text)
                if self.matches(next(rows), rows):
                    return True
        return False


def check_format(path: Path) -> None:
    """Refuse a suffix that names a format in which no table can be written here."""
    suffix, packing = format_suffixes(path)
    writer = _WRITERS.get(suffix)
    if writer is None and suffix in FORMAT_SUFFIXES | _OTHER_ARCHIVES:
        raise InputError(
            f"Cannot write {path}: reliab writes no table as {suffix}. "
            "End the name in .csv, .tsv, .xlsx, .parquet or .jsonl."
        )
    if packing and writer in (_write_excel, _write_parquet):
        raise InputError(f"Cannot write {path}: a {suffix} file is packed already. Leave out {packing}.")
    if writer is _write_parquet and not find_spec("pyarrow"):
        raise InputError(
            f"Cannot write {path}: Parquet needs pyarrow. Run `pip install pyarrow`, or end the name in .csv."
        )


def check_size(path: Path, n_rows: int, n_columns: int) -> None:
    """Refuse a table that is too large for the format."""
    if _writer(path) is not _write_excel:
        return
    for count, most, what in ((n_rows, EXCEL_ROWS - 1, "rows"), (n_columns, EXCEL_COLUMNS, "columns")):
        if count > most:
            raise InputError(
                f"Cannot write {path}: the table has more than the {most:,} {what} that fit into an Excel "
                "sheet. End the name in .csv, .parquet or .jsonl."
            )


def is_json(path: Path, suffix: str = "") -> bool:
    return _writer(path, suffix) in (_write_json_lines, _write_json)


def guards_formulas(path: Path, suffix: str = "") -> bool:
    """Tell whether the format is CSV or TSV, where text that looks like a formula gets an apostrophe."""
    return _writer(path, suffix) in (_write_csv, _write_tsv)


def write_table(blocks: Iterable[pd.DataFrame], path: Path, kind: TableKind, suffix: str = "") -> None:
    """Write blocks of rows one below the other, holding one at a time.

    suffix: stands in for the path's own, as for standard output. An unknown one gets CSV.
    """
    check_format(path)
    if kind.to_cells and not is_json(path, suffix):
        blocks = map(kind.to_cells, blocks)
    try:
        _writer(path, suffix)(blocks, path, kind)
    except UnicodeEncodeError as error:
        raise InputError(
            f"Cannot write {path}: an id or a name holds {error.object[error.start]!a}, which is not a "
            "character. Correct the input."
        ) from error


def _writer(path: Path, suffix: str = "") -> Callable[[Iterable[pd.DataFrame], Path, TableKind], None]:
    return _WRITERS.get(suffix or format_suffixes(path)[0], _write_csv)


def _mark(kind: TableKind, parts: list[str]) -> bytes:
    """Name the kind of table and count the file's parts, so that an addition spoils the mark."""
    return f"reliab {kind.name}, format 1, {len(parts)} parts".encode()


@contextmanager
def _open_packed(path: Path) -> Iterator[BinaryIO]:
    with open_output(path) as file:
        if packing := format_suffixes(path)[1]:
            with _PACKERS[packing](file) as packed:
                yield packed
        else:
            yield file


def _write_csv(blocks: Iterable[pd.DataFrame], path: Path, kind: TableKind, separator: str = ",") -> None:
    with _open_packed(path) as file:
        for number, block in enumerate(blocks):
            file.write(csv_text(block, with_header=not number, separator=separator).encode())


def _write_tsv(blocks: Iterable[pd.DataFrame], path: Path, kind: TableKind) -> None:
    _write_csv(blocks, path, kind, "\t")


def json_line(record: Record) -> bytes:
    """Write an object as one line of JSON, without the line's end."""
    line = _encode_json(record)
    # Some readers, such as str.splitlines, end a line at these.
    for char in () if line.isascii() else "\x85\u2028\u2029":
        line = line.replace(char, f"\\u{ord(char):04x}")
    return line.encode()


def _json_lines(blocks: Iterable[pd.DataFrame], kind: TableKind) -> Iterator[bytes]:
    for block in blocks:
        yield from map(json_line, kind.to_records(block))


def _write_json_lines(blocks: Iterable[pd.DataFrame], path: Path, kind: TableKind) -> None:
    with _open_packed(path) as file:
        file.writelines(line + b"\n" for line in _json_lines(blocks, kind))


def _write_json(blocks: Iterable[pd.DataFrame], path: Path, kind: TableKind) -> None:
    with _open_packed(path) as file:
        file.write(b"[")
        for number, line in enumerate(_json_lines(blocks, kind)):
            file.write((b",\n" if number else b"\n") + line)
        file.write(b"\n]\n")


def _write_parquet(blocks: Iterable[pd.DataFrame], path: Path, kind: TableKind) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    blocks = iter(blocks)
    first = next(blocks, pd.DataFrame())
    fields = [
        (name, pa.from_numpy_dtype(dtype) if pd.api.types.is_numeric_dtype(dtype) else pa.string())
        for name, dtype in first.dtypes.items()
    ]
    schema = pa.schema(fields, {_PARQUET_KEY: _mark(kind, list(first.columns))})
    with (
        output_path(path) as partial_file,
        partial_file.open("wb") as file,
        pq.ParquetWriter(file, schema) as writer,
    ):
        for block in chain([first], blocks):
            columns = [pa.array(column) for _, column in block.items()]
            writer.write_table(pa.Table.from_arrays(columns, schema=schema))


def _write_excel(blocks: Iterable[pd.DataFrame], path: Path, kind: TableKind) -> None:
    """Write one sheet. The mark is the archive's comment, which any program that saves the file drops."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook(write_only=True)
    sheet = book.create_sheet(kind.name)
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return json_value(value)
        escaped = _EXCEL_ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        if len(escaped) > EXCEL_CHARACTERS:
            raise InputError(
                f"Cannot write {path}: {value[:20]!r}... is longer than the {EXCEL_CHARACTERS:,} characters "
                "that fit into an Excel cell. End the name in .csv, .parquet or .jsonl."
            )
        text = WriteOnlyCell(sheet, escaped)
        text.data_type, text.number_format = "s", "@"  # else =1+1 is a formula, and #N/A an error
        return text

    with output_path(path) as partial_file:
        try:
            for number, block in enumerate(_sized_first(blocks, path)):
                for row in chain([] if number else [block.columns], block.itertuples(index=False, name=None)):
                    sheet.append([cell(value) for value in row])
        finally:
            sheet.close()
        with zipfile.ZipFile(partial_file, "w", zipfile.ZIP_DEFLATED) as archive:
            ExcelWriter(book, archive).write_data()
            archive.comment = _mark(kind, archive.namelist())


def _sized_first(blocks: Iterable[pd.DataFrame], path: Path) -> Iterator[pd.DataFrame]:
    """Yield the blocks once all are known to fit. Filling a sheet to its limit first would take minutes."""
    n_blocks = n_rows = 0
    with tempfile.TemporaryFile() as spool:
        for block in blocks:
            n_blocks, n_rows = n_blocks + 1, n_rows + len(block)
            check_size(path, n_rows, block.shape[1])
            pickle.dump(block, spool)
        spool.seek(0)
        for _ in range(n_blocks):
            yield pickle.load(spool)


def _delimited_rows(text: io.TextIOWrapper, separator: str) -> Rows:
    """Yield the headings, then the rows. Raise ValueError for what `csv_text` would not have written."""
    first = text.readline(1 << 24)
    if first.startswith("\N{BYTE ORDER MARK}") or (first.endswith("\r\n") and not first.count('"') % 2):
        raise ValueError("another program has saved it")
    rows = csv.reader(chain([first], text), delimiter=separator, strict=True)
    headings = [from_text(heading) for heading in next(rows, [])]
    yield headings
    for row in rows:
        if len(row) != len(headings):
            raise ValueError("a row does not match the headings")
        yield row


def _json_rows(text: io.TextIOWrapper, from_record: Callable[[Record], Record]) -> Rows:
    """Yield the headings, then the rows as CSV would hold them. Raise ValueError if the keys differ."""
    headings = None
    for line in iter(partial(text.readline, 1 << 24), ""):
        if line in ("[\n", "]\n"):
            continue
        cells = from_record(json.loads(line.rstrip(",\n")))
        if headings is None:
            yield (headings := list(cells))
        if list(cells) != headings:
            raise ValueError("a row does not match the headings")
        yield ["" if value is None else str(value) for value in cells.values()]


_WRITERS: dict[str, Callable[[Iterable[pd.DataFrame], Path, TableKind], None]] = {
    ".csv": _write_csv,
    ".tsv": _write_tsv,
    ".tab": _write_tsv,
    ".xlsx": _write_excel,
    ".parquet": _write_parquet,
    ".pq": _write_parquet,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".json": _write_json,
}

"""Read a small table of any format as text, for tables of scores."""

from pathlib import Path

from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.delimited import read_delimited
from reliab_cli.datasets.readers.formats import TableFormat, formats_by_suffix
from reliab_cli.datasets.readers.layout import Sheet


def read_sheet(path: Path, encoding: str | None = None, *, row_names: bool = False) -> Sheet:
    """Read a workbook, a Parquet file, JSON lines or else delimited text."""
    for known in formats_by_suffix(path):
        if isinstance(known, TableFormat) and known.module in {".workbook", ".parquet", ".json_lines"}:
            return Sheet.of(
                known.read_table(path, ReadOptions(encoding=encoding, all_text=True, needs_header=True))
            )
    return read_delimited(path, encoding=encoding, row_names=row_names)

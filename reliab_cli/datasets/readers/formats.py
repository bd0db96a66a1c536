"""The file formats, each with its readers. A reader is imported only when a file needs it."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from reliab_cli.datasets.files import check_file, format_of, open_unpacked, reading
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.table import Table
from reliab_cli.utils.errors import InputError

_START_BYTES = 1 << 16
# Comments and lines of bare numbers, and then labels that are followed by index:value.
_LIBSVM_START = (
    rb"(?:[-+\d, \t]*+(?:#[^\r\n]*+)?[\r\n])*+"
    rb"[ \t]*+(?:[-+\d.,]++[ \t]++)*+(?:\d++|qid):[-+\d.eE]++(?:\s|$)"
)


@dataclass(frozen=True)
class Format:
    """A kind of data file.

    suffixes: in lower case, without that of packing.
    module: the reader. A leading dot means this package.
    start: a regular expression for a file's first bytes, unpacked. It tells formats with one suffix apart,
        and recognises a file whose suffix no format has.
    """

    title: str
    suffixes: tuple[str, ...]
    module: str
    start: bytes | None = None

    @property
    def built_in(self) -> bool:
        return self.module.startswith(".")

    def reader(self, name: str) -> Any:
        """Return the module's function of this name, or None."""
        return getattr(import_module(self.module, __package__), name, None)


@dataclass(frozen=True)
class TableFormat(Format):
    """Named columns, among which the user's options find the labels.

    The module has `read_table`, or a `read_blocks` that gives one table for a size of None, or both.

    defaults: the options that the format implies.
    """

    defaults: dict[str, Any] = field(default_factory=dict)

    def read_table(self, path: Path, options: ReadOptions) -> Table:
        if read_table := self.reader("read_table"):
            return read_table(path, options)
        (table,) = self.reader("read_blocks")(path, options, None)
        return table

    def read_blocks(self, path: Path, options: ReadOptions, size: int) -> Iterator[Table]:
        """Read tables of about `size` rows; one of all rows, if the module has no `read_blocks`."""
        if read_blocks := self.reader("read_blocks"):
            return read_blocks(path, options, size)
        return iter([self.read_table(path, options)])


@dataclass(frozen=True)
class VariableFormat(Format):
    """Named arrays, among which `datasets.variables` finds the data. The module has `read_contents`.

    rows_first: where the shapes allow either, the samples are rows, as is the format's custom.
    """

    rows_first: bool = False

    def read_contents(self, path: Path) -> dict[str, Any]:
        return self.reader("read_contents")(path)


class RowFormat(Format):
    """Rows that list their labels and features. The module has `read_dataset` and `read_features`."""


FASTTEXT = TableFormat(
    "fastText",
    (".fasttext", ".ft", ".txt"),
    ".fasttext",
    start=rb"\s*(?:[^\n\t]*[^,;\s] )?__label__",
    defaults={"labels": ("labels",), "text": ("text",)},
)

# Where two formats fit a file, the later one reads it, so a format that is appended outranks these.
FORMATS: list[Format] = [
    TableFormat("CSV", (".csv", ".tsv", ".tab", ".txt"), ".delimited"),
    TableFormat("JSON lines", (".jsonl", ".ndjson", ".json"), ".json_lines"),
    TableFormat("Excel", (".xlsx", ".xlsm"), ".workbook"),
    TableFormat("Parquet", (".parquet", ".pq"), ".parquet"),
    TableFormat("ARFF", (".arff",), ".arff"),
    TableFormat("R", (".rda", ".rdata", ".rds"), ".rda"),
    VariableFormat("MATLAB", (".mat",), ".matlab"),
    VariableFormat("NumPy", (".npz", ".npy"), ".npz", rows_first=True),
    RowFormat("LIBSVM", (".svm", ".libsvm", ".svmlight", ".txt"), ".libsvm", start=_LIBSVM_START),
    FASTTEXT,
]


def formats_by_suffix(path: Path) -> list[Format]:
    """List the formats that a file of this name may have. It is not opened."""
    return [known for known in FORMATS if format_of(path) in known.suffixes]


def find_format(path: Path) -> Format:
    named = formats_by_suffix(path)
    if len(named) == 1:
        return named[0]
    start = _first_bytes(path)
    for candidate in reversed(named or FORMATS):
        if re.match(candidate.start, start) if candidate.start else named:
            return candidate
    if named:
        return named[0]
    check_file(path)
    suffixes = ", ".join(sorted({suffix for known in FORMATS for suffix in known.suffixes}))
    raise InputError(
        f"{path}: cannot read this kind of file here. Data files end in {suffixes}, and may be packed "
        "as .gz, .bz2 or .xz. Save it in one of these formats, with that extension."
    )


def read_table(path: Path, options: ReadOptions) -> Table:
    found = find_format(path)
    if not isinstance(found, TableFormat):
        raise InputError(f"{path}: cannot read this kind of file here. Give a {found.title} file by itself.")
    return found.read_table(path, options)


def _first_bytes(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with reading(path), open_unpacked(path) as file:
        return file.read(_START_BYTES).removeprefix(codecs.BOM_UTF8)

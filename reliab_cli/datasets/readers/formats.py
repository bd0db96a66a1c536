"""The file formats, each with its readers. A reader is imported only when a file needs it."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from reliab_cli.datasets.files import check_file, format_of, open_unpacked, reading
from reliab_cli.datasets.model import Column, Dataset
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.table import Table
from reliab_cli.utils.arrays import Matrix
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
    module: has the functions that the subclass calls. A leading dot means this package.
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
        return getattr(import_module(self.module, __package__), name)


class TableFormat(Format):
    """Named columns, among which the user's options find the labels."""

    def read_table(self, path: Path, options: ReadOptions, wanted: Sequence[Column] | None = None) -> Table:
        """With `wanted`, other columns may hold anything."""
        return self.reader("read_table")(path, options, wanted)

    def read_blocks(
        self, path: Path, options: ReadOptions, wanted: Sequence[Column], size: int
    ) -> Iterator[Table]:
        """Tables of at most about `size` rows; one of all rows, if the module has no `read_blocks`."""
        if read_blocks := getattr(import_module(self.module, __package__), "read_blocks", None):
            return read_blocks(path, options, wanted, size)
        return iter([self.read_table(path, options, wanted)])


class ArrayFormat(Format):
    """Features and labels as arrays of their own, with no names for the features."""

    def read_dataset(self, path: Path, options: ReadOptions) -> Dataset:
        return self.reader("read_dataset")(path, options)

    def read_features(self, path: Path, options: ReadOptions, columns: Sequence[Column]) -> Matrix:
        """The rows of a file that may have no labels, for a model that was trained on `columns`."""
        return self.reader("read_features")(path, options, columns)


# Where two formats fit a file, the later one reads it, so a format that is appended outranks these.
FORMATS: list[TableFormat | ArrayFormat] = [
    TableFormat("CSV", (".csv", ".tsv", ".tab", ".txt"), ".spreadsheet"),
    TableFormat("Excel", (".xlsx", ".xlsm"), ".workbook"),
    TableFormat("Parquet", (".parquet", ".pq"), ".parquet"),
    TableFormat("ARFF", (".arff",), ".arff"),
    TableFormat("R", (".rda", ".rdata", ".rds"), ".rda"),
    ArrayFormat("MATLAB", (".mat",), ".matlab"),
    ArrayFormat("NumPy", (".npz", ".npy"), ".npz"),
    ArrayFormat("LIBSVM", (".svm", ".libsvm", ".svmlight", ".txt"), ".libsvm", start=_LIBSVM_START),
]


def formats_by_suffix(path: Path) -> list[TableFormat | ArrayFormat]:
    """The formats that a file of this name may have. It is not opened."""
    return [known for known in FORMATS if format_of(path) in known.suffixes]


def find_format(path: Path) -> TableFormat | ArrayFormat:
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


def _first_bytes(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with reading(path), open_unpacked(path) as file:
        return file.read(_START_BYTES).removeprefix(codecs.BOM_UTF8)

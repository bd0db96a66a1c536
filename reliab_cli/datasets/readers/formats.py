"""The file formats, each with its readers. A reader is imported only when a file needs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from reliab_cli.arrays import Matrix
from reliab_cli.datasets.files import check_file, format_of
from reliab_cli.datasets.model import Column, Dataset
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.table import Table
from reliab_cli.errors import InputError


@dataclass(frozen=True)
class Format:
    """module: has the functions that its subclass calls; relative to this package if it has no dot."""

    title: str
    suffixes: tuple[str, ...]
    module: str

    def reader(self, name: str) -> Any:
        module = self.module if "." in self.module else f"{__package__}.{self.module}"
        return resolve_name(f"{module}:{name}")


class TableFormat(Format):
    """Named columns, among which the user's options find the labels."""

    def read_table(self, path: Path, options: ReadOptions, wanted: Sequence[Column] | None = None) -> Table:
        """With `wanted`, other columns may hold anything."""
        return self.reader("read_table")(path, options, wanted)


class ArrayFormat(Format):
    """Features and labels as arrays of their own, with no names for the features."""

    def read_dataset(self, path: Path, options: ReadOptions) -> Dataset:
        return self.reader("read_dataset")(path, options)

    def read_features(self, path: Path, options: ReadOptions, width: int) -> Matrix:
        """The rows of a file that may have no labels, for a model with `width` features."""
        return self.reader("read_features")(path, options, width)


FORMATS: list[TableFormat | ArrayFormat] = [
    TableFormat("ARFF", (".arff",), "arff"),
    TableFormat("CSV", (".csv", ".tsv", ".tab", ".txt"), "spreadsheet"),
    ArrayFormat("MATLAB", (".mat",), "matlab"),
]


def find_format(path: Path) -> TableFormat | ArrayFormat:
    for candidate in FORMATS:
        if format_of(path) in candidate.suffixes:
            return candidate
    check_file(path)
    suffixes = ", ".join(suffix for known in FORMATS for suffix in known.suffixes)
    raise InputError(
        f"{path}: cannot read this kind of file here. Data files end in {suffixes}; text may also be packed "
        "as .gz, .bz2 or .xz. Save it in one of these formats, with that extension."
    )

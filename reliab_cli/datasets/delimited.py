"""CSV and TSV text as spreadsheets save it. (Signatures first; the reader follows.)"""

from dataclasses import dataclass
from pathlib import Path

from reliab_cli.arrays import Floats


@dataclass(frozen=True)
class Sheet:
    """A table of text: cells stripped, rows of equal width, titles and empty rows and columns left out."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]  # where each row starts in the file, counted from 1
    has_header: bool = True

    def numbers(self, column: int) -> Floats:
        """A column as numbers, with NaN where one is missing. Other text is an InputError with its line."""
        raise NotImplementedError


def read_delimited(path: Path, *, encoding: str | None = None, header: bool | None = True) -> Sheet:
    """Read a table. With `header=None` a first row of numbers is data, and columns are named 1, 2, ..."""
    raise NotImplementedError


def parse_number(cell: str) -> float | None:
    """One cell as a number (decimal point or comma); NaN if it marks a missing value; None if it is text."""
    raise NotImplementedError

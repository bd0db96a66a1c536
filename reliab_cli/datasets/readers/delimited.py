"""CSV and TSV text as spreadsheets save it and as people type it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from reliab_cli.datasets import limits
from reliab_cli.datasets.cells import folded, parse_number
from reliab_cli.datasets.files import TextFile, open_text
from reliab_cli.datasets.readers.sheets.rows import SAMPLE, Heading, Record, Sheet, find_heading
from reliab_cli.utils.errors import InputError

__all__ = ["Sheet", "open_delimited", "parse_number", "read_delimited", "records", "remembering"]

# On a tie the comma loses, because it may be a decimal mark.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_LONGEST_CELL = 1 << 24  # characters; the csv module's own limit is shorter than many a document
_FENCE = re.compile(r"```+ *\w*\s*")  # around a table that was copied out of Markdown


def read_delimited(
    path: Path, *, encoding: str | None = None, header: bool | None = True, row_names: bool = False
) -> Sheet:
    """Read a table as text. `find_heading` explains the options."""
    with open_delimited(path, encoding, header, row_names=row_names) as (heading, lines, _):
        return heading.sheet(heading.filled(records(lines, heading, heading.body)))


@contextmanager
def open_delimited(
    path: Path,
    encoding: str | None,
    header: bool | None,
    *,
    names: Sequence[str] = (),
    row_names: bool = False,
    streamed: bool = False,
) -> Iterator[tuple[Heading, TextFile, int]]:
    """A table's heading, its body, and at most how many rows that holds.

    names: of columns that are expected. A file with one of them for its first line has only that column.
    streamed: the rows will not be held together, so their number is neither limited nor counted.
    """
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    with open_text(path, encoding, streamed=streamed) as (text, n_lines):
        start = list(islice(text, SAMPLE))
        declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*\n?', start[0] if start else "", re.IGNORECASE)
        if declared:
            start[0] = "\n"
        for line in (line for line in start if len(line) > limits.COLUMNS.value):
            limits.COLUMNS.check(max(map(line.count, _SEPARATORS + " ")), path)
        separator = declared[1] if declared else _separator(start, names)
        top = chain(start.copy(), remembering(text, start))
        heading = find_heading(_records(top, separator, path, 1), path, separator, header, row_names)
        text.put_back("".join(start[heading.body - 1 :]))
        if not streamed:
            limits.CELLS.check((n_lines - heading.line) * len(heading.first), path)
        yield heading, text, n_lines + 1


def records(lines: Iterable[str], heading: Heading, first_line: int) -> Iterator[Record]:
    """The rows in some lines of a body. No line is taken before its row is asked for."""
    assert heading.separator is not None
    return _records(lines, heading.separator, heading.path, first_line)


def remembering(lines: Iterable[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line


def _separator(lines: list[str], names: Sequence[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        if not any(separator in line for line in lines):
            return 0
        try:
            widths = Counter(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
        except csv.Error:
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    filled = [line for line in lines if line.strip()]
    known = set(map(folded, names))
    if filled and folded(filled[0].strip().strip('"')) in known:
        # Unless it is a title, and the header follows.
        cells = re.split(f"[{_SEPARATORS}]", filled[1]) if len(filled) > 1 else []
        if len(cells) < 2 or known.isdisjoint(folded(cell.strip().strip('"')) for cell in cells):
            return _NO_SEPARATOR
    best = max(
        agreements := {separator: agreement(separator) for separator in _SEPARATORS},
        key=agreements.__getitem__,
    )
    if 2 * agreements[best] < len(filled):
        # Spaces separate only numbers, as NumPy and MATLAB write them.
        rows = map(str.split, filled)
        if 2 * sum(len(words) > 1 and None not in map(parse_number, words) for words in rows) >= len(filled):
            return " "
    return best


def _records(lines: Iterable[str], separator: str, path: Path, first_line: int) -> Iterator[Record]:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    taken: list[str] = []
    # The last line shows whether the file ended inside quotes.
    lines = chain(remembering(lines, taken), ["\n", "\0"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line, most = first_line, limits.COLUMNS.value
    try:
        for cells in reader:
            if len(cells) > most:
                limits.COLUMNS.check(len(cells), path)
            if cells and cells[-1].endswith("\0"):
                if cells == ["\0"]:
                    return
                raise csv.Error
            if len(taken) > 1:
                _check_quotes(taken, separator, len(cells))
            yield line, [] if len(cells) == 1 and _FENCE.fullmatch(taken[0]) else list(map(str.strip, cells))
            line = first_line + reader.line_num
            taken.clear()
    except csv.Error:
        raise InputError(
            f"{path}, line {line}: a quote is never closed, or a cell is far too long. If the quote is part "
            'of the text, put the cell in quotes and double those in it, as in """Hi"", she said".'
        ) from None


def _check_quotes(lines: list[str], separator: str, n_cells: int) -> None:
    """Raise csv.Error if these lines are one row only because a stray quote met another further down."""
    if separator == "\t" and n_cells > 1 and all(line.count("\t") == n_cells - 1 for line in lines):
        raise csv.Error
    unpadded = (re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line) for line in lines)
    next(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))

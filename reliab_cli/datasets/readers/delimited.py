"""CSV and TSV text as spreadsheets save it and as people type it.

The file is read once, in blocks. pandas parses the cells. It tells neither the line of a row nor that a row
is short, so `_Block` first finds where the rows of a block end, and how many cells each has.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from reliab_cli.datasets import limits
from reliab_cli.datasets.cells import MISSING, Notation, folded, number_text, parse_number
from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.files import TextFile, open_text
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.layout import SAMPLE, Heading, Record, Sheet, find_heading
from reliab_cli.datasets.table import Table, TextColumn, find_names
from reliab_cli.utils.arrays import Bools, Floats, Ints
from reliab_cli.utils.errors import InputError

# A bit for each byte of a block, 64 to a number, which is several times faster than an array of booleans.
Bits: TypeAlias = np.ndarray

_SEPARATORS = "\t;|,"  # on a tie the comma loses, because it may be a decimal mark
_NO_SEPARATOR = "\x1f"
_NO_MARK = "\x01"
_LONGEST_CELL = 1 << 24  # characters
_BLOCK_CHARACTERS = 1 << 20
_JUDGED_ROWS = 25
_FENCE = re.compile(rb"```+ *\w*\s*")  # around a table that was copied out of Markdown
_QUOTED = re.compile(rb'"[^"]*+(?:""[^"]*+)*+" *')
_CODE = re.compile(r"\n(?:0\d{4}|\d{16}|\+\d{10})\d*\n")  # as a number it would lose digits
_MISSING = sorted({*MISSING, *map(str.upper, MISSING), "NaN"})
# Before 3.1, pandas' usual parser may be wrong in the last digit.
_EXACT = {"float_precision": "round_trip"} if np.lib.NumpyVersion(pd.__version__) < "3.1.0" else {}


def read_table(path: Path, options: ReadOptions, *, row_names: bool = False) -> Table:
    with _open(path, options, row_names=row_names) as (body, n_lines):
        limits.CELLS.check((n_lines - body.heading.line) * body.width, path)
        return body.table(body.blocks(), n_lines + 1, whole=True)


def read_blocks(path: Path, options: ReadOptions, size: int) -> Iterator[Table]:
    """Read tables from about a megabyte of text each, whatever the `size`. One may hold only gaps."""
    with _open(path, options, streamed=True) as (body, _):
        for rows in body.blocks():
            yield body.table([rows], len(rows.ends), whole=False)


def read_delimited(
    path: Path, *, encoding: str | None = None, header: bool | None = True, row_names: bool = False
) -> Sheet:
    """Read a small table as text. With `header=None` it need not have one. See also `find_heading`."""
    options = ReadOptions(encoding=encoding, all_text=True, needs_header=bool(header))
    return Sheet.of(read_table(path, options, row_names=row_names))


@contextmanager
def _open(
    path: Path, options: ReadOptions, *, row_names: bool = False, streamed: bool = False
) -> Iterator[tuple["_Body", int]]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    with open_text(path, options.encoding, streamed=streamed) as (text, n_lines):
        start = list(islice(text, SAMPLE))
        declared = re.fullmatch(r'"?sep=([\t -~])"?[,;\t]*\n?', start[0] if start else "", re.IGNORECASE)
        if declared:
            start[0] = "\n"
        for line in (line for line in start if len(line) > limits.COLUMNS.value):
            limits.COLUMNS.check(max(map(line.count, _SEPARATORS + " ")), path)
        separator = declared[1] if declared else _separator(start, options.expected_columns)
        heading = find_heading(
            _top_rows(start, text, separator, path), path, "line", options, row_names=row_names
        )
        limits.COLUMNS.check(len(heading.first), path)
        text.put_back("".join(start[heading.body - 1 :]))
        yield _Body(text, heading, separator, options), n_lines


def _separator(lines: list[str], names: Sequence[str]) -> str:
    """Find the separator that splits the most lines into the same number of cells."""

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


def _top_rows(lines: list[str], rest: TextFile, separator: str, path: Path) -> list[Record]:
    """Split the first rows that hold anything, for a look at the layout. `lines` grows if need be."""
    while True:
        more = list(islice(rest, 1))
        rows = _Block("".join(lines).encode(), separator, 1, path, is_last=not more)
        filled = np.flatnonzero(~rows.find_empty())[:SAMPLE]
        lines += more
        if len(filled) >= _JUDGED_ROWS or not more:
            texts = (rows.text(row).decode() for row in filled)
            cells = csv.reader(
                map(str.strip, texts) if separator == " " else texts,
                delimiter=separator,
                skipinitialspace=True,
            )
            return [
                (int(rows.lines[at]), list(map(str.strip, row)))
                for at, row in zip(filled, cells, strict=True)
            ]
        lines += islice(rest, len(lines))


class _Block:
    """The complete rows of a block of text: where each ends, its line, and its number of cells.

    rest: the start of a row whose quotes are still open at the end of the block.
    """

    def __init__(self, block: bytes, separator: str, line: int, path: Path, *, is_last: bool) -> None:
        self.block = block = block if block.endswith(b"\n") else block + b"\n"
        self.separator, self._path, self._line = separator.encode(), path, line
        self.codes = codes = np.frombuffer(block, dtype=np.uint8)
        found = codes == ord("\n")
        breaks, edges = np.flatnonzero(found), _packed(found)
        marks = _packed(np.equal(codes, ord(separator), out=found))
        edges |= marks
        if separator == " ":  # a run of spaces is one separator, and none at the start or end of a line
            marks = ~edges & _before(edges)
        ending = np.arange(len(breaks))
        if b'"' in block:
            quoted = self._find_quoted(_packed(np.equal(codes, ord('"'), out=found)), edges)
            ending = np.flatnonzero(~quoted[breaks // 64] >> breaks.astype("u8") % 64 & 1)
            marks &= ~quoted
        self.ends = breaks[ending] + 1
        self.starts = np.append(0, self.ends)[:-1]
        self.lines = line + np.append(0, ending + 1)  # and last, the line of `rest`
        self.widths = np.diff(_count_before(marks, self.ends), prepend=0) + (separator != " ")
        self.rest = block[self.ends[-1] if len(ending) else 0 :]
        if self.rest and (is_last or len(self.rest) > _LONGEST_CELL):
            raise self._stray_quote(len(block) - len(self.rest))
        for row in np.flatnonzero((np.diff(self.lines) > 1) & (self.widths > 1)) if separator == "\t" else ():
            # Lines that are each a whole row are one only because a stray quote met another.
            if all(each.count(b"\t") == self.widths[row] - 1 for each in self.text(row).splitlines()):
                raise self._stray_quote(self.starts[row])

    def text(self, row: int | np.integer) -> bytes:
        return self.block[self.starts[row] : self.ends[row]]

    def find_empty(self) -> Bools:
        """Mark the rows that hold nothing."""
        nothing = self.separator + b' \t\n"'
        is_filler = np.isin(np.arange(256), list(nothing + b"`"))
        is_empty = is_filler[self.codes[self.ends - 2]] | (self.widths <= 1)
        if is_empty.any():
            is_empty &= is_filler[self.codes[self.starts]]
            is_empty &= is_filler[self.codes[np.minimum(self.starts + 1, self.ends - 1)]]
        for row in np.flatnonzero(is_empty).tolist():
            is_empty[row] = not (text := self.text(row)).strip(nothing) or bool(_FENCE.fullmatch(text))
        return is_empty

    def _find_quoted(self, quotes: Bits, edges: Bits) -> Bits:
        """Mark the text between a cell's quotes. A quote in unquoted text, as in 5" nail, opens nothing."""
        quoted = _running_parity(quotes)
        bare = ~(quoted | quotes | edges)
        if not ((bare & _before(quotes)).any() or (quotes & _before(bare)).any()):
            return quoted
        block, ends, is_quote, end = self.block, self.separator + b"\n", np.zeros(len(self.block), bool), 0
        while (start := block.find(b'"', end)) >= 0:
            end = start + 1
            if self.separator == b" " or block[max(start - 99, 0) : start].rstrip(b" ")[-1:] in ends:
                is_quote[start] = True
                if not (cell := _QUOTED.match(block, start)):
                    break
                end = cell.end()
                if block[end] not in ends and b"\n" in cell[0]:
                    raise self._stray_quote(start)
                is_quote[block.rindex(b'"', start, end)] = True
        return _running_parity(_packed(is_quote))

    def _stray_quote(self, position: int) -> InputError:
        line = self._line + self.block.count(b"\n", 0, position)
        return InputError(
            f"{self._path}, line {line}: a quote is never closed, or a cell is far too long. If the quote is "
            'part of the text, put the cell in quotes and double those in it, as in """Hi"", she said".'
        )


def _packed(marks: Bools) -> Bits:
    bits = np.packbits(marks, bitorder="little")
    return np.append(bits, np.zeros(16 - len(bits) % 8, np.uint8)).view("<u8")


def _before(marks: Bits) -> Bits:
    """Mark each byte that stands just before a marked one."""
    moved = marks >> 1
    moved[:-1] |= marks[1:] << 63
    return moved


def _count_before(marks: Bits, positions: Ints) -> Ints:
    """Count the marks before each position."""
    earlier = np.append(0, np.bitwise_count(marks).cumsum(dtype=np.int64))[positions // 64]
    below = ~(~np.uint64(0) << positions.astype("u8") % 64)
    return earlier + np.bitwise_count(marks[positions // 64] & below)


def _running_parity(marks: Bits) -> Bits:
    """Mark each byte up to which the number of marks is odd."""
    parity = marks.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        parity ^= parity << shift
    parity[1:] ^= -np.bitwise_xor.accumulate(parity >> 63)[:-1]
    return parity


class _Body:
    """Parses the rows below a heading. A column is read as numbers for as long as it holds plain ones."""

    def __init__(self, text: TextFile, heading: Heading, separator: str, options: ReadOptions) -> None:
        self._text, self.heading, self._separator = text, heading, separator
        self.width, self._names = len(heading.first), heading.columns()
        self._mark = "."
        self._decimal: str | None = None
        positions = [at for at, name in self._names.items() if name and not options.as_written(name)]
        if options.schema is None:
            self._numeric = self._numeric_in_sample(positions, options)
        else:
            self._numeric = self._numeric_in_schema(positions, options.schema)
        heading.sample.clear()  # that of a wide table is large

    def _numeric_in_sample(self, positions: list[int], options: ReadOptions) -> set[int]:
        sample = list(zip(*self.heading.sample[:_JUDGED_ROWS], strict=True)) or [()] * self.width
        notation = Notation()
        for position in positions:
            cells = () if notation.decimal else sample[position]
            if re.search("[.,]", "".join(cells)) and sum(parse_number(cell) is None for cell in cells) < 2:
                notation.observe(cells)
        if notation.decimal and notation.mark:
            self._mark = self._decimal = notation.mark
        elif self._separator not in ", " or "," in notation.used:
            self._mark = _NO_MARK  # 1.250 stays text, until the schema has seen the whole file
        # Where a column may be one of ticks, the labels need to tell an empty cell from a question mark.
        ticks = {1.0, 0.0} if options.blank_labels else {1.0}
        return {
            at
            for at in positions
            if self._mark != self._separator and _are_plain(sample[at], self._mark, ticks)
        }

    def _numeric_in_schema(self, positions: list[int], schema: Sequence[Column]) -> set[int]:
        """Choose the columns that pandas reads just as the model's notation would."""
        numbers = [column for column in schema if column.type == "number" and not column.units]
        if self._separator != "," and any(column.decimal == "," for column in numbers):
            self._mark = ","
        is_usual = self._mark == "." and self._separator != ";"
        names = [c.name for c in numbers if c.decimal == self._mark or (is_usual and "." not in c.grouping)]
        found = find_names(names, [self._names[position] for position in positions])
        return {positions[index] for index in found if index is not None}

    def blocks(self) -> Iterator[_Block]:
        size = _BLOCK_CHARACTERS * min(1 + self.width // 32, 64)  # pandas spends time on each column of each
        line, rest, is_last = self.heading.body, b"", False
        while not is_last:
            block = self._text.take(max(size, len(rest)))
            is_last = not block
            if block or rest:
                rows = _Block(rest + block, self._separator, line, self.heading.path, is_last=is_last)
                line, rest = int(rows.lines[-1]), rows.rest
                del block
                yield rows

    def table(self, blocks: Iterable[_Block], most_rows: int, *, whole: bool) -> Table:
        # Pages of this matrix that no row reaches, as cells have line breaks, take no memory.
        matrix, lines, n_rows = np.empty((most_rows, self.width)), [np.zeros(0, dtype=int)], 0
        texts: dict[int, dict[str, int]] = {at: {} for at in range(self.width) if at not in self._numeric}
        for rows in blocks:
            content, filled = self._regular(rows)
            if not filled.size:
                continue
            frame = self._parse(content, texts)
            for position, dtype in enumerate(frame.dtypes):
                if position not in texts and dtype.kind not in "iuf":
                    texts[position] = {}
                    matrix[:n_rows, position] = _numbered(matrix[:n_rows, position], texts[position])
            for position, numbering in texts.items():
                frame[position] = _numbered(frame[position].to_numpy(), numbering)
            matrix[n_rows : n_rows + len(frame)] = frame.to_numpy(np.float64)
            lines.append(filled)
            n_rows += len(frame)
        names = [self._names.get(position, "") for position in range(self.width)]
        columns = tuple(
            TextColumn(n, tuple(texts[at])) if at in texts else Column(n) for at, n in enumerate(names)
        )
        separator = "," if self._separator == _NO_SEPARATOR else self._separator
        values, path = matrix[:n_rows], self.heading.path
        table = Table(
            path, columns, values, np.concatenate(lines), separator=separator, decimal=self._decimal
        )
        return self.heading.finish(table, whole=whole)

    def _regular(self, rows: _Block) -> tuple[bytes, Ints]:
        """Return the rows of data with the table's width, and their lines. Empty rows are noted as gaps."""
        heading, separator, is_empty = self.heading, rows.separator, rows.find_empty()
        for row in np.flatnonzero(is_empty).tolist():
            heading.note_gap(int(rows.lines[row]), blank=bool(rows.widths[row] < min(2, self.width)))
        is_data = ~is_empty
        if heading.names and self.width > 1 and not heading.first[-1].isdecimal():
            is_data &= ~self._find_headers(rows)
        uneven = np.flatnonzero(is_data & (rows.widths != self.width)).tolist()
        if is_data.all() and not uneven:
            return rows.block[: len(rows.block) - len(rows.rest)], rows.lines[:-1]
        texts = {row: rows.text(row) for row in np.flatnonzero(is_data).tolist()}
        for row in uneven:
            bare = re.sub(rb'(?:[%s] *(?:"")?)*+$' % re.escape(separator), b"", texts[row][:-1], count=1)
            n_filled = rows.widths[row] - texts[row].count(separator, len(bare)) * (separator != b" ")
            heading.check_width(int(rows.lines[row]), rows.widths[row], n_filled)
            texts[row] = bare + separator * (self.width - n_filled) + b"\n"
        return b"".join(texts.values()), rows.lines[:-1][is_data]

    def _find_headers(self, rows: _Block) -> Bools:
        """Mark the rows that repeat the header, as where two exports were joined."""
        is_header = np.zeros(len(rows.ends), dtype=bool)
        first = self.heading.first
        word = re.escape(first[0].partition('"')[0].encode())
        initials = rows.codes[rows.starts + (rows.codes[rows.starts] == ord('"'))]
        may_be = (initials == (first[0] or self._separator).encode()[0]) | (initials == codecs.BOM_UTF8[0])
        header = self._separator.join(first).split(self._separator)
        start = re.compile(rb'(?:\xef\xbb\xbf)?"?%s"? *[%s]' % (word, re.escape(rows.separator)))
        for row, position in zip(np.flatnonzero(may_be).tolist(), rows.starts[may_be].tolist(), strict=True):
            if start.match(rows.block, position):
                cells = rows.text(row).decode("utf-8-sig").split(self._separator)
                is_header[row] = [cell.strip().strip('"') for cell in cells] == header
        return is_header

    def _parse(self, content: bytes, texts: Iterable[int]) -> pd.DataFrame:
        as_text = dict.fromkeys(texts, object)
        numeric = (position for position in range(self.width) if position not in as_text)
        return pd.read_csv(
            io.BytesIO(content),
            sep=r"\s+" if self._separator == " " else self._separator,
            decimal=self._mark,
            header=None,
            dtype=as_text or None,
            na_values=dict.fromkeys(numeric, _MISSING) if as_text else _MISSING,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=b" " in content,
            low_memory=False,
            **_EXACT,
        )


def _numbered(cells: np.ndarray, numbering: dict[str, int]) -> Floats:
    """Return each cell's number in `numbering`, which gains the new ones. An empty cell is NaN."""
    is_varied = cells.dtype == object and len(set(cells[:100])) > 50  # so that hashing twice would not pay
    codes, distinct = (slice(-1), cells) if is_varied else pd.factorize(cells)
    try:
        texts = list(map(str.strip, distinct.tolist()))
    except TypeError:  # pandas has taken them for numbers, or for true and false
        texts = [
            number_text(cell) if isinstance(cell, float) else str(cell).strip() for cell in distinct.tolist()
        ]
    numbers = [numbering.setdefault(text, len(numbering)) if text else np.nan for text in texts]
    return np.array([*numbers, np.nan])[codes]


def _are_plain(cells: Sequence[str], mark: str, ticks: set[float]) -> bool:
    """Tell whether the cells are numbers that pandas can read, or missing; and not only `ticks`."""
    text = "\n".join(["", *set(cells).difference(_MISSING), ""])
    if "_" in text or (mark != "." and "." in text) or _CODE.search(text):  # float() reads 1_2 as 12
        return False
    try:
        return not set(map(float, text.replace(mark, ".").split("\n")[1:-1])) <= ticks
    except ValueError:
        return False

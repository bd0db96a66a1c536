"""A CSV or TSV file as a typed table, whole or a block of rows at a time."""

import io
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import length_hint
from pathlib import Path

from reliab_cli.datasets.model import Column
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.delimited import open_delimited, read_delimited, records, remembering
from reliab_cli.datasets.readers.formats import formats_by_suffix
from reliab_cli.datasets.readers.sheets.grid import Grid
from reliab_cli.datasets.readers.sheets.kinds import typed_table
from reliab_cli.datasets.readers.sheets.plain import PlainParser
from reliab_cli.datasets.readers.sheets.rows import Heading, Record, Sheet, notation_for
from reliab_cli.datasets.table import Table, find_names

_BLOCK_CHARACTERS = 1 << 21
_STREAMED_CHARACTERS = 1 << 20
_QUICK_ATTEMPTS = 3


def read_table(path: Path, options: ReadOptions, wanted: Sequence[Column] | None = None) -> Table:
    return typed_table(_read_grid(path, options, wanted or ()), options, wanted)


def _read_grid(path: Path, options: ReadOptions, wanted: Sequence[Column]) -> Grid:
    names = [*options.named_columns, *(column.name for column in wanted)]
    opened = partial(open_delimited, path, options.encoding, options.header, names=names)
    textual: set[int] = set()
    for _ in range(_QUICK_ATTEMPTS):
        with opened() as (heading, body, most_rows):
            parser = _parser(heading, options, wanted, textual)
            blocks = iter(
                partial(body.take, _BLOCK_CHARACTERS * _width_factor(heading, step=32, most=64)), b""
            )
            if (grid := parser.grid(blocks, heading.body, most_rows, whole=True)) is not None:
                return grid
        if not parser.surprises:
            break
        textual |= parser.surprises
    with opened() as (heading, body, _):
        return heading.sheet(heading.filled(records(body, heading, heading.body))).grid()


def read_blocks(path: Path, options: ReadOptions, wanted: Sequence[Column], size: int) -> Iterator[Table]:
    """Tables from a few megabytes of text each, whatever the `size`. One may hold only gaps."""
    names = [column.name for column in wanted]
    with open_delimited(path, options.encoding, None, names=names, streamed=True) as (heading, body, _):
        parser, line = _parser(heading, options, wanted, set()), heading.body
        while block := body.take(_STREAMED_CHARACTERS * _width_factor(heading, step=128, most=16)):
            lines = list(io.StringIO(block.decode()))
            grid = parser.grid([block], line, len(lines), whole=False)
            if grid is None:
                found = _block_records(lines, body, heading, line)
                grid = heading.sheet(heading.filled(found), whole=False).grid(parser.notation)
            yield typed_table(grid, options, wanted)
            line += len(lines)


def _width_factor(heading: Heading, *, step: int, most: int) -> int:
    """pandas spends time on each column of each block, so a wide table needs larger ones."""
    return min(1 + len(heading.first) // step, most)


def _block_records(lines: list[str], rest: Iterable[str], heading: Heading, line: int) -> Iterator[Record]:
    """The rows that start in `lines`, which grows by the further lines of its last row."""
    waiting = iter(lines.copy())
    for record in records(chain(waiting, remembering(rest, lines)), heading, line):
        yield record
        if not length_hint(waiting):
            return


def _parser(
    heading: Heading, options: ReadOptions, wanted: Sequence[Column], textual: set[int]
) -> PlainParser:
    columns = heading.columns(heading.used_by(heading.sample))
    nominal = find_names([column.name for column in wanted if column.values is not None], [*columns.values()])
    positions = list(columns)
    written = {position for position, name in columns.items() if options.as_written(name)}
    written |= {positions[index] for index in nominal if index is not None}
    return PlainParser(heading, notation_for(heading.separator), written, textual)


def read_sheet(path: Path, encoding: str | None = None, *, row_names: bool = False) -> Sheet:
    """A small table as text, from a workbook, a Parquet file, or else delimited text."""
    for known in formats_by_suffix(path):
        if known.module in {".workbook", ".parquet"}:
            return known.reader("read_sheet")(path)
    return read_delimited(path, encoding=encoding, row_names=row_names)

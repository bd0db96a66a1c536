"""A CSV or TSV file as a typed table, whole or a block of rows at a time."""

from collections.abc import Iterator, Sequence
from itertools import chain
from operator import length_hint
from pathlib import Path

from reliab_cli.datasets.model import Column
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.delimited import open_delimited, read_delimited, records
from reliab_cli.datasets.readers.formats import formats_by_suffix
from reliab_cli.datasets.readers.sheets.grid import Grid
from reliab_cli.datasets.readers.sheets.kinds import typed_table
from reliab_cli.datasets.readers.sheets.plain import Parsed, PlainParser
from reliab_cli.datasets.readers.sheets.rows import Heading, Record, Sheet, notation_for
from reliab_cli.datasets.table import Table, find_names

_BLOCK_CHARACTERS = 1 << 22
_BLOCK_LINES = 100_000


def read_table(path: Path, options: ReadOptions, wanted: Sequence[Column] | None = None) -> Table:
    return typed_table(_read_grid(path, options, wanted or ()), options, wanted)


def _read_grid(path: Path, options: ReadOptions, wanted: Sequence[Column]) -> Grid:
    names = [*options.named_columns, *(column.name for column in wanted)]
    with open_delimited(path, options.encoding, options.header, names=names) as (heading, lines, most_rows):
        parser = _parser(heading, options, wanted)

        def blocks() -> Iterator[Parsed | None]:
            line = heading.body
            while block := _take(lines, _BLOCK_LINES):
                yield parser.parse(block, line)
                line += len(block)

        if (grid := parser.grid(blocks(), most_rows, whole=True)) is not None:
            return grid
    with open_delimited(path, options.encoding, options.header, names=names) as (heading, lines, _):
        return heading.sheet(heading.filled(records(lines, heading, heading.body))).grid()


def read_blocks(path: Path, options: ReadOptions, wanted: Sequence[Column], size: int) -> Iterator[Table]:
    """Tables of at most `size` rows. Where the file ends in empty rows, the last may hold only gaps."""
    names = [column.name for column in wanted]
    with open_delimited(path, options.encoding, None, names=names, streamed=True) as (heading, lines, _):
        parser, line = _parser(heading, options, wanted), heading.body
        while block := _take(lines, size):
            grid = parser.grid([parser.parse(block, line)], len(block), whole=False)
            if grid is None:
                found = list(_block_records(block, lines, heading, line))
                grid = heading.sheet(heading.filled(found), whole=False).grid(parser.notation)
            yield typed_table(grid, options, wanted)
            line += len(block)


def _block_records(block: list[str], rest: Iterator[str], heading: Heading, line: int) -> Iterator[Record]:
    """The rows that start in `block`, which grows by the further lines of its last row."""

    def further() -> Iterator[str]:
        for text in rest:
            block.append(text)
            yield text

    waiting = iter(block.copy())
    for record in records(chain(waiting, further()), heading, line):
        yield record
        if not length_hint(waiting):
            return


def _parser(heading: Heading, options: ReadOptions, wanted: Sequence[Column]) -> PlainParser:
    columns = heading.columns(heading.used_by(heading.sample))
    nominal = find_names([column.name for column in wanted if column.values is not None], [*columns.values()])
    positions = list(columns)
    written = {position for position, name in columns.items() if options.as_written(name)}
    written |= {positions[index] for index in nominal if index is not None}
    return PlainParser(heading, notation_for(heading.separator), written)


def _take(lines: Iterator[str], most: int) -> list[str]:
    block, characters = [], 0
    for line in lines:
        block.append(line)
        characters += len(line)
        if characters >= _BLOCK_CHARACTERS or len(block) == most:
            break
    return block


def read_sheet(path: Path, encoding: str | None = None, *, row_names: bool = False) -> Sheet:
    """A small table as text, from a workbook, a Parquet file, or else delimited text."""
    for known in formats_by_suffix(path):
        if known.module in {".workbook", ".parquet"}:
            return known.reader("read_sheet")(path)
    return read_delimited(path, encoding=encoding, row_names=row_names)

"""Fit a table to a printed page: choose its type, turn it, and cut it. Lengths are in points.

Widths are those of Computer Modern, which is wider than the fonts of the publishers' classes.
"""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from reliab_cli.report.render.latex_text import printed
from reliab_cli.report.tables.text_table import Block, TextCell, TextTable, one_line


class Area(NamedTuple):
    width: float
    height: float


class TypeSize(NamedTuple):
    points: int
    line: float
    digit: float  # a digit's width
    padding: float


_SIZES = (TypeSize(9, 11, 4.63, 5), TypeSize(8, 9.5, 4.25, 4), TypeSize(7, 8.4, 3.99, 2.5))
_CAPTION = TypeSize(10, 12, 5, 0)
_RULE, _GAP, _AROUND_CAPTION, _CONTINUED = 5.6, 8, 28, 20
# Widths in digits; other characters count 1.
_WIDTHS = {
    **dict.fromkeys("ijl.,:;'[]|", 0.6),
    **dict.fromkeys("ftrsI -()", 0.8),
    **dict.fromkeys("bdhknpquvxyS", 1.12),
    **dict.fromkeys("ABCDEFGHKLNOPQRTUVXYZw", 1.52),
    **dict.fromkeys("m±+%&#<>=@×~", 1.65),
    **dict.fromkeys("MW∞—", 2.05),
}
_BOLD = 1.16


@dataclass
class FloatContent:
    parts: list[TextTable] = field(default_factory=list)  # set one above the other
    notes: list[str] = field(default_factory=list)


class FittedTable(NamedTuple):
    size: TypeSize
    floats: list[FloatContent]
    n_strips: int  # the runs of columns that it was cut into
    reshaped: bool  # turned, or with its texts broken to keep it whole
    width: float


def fit(table: TextTable, area: Area) -> FittedTable:
    """Set a table in the largest type at which it is whole; failing that, in the smallest, in pieces."""
    upright = _fit_as_it_is(_wrapped(table, area), area)
    if upright.n_strips == 1:
        return upright
    forms = [table, table.transposed()] if table.columns_are else [table]
    best = upright
    if (
        table.columns_are
        and (turned := _fit_as_it_is(_wrapped(forms[1], area), area)).n_strips < best.n_strips
    ):
        best = turned._replace(reshaped=True)
    if best.n_strips > 1 and (whole := next(filter(None, (_squeezed(form, area) for form in forms)), None)):
        return _fit_as_it_is(whole, area)._replace(reshaped=True)
    return best


def _fit_as_it_is(table: TextTable, area: Area) -> FittedTable:
    for size in _SIZES:
        strips = _strips(table, size, area)
        if len(strips) == 1 or size is _SIZES[-1]:
            floats = _floats(table, strips, size, area)
            width = max(_width(_column_digits(strip), size) for strip in strips)
            if len(floats) == 1 and width <= area.width:
                break
    return FittedTable(size, floats, len(strips), False, width)


@lru_cache(4096)
def _digits(text: str) -> float:
    return max(sum(_WIDTHS.get(char, 1.0) for char in printed(line)) for line in text.split("\n"))


def _column_digits(table: TextTable) -> list[float]:
    def digits(cell: TextCell) -> float:
        beside = (f"±{cell.spread}" if cell.spread else "") + (f" ({cell.rank})" if cell.rank else "")
        return _digits(cell.text) * (_BOLD if cell.bold else 1) + _digits(beside) + 1.5 * bool(cell.mark)

    rows = [row for block in table.blocks for row in block.cells]
    widths = [_digits(name) for name in table.header]
    for row in rows:
        for column, cell in enumerate(row if len(row) == len(widths) else row[:-1]):
            widths[column] = max(widths[column], digits(cell))
    for row in (row for row in rows if len(row) < len(widths)):
        widths[-1] += max(0, digits(row[-1]) - sum(widths[len(row) - 1 :]))
    return widths


def _width(digits: Sequence[float], size: TypeSize) -> float:
    return sum(digits) * size.digit + 2 * size.padding * (len(digits) - 1)


def _wrapped(table: TextTable, area: Area) -> TextTable:
    """Break the longest texts into lines, until the text columns and any one other column fit."""
    size, fixed = _SIZES[-1], table.text_columns
    for most in range(int(area.width / size.digit), 8, -3):
        wrapped = _with_lines(table, area, partial(_broken, most=most))
        digits = _column_digits(wrapped)
        if _width([*digits[:fixed], *sorted(digits[fixed:])[-1:]], size) <= area.width:
            break
    return wrapped


def _squeezed(table: TextTable, area: Area) -> TextTable | None:
    """Set as few texts in two lines as make the table fit; None if that is not enough."""

    def fitting(most: int) -> TextTable | None:
        narrow = _with_lines(table, area, lambda text: _halved(text) if _digits(text) > most else text)
        return narrow if _width(_column_digits(narrow), _SIZES[-1]) <= area.width else None

    narrowest = fitting(0)
    return narrowest and next(filter(None, map(fitting, range(30, 0, -2))), narrowest)


def _with_lines(table: TextTable, area: Area, into_lines: Callable[[str], str]) -> TextTable:
    for_heading = area.width / _SIZES[-1].digit / _BOLD / 1.17  # so that it fits in the largest type too
    blocks = [
        Block(
            [[replace(cell, text=into_lines(one_line(cell.text))) for cell in row] for row in block.cells],
            _broken(one_line(block.heading), for_heading),
        )
        for block in table.blocks
    ]
    return replace(table, header=[into_lines(one_line(name)) for name in table.header], blocks=blocks)


def _broken(text: str, most: float) -> str:
    lines = text
    for length in range(int(1.3 * most), 0, -1):
        if _digits(lines) <= most:
            break
        lines = "\n".join(textwrap.wrap(text, length))
    return lines


def _halved(text: str) -> str:
    """Break a text at the space that leaves it narrowest."""
    ways = (f"{text[:at]}\n{text[at + 1 :]}" for at, char in enumerate(text) if char == " ")
    return min(ways, key=_digits, default=text)


def _strips(table: TextTable, size: TypeSize, area: Area) -> list[TextTable]:
    """Cut a table into the fewest runs of columns that fit the width. Each repeats the text columns."""
    fixed, digits = table.text_columns, _column_digits(table)

    def fits(start: int, stop: int) -> bool:
        return _width(digits[:fixed] + digits[start:stop], size) <= area.width

    starts = [fixed]
    for column in range(fixed + 1, len(digits)):
        if not fits(starts[-1], column + 1):
            starts.append(column)
    if (count := len(starts)) == 1:
        return [table]
    even = [fixed + math.ceil((len(digits) - fixed) * index / count) for index in range(count + 1)]
    edges = even if all(fits(*edge) for edge in pairwise(even)) else [*starts, len(digits)]
    runs = [slice(*edge) for edge in pairwise(edges)]
    return [
        replace(
            table,
            header=[*table.header[:fixed], *table.header[run]],
            blocks=[
                Block([row[:fixed] + (row[run] or row[-1:]) for row in block.cells], block.heading)
                for block in table.blocks
            ],
        )
        for run in runs
    ]


def _prose_height(texts: Sequence[str], size: TypeSize, area: Area) -> float:
    return math.ceil(1.08 * _digits(one_line(" ".join(texts))) * size.digit / area.width) * size.line


def _n_lines(texts: Sequence[str]) -> int:
    return 1 + max(text.count("\n") for text in texts)


def _height(table: TextTable, size: TypeSize) -> float:
    lines = _n_lines(table.header) + sum(_n_lines([block.heading]) for block in table.blocks if block.heading)
    lines += sum(_n_lines([cell.text for cell in row]) for block in table.blocks for row in block.cells)
    return lines * size.line + (len(table.blocks) + 1) * _RULE + _GAP


def _pieces(strips: Sequence[TextTable], size: TypeSize, room: float) -> Iterator[TextTable]:
    """Yield a table for each block and strip, block by block. A block is cut only if it is too tall."""
    for blocks in zip(*(strip.blocks for strip in strips), strict=True):
        for strip, block in zip(strips, blocks, strict=True):
            for count in range(1, max(len(block.rows), 1) + 1):
                edges = [math.ceil(len(block.rows) * index / count) for index in range(count + 1)]
                cuts = [Block(block.rows[start:stop], block.heading) for start, stop in pairwise(edges)]
                pieces = [replace(strip, blocks=[cut]) for cut in cuts]
                if all(_height(piece, size) <= room for piece in pieces):
                    break
            yield from pieces


def _floats(table: TextTable, strips: Sequence[TextTable], size: TypeSize, area: Area) -> list[FloatContent]:
    notes = table.notes[table.in_caption :]
    caption = _prose_height([table.title, *table.notes[: table.in_caption]], _CAPTION, area) + _AROUND_CAPTION
    for_notes = min(_prose_height(notes, size, area), area.height / 3)  # so that they stay with some rows
    floats = [FloatContent()]

    def fits(parts: Sequence[TextTable], below: float) -> bool:
        above = caption if len(floats) == 1 else _CONTINUED
        return above + sum(_height(part, size) for part in parts) + below <= area.height

    pieces = list(_pieces(strips, size, area.height - caption - for_notes))
    for piece in pieces:
        parts = floats[-1].parts
        if parts and len(strips) == 1:
            joined = [replace(piece, blocks=[*parts[0].blocks, *piece.blocks])]
        else:
            joined = [*parts, piece]
        if not parts or fits(joined, for_notes if piece is pieces[-1] else 0):
            floats[-1].parts = joined
        else:
            floats.append(FloatContent([piece]))
    for note in notes:
        if not fits(floats[-1].parts, _prose_height([*floats[-1].notes, note], size, area)):
            floats.append(FloatContent())
        floats[-1].notes.append(note)
    return floats

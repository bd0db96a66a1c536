"""Tables as LaTeX floats that need only booktabs.

The type is the largest at which a table fits the narrow page of the article class. A table that does not fit
at 5 pt is continued in further floats.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from reliab_cli.report.render.latex_text import escape, printed
from reliab_cli.report.tables.table import Block, TextCell, TextTable

# In points. The height leaves room for the caption.
_PAGE_WIDTH, _PAGE_HEIGHT, _COLUMN_WIDTH = 345, 515, 235
_RULE_HEIGHT = 5.2


class Size(NamedTuple):
    points: int
    line: float
    digit: float  # a digit's width in Computer Modern
    padding: float


_SIZES = (
    Size(9, 11, 4.63, 5),
    Size(8, 9.5, 4.25, 4),
    Size(7, 8, 3.99, 3),
    Size(6, 7, 3.67, 2),
    Size(6, 6.3, 3.67, 2),
    Size(5, 6, 3.41, 1.5),
)
# Widths in digits; other characters count 1.
_WIDTHS = {
    **dict.fromkeys("ijl.,:;'[]|", 0.6),
    **dict.fromkeys("ftrsI -()/", 0.8),
    **dict.fromkeys("bdhknpquvxy", 1.12),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZw", 1.5),
    **dict.fromkeys("mMW±+%&#<>=", 1.65),
}


def to_latex(table: TextTable) -> str:
    size = next((size for size in _SIZES if _fits(table, size)), _SIZES[-1])
    parts = [part for narrow in _split_columns(table, size) for part in _split_rows(narrow, size)]
    floats = [_float(part, size, first=index == 0) for index, part in enumerate(parts)]
    return "% Written by reliab. Needs \\usepackage{booktabs}.\n" + "\n".join(floats)


def _float(table: TextTable, size: Size, first: bool) -> str:
    environment = "table*" if _width(table, size) > _COLUMN_WIDTH else "table"
    title = escape(table.title)
    columns = len(table.header)
    lines = [
        rf"\begin{{{environment}}}[tp]",
        rf"\caption{{{title}}}\label{{tab:{table.name}}}"
        if first
        else rf"\centerline{{{title} (continued)}}",
        r"\smallskip\centering",
        rf"\fontsize{{{size.points}}}{{{size.line:g}}}\selectfont\setlength{{\tabcolsep}}{{{size.padding:g}pt}}",
        rf"\begin{{tabular}}{{@{{}}{('l' * table.text_columns).ljust(columns, 'c')}@{{}}}}",
        r"\toprule",
        " & ".join(map(escape, table.header)) + r" \\",
    ]
    for block in table.blocks:
        lines.append(r"\midrule")
        if block.heading:
            lines.append(rf"\multicolumn{{{columns}}}{{@{{}}l}}{{\textbf{{{escape(block.heading)}}}}} \\")
        lines += [_row(row, columns) for row in block.cells]
    lines += [r"\bottomrule", r"\end{tabular}"]
    if table.notes:
        lines += [r"\par\smallskip\raggedright", *map(escape, table.notes), r"\par"]
    return "\n".join([*lines, rf"\end{{{environment}}}", ""])


def _row(row: list[TextCell], columns: int) -> str:
    cells = [
        (rf"\textbf{{{escape(cell.text)}}}" if cell.bold else escape(cell.text))
        + (rf"$\pm${cell.spread}" if cell.spread else "")
        for cell in row
    ]
    if len(row) < columns:
        cells[-1] = rf"\multicolumn{{{columns - len(row) + 1}}}{{c}}{{{cells[-1]}}}"
    return " & ".join(cells) + r" \\"


def _fits(table: TextTable, size: Size) -> bool:
    return _width(table, size) <= _PAGE_WIDTH and _height(table, size) <= _PAGE_HEIGHT


def _digits(text: str) -> float:
    return sum(_WIDTHS.get(char, 1.0) for char in printed(text))


def _width(table: TextTable, size: Size) -> float:
    rows = [row for block in table.blocks for row in block.cells if len(row) == len(table.header)]
    digits = sum(
        max(
            _digits(cell.text) * (1.16 if cell.bold else 1)
            + (_digits(f"±{cell.spread}") if cell.spread else 0)
            for cell in column
        )
        for column in zip(map(TextCell, table.header), *rows, strict=True)
    )
    return digits * size.digit + 2 * size.padding * (len(table.header) - 1)


def _height(table: TextTable, size: Size) -> float:
    note_lines = math.ceil(1.1 * _digits(" ".join(table.notes)) * size.digit / _PAGE_WIDTH)
    rows = sum(len(block.rows) + bool(block.heading) for block in table.blocks)
    return (1 + rows + note_lines) * size.line + (len(table.blocks) + 2) * _RULE_HEIGHT


def _split_columns(table: TextTable, size: Size) -> Iterator[TextTable]:
    """Tables that each fit the page's width, and repeat the leading text columns."""
    fixed, end = table.text_columns, len(table.header)

    def part(start: int, stop: int) -> TextTable:
        blocks = [
            Block([row[:fixed] + (row[start:stop] or row[-1:]) for row in block.cells], block.heading)
            for block in table.blocks
        ]
        return replace(table, header=[*table.header[:fixed], *table.header[start:stop]], blocks=blocks)

    start = fixed
    for stop in range(fixed + 1, end):
        if _width(part(start, stop + 1), size) > _PAGE_WIDTH:
            yield part(start, stop)
            start = stop
    yield part(start, end)


def _split_rows(table: TextTable, size: Size) -> Iterator[TextTable]:
    """Tables that each fit the page's height. A block is cut only if it is too long for a page."""
    room = _PAGE_HEIGHT - _height(replace(table, blocks=[Block([], "heading")]), size)
    most = max(10, int(room / size.line))
    blocks: list[Block] = []
    for block in table.blocks:
        for start in range(0, len(block.rows), most):
            piece = Block(block.rows[start : start + most], block.heading)
            if blocks and _height(replace(table, blocks=[*blocks, piece]), size) > _PAGE_HEIGHT:
                yield replace(table, blocks=blocks, notes=())
                blocks = []
            blocks.append(piece)
    yield replace(table, blocks=blocks)

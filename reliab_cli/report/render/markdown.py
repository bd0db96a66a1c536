"""Tables as Markdown that also reads well in a terminal."""

import re
from collections.abc import Iterable

from tabulate import tabulate

from reliab_cli.report.tables.text_table import Block, TextCell, TextTable, one_line
from reliab_cli.utils.formulas import segments

# An underscore within a word, and an ampersand that starts no entity, are plain text already.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_ENTITY_START = re.compile(r"&(?=#?\w+;)")


def escape(text: str) -> str:
    return "".join(_escape(each) if isinstance(each, str) else f"${each.tex()}$" for each in segments(text))


def _escape(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", _ENTITY_START.sub("&amp;", one_line(text)))
    return text.replace("<", "&lt;").replace(">", "&gt;")


def to_markdown(tables: Iterable[TextTable]) -> str:
    return "\n".join(map(_table, tables))


def _table(table: TextTable) -> str:
    parts = [f"### {escape(table.title)}", *(_block(table, block) for block in table.blocks)]
    if table.notes:
        parts.append("\n".join(f"- {escape(note)}" for note in table.notes))
    return "\n\n".join(parts) + "\n"


def _block(table: TextTable, block: Block) -> str:
    header = [block.heading or table.header[0], *table.header[1:]]
    rows = [[_cell(cell) for cell in row] + [""] * (len(header) - len(row)) for row in block.cells]
    alignment = ["left" if column < table.text_columns else "right" for column in range(len(header))]
    return str(tabulate(rows, list(map(escape, header)), "pipe", disable_numparse=True, colalign=alignment))


def _cell(cell: TextCell) -> str:
    text = f"**{escape(cell.text)}**" if cell.bold else escape(cell.text)
    if cell.underlined:
        text = f"<u>{text}</u>"
    return " ".join(
        filter(None, [text, cell.spread and f"± {cell.spread}", cell.rank and f"({cell.rank})", cell.mark])
    )

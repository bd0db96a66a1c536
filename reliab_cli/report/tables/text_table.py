"""A table as plain text, before Markdown, LaTeX or HTML escapes it and gives it a look."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reliab_cli.metrics.metric_registry import find_metric

NOTHING = "–"


@dataclass(frozen=True)
class TextCell:
    text: str
    bold: bool = False
    spread: str = ""  # shown after ±
    underlined: bool = False
    rank: str = ""  # shown in brackets
    mark: str = ""  # of a significance test


@dataclass(frozen=True)
class Block:
    """Rows under one heading. The last cell of a short row spans the remaining columns."""

    rows: Sequence[Sequence[TextCell | str]]
    heading: str = ""

    @property
    def cells(self) -> list[list[TextCell]]:
        return [[cell if isinstance(cell, TextCell) else TextCell(cell) for cell in row] for row in self.rows]


@dataclass(frozen=True)
class TextTable:
    name: str  # safe as a file name, a LaTeX label and an HTML id
    title: str
    header: Sequence[str]
    blocks: Sequence[Block]
    notes: Sequence[str] = ()
    text_columns: int = 1  # so many columns are set flush left
    in_caption: int = 0  # so many notes, from the first, belong in a printed table's caption
    columns_are: str = ""  # what a column stands for, if the table may be turned to fit a page
    study: str = ""  # whose [tables] apply, if not the config's own

    @property
    def is_ragged(self) -> bool:
        """Tell whether cells end in marks or ranks, so that their digits line up only flush left."""
        return any(cell.mark or cell.rank for block in self.blocks for row in block.cells for cell in row)

    def transposed(self) -> "TextTable":
        """Swap the rows and the columns. All blocks must have the same row names."""
        names = [row[0].text for row in self.blocks[0].cells]
        blocks = [
            Block(
                [
                    [name, *(row[min(column, len(row) - 1)] for row in block.cells)]
                    for column, name in enumerate(self.header[1:], start=1)
                ],
                block.heading,
            )
            for block in self.blocks
        ]
        return replace(self, header=[self.columns_are, *names], blocks=blocks, columns_are="")


def number(value: float, pattern: str = ".3f") -> str:
    if math.isnan(value):
        return NOTHING
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    text = format(value, pattern)
    return format(0.0, pattern) if float(text) == 0 else text  # never "-0.000"


def p_text(p_value: float) -> str:
    return number(p_value, ".1e" if p_value < 1e-3 else ".3f")


def metric_title(metric: str) -> str:
    return known.title if (known := find_metric(metric)) else metric


def metric_heading(title: str, higher_is_better: bool) -> str:
    return f"{title} {'↑' if higher_is_better else '↓'}"


def one_line(text: str) -> str:
    """Replace line breaks and control characters, which would break a table or steer a terminal."""
    return "".join(" " if unicodedata.category(char) in {"Cc", "Zl", "Zp"} else char for char in text)


def abridged(text: str, most: int) -> str:
    """Shorten a text to `most` characters. The middle goes, since a pipeline ends in its estimator."""
    keep = (most - 3) // 2
    return text if len(text) <= most else f"{text[:keep].rstrip()} … {text[-keep:].lstrip()}"


def code_point(char: str) -> str:
    """Spell out a character that a font lacks."""
    return f"[U+{ord(char):04X}]"

"""The figures' font: which characters it has, and how wide a text is in it."""

import math
from functools import lru_cache

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from reliab_cli.report.tables.text_table import code_point, one_line

FAMILY = "DejaVu Sans"  # it comes with matplotlib
SMALL = 7  # points; no text is smaller


def in_pdf(text: str) -> str:
    """Replace the characters that the font lacks by their code points. Only a PDF needs this."""
    font = get_font(findfont(FAMILY))
    return "".join(
        char if char == "\n" or font.get_char_index(ord(char)) else code_point(char) for char in text
    )


@lru_cache(1024)
def text_width(text: str, size: float = SMALL) -> int:
    """Measure the text's width in the PDF, in points."""
    font = FontProperties(family=FAMILY, size=size)
    return math.ceil(text_to_path.get_text_width_height_descent(in_pdf(text), font, ismath=False)[0])


def shortened(text: str, width: float, size: float = SMALL) -> str:
    """Shorten a text to one line of this width. The middle goes, since names often differ at their ends."""
    short = text = one_line(text)
    keep = min(len(text) // 2, int(width / 4))
    while text_width(short, size) > width and keep:
        short, keep = f"{text[:keep]}…{text[-keep:]}", keep - 1
    return short


def replace_missing_glyphs(figure: Figure) -> None:
    for text in figure.findobj(Text):
        text.set_text(in_pdf(text.get_text()))

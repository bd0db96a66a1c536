"""The figures' font: which characters it has, and how wide a text is in it."""

import math
from functools import lru_cache

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from reliab_cli.report.tables.text_table import code_point, one_line
from reliab_cli.utils.formulas import has_formula, segments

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
    is_math = has_formula(text)
    shown = in_pdf(_as_mathtext(text) if is_math else text)
    return math.ceil(text_to_path.get_text_width_height_descent(shown, font, ismath=is_math)[0])


def shortened(text: str, width: float, size: float = SMALL) -> str:
    """Shorten a text to one line of this width. The middle goes, since names often differ at their ends."""
    short = text = one_line(text)
    if text_width(text, size) > width:  # a formula cannot be cut
        short = text = "".join(each if isinstance(each, str) else each.plain() for each in segments(text))
    keep = min(len(text) // 2, int(width / 4))
    while text_width(short, size) > width and keep:
        short, keep = f"{text[:keep]}…{text[-keep:]}", keep - 1
    return short


def typeset_formulas(figure: Figure) -> bool:
    """Have matplotlib set the formulas of titles, and no other text. Tell whether there are any."""
    texts = [text for text in figure.findobj(Text) if has_formula(text.get_text())]
    for text in texts:
        text.set(text=_as_mathtext(text.get_text()), parse_math=True)
    return bool(texts)


def _as_mathtext(text: str) -> str:
    def literal(piece: str) -> str:
        # A last backslash would escape the dollar sign that opens a formula.
        return piece.replace("$", r"\$") + " " * piece.endswith("\\")

    return "".join(literal(each) if isinstance(each, str) else f"${each.tex()}$" for each in segments(text))


def replace_missing_glyphs(figure: Figure) -> None:
    for text in figure.findobj(Text):
        text.set_text(in_pdf(text.get_text()))

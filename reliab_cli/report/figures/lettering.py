"""The figures' font: what it can show, how wide that is, and a copy that is quick to embed."""

import atexit
import math
import shutil
import string
import tempfile
from functools import cache, lru_cache
from pathlib import Path

from fontTools import subset
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from reliab_cli.report.tables.table import code_point, one_line

FAMILY = "DejaVu Sans"  # it comes with matplotlib
SMALL = 7  # points; no text is smaller
_USUAL = frozenset(string.printable + "↑↓ατ…–\N{MINUS SIGN}")


def in_pdf(text: str) -> str:
    """A browser finds a font for any letter, but the PDF has only one."""
    font = get_font(findfont(FAMILY))
    return "".join(
        char if char == "\n" or font.get_char_index(ord(char)) else code_point(char) for char in text
    )


@lru_cache(1024)
def text_width(text: str, size: float = SMALL) -> int:
    """In points, in the PDF."""
    font = FontProperties(family=FAMILY, size=size)
    return math.ceil(text_to_path.get_text_width_height_descent(in_pdf(text), font, ismath=False)[0])


def shortened(text: str, width: float, size: float = SMALL) -> str:
    """One line that is no wider than `width`. The middle goes, since names often differ at their ends."""
    short = text = one_line(text)
    keep = min(len(text) // 2, int(width / 4))
    while text_width(short, size) > width and keep:
        short, keep = f"{text[:keep]}…{text[-keep:]}", keep - 1
    return short


def letter_for_pdf(figure: Figure) -> None:
    texts = figure.findobj(Text)
    for text in texts:
        text.set_text(in_pdf(text.get_text()))
    if all(_USUAL.issuperset(text.get_text()) for text in texts) and (lean := _lean_font()):
        for text in texts:
            if text.get_fontweight() == text.get_fontstyle() == "normal":
                text.get_fontproperties().set_file(lean)


@cache
def _lean_font() -> Path | None:
    """A temporary copy with the usual characters only, or None if it cannot be written.

    Each PDF embeds its own subset of its font. Cutting that from all 6,000 glyphs takes longer than drawing.
    """
    options = subset.Options(glyph_names=True, legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    cutter = subset.Subsetter(options)
    cutter.populate(text="".join(_USUAL))
    try:
        folder = tempfile.mkdtemp(prefix="reliab-font-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        with subset.load_font(findfont(FAMILY), options) as font:
            cutter.subset(font)
            font.save(path := Path(folder, "lean.ttf"))
    except OSError:
        return None
    return path

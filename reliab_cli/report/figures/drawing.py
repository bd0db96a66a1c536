"""Turning a drawing into PDF and SVG files that are small and the same on every run."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.text import Text

from reliab_cli.report.tables.table import code_point

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],  # the first comes with matplotlib; browsers may lack it
    "text.parse_math": False,  # a name may hold dollar signs
    "pdf.fonttype": 42,  # many publishers refuse the default, Type 3
    "pdf.compression": 9,
    "svg.fonttype": "none",
}


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    svg: str
    pdf: bytes

    def files(self) -> dict[str, bytes]:
        return {f"{self.name}.svg": self.svg.encode(), f"{self.name}.pdf": self.pdf}


def render(name: str, caption: str, draw: Callable[[], Figure]) -> Picture:
    svg, pdf = io.StringIO(), io.BytesIO()
    # Starting from the defaults keeps the user's own matplotlibrc out of the files.
    with matplotlib.style.context(["default", _STYLE | {"svg.hashsalt": name}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
        _spell_out_missing_glyphs(figure)
        figure.savefig(pdf, format="pdf", metadata=dict.fromkeys(["CreationDate", "Creator", "Producer"]))
    return Picture(name, caption, _compact(svg.getvalue()), pdf.getvalue())


def in_pdf(text: str) -> str:
    """A browser finds a font for any letter, but the PDF has only one."""
    font = get_font(findfont("DejaVu Sans"))
    return "".join(char if font.get_char_index(ord(char)) else code_point(char) for char in text)


def _spell_out_missing_glyphs(figure: Figure) -> None:
    for text in figure.findobj(Text):
        text.set_text(in_pdf(text.get_text()))


def _compact(svg: str) -> str:
    """Drop the prolog, the ids that would clash within one page, and digits that no screen can show."""

    def shorten(tag: re.Match[str]) -> str:
        short = re.sub(r"(\.\d\d)\d+", r"\1", " ".join(tag[0].split()))
        return "<g>" if short.startswith("<g id=") else short

    svg = re.sub(r"<[^>]*>", shorten, svg[svg.index("<svg") :])
    return re.sub(r">\s+<", ">\n<", svg)

"""Turning a drawing into PDF and SVG files that are small and the same on every run."""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from reliab_cli.report.tables.table import code_point, one_line

COLUMN_WIDTH = 240  # points; figures are drawn for one column of a two-column paper
SMALL = 7  # points; no text is smaller

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],  # the first comes with matplotlib; browsers may lack it
    "text.parse_math": False,  # a name may hold dollar signs
    "pdf.fonttype": 42,  # many publishers refuse the default, Type 3
    "pdf.compression": 9,
    "svg.fonttype": "none",
}


class PaperFigure(Figure):
    """Keeps its font settings when a user saves it, and shows in a notebook without pyplot."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png", dpi=150)
        return png.getvalue()


@dataclass(frozen=True)
class Picture:
    """It is drawn when it is first asked for."""

    name: str
    caption: str
    draw: Callable[[], Figure]

    def figure(self) -> Figure:
        with self._style():
            return self.draw()

    @property
    def svg(self) -> str:
        return self._rendered[0]

    def files(self) -> dict[str, bytes]:
        return {f"{self.name}.svg": self.svg.encode(), f"{self.name}.pdf": self._rendered[1]}

    @cached_property
    def _rendered(self) -> tuple[str, bytes]:
        svg, pdf = io.StringIO(), io.BytesIO()
        with self._style():
            figure = self.draw()
            figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
            _spell_out_missing_glyphs(figure)
            figure.savefig(pdf, format="pdf", metadata=dict.fromkeys(["CreationDate", "Creator", "Producer"]))
        return _compact(svg.getvalue()), pdf.getvalue()

    @contextmanager
    def _style(self) -> Iterator[None]:
        # Starting from the defaults keeps the user's own matplotlibrc out of the files.
        style: list[Any] = ["default", _STYLE | {"svg.hashsalt": self.name}]
        with matplotlib.style.context(style), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            yield


render = Picture


def in_pdf(text: str) -> str:
    """A browser finds a font for any letter, but the PDF has only one."""
    font = get_font(findfont("DejaVu Sans"))
    return "".join(
        char if char == "\n" or font.get_char_index(ord(char)) else code_point(char) for char in text
    )


@lru_cache(1024)
def text_width(text: str, size: float = SMALL) -> int:
    """In points, in the PDF."""
    font = FontProperties(family="DejaVu Sans", size=size)
    return math.ceil(text_to_path.get_text_width_height_descent(in_pdf(text), font, ismath=False)[0])


def shortened(text: str, width: float, size: float = SMALL) -> str:
    """One line that is no wider than `width`. The middle goes, since names often differ at their ends."""
    short = text = one_line(text)
    keep = min(len(text) // 2, int(width))
    while text_width(short, size) > width and keep:
        short, keep = f"{text[:keep]}…{text[-keep:]}", keep - 1
    return short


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

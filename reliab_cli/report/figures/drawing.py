"""Turning a drawing into PDF and SVG files that are small and the same on every run."""

import io
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from reliab_cli.report.figures.fonts import FAMILY, replace_missing_glyphs, typeset_formulas

COLUMN_WIDTH = 240  # points; figures are drawn for one column of a two-column paper

_LARGEST_FILE = 1 << 24  # bytes, far more than any of our figures
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": [FAMILY, "Verdana"],  # browsers may lack the first
    "text.parse_math": False,  # a name may hold dollar signs
    "pdf.fonttype": 42,  # many publishers refuse the default, Type 3
    "pdf.compression": 9,
    "svg.fonttype": "none",
}


class PaperFigure(Figure):
    """A figure that keeps its font settings when a user saves it, and shows in a notebook without pyplot."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png", dpi=150)
        return png.getvalue()


@dataclass(frozen=True)
class Picture:
    """A named figure with its caption. It is drawn only when it is first needed."""

    name: str
    caption: str
    draw: Callable[[], Figure]

    def figure(self) -> Figure:
        with self._style():
            typeset_formulas(figure := self.draw())
            return figure

    @property
    def svg(self) -> str:
        return self._rendered[0]

    def files(self) -> dict[str, bytes]:
        return {f"{self.name}.svg": self.svg.encode(), f"{self.name}.pdf": self._rendered[1]}

    @cached_property
    def _rendered(self) -> tuple[str, bytes]:
        svg, pdf = io.StringIO(), io.BytesIO()
        with self._style():
            if typeset_formulas(figure := self.draw()):
                matplotlib.rcParams["svg.fonttype"] = "path"  # browsers lack the fonts of mathematics
            figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
            replace_missing_glyphs(figure)
            figure.savefig(pdf, format="pdf", metadata=dict.fromkeys(["CreationDate", "Creator", "Producer"]))
        return _compact(svg.getvalue()), pdf.getvalue()

    @contextmanager
    def _style(self) -> Iterator[None]:
        # Starting from the defaults keeps the user's own matplotlibrc out of the files.
        style: list[Any] = ["default", _STYLE | {"svg.hashsalt": self.name}]
        with matplotlib.style.context(style), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            yield


def shows_text(path: Path, text: str) -> bool:
    """Tell whether a file is a `Picture` that shows this ASCII text, and that no other program has saved."""
    with path.open("rb") as file:
        content = file.read(_LARGEST_FILE)
    if content.startswith(b"<svg xmlns:xlink"):  # editors add a prolog or namespaces
        start_tag = content[: content.index(b">")]
        return start_tag.count(b"xmlns") == 2 and f">{text}<".encode() in content
    # Other programs name themselves as the producer, or append a revision with an end mark of its own.
    if not content.startswith(b"%PDF") or b"/Producer" in content or content.count(b"%%EOF") != 1:
        return False
    page = zlib.decompressobj().decompress(content.partition(b"stream\n")[2], _LARGEST_FILE)
    return text.encode("utf-16-be") in b"".join(re.findall(rb"(?s)\(((?:\\.|[^\\)])*)\)", page))


def _compact(svg: str) -> str:
    """Drop the prolog, the ids that would clash within one page, and digits that no screen can show."""

    def shorten(tag: re.Match[str]) -> str:
        # A glyph's outline is scaled by a small factor, which needs its digits.
        short = re.sub(r"(scale\(.*?\))|(\.\d\d)\d+", r"\1\2", " ".join(tag[0].split()))
        return "<g>" if short.startswith("<g id=") else short

    svg = re.sub(r"<[^>]*>", shorten, svg[svg.index("<svg") :])
    return re.sub(r">\s+<", ">\n<", svg)

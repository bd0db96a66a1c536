"""experiments.tex: a document that inputs every table and figure of its folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reliab_cli.report.render.bibliography import bibliography_lines
from reliab_cli.report.render.latex import LatexStyle
from reliab_cli.report.render.latex_text import escape, prose
from reliab_cli.report.render.setup_text import SetupText
from reliab_cli.report.tables.text_table import TextTable

if TYPE_CHECKING:
    from reliab_cli.report.figures.drawing import Picture

_PREAMBLE = r"""% Written by reliab. In this folder, run pdflatex on it twice. BibTeX is optional.
\documentclass{article}
\usepackage[a4paper,hmargin=16mm,vmargin=22mm]{geometry}
\usepackage{amsmath,amssymb,booktabs,graphicx}
\makeatletter
% A figure keeps its own size, unless that is too large.
\def\figurewidth{\ifdim\Gin@nat@width>\linewidth\linewidth\else\Gin@nat@width\fi}
\def\figureheight{\ifdim\Gin@nat@height>.8\textheight.8\textheight\else\Gin@nat@height\fi}
% This document is nearly all floats: set each one where it stands.
\let\reliab@float\@xfloat
\def\@xfloat#1[#2]{\reliab@float{#1}[!htbp]}
\setlength{\@fptop}{0pt}
\setlength{\@fpsep}{20pt}
\makeatother
\setkeys{Gin}{width=\figurewidth,height=\figureheight,keepaspectratio}
\sloppy
\begin{document}"""
_BETWEEN_FLUSHES = 20  # LaTeX holds about 50 floats that wait for a page


@dataclass(frozen=True)
class Chapter:
    """A part of the report, in both experiments.tex and report.html."""

    title: str
    tables: Sequence[TextTable] = ()
    pictures: Sequence["Picture"] = ()
    in_paper: bool = True  # if not, only report.html shows it


def to_document(title: str, setup: SetupText, chapters: Sequence[Chapter], style: LatexStyle) -> str:
    lines = [_PREAMBLE, rf"\begin{{center}}\LARGE {prose(title)}\end{{center}}"]
    lines += ["", r"\section{Set-up}", *setup.lines]
    for chapter in chapters:
        items = [rf"\input{{tables/{table.name}.tex}}" for table in chapter.tables]
        panels = [
            "\\begin{minipage}[t]{.485\\textwidth}\n\\centering\n"
            f"\\includegraphics{{figures/{picture.name}.pdf}}\n"
            f"\\caption{{{prose(picture.caption)}}}\\label{{{style.label('fig', picture.name)}}}\n"
            "\\end{minipage}"
            for picture in chapter.pictures
        ]
        pairs = ("\\hfill\n".join(panels[start : start + 2]) for start in range(0, len(panels), 2))
        items += [f"\\begin{{figure}}[tp]\n{pair}\n\\end{{figure}}" for pair in pairs]
        if items and chapter.in_paper:
            lines += ["", rf"\section{{{escape(chapter.title)}}}"]
            for start in range(0, len(items), _BETWEEN_FLUSHES):
                lines += [*items[start : start + _BETWEEN_FLUSHES], r"\clearpage"]
    return "\n".join([*lines, "", *bibliography_lines(setup.keys), r"\end{document}", ""])

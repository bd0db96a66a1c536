"""Tables as LaTeX floats that need only booktabs.

Only TeX knows the fonts and the page of the user's template. So each table is written once, as a plain
float, and the macro of fit.tex measures it and sets it to fit.
"""

import re
import textwrap
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from reliab_cli.report.render.latex_text import escape, prose
from reliab_cli.report.tables.text_table import TextCell, TextTable


class LatexStyle(NamedTuple):
    prefix: str = ""  # of the labels
    width: str | None = None  # "page", "column", or None for a column where the table fits one
    bare_labels: bool = False  # whether a table also answers to its label without the prefix
    split: bool = True  # whether a table that is too wide may be turned, or cut into groups of columns
    notes: bool = True

    def label(self, kind: str, name: str) -> str:
        return f"{kind}:{self.prefix}-{name}" if self.prefix else f"{kind}:{name}"


def to_latex(table: TextTable, style: LatexStyle | None = None) -> str:
    """Render a table as a file that stands alone."""
    return fitting_macro() + to_float(table, style or LatexStyle())


@cache
def fitting_macro() -> str:
    """Return the definition of `\\reliabfit`, packed into few lines."""
    source = files(__package__).joinpath("fit.tex").read_text(encoding="utf-8")
    first, *words, last = re.sub(r"%.*", "", source).split()
    code = re.sub(r" (?=[\\{}])|(?<=[{}]) ", "", " ".join(words))  # expl3 ignores spaces
    lines = textwrap.wrap(code, 400, break_long_words=False, break_on_hyphens=False)
    heading = (
        r"% Written by reliab. Needs \usepackage{booktabs}. The table follows this macro, which fits it."
    )
    return "\n".join([heading, first, *lines, last, ""])


def to_float(table: TextTable, style: LatexStyle) -> str:
    """Render a table for a document that has `fitting_macro`."""
    environment = "table*" if style.width == "page" else "table"
    # The first table of a name in a document gets the short label.
    taken = rf"csname reliab-{table.name}\endcsname"
    lines = [
        "% To set the table by hand, delete the next line.",
        rf"\reliabfit{{{', '.join(_options(table, style))}}}",
        rf"\begin{{{environment}}}[tp]",
        rf"\caption{{{prose(_caption(table))}}}\label{{{style.label('tab', table.name)}}}%",
        *([rf"\if{taken}\else\label{{tab:{table.name}}}\fi"] if style.bare_labels else []),
        r"\centering\scriptsize",
        *_tabular(table),
    ]
    if style.notes and (notes := table.notes[table.in_caption :]):
        lines += [r"\par\raggedright", *map(prose, notes)]
    lines.append(rf"\end{{{environment}}}%")
    if style.bare_labels:
        lines.append(rf"\expandafter\gdef\{taken}{{}}%")
    return "\n".join(lines) + "\n"


def _options(table: TextTable, style: LatexStyle) -> Iterator[str]:
    yield f"labels={table.text_columns}"
    if style.width is None:
        yield "widen"
    if not style.split:
        yield "whole"
    elif table.columns_are:
        yield f"turn={{{escape(table.columns_are)}}}"


def _caption(table: TextTable) -> str:
    if not table.in_caption:
        return table.title
    return " ".join([table.title.removesuffix(".") + ".", *table.notes[: table.in_caption]])


def _tabular(table: TextTable) -> Iterator[str]:
    n_columns = len(table.header)
    columns = ("l" * table.text_columns).ljust(n_columns, "l" if table.is_ragged else "c")
    yield rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}"
    yield r"\toprule"
    yield " & ".join(map(prose, table.header)) + r" \\"
    for block in table.blocks:
        yield r"\midrule"
        if block.heading:
            yield rf"\multicolumn{{{n_columns}}}{{@{{}}l}}{{\textbf{{{prose(block.heading)}}}}} \\"
        for row in block.cells:
            cells = list(map(_cell, row))
            if len(row) < n_columns:
                cells[-1] = rf"\multicolumn{{{n_columns - len(row) + 1}}}{{c}}{{{cells[-1]}}}"
            yield " & ".join(cells) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _cell(cell: TextCell) -> str:
    text = prose(cell.text)
    if cell.bold:
        text = rf"\textbf{{{text}}}"
    if cell.underlined:
        text = rf"\underline{{{text}}}"
    if cell.spread:
        text += rf"$\pm${escape(cell.spread)}"
    if cell.rank:
        text += rf"\,({cell.rank})"
    return rf"{text}\,{escape(cell.mark)}" if cell.mark else text

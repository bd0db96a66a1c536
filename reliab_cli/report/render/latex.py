"""Tables as LaTeX floats that need only booktabs."""

from collections.abc import Iterator
from typing import NamedTuple

from reliab_cli.report.render.latex_text import escape, prose
from reliab_cli.report.render.page_fit import Area, FittedTable, FloatContent, fit
from reliab_cli.report.tables.text_table import TextCell, TextTable

# The least that IEEEtran, acmart, llncs and article give.
_COLUMN = Area(229, 540)
_PAGE = Area(345, 540)
_WIDE_PAGE = Area(500, 615)  # across both columns
_MANY_FLOATS = 6  # LaTeX holds about 50 that wait for a page


class LatexStyle(NamedTuple):
    prefix: str = ""  # of the labels
    width: str | None = None  # "page", "column", or None for a column where the table fits one
    bare_labels: bool = False  # whether a table also answers to its label without the prefix

    def label(self, kind: str, name: str) -> str:
        return f"{kind}:{self.prefix}-{name}" if self.prefix else f"{kind}:{name}"


def to_latex(table: TextTable, style: LatexStyle | None = None) -> str:
    """Render a table as LaTeX floats.

    A table that is too wide for a one-column page is also set for a wide page, and `\\textwidth` picks one.
    """
    style = style or LatexStyle()
    in_column = style.width == "column"
    narrow = fit(table, _COLUMN if in_column else _PAGE)
    spans = style.width == "page" or (not in_column and narrow.width > _COLUMN.width)
    environment, label = "table*" if spans else "table", style.label("tab", table.name)
    caption = _caption(table, style)
    lines = [r"% Written by reliab. Needs \usepackage{booktabs}."]
    if len(narrow.floats) > _MANY_FLOATS:
        lines.append(rf"\ifdefined\extrafloats\extrafloats{{{len(narrow.floats)}}}\fi")
    is_whole = narrow.n_strips == 1 and not narrow.reshaped
    wide = narrow if in_column or is_whole else fit(table, _WIDE_PAGE)
    if (wide.n_strips, wide.reshaped) < (narrow.n_strips, narrow.reshaped):
        lines += [
            rf"\def\reliabcaption{{{caption}}}",
            rf"\ifdim\textwidth>{_WIDE_PAGE.width}pt % the table for a wide page",
            *_floats(wide, "table*", r"\reliabcaption", label),
            r"\else % the same table for a narrow page",
            *_floats(narrow, environment, r"\reliabcaption", label),
            r"\fi",
        ]
    else:
        lines += _floats(narrow, environment, caption, label)
    return "\n".join(lines) + "\n"


def _caption(table: TextTable, style: LatexStyle) -> str:
    text = table.title
    if table.in_caption:
        text = " ".join([text.removesuffix(".") + ".", *table.notes[: table.in_caption]])
    caption = rf"\caption{{{prose(text)}}}\label{{{style.label('tab', table.name)}}}"
    if style.bare_labels:
        taken = f"reliab:{table.name}" r"\endcsname"
        caption += (
            "% The first such table in a document has a short label too.\n"
            rf"\ifcsname {taken}\else\expandafter\gdef\csname {taken}{{}}\label{{tab:{table.name}}}\fi"
        )
    return caption


def _floats(fitted: FittedTable, environment: str, caption: str, label: str) -> Iterator[str]:
    size = fitted.size
    for index, content in enumerate(fitted.floats):
        yield rf"\begin{{{environment}}}[tp]"
        yield rf"\centerline{{\small\tablename~\ref{{{label}}} (continued)}}" if index else caption
        yield r"\smallskip\centering"
        yield (
            rf"\fontsize{{{size.points}}}{{{size.line:g}}}\selectfont"
            rf"\setlength{{\tabcolsep}}{{{size.padding:g}pt}}"
        )
        yield from _content(content)
        yield rf"\end{{{environment}}}"


def _content(content: FloatContent) -> Iterator[str]:
    for index, part in enumerate(content.parts):
        if index:
            yield r"\par\medskip"
        yield from _tabular(part)
    if content.notes:
        yield from [r"\par\smallskip\raggedright", *map(prose, content.notes), r"\par"]


def _tabular(table: TextTable) -> Iterator[str]:
    n_columns = len(table.header)
    columns = ("l" * table.text_columns).ljust(n_columns, "l" if table.is_ragged else "c")
    yield rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}"
    yield r"\toprule"
    yield " & ".join(map(_lines, table.header)) + r" \\"
    for block in table.blocks:
        yield r"\midrule"
        if block.heading:
            yield rf"\multicolumn{{{n_columns}}}{{@{{}}l}}{{\textbf{{{_lines(block.heading)}}}}} \\"
        for row in block.cells:
            cells = list(map(_cell, row))
            if len(row) < n_columns:
                cells[-1] = rf"\multicolumn{{{n_columns - len(row) + 1}}}{{c}}{{{cells[-1]}}}"
            yield " & ".join(cells) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _cell(cell: TextCell) -> str:
    text = _lines(cell.text)
    if cell.bold:
        text = rf"\textbf{{{text}}}"
    if cell.underlined:
        text = rf"\underline{{{text}}}"
    if cell.spread:
        text += rf"$\pm${escape(cell.spread)}"
    if cell.rank:
        text += rf"\,({cell.rank})"
    return rf"{text}\,{escape(cell.mark)}" if cell.mark else text


def _lines(text: str) -> str:
    lines = r"\\".join(map(escape, text.split("\n")))
    return rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{lines}\end{{tabular}}" if "\n" in text else lines

"""Tables of scores that were set for reading: Markdown, LaTeX, or columns parted by spaces."""

import csv
import re
from collections import Counter
from pathlib import Path
from typing import TypeAlias

from reliab_cli.datasets.cells import parse_number
from reliab_cli.datasets.files import open_lines
from reliab_cli.datasets.readers.delimited import Sheet
from reliab_cli.utils.errors import InputError

Rows: TypeAlias = list[tuple[int, list[str]]]  # each with its line

_MARKDOWN_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:+-]+")
_MARKDOWN_STYLE = re.compile(r"\*\*|`|</?(?:b|i|u|em|strong|ins)>")
_ARGUMENT = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"  # with two levels of braces inside
_TABULAR = re.compile(
    rf"\\begin\{{(tabular[*x]?|longtable)\}}(?:\[\w\])?(?:{_ARGUMENT})+(.*?)\\end\{{\1\}}", re.DOTALL
)
# Commands whose arguments are not a cell's text. The cell may follow in one more.
_LATEX_LAYOUT = re.compile(
    r"\\(?:c?line|cmidrule(?:\(\w*\))?|(?:cell|row|text)?color|cite[pt]?|ref|label|[hv]space\*?|[hv]?phantom)"
    rf"(?:\[[^]]*\])?{_ARGUMENT}|\\multi(?:row|column)(?:\[\w\])?(?:{_ARGUMENT}|\*){{2}}"
    r"|\\addlinespace\[[^]]*\]|^\[[-\d.]+\w\w\]"
)
_LATEX_SIGNS = {
    "pm": "±",
    "uparrow": "↑",
    "downarrow": "↓",
    "infty": "∞",
    "backslash": "/",
    "textbackslash": "/",
}
_LATEX_FONTS = re.compile(
    r"(text|math)(bf|it|rm|sc|sf|tt|superscript)|text|bm|bf|it|em|emph|boldsymbol|(bf|md)series|(it|sc)shape"
    r"|u(nder)?line|tiny|(script|footnote|normal)size|small|(top|mid|bottom)rule|hline|addlinespace|mbox"
    r"|bullet|circ|d?dag(ger)?|ast|star|quad|end(first)?head|num"
)


def read_typeset(path: Path, encoding: str | None) -> Sheet | None:
    """Read a Markdown, LaTeX or space-separated table; None if the file is none of these."""
    with open_lines(path, encoding) as (text, _):
        lines = [line.rstrip("\r\n") for line in text]
    rows = _latex(lines, path) or _markdown(lines, path) or _spaced(lines)
    if not rows:
        return None
    (first, header), *body = rows
    if not header[0] and len(body) > 1 and not any(body[0][1][1:]):
        header[0] = body.pop(0)[1][0]  # pandas sets the corner in a row of its own
    for line, row in body:
        if len(row) != len(header):
            raise InputError(
                f"{path}, line {line}: the row has {len(row)} cells, but line {first} has {len(header)}. "
                "Complete or remove the row, or save the table as CSV."
            )
    titles = tuple([title] for title in _titles(lines, first))
    return Sheet(path, header, [row for _, row in body], [line for line, _ in body], titles=titles)


def _titles(lines: list[str], header_line: int) -> list[str]:
    """Find a LaTeX table's captions, or else the last heading and the last line above a table."""
    source = "\n".join(lines)
    if _TABULAR.search(source):
        return list(map(_without_latex, re.findall(rf"\\caption\*?(?:\[[^]]*\])?({_ARGUMENT})", source)))
    above = [line for line in lines[: header_line - 1] if re.search(r"\w", line)]
    return list(dict.fromkeys([line for line in above if line.startswith("#")][-1:] + above[-1:]))


def _require_one(n_tables: int, language: str, path: Path) -> None:
    if n_tables > 1:
        raise InputError(
            f"{path} holds {n_tables} {language} tables. Put the one to test in a file of its own."
        )


def _markdown(lines: list[str], path: Path) -> Rows:
    rules = [at for at, line in enumerate(lines) if at and _MARKDOWN_RULE.fullmatch(line)]
    _require_one(sum(at < 2 or "|" not in lines[at - 2] for at in rules), "Markdown", path)
    rows: Rows = []
    for at in range(rules[0] - 1, len(lines)) if rules else ():
        if "|" not in lines[at]:
            break
        if at not in rules:
            inner = re.sub(r"^\||(?<!\\)\|$", "", _MARKDOWN_STYLE.sub("", lines[at]).strip())
            cells = [re.sub(r"\\(\W|_)", r"\1", cell).strip() for cell in re.split(r"(?<!\\)\|", inner)]
            rows.append((at + 1, cells))
    return rows


def _latex(lines: list[str], path: Path) -> Rows:
    source = "\n".join(re.split(r"(?<!\\)%", line)[0] for line in lines)
    tables = list(_TABULAR.finditer(source))
    _require_one(len(tables), "LaTeX", path)
    if not tables:
        return []
    rows: Rows = []
    line = source.count("\n", 0, tables[0].start(2)) + 1
    for text in re.split(r"\\\\|\\tabularnewline", tables[0][2]):
        line += text.count("\n")
        if re.search(r"\\multicolumn\{(?!1\})", text):
            raise InputError(
                f"{path}, line {line}: a cell of this LaTeX table spans several columns. "
                "Leave one row of headings and one score a cell, or save the table as CSV."
            )
        if any(cells := [_without_latex(cell) for cell in re.split(r"(?<!\\)&", text)]):
            rows.append((line, cells))
    return rows


def _without_latex(cell: str) -> str:
    def spelt(command: re.Match[str]) -> str:
        """Replace a sign by its character, and drop a font. Another command is the author's name macro."""
        return _LATEX_SIGNS.get(command[1], "" if _LATEX_FONTS.fullmatch(command[1]) else command[1])

    text = re.sub(r"\\([a-zA-Z]+)", spelt, _LATEX_LAYOUT.sub("", cell))
    text = re.sub(r"(?<!\\)(?:[{}$^]|_(?=\{))|\\[,;!]", "", text).replace("~", " ")
    return " ".join(re.sub(r"\\(\W|_)", r"\1", text).split())


def _spaced(lines: list[str]) -> Rows:
    """Read a table as R and pandas print it. The header may lack a cell above the rows' names."""
    if any(re.search(r"[\t;|]|(?<!\d),|,(?!\d)", re.sub(r'"[^"]*"', "", line)) for line in lines):
        return []
    joined = [re.sub(r"(?<=\d) +(?:(±|\+/-) *|(?=\(\d*[.,]?\d+\)))", r"\1", line.strip()) for line in lines]
    try:
        rows = [
            (at + 1, next(csv.reader([line], delimiter=" ", skipinitialspace=True)))
            for at, line in enumerate(joined)
            if re.search(r"\w", line)
        ]
    except csv.Error:
        return []
    widths = Counter(len(row) for _, row in reversed(rows))
    width = widths.most_common(1)[0][0] if rows else 0
    has_scores = [len(row) == width and _holds_score(row[-1]) for _, row in rows]
    if width < 2 or True not in has_scores[1:]:
        return []
    start = has_scores.index(True, 1)
    headers = [(line, row) for line, row in rows[:start] if len(row) >= width - 1]
    if not headers or any(parse_number(cell) is not None and "." in cell for cell in headers[-1][1]):
        return []
    line, header = headers[-1]
    corner = [(at, row) for at, row in rows[:start] if at > line and len(row) == 1 and len(header) < width]
    return [(line, [""] * (width - len(header)) + header), *corner[:1], *rows[start:]]


def _holds_score(cell: str) -> bool:
    return parse_number(cell) is not None or bool(re.match(r"-?\.?\d", cell))

"""report.html: one page that needs no other file, no network and no script."""

import html
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from reliab_cli.report.render.document import Chapter
from reliab_cli.report.tables.text_table import TextTable
from reliab_cli.utils.formulas import has_formula, segments


def to_html(title: str, chapters: Sequence[Chapter]) -> str:
    filled = [chapter for chapter in chapters if chapter.tables or chapter.pictures]
    return _environment().get_template("page.html.jinja").render(title=title, chapters=filled) + "\n"


def to_html_fragment(tables: Sequence[TextTable]) -> str:
    return _environment().get_template("table.html.jinja").render(tables=tables)


@cache
def _environment() -> Environment:
    loader = PackageLoader(__package__, "")
    return Environment(
        loader=loader,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
        finalize=_with_formulas,
    )


class _Html(str):
    """Text that jinja2 must not escape."""

    def __html__(self) -> str:
        return self


def _with_formulas(value: object) -> object:
    if not isinstance(value, str) or hasattr(value, "__html__") or not has_formula(value):
        return value
    return _Html(
        "".join(html.escape(each) if isinstance(each, str) else each.html() for each in segments(value))
    )

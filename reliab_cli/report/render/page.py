"""report.html: one page that needs no other file, no network and no script."""

from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from reliab_cli.report.render.document import Chapter
from reliab_cli.report.tables.text_table import TextTable


def to_html(title: str, chapters: Sequence[Chapter]) -> str:
    filled = [chapter for chapter in chapters if chapter.tables or chapter.pictures]
    return _environment().get_template("page.html.jinja").render(title=title, chapters=filled) + "\n"


def to_html_fragment(tables: Sequence[TextTable]) -> str:
    return _environment().get_template("table.html.jinja").render(tables=tables)


@cache
def _environment() -> Environment:
    loader = PackageLoader(__package__, "")
    return Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )

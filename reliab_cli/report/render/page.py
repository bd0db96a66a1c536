"""report.html: one page that needs no other file, no network and no script."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from reliab_cli.report.figures.drawing import Picture
from reliab_cli.report.tables.table import Table


@dataclass(frozen=True)
class Section:
    title: str
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()


def to_html(title: str, sections: Sequence[Section]) -> str:
    environment = Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
    )
    template = environment.from_string(files(__package__).joinpath("page.html.jinja").read_text("utf-8"))
    filled = [section for section in sections if section.tables or section.pictures]
    return template.render(title=title, sections=filled) + "\n"

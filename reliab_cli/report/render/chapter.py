"""A part of the report, as both report.html and experiments.tex show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reliab_cli.report.tables.table import TextTable

if TYPE_CHECKING:
    from reliab_cli.report.figures.drawing import Picture


@dataclass(frozen=True)
class Chapter:
    title: str
    tables: Sequence[TextTable] = ()
    pictures: Sequence["Picture"] = ()
    in_paper: bool = True  # if not, only the page shows it

"""Everything that follows from stored scores. Each part is made when it is first asked for."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import pandas as pd

from reliab_cli.experiment.config.top_level import MAIN_STUDY
from reliab_cli.experiment.store.results import Results
from reliab_cli.report.analysis import Analysis, results_by_study
from reliab_cli.report.render.bibliography import to_bibtex
from reliab_cli.report.render.document import Chapter, to_document
from reliab_cli.report.render.latex import LatexStyle, fitting_macro, to_float, to_latex
from reliab_cli.report.render.markdown import to_markdown
from reliab_cli.report.render.page import to_html, to_html_fragment
from reliab_cli.report.render.setup_text import SetupText
from reliab_cli.report.study import StudyReport
from reliab_cli.report.summary import SUMMARY_FORMAT
from reliab_cli.report.tables.fit_log import chosen_tables, failure_tables, timing_tables
from reliab_cli.report.tables.notes import Wording, plain_wording
from reliab_cli.report.tables.setup import setup_tables
from reliab_cli.report.tables.text_table import TextTable
from reliab_cli.report.titles import numbered, slug
from reliab_cli.utils.errors import InputError, suggestion
from reliab_cli.utils.writing import csv_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from reliab_cli.report.figures.drawing import Picture

Named = TypeVar("Named", TextTable, "Picture")


class Literature(NamedTuple):
    """What the papers add to a report: tables to set beside ours, and descriptions of some settings."""

    tables: Callable[[Analysis], list[TextTable]] = lambda _: []
    wording: Wording = plain_wording


class Report:
    """The tables, figures and files of some results. Only `files` and `cd_figure` draw anything."""

    def __init__(self, results: Results, literature: Literature) -> None:
        self._analysis, self._literature = Analysis(results), literature
        self._config = results.config
        self._studies = {
            name: StudyReport(name, part, literature.wording)
            for name, part in results_by_study(results).items()
        }

    @property
    def summary(self) -> pd.DataFrame:
        """Get the rows of summary.csv."""
        return self._analysis.summary

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Build tests.csv. Under noise it has the column `level`."""
        return self._joined({name: study.tests for name, study in self._studies.items()})

    @cached_property
    def per_dataset_tests(self) -> pd.DataFrame:
        """Build per_dataset_tests.csv. It has no rows unless the config asks for those tests."""
        return self._joined({name: study.per_dataset_tests for name, study in self._studies.items()})

    @property
    def tables(self) -> list[TextTable]:
        """List the main tables of each study: a suite's leaderboard, the scores, then the tests."""
        return _named_apart((table for study in self._studies.values() for table in study.tables), set())

    @property
    def markdown(self) -> str:
        """Render what a run prints."""
        return to_markdown(table for study in self._studies.values() for table in study.printed)

    @property
    def latex(self) -> str:
        return fitting_macro() + "\n".join(to_float(table, self._style(table.study)) for table in self.tables)

    @property
    def html(self) -> str:
        """Render the main tables as a fragment of another page."""
        return to_html_fragment(self.tables)

    def cd_figure(self, metric: str | None = None, level: float | None = None) -> "Figure":
        """Draw the CD diagram of a metric at a level of noise; by default, of the first of each."""
        main = self._studies[MAIN_STUDY]
        by_level = main.analysis.comparisons
        level = main.config.levels[0] if level is None else level
        if level not in by_level:
            known = ", ".join(f"{each:g}" for each in by_level if each is not None) or "none"
            raise InputError(f"The experiment has no noise level {level!r}. Its levels are: {known}.")
        metric = metric or main.config.metric_names[0]
        if metric not in by_level[level]:
            raise InputError(f"There is no metric {metric!r}. {suggestion(metric, by_level[level])}")
        if (diagram := main.diagram(metric, level)) is None:
            raise InputError("A CD diagram needs two ranked methods with scores on a common data set.")
        return diagram.figure()

    @cached_property
    def files(self) -> dict[str, bytes]:
        """Render every file of the report, keyed by its path within the results folder."""
        # A suite's splits and sets are not the papers', so its report does not judge their claims.
        reproduced = [] if self._config.suite else self._literature.tables(self._analysis)
        chapters, title = self._chapters(reproduced), self._config.title or self._analysis.results.run.name
        setup = SetupText(self._analysis, self._style())
        texts = {
            "report.html": to_html(title, chapters),
            "experiments.tex": to_document(title, setup, chapters, self._style()),
            "references.bib": to_bibtex(setup.keys),
            "summary.csv": csv_text(self.summary, float_format=SUMMARY_FORMAT),
            "tests.csv": csv_text(self.tests, float_format="%.6g"),
        }
        if self._config.tests.per_dataset:
            texts["per_dataset_tests.csv"] = csv_text(self.per_dataset_tests, float_format="%.6g")
        if reproduced:
            texts["tables/published.md"] = to_markdown(reproduced)
        for table in (table for chapter in chapters if chapter.in_paper for table in chapter.tables):
            texts[f"tables/{table.name}.md"] = to_markdown([table])
            texts[f"tables/{table.name}.tex"] = to_latex(table, self._style(table.study))
        files = {name: text.encode() for name, text in texts.items()}
        for picture in (picture for chapter in chapters for picture in chapter.pictures):
            files |= {f"figures/{name}": content for name, content in picture.files().items()}
        return files

    def _chapters(self, reproduced: list[TextTable]) -> list[Chapter]:
        analysis = self._analysis

        def captioned(made: Iterable[TextTable]) -> list[TextTable]:
            return [replace(table, title=analysis.captioned(table.title)) for table in made]

        chapters = [
            *(chapter for study in self._studies.values() for chapter in study.chapters()),
            Chapter("Published against reproduced", reproduced, in_paper=False),
            Chapter("Data and settings", captioned(setup_tables(analysis) + chosen_tables(analysis))),
            Chapter("Timings", captioned(timing_tables(analysis))),
            Chapter("Failures", failure_tables(analysis), in_paper=False),
        ]
        taken: set[str] = set()
        return [
            replace(
                each, tables=_named_apart(each.tables, taken), pictures=_named_apart(each.pictures, taken)
            )
            for each in chapters
        ]

    def _style(self, study: str = "") -> LatexStyle:
        style = (self._studies[study].config if study else self._config).style
        prefix = style.label or slug(self._analysis.results.run.name)
        return LatexStyle(prefix, style.width, not style.label, style.split, style.notes)

    def _joined(self, frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
        if not self._config.studies:
            return frames[MAIN_STUDY]
        rows = [row | {"study": name} for name, frame in frames.items() for row in frame.to_dict("records")]
        columns = dict.fromkeys(column for frame in frames.values() for column in frame)
        return pd.DataFrame(rows, columns=[*columns, "study"])


def _named_apart(items: Iterable[Named], taken: set[str]) -> list[Named]:
    return [replace(item, name=numbered(item.name, taken)) for item in items]


def make_report(results: Results, literature: Literature | None = None) -> Report:
    return Report(results, literature or Literature())

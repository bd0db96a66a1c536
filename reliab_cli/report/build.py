"""Everything that follows from stored scores. Each part is made when it is first asked for."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from reliab_cli.datasets.writing import csv_text
from reliab_cli.errors import InputError, suggestion
from reliab_cli.experiment.store.results import Results
from reliab_cli.report.findings import Findings
from reliab_cli.report.render.latex import to_latex
from reliab_cli.report.render.markdown import to_markdown
from reliab_cli.report.render.page import Chapter, to_html, to_html_fragment
from reliab_cli.report.summary import SUMMARY_FORMAT
from reliab_cli.report.tables.notes import Wording, plain_wording
from reliab_cli.report.tables.record import detail_tables, timing_tables
from reliab_cli.report.tables.scores import score_tables
from reliab_cli.report.tables.table import TextTable, metric_heading
from reliab_cli.report.tables.verdicts import verdict_frame, verdict_tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from reliab_cli.report.figures.drawing import Picture


class Literature(NamedTuple):
    """What is known from elsewhere: tables to set beside ours, and words for some settings."""

    tables: Callable[[Findings], list[TextTable]] = lambda _: []
    wording: Wording = plain_wording


class Report:
    """The same results give the same bytes. Only `files` and `cd_figure` draw anything."""

    def __init__(self, results: Results, literature: Literature) -> None:
        self._findings, self._literature = Findings(results), literature
        self._config = results.config

    @property
    def summary(self) -> pd.DataFrame:
        """summary.csv."""
        return self._findings.summary

    @cached_property
    def tests(self) -> pd.DataFrame:
        """tests.csv."""
        return pd.concat(map(verdict_frame, self._findings.comparisons.values()), ignore_index=True)

    @property
    def tables(self) -> list[TextTable]:
        """The main tables: the scores, then the tests."""
        return self._scores + self._verdicts

    @property
    def markdown(self) -> str:
        return to_markdown(self.tables)

    @property
    def latex(self) -> str:
        return "\n".join(map(to_latex, self.tables))

    @property
    def html(self) -> str:
        """The main tables, to set within another page."""
        return to_html_fragment(self.tables)

    def cd_figure(self, metric: str | None = None, level: float | None = None) -> "Figure":
        """The CD diagram of a metric at a level of noise; by default, of the first of each."""
        by_level = self._findings.comparisons
        level = self._config.levels[0] if level is None else level
        if level not in by_level:
            known = ", ".join(f"{each:g}" for each in by_level if each is not None) or "none"
            raise InputError(f"The experiment has no noise level {level!r}. Its levels are: {known}.")
        metric = metric or self._config.metric_names[0]
        if metric not in by_level[level]:
            raise InputError(f"There is no metric {metric!r}. {suggestion(metric, by_level[level])}")
        if (diagram := self._diagram(metric, level)) is None:
            raise InputError("A CD diagram needs two ranked methods with scores on a common data set.")
        return diagram.figure()

    @cached_property
    def files(self) -> dict[str, bytes]:
        """By their paths within the results folder."""
        from reliab_cli.report.figures.curves import curve_pictures

        findings, config = self._findings, self._config
        timings, reproduced = timing_tables(findings), self._literature.tables(findings)
        diagrams = [
            diagram
            for level in config.levels
            for metric in config.metric_names
            if (diagram := self._diagram(metric, level))
        ]
        curves = curve_pictures(findings)
        chapters = [
            Chapter("Scores", self._scores),
            Chapter("Significance", self._verdicts, diagrams),
            Chapter("Curves", pictures=curves),
            Chapter("Published against reproduced", reproduced),
            Chapter("Timings", timings),
            Chapter("The run", detail_tables(findings)),
        ]
        texts = {
            "report.html": to_html(config.title or findings.results.run.name, chapters),
            "summary.csv": csv_text(self.summary, float_format=SUMMARY_FORMAT),
            "tests.csv": csv_text(self.tests, float_format="%.6g"),
        }
        for table in self.tables + timings:
            texts[f"tables/{table.name}.md"] = to_markdown([table])
            texts[f"tables/{table.name}.tex"] = to_latex(table)
        if reproduced:
            texts["tables/published.md"] = to_markdown(reproduced)
        files = {name: text.encode() for name, text in texts.items()}
        for picture in diagrams + curves:
            files |= {f"figures/{name}": content for name, content in picture.files().items()}
        return files

    @cached_property
    def _scores(self) -> list[TextTable]:
        return score_tables(self._findings, self._literature.wording)

    @cached_property
    def _verdicts(self) -> list[TextTable]:
        findings, tables = self._findings, []
        for comparisons in findings.comparisons.values():
            by_title = {metric.title: comparisons[metric.name] for metric in findings.metrics}
            tables += verdict_tables(by_title, self._config.tests.post_hoc, findings.titles)
        return tables

    def _diagram(self, metric: str, level: float | None) -> "Picture | None":
        from reliab_cli.report.figures.diagrams import cd_diagram

        comparison, label = self._findings.comparisons[level][metric], self._config.metric(metric)
        if comparison.ranking is None:
            return None
        heading, post_hoc = metric_heading(label.title, label.higher_is_better), self._config.tests.post_hoc
        return cd_diagram(
            f"cd-{metric}", heading, comparison, comparison.ranking, post_hoc, self._findings.titles
        )


def make_report(results: Results, literature: Literature | None = None) -> Report:
    return Report(results, literature or Literature())

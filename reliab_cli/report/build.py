"""Everything that follows from stored scores. Each part is made when it is first asked for."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from reliab_cli.experiment.store.results import Results
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.render.document import Chapter, to_document
from reliab_cli.report.render.latex import LatexStyle, fitting_macro, to_float, to_latex
from reliab_cli.report.render.markdown import to_markdown
from reliab_cli.report.render.page import to_html, to_html_fragment
from reliab_cli.report.summary import SUMMARY_FORMAT
from reliab_cli.report.tables.fit_log import chosen_tables, failure_tables, timing_tables
from reliab_cli.report.tables.notes import Wording, plain_wording, protocol_phrase
from reliab_cli.report.tables.scores import score_tables
from reliab_cli.report.tables.setup import setup_tables
from reliab_cli.report.tables.suite import leaderboard_tables
from reliab_cli.report.tables.text_table import TextTable, metric_heading
from reliab_cli.report.tables.verdicts import verdict_frame, verdict_tables
from reliab_cli.report.titles import level_phrase, level_suffix
from reliab_cli.utils.errors import InputError, suggestion
from reliab_cli.utils.writing import csv_text, safe_filename

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from reliab_cli.report.figures.drawing import Picture


class Literature(NamedTuple):
    """What the papers add to a report: tables to set beside ours, and descriptions of some settings."""

    tables: Callable[[Analysis], list[TextTable]] = lambda _: []
    wording: Wording = plain_wording


class Report:
    """The tables, figures and files of some results. Only `files` and `cd_figure` draw anything."""

    def __init__(self, results: Results, literature: Literature) -> None:
        self._analysis, self._literature = Analysis(results), literature
        self._config = results.config
        style = results.config.style
        self._latex_style = LatexStyle(
            style.label or safe_filename(results.run.name),
            style.width,
            not style.label,
            style.split,
            style.notes,
        )

    @property
    def summary(self) -> pd.DataFrame:
        """summary.csv."""
        return self._analysis.summary

    @cached_property
    def tests(self) -> pd.DataFrame:
        """tests.csv. Under noise, its last column is the level."""
        frames = [
            verdict_frame(comparisons).assign(**{} if level is None else {"level": level})
            for level, comparisons in self._analysis.comparisons.items()
        ]
        return pd.concat(frames, ignore_index=True)

    @cached_property
    def per_dataset_tests(self) -> pd.DataFrame:
        """per_dataset_tests.csv; it has no rows unless the config asks for those tests."""
        rows = [
            (dataset, self._config.control, other, metric, test.statistic, test.p_value, test.outcome)
            for (dataset, other, metric), test in self._analysis.paired.items()
        ]
        return pd.DataFrame(
            rows, columns=["dataset", "method", "other", "metric", "statistic", "p_value", "outcome"]
        )

    @property
    def tables(self) -> list[TextTable]:
        """The main tables: a suite's leaderboard, the scores, then the tests."""
        return self._leaderboard + self._scores + self._verdicts

    @property
    def markdown(self) -> str:
        """What a run prints. A suite's other tables are too wide for a terminal."""
        if not self._leaderboard:
            return to_markdown(self.tables)
        pair_tests = (table for table in self._verdicts if table.name == "wilcoxon")
        turned = (table.transposed() if len(table.header) > 2 else table for table in pair_tests)
        return to_markdown([*self._leaderboard, *turned])

    @property
    def latex(self) -> str:
        return fitting_macro() + "\n".join(to_float(table, self._latex_style) for table in self.tables)

    @property
    def html(self) -> str:
        """The main tables, to set within another page."""
        return to_html_fragment(self.tables)

    def cd_figure(self, metric: str | None = None, level: float | None = None) -> "Figure":
        """Draw the CD diagram of a metric at a level of noise; by default, of the first of each."""
        by_level = self._analysis.comparisons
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
        # A suite's splits and sets are not the papers', so its report does not judge their claims.
        reproduced = [] if self._config.suite else self._literature.tables(self._analysis)
        chapters, title = self._chapters(reproduced), self._config.title or self._analysis.results.run.name
        texts = {
            "report.html": to_html(title, chapters),
            "experiments.tex": to_document(title, chapters, self._latex_style),
            "summary.csv": csv_text(self.summary, float_format=SUMMARY_FORMAT),
            "tests.csv": csv_text(self.tests, float_format="%.6g"),
        }
        if self._config.tests.per_dataset:
            texts["per_dataset_tests.csv"] = csv_text(self.per_dataset_tests, float_format="%.6g")
        if reproduced:
            texts["tables/published.md"] = to_markdown(reproduced)
        for table in (table for chapter in chapters if chapter.in_paper for table in chapter.tables):
            texts[f"tables/{table.name}.md"] = to_markdown([table])
            texts[f"tables/{table.name}.tex"] = to_latex(table, self._latex_style)
        files = {name: text.encode() for name, text in texts.items()}
        for picture in (picture for chapter in chapters for picture in chapter.pictures):
            files |= {f"figures/{name}": content for name, content in picture.files().items()}
        return files

    def _chapters(self, reproduced: list[TextTable]) -> list[Chapter]:
        from reliab_cli.report.figures.curves import convergence_pictures, curve_pictures, noise_pictures
        from reliab_cli.report.figures.sweeps import sweep_pictures

        analysis, config = self._analysis, self._config

        def tables(made: Iterable[TextTable]) -> list[TextTable]:
            return [replace(table, title=analysis.captioned(table.title)) for table in made]

        def pictures(made: Iterable["Picture | None"]) -> list["Picture"]:
            return [replace(each, caption=analysis.captioned(each.caption)) for each in made if each]

        diagrams = (self._diagram(name, level) for level in config.levels for name in config.metric_names)
        return [
            Chapter("Scores", self._leaderboard + self._scores),
            Chapter("Significance", self._verdicts, pictures(diagrams)),
            Chapter("Curves", pictures=pictures(curve_pictures(analysis))),
            Chapter("Noise", pictures=pictures(noise_pictures(analysis))),
            Chapter("Sensitivity", pictures=pictures(sweep_pictures(analysis))),
            Chapter("Convergence", pictures=pictures(convergence_pictures(analysis))),
            Chapter("Published against reproduced", reproduced, in_paper=False),
            Chapter("Data and settings", tables(setup_tables(analysis) + chosen_tables(analysis))),
            Chapter("Timings", tables(timing_tables(analysis))),
            Chapter("Failures", failure_tables(analysis), in_paper=False),
        ]

    @cached_property
    def _leaderboard(self) -> list[TextTable]:
        return leaderboard_tables(self._analysis, self._basis) if self._config.suite else []

    @cached_property
    def _scores(self) -> list[TextTable]:
        return score_tables(self._analysis, self._literature.wording)

    @cached_property
    def _verdicts(self) -> list[TextTable]:
        analysis, tables = self._analysis, []
        for level, comparisons in analysis.comparisons.items():
            by_title = {metric.title: comparisons[metric.name] for metric in analysis.metrics}
            tables += [
                replace(
                    table,
                    name=table.name + level_suffix(level),
                    title=analysis.captioned(table.title) + level_phrase(level),
                    notes=[self._basis, *table.notes],
                    in_caption=1,
                )
                for table in verdict_tables(by_title, self._config.tests.post_hoc, analysis.titles)
            ]
        return tables

    @cached_property
    def _basis(self) -> str:
        basis = f"On each data set's score from {protocol_phrase(self._config)}."
        if self._analysis.unfinished:
            return f"{basis} A method ranks last where it is not finished."
        return basis

    def _diagram(self, metric: str, level: float | None) -> "Picture | None":
        from reliab_cli.report.figures.diagrams import cd_diagram

        comparison, label = self._analysis.comparisons[level][metric], self._config.metric(metric)
        if comparison.ranking is None:
            return None
        diagram = cd_diagram(
            f"cd-{safe_filename(metric)}{level_suffix(level)}",
            metric_heading(label.title, label.higher_is_better) + level_phrase(level),
            comparison,
            comparison.ranking,
            self._config.tests.post_hoc,
            self._analysis.titles,
        )
        return replace(diagram, caption=f"{diagram.caption} {self._basis}")


def make_report(results: Results, literature: Literature | None = None) -> Report:
    return Report(results, literature or Literature())

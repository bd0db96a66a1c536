"""One comparison of a report: its tables of scores, its tests and its figures."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from reliab_cli.experiment.config.top_level import MAIN_STUDY
from reliab_cli.experiment.store.results import Results
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.render.document import Chapter
from reliab_cli.report.tables.notes import Wording, protocol_phrase
from reliab_cli.report.tables.scores import pooled_noise_tables, score_tables
from reliab_cli.report.tables.suite import leaderboard_tables
from reliab_cli.report.tables.text_table import TextTable, metric_heading
from reliab_cli.report.tables.verdicts import verdict_frame, verdict_tables
from reliab_cli.report.titles import level_phrase, level_suffix, slug

if TYPE_CHECKING:
    from reliab_cli.report.figures.drawing import Picture


class StudyReport:
    """The main comparison, or one of the config's `[studies]`, whose name then starts those of its files."""

    def __init__(self, name: str, results: Results, wording: Wording) -> None:
        self.name, self.is_main = name, name == MAIN_STUDY
        self.analysis, self.config, self._wording = Analysis(results), results.config, wording

    @property
    def tests(self) -> pd.DataFrame:
        frames = [
            verdict_frame(comparisons).assign(**{} if level is None else {"level": level})
            for level, comparisons in self.analysis.comparisons.items()
        ]
        return pd.concat(frames, ignore_index=True)

    @property
    def per_dataset_tests(self) -> pd.DataFrame:
        rows = [
            (dataset, self.config.control, other, metric, test.statistic, test.p_value, test.outcome)
            for (dataset, other, metric), test in self.analysis.paired.items()
        ]
        return pd.DataFrame(
            rows, columns=["dataset", "method", "other", "metric", "statistic", "p_value", "outcome"]
        )

    @property
    def tables(self) -> list[TextTable]:
        """List a suite's leaderboard, the scores, then the tests."""
        return self._leaderboard + (self._pooled or self._scores) + self._verdicts

    @property
    def printed(self) -> list[TextTable]:
        """List the tables that a run prints. A suite's other tables are too wide for a terminal."""
        if not self._leaderboard:
            return self.tables
        pair_tests = (table for table in self._verdicts if table.name == "wilcoxon")
        turned = (table.transposed() if len(table.header) > 2 else table for table in pair_tests)
        return [*self._leaderboard, *turned]

    def chapters(self) -> list[Chapter]:
        from reliab_cli.report.figures.curves import convergence_pictures, curve_pictures, noise_pictures
        from reliab_cli.report.figures.sweeps import sweep_pictures

        analysis, config = self.analysis, self.config

        def pictures(made: Iterable["Picture | None"]) -> list["Picture"]:
            return [
                replace(each, name=self._file(each.name), caption=analysis.captioned(each.caption))
                for each in made
                if each
            ]

        diagrams = (self.diagram(name, level) for level in config.levels for name in config.metric_names)
        chapters = [
            Chapter("Scores", self._leaderboard + (self._pooled or self._scores)),
            Chapter("Significance", self._verdicts, pictures(diagrams)),
            Chapter("Curves", pictures=pictures(curve_pictures(analysis))),
            Chapter(
                "Levels of noise", self._scores if self._pooled else [], pictures(noise_pictures(analysis))
            ),
            Chapter("Sensitivity", pictures=pictures(sweep_pictures(analysis))),
            Chapter("Convergence", pictures=pictures(convergence_pictures(analysis) if self.is_main else ())),
        ]
        if self.is_main:
            return chapters
        return [replace(each, title=f"{config.title}: {each.title.lower()}") for each in chapters]

    def diagram(self, metric: str, level: float | None) -> "Picture | None":
        from reliab_cli.report.figures.diagrams import cd_diagram

        comparison, label = self.analysis.comparisons[level][metric], self.config.metric(metric)
        if comparison.ranking is None:
            return None
        diagram = cd_diagram(
            f"cd-{slug(metric)}{level_suffix(level)}",
            metric_heading(label.title, label.higher_is_better) + level_phrase(level),
            comparison,
            comparison.ranking,
            self.config.tests.post_hoc,
            self.analysis.titles,
        )
        return replace(diagram, caption=f"{diagram.caption} {self._basis}")

    def _file(self, name: str) -> str:
        prefix = f"{slug(self.name)}-"
        return name if self.is_main else prefix + name.removeprefix(prefix)

    def _own(self, tables: Iterable[TextTable]) -> list[TextTable]:
        return [replace(table, name=self._file(table.name), study=self.name) for table in tables]

    @cached_property
    def _leaderboard(self) -> list[TextTable]:
        is_suite = self.is_main and self.config.suite and not self.config.noise
        return self._own(leaderboard_tables(self.analysis, self._basis)) if is_suite else []

    @cached_property
    def _scores(self) -> list[TextTable]:
        return self._own(score_tables(self.analysis, self._wording))

    @cached_property
    def _pooled(self) -> list[TextTable]:
        return self._own(pooled_noise_tables(self.analysis, self._wording))

    @cached_property
    def _verdicts(self) -> list[TextTable]:
        analysis, tables = self.analysis, []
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
                for table in verdict_tables(by_title, self.config.tests.post_hoc, analysis.titles)
            ]
        return self._own(tables)

    @cached_property
    def _basis(self) -> str:
        basis = f"On each data set's score from {protocol_phrase(self.config)}."
        if self.analysis.unfinished:
            return f"{basis} A method ranks last where it is not finished."
        return basis

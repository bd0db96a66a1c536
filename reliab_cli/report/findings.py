"""The means and the tests that follow from some results. Every table and figure is made from these."""

from functools import cached_property

import pandas as pd

from reliab_cli.evaluation.comparison import Comparison, compare
from reliab_cli.experiment.store.results import Results
from reliab_cli.report.summary import spread_out, summarise
from reliab_cli.report.titles import method_titles


class Findings:
    def __init__(self, results: Results) -> None:
        self.results, self.config = results, results.config
        self.titles = method_titles(self.config)
        self.metrics = [self.config.metric(name) for name in self.config.metric_names]

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summarise(self.results)

    @cached_property
    def comparisons(self) -> dict[float | None, dict[str, Comparison]]:
        """The tests over the data sets of all groups, by level of noise and by metric."""
        config = self.config
        return {
            level: {
                metric.name: compare(
                    spread_out(self.summary, metric.name, config.datasets_at(level), config.method_names),
                    higher_is_better=metric.higher_is_better,
                    control=config.control,
                    ranked=config.ranked,
                    pairs=config.pairs,
                    alpha=config.tests.alpha,
                    zeros=config.tests.zeros or "drop",
                    rope=config.tests.rope,
                )
                for metric in self.metrics
            }
            for level in config.levels
        }

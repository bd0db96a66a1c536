"""The means and the tests that follow from some results. Every table and figure is made from these."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import TypeAlias

import numpy as np
import pandas as pd

from reliab_cli.experiment.config.top_level import MAIN_STUDY, Config, MetricLabel
from reliab_cli.experiment.store.results import TABLES, Results, without
from reliab_cli.report.summary import CELL, spread_out, summarise
from reliab_cli.report.titles import method_titles
from reliab_cli.stats.comparison import Comparison, compare
from reliab_cli.stats.paired import PairedResult, paired_test

Place: TypeAlias = tuple[str, str, str]  # data set, method, metric


class Analysis:
    """The means and significance tests of some results, each computed when it is first needed.

    Scores that are stale, or lack some of their splits, are in `results` but in no mean or test. A suite's
    unfinished baselines take part in the tests with the worst possible score.
    """

    def __init__(self, results: Results) -> None:
        self.results, self.config = results, results.config
        self.fresh = results.fresh()
        self.unfinished = results.unfinished
        self.titles = method_titles(self.config)
        self.metrics = [self.config.metric(name) for name in self.config.metric_names]

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summarise(self.fresh)

    def means(self, metric: MetricLabel, datasets: Sequence[str], methods: Sequence[str]) -> pd.DataFrame:
        """Get the means that are ranked and tested, with a row for each data set and a column a method."""
        means = spread_out(self.summary, metric.name, datasets, methods)
        for dataset, method in self.unfinished:
            if dataset in datasets and method in methods:
                means.at[dataset, method] = _worst(metric)
        return means

    @cached_property
    def comparisons(self) -> dict[float | None, dict[str, Comparison]]:
        """Run the tests over the data sets of all groups, by level of noise and by metric."""
        config = self.config
        return {
            level: {
                metric.name: compare(
                    self.means(metric, config.datasets_at(level), config.method_names),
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

    @cached_property
    def paired(self) -> dict[Place, PairedResult]:
        """Test the control against each other method on each data set, if the config asks for that."""
        config, tests = self.config, {}
        if not (kind := config.tests.per_dataset):
            return {}
        # Cells are complete and sorted, so the same position is the same split.
        scores = {
            place: rows.to_numpy()
            for place, rows in self.fresh.scores.sort_values(["repeat", "fold"]).groupby(CELL)["value"]
        }
        for cell, metric in product(self.unfinished, self.metrics):
            scores[*cell, metric.name] = np.full(config.protocol.n_splits, _worst(metric))
        for group in config.resolved_groups():
            others = [method.name for method in group.methods if method.name != config.control]
            for dataset, other, metric in product(group.datasets, others, self.metrics):
                place = dataset.name, other, metric.name
                first, second = scores.get((dataset.name, config.control, metric.name)), scores.get(place)
                if first is not None and second is not None and len(first) == len(second):
                    tests[place] = paired_test(
                        first,
                        second,
                        kind,
                        metric.higher_is_better,
                        config.tests.alpha,
                        group.protocol.test_to_train,
                    )
        return tests

    def why_absent(self, dataset: str, method: str, metric: str) -> str:
        """Give the word that a table shows in place of a missing mean."""
        return self._absences.get((dataset, method, metric), "missing")

    def captioned(self, title: str) -> str:
        caption = self.config.style.caption
        return f"{caption.removesuffix('.')}: {title}" if caption else title

    @cached_property
    def _absences(self) -> dict[Place, str]:
        results, metrics = self.results, self.config.metric_names
        return {
            **{
                (each.dataset, each.method, name): "failed"
                for each in results.run.failures
                for name in metrics
            },
            **dict.fromkeys(self.summary[CELL].itertuples(index=False, name=None), "undefined"),
            **{place: f"missing ({found} of {due})" for place, (found, due) in results.incomplete.items()},
            **{(*cell, name): "stale" for cell in results.stale for name in metrics},
        }


def results_by_study(results: Results) -> dict[str, Results]:
    """Give each study its own config, and only the rows and records of its data sets and methods."""
    if not results.config.studies:
        return {MAIN_STUDY: results}
    return {name: _part(results, config) for name, config in results.config.study_configs().items()}


def _part(results: Results, config: Config) -> Results:
    jobs = {
        (d.name, m.name) for group in config.resolved_groups() for d in group.datasets for m in group.methods
    }
    run, others = results.run, results.scored - jobs
    own = {
        "config": config,
        "tasks": [fit for fit in run.tasks if (fit.dataset, fit.method) in jobs],
        "failures": [each for each in run.failures if (each.dataset, each.method) in jobs],
        "origins": {
            dataset: {method: origin for method, origin in origins.items() if (dataset, method) in jobs}
            for dataset, origins in (run.origins or {}).items()
        },
    }
    tables = {name: without(getattr(results, name), ["dataset", "method"], others) for name in TABLES}
    return Results(run.model_copy(update=own), **tables)


def _worst(metric: MetricLabel) -> float:
    return -np.inf if metric.higher_is_better else np.inf

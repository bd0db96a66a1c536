"""The paragraph of experiments.tex that says what was compared and how, with its citations."""

from collections.abc import Iterator, Sequence

from reliab_cli.experiment.config.sections import MethodEntry
from reliab_cli.experiment.config.top_level import MAIN_STUDY, Config
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.references import dataset_keys, dataset_records, method_keys
from reliab_cli.report.render.latex import LatexStyle
from reliab_cli.report.render.latex_text import prose
from reliab_cli.report.tables.notes import protocol_phrase
from reliab_cli.stats.comparison import POST_HOC_TESTS
from reliab_cli.stats.paired import PAIRED_TESTS
from reliab_cli.utils.wording import counted, listed


class SetupText:
    """The paragraph's `lines` in LaTeX, a sentence each, and the `keys` that it cites, in order."""

    def __init__(self, analysis: Analysis, style: LatexStyle) -> None:
        self._config, self._titles, self._style = analysis.config, analysis.titles, style
        records = dataset_records(analysis.results)
        self._dataset_keys = {spec.name: dataset_keys(spec, record) for spec, record in records}
        self._absent = {spec.name for spec, record in records if not record.available}
        self._has_sizes = any(record.instances for _, record in records)
        self._mentioned: set[tuple[str, str]] = set()
        self._last_datasets: list[str] = []
        self.keys: list[str] = []
        self.lines = list(self._sentences())

    def _sentences(self) -> Iterator[str]:
        config, studies = self._config, self._config.study_configs()
        yield from self._comparison("We", studies[MAIN_STUDY])
        metrics = [config.metric(name).title for name in config.metric_names]
        yield prose(f"We report {listed(metrics)}, from {protocol_phrase(config)}, with seed {config.seed}.")
        groups = config.resolved_groups()
        yield from map(prose, self._judging())
        for wording in dict.fromkeys(group.protocol.grid_wording for group in groups):
            methods = (
                each for group in groups if group.protocol.grid_wording == wording for each in group.methods
            )
            if tuned := {self._titles[method.name]: None for method in methods if method.grid}:
                how = wording.format(metric=config.tuning_metric.title)
                yield prose(f"For {listed(tuned)}, the parameters with a grid are {how}.")
        yield from map(prose, self._tests())
        for name, study in studies.items():
            if name != MAIN_STUDY:
                yield from self._comparison(prose(f"Under “{study.title}” we"), study)
        sizes = f", and {self._table('datasets')} describes the data" if self._has_sizes else ""
        yield f"{self._table('settings')} lists the settings{sizes}."

    def _judging(self) -> Iterator[str]:
        """Say how a classifier judges the methods and, where the groups differ in that, on which data."""
        datasets: dict[str, dict[str, None]] = {}
        for group in self._config.resolved_groups():
            if group.protocol.judge():
                names = dict.fromkeys(group.without_level(spec.name) for spec in group.datasets)
                datasets.setdefault(" ".join(group.protocol.notes("")), {}).update(names)
        for note, names in datasets.items():
            yield note if len(datasets) == 1 else f"On {listed(names)}, {note[0].lower()}{note[1:]}"

    def _comparison(self, subject: str, study: Config) -> Iterator[str]:
        control, *others = map(
            self._method, sorted(study.methods, key=lambda each: each.name != study.control)
        )
        methods = f"compare {control} with {listed(others)}" if others else f"evaluate {control}"
        names = [spec.name for spec in study.dataset_specs if spec.name not in self._absent]
        if names == self._last_datasets:
            data = " on the same data" if names else ""
        else:
            cited = [self._cited("data", name, self._dataset_keys.get(name, [])) for name in names]
            data = f" on {counted(len(names), 'data set')}: {listed(cited)}" if names else ""
        self._last_datasets = names
        yield f"{subject} {methods}{data}."
        if noise := study.noise:
            levels = listed(f"{level:g}" for level in noise.levels)
            yield prose(f"There the training labels are corrupted ({noise.axis.lower()}: {levels}).")

    def _tests(self) -> Iterator[str]:
        tests = self._config.tests
        if len(self._config.methods) > 1:
            each = (
                f", and on each by the {PAIRED_TESTS[tests.per_dataset].title}" if tests.per_dataset else ""
            )
            yield (
                "Differences are tested across the data sets by the Friedman, "
                f"{POST_HOC_TESTS[tests.post_hoc]} and Wilcoxon signed-ranks tests{each}, "
                f"at α = {tests.alpha:g}."
            )

    def _method(self, method: MethodEntry) -> str:
        return self._cited("method", self._titles[method.name], method_keys(method))

    def _cited(self, kind: str, title: str, keys: Sequence[str]) -> str:
        """Name a method or a data set, with its citation if this is its first mention."""
        is_new = (kind, title) not in self._mentioned
        self._mentioned.add((kind, title))
        self.keys += [key for key in keys if key not in self.keys]
        return prose(title) + (rf"~\cite{{{','.join(keys)}}}" if keys and is_new else "")

    def _table(self, name: str) -> str:
        return rf"Table~\ref{{{self._style.label('tab', name)}}}"

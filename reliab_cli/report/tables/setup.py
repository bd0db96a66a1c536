"""The tables that say what was run: the data sets and the settings."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import PurePath

from reliab_cli.experiment.config.sections import MethodEntry
from reliab_cli.experiment.config.top_level import Config
from reliab_cli.experiment.store.records import DatasetRecord
from reliab_cli.methods.registry import METHODS
from reliab_cli.model_selection.label_noise import at_level
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.tables.notes import protocol_phrase, settings_text
from reliab_cli.report.tables.text_table import NOTHING, Block, TextTable, abridged, metric_heading
from reliab_cli.stats.comparison import POST_HOC_TESTS
from reliab_cli.stats.paired import PAIRED_TESTS
from reliab_cli.utils.wording import listed

_LONGEST_SETTINGS = 800  # characters; a row cannot be broken across pages
_COLUMNS: dict[str, tuple[Callable[[DatasetRecord], float | None], str]] = {
    "Instances": (lambda data: data.instances, "d"),
    "Features": (lambda data: data.features, "d"),
    "Views": (lambda data: len(data.views) if data.views else None, "d"),
    "Labels": (lambda data: data.labels, "d"),
    "Classes": (lambda data: data.classes, "d"),
    "Cardinality": (lambda data: data.cardinality, ".3f"),
    "Density": (
        lambda data: data.cardinality / data.labels if data.cardinality and data.labels else None,
        ".3f",
    ),
    "Groups": (lambda data: data.groups, "d"),
}


def setup_tables(analysis: Analysis) -> list[TextTable]:
    return [*_dataset_tables(analysis), _settings_table(analysis)]


def _dataset_tables(analysis: Analysis) -> list[TextTable]:
    """Tabulate the sizes of the data sets that a run has loaded, once each whatever the noise."""
    config, stored = analysis.config, analysis.results.run.datasets
    records = {
        spec.name: stored[name]
        for spec in config.dataset_specs
        for name in (spec.name, *(at_level(spec.name, level) for level in config.levels))
        if name in stored
    }
    columns = {
        title: [
            NOTHING if (value := read(data)) is None else format(value, form) for data in records.values()
        ]
        for title, (read, form) in _COLUMNS.items()
        if any(read(data) is not None for data in records.values())
    }
    if not columns:
        return []
    rows = [
        [name, *(figures if data.available else ["not available"])]
        for (name, data), *figures in zip(records.items(), *columns.values(), strict=True)
    ]
    names_by_note = defaultdict(list)
    for name, data in records.items():
        for note in data.notes:
            names_by_note[note].append(name)
    notes = [f"{listed(names)}: {note.removesuffix('.')}." for note, names in names_by_note.items()]
    if "Cardinality" in columns:
        notes.insert(0, "Cardinality is the mean number of labels of an instance, and density their share.")
    return [TextTable("datasets", "Data sets", ["Data set", *columns], [Block(rows)], notes)]


def _settings_table(analysis: Analysis) -> TextTable:
    config, titles = analysis.config, analysis.titles
    rows = [["Protocol", protocol_phrase(config)], ["Seed", str(config.seed)]]
    if config.suite:
        rows.insert(0, ["Suite", config.suite])
    if config.noise:
        levels = listed(f"{level:g}" for level in config.noise.levels)
        rows.append(["Noise", f"{config.noise.axis}: {levels}; in the training labels only"])
    rows.append(["Metrics", ", ".join(metric_heading(m.title, m.higher_is_better) for m in analysis.metrics)])
    if len(config.methods) > 1:
        rows += [["Control", titles[config.control]], ["Tests", "; ".join(_tests(config))]]
    texts = {titles[method.name]: "; ".join(_settings(method, config)) for method in config.methods}
    methods = [[title, abridged(text, _LONGEST_SETTINGS)] for title, text in texts.items()]
    is_cut = any(len(text) > _LONGEST_SETTINGS for text in texts.values())
    notes = ["Long settings are cut at …, and run.json has the rest."] if is_cut else []
    blocks = [Block(rows, "Experiment"), Block(methods, "Methods")]
    return TextTable("settings", "Settings", ["Setting", "Value"], blocks, notes, text_columns=2)


def _tests(config: Config) -> Iterator[str]:
    tests = config.tests
    yield f"Friedman, {POST_HOC_TESTS[tests.post_hoc]} and Wilcoxon signed-ranks across the data sets"
    if tests.per_dataset:
        yield f"{PAIRED_TESTS[tests.per_dataset].title} on each data set"
    if tests.rope is not None:
        yield f"Bayesian signed-rank with a rope of {tests.rope:g}"
    yield f"α = {tests.alpha:g}"


def _settings(method: MethodEntry, config: Config) -> Iterator[str]:
    if method.outside is not None:
        yield "computed elsewhere"
        return
    if method.command:
        yield f"run with {PurePath(method.command[0]).name}"
    elif method.method != method.name:
        yield str(method.method)
    in_groups = [
        f"in {name}, {settings_text(params)}"
        for name, group in config.groups.items()
        if (params := group.params.get(method.name))
    ]
    if method.params:
        yield settings_text(method.params)
    yield from in_groups
    if not method.params and _is_named(str(method.method)):
        yield "otherwise default settings" if in_groups else "default settings"
    if method.grid:
        yield f"tuned by {config.tuning_metric.title} over {settings_text(method.grid)}"
    if method.cut:
        yield f"cut for {config.metric(method.cut).title} on held-out training rows"
    if method.sweep:
        yield f"swept over {settings_text(method.sweep)}"


def _is_named(method: str) -> bool:
    """Tell whether a method is built in or a class, and not an object whose settings may be hidden."""
    return method in METHODS or bool(re.fullmatch(r"[^()<>]+:[\w.]+", method))

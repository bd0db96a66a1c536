"""The tables that say what was run: the data sets and the settings."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import PurePath

from reliab_cli.datasets.catalogue.entries import Entry
from reliab_cli.experiment.config.sections import MethodEntry
from reliab_cli.experiment.config.top_level import MAIN_STUDY, Config
from reliab_cli.experiment.store.records import DatasetRecord
from reliab_cli.methods.registry import METHODS
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.references import dataset_records, source_entry
from reliab_cli.report.tables.notes import protocol_phrase, settings_text
from reliab_cli.report.tables.text_table import NOTHING, Block, TextTable, abridged, metric_heading
from reliab_cli.stats.comparison import POST_HOC_TESTS
from reliab_cli.stats.paired import PAIRED_TESTS
from reliab_cli.utils.wording import listed

_LONGEST_SETTINGS = 800  # characters; a row cannot be broken across pages
_ADVICE = re.compile(r"(?<![\w-])--[a-z]|\breliab [a-z]|^Use ")
_IMBALANCE = (
    "Imbalance is the mean imbalance ratio (MeanIR): the commonest label's count divided by each label's, "
    "averaged over the labels that occur."
)
_COLUMNS: dict[str, tuple[Callable[[DatasetRecord], float | None], str]] = {
    "Instances": (lambda data: data.instances, "d"),
    "Features": (lambda data: data.source_features or data.features, "d"),
    "Views": (lambda data: len(data.views) if data.views else None, "d"),
    "Labels": (lambda data: data.labels, "d"),
    "Classes": (lambda data: data.classes, "d"),
    "Cardinality": (lambda data: data.cardinality, ".3f"),
    "Density": (
        lambda data: data.cardinality / data.labels if data.cardinality and data.labels else None,
        ".3f",
    ),
    "Imbalance": (lambda data: data.imbalance, ".2f"),
    "Groups": (lambda data: data.groups, "d"),
}


def setup_tables(analysis: Analysis) -> list[TextTable]:
    return [*_dataset_tables(analysis), _settings_table(analysis)]


def _completed(record: DatasetRecord, entry: Entry | None) -> DatasetRecord:
    """Take from the catalogue what a record of an earlier release, or of a suite, lacks."""
    if entry is None or entry.shape is None or record.source_features or entry.imbalance is None:
        return record
    imbalance = entry.imbalance if record.labels == entry.shape[2] else None
    return record.model_copy(update={"source_features": entry.shape[1], "imbalance": imbalance})


def _without_advice(note: str) -> str:
    """Drop the sentences that tell a user what to type, which are nothing to a paper's reader."""
    sentences = re.split(r"(?<=\.) (?=[A-Z])", note)
    return " ".join(each for each in sentences if not _ADVICE.search(each)).removesuffix(".")


def _dataset_tables(analysis: Analysis) -> list[TextTable]:
    loaded = dataset_records(analysis.results)
    entries = {spec.name: source_entry(spec, record) for spec, record in loaded}
    records = {spec.name: _completed(record, entries[spec.name]) for spec, record in loaded}
    columns = {
        title: [
            NOTHING if (value := read(data)) is None else format(value, form) for data in records.values()
        ]
        for title, (read, form) in _COLUMNS.items()
        if any(read(data) is not None for data in records.values())
    }
    if not columns:
        return []
    domains = [entry.domain if entry else "" for entry in entries.values()]
    if any(domains):
        columns = {"Domain": [domain or NOTHING for domain in domains]} | columns
    rows = [
        [name, *(figures if data.available else ["not available"])]
        for (name, data), *figures in zip(records.items(), *columns.values(), strict=True)
    ]
    names_by_note = defaultdict(list)
    for name, data in records.items():
        for note in filter(None, map(_without_advice, data.notes)):
            names_by_note[note].append(name)
    notes = [f"{listed(names)}: {note}." for note, names in names_by_note.items()]
    if "Imbalance" in columns:
        notes.insert(0, _IMBALANCE)
    if "Cardinality" in columns:
        notes.insert(0, "Cardinality is the mean number of labels of an instance, and density their share.")
    return [TextTable("datasets", "Data sets", ["Data set", *columns], [Block(rows)], notes)]


def _settings_table(analysis: Analysis) -> TextTable:
    config, titles = analysis.config, analysis.titles
    rows = [["Protocol", protocol_phrase(config)], ["Seed", str(config.seed)]]
    if config.suite:
        rows.insert(0, ["Suite", config.suite])
    for name, study in config.study_configs().items():
        if study.noise:
            levels = listed(f"{level:g}" for level in study.noise.levels)
            setting = "Noise" if name == MAIN_STUDY else f"Noise ({study.title})"
            rows.append([setting, f"{study.noise.axis}: {levels}; in the training labels only"])
    rows.append(["Metrics", ", ".join(metric_heading(m.title, m.higher_is_better) for m in analysis.metrics)])
    if len(config.methods) > 1:
        rows += [["Control", titles[config.control]], ["Tests", "; ".join(_tests(config))]]
    texts = {titles[method.name]: "; ".join(_settings(method, config)) for method in config.methods}
    methods = [[title, abridged(text, _LONGEST_SETTINGS)] for title, text in texts.items()]
    is_cut = any(len(text) > _LONGEST_SETTINGS for text in texts.values())
    notes = ["Long settings are cut at the ellipsis."] if is_cut else []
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
        f"in {name}, {settings_text(params, method)}"
        for name, group in config.groups.items()
        if (params := group.params.get(method.name))
    ]
    if method.params:
        yield settings_text(method.params, method)
    yield from in_groups
    if not method.params and _is_named(str(method.method)):
        yield "otherwise default settings" if in_groups else "default settings"
    if method.grid:
        yield f"tuned by {config.tuning_metric.title} over {settings_text(method.grid, method)}"
    if method.cut:
        yield f"thresholds tuned for {config.metric(method.cut).title} on held-out training rows"
    for sweep in method.sweeps:
        yield f"swept over {settings_text(sweep, method)}"


def _is_named(method: str) -> bool:
    """Tell whether a method is built in or a class, and not an object whose settings may be hidden."""
    return method in METHODS or bool(re.fullmatch(r"[^()<>]+:[\w.]+", method))

"""What a reader must know to interpret a table of scores: protocol, conventions and settings."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from reliab_cli.experiment.config.sections import MethodEntry, Params
from reliab_cli.experiment.config.top_level import Config, Group
from reliab_cli.methods.registry import method_title
from reliab_cli.metrics.metric_registry import METRICS
from reliab_cli.report.analysis import Analysis
from reliab_cli.report.tables.text_table import abridged
from reliab_cli.report.titles import parameter_titles
from reliab_cli.utils.wording import listed

LONGEST_REMARK = 200  # characters; the table of settings has room for more

# Gives remarks in place of some of a method's settings, and the settings that are left.
Wording: TypeAlias = Callable[[MethodEntry], tuple[list[str], Params]]


def plain_wording(method: MethodEntry) -> tuple[list[str], Params]:
    return [], method.params


def protocol_phrase(config: Config) -> str:
    """Say what a mean is taken over, by group where the groups differ."""
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    for group in config.resolved_groups():
        groups[group.protocol.caption()][group.without_level(group.name)] = None
    return listed(
        f"{text} ({', '.join(names)})" if len(groups) > 1 else text for text, names in groups.items()
    )


def cell_note(config: Config, group: Group) -> str:
    if group.protocol.n_splits == 1:
        what = "Each cell is a single score, from"
    else:
        what = "Mean ± standard deviation over" if config.style.std else "Mean over"
    return f"{what} {group.protocol.caption()}, with seed {config.seed}."


def setup_notes(analysis: Analysis, group: Group, wording: Wording) -> list[str]:
    config = analysis.config
    notes = []
    if config.noise:
        level = "the level" if group.level is None else f"{group.level:g}"
        notes.append(f"{config.noise.axis}: {level}, in training only. The test labels are clean.")
    if config.task_spec.has_conventions:
        notes.append(_convention(config))
    notes += group.protocol.notes(config.tuning_metric.title)
    methods_by_remark = defaultdict(list)
    how_tuned = group.protocol.grid_wording.format(metric=config.tuning_metric.title)
    for method in group.methods:
        for remark in _remarks(method, how_tuned, wording):
            methods_by_remark[remark].append(analysis.titles[method.name])
    return notes + [
        f"For {listed(names)}: {abridged(remark, LONGEST_REMARK)}."
        for remark, names in methods_by_remark.items()
    ]


def settings_text(params: Mapping[str, Any], method: MethodEntry) -> str:
    titles = parameter_titles(method)
    return ", ".join(
        f"{titles[key]} = {json.dumps(value, ensure_ascii=False)}" for key, value in params.items()
    )


def _convention(config: Config) -> str:
    rules = {
        "skip-undefined": "Convention skip-undefined: ranking metrics leave out rows with no label or every "
        "label, and F1 averages leave out labels or rows with no true entry; ties follow MULAN",
        "mulan": "Ties and empty labels follow MULAN's conventions",
        "scikit-learn": "Ties and empty labels follow scikit-learn's conventions",
    }[config.convention]
    if "coverage" not in config.metric_names:
        return f"{rules}."
    if config.convention == "scikit-learn":
        return f"{rules}; coverage is its coverage_error, in labels."
    return f"{rules}; coverage is divided by the number of labels."


def _remarks(method: MethodEntry, how_tuned: str, wording: Wording) -> Iterator[str]:
    if method.scores is not None:
        yield "scores computed elsewhere, on the same splits"
    elif method.rankings is not None:
        yield "features ranked elsewhere"
    elif (
        method.method and not method.title and method.name not in (method.method, method_title(method.method))
    ):
        yield f"the method is {method.method}"
    remarks, params = wording(method)
    yield from remarks
    if params:
        yield settings_text(params, method)
    if method.grid:
        yield f"{listed(parameter_titles(method)[name] for name in method.grid)} {how_tuned}"
    if method.cut:
        yield f"thresholds tuned for {METRICS[method.cut].title} on held-out training rows"

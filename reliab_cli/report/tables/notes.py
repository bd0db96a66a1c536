"""What a reader must know to interpret a table of scores: protocol, conventions and settings."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from reliab_cli.experiment.config.entries import MethodSpec
from reliab_cli.experiment.config.schema import Config, Group
from reliab_cli.methods.registry import method_title
from reliab_cli.report.tables.table import listed

_BASELINES = {"br", "clr", "ecc", "rakel"}


def setup_notes(config: Config, group: Group) -> list[str]:
    notes = [f"Mean ± standard deviation over {group.protocol.caption()}, with seed {config.seed}."]
    if config.kind.has_conventions:
        notes.append(_convention(config))
    notes += group.protocol.notes(config.tuning_metric.title)
    methods_by_remark = defaultdict(list)
    for method in group.methods:
        for remark in _remarks(method, group.protocol.grid_wording.format(metric=config.tuning_metric.title)):
            methods_by_remark[remark].append(method.name)
    return notes + [f"For {listed(names)}: {remark}." for remark, names in methods_by_remark.items()]


def settings_text(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in params.items())


def _convention(config: Config) -> str:
    if config.convention == "mulan":
        coverage = (
            "; coverage is divided by the number of labels" if "coverage" in config.metric_names else ""
        )
        return f"Ties and empty labels follow MULAN's conventions{coverage}."
    coverage = "; coverage is its coverage_error, in labels" if "coverage" in config.metric_names else ""
    return f"Ties and empty labels follow scikit-learn's conventions{coverage}."


def _remarks(method: MethodSpec, how_tuned: str) -> Iterator[str]:
    params = dict(method.params)
    if method.scores is not None:
        yield "scores computed elsewhere, on the same splits"
    elif method.name not in (method.method, method_title(str(method.method))):
        yield f"the method is {method.method}"
    if params.pop("empty_pair_fault", False):
        yield (
            "MULAN's empty-pair fault is switched on, so no label pair votes after the first one "
            "that has no training rows"
        )
    if method.method in _BASELINES and params.get("dtype") == "float32":
        del params["dtype"]
        cap = f", capped at {params.pop('max_iter')} iterations" if "max_iter" in params else ""
        yield f"the fast recipe, in float32{cap}"
    if params:
        yield settings_text(params)
    if method.grid:
        yield f"{listed(method.grid)} {how_tuned}"

"""What a reader must know to interpret a table of scores: protocol, conventions and settings."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from reliab_cli.experiment.config.schema import Config, Group, MethodSpec, Protocol
from reliab_cli.methods.registry import method_title
from reliab_cli.report.tables.table import counted, listed

_BASELINES = {"br", "clr", "ecc", "rakel"}


def setup_notes(config: Config, group: Group) -> list[str]:
    notes = [f"Mean ± standard deviation over {_splits(group.protocol)}, with seed {config.seed}."]
    if config.task == "multilabel":
        notes.append(_convention(config))
    elif config.task == "multiview":
        notes.append(_clustering(group))
    else:
        notes.append(
            "KL divergence of the estimated degrees from the true ones. Without label propagation, "
            f"{group.protocol.smoothing:g} is added to each degree to keep it finite."
        )
    methods_by_remark = defaultdict(list)
    for method in group.methods:
        for remark in _remarks(method, config.task):
            methods_by_remark[remark].append(method.name)
    return notes + [f"For {listed(names)}: {remark}." for remark, names in methods_by_remark.items()]


def settings_text(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in params.items())


def _splits(protocol: Protocol) -> str:
    repeats = protocol.repeats or 1
    times = f", repeated {repeats} times" if repeats > 1 else ""
    stratified = "stratified " if protocol.stratify else ""
    match protocol.kind:
        case "cv":
            return f"{stratified}{protocol.folds}-fold cross-validation{times}"
        case "holdout":
            test = 100 * (protocol.test_size or 0)
            return counted(repeats, f"{stratified}random {100 - test:.3g}/{test:.3g} train/test split")
        case "given":
            return f"each data set's own train/test split{times}"
        case "draws":
            return counted(repeats, "synthetic data set")
    return counted(repeats, "k-means run")


def _convention(config: Config) -> str:
    if config.convention == "mulan":
        coverage = "; coverage is divided by the number of labels" if "coverage" in config.metrics else ""
        return f"Ties and empty labels follow MULAN's conventions{coverage}."
    coverage = "; coverage is its coverage_error, in labels" if "coverage" in config.metrics else ""
    return f"Ties and empty labels follow scikit-learn's conventions{coverage}."


def _clustering(group: Group) -> str:
    counts = list(map(str, group.protocol.counts or ()))
    sizes = f"{counts[0]} to {counts[-1]}" if len(counts) > 3 else listed(counts)
    runs = f"Each run is the mean over selections of {sizes} features, as far as the data has them."
    if group.protocol.kind == "fair":
        return f"Fair protocol: columns are z-scored, and the classes only score. {runs}"
    return (
        "Paper protocol: rows are scaled to unit length, and a method with a grid is shown at its best "
        f"setting by ACC. That tunes on the classes, so it flatters those methods. {runs}"
    )


def _remarks(method: MethodSpec, task: str) -> Iterator[str]:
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
        how = "picked by ACC" if task == "multiview" else "tuned on the training rows"
        yield f"{listed(method.grid)} {how}"

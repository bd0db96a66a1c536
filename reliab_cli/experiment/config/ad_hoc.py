"""The config that `reliab run DATA... -m METHOD...` stands for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reliab_cli.datasets.catalogue.entries import find_entry
from reliab_cli.datasets.loading import dataset_name
from reliab_cli.datasets.writing import safe_filename
from reliab_cli.experiment.config.file import Experiment, parse_config
from reliab_cli.methods.registry import METHODS

ORIGIN = "The command line"


def ad_hoc_experiment(
    data: Sequence[str],
    methods: Sequence[str],
    folds: int | None = None,
    seed: int | None = None,
    task: str | None = None,
    **reading: Any,
) -> Experiment:
    """Unless given, the task is the first built-in method's or catalogue set's, or else multi-label."""
    tasks = [METHODS[method].task for method in map(str.lower, methods) if method in METHODS]
    tasks += [entry.task for source in data if (entry := find_entry(source))]
    table = {
        "task": task or (tasks[0] if tasks else "multilabel"),
        "datasets": [_dataset(source) for source in data],
        "methods": list(methods),
        "seed": seed or 0,
        "protocol": {} if folds is None else {"folds": folds},
    }
    config = parse_config(table, ORIGIN)
    name = safe_filename("-".join(config.dataset_names).lower())
    return Experiment(config, name, Path(), ORIGIN).with_reading_defaults(**reading)


def _dataset(source: str) -> dict[str, Any]:
    if entry := find_entry(source):
        return {"name": entry.name}
    path = Path(source)
    if path.suffix or len(path.parts) > 1 or (source and path.exists()):
        return {"name": dataset_name(path), "path": source}
    return {"name": source}

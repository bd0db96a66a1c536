"""The config that `reliab run DATA... -m METHOD...` stands for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reliab_cli.datasets.catalogue.entries import find_entry
from reliab_cli.datasets.loading import dataset_name
from reliab_cli.experiment.config.file import Experiment, read_config
from reliab_cli.methods.registry import METHODS, families_of
from reliab_cli.tasks.task_registry import infer_task
from reliab_cli.utils.writing import safe_filename

ORIGIN = "The command line"


def ad_hoc_experiment(
    data: Sequence[str],
    methods: Sequence[str],
    folds: int | None = None,
    seed: int | None = None,
    task: str | None = None,
    suite: str | None = None,
    only: Sequence[str] = (),
    **reading: Any,
) -> Experiment:
    """Make the experiment. Its default task is the suite's, or else follows from the methods and data."""
    families = [families_of(method) for method in map(str.lower, methods) if method in METHODS]
    kinds = [entry.task for source in data if (entry := find_entry(source))]
    table = {
        "suite": suite,
        "task": task or (infer_task(families, kinds).name if suite is None else None),
        "datasets": [_dataset(source) for source in data],
        "methods": list(methods),
        "seed": seed,
        "protocol": None if folds is None else {"folds": folds},
    }
    config = read_config({key: value for key, value in table.items() if value is not None}, ORIGIN, only)
    name = config.suite or safe_filename("-".join(config.dataset_names).lower())
    if config.suite and not methods:  # a look at the leaderboard must not displace a study's report
        name += "-baselines"
    return Experiment(config, name, Path(), ORIGIN).with_reading_defaults(**reading)


def _dataset(source: str) -> dict[str, Any]:
    if entry := find_entry(source):
        return {"name": entry.name}
    path = Path(source)
    if path.suffix or len(path.parts) > 1 or (source and path.exists()):
        return {"name": dataset_name(path), "path": source}
    return {"name": source}

"""From a config to its cells and tasks. Every fault in the input is found here, before any fitting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from os.path import isfile
from pathlib import Path

import numpy as np

from reliab_cli.datasets.catalogue.entries import NotAvailable, catalogue, find_entry
from reliab_cli.datasets.files import user_path
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.model import Dataset, MultiLabelData
from reliab_cli.errors import InputError, suggestion
from reliab_cli.experiment.config.file import Experiment
from reliab_cli.experiment.config.schema import Config, DatasetSpec, Group, MethodSpec
from reliab_cli.experiment.store.results import DatasetRecord
from reliab_cli.experiment.tasks.base import Cell
from reliab_cli.experiment.tasks.importance import importance_cells
from reliab_cli.experiment.tasks.multilabel import multilabel_cells
from reliab_cli.experiment.tasks.multiview import check_selector, multiview_cells
from reliab_cli.methods import registry
from reliab_cli.methods.recipes import Recipe
from reliab_cli.models.classifying import check_classifier

MAX_SETTINGS = 10_000


@dataclass
class Plan:
    cells: list[Cell] = field(default_factory=list)
    datasets: dict[str, DatasetRecord] = field(default_factory=dict)


def make_plan(
    experiment: Experiment, groups: list[Group], data_dir: Path | None, warn: Callable[[str], None]
) -> Plan:
    # Names first, since loading can take a download.
    recipes = {group.name: _recipes(experiment, group) for group in groups}
    check_catalogue_names(experiment, groups)
    plan = Plan()
    for group in groups:
        for spec in group.datasets:
            if experiment.config.task == "importance":
                plan.datasets[spec.name] = DatasetRecord.model_validate(spec.model_dump())
                plan.cells += importance_cells(experiment, group, spec, recipes[group.name])
            elif (data := load_data(experiment, spec, data_dir, warn)) is None:
                plan.datasets[spec.name] = DatasetRecord(available=False)
            else:
                plan.datasets[spec.name] = _describe(data)
                if isinstance(data, MultiLabelData):
                    plan.cells += multilabel_cells(experiment, group, data, recipes[group.name])
                else:
                    plan.cells += multiview_cells(experiment, group, data, recipes[group.name])
    if not plan.cells:
        raise InputError(f"There is nothing to run: no copy of {', '.join(plan.datasets)} is available.")
    return plan


def select(config: Config, only: Sequence[str] = ()) -> list[Group]:
    """The config's groups, cut down to the named data sets and the named methods."""
    known = [*config.dataset_names, *config.method_names]
    for name in only:
        if name not in known:
            raise InputError(
                f"--only {name}: the config has no such data set or method. {suggestion(name, known)}"
            )
    datasets = set(only).intersection(config.dataset_names) or config.dataset_names
    methods = set(only).intersection(config.method_names) or config.method_names
    groups = [
        replace(
            group,
            datasets=[dataset for dataset in group.datasets if dataset.name in datasets],
            methods=[method for method in group.methods if method.name in methods],
        )
        for group in config.resolved_groups()
    ]
    if not (groups := [group for group in groups if group.datasets and group.methods]):
        raise InputError("--only leaves nothing to run: no group runs those methods on those data sets.")
    return groups


def check_catalogue_names(experiment: Experiment, groups: list[Group]) -> None:
    task = experiment.config.task
    for name in (spec.name for group in groups for spec in group.datasets if not spec.path):
        if task != "importance" and find_entry(name) is None:
            known = [entry.name for entry in catalogue().values() if entry.task == task]
            raise InputError(
                f"{experiment.origin}: {name!r} is neither a data set of the catalogue nor a path. "
                + suggestion(name, known)
            )


def load_data(
    experiment: Experiment, spec: DatasetSpec, data_dir: Path | None, warn: Callable[[str], None]
) -> Dataset | None:
    """The data set, or None for a catalogue set of which there is no copy."""
    labels = spec.labels

    def located(path: str) -> Path:
        return experiment.folder / user_path(path)

    source: str | Path | list[Path] = spec.name
    if spec.path:
        source = list(map(located, spec.path)) if isinstance(spec.path, list) else located(spec.path)
    # Path.is_file would raise for a list of label names that is too long for a path.
    names_a_file = isinstance(labels, str) and (labels.lower().endswith(".xml") or isfile(located(labels)))  # noqa: PTH113
    try:
        data = load_dataset(
            source,
            task=experiment.config.task,
            name=spec.name,
            labels=located(str(labels)) if names_a_file else labels,
            test=located(spec.test) if spec.test else None,
            encoding=spec.encoding,
            data_dir=data_dir,
            orientation=spec.orientation,
        )
    except NotAvailable as error:
        warn(f"{error} It is shown as not available.")
        return None
    for note in data.notes:
        warn(f"{spec.name}: {note}")
    return replace(data, name=spec.name)


def _recipes(experiment: Experiment, group: Group) -> dict[str, Recipe]:
    recipes = {}
    for method in group.methods:
        try:
            method.refuse_idle_settings(experiment.config.task)
            if method.scores is None:
                recipes[method.name] = _checked_recipe(method, experiment.config.task, experiment.folder)
        except InputError as error:
            raise InputError(f"{experiment.origin}, method {method.name!r}: {error}") from error
    return recipes


def _checked_recipe(method: MethodSpec, task: str, folder: Path) -> Recipe:
    if np.prod([len(values) for values in method.grid.values()], dtype=float) > MAX_SETTINGS:
        raise InputError(f"its grid has more than {MAX_SETTINGS:,} settings. Give fewer values.")
    recipe = Recipe.of(str(method.method), method.params, task, folder, method.grid)
    if task == "importance":
        if recipe.method not in registry.method_names(task):
            raise InputError(f"the importance task has only {' and '.join(registry.method_names(task))}.")
        return recipe
    # Stand-ins for what the runner fills in once it has the data.
    offered: dict[str, object] = {"random_state": 0, "nominal_groups": ()}
    if task == "multiview":
        offered = {"random_state": 0, "view_sizes": (1,), "n_clusters": 2, "n_selected": 1}
    with recipe.code.importable():
        for setting in recipe.settings:
            (check_classifier if task == "multilabel" else check_selector)(recipe.build(offered, setting))
    return recipe


def _describe(data: Dataset) -> DatasetRecord:
    n, d = data.X.shape
    record = DatasetRecord(hash=data.fingerprint(), instances=n, features=d, notes=list(data.notes))
    if isinstance(data, MultiLabelData):
        record.labels = data.Y.shape[1]
    else:
        record.views = [int(size) for size in data.view_sizes]
        record.classes = None if data.classes is None else len(np.unique(data.classes))
    return record

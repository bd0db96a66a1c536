"""From data sets, estimators and functions in memory to the experiment that a config would describe."""

import inspect
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reliab_cli.datasets.catalogue.entries import catalogue, find_entry
from reliab_cli.datasets.loading import dataset_name
from reliab_cli.datasets.objects import as_dataset
from reliab_cli.experiment.config.file import Experiment, read_config
from reliab_cli.methods.registry import METHODS, canonical_name, families_of
from reliab_cli.tasks.task_registry import infer_task
from reliab_cli.utils.errors import InputError

ORIGIN = "compare"
_LONGEST_NAME = 1000
_LISTS = list | tuple | range | np.ndarray


def describe(datasets: Any, methods: Any, keys: Mapping[str, Any], data_dir: Path | None) -> Experiment:
    namer = _Namer()
    sources = _by_name(datasets, _dataset_name, "data set")
    estimators = _by_name(methods, _method_name, "method")
    table = {key: namer.plain(value) for key, value in keys.items()}
    if keys.get("suite") is None:
        table["task"] = str(keys.get("task") or _task(sources.values(), estimators.values())).lower()
    table["methods"] = [namer.method_entry(name, method) for name, method in estimators.items()]
    if "metrics" in keys:
        metrics = [keys["metrics"]] if isinstance(keys["metrics"], str) else keys["metrics"]
        table["metrics"] = [namer.metric_entry(metric) for metric in metrics]
    groups = table["groups"].values() if isinstance(table.get("groups"), dict) else ()
    grouped = [name for group in groups if isinstance(group, dict) for name in group.get("datasets", ())]
    table["datasets"] = [{"name": name} for name in sources if name not in grouped]
    config = read_config(table, ORIGIN)
    # A benchmark under its own name is left to the run, which can show it as not available.
    loaded = {
        name: as_dataset(source, name, config.task_spec.data_kind, data_dir=data_dir)
        for name, source in sources.items()
        if not (isinstance(source, str) and source == name and find_entry(name))
    }
    with_test = [name for name, data in loaded.items() if _has_test_part(data)]
    config = read_config(table, ORIGIN, with_test=with_test)
    return Experiment(config, "comparison", Path(), ORIGIN, datasets=loaded, objects=namer.objects)


class _Namer:
    """Gives each object the name by which the config, and so the tables' notes, refer to it."""

    def __init__(self) -> None:
        self.objects: dict[str, Any] = {}

    def method_entry(self, name: str, method: Any) -> dict[str, Any]:
        entry = dict(method) if isinstance(method, Mapping) else {"method": method}
        if not isinstance(entry.get("method", ""), str):
            entry["method"] = self._name(entry["method"])
        if isinstance(entry.get("params"), Mapping):
            entry["params"] = {key: self._parameter(value) for key, value in entry["params"].items()}
        for key in ("grid", "sweep"):
            if key in entry:
                entry[key] = self._value_lists(entry[key])
        return {**self.plain(entry), "name": name}

    def _value_lists(self, table: Any) -> Any:
        """Convert a grid, a sweep or a list of sweeps."""
        if isinstance(table, list | tuple):
            return list(map(self._value_lists, table))
        if not isinstance(table, Mapping):
            return table
        return {
            parameter: list(map(self._parameter, values)) if isinstance(values, _LISTS) else values
            for parameter, values in table.items()
        }

    def _parameter(self, value: Any) -> Any:
        """Replace what TOML cannot hold by a name. The method still gets the object itself."""
        if isinstance(value, list):
            return list(map(self._parameter, value))
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {key: self._parameter(item) for key, item in value.items()}
        is_estimator = hasattr(value, "fit") and not inspect.isclass(value)
        spelt = is_estimator or value is None or isinstance(value, str | int | float | np.generic)
        return self.plain(value) if spelt else self._name(value)

    def metric_entry(self, metric: Any) -> Any:
        if callable(metric):
            raise InputError(
                f"{ORIGIN}: say which way {_method_name(metric)} is better, as in "
                f"{{'function': {_method_name(metric)}, 'higher_is_better': True}}."
            )
        if isinstance(metric, Mapping) and callable(function := metric.get("function")):
            return {"name": _method_name(function), **metric, "function": self._name(function)}
        return self.plain(metric)

    def plain(self, value: Any) -> Any:
        """Convert a value to what TOML can hold: lists, Python's numbers, and { method = ... }."""
        if isinstance(value, Mapping):
            return {key: self.plain(item) for key, item in value.items()}
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, _LISTS):
            return [self.plain(item) for item in value]
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        return {"method": self._name(value)} if hasattr(value, "fit") else value

    def _name(self, value: Any) -> str:
        """Name an object by its settings, so that a results folder can tell when they change."""
        if inspect.isclass(value) or inspect.isroutine(value):
            name = f"{_method_name(value)}(...)"
        elif type(value).__repr__ is object.__repr__:
            known = {
                key: item
                for key, item in getattr(value, "__dict__", {}).items()
                if "_" not in (key[0], key[-1])
            }
            name = f"{_method_name(value)}({', '.join(f'{key}={item!r}' for key, item in known.items())})"
        else:
            name = repr(value)
        name = re.sub(r" at 0x\w+", "", " ".join(name.split()))[
            :_LONGEST_NAME
        ]  # an address differs each time
        while self.objects.setdefault(name, value) is not value:
            name += "'"
        return name


def _has_test_part(data: Any) -> bool:
    """Return whether the user has given test rows. A benchmark's train/test pair is pooled by default."""
    if getattr(data, "n_train", None) is None:
        return False
    fingerprint = replace(data, view_sizes=()).fingerprint()
    return not any(fingerprint in entry.fingerprints for entry in catalogue().values())


def _by_name(given: Any, name_of: Any, what: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return {str(name): value for name, value in given.items()}
    named: dict[str, Any] = {}
    for value in given if isinstance(given, list | tuple) else [given]:
        if (name := name_of(value)) in named:
            raise InputError(f"{ORIGIN}: two {what}s would be named {name!r}. Give a dict, with names.")
        named[name] = value
    return named


def _dataset_name(source: Any) -> str:
    if isinstance(source, str | Path):
        return dataset_name(source)
    if hasattr(source, "fingerprint"):
        return str(source.name)
    raise InputError(f"{ORIGIN}: the data needs a name. Give a dict, as in {{'mine': (X, Y)}}.")


def _method_name(method: Any) -> str:
    if isinstance(method, Mapping):
        return str(method.get("name") or _method_name(method.get("method", "")))
    if isinstance(method, str):
        return method.rpartition(":")[2]
    return str(getattr(method, "__name__", type(method).__name__))


def _task(sources: Iterable[Any], methods: Iterable[Any]) -> str:
    """Infer the task from the built-in methods and from the data sets whose kind is known."""
    by_class = {(entry.module, entry.attribute): families_of(name) for name, entry in METHODS.items()}
    families, kinds = [], []
    for given in methods:
        method = given.get("method", given.get("name")) if isinstance(given, Mapping) else given
        if isinstance(method, str):
            families += [families_of(name) for name in [canonical_name(method)] if name in METHODS]
        else:
            classes = (method if inspect.isclass(method) else type(method)).__mro__
            families += filter(None, (by_class.get((each.__module__, each.__name__)) for each in classes))
    for source in sources:
        known = find_entry(source) if isinstance(source, str) else source
        if isinstance(kind := getattr(type(known), "task", getattr(known, "task", None)), str):
            kinds.append(kind)
    return infer_task(families, kinds).name

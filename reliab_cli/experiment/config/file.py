"""From a TOML file, or a mapping of the same shape, to a checked config."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from reliab_cli.experiment.config.schema import Config
from reliab_cli.experiment.config.suites import with_suite
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.utils.errors import InputError, suggestion
from reliab_cli.utils.resources import CONFIG_DIR

MAX_CONFIG_BYTES = 1_000_000


@dataclass(frozen=True)
class Experiment:
    """A config with its name, and the folder that its paths and method files are relative to."""

    config: Config
    name: str
    folder: Path
    origin: str  # how messages refer to the config
    path: Path | None = None
    datasets: Mapping[str, Any] = field(default_factory=dict)  # those given as objects, by name
    objects: Mapping[str, Any] = field(default_factory=dict)  # estimators and functions, by what names them

    def recipe(
        self,
        method: str,
        params: dict[str, Any] | None = None,
        grid: dict[str, list[Any]] | None = None,
        task: str | None = None,
    ) -> MethodSpec:
        return MethodSpec.of(method, params or {}, task, self.folder, grid, self.objects)

    def with_reading_defaults(self, **options: Any) -> "Experiment":
        """Apply --labels and the like to the data files for which the config is silent."""
        config = self.config.model_copy(deep=True)
        for key in ("labels", "train_labels"):
            if (given := options.get(key)) and os.path.isfile(given):  # noqa: PTH113 (never raises)
                options[key] = given if self.folder == Path() else str(Path(given).resolve())
        for dataset in config.dataset_specs:
            for key, value in options.items():
                if dataset.path and getattr(dataset, key) is None:
                    setattr(dataset, key, value)
        return replace(self, config=config)


def load_experiment(
    source: str | os.PathLike[str] | Mapping[str, Any], only: Sequence[str] = (), suite: str | None = None
) -> Experiment:
    """`source` is a file, the name of a shipped config, or a mapping with paths relative to here.

    only: the names that pick among a suite's data sets and baselines. suite: in place of the config's.
    """
    override = {} if suite is None else {"suite": suite}
    if isinstance(source, Mapping):
        return Experiment(
            read_config({**source, **override}, "The config", only), "experiment", Path(), "The config"
        )
    path = find_config(Path(source))
    config = read_config(read_toml(path) | override, str(path), only)
    return Experiment(config, path.stem, path.parent, str(path), path)


def read_config(table: Mapping[str, Any], origin: str, only: Sequence[str] = ()) -> Config:
    """A config as the user wrote it. A stored one holds its suite's entries, and is only parsed."""
    try:
        table = table if table.get("suite") is None else with_suite(table, only)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from error
    return parse_config(table, origin)


def parse_config(table: Mapping[str, Any], origin: str) -> Config:
    try:
        return Config.model_validate(dict(table))
    except ValidationError as error:
        raise InputError(f"{origin}{_describe(error, table)}") from error


def find_config(path: Path) -> Path:
    if path.is_file():
        return path
    shipped = {file.stem: file for file in sorted(CONFIG_DIR.glob("*.toml"))}
    if path.parent in (Path(), Path("configs")) and path.suffix in ("", ".toml") and path.stem in shipped:
        return shipped[path.stem]
    nearby = [str(file) for file in sorted(path.parent.glob("*.toml"))]
    raise InputError(f"There is no config file {path}. {suggestion(str(path), [*nearby, *shipped])}")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise InputError(f"{path} is larger than 1 MB, so it is no config. Give a TOML file.")
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # Shown with escapes, since the cause is often a curly quote or a space that only looks like one.
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
        raise InputError(f"{path} is not valid TOML: {error}. Correct the line {line[:100]!a}.") from error


def _describe(error: ValidationError, table: Any) -> str:
    """The first fault, with its place as the user wrote it: `, methods[2].params: ...`."""
    # Of a union's branches, one that took the value's type says more than those that did not.
    first, *others = error.errors()
    own = (f for f in others if f["type"] == "value_error" and f["loc"][:-2] == first["loc"][:-1])
    fault = next(own, first)
    place, value = "", table
    for step in fault["loc"]:  # it also names the branches of unions, which are not in the file
        if isinstance(value, list) and isinstance(step, int):
            place, value = f"{place}[{step + 1}]", value[step]
        elif isinstance(value, Mapping) and step in value:
            place, value = f"{place}.{step}", value[step]
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "string_pattern_mismatch":
        cause = f"may hold only letters, digits and : . _ -, but is {fault['input']!r:.60}."
    elif fault["type"] == "missing":
        cause = f"the key {fault['loc'][-1]!r} is missing."
    elif fault["type"] in ("too_short", "string_too_short") and not fault["input"]:
        cause = f"must not be empty, but is {fault['input']!r}."
    elif fault["type"] in ("model_type", "dict_type"):
        cause = f"expected a table such as {{ key = value }}, but found {fault['input']!r:.60}."
    else:
        cause = f"{fault['msg'].replace('Input should', 'should')}, but is {fault['input']!r:.60}."
    return f", {place[1:]}: {cause}" if place else f": {cause}"

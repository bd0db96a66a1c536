"""From a TOML file, or a mapping of the same shape, to a checked config."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from reliab_cli.experiment.config.suites import with_suite
from reliab_cli.experiment.config.top_level import MAIN_GROUP, Config
from reliab_cli.model_selection.outer_splits import GivenSplit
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

    def with_reading_defaults(self, **options: Any) -> "Experiment":
        """Apply --labels and the like to the data files for which the config is silent.

        Of these options, only --min-label-count and --views also apply to the catalogue's sets.
        """
        config = self.config.model_copy(deep=True)
        if options.get("min_label_count") and "min_label_count" not in config.task_spec.own_keys:
            raise InputError(f"--min-label-count does not apply to the {config.task} task. Leave it out.")
        for key in ("labels", "train_labels"):
            if (given := options.get(key)) and os.path.isfile(given):  # noqa: PTH113 (never raises)
                options[key] = given if self.folder == Path() else str(Path(given).resolve())
        if (given := options.get("encoder")) and os.path.isdir(given):  # noqa: PTH112
            options["encoder"] = str(Path(given).resolve())
        for dataset in config.dataset_specs:
            for key, value in options.items():
                applies = dataset.path or (key in ("min_label_count", "views") and value)
                if applies and getattr(dataset, key) is None:
                    setattr(dataset, key, value)
        return replace(self, config=config)


def load_experiment(
    source: str | os.PathLike[str] | Mapping[str, Any], only: Sequence[str] = (), suite: str | None = None
) -> Experiment:
    """Load a file, a shipped config by its name, or a mapping with paths relative to here.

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


def read_config(
    table: Mapping[str, Any], origin: str, only: Sequence[str] = (), with_test: Collection[str] = ()
) -> Config:
    """Read a config as the user wrote it. A stored one has all this filled in, and is only parsed.

    with_test: the names of data sets that were given as objects with a test part.
    """
    try:
        filled = table if table.get("suite") is None else with_suite(table, only)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from error
    config = parse_config(filled, origin)
    tested = {*with_test, *(dataset.name for dataset in config.dataset_specs if dataset.test)}
    if tested and GivenSplit.name() in config.task_spec.protocol_kinds():
        return parse_config(_with_given_splits(filled, table.get("protocol", {}), config, tested), origin)
    return config


def _given_keys(config: Config) -> set[str]:
    """Return the keys that the protocol `given` takes, apart from its kind."""
    return config.task_spec.protocol_kinds()[GivenSplit.name()].model_fields.keys() - {"kind"}


def _with_given_splits(
    table: Mapping[str, Any], top_keys: Any, config: Config, tested: set[str]
) -> dict[str, Any]:
    """Write the protocol `given` in for the `tested` data sets, unless the user's keys ask for another.

    A table of scores has one protocol, so tested sets that stand among others move to a group of their own.
    top_keys: the [protocol] as the user wrote it. config: `table`, parsed.
    """
    if not isinstance(top_keys, dict) or top_keys.keys() - _given_keys(config):
        return dict(table)
    top, groups = dict(table), {}
    sections = [(MAIN_GROUP, top, config.datasets)]
    sections += [(name, dict(table["groups"][name]), each.datasets) for name, each in config.groups.items()]
    for name, section, datasets in sections:
        is_top = section is top
        keys = top_keys if is_top else top_keys | section.get("protocol", {})
        if not is_top:
            groups[name] = section
            if top.get("protocol") != table.get("protocol"):  # the top level's `given` is not inherited
                section["protocol"] = {"kind": config.protocol.kind} | keys
        entries = list(zip(section.get("datasets", ()), datasets, strict=True))
        given = [entry for entry, dataset in entries if dataset.name in tested]
        if not given or keys.keys() - _given_keys(config):
            continue
        protocol = keys | {"kind": GivenSplit.name()}
        if len(given) == len(entries) and not (is_top and config.suite):
            section["protocol"] = protocol
            continue
        section["datasets"] = [entry for entry, dataset in entries if dataset.name not in tested]
        new_name = "given" if is_top else f"{name}-given"
        while new_name in config.groups or new_name in groups:
            new_name += "-split"
        title = f"{section['title']}: given test sets" if section.get("title") else "Given test sets"
        shared = {} if is_top else section
        groups[new_name] = shared | {"title": title, "datasets": given, "protocol": protocol}
    return top | {"groups": groups}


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
    """Describe the first fault, with its place as the user wrote it: `, methods[2].params: ...`."""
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

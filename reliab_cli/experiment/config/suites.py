"""The suites: fixed data sets and splits with our methods as baselines, and what one adds to a config."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from reliab_cli.experiment.config.sections import DatasetEntry, MethodEntry
from reliab_cli.methods.registry import method_title
from reliab_cli.model_selection.protocols import Protocol
from reliab_cli.tasks.task_registry import TASKS
from reliab_cli.utils.errors import InputError, suggestion
from reliab_cli.utils.resources import DATA_DIR

SUITE_DIR = DATA_DIR / "suites"

Spec = TypeVar("Spec", DatasetEntry, MethodEntry)


@dataclass(frozen=True, eq=False)
class Suite:
    """data/suites/NAME/suite.toml. The README there describes the keys."""

    folder: Path
    task: str
    title: str
    seed: int
    protocol: Protocol
    baselines: list[str]
    metrics: list[str]
    cpu_minutes: float
    datasets: dict[str, dict[str, str]]
    informed: dict[str, list[str]]
    unranked: list[str] = field(default_factory=list)  # the baselines that are only shown, for reference
    compressed: bool = False  # whether the files of scores are gzipped

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def fixed_keys(self) -> dict[str, Any]:
        """Return the keys of a config that it settles."""
        return {"task": self.task, "seed": self.seed, "protocol": self.protocol.model_dump(exclude_none=True)}

    def file(self, dataset: str) -> Path:
        """Return the path of the scores on a data set."""
        return self.folder / f"{dataset}.json{'.gz' if self.compressed else ''}"

    def is_baseline(self, method: MethodEntry) -> bool:
        """Return whether it is one of the baselines, under its own name and at its defaults."""
        name = str(method.method)
        is_named_so = name in self.baselines and method.name.lower() in (name, method_title(name).lower())
        return is_named_so and not (method.params or method.grid or method.cut)


def find_suite(name: Any) -> Suite:
    known = sorted(path.parent.name for path in SUITE_DIR.glob("*/suite.toml"))
    if not isinstance(name, str) or name.lower() not in known:
        raise InputError(f"there is no suite {name!r}. {suggestion(str(name), known)}")
    return _read(SUITE_DIR / name.lower())


@cache
def _read(folder: Path) -> Suite:
    table = tomllib.loads((folder / "suite.toml").read_text(encoding="utf-8"))
    protocol = TASKS[table["task"]].protocol_kinds()[table["protocol"]["kind"]]
    table["protocol"] = protocol.model_validate(table["protocol"])
    return Suite(folder, **table)


def with_suite(table: Mapping[str, Any], only: Sequence[str] = ()) -> dict[str, Any]:
    """Add the suite's protocol, data sets and baselines to a config.

    `only` picks among them, and so does listing some of the sets. The user's entries stay first, so that a
    message about `methods[2]` means theirs.
    """
    suite = find_suite(table["suite"])
    fixed = suite.fixed_keys
    for key in ("task", "seed", "protocol", "noise"):
        if key in table and not _agrees(table[key], fixed.get(key)):
            raise InputError(
                f"the suite {suite.name!r} is of the {suite.task} task, on {suite.protocol.caption()} with "
                f"seed {suite.seed} and no noise. Leave out the {key} {table[key]!r:.60}, or the suite."
            )
    groups = table.get("groups", {})
    groups = [each for each in groups.values() if isinstance(each, dict)] if isinstance(groups, dict) else []
    listed = [spec for each in (table, *groups) for spec in _entries(DatasetEntry, each.get("datasets"))]
    names = {spec.name.lower() for spec in listed}
    picks = _picked_sets(suite, listed, only)
    added = {
        "datasets": [name for name in suite.datasets if name not in names and (name in picks or not picks)],
        "methods": _baselines(suite, table, groups, only),
    }
    lists = {key: given + added[key] for key in added if isinstance(given := table.get(key, []), list)}
    n_sets = len(added["datasets"]) + len(names & suite.datasets.keys())
    methods = list(_entries(MethodEntry, lists.get("methods")))
    title = _title(
        suite, n_sets, sum(suite.is_baseline(m) and m.method not in suite.unranked for m in methods)
    )
    return {"title": title, **table, **fixed, **lists, **_tests(suite, table, methods), "suite": suite.name}


def _tests(suite: Suite, table: Mapping[str, Any], methods: list[MethodEntry]) -> dict[str, Any]:
    """Keep the suite's references out of the ranks, unless the config ranks one or makes it the control."""
    references = {each.name for each in methods if each.method in suite.unranked and suite.is_baseline(each)}
    ranked = [
        each.name for each in methods if each.name not in references or each.name == table.get("control")
    ]
    tests = table.get("tests", {})
    return {"tests": {"ranked": ranked, **tests}} if references and isinstance(tests, Mapping) else {}


def _picked_sets(suite: Suite, listed: list[DatasetEntry], only: Sequence[str]) -> set[str]:
    """Return the suite's sets that the config or `only` names. None named means all."""
    by_list = {spec.name.lower() for spec in listed if not spec.path} & suite.datasets.keys()
    by_only = {name.lower() for name in only} & suite.datasets.keys()
    if by_list and (outside := by_only - {spec.name.lower() for spec in listed}):
        raise InputError(
            f"--only {min(outside)} would leave out {min(by_list)}, which is listed as a data set. "
            "List them all, or repeat --only for each."
        )
    return by_only or by_list


def _title(suite: Suite, n_sets: int, n_baselines: int) -> str:
    """Title the report so that a part does not pass for the whole suite."""
    n_ranked = len(suite.baselines) - len(suite.unranked)
    counts = (n_sets, len(suite.datasets), "data sets"), (n_baselines, n_ranked, "baselines")
    parts = [f"{picked} of its {size} {what}" for picked, size, what in counts if picked < size]
    return f"{suite.title} ({', '.join(parts)})" if parts else suite.title


def _baselines(suite: Suite, table: Mapping[str, Any], groups: list[Any], only: Sequence[str]) -> list[str]:
    """Return the baselines to add. One that the config's tests or groups name is added despite `only`."""
    listed = list(_entries(MethodEntry, table.get("methods")))
    displaced = {method.name.lower() for method in listed} & {*suite.unranked}  # a reference yields its name
    for method in (method for method in listed if method.name.lower() not in displaced):
        poses = method.method in suite.baselines and method.name == method_title(method.method)
        if (poses or method.name in suite.baselines) and not suite.is_baseline(method):
            raise InputError(
                f"the suite's {method.name!r} is that method at its defaults. Give yours another name."
            )
    named = [table.get("control"), table.get("tests"), *([g.get("methods"), g.get("params")] for g in groups)]
    studies = table.get("studies")
    for study in studies.values() if isinstance(studies, dict) else ():
        entries = study.get("methods") if isinstance(study, dict) else None
        named += [each for each in entries if isinstance(each, str)] if isinstance(entries, list) else []
    wanted = {*only, *_words(named)} if set(only) & {*suite.baselines} else suite.baselines
    present = {method.method for method in listed if suite.is_baseline(method)}
    return [name for name in suite.baselines if name in wanted and name not in present | displaced]


def _agrees(given: Any, fixed: Any) -> bool:
    if isinstance(given, dict) and isinstance(fixed, dict):
        return all(_agrees(value, fixed.get(key)) for key, value in given.items())
    return bool((given.lower() if isinstance(given, str) else given) == fixed)


def _entries(kind: type[Spec], entries: Any) -> Iterator[Spec]:
    """Yield the valid entries. The config's own check reports the others, with their place."""
    for entry in entries if isinstance(entries, list) else ():
        with suppress(ValidationError):
            yield kind.model_validate(entry)


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _words(item)

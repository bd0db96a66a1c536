"""What a config can say. Nothing here opens a file or imports a method, so stored configs always load."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    model_validator,
)

from reliab_cli.errors import InputError, suggestion
from reliab_cli.evaluation.metrics import default_metrics, metric_names
from reliab_cli.methods.registry import canonical_name

MAIN_GROUP = "main"  # the data sets listed outside any [groups.NAME]
COUNT_PARAMETERS = {"n_selected", "n_features_to_select"}  # by which a selector is told each count


def _without_controls(text: str) -> str:
    # Between double quotes, TOML reads the \t of "data\train.csv" as a tab.
    if any(char < " " for char in text):
        raise ValueError(f"{text!r:.60} holds a control character. Remove it; in a path, write / for \\.")
    return text


Line = Annotated[str, AfterValidator(_without_controls)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200), AfterValidator(_without_controls)]
Params = dict[str, JsonValue]
ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)

_CLUSTERING = {"repeats": 20, "counts": list(range(10, 151, 10))}
# For each task its kinds of protocol, the default first; for each kind its keys and their defaults.
PROTOCOLS: dict[str, dict[str, dict[str, Any]]] = {
    "multilabel": {
        "cv": {"folds": 10, "repeats": 1, "stratify": False},
        "holdout": {"repeats": 10, "test_size": 0.5, "stratify": False},
        "given": {"repeats": 1},
    },
    "multiview": {"fair": _CLUSTERING, "paper": _CLUSTERING},
    "importance": {"draws": {"repeats": 10, "smoothing": 1e-3}},
}


class Section(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _read(cls, value: Any) -> Any:
        value = cls._written_out(value)
        if isinstance(value, dict):
            homes: dict[str, type[Section]] = {
                "above the first [table]": Config,
                "in [protocol]": Protocol,
                "in [tests]": Tests,
            }
            for key, (place, section) in product(value, homes.items()):
                if cls in homes.values() and cls is not section and key in section.model_fields:
                    raise ValueError(f"the key {key!r} does not belong here. Put it {place}.")
            _require_known("key", value, list(cls.model_fields))
        return value

    @classmethod
    def _written_out(cls, value: Any) -> Any:
        """The full form of an entry that may be given in short."""
        return value


class DatasetSpec(Section):
    """A catalogue name, a user's files or, in the importance task, a cell of `instances` and `labels`."""

    name: Name
    path: Line | list[Line] | None = None
    labels: Line | int | list[str] | None = None
    test: Line | None = None
    encoding: Line | None = None
    orientation: str | None = None
    instances: int | None = Field(default=None, ge=2, le=1_000_000)

    @classmethod
    def _written_out(cls, value: Any) -> Any:
        if isinstance(value, str):
            is_path = PurePath(value).suffix or "/" in value
            value = {"path": value} if is_path else {"name": value}
        if isinstance(value, dict) and "name" not in value:
            if "instances" in value:
                return {"name": f"n{value['instances']}-q{value.get('labels')}", **value}
            if path := value.get("path"):
                first = PurePath(str(path[0] if isinstance(path, list) else path))
                return {"name": first.name.partition(".")[0] or first.name, **value}
        return value


class MethodSpec(Section):
    """A column of the tables: `method` (a built-in name or module:Class), or `scores` made elsewhere."""

    name: Name
    method: str | None = None
    params: Params = {}
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = {}
    scores: Line | None = None

    @classmethod
    def _written_out(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"method": value}
        if isinstance(value, dict) and isinstance(value.get("method"), str):
            return {"name": value["method"].rpartition(":")[2], **value}
        return value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.scores is None:
            self.method = canonical_name(self.method or self.name)
        elif self.method or self.params or self.grid:
            raise ValueError("scores made elsewhere take no method, params or grid.")
        return self

    def refuse_idle_settings(self, task: str) -> None:
        """Refuse a setting that the run would override or ignore. Stored configs are not held to this."""
        if both := self.params.keys() & self.grid.keys():
            raise InputError(f"{min(both)!r} is in both params and grid. Keep one of them.")
        if self.scores is not None and self.params:
            raise InputError("scores made elsewhere take no params.")
        counts = COUNT_PARAMETERS & {*self.params, *self.grid}
        if task == "multiview" and counts:
            raise InputError(
                f"the protocol sets {min(counts)!r}. Remove it, and give the numbers of features as in "
                "protocol = { counts = [10, 20] }."
            )


class Protocol(Section):
    """In `Config.resolved_groups()` every key of the kind is set, and the others are None."""

    kind: Annotated[str | None, ANY_CASE] = None
    folds: int | None = Field(default=None, ge=2, le=10_000)
    repeats: int | None = Field(default=None, ge=1, le=10_000)
    test_size: float | None = Field(default=None, gt=0, lt=1)
    stratify: bool | None = None
    counts: Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=1)] | None = None
    smoothing: float | None = Field(default=None, gt=0, lt=1)

    def completed(self, task: str, inherited: "Protocol | None" = None) -> "Protocol":
        kinds = PROTOCOLS[task]
        kind = self.kind or (inherited and inherited.kind) or next(iter(kinds))
        _require_known(f"kind of {task} protocol", [kind], list(kinds))
        given = self.model_dump(exclude_none=True, exclude={"kind"})
        if stray := given.keys() - kinds[kind].keys():
            raise ValueError(
                f"a protocol of kind {kind!r} has no {min(stray)!r}; it takes {', '.join(kinds[kind])}."
            )
        base = inherited.model_dump(exclude_none=True) if inherited and inherited.kind == kind else {}
        return Protocol(**{**kinds[kind], **base, **given, "kind": kind})


class Tests(Section):
    """`Config.ranked` and `Config.pairs` give these two with their defaults filled in."""

    ranked: list[str] | None = None
    pairs: list[Annotated[list[str], Field(min_length=2, max_length=2)]] | None = None
    alpha: float = Field(default=0.05, gt=0, lt=1)
    post_hoc: Annotated[Literal["bonferroni-dunn", "nemenyi", "holm"], ANY_CASE] = "bonferroni-dunn"


class GroupSpec(Section):
    title: str | None = None
    datasets: list[DatasetSpec] = Field(min_length=1)
    methods: Annotated[list[str], Field(min_length=1)] | None = None
    protocol: Protocol = Field(default_factory=Protocol)
    params: dict[str, Params] = {}


@dataclass(frozen=True)
class Group:
    """One table's data sets and methods, with the group's own protocol and params applied."""

    name: str
    title: str | None
    datasets: list[DatasetSpec]
    methods: list[MethodSpec]
    protocol: Protocol


class Config(Section):
    """After validation `control`, `metrics` and `protocol` hold their defaults where they were left out."""

    task: Annotated[Literal["multilabel", "multiview", "importance"], ANY_CASE] = "multilabel"
    title: str | None = None
    datasets: list[DatasetSpec] = []
    methods: list[MethodSpec] = Field(min_length=1)
    control: str = ""
    seed: int = Field(default=0, ge=0)
    metrics: list[Annotated[str, ANY_CASE]] = []
    convention: Annotated[Literal["mulan", "scikit-learn"], ANY_CASE] = "mulan"
    per_label: bool = False
    protocol: Protocol = Field(default_factory=Protocol)
    tests: Tests = Field(default_factory=Tests)
    groups: dict[Name, GroupSpec] = {}

    @property
    def method_names(self) -> list[str]:
        return [method.name for method in self.methods]

    @property
    def dataset_names(self) -> list[str]:
        return [dataset.name for group in self.resolved_groups() for dataset in group.datasets]

    @property
    def ranked(self) -> list[str]:
        return self.method_names if self.tests.ranked is None else self.tests.ranked

    @property
    def pairs(self) -> list[tuple[str, str]]:
        if self.tests.pairs is None:
            return [(self.control, name) for name in self.method_names if name != self.control]
        return [(first, second) for first, second in self.tests.pairs]

    def resolved_groups(self) -> list[Group]:
        """Every table of the experiment, the top-level data sets first."""
        main = Group(MAIN_GROUP, self.title, self.datasets, self.methods, self.protocol)
        groups = [main] if self.datasets else []
        for name, group in self.groups.items():
            methods = [
                method.model_copy(update={"params": method.params | group.params.get(method.name, {})})
                for method in self.methods
                if group.methods is None or method.name in group.methods
            ]
            protocol = group.protocol.completed(self.task, self.protocol)
            groups.append(Group(name, group.title, group.datasets, methods, protocol))
        return groups

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.protocol = self.protocol.completed(self.task)
        self.metrics = self.metrics or default_metrics(self.task)
        self.control = self.control or next(iter(self.ranked or self.method_names))
        self._check_names()
        for group in self.resolved_groups():
            for dataset in group.datasets:
                _check_dataset(dataset, self.task)
            for method in group.methods:
                _check_method(method, self.task, group.protocol)
        if self.per_label and self.task != "multilabel":
            raise ValueError("per_label is for the multilabel task only.")
        return self

    def _check_names(self) -> None:
        if not self.dataset_names:
            raise ValueError('no data set is given. Add a line such as datasets = ["emotions"].')
        if self.datasets and MAIN_GROUP in self.groups:
            raise ValueError(f"the top-level data sets are the group {MAIN_GROUP!r}. Rename yours.")
        methods = self.method_names
        _require_distinct("method", methods)
        _require_distinct("data set", self.dataset_names)
        _require_distinct("metric", self.metrics)
        _require_known(f"{self.task} metric", self.metrics, metric_names(self.task))
        _require_distinct("ranked method", self.ranked)
        _require_known("method in control", [self.control], methods)
        _require_known("method in tests.ranked", self.ranked, methods)
        if self.ranked and self.control not in self.ranked:
            raise ValueError(f"the control {self.control!r} must be in tests.ranked.")
        for pair in self.pairs:
            _require_known("method in tests.pairs", pair, methods)
            _require_distinct("method of a pair in tests.pairs", pair)
        for name, group in self.groups.items():
            _require_known(f"method in groups.{name}.methods", group.methods or [], methods)
            _require_known(f"method in groups.{name}.params", group.params, group.methods or methods)


def _check_dataset(dataset: DatasetSpec, task: str) -> None:
    if task != "importance":
        if dataset.instances is not None:
            raise ValueError(f"data set {dataset.name!r}: 'instances' is for the importance task only.")
    elif dataset.instances is None or not isinstance(dataset.labels, int) or dataset.labels < 2:
        raise ValueError(
            f"data set {dataset.name!r}: the importance task draws its data. "
            "Write { instances = 1000, labels = 5 }, with at least 2 labels."
        )


def _check_method(method: MethodSpec, task: str, protocol: Protocol) -> None:
    if method.grid and protocol.kind == "fair":
        raise ValueError(
            f"method {method.name!r} has a grid, but under the fair protocol the classes may not pick a "
            'setting. Give params instead, or use kind = "paper".'
        )
    if method.scores is not None and task != "multilabel":
        raise ValueError(f"method {method.name!r}: scores made elsewhere are for the multilabel task only.")
    if task == "importance" and (method.params or method.grid):
        raise ValueError(f"method {method.name!r} takes no params or grid in the importance task.")


def _require_known(what: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"unknown {what}: {name!r}. {suggestion(str(name), known)}")


def _require_distinct(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"the {what} {name!r} is listed twice. Remove one, or give it another name.")

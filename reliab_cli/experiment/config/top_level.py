"""A whole config. Nothing here opens a file or imports a method, so stored configs always load."""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    JsonValue,
    SerializeAsAny,
    Tag,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from reliab_cli.experiment.config.sections import (
    DatasetEntry,
    MethodEntry,
    OwnMetricEntry,
    Params,
    StudyEntry,
    TableStyle,
    Tests,
)
from reliab_cli.methods.registry import METHODS, canonical_name
from reliab_cli.metrics.metric_registry import METRICS_AT_K, default_metrics, find_metric, metric_names
from reliab_cli.metrics.outcome import DEFAULT_CONVENTION, Convention
from reliab_cli.model_selection.label_noise import Noise, at_level
from reliab_cli.model_selection.protocols import Protocol
from reliab_cli.tasks.task import Task
from reliab_cli.tasks.task_registry import DEFAULT_TASK, TASKS
from reliab_cli.utils.config_section import ANY_CASE, Name, Section, require_distinct, require_known
from reliab_cli.utils.errors import suggestion

MAIN_GROUP = "main"  # the data sets listed outside any [groups.NAME]
MAIN_STUDY = "main"  # the comparison of the top-level methods

MetricEntry = Annotated[
    Annotated[str, Tag("built-in")] | Annotated[OwnMetricEntry, Tag("own")],
    Discriminator(lambda entry: "built-in" if isinstance(entry, str) else "own"),
    BeforeValidator(lambda entry: entry.lower() if isinstance(entry, str) else entry),
]


class MetricLabel(NamedTuple):
    name: str
    title: str
    higher_is_better: bool


class GroupSpec(Section):
    title: str | None = None
    datasets: list[DatasetEntry] = Field(min_length=1)
    methods: Annotated[list[str], Field(min_length=1)] | None = None
    protocol: dict[str, JsonValue] = {}  # keys that override the top level's
    params: dict[str, Params] = {}


@dataclass(frozen=True)
class Group:
    """One table's data sets and methods, with the group's own protocol and params applied.

    Under [noise] there is one for each `level`, and its name and those of its data sets end in @level.
    """

    name: str
    title: str | None
    datasets: list[DatasetEntry]
    methods: list[MethodEntry]
    protocol: Protocol
    level: float | None = None
    noise: Noise | None = None

    def without_level(self, name: str) -> str:
        return name if self.level is None else name.rpartition("@")[0]


class Config(Section):
    """After validation `control`, `metrics` and `protocol` hold their defaults where they were left out."""

    place: ClassVar[str] = "above the first [table]"

    task: Annotated[str, ANY_CASE] = DEFAULT_TASK
    title: str | None = None
    suite: str | None = None  # its data sets and baselines are already among those below
    datasets: list[DatasetEntry] = []
    methods: list[MethodEntry] = Field(min_length=1)
    control: str = ""
    seed: int = Field(default=0, ge=0)
    metrics: list[MetricEntry] = []
    convention: Annotated[Convention, ANY_CASE] = DEFAULT_CONVENTION
    per_label: bool = False
    protocol: SerializeAsAny[Protocol] = Field(default={}, validate_default=True)
    tests: Tests = Field(default_factory=Tests)
    groups: dict[Name, GroupSpec] = {}
    tune_by: str | None = None
    noise: Noise | None = None
    tables: TableStyle | None = None
    studies: dict[Name, StudyEntry] | None = None

    @property
    def task_spec(self) -> Task:
        return TASKS[self.task]

    @property
    def style(self) -> TableStyle:
        return self.tables or TableStyle()

    @property
    def method_names(self) -> list[str]:
        return [method.name for method in self.methods]

    @property
    def dataset_specs(self) -> list[DatasetEntry]:
        """Return the entries as they are written, once each whatever the levels of noise."""
        return [*self.datasets, *(dataset for group in self.groups.values() for dataset in group.datasets)]

    @property
    def dataset_names(self) -> list[str]:
        return [dataset.name for group in self.resolved_groups() for dataset in group.datasets]

    @property
    def levels(self) -> list[float | None]:
        """Return the levels of noise, each of which is tested apart; [None] without [noise]."""
        return list(self.noise.levels) if self.noise else [None]

    def datasets_at(self, level: float | None) -> list[str]:
        return [at_level(dataset.name, level) for dataset in self.dataset_specs]

    @property
    def metric_names(self) -> list[str]:
        return [entry if isinstance(entry, str) else entry.name for entry in self.metrics]

    @property
    def own_metrics(self) -> dict[str, OwnMetricEntry]:
        return {entry.name: entry for entry in self.metrics if isinstance(entry, OwnMetricEntry)}

    def metric(self, name: str) -> MetricLabel:
        """Return the title and direction of one of `metric_names`, or of `tune_by`."""
        if own := self.own_metrics.get(name):
            return MetricLabel(name, name, own.higher_is_better)
        family = self.task_spec.metric_family
        if (metric := find_metric(name)) and metric.family == family:
            return MetricLabel(name, metric.title, metric.higher_is_better)
        members = [each.name.removesuffix("K") + "3" for each in METRICS_AT_K if each.family == family]
        known = [*metric_names(family), *members, *self.own_metrics]
        raise ValueError(f"unknown {self.task} metric: {name!r}. {suggestion(name, known)}")

    @property
    def tuning_metric(self) -> MetricLabel:
        name = self.tune_by or self.task_spec.tune_by
        return self.metric(name if name in self.own_metrics else name.lower())

    @property
    def ranked(self) -> list[str]:
        return self.method_names if self.tests.ranked is None else self.tests.ranked

    @property
    def pairs(self) -> list[tuple[str, str]]:
        if self.tests.pairs is None:
            return [(self.control, name) for name in self.method_names if name != self.control]
        return [(first, second) for first, second in self.tests.pairs]

    def resolved_groups(self) -> list[Group]:
        """Return every group with its inherited keys filled in, the top-level data sets first.

        With studies, these are all that must be run, each pair of data set and method once.
        """
        if not self.studies:
            return self._own_groups()
        return _merged([group for study in self.study_configs().values() for group in study._own_groups()])

    def study_configs(self) -> dict[str, "Config"]:
        """Return a config without studies for each comparison, the main one first."""
        return (
            {name: self._study_config(name) for name in self.studies} if self.studies else {MAIN_STUDY: self}
        )

    def _study_config(self, name: str) -> "Config":
        studies = self.studies or {}
        study, main = studies[name], studies[MAIN_STUDY]
        members = {key: list(map(str, each.methods or main.methods or ())) for key, each in studies.items()}
        names, entries = members[name], {method.name: method for method in self.methods}
        # A sweep runs once, in the first study that has its method.
        earlier = {each for key in takewhile(name.__ne__, studies) for each in members[key]}
        methods = [entries[n].model_copy(update={"sweep": None} if n in earlier else {}) for n in names]
        wanted = study.datasets or main.datasets or [spec.name for spec in self.dataset_specs]
        groups = {}
        for key, group in self.groups.items():
            datasets = [each for each in group.datasets if each.name in wanted]
            if datasets and (taking_part := [n for n in names if n in (group.methods or names)]):
                params = {n: each for n, each in group.params.items() if n in taking_part}
                groups[key] = group.model_copy(
                    update={"datasets": datasets, "methods": taking_part, "params": params}
                )
        ranked = [n for n in names if n in self.ranked or n not in members[MAIN_STUDY]]
        pairs = [pair for pair in self.tests.pairs or () if {*pair} <= {*names}]
        tests = {"ranked": ranked, "pairs": pairs if pairs or self.tests.pairs == [] else None}
        control = main.control or self.control
        title = study.title or (self.title if name == MAIN_STUDY else name)
        looks = (
            self.style.model_dump() | (main.tables or {}) | ({} if name == MAIN_STUDY else {"caption": title})
        )
        return self.model_copy(
            update={
                "title": title,
                "methods": methods,
                "datasets": [each for each in self.datasets if each.name in wanted],
                "groups": groups,
                "metrics": [
                    self._metric_entry(each) for each in study.metrics or main.metrics or self.metric_names
                ],
                "control": study.control or (control if control in names else (ranked or names)[0]),
                "tests": self.tests.model_copy(update=tests),
                "noise": study.noise or main.noise or self.noise,
                "tables": TableStyle.model_validate(looks | (study.tables or {})),
                "studies": None,
            }
        )

    def _metric_entry(self, name: str) -> str | OwnMetricEntry:
        return self.own_metrics.get(name) or name.lower()

    def _own_groups(self) -> list[Group]:
        main = Group(MAIN_GROUP, self.title, self.datasets, self.methods, self.protocol)
        groups = [main] if self.datasets else []
        for name, group in self.groups.items():
            methods = [
                method.model_copy(update={"params": method.params | group.params.get(method.name, {})})
                for method in self.methods
                if group.methods is None or method.name in group.methods
            ]
            groups.append(Group(name, group.title, group.datasets, methods, self._protocol_of(name)))
        return [_at_level(group, level, self.noise) for group in groups for level in self.levels]

    @field_validator("task")
    @classmethod
    def _check_task(cls, name: str) -> str:
        require_known("task", [name], list(TASKS))
        return name

    @field_validator("protocol", mode="before")
    @classmethod
    def _read_protocol(cls, keys: Any, info: ValidationInfo) -> Any:
        if not isinstance(keys, dict) or "task" not in info.data:
            return keys
        return _protocol(TASKS[info.data["task"]], keys, info.data.get("datasets", []))

    def _protocol_of(self, name: str) -> Protocol:
        group = self.groups[name]
        try:
            return _protocol(self.task_spec, group.protocol, group.datasets, self.protocol)
        except ValidationError as error:
            raise ValueError(_first_fault(error, "groups", name, "protocol")) from error

    @model_validator(mode="after")
    def _complete(self) -> Self:
        groups = self._own_groups()
        if not groups:
            raise ValueError('no data set is given. Add a line such as datasets = ["emotions"].')
        if not self.metrics:
            usual = groups[0].protocol.default_metrics or default_metrics(self.task_spec.metric_family)
            self.metrics = [*usual]
            self.model_fields_set.discard("metrics")  # so that the data may yet ask for others
        if not self.task_spec.has_conventions:
            self.convention = "mulan"  # it has no effect, and stored results of such tasks hold this value
        self.control = self.control or next(iter(self.ranked or self.method_names))
        if not groups[0].protocol.draws_its_data:
            self._add_dummies()
        self._gather_study_methods()
        self._check_names()
        self._check_keys_of_other_tasks()
        for name in self.studies or ():
            self._check_study(name)
        for group in self.resolved_groups():
            _check_group(group, self.tests)
        self._check_marks()
        return self

    def _add_dummies(self) -> None:
        listed = {*self.method_names, *(method.method for method in self.methods)}
        added = [name for name in self.task_spec.dummy_baselines if name not in listed]
        if added and self.task_spec.dummies_beside:
            if self.tests.ranked is None:
                ranked = [*self.method_names, *(name for name in added if name == self.control)]
                self.tests = self.tests.model_copy(update={"ranked": ranked})
            parts: list[Any] = [*self.groups.values(), *(self.studies or {}).values()]
            for part in (part for part in parts if part.methods):
                part.methods = [*part.methods, *(name for name in added if name not in part.methods)]
        self.methods += [MethodEntry(name=name) for name in added]

    def _check_marks(self) -> None:
        if self.style.marks and not self.tests.per_dataset:
            raise ValueError(
                'marks = true needs a test for each data set. Add per_dataset = "paired-t" to [tests].'
            )

    def _gather_study_methods(self) -> None:
        """Move the methods that studies define to `methods`, and have the main study list the others."""
        if not self.studies:
            return
        self.studies = {MAIN_STUDY: StudyEntry(), **self.studies}
        main = self.studies[MAIN_STUDY]
        main.methods = main.methods or [*self.method_names]
        for study in self.studies.values():
            for entry in study.methods or ():
                if isinstance(entry, MethodEntry):
                    self._add_method(entry)
        for study in (study for study in self.studies.values() if study.methods):
            study.methods = [self._listed_name(entry) for entry in study.methods or ()]

    def _listed_name(self, entry: str | MethodEntry) -> str:
        """Return the name of a study's method. A built-in name or a class that is new is added."""
        if isinstance(entry, MethodEntry):
            return entry.name
        if entry in self.method_names or not (":" in entry or canonical_name(entry) in METHODS):
            return entry
        self._add_method(method := MethodEntry.model_validate(entry))
        return method.name

    def _add_method(self, method: MethodEntry) -> None:
        if method not in self.methods:
            self.methods.append(method)
            for group in self.groups.values():
                group.methods = group.methods and [*group.methods, method.name]

    def _check_study(self, name: str) -> None:
        study = (self.studies or {})[name]
        try:
            require_known("method", map(str, study.methods or ()), self.method_names)
            require_known("data set", study.datasets or (), [spec.name for spec in self.dataset_specs])
            metrics = [each if each in self.own_metrics else each.lower() for each in study.metrics or ()]
            require_known("metric of the config", metrics, self.metric_names)
            if "label" in (study.tables or {}):
                raise ValueError("all tables share one label. Set it in [tables].")
            config = self._study_config(name)
            if not config._own_groups():
                raise ValueError("no group runs its methods on its data sets.")
            config._check_names()
            config._check_marks()
        except ValidationError as error:
            raise ValueError(_first_fault(error, "studies", name, "tables")) from error
        except ValueError as error:
            raise ValueError(f"studies.{name}: {error}") from error

    def _check_names(self) -> None:
        if self.datasets and MAIN_GROUP in self.groups:
            raise ValueError(f"the top-level data sets are the group {MAIN_GROUP!r}. Rename yours.")
        methods = self.method_names
        require_distinct("method", methods)
        require_distinct("method's title", [method.title or method.name for method in self.methods])
        require_distinct("data set", [each.name for group in self._own_groups() for each in group.datasets])
        require_distinct("metric", self.metric_names)
        for name in filter(find_metric, self.own_metrics):
            raise ValueError(f"your metric {name!r} has the name of a built-in one. Give it another name.")
        for name in (*self.metric_names, self.tuning_metric.name):
            self.metric(name)
        require_distinct("ranked method", self.ranked)
        require_known("method in control", [self.control], methods)
        require_known("method in tests.ranked", self.ranked, methods)
        if self.ranked and self.control not in self.ranked:
            raise ValueError(f"the control {self.control!r} must be in tests.ranked.")
        for pair in self.pairs:
            require_known("method in tests.pairs", pair, methods)
            require_distinct("method of a pair in tests.pairs", pair)
        for name, group in self.groups.items():
            require_known(f"method in groups.{name}.methods", group.methods or [], methods)
            require_known(f"method in groups.{name}.params", group.params, group.methods or methods)

    def _check_keys_of_other_tasks(self) -> None:
        entries: list[tuple[str, Section]] = [("", self)]
        entries += [(f"data set {dataset.name!r}: ", dataset) for dataset in self.dataset_specs]
        entries += [(f"method {method.name!r}: ", method) for method in self.methods]
        entries += [(f"studies.{name}: ", study) for name, study in (self.studies or {}).items()]
        for other in TASKS.values():
            for key in sorted(other.own_keys - self.task_spec.own_keys):
                for place, entry in entries:
                    if getattr(entry, key, None):
                        raise ValueError(
                            f"{place}{key!r} is for the {other.name} task only. Remove it, or set "
                            f'task = "{other.name}".'
                        )


def _protocol(
    task: Task, keys: dict[str, Any], datasets: list[DatasetEntry], inherited: Protocol | None = None
) -> Protocol:
    """Make a protocol. Its default `kind` is the inherited one or the task's first that suits the data."""
    drawn = any(dataset.instances is not None for dataset in datasets)
    candidates = [*([type(inherited)] if inherited else []), *task.protocols]
    suited = [each for each in candidates if each.draws_its_data == drawn or not datasets] or candidates
    name = str(keys.get("kind", suited[0].name())).lower()
    require_known(f"kind of {task.name} protocol", [name], list(task.protocol_kinds()))
    base = inherited.model_dump(exclude_none=True) if inherited and inherited.kind == name else {}
    return task.protocol_kinds()[name].overriding(base, {**keys, "kind": name})


def _first_fault(error: ValidationError, *place: str) -> str:
    fault = error.errors()[0]
    cause = fault.get("ctx", {}).get("error", fault["msg"])
    return f"{'.'.join(map(str, (*place, *fault['loc'][:1])))}: {cause}"


def _merged(groups: list[Group]) -> list[Group]:
    """Join the groups of several studies, so that each data set is in one, with all its methods."""
    singles: dict[str, Group] = {}
    for group in groups:
        for dataset in group.datasets:
            known = singles.get(dataset.name) or replace(group, datasets=[dataset], methods=[])
            if group.level and known.noise and group.noise and known.noise.kind != group.noise.kind:
                raise ValueError(
                    f"two studies have other kinds of noise at level {group.level:g}, and both would store "
                    f"their scores as {dataset.name!r}. Change a level, or give one a config of its own."
                )
            names = {method.name for method in known.methods}
            added = [method for method in group.methods if method.name not in names]
            singles[dataset.name] = replace(known, methods=known.methods + added)
    return list(singles.values())


def _at_level(group: Group, level: float | None, noise: Noise | None) -> Group:
    if level is None:
        return group
    datasets = [each.model_copy(update={"name": at_level(each.name, level)}) for each in group.datasets]
    return replace(group, name=at_level(group.name, level), datasets=datasets, level=level, noise=noise)


def _check_group(group: Group, tests: Tests) -> None:
    protocol = group.protocol
    for dataset in group.datasets:
        is_size = dataset.instances is not None and isinstance(dataset.labels, int) and dataset.labels > 1
        if protocol.draws_its_data and not is_size:
            raise ValueError(
                f"data set {dataset.name!r}: a protocol of kind {protocol.kind!r} draws its data. "
                "Write { instances = 1000, labels = 5 }, with at least 2 labels, or give real data sets a "
                "config of their own."
            )
        if dataset.instances is not None and not protocol.draws_its_data:
            raise ValueError(
                f"data set {dataset.name!r}: a protocol of kind {protocol.kind!r} needs real data. Remove "
                "'instances' and name a data set or a file, or leave the kind out."
            )
    for method in group.methods:
        if method.grid and not protocol.grid_wording:
            raise ValueError(f"method {method.name!r} has a grid, but {protocol.no_grid_because}")
    if tests.per_dataset and protocol.n_splits < 2:
        raise ValueError(
            f"tests.per_dataset needs two or more splits, but the protocol is {protocol.caption()}. "
            "Remove it, or use a protocol with more."
        )
    if tests.per_dataset == "corrected-t" and protocol.test_to_train is None:
        raise ValueError(
            f'"corrected-t" is for resampled splits, which kind = "{protocol.kind}" has not. Use "paired-t".'
        )

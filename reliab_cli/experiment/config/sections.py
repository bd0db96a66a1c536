"""The parts of a config: a data set, a method, a metric of the user's, `[tests]`, `[tables]` and a study."""

import json
import re
from itertools import product
from math import prod
from pathlib import PurePath
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, JsonValue, StringConstraints, Tag, model_validator

from reliab_cli.methods.registry import canonical_name
from reliab_cli.model_selection.label_noise import Noise
from reliab_cli.utils.config_section import ANY_CASE, Line, Name, Section, require_known
from reliab_cli.utils.formulas import with_formulas

MAX_SETTINGS = 10_000

Params = dict[str, JsonValue]
ValueLists = dict[str, Annotated[list[JsonValue], Field(min_length=1)]]
Sweep = Annotated[
    Annotated[ValueLists, Tag("one")]
    | Annotated[list[Annotated[ValueLists, Field(min_length=1)]], Tag("several")],
    Discriminator(lambda sweep: "several" if isinstance(sweep, list) else "one"),
]
# The keys of a method that change how it is shown, and no score.
DISPLAY_KEYS = frozenset({"title", "cite", "param_titles"})


def _typeset(title: str) -> str:
    if any(char < " " for char in title):  # between double quotes, TOML reads the \b of \beta as a backspace
        raise ValueError(f"{title!r:.60} holds a control character. Double each \\, or use single quotes.")
    with_formulas(title)
    return title


def _bibtex_key(key: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9:._/+-]{1,200}", key):
        raise ValueError(f"{key!r:.60} is no BibTeX key. Give one key, of letters, digits and : . _ / + -.")
    return key


Title = Annotated[str, StringConstraints(min_length=1, max_length=200), AfterValidator(_typeset)]


class DatasetEntry(Section):
    """A catalogue name, a user's files or, in the importance task, a size of `instances` and `labels`."""

    name: Name
    path: Line | list[Line] | None = None
    labels: Line | int | list[str] | None = None
    test: Line | None = None
    encoding: Line | None = None
    orientation: str | None = None
    instances: int | None = Field(default=None, ge=2, le=1_000_000)
    train_labels: Line | int | list[str] | None = None
    tag_separator: str | None = None
    min_label_count: int | None = Field(default=None, ge=0)
    id: str | None = None
    ignore: str | list[str] | None = None
    group: str | None = None
    text: str | list[str] | None = None
    encoder: Line | None = None
    features: str | list[str] | None = None
    views: str | list[int] | dict[str, int] | None = None
    category: str | list[str] | None = None
    number: str | list[str] | None = None
    date: str | list[str] | None = None
    blank_labels: Annotated[Literal["no", "unknown"], ANY_CASE] | None = None
    duplicates: Annotated[Literal["together", "split"], ANY_CASE] | None = None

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


class MethodEntry(Section):
    """A column of the tables: a `method` (built in, or module:Class), a `command`, or stored answers."""

    name: Name
    method: str | None = None
    params: Params = {}
    grid: ValueLists = {}
    scores: Line | None = None
    rankings: Line | None = None
    command: Annotated[list[str], Field(min_length=1)] | None = None
    exchange: Annotated[Literal["mat", "csv"], ANY_CASE] | None = None  # None: mat
    sweep: Sweep | None = None
    title: Title | None = None
    cite: Annotated[str, AfterValidator(_bibtex_key)] | None = None
    param_titles: dict[str, Title] | None = None
    cut: Annotated[Literal["micro_f1", "macro_f1"], ANY_CASE] | None = None

    @classmethod
    def _written_out(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"method": value}
        if isinstance(value, dict) and isinstance(value.get("command"), str):
            raise ValueError('no shell splits a command, so list its words, as in ["Rscript", "mine.R"].')
        if isinstance(value, dict) and isinstance(value.get("method"), str):
            return {"name": value["method"].rpartition(":")[2], **value}
        return value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.command:
            if self.method or self.outside is not None:
                raise ValueError(
                    "a command takes the place of method, scores and rankings. Keep one of them."
                )
            if not self.command[0] or any("\0" in word for word in self.command):
                raise ValueError("a command starts with its program, and holds no NUL character.")
        elif self.exchange:
            raise ValueError("exchange is the file format of a command. Give a command, or remove it.")
        elif self.outside is None:
            self.method = canonical_name(self.method or self.name)
        elif self.method or self.params or self.grid or self.sweep:
            what = "rankings" if self.scores is None else "scores"
            raise ValueError(f"{what} made elsewhere take no method, params, grid or sweep. Remove those.")
        elif self.cut:
            raise ValueError("`cut` needs fitting, so scores made elsewhere cannot have it. Remove it.")
        if any(len(sweep) > 2 for sweep in self.sweeps):
            raise ValueError(
                "a sweep takes one parameter (lines) or two (a heat map). To vary several one at a time, "
                "give a list: sweep = [{ a = [1, 2] }, { b = [1, 2] }, { c = [1, 2] }]."
            )
        for key, tables in (("grid", [self.grid]), ("sweep", self.sweeps)):
            if sum(prod(map(len, lists.values())) for lists in tables) > MAX_SETTINGS:
                raise ValueError(f"its {key} has more than {MAX_SETTINGS:,} settings. Give fewer values.")
        for name, values in (item for sweep in self.sweeps for item in sweep.items()):
            if any(value in values[:position] for position, value in enumerate(values)):
                raise ValueError(f"the sweep lists a value of {name!r} twice. Remove one.")
            if self.command and name not in self.params | self.grid:
                raise ValueError(
                    f"outside the sweep, the command has no value for {name!r}. Add it to params."
                )
        parameters = [*self.params, *self.grid, *(name for sweep in self.sweeps for name in sweep)]
        require_known("parameter in param_titles", self.param_titles or (), parameters)
        return self

    @property
    def outside(self) -> str | None:
        """Return the folder of its answers, if they were made elsewhere."""
        return self.rankings if self.scores is None else self.scores

    @property
    def sweeps(self) -> list[ValueLists]:
        """Return the tables of its `sweep`. Each gives one figure, and leaves the other parameters alone."""
        return self.sweep if isinstance(self.sweep, list) else [self.sweep] if self.sweep else []

    def sweep_points(self) -> list[dict[str, Any]]:
        """List the settings of all its sweeps, each once."""
        return list({point_key(point): point for sweep in self.sweeps for point in points_of(sweep)}.values())


def points_of(sweep: ValueLists) -> list[dict[str, Any]]:
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]


def point_key(point: dict[str, Any]) -> str:
    return json.dumps(point, sort_keys=True)


class OwnMetricEntry(Section):
    """A user's own metric."""

    name: Name
    function: str
    higher_is_better: bool

    @classmethod
    def _written_out(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("function"), str):
            return {"name": value["function"].rpartition(":")[2], **value}
        return value


class Tests(Section):
    """`[tests]`. `Config.ranked` and `Config.pairs` give those two keys with their defaults filled in."""

    place: ClassVar[str] = "in [tests]"

    ranked: list[str] | None = None
    pairs: list[Annotated[list[str], Field(min_length=2, max_length=2)]] | None = None
    alpha: float = Field(default=0.05, gt=0, lt=1)
    post_hoc: Annotated[Literal["bonferroni-dunn", "nemenyi", "holm"], ANY_CASE] = "bonferroni-dunn"
    zeros: Annotated[Literal["drop", "split"] | None, ANY_CASE] = None  # None: drop
    per_dataset: Annotated[Literal["paired-t", "corrected-t"] | None, ANY_CASE] = None
    rope: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class TableStyle(Section):
    """The section `[tables]`. By default the protocol picks the layout, and each table its width."""

    place: ClassVar[str] = "in [tables]"

    marks: bool = False
    ranks: bool = False
    second: bool = False
    std: bool = True
    digits: int = Field(default=3, ge=1, le=8)
    layout: Annotated[Literal["blocks", "per-metric", "methods-as-rows"] | None, ANY_CASE] = None
    width: Annotated[Literal["page", "column"] | None, ANY_CASE] = None
    label: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9:._-]{0,59}$")] | None = None
    caption: str | None = None
    split: bool = True
    notes: bool = True


StudyMethod = Annotated[
    Annotated[str, Tag("listed")] | Annotated[MethodEntry, Tag("own")],
    Discriminator(lambda entry: "listed" if isinstance(entry, str) else "own"),
]


class StudyEntry(Section):
    """`[studies.NAME]`: a comparison with its own tables and tests. What it leaves out is the main one's.

    After validation its `methods` are all names: those that it defines have moved to the config's list.
    """

    title: Line | None = None
    methods: Annotated[list[StudyMethod], Field(min_length=1)] | None = None
    datasets: Annotated[list[str], Field(min_length=1)] | None = None
    metrics: Annotated[list[str], Field(min_length=1)] | None = None
    control: str | None = None
    noise: Noise | None = None
    tables: dict[str, JsonValue] | None = None  # keys that override the top level's

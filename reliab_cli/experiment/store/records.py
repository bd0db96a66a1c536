"""What run.json holds: the config, the data sets, and how each fit went."""

from typing import Literal

from pydantic import BaseModel, JsonValue

from reliab_cli.experiment.config.top_level import Config

FORMAT = 2  # 1 is the same with fewer keys and values in its config, and is read as it is


class DatasetRecord(BaseModel):
    available: bool = True  # False for a catalogue set with no public copy
    hash: str | None = None
    instances: int | None = None
    features: int | None = None
    labels: int | None = None
    views: list[int] | None = None
    classes: int | None = None
    notes: list[str] = []
    cardinality: float | None = None  # labels a row
    groups: int | None = None
    source_features: int | None = None  # the columns, before categories and texts are encoded
    imbalance: float | None = None
    informed: list[str] | None = None  # a suite's baselines whose design or defaults it informed
    unlike_suite: str | None = None  # "arrays" or "splits", where the suite has another set of this name


class Origin(BaseModel):
    """What a job's scores came from, as short hashes; None where that is not known.

    late: the other files that the method read, which the cache lists. stale: which has changed since.
    revision: the method's, where the scores were stored with a suite. unfinished_after: the CPU minutes
    within which one of its fits did not end there.
    """

    code: str | None = None
    late: str | None = None
    data: str | None = None
    stale: Literal["code", "data"] | None = None
    revision: int | None = None
    unfinished_after: float | None = None

    def judged_by(self, now: "Origin") -> "Origin":
        """Return a copy with `stale` set. A hash that cannot be compared keeps its last verdict."""
        for part in ("data", "code"):
            was, is_now = getattr(self, part), getattr(now, part)
            if was != is_now if was and is_now else self.stale == part:
                return self.model_copy(update={"stale": part})
        return self.model_copy(update={"stale": None})


class FitRecord(BaseModel):
    """One fit. For multi-view data it is one setting of the grid, and `picked` marks the one reported."""

    dataset: str
    method: str
    repeat: int = 0
    fold: int = 0
    key: str = ""  # the start of the cache key
    wall: float = 0.0  # seconds
    cpu: float = 0.0  # seconds; work shared within a bundle counts for the fit that did it first
    peak_mb: int = 0  # the worker's peak resident memory, in MiB
    environment: int = 0  # position in RunRecord.environments
    chosen: dict[str, JsonValue] = {}
    picked: bool | None = None
    stored: bool | None = None  # taken from a suite, and so timed on another machine


class Failure(BaseModel):
    dataset: str
    method: str
    repeat: int = 0
    fold: int = 0
    error: str


class Environment(BaseModel):
    versions: dict[str, str]  # Python, reliab-cli and the numerical libraries
    system: str
    cpu: str
    cores: int
    memory_gb: float


class RunRecord(BaseModel):
    """run.json. A data set is absent from `datasets` until a run has loaded it."""

    format: int = FORMAT
    name: str
    config: Config
    environments: list[Environment] = []
    datasets: dict[str, DatasetRecord] = {}
    failures: list[Failure] = []
    tasks: list[FitRecord] = []  # the fits; format 1 names them so
    origins: dict[str, dict[str, Origin]] | None = None  # by data set and method
    metric_code: dict[str, str] | None = None  # the versions of the user's own metrics

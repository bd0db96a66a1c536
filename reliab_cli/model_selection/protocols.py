"""The `[protocol]` of a config: how methods are tried. Those that split rows are in `outer_splits`."""

import math
from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from reliab_cli.utils.config_section import Section
from reliab_cli.utils.wording import counted, listed

Repeats = Annotated[int, Field(ge=1, le=10_000)]


class Protocol(Section):
    """The `[protocol]` of a config. Each subclass is one `kind`, with its own keys."""

    place: ClassVar[str] = "in [protocol]"
    layout: ClassVar[str] = "blocks"  # the default of the key `layout` in [tables]
    default_metrics: ClassVar[tuple[str, ...]] = ()  # empty: the task's own
    draws_its_data: ClassVar[bool] = False
    figure_per_metric: ClassVar[bool] = False  # for its curves; otherwise a panel for each, in one figure
    grid_wording: ClassVar[str] = ""  # how the {metric} picks from a grid; empty: no grids
    no_grid_because: ClassVar[str] = "this protocol tunes nothing. Give params instead."

    kind: str

    @property
    @abstractmethod
    def n_splits(self) -> int:
        """Return how many scores a method gets on a data set for each metric."""

    @property
    def test_to_train(self) -> float | None:
        """Return the ratio of test rows to training rows, if the splits are resampled from one data set."""
        return None

    @abstractmethod
    def caption(self) -> str:
        """Return the words that complete "mean over ..." in a table's caption."""

    def notes(self, tuned_by: str) -> list[str]:
        """Return the notes under a table. `tuned_by` is the title of the metric that picks from a grid."""
        return []

    def judge(self) -> tuple[str, dict[str, Any]] | None:
        """Return the name and the parameters of the classifier that judges every method, if there is one."""
        return None

    @classmethod
    def name(cls) -> str:
        return str(cls.model_fields["kind"].default)

    @classmethod
    def overriding(cls, inherited: dict[str, Any], keys: dict[str, Any]) -> Self:
        return cls.model_validate(inherited | keys)

    @classmethod
    def _lacks(cls, key: str) -> str:
        keys = ", ".join(name for name in cls.model_fields if name != "kind") or "no other key"
        return f"a protocol of kind {cls.name()!r} has no {key!r}; it takes {keys}."


class Selecting(Protocol):
    """Judge the first features of a ranking, for each of several `counts`, or `ratios` of all features."""

    default_sizes: ClassVar[dict[str, list[Any]]]  # the value of `counts` or of `ratios`, if neither is given

    counts: Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=1)] | None = None
    ratios: Annotated[list[Annotated[float, Field(gt=0, le=1)]], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _one_way_to_count(self) -> Self:
        if self.counts and self.ratios:
            raise ValueError("both counts and ratios say how many features to select. Keep one of them.")
        if not (self.counts or self.ratios):
            for key, sizes in self.default_sizes.items():
                setattr(self, key, [*sizes])
        return self

    @classmethod
    def overriding(cls, inherited: dict[str, Any], keys: dict[str, Any]) -> Self:
        replaced = {"counts": None, "ratios": None} if keys.keys() & {"counts", "ratios"} else {}
        return super().overriding(inherited | replaced, keys)

    def feature_counts(self, n_features: int) -> tuple[int, ...]:
        """Return the counts that do not exceed `n_features` or, if all do, that number itself."""
        from_ratios = (max(1, self._whole(round(ratio * n_features, 9))) for ratio in self.ratios or ())
        wanted = sorted(set(self.counts or from_ratios))
        return tuple(count for count in wanted if count <= n_features) or (n_features,)

    @staticmethod
    def _whole(count: float) -> int:
        return math.floor(count + 0.5)

    def selections(self) -> str:
        """Return the words that complete "the mean over ..."."""
        sizes = [f"{100 * ratio:g}%" for ratio in self.ratios or ()] or list(map(str, self.counts or ()))
        span = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 3 else listed(sizes)
        of_what = "of the features" if self.ratios else "features, as far as the data has them"
        return f"selections of {span} {of_what}"


class Clustering(Selecting):
    """Judge a selection of features by how well k-means finds the classes in it."""

    default_sizes: ClassVar[dict[str, list[Any]]] = {"counts": list(range(10, 151, 10))}

    kind: Literal["fair", "paper"]
    repeats: Repeats = 20

    @property
    def n_splits(self) -> int:
        return self.repeats

    def caption(self) -> str:
        return counted(self.repeats, "k-means run")

    def _selections(self) -> str:
        return f"Each run is the mean over {self.selections()}."


class FairClustering(Clustering):
    no_grid_because: ClassVar[str] = (
        "under the fair protocol the classes may not pick a setting. "
        'Give params instead, or use kind = "paper".'
    )

    kind: Literal["fair"] = "fair"

    def notes(self, tuned_by: str) -> list[str]:
        return [f"Fair protocol: columns are z-scored, and the classes only score. {self._selections()}"]


class PaperClustering(Clustering):
    grid_wording: ClassVar[str] = "picked by {metric}"

    kind: Literal["paper"] = "paper"

    def notes(self, tuned_by: str) -> list[str]:
        return [
            "Paper protocol: rows are scaled to unit length, and a method with a grid is shown at its best "
            f"setting by {tuned_by}. That tunes on the classes, so it flatters those methods. "
            f"{self._selections()}"
        ]


class Draws(Protocol):
    """Score recovered label distributions on synthetic data sets."""

    layout: ClassVar[str] = "by-size"
    default_metrics: ClassVar[tuple[str, ...]] = ("kl",)
    draws_its_data: ClassVar[bool] = True

    kind: Literal["draws"] = "draws"
    repeats: Repeats = 10
    smoothing: float = Field(default=1e-3, gt=0, lt=1)

    @property
    def n_splits(self) -> int:
        return self.repeats

    def caption(self) -> str:
        return counted(self.repeats, "synthetic data set")

    def notes(self, tuned_by: str) -> list[str]:
        return [
            "KL divergence of the estimated degrees from the true ones. Without label propagation, "
            f"{self.smoothing:g} is added to each degree to keep it finite."
        ]


class Whole(Protocol):
    """Score the label distributions that one fit recovers for all rows."""

    kind: Literal["whole"] = "whole"

    @property
    def n_splits(self) -> int:
        return 1

    def caption(self) -> str:
        return "one fit to all rows"

    def notes(self, tuned_by: str) -> list[str]:
        return [
            "Uniform and Soft labels are dummy baselines that never see the features. Most metrics reward "
            "flat distributions. Spearman and pair order do not, and on them Soft labels scores as the 0/1 "
            "labels do."
        ]

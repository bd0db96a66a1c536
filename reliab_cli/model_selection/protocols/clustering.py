"""The protocols that judge a selection of features by how well k-means finds the classes in it."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from reliab_cli.model_selection.protocols.base import Protocol, Repeats
from reliab_cli.utils.wording import counted, listed


class Clustering(Protocol):
    kind: Literal["fair", "paper"]
    repeats: Repeats = 20
    counts: Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=1)] | None = None
    ratios: Annotated[list[Annotated[float, Field(gt=0, le=1)]], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _one_way_to_count(self) -> Self:
        if self.counts and self.ratios:
            raise ValueError("both counts and ratios say how many features to select. Keep one of them.")
        if not self.ratios:
            self.counts = self.counts or list(range(10, 151, 10))
        return self

    @classmethod
    def overriding(cls, inherited: dict[str, Any], keys: dict[str, Any]) -> Self:
        replaced = {"counts": None, "ratios": None} if keys.keys() & {"counts", "ratios"} else {}
        return super().overriding(inherited | replaced, keys)

    @property
    def n_splits(self) -> int:
        return self.repeats

    def feature_counts(self, n_features: int) -> tuple[int, ...]:
        """Those of the counts that the data has or, if it has none, its number of features."""
        shares = (max(1, math.floor(round(ratio * n_features, 9) + 0.5)) for ratio in self.ratios or ())
        wanted = sorted(set(self.counts or shares))
        return tuple(count for count in wanted if count <= n_features) or (n_features,)

    def caption(self) -> str:
        return counted(self.repeats, "k-means run")

    def _selections(self) -> str:
        sizes = [f"{100 * ratio:g}%" for ratio in self.ratios or ()] or list(map(str, self.counts or ()))
        span = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 3 else listed(sizes)
        of_what = "of the features" if self.ratios else "features, as far as the data has them"
        return f"Each run is the mean over selections of {span} {of_what}."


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

"""The protocols that score recovered degrees of importance against true ones."""

from typing import ClassVar, Literal

from pydantic import Field

from reliab_cli.model_selection.protocols.base import Protocol, Repeats
from reliab_cli.utils.wording import counted


class Draws(Protocol):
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
    kind: Literal["whole"] = "whole"

    @property
    def n_splits(self) -> int:
        return 1

    def caption(self) -> str:
        return "one fit to all rows"

    def notes(self, tuned_by: str) -> list[str]:
        return [
            "Uniform and Soft labels are yardsticks that never see the features. Most measures reward flat "
            "degrees. Spearman and pair order do not, and on them Soft labels stands for the 0/1 labels."
        ]

"""What every protocol says of itself."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from reliab_cli.utils.config_section import Section

Repeats = Annotated[int, Field(ge=1, le=10_000)]


class Protocol(Section):
    """The `[protocol]` of a config. Each subclass is one `kind`, with its own keys."""

    place: ClassVar[str] = "in [protocol]"
    layout: ClassVar[str] = "blocks"  # of its table of scores, unless the config names another
    default_metrics: ClassVar[tuple[str, ...]] = ()  # where they are not the task's
    draws_its_data: ClassVar[bool] = False
    grid_wording: ClassVar[str] = ""  # how a grid is settled, given the {metric}; empty if it cannot be
    no_grid_because: ClassVar[str] = "this protocol tunes nothing. Give params instead."

    kind: str

    @property
    @abstractmethod
    def n_splits(self) -> int:
        """How many scores a finished cell has for each metric."""

    @property
    def test_to_train(self) -> float | None:
        """Test rows for each training row, where the splits are resampled from one data set."""
        return None

    @abstractmethod
    def caption(self) -> str:
        """What the scores of a cell are, as in "mean over ..."."""

    def notes(self, tuned_by: str) -> list[str]:
        """What else a reader must know. tuned_by: the title of the metric that settles a grid."""
        return []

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

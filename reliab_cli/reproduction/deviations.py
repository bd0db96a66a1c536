"""Known differences from the published figures, with their causes: data/published/deviations.toml."""

import tomllib
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from reliab_cli.utils.errors import InputError

Patterns = str | list[str] | None


class Deviation(BaseModel):
    """Covers the cells, or with `claim` the claims, that fit all of its patterns."""

    model_config = ConfigDict(extra="forbid")

    cause: str = Field(min_length=1)
    protocol: Patterns = None
    claim: Patterns = None
    table: Patterns = None
    dataset: Patterns = None
    method: Patterns = None
    metric: Patterns = None
    gap: tuple[float, float] | None = None  # the range of ours − published that the cause explains

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.claim and (self.table or self.dataset or self.method or self.metric or self.gap):
            raise ValueError("an entry for claims takes only claim, protocol and cause")
        return self

    def covers(self, finding: Mapping[str, Any]) -> bool:
        if (self.claim is not None) != ("claim" in finding):
            return False
        if self.gap and not self.gap[0] <= finding["gap"] <= self.gap[1]:
            return False
        return all(
            any(
                fnmatchcase(finding[key], one)
                for one in ([patterns] if isinstance(patterns, str) else patterns)
            )
            for key in ("protocol", "claim", "table", "dataset", "method", "metric")
            if (patterns := getattr(self, key)) is not None
        )


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    deviation: list[Deviation] = []


def read_deviations(path: Path) -> list[Deviation]:
    try:
        return _File.model_validate(tomllib.loads(path.read_text("utf-8"))).deviation
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
        raise InputError(f"{path}, {place}: {fault['msg']}.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error


def cause_number(deviations: Sequence[Deviation], finding: Mapping[str, Any]) -> int:
    """Find the first entry that covers a figure or a claim, counting from 1; 0 if none does."""
    return next((number for number, entry in enumerate(deviations, start=1) if entry.covers(finding)), 0)

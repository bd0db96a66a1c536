"""`[tests]` and `[tables]`: what is made of the scores. They can change without any fitting."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, StringConstraints

from reliab_cli.utils.config_section import ANY_CASE, Section


class Tests(Section):
    """`Config.ranked` and `Config.pairs` give these two with their defaults filled in."""

    place: ClassVar[str] = "in [tests]"

    ranked: list[str] | None = None
    pairs: list[Annotated[list[str], Field(min_length=2, max_length=2)]] | None = None
    alpha: float = Field(default=0.05, gt=0, lt=1)
    post_hoc: Annotated[Literal["bonferroni-dunn", "nemenyi", "holm"], ANY_CASE] = "bonferroni-dunn"
    zeros: Annotated[Literal["drop", "split"] | None, ANY_CASE] = None  # None: drop
    per_dataset: Annotated[Literal["paired-t", "corrected-t"] | None, ANY_CASE] = None
    rope: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class TableStyle(Section):
    """A layout of None is the protocol's own; a width of None is the narrowest that a table fits."""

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

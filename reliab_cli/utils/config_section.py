"""The base class of a config's tables: strict types, and a clear message for a wrong key."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    model_validator,
)

from reliab_cli.utils.errors import suggestion


def _without_controls(text: str) -> str:
    # Between double quotes, TOML reads the \t of "data\train.csv" as a tab.
    if any(char < " " for char in text):
        raise ValueError(f"{text!r:.60} holds a control character. Remove it; in a path, write / for \\.")
    return text


Line = Annotated[str, AfterValidator(_without_controls)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200), AfterValidator(_without_controls)]
ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)

_PLACED: list[type["Section"]] = []


class Section(BaseModel):
    """One table of a config. A key that is None is not stored, so a new key leaves old results unchanged."""

    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)

    place: ClassVar[str] = ""  # where its keys stand in a file, for sections that have one such place

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.place:
            _PLACED.append(cls)

    @model_validator(mode="before")
    @classmethod
    def _read(cls, value: Any) -> Any:
        value = cls._written_out(value)
        if isinstance(value, dict):
            for key in value:
                if key not in cls.model_fields:
                    cls._refuse_key(key)
        return value

    @classmethod
    def _written_out(cls, value: Any) -> Any:
        """Expand an entry that was given in its short form."""
        return value

    @classmethod
    def _refuse_key(cls, key: str) -> None:
        for section in _PLACED:
            if cls.place and key in section.model_fields:
                if section.place == cls.place:
                    raise ValueError(cls._lacks(key))
                raise ValueError(f"the key {key!r} does not belong here. Put it {section.place}.")
        require_known("key", [key], list(cls.model_fields))

    @classmethod
    def _lacks(cls, key: str) -> str:
        """Word the error for a key that only another kind of this section has."""
        return f"this kind has no {key!r}."


def require_known(what: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"unknown {what}: {name!r}. {suggestion(str(name), known)}")


def require_distinct(what: str, names: Iterable[object]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"the {what} {name!r} is listed twice. Remove one, or give it another name.")

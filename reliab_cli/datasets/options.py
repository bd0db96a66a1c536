"""What a user can say about how to read their files."""

import csv
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from reliab_cli.datasets.cells import folded
from reliab_cli.datasets.dataset import KINDS, Column, Dataset, MultiViewData
from reliab_cli.utils.errors import InputError, suggestion

# A file, a count as in MEKA's -C, or names of columns or variables.
Labels: TypeAlias = Path | int | tuple[str, ...]

# Each is an option of every command that reads data, a key in a config and an argument of `load_dataset`.
OPTION_NAMES = (
    "labels",
    "train_labels",
    "tag_separator",
    "min_label_count",
    "id",
    "ignore",
    "group",
    "text",
    "encoder",
    "category",
    "number",
    "date",
    "blank_labels",
    "duplicates",
    "features",
    "views",
    "encoding",
    "orientation",
)
COLUMN_OPTIONS = ("id", "group", "text", "ignore", "category", "number", "date")  # each names columns
_CHOICES = {
    "orientation": ("rows", "columns"),
    "blank_labels": ("no", "unknown"),
    "duplicates": ("together", "split"),
}


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `load_dataset`, checked and in one form. None or empty: the user did not say."""

    task: str | None = None
    labels: Labels | None = None
    train_labels: Labels | None = None
    features: tuple[str, ...] = ()
    views: tuple[tuple[str, int], ...] = ()  # the name and the width of each
    test: Path | None = None
    encoding: str | None = None
    orientation: str | None = None
    tag_separator: str | None = None
    min_label_count: int | None = None
    id: str | None = None
    ignore: tuple[str, ...] = ()
    group: str | None = None
    text: tuple[str, ...] = ()
    encoder: str | Path | None = None
    category: tuple[str, ...] = ()
    number: tuple[str, ...] = ()
    date: tuple[str, ...] = ()
    blank_labels: str | None = None
    duplicates: str | None = None
    schema: tuple[Column, ...] | None = None  # a model's columns, when the rows are new ones for it
    all_text: bool = False  # every cell is wanted as it is written, and no row below the header is skipped
    needs_header: bool = False  # the first row is a header, and may not be all numbers

    @classmethod
    def checked(cls, **given: Any) -> "ReadOptions":
        """Check the arguments of `load_dataset`, and bring them into one form."""
        for key in ("ignore", "text", "features", "category", "number", "date"):
            given[key] = parse_names(given.get(key))
        given["views"] = _parse_views(given.get("views"))
        for key, choices in _CHOICES.items():
            if (value := given.get(key)) is not None:
                given[key] = str(value).lower()
                if given[key] not in choices:
                    allowed = " or ".join(map(repr, choices))
                    raise InputError(f"{flag(key)} is {value!r}, but it must be {allowed}.")
        if (task := given.get("task")) not in (None, *KINDS):
            raise InputError(f"The task cannot be {task!r}. {suggestion(str(task), KINDS)}")
        if not isinstance(least := given.get("min_label_count") or 0, int | np.integer) or least < 0:
            raise InputError(f"--min-label-count is {least!r}, but it must be a whole number of rows.")
        for key in ("id", "group", "tag_separator"):
            if (value := given.get(key)) is not None and not (isinstance(value, str) and value):
                what = "the text between two tags" if key == "tag_separator" else "the name of one column"
                raise InputError(f"{flag(key)} is {value!r}, but it must be {what}.")
        if (encoder := given.get("encoder")) is not None and not (
            isinstance(encoder, str | Path) and encoder
        ):
            raise InputError(f"--encoder is {encoder!r}, but it must be a model's name or a folder.")
        return cls(**given)

    @property
    def kind(self) -> type[Dataset] | None:
        """The kind of data that is asked for, if any is."""
        return KINDS.get(self.task or "")

    def names(self, *options: str) -> list[str]:
        """List the columns that these options name."""
        given = (getattr(self, option) for option in options)
        lists = ((names,) if isinstance(names, str) else names for names in given)
        return [name for names in lists if isinstance(names, tuple) for name in names]

    @property
    def expected_columns(self) -> list[str]:
        """Every column that an option or the model names."""
        named = self.names(*COLUMN_OPTIONS, "labels", "train_labels")
        return named + [column.name for column in self.schema or ()]

    def as_written(self, name: str) -> bool:
        """Tell whether a reader must keep this column's cells as text, even if they are numbers."""
        return self.all_text or (bool(self._written) and folded(name) in self._written)

    @cached_property
    def _written(self) -> set[str]:
        names = self.names("id", "group", "text", "ignore", "category", "date")
        names += [column.name for column in self.schema or () if column.type in ("category", "date")]
        for option in () if self.kind is MultiViewData else ("labels", "train_labels"):
            names += tags if len(tags := self.names(option)) == 1 else []
        return set(map(folded, names))

    def refuse(self, names: Iterable[str], source: object, reason: str) -> None:
        """Raise an InputError if one of these options was given."""
        for name in names:
            if getattr(self, name):
                raise InputError(f"{source}: {flag(name)} does not apply, as {reason}.")


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _parse_views(views: Any) -> tuple[tuple[str, int], ...]:
    """Take the views' widths as a list, by name, or as a text such as 64,8 or timbre=64,rhythm=8."""
    if views is None:
        return ()
    if isinstance(views, Mapping):
        pairs = [(str(name), str(width)) for name, width in views.items()]
    else:
        is_list = isinstance(views, Iterable) and not isinstance(views, str)
        items = map(str, views) if is_list else str(views).split(",")
        pairs = [item.rpartition("=")[::2] for item in items]
    named = {name.strip() or f"view{number}": width for number, (name, width) in enumerate(pairs, 1)}
    are_widths = all(re.fullmatch(r"\s*[1-9][0-9]{0,11}\s*", width) for width in named.values())
    if not (are_widths and 0 < len(named) == len(pairs)):
        raise InputError(
            f"--views is {views!r:.60}, but it must give each view's number of columns, in order, as in 64,8 "
            "or, with different names, timbre=64,rhythm=8."
        )
    return tuple((name, int(width)) for name, width in named.items())


def parse_names(names: str | Iterable[object] | None) -> tuple[str, ...]:
    """Take a list of names, or one text with commas between them and quotes around a name with a comma."""
    if not isinstance(names, str):
        return () if names is None else tuple(dict.fromkeys(map(str, names)))
    cells = next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True))
    return tuple(dict.fromkeys(name.strip() for name in cells if name.strip()))

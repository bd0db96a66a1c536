"""What a user can say about how to read their files."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from reliab_cli.datasets.cells import folded
from reliab_cli.utils.errors import InputError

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
    "features",
    "encoding",
    "orientation",
)


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `load_dataset`, checked and in one form. None or empty: the user did not say."""

    task: str | None = None
    labels: Labels | None = None
    train_labels: Labels | None = None
    features: tuple[str, ...] = ()
    test: Path | None = None
    encoding: str | None = None
    orientation: str | None = None
    tag_separator: str | None = None
    min_label_count: int | None = None
    id: str | None = None
    ignore: tuple[str, ...] = ()
    group: str | None = None
    text: tuple[str, ...] = ()
    header: bool | None = None  # whether a sheet has one, where another file's number of rows tells

    @property
    def roles(self) -> dict[str, tuple[str, ...]]:
        """The columns that are neither labels nor plain features, by the option that names them."""
        named = {"--id": self.id, "--group": self.group, "--text": self.text, "--ignore": self.ignore}
        return {
            option: (names,) if isinstance(names, str) else names for option, names in named.items() if names
        }

    @property
    def named_columns(self) -> list[str]:
        """Every column that an option names."""
        labels = [names for names in (self.labels, self.train_labels) if isinstance(names, tuple)]
        return [name for names in (*self.roles.values(), *labels) for name in names]

    def as_written(self, name: str) -> bool:
        """Whether a reader must keep this column's cells as text: it has a role, or may hold tags."""
        return bool(self._written) and folded(name) in self._written

    @cached_property
    def _written(self) -> set[str]:
        labels = () if self.task == "multiview" else (self.labels, self.train_labels)
        single = [names for names in labels if isinstance(names, tuple) and len(names) == 1]
        return {folded(name) for names in (*self.roles.values(), *single) for name in names}

    def refuse(self, names: Iterable[str], source: object, reason: str) -> None:
        """Raise an InputError if one of these options was given."""
        for name in names:
            if getattr(self, name):
                raise InputError(f"{source}: --{name.replace('_', '-')} does not apply, as {reason}.")


def parse_names(names: str | Iterable[object] | None) -> tuple[str, ...]:
    """A list of names, or one text with commas between them and quotes around a name that holds a comma."""
    if not isinstance(names, str):
        return () if names is None else tuple(dict.fromkeys(map(str, names)))
    cells = next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True))
    return tuple(dict.fromkeys(name.strip() for name in cells if name.strip()))

"""What a user can say about how to read their files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from reliab_cli.datasets.cells import folded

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

    @property
    def roles(self) -> dict[str, tuple[str, ...]]:
        """The columns that are neither labels nor plain features, by the option that names them."""
        named = {"--id": self.id, "--group": self.group, "--text": self.text, "--ignore": self.ignore}
        return {
            option: (names,) if isinstance(names, str) else names for option, names in named.items() if names
        }

    def as_written(self, name: str) -> bool:
        """Whether a reader must keep this column's cells as text: it has a role, or may hold tags."""
        return folded(name) in self._written

    @cached_property
    def _written(self) -> set[str]:
        single = [names for names in (self.labels, self.train_labels) if isinstance(names, tuple)]
        groups = [*self.roles.values(), *(names for names in single if len(names) == 1)]
        return {folded(name) for names in groups for name in names}

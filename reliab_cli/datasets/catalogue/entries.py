"""The benchmarks that are known by name."""

import math
import tomllib
from dataclasses import dataclass
from functools import cache

from reliab_cli.datasets.dataset import KINDS, Dataset
from reliab_cli.utils.errors import InputError, suggestion
from reliab_cli.utils.resources import DATA_DIR

DOMAINS = ("audio", "biology", "images", "text", "video", "other")
SIZES = {"small": 1000, "medium": 5000, "large": math.inf}  # each has fewer rows than this
_SHELVES = {"importance": "distribution"}


class NotAvailable(InputError):
    """A benchmark that is not on this machine, and has no public copy or may not be downloaded."""


@dataclass(frozen=True)
class RemoteFile:
    name: str
    sha256: str
    size: int
    url: str


@dataclass(frozen=True)
class Entry:
    """One table of data/catalogue.toml, where the fields are described."""

    name: str
    task: str
    folder: str
    about: str
    creators: str = ""
    cite: tuple[str, ...] = ()
    domain: str = ""
    imbalance: float | None = None
    shape: tuple[int, int, int] | None = None
    files: tuple[RemoteFile, ...] = ()
    converted: tuple[str, ...] = ()
    bundled: tuple[str, ...] = ()
    fingerprints: tuple[str, ...] = ()
    reader: str = ""
    labels: int | None = None
    top_features: int | None = None
    shifted_rows: tuple[int, int] | None = None
    shift: int = 0
    repaired: bool = False
    views: tuple[int, ...] = ()
    view_names: tuple[str, ...] = ()
    rounded: bool = False

    @property
    def kind(self) -> type[Dataset]:
        return KINDS[self.task]

    @property
    def available(self) -> bool:
        """Whether a public copy exists. If not, the user's own copy in the data folder may still serve."""
        return bool(self.files)

    @property
    def size(self) -> str | None:
        """Its class among SIZES, if its rows are known."""
        return self.shape and next(size for size, bound in SIZES.items() if self.shape[0] < bound)

    @property
    def subfolder(self) -> str:
        """Where its files are in a data folder."""
        return f"{_SHELVES.get(self.task, self.task)}/{self.folder}"


@cache
def catalogue() -> dict[str, Entry]:
    """Return every entry by its lower-case name. Within a task, those of the two papers come first."""
    entries: dict[str, Entry] = {}
    for name, table in tomllib.loads((DATA_DIR / "catalogue.toml").read_text(encoding="utf-8")).items():
        fields = {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
        if "files" in fields:
            fields["files"] = tuple(RemoteFile(**file) for file in table["files"])
        inherited = vars(entries[str(fields.pop("like"))]) if "like" in fields else {"folder": name}
        entries[name] = Entry(**{**inherited, "fingerprints": (), **fields, "name": name})
    return entries


def find_entry(name: str) -> Entry | None:
    """Find the entry of that name, in any letter case."""
    return catalogue().get(name.strip().lower())


def require_entry(name: str) -> Entry:
    if (entry := find_entry(name)) is None:
        raise InputError(
            f"{name!r} is not a benchmark of `reliab data list`. {suggestion(name, catalogue())}"
        )
    return entry

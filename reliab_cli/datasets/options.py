"""What a user can say about how to read their files."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

# A file, a count as in MEKA's -C, or names of columns or variables.
Labels: TypeAlias = Path | int | tuple[str, ...]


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

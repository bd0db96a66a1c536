"""Finished tasks: one compressed .npz file each, named after its key, and holding no pickle."""

import io
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, JsonValue

from reliab_cli.datasets.writing import PARTIAL_SUFFIX, write_bytes
from reliab_cli.experiment.store.results import Environment

FORMAT = 1


class Facts(BaseModel):
    """How a task went. `results.TaskRecord` explains the fields."""

    format: int = FORMAT
    key: str
    wall: float
    cpu: float
    peak_mb: int
    environment: Environment
    chosen: dict[str, JsonValue]


@dataclass(frozen=True)
class Entry:
    arrays: dict[str, NDArray[Any]]
    facts: Facts

    def pack(self) -> bytes:
        buffer = io.BytesIO()
        facts = np.frombuffer(self.facts.model_dump_json().encode(), dtype=np.uint8)
        members: dict[str, Any] = {"facts": facts, **self.arrays}
        np.savez_compressed(buffer, **members)
        return buffer.getvalue()


@dataclass(frozen=True)
class Cache:
    folder: Path

    def path(self, key: str) -> Path:
        # With the format in the name, versions of reliab that share a folder never meet each other's entries.
        return self.folder / f"{key}.v{FORMAT}.npz"

    def load(self, key: str) -> Entry | None:
        """The entry, or None if it is absent, cut off or fails its checksums."""
        try:
            with self.path(key).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                arrays = dict(stored)
            facts = Facts.model_validate_json(arrays.pop("facts").tobytes())
        except (OSError, EOFError, ValueError, KeyError, RuntimeError, BadZipFile, zlib.error):
            return None
        return Entry(arrays, facts) if facts.key == key else None

    def store(self, key: str, packed: bytes) -> None:
        write_bytes(packed, self.path(key))

    def sweep(self) -> None:
        """Remove what a killed run left half written. Only the holder of the folder's lock may call this."""
        for partial in self.folder.glob(f".*{PARTIAL_SUFFIX}"):
            partial.unlink(missing_ok=True)

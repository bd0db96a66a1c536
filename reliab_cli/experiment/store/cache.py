"""Finished tasks: one compressed .npz file each, named after its key, and holding no pickle."""

import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, JsonValue

from reliab_cli.experiment.store.records import Environment
from reliab_cli.tasks.base import Task
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import PARTIAL_SUFFIX, write_bytes

FORMAT = 1


class Facts(BaseModel):
    """How a task went. `records.TaskRecord` explains the fields."""

    format: int = FORMAT
    key: str
    wall: float
    cpu: float
    peak_mb: int
    environment: Environment
    chosen: dict[str, JsonValue]
    late_code: dict[str, str] = {}  # the user's files that were imported only by the fit, and their versions


@dataclass(frozen=True)
class CacheEntry:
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

    def has(self, task: Task) -> bool:
        """Whether there is a sound entry that rests on no file which has been edited since."""
        entry = self.load(task.key)
        return entry is not None and task.recipe.code.still_has(entry.facts.late_code)

    def load(self, key: str) -> CacheEntry | None:
        """The entry, or None if it is absent, cut off or fails its checksums."""
        try:
            with self.path(key).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                arrays = dict(stored)
            facts = Facts.model_validate_json(arrays.pop("facts").tobytes())
        except (OSError, EOFError, ValueError, KeyError, RuntimeError, BadZipFile, zlib.error):
            return None
        return CacheEntry(arrays, facts) if facts.key == key else None

    def store(self, key: str, packed: bytes) -> None:
        write_bytes(packed, self.path(key))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the results folder. The system lets go of it when this process ends, however it ends."""
        from filelock import FileLock, Timeout

        results = self.folder.parent
        with ExitStack() as stack:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.folder / ".lock", blocking=False))
            except Timeout as error:
                raise InputError(
                    f"Another run is writing to {results}. Wait for it to end, or give another --out."
                ) from error
            except OSError as error:
                raise InputError(
                    f"Cannot write to {results}: {error.strerror}. Give another --out."
                ) from error
            self._sweep()
            stack.callback(self._sweep)
            yield

    def _sweep(self) -> None:
        """Remove what a run left half written."""
        for partial in self.folder.glob(f".*{PARTIAL_SUFFIX}"):
            partial.unlink(missing_ok=True)

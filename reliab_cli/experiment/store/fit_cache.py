"""Finished fits: one compressed .npz file each, named after its key, and holding no pickle."""

import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, JsonValue

from reliab_cli.experiment.store.records import Environment
from reliab_cli.methods.dependencies import Dependencies
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import PARTIAL_SUFFIX, write_bytes

FORMAT = 2
SHORT_KEY = 12  # characters of a key that run.json keeps


class FitFacts(BaseModel):
    """The record of one fit. `records.FitRecord` explains the fields."""

    format: int = FORMAT
    key: str
    wall: float
    cpu: float
    peak_mb: int
    environment: Environment
    chosen: dict[str, JsonValue]
    dependencies: Dependencies


@dataclass(frozen=True)
class CacheEntry:
    arrays: dict[str, NDArray[Any]]
    facts: FitFacts

    def pack(self) -> bytes:
        buffer = io.BytesIO()
        facts = np.frombuffer(self.facts.model_dump_json().encode(), dtype=np.uint8)
        members: dict[str, Any] = {"facts": facts, **self.arrays}
        np.savez_compressed(buffer, **members)
        return buffer.getvalue()


@dataclass(frozen=True)
class Cache:
    folder: Path
    config_folder: Path = Path()  # where the paths of the entries' dependencies start
    _checked: dict[str, bool] = field(default_factory=dict)

    def path(self, key: str) -> Path:
        # With the format in the name, versions of reliab that share a folder never meet each other's entries.
        return self.folder / f"{key}.v{FORMAT}.npz"

    def has(self, key: str) -> bool:
        """Return whether there is a sound entry whose files and libraries are unchanged."""
        entry = self.load(key)
        return entry is not None and self.is_current(entry.facts.dependencies)

    def is_current(self, used: Dependencies) -> bool:
        if (text := repr(used)) not in self._checked:  # most fits of a method have used the same
            self._checked[text] = not used.changed(self.config_folder)
        return self._checked[text]

    def find(self, start: str) -> CacheEntry | None:
        """Return the entry whose key starts so, as run.json gives it."""
        return self.load(self._keys.get(start, ""))

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {path.name[:SHORT_KEY]: path.name.partition(".")[0] for path in self.folder.glob("*.npz")}

    def load(self, key: str) -> CacheEntry | None:
        """Return the entry, or None if it is absent, truncated or fails its checksums."""
        try:
            with self.path(key).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                arrays = dict(stored)
            facts = FitFacts.model_validate_json(arrays.pop("facts").tobytes())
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
            self._remove_partial_files()
            stack.callback(self._remove_partial_files)
            yield

    def _remove_partial_files(self) -> None:
        """Remove what a run left half written."""
        for partial in self.folder.glob(f".*{PARTIAL_SUFFIX}"):
            partial.unlink(missing_ok=True)

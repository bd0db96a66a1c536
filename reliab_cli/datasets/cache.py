"""Parsed data sets kept on disk, as plain arrays, so that a large one opens at once the next time."""

import hashlib
import json
import os
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.dataset import KINDS, Column, Dataset, MultiLabelData
from reliab_cli.datasets.files import sha256, user_path
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import atomic_path

SMALLEST_CACHED = 100_000  # bytes of input; less is parsed as fast as it is looked up
_SLOW_SECONDS_PER_BYTE = 6e-8  # several times what pandas takes for regular CSV
_SPARSE_PARTS = ("data", "indices", "indptr", "shape")


def cache_folder() -> Path:
    if folder := os.environ.get("RELIAB_CACHE"):
        return user_path(folder)
    from platformdirs import user_cache_path

    return user_cache_path("reliab", appauthor=False)


def cached(
    paths: Sequence[Path], options: object, parse: Callable[[], Dataset], *, always: bool = True
) -> Dataset:
    """Return what `parse` makes of these files and options, from the cache if it is there.

    An entry is named after the paths and options, so a file that is edited replaces its own entry. It counts
    only while the files' content, the limits and the readers' code are unchanged; that is also its version.

    always: also keep what was parsed about as fast as it could be looked up.
    """
    sizes = [path.stat().st_size if path.is_file() else 0 for path in paths]
    if not all(sizes) or sum(sizes) < SMALLEST_CACHED or max(sizes) > limits.BYTES.value:
        return parse()
    key = hashlib.sha256(ascii(([str(path.absolute()) for path in paths], options)).encode()).hexdigest()
    entry = cache_folder() / "parsed" / f"{key[:32]}.npz"

    @cache
    def stamp() -> list[object]:
        return [_code_version(), [sha256(path) for path in paths], [limit.value for limit in limits.ALL]]

    def changes() -> list[tuple[int, int]]:
        return [(status.st_size, status.st_ctime_ns) for status in map(Path.stat, paths)]

    before = changes()
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, NotImplementedError):
        if entry.exists() and (data := _read(entry, stamp())) is not None:
            with suppress(OSError):
                entry.touch()  # as recently used
            return data
    start = process_time()
    data = parse()
    if always or process_time() - start > _SLOW_SECONDS_PER_BYTE * sum(sizes):
        with suppress(InputError, OSError):  # a full or read-only cache only costs time
            if stamp() and changes() == before:  # or the hashes may not be of what was parsed
                _write(entry, stamp(), data)
                _prune(entry.parent)
    return data


@cache
def _code_version() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _write(entry: Path, stamp: object, data: Dataset) -> None:
    plain: dict[str, Any] = {field.name: getattr(data, field.name) for field in fields(data)}
    arrays = {name: plain.pop(name) for name in list(plain) if isinstance(plain[name], np.ndarray)}
    for name in [name for name, value in plain.items() if sparse.issparse(value)]:
        matrix = plain.pop(name)
        arrays |= {f"{name}.{part}": np.asarray(getattr(matrix, part)) for part in _SPARSE_PARTS}
    if isinstance(data, MultiLabelData):
        plain["columns"] = [column.as_record() for column in data.columns]
    record = json.dumps({"stamp": stamp, "task": data.task, "fields": plain})
    with atomic_path(entry) as partial, partial.open("wb") as file:
        np.savez(file, record=np.frombuffer(record.encode(), dtype=np.uint8), **arrays)


def _prune(folder: Path) -> None:
    """Remove the entries that were used longest ago, until the others are within the limit."""
    entries = [(entry.stat(), entry) for entry in folder.glob("[0-9a-f]" * 32 + ".npz")]
    room = limits.CACHE_BYTES.value
    for status, entry in sorted(entries, key=lambda each: -each[0].st_mtime_ns):
        if status.st_size > room:
            entry.unlink(missing_ok=True)
        else:
            room -= status.st_size


def _read(entry: Path, stamp: object) -> Dataset | None:
    with entry.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        record = json.loads(stored["record"].tobytes())
        if record["stamp"] != stamp:
            return None
        found = {name: stored[name] for name in stored.files if name != "record"}
    for name in [name.removesuffix(".shape") for name in found if name.endswith(".shape")]:
        *parts, shape = (found.pop(f"{name}.{part}") for part in _SPARSE_PARTS)
        found[name] = sparse.csr_array(tuple(parts), shape=tuple(shape.tolist()))
    found |= {name: _tuples(value) for name, value in record["fields"].items()}
    if "columns" in found:
        found["columns"] = tuple(map(Column.from_record, found["columns"]))
    return KINDS[record["task"]](**found)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value

"""Writing files that are never left half done, and in which users' names stay plain text."""

from __future__ import annotations

import csv
import functools
import hashlib
import os
import platform
import re
import shutil
import stat
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from reliab_cli.utils.errors import InputError

if sys.platform != "win32":
    import fcntl
if TYPE_CHECKING:
    import pandas as pd

PARTIAL_SUFFIX = ".partial"

_HOST = hashlib.sha256(platform.node().encode(errors="replace")).hexdigest()[:8]
_PARTIAL_NAME = re.compile(r"\.(?:reliab-(?P<host>[0-9a-f]{8})-)?[0-9a-f]{12}\.partial")
_ABANDONED_AFTER = 24 * 3600  # seconds without a write
# The apostrophe is in the list so that taking one off again is never ambiguous.
_FORMULA_START = re.compile(r"\s*[=+\-@]|['\t\r]")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)$")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield an empty temporary file that replaces `path`, with its permissions, if the block succeeds.

    Missing folders are created. A link is replaced, not followed: for a path that the user named,
    see `output_files.output_path`.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_once(path.parent.absolute())
        replaces_file = path.is_file() and not path.is_symlink()
        with _partial_file(path.parent, 0o600 if replaces_file else 0o666) as partial:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            if replaces_file:
                _copy_permissions(path, partial)
            partial.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was overwritten; "
            "make room or choose another place, and run the command again."
        ) from error


def remove_abandoned(folder: Path) -> None:
    """Remove the temporary files that this user's killed processes left in `folder`.

    A writer holds a lock, which ends with its process. Where a lock may not show (a file from another
    machine or an earlier release, or Windows), the file must also have been untouched for a day.
    """
    with suppress(OSError):
        for path in folder.glob(f".*{PARTIAL_SUFFIX}"):
            with suppress(OSError):
                _remove_if_abandoned(path)


# Listing a cache folder before each of its thousands of files would take quadratic time.
_remove_abandoned_once = functools.lru_cache(256)(remove_abandoned)


def _remove_if_abandoned(path: Path) -> None:
    name, found = _PARTIAL_NAME.fullmatch(path.name), path.lstat()
    if not name or not stat.S_ISREG(found.st_mode):
        return
    is_old = time.time() - found.st_mtime > _ABANDONED_AFTER
    if sys.platform == "win32":
        if is_old:
            path.unlink()
    elif found.st_uid == os.geteuid() and (is_old or name["host"] == _HOST):
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)  # raises while its writer lives
            path.unlink()


@contextmanager
def _partial_file(folder: Path, mode: int) -> Iterator[Path]:
    """Create a temporary file, keep it locked during the block, and remove it afterwards."""
    while True:
        path = folder / f".reliab-{_HOST}-{uuid.uuid4().hex[:12]}{PARTIAL_SUFFIX}"
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            try:
                if sys.platform == "win32":
                    file.close()  # Windows does not rename an open file
                else:
                    with suppress(OSError):  # a file system without locks; nobody removes the file there
                        fcntl.flock(file, fcntl.LOCK_EX)
                if path.exists():  # else another process removed it just before it was locked
                    yield path
                    return
            finally:
                with suppress(OSError):
                    path.unlink()


def _copy_permissions(source: Path, target: Path) -> None:
    """Give `target` the owner, group, mode and access list of `source`, as far as that is allowed."""
    with suppress(OSError):  # the source is gone, or the file system has no permissions
        old = source.stat()
        if sys.platform != "win32":
            for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
                with suppress(OSError):
                    os.chown(target, owner, group)
        shutil.copystat(source, target)
        os.utime(target)
        if target.stat().st_gid != old.st_gid:  # another group must not inherit the old one's rights
            target.chmod(stat.S_IMODE(old.st_mode) & (~0o070 | (old.st_mode & 0o007) << 3))


def write_bytes(content: bytes, path: Path) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content)


def write_text(text: str, path: Path) -> None:
    write_bytes(text.encode("utf-8"), path)


def as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell


def from_text(cell: str) -> str:
    """Take off the apostrophe that `as_text` put on."""
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell[1:]) else cell


def write_csv(frame: pd.DataFrame, path: Path, *, float_format: str | None = None) -> None:
    write_text(csv_text(frame, float_format=float_format), path)


def csv_text(
    frame: pd.DataFrame, *, float_format: str | None = None, with_header: bool = True, separator: str = ","
) -> str:
    """Format `frame` without its index, with every text cell and heading safe to open in a spreadsheet."""
    import pandas as pd

    def cells(column: pd.Series) -> pd.Series:
        if column.dtype == "float64" and float_format is None:
            return column.astype(object)  # Python writes the same digits as NumPy, and faster
        return column if pd.api.types.is_numeric_dtype(column) else column.map(as_text)

    safe = frame.apply(cells)
    header = [str(as_text(name)) for name in frame.columns] if with_header else False
    render = functools.partial(
        safe.to_csv, sep=separator, index=False, header=header, float_format=float_format, lineterminator="\n"
    )
    text = render()
    # The csv module leaves a lone carriage return unquoted, and readers would start a row there.
    return str(render(quoting=csv.QUOTE_ALL) if "\r" in text else text)


def read_csv(path: Path, text_columns: Iterable[str] = ()) -> pd.DataFrame:
    """Read back what `write_csv` wrote. `text_columns` stay text even where they look like numbers."""
    import pandas as pd

    try:
        frame = pd.read_csv(path, dtype=str, na_filter=False).rename(columns=from_text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not a table that reliab wrote: {error}") from error
    text = set(text_columns)
    return pd.DataFrame({name: _typed(cells, name in text) for name, cells in frame.items()})


def _typed(cells: pd.Series, is_text: bool) -> pd.Series:
    # Python's own conversion is exact to the last digit, which the parser of pandas 2 is not.
    for number_type in () if is_text else (int, float):
        with suppress(ValueError):
            return cells.map(lambda cell, parse=number_type: parse(cell or "nan"))
    return cells.map(from_text)


def safe_filename(name: str) -> str:
    """Make a file name that is one path component, is safe in LaTeX, and differs for different names.

    Plain lower-case names stay as they are. Others get a hash, also for file systems that ignore case.
    """
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    if plain and plain == name and not _WINDOWS_DEVICE.match(plain):
        return plain
    return f"{plain or 'name'}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"

"""Writing files that are never left half done, and in which users' names stay plain text."""

import csv
import functools
import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from reliab_cli.utils.errors import InputError

PARTIAL_SUFFIX = ".partial"

# The apostrophe is in the list so that taking one off again is never ambiguous.
_FORMULA_START = re.compile(r"\s*[=+\-@]|['\t\r]")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)$")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A temporary path that replaces `path` if the block succeeds. Missing folders are created."""
    partial = path.parent / f".{uuid.uuid4().hex[:12]}{PARTIAL_SUFFIX}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was overwritten; "
            "make room or choose another place, and run the command again."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(content: bytes, path: Path) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content)


def write_text(text: str, path: Path) -> None:
    write_bytes(text.encode("utf-8"), path)


def as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell[1:]) else cell


def write_csv(frame: pd.DataFrame, path: Path, *, float_format: str | None = None) -> None:
    write_text(csv_text(frame, float_format=float_format), path)


def write_csv_blocks(frames: Iterable[pd.DataFrame], path: Path) -> int:
    """Write frames one below the other, holding one at a time. Returns the number of rows."""
    n_rows = 0
    with atomic_path(path) as partial, partial.open("wb") as file:
        for frame in frames:
            file.write(csv_text(frame, with_header=not file.tell()).encode("utf-8"))
            n_rows += len(frame)
    return n_rows


def csv_text(frame: pd.DataFrame, *, float_format: str | None = None, with_header: bool = True) -> str:
    """`frame` without its index, with every text cell and heading safe to open in a spreadsheet."""
    safe = frame.apply(
        lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(as_text)
    )
    header = [str(as_text(name)) for name in frame.columns] if with_header else False
    render = functools.partial(
        safe.to_csv, index=False, header=header, float_format=float_format, lineterminator="\n"
    )
    text = render()
    # The csv module leaves a lone carriage return unquoted, and readers would start a row there.
    return str(render(quoting=csv.QUOTE_ALL) if "\r" in text else text)


def read_csv(path: Path, text_columns: Iterable[str] = ()) -> pd.DataFrame:
    """Read back what `write_csv` wrote. `text_columns` stay text even where they look like numbers."""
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
    """A file name for `name` that is one path component, safe in LaTeX, and differs for different names.

    Plain lower-case names stay as they are. Others get a hash, also for file systems that ignore case.
    """
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    if plain and plain == name and not _WINDOWS_DEVICE.match(plain):
        return plain
    return f"{plain or 'name'}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"

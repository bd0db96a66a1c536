"""Writing to a path that the user named: through links, pipes and devices, and never over a foreign file."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import atomic_path, remove_abandoned

STANDARD_OUTPUT = Path("-")
PACKED_SUFFIXES = (".gz", ".bz2", ".xz")
# Suffixes that promise a format. A file that we write under one of them must have that format.
FORMAT_SUFFIXES = frozenset(
    suffix
    for suffixes in (
        ".csv .tsv .tab .json .jsonl .ndjson .parquet .pq .feather .arrow .xlsx .xlsm .xlsb .xls .ods",
        ".arff .xml .mat .npy .npz .rda .rdata .rds .svm .libsvm .sqlite",
        ".py .ipynb .toml .yaml .yml .md .tex .html .docx .pdf .svg .png .jpg",
    )
    for suffix in suffixes.split()
)

_MOST_LINKS = 40  # Linux follows no more


def format_suffixes(path: Path) -> tuple[str, str]:
    """Return the suffixes of the format and of the packing: (".csv", ".gz"), or (".csv", "").

    A link without a suffix has those of its target.
    """
    if not path.suffix and not is_stream(path):
        path = Path(os.path.realpath(path))
    suffix = path.suffix.lower()
    return (Path(path.stem).suffix.lower(), suffix) if suffix in PACKED_SUFFIXES else (suffix, "")


def is_stream(path: Path) -> bool:
    """Tell whether `path` is a pipe, a device or an open descriptor, which is written to and not replaced."""
    if _descriptor(path) is not None:
        return True
    return os.path.exists(path) and not (path.is_file() or path.is_dir())  # noqa: PTH110 - it never raises


def is_standard_output(path: Path) -> bool:
    return _descriptor(path) == 1


def check_writable(path: Path) -> None:
    """Refuse a path at which no file can be written."""
    if is_stream(path):
        return
    target = Path(os.path.realpath(path))
    if target.is_symlink():
        raise InputError(f"Cannot write {path}: its links form a loop. Choose another place.")
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    nearest = next(folder for folder in target.parents if os.access(folder, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Cannot write {path}: {nearest} takes no such file. Choose another place.")


def check_replaceable(path: Path, what: str, is_earlier_output: Callable[[Path], bool]) -> None:
    """Refuse an existing file, unless it is empty or an earlier output. `what` names that kind of output."""
    if is_stream(path) or not path.is_file() or not path.stat().st_size:
        return
    try:
        replaceable = is_earlier_output(path)
    except Exception:  # a foreign file can make a parser raise anything
        replaceable = False
    if not replaceable:
        raise InputError(
            f"{path} exists, and is not {what} as reliab writes it. "
            "Choose another name, or replace the file with --force."
        )


def check_model_path(path: Path, *, force: bool = False) -> None:
    """Refuse to store a model under the suffix of another format or, unless forced, over another file."""
    suffix, packing = format_suffixes(path)
    if suffix in FORMAT_SUFFIXES:
        name = path.name.removesuffix(path.name[-len(suffix + packing) :]) if path.suffix else path.name
        raise InputError(
            f"Cannot write {path}: a model is not a {suffix} file. Name it {name}.reliab, for example."
        )
    check_writable(path)
    if not force:
        check_replaceable(path, "a model", _is_model)


@contextmanager
def model_path(path: Path, *, force: bool = False) -> Iterator[Path]:
    """Check `path` with `check_model_path`, then yield its `output_path`."""
    check_model_path(path, force=force)
    with output_path(path) as partial:
        yield partial


@contextmanager
def output_path(path: Path) -> Iterator[Path]:
    """Yield a temporary file, whose content goes to `path` if the block succeeds."""
    if is_stream(path):
        with open_output(path) as stream, tempfile.TemporaryDirectory(prefix="reliab-") as folder:
            yield (whole := Path(folder, "output"))
            with whole.open("rb") as file:
                shutil.copyfileobj(file, stream)
    else:
        target = Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114
        remove_abandoned(target.parent)
        with atomic_path(target) as partial:
            yield partial


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """Open `path` for writing. A stream gets the bytes at once; a file, only if the block succeeds."""
    if not is_stream(path):
        with output_path(path) as partial, partial.open("wb") as file:
            yield file
        return
    try:
        with _open_stream(path) as stream:
            yield stream
            stream.flush()
    except BrokenPipeError:
        raise  # the reader, such as `head`, has had enough: click ends the command quietly
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


def _open_stream(path: Path) -> AbstractContextManager[BinaryIO]:
    descriptor = _descriptor(path)
    if descriptor is None:
        return path.open("wb")
    # Opening /dev/stdout anew would empty a file that the shell appends to.
    return nullcontext(sys.stdout.buffer) if descriptor == 1 else os.fdopen(os.dup(descriptor), "wb")


def _descriptor(path: Path) -> int | None:
    """Return the number of the open file that `path` stands for, as /dev/stdout stands for 1."""
    if path == STANDARD_OUTPUT:
        return 1
    descriptors = os.path.realpath("/dev/fd")
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == descriptors:
            return int(path.name)
        if not os.path.islink(path):  # noqa: PTH114 - unlike Path's, it does not raise for an impossible name
            break
        path = path.parent / path.readlink()
    return None


def _is_model(path: Path) -> bool:
    """Tell whether the file is a zip archive that starts with a model's record, even if truncated."""
    with path.open("rb") as file:
        start = file.read(256)
    return start.startswith(b"PK") and start[30:].startswith(b"model.json") and b'"reliab model"' in start

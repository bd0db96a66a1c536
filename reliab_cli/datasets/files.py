"""Opening input files: unpacking, the size limits, and telling a data file from what took its place."""

import bz2
import codecs
import gzip
import hashlib
import io
import lzma
import os
import re
import shlex
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import numpy as np

from reliab_cli.datasets import limits
from reliab_cli.utils.errors import InputError

UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
BLOCK = 1 << 20
LINE_CHARACTERS_PER_COLUMN = 32
OBJECT_BYTES = 200  # what a parser spends on an object, however little it holds; counted against the limit

_PIECE = 1 << 16  # what is decoded or compared at once, so that its copies stay in the processor's cache
_PART = re.compile(r"[-_.](train|test)$", re.IGNORECASE)
_WEB_PAGE = "an HTML web page, not data. Download the raw file that the page links to"
_WORKBOOK = "a zip archive or a workbook. Unpack it, name it .xlsx if it is one, or save the sheet as CSV"
_IMPOSTORS = {
    b"<!doctype html": _WEB_PAGE,
    b"<html": _WEB_PAGE,
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull` in its repository",
    b"pk\x03\x04": _WORKBOOK,
    b"\xd0\xcf\x11\xe0": "an old or locked workbook. Save the sheet as .xlsx without a password, or as CSV",
    b"\x1f\x8b\x08": "packed with gzip. Add .gz to its name",
    b"bzh91ay": "packed with bzip2. Add .bz2 to its name",
    b"\xfd7zxz": "packed with xz. Add .xz to its name",
}


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expand ~. Path's own method would raise for a file such as ~draft.csv."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def unpacked_name(path: Path) -> Path:
    """Return x.arff for x.arff.gz."""
    return path.with_suffix("") if path.suffix.lower() in UNPACKERS else path


def format_of(path: Path) -> str:
    return unpacked_name(path).suffix.lower()


def set_name(path: Path) -> str:
    """Return x for x.arff.gz and for x-train.arff."""
    stem = unpacked_name(path).stem
    return _PART.sub("", stem) or stem


def impostor(start: bytes) -> str | None:
    """Say what a file that begins like this is, with the remedy, if it is a known stand-in for data."""
    start = start.removeprefix(codecs.BOM_UTF8).lstrip().lower()
    return next((what for mark, what in _IMPOSTORS.items() if start.startswith(mark)), None)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the faults of disks and unpackers into messages."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file. Check the path.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"Cannot read {path}: {reason}.") from error
        raise InputError(f"{path} is damaged or cut off ({error}). Get the file again.") from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit into the memory that is free.") from error


def sha256(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def open_unpacked(path: Path) -> BinaryIO:
    return UNPACKERS.get(path.suffix.lower(), open)(path, "rb")


def check_file(path: Path, *, streamed: bool = False) -> int:
    """Refuse an empty file, an impostor or one that unpacks past the limit. Returns its number of lines.

    This pass keeps nothing, so a compressed bomb costs no memory and meets no slow parser.
    streamed: the file will never be held whole. Unless it is packed it may have any size, and is not counted.
    """
    unlimited = streamed and path.suffix.lower() not in UNPACKERS
    with reading(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a pipe, not a file. Give the path of a file.")
        if not unlimited:
            limits.BYTES.check(path.stat().st_size, path)
        with path.open("rb") as file:
            what = impostor(file.read(1024))
        if what and not (path.suffix.lower() in UNPACKERS and what.startswith("packed")):
            raise InputError(f"{path} is {what}.")
        size = line_feeds = returns = 0
        with open_unpacked(path) as file:
            while block := file.read(_PIECE):
                if not size and (what := impostor(block[:1024])):
                    raise InputError(f"{path} holds {what}.")
                if unlimited:
                    return 0
                size += len(block)
                limits.BYTES.check(size, path)
                line_feeds += _count_bytes(block, "\n")
                returns += _count_bytes(block, "\r") if b"\r" in block else 0
    if not size:
        raise InputError(f"{path} is empty. Save or download it again.")
    return max(line_feeds, returns)


def check_unpacked(file: BinaryIO, path: Path, own_marks: tuple[bytes, ...] = ()) -> None:
    """Refuse an empty stream, an impostor or one past the limit. Nothing is kept, and it is rewound."""
    start = file.read(1024)
    if not start:
        raise InputError(f"{path} is empty. Save or download it again.")
    if not start.startswith(own_marks) and (what := impostor(start)):
        raise InputError(f"{path} is {what}.")
    size = len(start)
    limits.BYTES.check(size, path)
    while block := file.read(BLOCK):
        size += len(block)
        limits.BYTES.check(size, path)
    file.seek(0)


def open_seekable(path: Path, own_marks: tuple[bytes, ...] = ()) -> BinaryIO:
    """Open a file for a reader that jumps about. A packed one is unpacked into memory."""
    with open_unpacked(path) as file:
        check_unpacked(file, path, own_marks)
        return io.BytesIO(file.read()) if path.suffix.lower() in UNPACKERS else path.open("rb")


@contextmanager
def open_binary(path: Path, signature: bytes, kind: str) -> Iterator[BinaryIO]:
    """Open a file of a `kind` that starts with `signature`, unpacked and within the limit on bytes."""
    with reading(path):
        if not path.is_file():
            check_file(path)
        with open_seekable(path, (signature,)) as file:
            if file.read(len(signature)) != signature:
                raise InputError(f"{path} is not {kind}. If it is a table of text, name it .csv.")
            file.seek(0)
            yield file


class TextFile:
    """Whole lines of a text, one by one or many at once. The limit on columns bounds their length."""

    def __init__(self, text: io.TextIOWrapper, path: Path) -> None:
        self._text, self._path, self._returned = text, path, ""
        self._longest = max(BLOCK, LINE_CHARACTERS_PER_COLUMN * limits.COLUMNS.value)

    def __iter__(self) -> Iterator[str]:
        returned, self._returned = self._returned, ""
        yield from io.StringIO(returned)
        while line := self._text.readline(self._longest):
            if len(line) == self._longest or "\0" in line:
                self._refuse(line)
            yield line

    def take(self, size: int) -> bytes:
        """Return the next lines, of about `size` characters, in UTF-8; nothing at the end."""
        taken = io.BytesIO()
        taken.write(self._returned.encode())
        self._returned = ""
        while taken.tell() < size and (piece := self._text.read(min(size, _PIECE))):
            if "\0" in piece:
                self._refuse(piece)
            taken.write(piece.encode())
        taken.write(next(iter(self), "").encode())
        return taken.getvalue()

    def put_back(self, lines: str) -> None:
        self._returned = lines

    def _refuse(self, text: str) -> NoReturn:
        if "\0" in text:
            raise UnicodeError("a zero byte")
        raise InputError(
            f"{self._path} has a line of over {self._longest:,} characters, which is past the limit. If it "
            f"really has that many columns, set the environment variable {limits.COLUMNS.variable} higher."
        )


@contextmanager
def open_text(path: Path, encoding: str | None, *, streamed: bool = False) -> Iterator[tuple[TextFile, int]]:
    """Open a text file, and count its lines. `check_file` explains `streamed`."""
    n_lines = check_file(path, streamed=streamed)
    limits.ROWS.check(n_lines, path)
    with reading(path), open_unpacked(path) as binary:
        try:
            codec = "utf-8-sig" if codecs.lookup(encoding or "utf-8").name == "utf-8" else encoding
            text = io.TextIOWrapper(binary, encoding=codec)
        except LookupError as error:
            raise InputError(
                f"--encoding {encoding!r} is not a text encoding. Try utf-8, cp1252 or utf-16."
            ) from error
        try:
            yield TextFile(text, path), n_lines
        except UnicodeError as error:
            raise InputError(
                f"{path} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding "
                "(`encoding` in a config), such as cp1252 or utf-16, or save it as UTF-8."
            ) from error


@contextmanager
def open_lines(
    path: Path, encoding: str | None, *, streamed: bool = False
) -> Iterator[tuple[Iterator[str], int]]:
    """Open a text file for a reader that goes line by line."""
    with open_text(path, encoding, streamed=streamed) as (text, n_lines):
        yield iter(text), n_lines


def _count_bytes(block: bytes, character: str) -> int:
    """Count a character, several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, dtype=np.uint8) == ord(character)))


def shown(text: str) -> str:
    """Quote a user's text, and shorten it for a one-line message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def typed(name: str) -> str:
    """Write a column's name as it is typed after an option."""
    name = f'"{name}"' if "," in name else name
    return shlex.quote(name) if name.isprintable() and len(name) <= 60 else "NAME"


def listed(names: list[str] | tuple[str, ...], most: int = 8) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + rest

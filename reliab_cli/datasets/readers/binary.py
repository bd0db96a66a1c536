"""Opening a binary data file, packed or not, within the limit on bytes."""

import io
from pathlib import Path
from typing import BinaryIO

from reliab_cli.datasets import limits
from reliab_cli.datasets.files import BLOCK, UNPACKERS, impostor, open_unpacked
from reliab_cli.utils.errors import InputError

# What a parser spends on an object, however little it holds. Counted against the limit on bytes.
OBJECT_BYTES = 200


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
    """For a reader that jumps about, so a packed file is unpacked into memory."""
    with open_unpacked(path) as file:
        check_unpacked(file, path, own_marks)
        return io.BytesIO(file.read()) if path.suffix.lower() in UNPACKERS else path.open("rb")

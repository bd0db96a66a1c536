"""Opening the sheets that are binary files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from reliab_cli.datasets.files import check_file, reading
from reliab_cli.datasets.readers.binary import open_seekable
from reliab_cli.utils.errors import InputError


@contextmanager
def open_binary(path: Path, signature: bytes, kind: str) -> Iterator[BinaryIO]:
    """A file of a `kind` that starts with `signature`, unpacked and within the limit on bytes."""
    with reading(path):
        if not path.is_file():
            check_file(path)
        with open_seekable(path, (signature,)) as file:
            if file.read(len(signature)) != signature:
                raise InputError(f"{path} is not {kind}. If it is a table of text, name it .csv.")
            file.seek(0)
            yield file

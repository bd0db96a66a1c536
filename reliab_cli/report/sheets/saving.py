"""Saving diagrams into a folder that is the user's, where nothing of theirs may be lost.

A file carries a comment with the hash of the rest of it. So it shows by itself that we wrote it and that
nobody has changed it since, and the folder needs no record.
"""

import hashlib
import os
import re
from itertools import count
from pathlib import Path

from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import write_bytes

# By suffix: the comment, and the last word of a file, before which it moves no offset.
_SEALS = {".pdf": (b"%% reliab %s\n", b"startxref"), ".svg": (b"<!-- reliab %s -->\n", b"</svg>")}


def save_diagram(content: bytes, path: Path) -> Path | None:
    """Write a PDF or SVG file. Another's file in its place is moved first; returns where to."""
    moved = None
    try:
        if path.is_symlink() or (path.is_file() and not _is_ours(path, content)):
            places = (
                path.parent / "earlier" / f"{path.stem}{f'-{n}' * (n > 1)}{path.suffix}" for n in count(1)
            )
            moved = next(place for place in places if not os.path.lexists(place))
            moved.parent.mkdir(exist_ok=True)
            path.rename(moved)
    except OSError as error:
        raise InputError(
            f"{path} is not reliab's, and cannot be moved aside: {error.strerror}. "
            "Choose another folder with -o."
        ) from error
    write_bytes(_sealed(content, path.suffix), path)
    return moved


def _sealed(content: bytes, suffix: str) -> bytes:
    comment, last_word = _SEALS[suffix]
    at = max(content.rfind(last_word), 0)
    return content[:at] + comment % hashlib.sha256(content).hexdigest()[:16].encode() + content[at:]


def _is_ours(path: Path, new_content: bytes) -> bool:
    found = path.read_bytes()
    unsealed = re.sub(_SEALS[path.suffix][0] % b"[0-9a-f]{16}", b"", found)
    return found in (new_content, _sealed(unsealed, path.suffix))

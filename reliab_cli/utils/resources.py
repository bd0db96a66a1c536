"""Where the shipped data and configs are (inside an installed package, beside it in a checkout), and a
place to keep caches when there is no home."""

import os
import stat
import tempfile
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

DATA_DIR = _ROOT / "data"
CONFIG_DIR = _ROOT / "configs"


def private_temp_folder(purpose: str) -> Path | None:
    """Return a folder that lasts between runs and that only this user can write, since caches hold code."""
    user = os.getuid() if hasattr(os, "getuid") else None  # Windows gives each user a temporary folder
    try:
        folder = Path(tempfile.gettempdir(), f"reliab-{purpose}-{user}")
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
    except OSError:
        return None
    is_private = user is None or (found.st_uid == user and not found.st_mode & 0o022)
    return folder if stat.S_ISDIR(found.st_mode) and is_private else None

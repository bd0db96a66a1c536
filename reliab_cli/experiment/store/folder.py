"""Writing into a folder that may also hold the user's files.

A file is replaced only if the folder's record has its hash. Anything else that is in the way is moved to
earlier/N/, with a notice.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from os.path import lexists
from pathlib import Path, PurePosixPath

from reliab_cli.utils.errors import InputError
from reliab_cli.utils.wording import listed
from reliab_cli.utils.writing import remove_abandoned, write_bytes

RECORD = "written.json"
FORMAT = 1
_KIND = "reliab files"
_MOST_NAMED = 6


class SharedFolder:
    """A folder in which reliab chooses the file names, with a record of the files that it wrote.

    Names are relative, with forward slashes. All that one object sets aside goes to one earlier/N/.
    """

    def __init__(self, path: Path, say: Callable[[str], None], record: str = RECORD) -> None:
        self.path, self.say, self.record = path, say, record

    @cached_property
    def backup_folder(self) -> Path:
        """Create earlier/N, numbered after the last one that exists."""
        earlier = self.path / "earlier"
        with self._moving(earlier):
            earlier.mkdir(parents=True, exist_ok=True)
            last = max((int(path.name) for path in earlier.iterdir() if path.name.isdecimal()), default=0)
            for number in count(last + 1):
                with suppress(FileExistsError):
                    (earlier / str(number)).mkdir()
                    break
        return earlier / str(number)

    def recorded(self) -> dict[str, list[str]] | None:
        """Read the record: each file's hash (two while it is being replaced). None without a record."""
        try:
            record = json.loads((self.path / self.record).read_bytes())
            files = {name: hashes.split() for name, hashes in record["files"].items() if _is_inside(name)}
            if record["kind"] == _KIND and record["format"] <= FORMAT:
                return files
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            pass
        return None

    def is_intact(self) -> bool:
        """Tell whether there are recorded files, and all are unchanged."""
        files = self.recorded()
        return bool(files) and all(self._hash(name) in hashes for name, hashes in (files or {}).items())

    def add(self, files: Mapping[str, bytes]) -> None:
        """Write `files`, and keep the other recorded files."""
        self.publish(files, spared={*(self.recorded() or ())} - files.keys())

    def publish(
        self, files: Mapping[str, bytes], outdated: Iterable[str] = (), spared: Iterable[str] = ()
    ) -> None:
        """Write `files`, and delete the other recorded files, except those that are `spared`.

        outdated: unrecorded files that would contradict the new ones, and so are set aside.
        """
        recorded = self.recorded()
        new = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        old = dict(recorded or {})
        kept = {name: " ".join(old.pop(name)) for name in spared}
        found = {name: self._hash(name) for name in sorted({*old, *new, *outdated})}
        ours = {name for name, digest in found.items() if digest in (*old.get(name, ()), new.get(name, ""))}
        parents = {str(parent) for name in new for parent in PurePosixPath(name).parents}
        for parent in parents:
            remove_abandoned(self.path / parent)
        blocked = [name for name in sorted(parents) if not (self.path / name).is_dir()]
        others = [name for name in found if name not in ours] + [self.record] * (recorded is None)
        self.set_aside([*blocked, *others], "which reliab has no record of writing in that form")
        if new.items() - found.items():
            # Even after an interruption, each file on the disk is one that the record knows.
            both = {name: f"{found[name]} {new.get(name, '')}".strip() for name in ours}
            self._record(kept | new | both)
        for name in ours - new.keys():
            with self._moving(self.path / name):
                (self.path / name).unlink(missing_ok=True)
        for name in (name for name in new if found[name] != new[name]):
            write_bytes(files[name], self.path / name)
        if new or recorded:
            self._record(kept | new)

    def set_aside(self, names: Iterable[str], why: str) -> None:
        """Move those of the files that exist to the backup folder, and say so."""
        present = [name for name in dict.fromkeys(names) if name != "." and lexists(self.path / name)]
        for name in present:
            target = self.backup_folder / name
            while lexists(target):
                target = target.with_name(f"{target.stem}-again{target.suffix}")
            with self._moving(self.path / name):
                target.parent.mkdir(parents=True, exist_ok=True)
                (self.path / name).rename(target)
        if present:
            more = len(present) - _MOST_NAMED
            named = listed([*present[:_MOST_NAMED], *[f"{more} more"] * (more > 0)])
            self.say(f"Moved {named}, {why}, to {self.backup_folder}.")

    def _hash(self, name: str) -> str | None:
        path = self.path / name
        if path.is_symlink() or not path.is_file():
            return None
        with suppress(OSError), path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
        return None

    def _record(self, hashes: Mapping[str, str]) -> None:
        record = {"kind": _KIND, "format": FORMAT, "files": dict(sorted(hashes.items()))}
        write_if_changed(f"{json.dumps(record, indent=1)}\n".encode(), self.path / self.record)

    @contextmanager
    def _moving(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot make room at {path}: {error.strerror}. Nothing was overwritten; move it away, or "
                "choose another folder."
            ) from error


def holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def write_if_changed(content: bytes, path: Path) -> None:
    if not holds(path, content):
        write_bytes(content, path)


def _is_inside(name: str) -> bool:
    """Tell whether a recorded name stays inside the folder, which may have come from somebody else."""
    return not (Path(name).anchor or ".." in Path(name).parts or name in ("", "."))

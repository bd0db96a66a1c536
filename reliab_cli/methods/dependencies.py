"""Record the files and libraries that a method really uses, so that a change to one refits the method."""

import ast
import hashlib
import os
import stat
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from reliab_cli.methods import libraries

# The runner itself needs these, so they are never taken for the user's, however they are installed.
NEEDED = {*sys.stdlib_module_names, "reliab_cli", "numpy", "scipy", "sklearn", "pandas", "joblib", "numba"}
NEEDED |= {"__main__", "__mp_main__"}

_FROM_CWD = "<cwd>/"
_DERIVED = (".pyc", ".nbi", ".nbc")  # what Python and numba compile
# They list folders to find modules, and read source to quote it in a warning.
_BOOKKEEPERS = {"os.listdir": ("importlib", "_frozen_importlib", "pkg"), "open": ("tokenize",)}
# Python's audit events, with the position of the argument that holds the path.
_NAMING_EVENTS = {"subprocess.Popen": 1, "os.system": 0, "sqlite3.connect": 0, "ctypes.dlopen": 0}
_WRITING_EVENTS = {"os.mkdir": 0, "os.rename": 1}
_EVENTS = {"open", "exec", "os.listdir", "os.scandir", *_NAMING_EVENTS, *_WRITING_EVENTS}

_recorders: list["Recorder"] = []
_in_hook = threading.local()
# A library is loaded only once, so the next method that imports it gets these others unseen.
_loaded_with: dict[str, set[str]] = defaultdict(set)


@dataclass
class Dependencies:
    """The versions of what a fit used. Paths start at the config's folder, so a project can be copied.

    A library that is not on the import path is named NAME@FOLDER.
    """

    files: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.files or self.libraries)

    def __or__(self, other: "Dependencies") -> "Dependencies":
        return Dependencies(self.files | other.files, self.libraries | other.libraries)

    def changed(self, folder: Path) -> "Dependencies":
        """Return those that have another version now, with that version."""

        def file_now(name: str) -> str:
            return file_version(Path(name.removeprefix(_FROM_CWD)) if _FROM_CWD in name else folder / name)

        def library_now(name: str) -> str:
            name, *place = name.split("@", 1)
            return libraries.library_version(libraries.find_library(name, [folder / each for each in place]))

        return Dependencies(
            {name: now for name, was in self.files.items() if (now := file_now(name)) != was},
            {name: now for name, was in self.libraries.items() if (now := library_now(name)) != was},
        )


@dataclass(eq=False)
class Recorder:
    """All that one method has used in this process during one run: a later fit may reuse what one read."""

    folder: Path
    imported: frozenset[str]  # the top-level names in its import statements
    loaded: set[str] = field(default_factory=set)  # those, and all that were loaded for it
    files: dict[Path, str] = field(default_factory=dict)  # as first read; relative if opened so
    libraries: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)  # its logs and checkpoints, which are no input
    named: set[str] = field(default_factory=set)  # paths that native code or another program may have read
    start: float = 0.0
    _cwd: Path = Path()
    _new: set[str] = field(default_factory=set)

    @contextmanager
    def recording(self) -> Iterator[None]:
        _install_hook()
        before, self.start, self._cwd = set(sys.modules), time.time(), Path.cwd()
        _recorders.append(self)
        try:
            yield
        finally:
            _recorders.remove(self)
            self._new = {name.partition(".")[0] for name in sys.modules.keys() - before}

    def note_modules(self, files: dict[str, str]) -> None:
        """Record the libraries that the method may have used, given the file of each loaded module."""
        new = self._new.intersection(name.partition(".")[0] for name in files)
        for name in new - NEEDED:
            _loaded_with[name] |= new
        # With importlib, a method may reach any loaded library by a computed name.
        roots = _loaded_with if "importlib" in self.imported else self.imported
        self.loaded |= new.union(self.imported, *(_loaded_with.get(name, ()) for name in roots))
        for file in (file for name, file in files.items() if name.partition(".")[0] in self.loaded):
            found, version = _origin_as_loaded(file)
            self.libraries.update(found)
            if version:
                self.files.setdefault(Path(file), version)

    def note_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Record a file that is read, written, or named to code that Python cannot watch."""
        if event in _NAMING_EVENTS:
            given = arguments[_NAMING_EVENTS[event]]
            words = map(os.fsdecode, given if isinstance(given, list | tuple) else [given])
            self.named.update(part for word in words for part in (word, *word.split()))
            return
        target, flags = arguments[_WRITING_EVENTS.get(event, 0)], arguments[2] if event == "open" else 0
        path = Path(os.fsdecode("." if target is None else getattr(target, "co_filename", target)))
        path = path if Path.cwd() == self._cwd else path.absolute()
        if event in _WRITING_EVENTS or flags & (os.O_WRONLY | os.O_CREAT):
            self.written |= {path.absolute(), path.absolute().parent}
        elif flags & os.O_RDWR:  # as numpy.memmap opens a file, be it only to read
            self.named.add(str(path))
        elif path not in self.files and (event == "open" or path.exists()) and self._is_input(path):
            self.files[path] = file_version(path)

    def _is_input(self, path: Path) -> bool:
        if path.suffix in _DERIVED or not libraries.is_users_file(str(path.absolute())):
            return False
        # Native code, such as torch.save, writes unseen.
        return not (path.exists() and self.start <= path.stat().st_mtime <= time.time())

    def dependencies(self, in_key: Iterable[Path] = ()) -> Dependencies:
        """Return what has been recorded, less the files `in_key`, and with what the libraries require."""
        named = map(Path, filter(os.path.isfile, self.named))
        files = {path: file_version(path) for path in named if self._is_input(path)} | self.files
        left_out = self.written.union(in_key)
        waiting = list(self.libraries)
        used = set(filter(None, map(libraries.find_library, libraries.NUMERICAL)))
        while waiting:
            if (library := waiting.pop()) not in used:
                used.add(library)
                waiting += libraries.required_libraries(library)
        return Dependencies(
            {self._name(path): version for path, version in files.items() if path.absolute() not in left_out},
            dict(sorted(map(self._library_entry, used))),
        )

    def _name(self, path: Path) -> str:
        with suppress(ValueError):  # on another drive
            return os.path.relpath(path, self.folder) if path.is_absolute() else f"{_FROM_CWD}{path}"
        return str(path)

    def _library_entry(self, metadata: Path) -> tuple[str, str]:
        name = libraries.library_name(metadata)
        place = "" if libraries.find_library(name) == metadata else f"@{self._name(metadata.parent)}"
        return name + place, _version_as_loaded(name, metadata.parent)


def file_version(path: Path) -> str:
    """Hash a file's content or a folder's names. Return "" if it is neither, or cannot be read."""
    with suppress(OSError):
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            return libraries.short_hash(*sorted({each.name for each in path.iterdir()} - {"__pycache__"}))
        if stat.S_ISREG(status.st_mode):
            # A second edit within the clock's resolution would leave the times as they are.
            is_settled = time.time() - status.st_ctime > 2
            marks = status.st_size, status.st_mtime_ns, status.st_ctime_ns, is_settled or time.time()
            return _content_hash(path.absolute(), marks)
    return ""


@cache
def source_version(text: bytes) -> str:
    """Hash Python code without its comments, docstrings and layout."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        documentable = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
        if isinstance(node, documentable) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
    return libraries.short_hash(ast.dump(tree))


@cache
def _content_hash(path: Path, marks: object) -> str:
    if path.suffix == ".py":
        with suppress(SyntaxError, ValueError):
            return source_version(path.read_bytes())
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


# A process runs on what it loaded, whatever is installed later. So these two answers are never renewed.
@cache
def _version_as_loaded(name: str, folder: Path) -> str:
    return libraries.library_version(libraries.find_library(name, [folder]))


@cache
def _origin_as_loaded(file: str) -> tuple[list[Path], str]:
    """Return the libraries that own a module's file or, if there are none, its version."""
    found = libraries.owners(path := Path(file))
    is_ours_or_pythons = libraries.is_system_file(file) and not libraries.is_installed(file)
    return found, "" if found or is_ours_or_pythons else file_version(path)


@cache
def _install_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not _recorders or getattr(_in_hook, "active", False):
            return
        caller = str(sys._getframe(1).f_globals.get("__name__")) if sys._getframe().f_back else ""
        if not caller.startswith(_BOOKKEEPERS.get(event, ())):
            try:
                _in_hook.active = True
                with suppress(OSError, TypeError, ValueError):  # such as a descriptor in place of a path
                    for recorder in list(_recorders):
                        recorder.note_event(event, arguments)
            finally:
                _in_hook.active = False

    sys.addaudithook(hook)

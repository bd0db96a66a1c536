"""Import the user's own modules for a method.

Each file is read once in a run, and every process imports that text. So a worker needs no shared file system,
and an edit during a run does not reach it.
"""

import dis
import os
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib import invalidate_caches
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path, PurePath
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from reliab_cli.methods.dependencies import NEEDED, Dependencies, Recorder, source_version
from reliab_cli.methods.libraries import is_users_file, short_hash
from reliab_cli.utils.errors import InputError

_IMPORTERS = {"import_module", "__import__"}
_seen_modules: set[str] = set()
_seen_files: dict[str, str] = {}


class Source(NamedTuple):
    file: str | None  # None for a package without __init__.py
    text: bytes
    folders: list[str] | None  # of a package


@dataclass(eq=False)
class UserCode:
    """A finder of the user's modules, which also records what they use. Without a folder it has none.

    `version` covers the modules that import statements lead to, and is part of the cache key. All else that
    the method turns out to use is in `dependencies()`, which is stored with each fit.
    """

    folder: Path | None = None
    version: str = ""
    sources: dict[str, Source] = field(default_factory=dict)
    imported: frozenset[str] = frozenset()  # top-level names, of libraries too
    texts: set[str] = field(default_factory=set)  # the strings in its code and parameters that name files
    in_key: set[Path] = field(default_factory=set)  # the files that `version` covers
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def read(cls, modules: Iterable[str], folder: Path, texts: Iterable[str] = ()) -> "UserCode":
        """Read those of `modules` that are the user's, and all that they import. Nothing is run."""
        invalidate_caches()
        _seen_modules.clear()
        _seen_files.clear()
        self, modules = cls(folder := folder.resolve(), texts=set(texts)), list(modules)
        for name in NEEDED.intersection(modules) - {"reliab_cli"}:
            if (hiding := PathFinder.find_spec(name, [str(folder)])) and is_users_file(hiding.origin):
                raise InputError(f"{hiding.origin} would hide the module {name!r}. Rename the file.")
        waiting, versions = list(modules), {"": ""}
        while waiting:
            name = waiting.pop()
            if (parent := name.rpartition(".")[0]) not in versions:
                waiting += [name, parent]
            elif name not in versions:
                source = self._keep(name, spec := self._locate(name))
                # A library that is absent counts too, since the code may do without it.
                versions[name] = source_version(source.text) if source else "" if spec or parent else "absent"
                if source and source.file:
                    code, places = _compiled(source.file, source.text), (Path(), Path(source.file).parent)
                    waiting += imported_names(code, name if source.folders else parent)
                    self.texts |= {str(place / text) for text in texts_in(code) for place in places}
                    self.in_key.add(Path(source.file))
        self.texts = set(filter(_names_a_file, self.texts))
        self.imported = frozenset(name.partition(".")[0] for name in versions)
        if "importlib" in self.imported:  # a computed name may lead to another file when this changes
            versions["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
        self.version = short_hash(*sorted(f"{name} {each}" for name, each in versions.items() if each))
        return self

    def _locate(self, name: str) -> ModuleSpec | None:
        """Find a module without importing its package. A file beside the config comes first."""
        parent, _, child = name.rpartition(".")
        if parent:
            return PathFinder.find_spec(child, getattr(self.sources.get(parent), "folders", None) or [])
        if name in NEEDED:
            return ModuleSpec(name, None)
        beside = PathFinder.find_spec(name, [str(self.folder)])
        return beside if beside and beside.origin else _find_on_path(name, None) or beside

    def dependencies(self) -> Dependencies:
        """Return what the code has used in this process so far."""
        return self._recorder.dependencies(self.in_key)

    @property
    def _recorder(self) -> Recorder:
        return _recorder_of(self.run, self.folder or Path(), self.imported)

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Run the user's modules afresh inside. Those that the calling program has loaded are set aside."""
        if self.folder is None or self in sys.meta_path:
            yield
            return
        hidden, path, recorder = self._unload(), list(sys.path), self._recorder
        sys.meta_path.insert(0, self)
        sys.path.append(str(self.folder))
        try:
            with recorder.recording():
                yield
        finally:
            sys.meta_path.remove(self)
            sys.path[:] = path
            values = [value for module in self._unload().values() for value in vars(module).values()]
            texts = (str(each) for each in values if issubclass(type(each), str | PurePath))
            recorder.named.update(self.texts, filter(_names_a_file, texts))
            recorder.note_modules(_module_files())
            sys.modules.update(hidden)
            for name, module in hidden.items():
                if parent := sys.modules.get(name.rpartition(".")[0]):
                    vars(parent).setdefault(name.rpartition(".")[2], module)

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        """Find a module of the user's. One that no import statement led to is read at its first use."""
        if name not in self.sources and name.partition(".")[0] not in NEEDED:
            spec = _find_on_path(name, path)
            if not (spec and spec.origin and self._keep(name, spec)):
                return spec
        if (source := self.sources.get(name)) is None:
            return None
        if source.file is None:
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = source.folders
            return spec
        self._recorder.files.setdefault(Path(source.file), source_version(source.text))
        loader = _Loader(name, source.file, source.text)
        return spec_from_file_location(
            name, source.file, loader=loader, submodule_search_locations=source.folders
        )

    def _keep(self, name: str, spec: ModuleSpec | None) -> Source | None:
        """Read a module into `sources`, if it is Python source of the user's."""
        if spec is None:
            return None
        folders = None if spec.submodule_search_locations is None else list(spec.submodule_search_locations)
        if spec.origin is None and any(map(is_users_file, folders or ())):
            self.sources[name] = Source(None, b"", folders)
        elif spec.origin and is_users_file(spec.origin) and _is_source(Path(spec.origin)):
            try:
                self.sources[name] = Source(spec.origin, text := Path(spec.origin).read_bytes(), folders)
                _compiled(spec.origin, text)
            except SyntaxError as error:
                raise InputError(f"{spec.origin}, line {error.lineno}: {error.msg}.") from error
            except OSError as error:
                raise InputError(f"Cannot read {spec.origin}: {error.strerror}.") from error
        return self.sources.get(name)

    def _unload(self) -> dict[str, ModuleType]:
        """Take the user's modules out of `sys.modules`, and return them."""
        folders = [name for name, source in self.sources.items() if source.file is None]
        names = [*users_modules(), *sys.modules.keys() & folders]
        taken = {name: sys.modules.pop(name) for name in names}
        for name in taken:
            if parent := sys.modules.get(name.rpartition(".")[0]):
                vars(parent).pop(name.rpartition(".")[2], None)  # or `from parent import child` would find it
        return taken


class _Loader(SourceFileLoader):
    def __init__(self, name: str, file: str, text: bytes) -> None:
        super().__init__(name, file)
        self.text = text

    def get_code(self, fullname: str | None) -> CodeType:
        return _compiled(self.path, self.text)

    def get_data(self, path: str) -> bytes:
        return self.text if path == self.path else super().get_data(path)


def module_file(module: object) -> str | None:
    # Through its dict, since asking a lazy module for an attribute would load it.
    is_module = issubclass(type(module), ModuleType)
    file = object.__getattribute__(module, "__dict__").get("__file__") if is_module else None
    return file if isinstance(file, str) else None


def _module_files() -> dict[str, str]:
    """Return the file of each loaded module. This runs around every fit, so it looks only at new ones."""
    modules = sys.modules.copy()
    for name in _seen_modules - modules.keys():
        _seen_modules.remove(name)
        _seen_files.pop(name, None)
    for name in modules.keys() - _seen_modules:
        _seen_modules.add(name)
        # Of a package in NEEDED, the top module is enough.
        if (name in NEEDED or name.partition(".")[0] not in NEEDED) and (file := module_file(modules[name])):
            _seen_files[name] = file
    return _seen_files


def users_modules(compiled: bool = False) -> set[str]:
    """Return the user's loaded modules. A package with `compiled` parts cannot be imported a second time."""
    files = {name: file for name, file in _module_files().items() if is_users_file(file)}
    binaries = {
        name.partition(".")[0] for name, file in files.items() if file.endswith(tuple(EXTENSION_SUFFIXES))
    }
    left_out = NEEDED if compiled else NEEDED | binaries
    return {name for name in files if name.partition(".")[0] not in left_out}


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def texts_in(code: CodeType) -> Iterator[str]:
    return (each for inner in nested_code(code) for each in inner.co_consts if isinstance(each, str))


def imported_names(code: CodeType, package: str | None) -> Iterator[str]:
    """Yield the modules that code may import, also inside its functions."""
    for inner in nested_code(code):
        yield from ["importlib"] if "__import__" in inner.co_names else []
        steps = [step for step in dis.get_instructions(inner) if step.opname != "EXTENDED_ARG"]
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with suppress(ImportError):  # relative, and outside a package
                    yield (module := resolve_name("." * level.argval + step.argval, package))
                    yield from (f"{module}.{name}" for name in names.argval or ())
            elif step.opname == "LOAD_CONST" and _IMPORTERS & {level.argval, names.argval}:
                yield str(step.argval)


def _names_a_file(text: str) -> bool:
    """Return whether a string is the path of a file with content. A mere word or a flag file is not."""
    with suppress(OSError, ValueError):
        return bool((path := Path(text)).suffix and path.is_file() and path.stat().st_size)
    return False


def _is_source(path: Path) -> bool:
    return path.suffix == ".py" and path.is_file()  # not compiled, and not in a zip file


def _find_on_path(name: str, path: Any) -> ModuleSpec | None:
    finders = [
        each for each in sys.meta_path if hasattr(each, "find_spec") and not isinstance(each, UserCode)
    ]
    return next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)


@cache
def _compiled(file: str, text: bytes) -> CodeType:
    return compile(text, file, "exec", dont_inherit=True)


@lru_cache(maxsize=256)
def _recorder_of(run: str, folder: Path, imported: frozenset[str]) -> Recorder:
    """Keep a method's recorder in the process, since each fit arrives with a copy of its `UserCode`."""
    return Recorder(folder, imported)

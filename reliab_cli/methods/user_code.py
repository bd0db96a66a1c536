"""The user's files that a method runs. They are read once, and every process imports that very text.

So a worker needs no shared file system, and an edit during a run cannot end up under the old cache key.
"""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module, invalidate_caches
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_loader
from pathlib import Path
from types import CodeType
from typing import Any

from reliab_cli.methods.code_version import (
    PACKAGE,
    PACKAGE_PARENT,
    Source,
    find_source,
    follow_imports,
    version_of,
)
from reliab_cli.methods.ownership import (
    NEEDED,
    compiled_files,
    file_of,
    is_users_file,
    is_users_module,
    release_of,
    users_source,
)
from reliab_cli.methods.session import executed_files, is_as_loaded, settings_of
from reliab_cli.utils.errors import InputError


@dataclass(frozen=True)
class UserCode(MetaPathFinder, SourceLoader):  # type: ignore[misc]  # the stubs of the loaders disagree
    """sources: the user's modules. imported: all other names that they import.

    pinned: the versions of what else they rest on, which is installed or compiled and so stays where it is.
    folder: that of the config; None if the method has no code of the user's.
    resident: modules of a library that the calling program has loaded, and perhaps set up. It keeps those.
    """

    sources: dict[str, Source] = field(default_factory=dict)
    imported: frozenset[str] = frozenset()
    pinned: tuple[str, ...] = ()
    folder: Path | None = None
    resident: frozenset[str] = frozenset()

    @classmethod
    def read(cls, modules: Iterable[str], folder: Path, in_memory: bool = False) -> "UserCode":
        """Those of `modules` that are the user's, in `folder` or on the import path, and all they import.

        in_memory: the method has other code of the user's, so what it runs is to be watched in any case.
        """
        modules, folder = sorted(modules), folder.resolve()
        for module in NEEDED.intersection(modules) - {PACKAGE}:
            if source := find_source(module, folder):
                raise InputError(f"{source.path} would hide the module {module!r}. Rename the file.")
        if not (foreign := [module for module in modules if module.partition(".")[0] not in NEEDED]):
            return cls(pinned=_releases(modules), folder=folder if in_memory else None)

        def beside(module: str) -> Source | None:
            return None if module.partition(".")[0] in NEEDED else find_source(module, folder)

        def anywhere(module: str) -> Source | None:
            return beside(module) or users_source(module)

        invalidate_caches()
        with _reading():
            found = follow_imports(foreign, anywhere)[0]
            first = cls(found, folder=folder, resident=_resident(found, folder))
            with first.importable():
                # A file may extend sys.path, or import by a computed name: only running it shows that.
                before = set(sys.modules)
                for module in (module for module in foreign if module in first.sources):
                    with suppress(Exception, SystemExit):  # `find_class` reports it
                        import_module(module)
                loaded = [name for name in sys.modules.keys() - before if is_users_module(sys.modules[name])]
                sources, others = follow_imports([*foreign, *loaded], anywhere)
            return cls._without_compiled(sources, others, modules, folder)

    @classmethod
    def _without_compiled(
        cls, sources: dict[str, Source], others: set[str], named: list[str], folder: Path
    ) -> "UserCode":
        """A package with extension modules cannot be imported twice, so it is only hashed."""
        tops = {name.partition(".")[0] for name in (*sources, *others)}
        binaries = {name: file for name, file in compiled_files().items() if name.partition(".")[0] in tops}
        fixed = {name.partition(".")[0] for name in binaries}
        stay = {name: source for name, source in sources.items() if name.partition(".")[0] in fixed}
        pinned = [version_of(stay), *(file_version(Path(file)) for _, file in sorted(binaries.items()))]
        pinned += _releases([*named, *(name for name in others if name.partition(".")[0] not in NEEDED)])
        movable = {name: source for name, source in sources.items() if name not in stay}
        resident = _resident(movable, folder)
        pinned += [settings_of(sys.modules[name]) for name in sorted(resident)]
        return cls(movable, frozenset(others), tuple(pinned), folder, resident)

    @cached_property
    def version(self) -> str:
        return " ".join([version_of(self.sources), *self.pinned])

    @contextmanager
    def importable(self) -> Iterator[dict[str, str]]:
        """Inside, these modules can be imported; afterwards they are forgotten again.

        So are those of the user's that were imported besides, as by a computed name in `fit`. At the end, the
        dict that this gives has the version of each such file, by its path from `folder`.
        """
        late: dict[str, str] = {}
        if self.folder is None or any(finder is self for finder in sys.meta_path):
            yield late
            return
        kept = {name.partition(".")[0] for name in self.resident}
        names = [name for name in (*self.sources, *self._folders()) if name.partition(".")[0] not in kept]
        hidden = {name: sys.modules.pop(name) for name in names if name in sys.modules}
        before, path = set(sys.modules), list(sys.path)
        sys.meta_path.insert(0, self)
        sys.path.append(str(self.folder))
        # A .pyc is trusted by the second and the size, which a quick edit can leave as they were.
        sys.dont_write_bytecode, wrote_none = True, sys.dont_write_bytecode
        try:
            with executed_files() as executed:
                yield late
        finally:
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
            sys.path[:], sys.dont_write_bytecode = path, wrote_none
            new = [name for name in sys.modules.keys() - before if is_users_module(sys.modules[name])]
            late |= self._versions({*executed, *(str(file_of(sys.modules[name])) for name in new)})
            fixed = {name.partition(".")[0] for name in compiled_files()} if new else set()
            _forget([*names, *(name for name in new if name.partition(".")[0] not in fixed)])
            sys.modules.update(hidden)

    def _versions(self, files: set[str]) -> dict[str, str]:
        """Relative paths, so that a copy of the project looks at its own files."""
        known = {source.path for source in self.sources.values()}
        versions = {}
        for path in {Path(file).absolute() for file in files} - known:
            if (
                is_users_file(str(path))
                and not path.is_relative_to(PACKAGE_PARENT / PACKAGE)
                and path.is_file()
            ):
                name = str(path)
                with suppress(ValueError):  # on another drive
                    name = os.path.relpath(path, self.folder)
                versions[name] = file_version(path)
        return versions

    def still_has(self, late: dict[str, str]) -> bool:
        """Whether the files that `importable` once noted are unchanged."""
        return all(file_version(Path(self.folder or "", name)) == was for name, was in late.items())

    def _folders(self) -> dict[str, str]:
        """The packages that the modules are in, which need no __init__.py."""
        return {
            name.rsplit(".", up)[0]: str(source.path.parents[up - 1 + source.is_package])
            for name, source in self.sources.items()
            for up in range(1, name.count(".") + 1)
        }

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if fullname in self.sources:
            return spec_from_loader(fullname, self)
        if folder := self._folders().get(fullname):
            spec = ModuleSpec(fullname, None, is_package=True)
            spec.submodule_search_locations = [folder]
            return spec
        return None

    def get_filename(self, fullname: str) -> str:
        return str(self.sources[fullname].path)

    def get_data(self, path: str) -> bytes:
        for source in self.sources.values():
            if str(source.path) == path:
                return source.text
        return Path(path).read_bytes()

    def get_resource_reader(self, fullname: str) -> Any:
        return SourceFileLoader(fullname, self.get_filename(fullname)).get_resource_reader(fullname)

    def get_code(self, fullname: str) -> CodeType:
        return _compiled(self.sources[fullname])

    def __hash__(self) -> int:
        return id(self)


def _resident(sources: dict[str, Source], folder: Path) -> frozenset[str]:
    """A library that has been edited since it was loaded is imported anew, as are files beside the config."""
    loaded = {name for name in sources if name in sys.modules}
    anew = {
        name.partition(".")[0]
        for name in loaded
        if find_source(name, folder) or not is_as_loaded(sys.modules[name], sources[name])
    }
    return frozenset(name for name in loaded if name.partition(".")[0] not in anew)


def _forget(modules: list[str]) -> None:
    gone = {name: sys.modules.pop(name, None) for name in modules}
    for name, module in gone.items():
        package, _, attribute = name.rpartition(".")
        if package in sys.modules and vars(sys.modules[package]).get(attribute, gone) is module:
            delattr(sys.modules[package], attribute)  # or `from package import module` would find it


def file_version(path: Path) -> str:
    """Of a file's bytes; empty if it cannot be read."""
    with suppress(OSError):
        return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    return ""


@cache
def _compiled(source: Source) -> Any:
    return compile(source.text, source.path, "exec", dont_inherit=True)


def _releases(modules: Iterable[str]) -> tuple[str, ...]:
    tops = sorted({module.partition(".")[0] for module in modules} - {PACKAGE})
    return tuple(f"{top} {release}" for top in tops if (release := release_of(top)))


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}.") from error
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error

"""Method files beside a config. They are read once, and every process imports that very text.

So a worker needs no shared file system, and an edit during a run cannot end up under the old cache key.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from pathlib import Path

from reliab_cli.errors import InputError
from reliab_cli.methods.code_version import PACKAGE, Source, find_source, reachable_sources

# A file of one of these names would hide a module that the runner itself needs.
_TAKEN = {*sys.stdlib_module_names, PACKAGE, "numpy", "scipy", "sklearn", "pandas", "joblib", "numba"}


@dataclass(frozen=True)
class UserCode(MetaPathFinder, SourceLoader):  # type: ignore[misc]  # the stubs of the loaders disagree
    sources: dict[str, Source] = field(default_factory=dict)

    @classmethod
    def read(cls, modules: Iterable[str], folder: Path) -> "UserCode":
        """Those of `modules` that are files in `folder`, with the files there that they import."""
        modules = list(modules)
        for module in _TAKEN.intersection(modules) - {PACKAGE}:
            if source := find_source(module, folder):
                raise InputError(f"{source.path} would hide the module {module!r}. Rename the file.")
        try:
            sources = reachable_sources(modules, folder.resolve(), _TAKEN)
        except SyntaxError as error:
            raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}.") from error
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
        return cls({name: source for name, source in sources.items() if name.split(".")[0] not in _TAKEN})

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Inside, these modules can be imported; afterwards they are forgotten again."""
        names = [*self.sources, *self._folders()]
        hidden = {name: sys.modules.pop(name) for name in names if name in sys.modules}
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            for name in names:
                sys.modules.pop(name, None)
            sys.modules.update(hidden)

    def _folders(self) -> set[str]:
        """The packages that the modules are in, which need no __init__.py."""
        return {name.rsplit(".", up)[0] for name in self.sources for up in range(1, name.count(".") + 1)}

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if fullname in self.sources:
            return spec_from_loader(fullname, self)
        return ModuleSpec(fullname, None, is_package=True) if fullname in self._folders() else None

    def get_filename(self, fullname: str) -> str:
        return str(self.sources[fullname].path)

    def get_data(self, path: str) -> bytes:
        for source in self.sources.values():
            if str(source.path) == path:
                return source.text
        return Path(path).read_bytes()

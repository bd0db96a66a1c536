"""A version of the code that a task rests on: a hash of syntax trees, found by following imports.

Comments, docstrings and layout play no part, and neither does any module that the task does not import.
"""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = "reliab_cli"
PACKAGE_PARENT = Path(__file__).parents[2]
# Imported by nearly everything, and without effect on any figure.
_NEUTRAL = {PACKAGE, f"{PACKAGE}.errors", f"{PACKAGE}.arrays"}


@dataclass(frozen=True)
class Source:
    path: Path
    text: bytes

    @property
    def is_package(self) -> bool:
        return self.path.name == "__init__.py"


def find_source(module: str, folder: Path) -> Source | None:
    base = folder.joinpath(*module.split("."))
    for path in (base / "__init__.py", base.with_suffix(".py")):
        if path.is_file():
            return Source(path, path.read_bytes())
    return None


def reachable_sources(modules: Iterable[str], folder: Path, skip: Iterable[str] = ()) -> dict[str, Source]:
    """The modules under `folder` that are among `modules` or that those import, at any depth."""
    found: dict[str, Source] = {}
    waiting, seen = list(modules), set(skip)
    while waiting:
        module = waiting.pop()
        if module and module not in seen:
            seen.add(module)
            parent = module.rpartition(".")[0]
            if source := find_source(module, folder):
                found[module] = source
                waiting += [parent, *_imports(source, module if source.is_package else parent)]
    return found


def version_of(sources: dict[str, Source]) -> str:
    digest = hashlib.sha256()
    for module in sorted(sources):
        digest.update(f"{module}\0{_bare_code(sources[module])}\0".encode())
    return digest.hexdigest()


@cache
def package_version(modules: tuple[str, ...]) -> str:
    """The version of these modules of ours, with all of ours that they import."""
    sources = reachable_sources(modules, PACKAGE_PARENT, _NEUTRAL)
    return version_of({name: source for name, source in sources.items() if name.startswith(f"{PACKAGE}.")})


def _imports(source: Source, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source.text, source.path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names if alias.name != "*")


@cache
def _bare_code(source: Source) -> str:
    tree = ast.parse(source.text, source.path)
    for node in ast.walk(tree):
        documentable = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
        if isinstance(node, documentable) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree)

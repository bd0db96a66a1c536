"""A version of the code that a task rests on: a hash of syntax trees, found by following imports.

Comments, docstrings, layout and estimates of cost play no part, and neither does any module that the task
does not import.
"""

import ast
import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = "reliab_cli"
PACKAGE_PARENT = Path(__file__).parents[2]
_IMPORT_BY_NAME = re.compile(rb"""(?:import_module|__import__)\(\s*["'](\w[\w.]*)["']""")


@dataclass(frozen=True)
class Source:
    path: Path
    text: bytes

    @property
    def is_package(self) -> bool:
        return self.path.name == "__init__.py"


Finder = Callable[[str], Source | None]


def find_source(module: str, folder: Path) -> Source | None:
    base = folder.joinpath(*module.split("."))
    for path in (base / "__init__.py", base.with_suffix(".py")):
        if path.is_file():
            return Source(path, path.read_bytes())
    return None


def follow_imports(modules: Iterable[str], find: Finder) -> tuple[dict[str, Source], set[str]]:
    """The sources that `find` has of `modules` and of what they import; and the names that it has not."""
    found: dict[str, Source] = {}
    waiting, seen = list(modules), {""}
    while waiting:
        module = waiting.pop()
        if module not in seen:
            seen.add(module)
            waiting.append(parent := module.rpartition(".")[0])
            if source := find(module):
                found[module] = source
                waiting += _outline(source, module if source.is_package else parent)[1]
    return found, seen - found.keys() - {""}


def version_of(sources: dict[str, Source]) -> str:
    digest = hashlib.sha256()
    for module, source in sorted(sources.items()):
        package = module if source.is_package else module.rpartition(".")[0]
        digest.update(f"{module}\0{_outline(source, package)[0]}\0".encode())
    return digest.hexdigest()


@cache
def package_version() -> str:
    """Return our release and, in a development checkout, a hash of the package."""
    release = metadata.version("reliab-cli")
    if not (PACKAGE_PARENT / "pyproject.toml").is_file():
        return release
    files = sorted((PACKAGE_PARENT / PACKAGE).rglob("*.py"))
    return f"{release}+{hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:16]}"


@cache
def _outline(source: Source, package: str) -> tuple[str, tuple[str, ...]]:
    """A hash of the bare code, and the names that it may import."""
    tree = _parse(source)
    by_name = [name.decode() for name in _IMPORT_BY_NAME.findall(source.text)]
    code = hashlib.sha256(ast.dump(tree, annotate_fields=False).encode()).hexdigest()
    return code, (*_imports(tree, package), *by_name)


def _parse(source: Source) -> ast.Module:
    tree = ast.parse(source.text, source.path)
    for node in _statements(tree):
        documentable = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
        if isinstance(node, documentable) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
    return tree


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but it spares the expressions, which are most of a tree."""
    yield node
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            yield from _statements(child)


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names if alias.name != "*")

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
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = "reliab_cli"
PACKAGE_PARENT = Path(__file__).parents[2]
# Imported by nearly everything, and without effect on any figure.
_NEUTRAL = {
    PACKAGE,
    *(f"{PACKAGE}.{name}" for name in ("utils.errors", "utils.arrays", "numerics.compiling")),
}
_COST_MODULES = {
    f"{PACKAGE}.{name}"
    for name in (
        "utils.cost",
        "estimators.multilabel.common.costs",
        "estimators.multilabel.common.graph_costs",
        "estimators.feature_selection.common.costs",
    )
}
_COST_METHODS = {"_cost", "_cost_of_models", "_fit_cost"}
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
def package_version(modules: tuple[str, ...]) -> str:
    """The version of these modules of ours, with all of ours that they import."""
    return version_of(follow_imports(modules, _our_source)[0])


@cache
def definition_version(module: str, name: str) -> str:
    """The version of one function of ours with what it uses, whatever else its module holds."""
    source = find_source(module, PACKAGE_PARENT)
    if source is None:  # a metric that a program has added to our list
        return f"{module}:{name}"
    by_name = {bound: node for node in _parse(source).body for bound in _bound_names(node)}
    used, waiting = {}, [name]
    while waiting:
        if (next_name := waiting.pop()) in by_name and next_name not in used:
            used[next_name] = by_name[next_name]
            waiting += [node.id for node in ast.walk(used[next_name]) if isinstance(node, ast.Name)]
    own = [node for _, node in sorted(used.items()) if not isinstance(node, ast.Import | ast.ImportFrom)]
    imported = {each for node in used.values() for each in _imports(node, module.rpartition(".")[0])}
    code = [*map(ast.dump, own), package_version(tuple(sorted(imported)))]
    return hashlib.sha256("\0".join(code).encode()).hexdigest()


def _our_source(module: str) -> Source | None:
    """The folder beside our package may be site-packages, so no other name is even looked up."""
    is_ours = module.startswith(f"{PACKAGE}.") and module not in _NEUTRAL
    return find_source(module, PACKAGE_PARENT) if is_ours else None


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
        if isinstance(node, ast.Module | ast.ClassDef) and source.path.is_relative_to(
            PACKAGE_PARENT / PACKAGE
        ):
            node.body = [part for part in node.body if not _only_estimates(part)]
    return tree


def _only_estimates(node: ast.stmt) -> bool:
    if isinstance(node, ast.ImportFrom):
        return node.module in _COST_MODULES
    return isinstance(node, ast.FunctionDef) and node.name in _COST_METHODS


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


def _bound_names(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    return [
        each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    ]

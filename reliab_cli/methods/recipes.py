"""From a method's entry in a config to an estimator."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce
from importlib import import_module, metadata
from itertools import product
from pathlib import Path
from typing import Any

from reliab_cli.errors import InputError, suggestion
from reliab_cli.methods import registry
from reliab_cli.methods.code_version import PACKAGE, Source, package_version, reachable_sources, version_of
from reliab_cli.methods.user_code import UserCode

_IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*:[^\W\d]\w*(\.[^\W\d]\w*)*")


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs to build a method. Its display name is no part of it."""

    method: str
    params: dict[str, Any]
    grid: dict[str, list[Any]]
    code: UserCode
    own_modules: tuple[str, ...]  # those of this package that hold its classes
    outside_version: str  # of the user's files and of other people's packages

    @classmethod
    def of(
        cls,
        method: str,
        params: dict[str, Any],
        task: str,
        folder: Path,
        grid: dict[str, list[Any]] | None = None,
    ) -> "Recipe":
        """Find the code of the method and of the estimators among its parameters."""
        grid = grid or {}
        _check_name(method, registry.method_names(task))
        named = [method, *_nested_methods([params, grid])]
        for name in named:
            _check_name(name, list(registry.METHODS))
        modules = {name.partition(":")[0] if ":" in name else registry.METHODS[name].module for name in named}
        code = UserCode.read(modules, folder)
        own = {module for module in modules if module.partition(".")[0] == PACKAGE}
        if any(PACKAGE.encode() in source.text for source in code.sources.values()):
            own |= _modules_for(task)  # it builds on our estimators, by whichever import
        installed = [_installed_version(module) for module in sorted(modules - own - code.sources.keys())]
        version = " ".join([version_of(code.sources), *installed])
        return cls(method, params, grid, code, tuple(sorted(own)), version)

    @property
    def settings(self) -> list[dict[str, Any]]:
        """Every point of the grid; one empty setting if there is no grid."""
        names = sorted(self.grid)
        return [
            dict(zip(names, values, strict=True)) for values in product(*(self.grid[name] for name in names))
        ]

    def version(self, *modules: str) -> str:
        """The version of the method's code together with these modules of ours."""
        return f"{package_version(tuple(sorted({*self.own_modules, *modules})))} {self.outside_version}"

    def import_code(self) -> None:
        for method in (self.method, *_nested_methods([self.params, self.grid])):
            find_class(method)

    def build(self, offered: dict[str, Any], setting: dict[str, Any] | None = None) -> Any:
        """A new estimator. Call it, and use the estimator, inside `code.importable()`."""
        return build_estimator(self.method, self.params | (setting or {}), offered)


def build_estimator(method: str, params: dict[str, Any], offered: dict[str, Any] | None = None) -> Any:
    """An estimator with `params`, and with those of `offered` that it declares and `params` leaves unset.

    A value { method = ..., params = {...} } becomes an estimator too; `outer__inner` names reach into it.
    Unknown names are refused, and so are values that break the constraints which a class declares.
    """
    offered = offered or {}
    factory = find_class(method)
    declared, takes_any = _parameters(factory)
    direct = {name: value for name, value in params.items() if "__" not in name}
    for name in direct:
        if name not in declared and not takes_any:
            raise InputError(f"{method} has no parameter {name!r}. {suggestion(name, declared)}")
    seed = {name: value for name, value in offered.items() if name == "random_state"}
    arguments = {name: value for name, value in offered.items() if name in declared}
    arguments |= {name: _build_nested(value, seed) for name, value in direct.items()}
    try:
        estimator = factory(**arguments)
        if reaching := {name: _build_nested(params[name], seed) for name in params.keys() - direct.keys()}:
            known = estimator.get_params()
            for name in reaching.keys() - known.keys():
                raise InputError(f"it has no parameter {name!r}. {suggestion(name, known)}")
            estimator.set_params(**reaching)
        _check_values(estimator)
    except (Exception, SystemExit) as error:  # a user's constructor may raise anything
        raise InputError(f"{method} cannot be built: {error}") from error
    return estimator


def find_class(method: str) -> Any:
    if method in registry.METHODS:
        return registry.load_method(method)
    _check_name(method, list(registry.METHODS))
    module_name, _, attribute = method.partition(":")
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:  # importing runs the user's code
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            raise InputError(
                f"there is no module {module_name!r}. Install it, or put "
                f"{module_name.replace('.', '/')}.py beside the config."
            ) from error
        raise InputError(f"importing {module_name} failed: {type(error).__name__}: {error}") from error
    try:
        found = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        found = None
    if not callable(found):
        classes = [name for name, value in vars(module).items() if inspect.isclass(value)]
        raise InputError(f"{module_name} has no class {attribute!r}. {suggestion(attribute, classes)}")
    return found


def _check_name(method: str, built_in: list[str]) -> None:
    if ".py:" in method:
        raise InputError(f"leave out the .py: write {method.replace('.py:', ':')!r}.")
    if method in built_in or _IMPORT_PATH.fullmatch(method):
        return
    if method in registry.METHODS:
        raise InputError(f"{method!r} is a method of the {registry.METHODS[method].task} task.")
    if ":" in method or "." in method:
        raise InputError(f"{method!r} must have the form module:Class, as in my_file:MyClassifier.")
    raise InputError(f"unknown method {method!r}. {suggestion(method, built_in)}")


def _parameters(factory: Any) -> tuple[list[str], bool]:
    """The names that the constructor declares, and whether it takes any others."""
    parameters = inspect.signature(factory).parameters.values()
    named = [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    return named, any(p.kind is p.VAR_KEYWORD for p in parameters)


def _check_values(estimator: Any) -> None:
    inner = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    for part in (estimator, *inner):
        if hasattr(part, "_parameter_constraints") and not inspect.isclass(part):
            part._validate_params()


def _is_estimator(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("method"), str)


def _nested_methods(value: Any) -> Iterator[str]:
    """The methods named anywhere in the values of a list of tables."""
    for table in value:
        items = table.values() if isinstance(table, dict) else table if isinstance(table, list) else ()
        yield from (item["method"] for item in items if _is_estimator(item))
        yield from _nested_methods([i.get("params") if _is_estimator(i) else i for i in items])


def _build_nested(value: Any, offered: dict[str, Any]) -> Any:
    if _is_estimator(value):
        params = value.get("params", {})
        if value.keys() - {"method", "params"} or not isinstance(params, dict):
            raise InputError(f'write the estimator as {{ method = "{value["method"]}", params = {{...}} }}.')
        return build_estimator(value["method"], params, offered)
    if isinstance(value, list):
        return [_build_nested(item, offered) for item in value]
    if isinstance(value, dict):
        return {key: _build_nested(item, offered) for key, item in value.items()}
    return value


def _modules_for(task: str) -> set[str]:
    return {registry.METHODS[name].module for name in registry.method_names(task)}


def _installed_version(module: str) -> str:
    """The release of a package in site-packages; for code elsewhere on the path, the hash of its source."""
    try:
        file = getattr(import_module(module), "__file__", None)
    except (Exception, SystemExit):  # `find_class` reports it
        return ""
    top = module.partition(".")[0]
    if file and not {"site-packages", "dist-packages"} & set(Path(file).parts) and file.endswith(".py"):
        depth = module.count(".") + Source(Path(file), b"").is_package
        return version_of(reachable_sources([module], Path(file).parents[depth]))
    return ",".join(f"{name}=={metadata.version(name)}" for name in sorted(_distributions().get(top, [])))


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())

"""Build an estimator from a method's entry in a config."""

import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

from reliab_cli.methods import registry
from reliab_cli.methods.dependencies import Dependencies
from reliab_cli.methods.libraries import forget_installed, package_version
from reliab_cli.methods.live_objects import LiveObject
from reliab_cli.methods.user_code import UserCode, module_file
from reliab_cli.utils.cost import Usage
from reliab_cli.utils.errors import InputError, suggestion

_IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*:[^\W\d]\w*(\.[^\W\d]\w*)*")


@dataclass(frozen=True)
class MethodSpec:
    """All that a worker needs to build a method. Its display name is no part of it."""

    method: str
    params: dict[str, Any]
    grid: dict[str, list[Any]]
    code: UserCode
    live: dict[str, LiveObject]  # the classes and estimators, by their names in the config, that have no file

    @classmethod
    def of(
        cls,
        method: str,
        params: dict[str, Any],
        family: str | None,
        folder: Path,
        grid: dict[str, list[Any]] | None = None,
        objects: Mapping[str, Any] | None = None,
    ) -> "MethodSpec":
        """Find the code of the method and of the estimators among its parameters.

        family: the one that a built-in method must belong to. objects: what stands behind some of the names.
        """
        forget_installed()
        grid, objects = grid or {}, objects or {}
        named = [method, *_nested_methods([params, grid])]
        for name in (name for name in named if name not in objects):
            _check_name(
                name, registry.method_names(family) if family and name == method else list(registry.METHODS)
            )
        mentioned = [*named, *_texts([params, grid])]
        live = {name: LiveObject(objects[name]) for name in mentioned if name in objects}
        live |= {name: LiveObject(find_class(name)) for name in {*named} - {*live} if _has_no_file(name)}
        modules = {_module_of(name) for name in named if name not in live and name not in registry.METHODS}
        modules.update(*(each.modules for each in live.values()))
        texts = set(mentioned).union(*(each.texts for each in live.values()))
        code = UserCode.read(modules, folder, texts) if modules or live else UserCode()
        return cls(method, params, grid, code, live)

    @property
    def settings(self) -> list[dict[str, Any]]:
        """Return every point of the grid, or one empty setting if there is no grid."""
        names = sorted(self.grid)
        return [
            dict(zip(names, values, strict=True)) for values in product(*(self.grid[name] for name in names))
        ]

    @property
    def is_built_in(self) -> bool:
        return self.method in registry.METHODS

    def version(self) -> str:
        """Return the version of all code that is known before the method runs."""
        named = {self.method, *_nested_methods([self.params, self.grid])} & registry.METHODS.keys()
        revisions = [f"{name}@{registry.METHODS[name].revision}" for name in sorted(named)]
        live = [each.version for _, each in sorted(self.live.items())]
        return " ".join([package_version(), *revisions, self.code.version, *live])

    def dependencies(self) -> Dependencies:
        """Return the files and libraries that the method has used in this process."""
        return self.code.dependencies()

    def usage(self) -> Usage | None:
        """Return what the last fit took, if that was spent in another process."""
        return None

    def import_code(self) -> None:
        for method in {self.method, *_nested_methods([self.params, self.grid])} - self.live.keys():
            find_class(method)

    def factory(self) -> Any:
        """Return the class or function. Call this, and use the result, inside `code.importable()`."""
        return self.live[self.method].value if self.method in self.live else find_class(self.method)

    def build(self, offered: dict[str, Any], setting: dict[str, Any] | None = None) -> Any:
        """Build a new estimator. Call this, and use the estimator, inside `code.importable()`."""
        objects = {name: each.value for name, each in self.live.items()}
        return build_estimator(self.method, self.params | (setting or {}), offered, objects)


def build_estimator(
    method: str,
    params: dict[str, Any],
    offered: dict[str, Any] | None = None,
    objects: Mapping[str, Any] | None = None,
) -> Any:
    """Build an estimator with `params`, and with those of `offered` that it declares.

    A value { method = ..., params = {...} } becomes an estimator too; `outer__inner` names reach into it.
    `objects` holds the classes, estimators and values that some of the names stand for.
    Unknown names are refused, and so are values that break the constraints which a class declares.
    """
    offered, objects = offered or {}, objects or {}
    found = objects[method] if method in objects else find_class(method)
    is_instance = not inspect.isclass(found) and (hasattr(found, "fit") or not callable(found))
    declared, takes_any = _parameters(type(found) if is_instance else found)
    if is_instance and hasattr(found, "get_params"):
        declared += [name for name in found.get_params() if "__" not in name]  # a pipeline's steps
    direct = {name: value for name, value in params.items() if "__" not in name}
    for name in direct:
        if name not in declared and not takes_any:
            raise InputError(f"{method} has no parameter {name!r}. {suggestion(name, declared)}")
    seed = {name: value for name, value in offered.items() if name == "random_state"}
    arguments = {name: value for name, value in offered.items() if name in declared}
    given = {name: _build_nested(value, seed, objects) for name, value in direct.items()}
    try:
        if is_instance:
            estimator = _seed_parts(_copy_with(found, arguments, given), seed)
        else:
            estimator = found(**arguments | given)
        if reaching := {
            name: _build_nested(params[name], seed, objects) for name in params.keys() - direct.keys()
        }:
            known = estimator.get_params()
            for name in reaching.keys() - known.keys():
                raise InputError(f"it has no parameter {name!r}. {suggestion(name, known)}")
            estimator.set_params(**reaching)
        _check_values(estimator)
    except (Exception, SystemExit) as error:  # a user's constructor may raise anything
        classes = [
            text for text in _texts([*direct.values()]) if _IMPORT_PATH.fullmatch(text) and text in str(error)
        ]
        hint = f' Write an estimator as {{ method = "{classes[0]}" }}.' if classes else ""
        raise InputError(f"{method} cannot be built: {error}{hint}") from error
    return estimator


def _copy_with(pattern: Any, offered: dict[str, Any], params: dict[str, Any]) -> Any:
    """Copy an estimator unfitted, with `params` and with those of `offered` that it has at their defaults."""
    from sklearn.base import clone

    defaults = {name: each.default for name, each in inspect.signature(type(pattern)).parameters.items()}

    def is_default(name: str) -> bool:
        value = getattr(pattern, name, None)
        return value is None or (type(value) is type(defaults.get(name)) and value == defaults[name])

    changes = {name: value for name, value in offered.items() if is_default(name)} | params
    if not hasattr(pattern, "set_params"):
        if changes and all(hasattr(pattern, name) for name in defaults):
            return type(pattern)(**{name: deepcopy(getattr(pattern, name)) for name in defaults} | changes)
        copy = deepcopy(pattern)
        vars(copy).update(changes)
        return copy
    return clone(pattern).set_params(**changes)


def _seed_parts(estimator: Any, seed: dict[str, Any]) -> Any:
    """Give the offered `random_state` to the estimators within this one that have none, as a config does."""
    if seed and hasattr(estimator, "set_params"):
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("__random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed["random_state"]))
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
        noun = registry.METHOD_FAMILIES[registry.METHODS[method].family].noun
        raise InputError(f"{method!r} is {noun}, and so a method of another task. See 'reliab methods'.")
    if ":" in method or "." in method:
        raise InputError(f"{method!r} must have the form module:Class, as in my_file:MyClassifier.")
    raise InputError(f"unknown method {method!r}. {suggestion(method, built_in)}")


def _parameters(factory: Any) -> tuple[list[str], bool]:
    """Return the names that the constructor declares, and whether it takes any others."""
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
    """Yield the methods named anywhere in the values of a list of tables."""
    for table in value:
        items = table.values() if isinstance(table, dict) else table if isinstance(table, list) else ()
        yield from (item["method"] for item in items if _is_estimator(item))
        yield from _nested_methods([i.get("params") if _is_estimator(i) else i for i in items])


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _build_nested(value: Any, offered: dict[str, Any], objects: Mapping[str, Any]) -> Any:
    if isinstance(value, str) and value in objects and not _IMPORT_PATH.fullmatch(value):
        return deepcopy(objects[value])  # one that a config cannot spell, such as a tuple or a function
    if _is_estimator(value):
        params = value.get("params", {})
        if value.keys() - {"method", "params"} or not isinstance(params, dict):
            raise InputError(f'write the estimator as {{ method = "{value["method"]}", params = {{...}} }}.')
        return build_estimator(value["method"], params, offered, objects)
    if isinstance(value, list):
        return [_build_nested(item, offered, objects) for item in value]
    if isinstance(value, dict):
        return {key: _build_nested(item, offered, objects) for key, item in value.items()}
    return value


def _module_of(method: str) -> str:
    return registry.METHODS[method].module if method in registry.METHODS else method.partition(":")[0]


def _has_no_file(method: str) -> bool:
    """Return whether it belongs to a notebook or to the running script, which cannot be imported."""
    module = _module_of(method)
    return module == "__main__" or (module in sys.modules and module_file(sys.modules[module]) is None)

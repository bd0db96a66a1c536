"""An object that exists only in memory, such as a class of a notebook or an estimator with its settings.

Its version is that of the code in memory, which is what runs, here and in the workers that get a copy.
"""

import dis
import hashlib
import io
import pickle
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

from reliab_cli.methods.user_code import imported_names, nested_code, users_modules
from reliab_cli.utils.errors import InputError

# What Python and libraries put on a class or a module, as it is made or as it is used.
_INCIDENTAL = {
    "__dict__", "__weakref__", "__doc__", "__slotnames__", "__firstlineno__", "__annotations__", "_abc_impl",
    "__builtins__", "__loader__", "__spec__", "__cached__", "__file__", "__path__", "__warningregistry__",
}  # fmt: skip


class LiveObject:
    """An object in memory. Its `version` hashes the user's code and values that it refers to.

    `modules` are those that it imports or takes from libraries. `texts` may name files.
    """

    def __init__(self, value: Any) -> None:
        vars(self)["value"] = value
        hasher = _Hasher(buffer := io.BytesIO())
        try:
            hasher.dump(value)
        except Exception as error:  # its attributes may be anything
            raise InputError(f"{_name(value)} cannot be copied for each split: {error}.") from error
        self.version = hashlib.sha256(buffer.getvalue()).hexdigest()
        self.modules, self.texts, self._own_modules = hasher.others, hasher.texts, hasher.own

    @cached_property
    def value(self) -> Any:
        """Unpack the object in a worker. That waits for its first use, so that its imports are recorded."""
        return pickle.loads(self.payload)

    @cached_property
    def payload(self) -> bytes:
        """Pickle the object for another process, which may not be able to import the user's modules."""
        import cloudpickle

        known = cloudpickle.list_registry_pickle_by_value()
        modules = [sys.modules[name] for name in self._own_modules - known if name in sys.modules]
        try:
            for module in modules:
                cloudpickle.register_pickle_by_value(module)
            return bytes(cloudpickle.dumps(self.value))
        except Exception as error:
            raise InputError(
                f"{_name(self.value)} cannot be sent to a worker: {error}. Use jobs=0, or put it in a file."
            ) from error
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)

    def __getstate__(self) -> dict[str, Any]:
        return {"payload": self.payload, "version": self.version}


def _name(value: Any) -> str:
    return str(getattr(value, "__name__", type(value).__name__))


def _described(*parts: Any) -> None:
    """Stand in the hashed stream for what is described by `parts`. It is never called."""


class _Hasher(pickle.Pickler):
    """Writes the user's functions, classes and modules by their content, and all others by their names."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.others: set[str] = set()
        self.own: set[str] = set()
        self.texts: set[str] = set()
        self._seen: dict[int, tuple[int, Any]] = {}
        self._users, self._copyable = users_modules(compiled=True), users_modules()

    def persistent_id(self, value: Any) -> Any:
        """Write equal text alike, whether or not it is one object, and write sets sorted."""
        if isinstance(value, str | PurePath):
            self.texts.add(str(value))
        if type(value) is str:
            return value.encode(errors="surrogatepass").hex().encode()
        return ("set", sorted(value, key=repr)) if type(value) in (set, frozenset) else None

    def reducer_override(self, value: Any) -> Any:
        if value is _described:
            return NotImplemented
        if isinstance(value, CodeType):
            return _described, (value.co_code, value.co_consts, value.co_names, value.co_varnames)
        if isinstance(value, property):
            return _described, (value.fget, value.fset)
        if isinstance(value, classmethod | staticmethod):
            return _described, (value.__func__,)
        if isinstance(value, ModuleType | FunctionType | type):
            return _described, self._definition(value)
        if isinstance(function := getattr(value, "__wrapped__", None), FunctionType):
            return _described, (type(value), function)  # as numba and functools make them
        with suppress(Exception):
            return value.__reduce_ex__(5)
        return _described, (type(value),)  # a lock or an open file, which no result rests on

    def _definition(self, value: ModuleType | FunctionType | type) -> tuple[Any, ...]:
        module = value.__name__ if isinstance(value, ModuleType) else str(value.__module__)
        name = getattr(value, "__qualname__", "")
        if id(value) in self._seen:
            return (self._seen[id(value)][0],)
        self._seen[id(value)] = len(self._seen), value
        if module != "__main__" and module in sys.modules and module not in self._users:
            self.others.add(module)
            return module, name, getattr(value, "__wrapped__", None)
        if module in self._copyable:
            self.own.add(module)
        if isinstance(value, FunctionType):
            used = {key: value.__globals__[key] for key in _names(value.__code__) if key in value.__globals__}
            self.others.update(imported_names(value.__code__, value.__globals__.get("__package__")))
            closure = [_content(cell) for cell in value.__closure__ or ()]
            return name, value.__code__, value.__defaults__, value.__kwdefaults__, closure, used
        members = {key: member for key, member in sorted(vars(value).items()) if key not in _INCIDENTAL}
        return module, name, getattr(value, "__bases__", ()), members


def _content(cell: Any) -> Any:
    with suppress(ValueError):  # not assigned yet
        return cell.cell_contents
    return None


def _names(code: CodeType) -> list[str]:
    """Return the global names that code reads."""
    steps = (step for inner in nested_code(code) for step in dis.get_instructions(inner))
    return [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]

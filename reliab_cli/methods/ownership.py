"""Whose a module is: the user's, whose files count for a cache key, or installed, whose release does."""

import sys
import sysconfig
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from reliab_cli.methods.code_version import PACKAGE, Source, find_source

# The runner itself needs these, so they are never taken for the user's, however they are installed.
NEEDED = {*sys.stdlib_module_names, PACKAGE, "numpy", "scipy", "sklearn", "pandas", "joblib", "numba"}


def is_users_file(file: str | None) -> bool:
    if not file or not Path(file).is_absolute():
        return False
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not installed and not Path(file).is_relative_to(sysconfig.get_path("stdlib"))


def is_users_module(module: ModuleType | None) -> bool:
    """Not the running script, which is also known as __mp_main__, and is never imported again."""
    if not is_users_file(file_of(module)):
        return False
    return str(vars(module).get("__name__")).partition(".")[0] not in {*NEEDED, "__main__", "__mp_main__"}


def file_of(module: object) -> str | None:
    # Through its dict, since asking a lazy module for an attribute would load it.
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return file if isinstance(file, str) else None


def users_source(module: str) -> Source | None:
    """The module's text as it is on the disk now, if the import path leads to a file of the user's."""
    top, _, inner = module.partition(".")
    if top in NEEDED or top == "__main__" or (spec := _spec(top)) is None:
        return None
    if not inner:
        is_python = is_users_file(spec.origin) and str(spec.origin).endswith(".py")
        return Source(path := Path(str(spec.origin)), path.read_bytes()) if is_python else None
    folders = [Path(each).absolute() for each in spec.submodule_search_locations or ()]
    sources = (find_source(inner, folder) for folder in folders if is_users_file(str(folder)))
    return next(filter(None, sources), None)


def compiled_files() -> dict[str, str]:
    """The user's own extension modules that are loaded, by name."""
    files = {name: file_of(module) or "" for name, module in list(sys.modules.items())}
    return {
        name: file
        for name, file in files.items()
        if file.endswith(tuple(EXTENSION_SUFFIXES)) and is_users_module(sys.modules[name])
    }


def release_of(top: str) -> str:
    """The release of the distribution that holds a top-level module; empty if none does."""
    if top in sys.stdlib_module_names or (spec := _spec(top)) is None or is_users_file(spec.origin):
        return ""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version({"sklearn": "scikit-learn"}.get(top, top))
    return ",".join(f"{name}=={metadata.version(name)}" for name in sorted(_distributions().get(top, [])))


def _spec(top: str) -> ModuleSpec | None:
    with suppress(ImportError, ValueError):
        return find_spec(top)
    return None


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())

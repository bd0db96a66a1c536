"""Tell installed libraries from the user's own files, and find their versions without importing them.

`importlib.metadata` alone cannot: it does not say which library owns a file, and after
`pip install --target --upgrade` it may report the version that was replaced.
"""

import hashlib
import os
import re
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.metadata import Distribution
from pathlib import Path

PACKAGE_FOLDER = Path(__file__).parents[1]
NUMERICAL = ("numpy", "scipy", "scikit-learn", "numba", "lightgbm")  # any method may run on these
_SITE_FOLDERS = {"site-packages", "dist-packages"}
_SYSTEM_PREFIXES = (
    *(f"{folder}{os.sep}" for folder in (PACKAGE_FOLDER, sysconfig.get_path("stdlib"))),
    *("/proc/", "/sys/", "/etc/", "/lib/", "/usr/lib/"),
    f"{sys.base_prefix}/lib/lib",  # where conda keeps BLAS and OpenMP
)


@cache
def package_version() -> str:
    """Return our release and, if it runs or was installed from a checkout, a hash of the package."""
    ours = Distribution.from_name("reliab-cli")
    if is_installed(__file__) and not re.search("(dir|vcs)_info", ours.read_text("direct_url.json") or ""):
        return ours.version
    return f"{ours.version}+{short_hash(*map(Path.read_bytes, sorted(PACKAGE_FOLDER.rglob('*.py'))))}"


def short_hash(*parts: str | bytes) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


# These three take strings, since they see the file of every loaded module around each fit.
def is_installed(file: str) -> bool:
    return any(f"{os.sep}{name}{os.sep}" in file for name in _SITE_FOLDERS) or bool(owners(Path(file)))


def is_system_file(file: str) -> bool:
    """Return whether a file or folder belongs to this package, to Python or to the operating system."""
    return f"{file}{os.sep}".startswith(_SYSTEM_PREFIXES)


@cache
def is_users_file(file: str | None) -> bool:
    return bool(file and not is_system_file(file) and not is_installed(file) and Path(file).is_absolute())


def owners(path: Path) -> list[Path]:
    """Return the metadata folders of the libraries that installed a file, be it with `pip --target`."""
    found = (_owners_by_entry(each.parent).get(each.name) for each in (path, *path.parents))
    return next(filter(None, found), [])


def library_name(metadata: Path) -> str:
    return _normalized(metadata.stem.partition("-")[0])


def find_library(name: str, folders: Iterable[str | Path] = ()) -> Path | None:
    """Return a library's metadata folder, from the first of `folders` or of the import path that has it."""
    found = (_libraries_in(Path(folder).absolute()).get(name) for folder in (*folders, *sys.path))
    return next(filter(None, found), None)


@cache
def library_version(metadata: Path | None) -> str:
    """Return the version, with a hash of the content if it was installed from a folder, a file or git."""
    if metadata is None:
        return ""
    library = Distribution.at(metadata)
    if library.read_text("direct_url.json") is None:
        return str(library.version)
    files = (library.read_text("RECORD") or "").splitlines()
    content = sorted(line for line in files if "=" in line and not line.startswith(("..", metadata.name)))
    return f"{library.version} {short_hash(*content)}"


@cache
def required_libraries(metadata: Path) -> list[Path]:
    """Return the installed libraries that this one declares, apart from its extras."""
    lines = [
        line for line in Distribution.at(metadata).requires or () if "extra" not in line.partition(";")[2]
    ]
    names = [_normalized(re.split(r"[^\w.-]", line)[0]) for line in lines]
    return [found for name in names if (found := find_library(name, [metadata.parent]))]


def forget_installed() -> None:
    """Forget what is installed, since a notebook may install something between two runs."""
    for function in (is_users_file, library_version, required_libraries, _libraries_in, _owners_by_entry):
        function.cache_clear()


def _normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@cache
def _libraries_in(folder: Path) -> dict[str, Path]:
    # Outside site-packages, an .egg-info is what an editable install leaves beside the user's source.
    found = folder.glob("*-info" if folder.name in _SITE_FOLDERS else "*.dist-info")
    return {library_name(path): path for path in sorted(found, key=lambda path: path.lstat().st_mtime_ns)}


@cache
def _owners_by_entry(folder: Path) -> dict[str, list[Path]]:
    by_entry = defaultdict(list)
    for name, metadata in _libraries_in(folder).items():
        library = Distribution.at(metadata)
        modules = (library.read_text("top_level.txt") or name.replace("-", "_")).split()
        listing = library.read_text("RECORD") or "\n".join(f"{module}\n{module}.py" for module in modules)
        for entry in set(re.findall(r"(?m)^[^/,\n]+", listing)):
            by_entry[entry].append(metadata)
    return dict(by_entry)

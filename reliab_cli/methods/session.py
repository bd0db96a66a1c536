"""What this Python process has already loaded of the user's, and what it runs while a method is fitted."""

import marshal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from reliab_cli.methods.code_version import Source

_PYC_HEADER = 16
_watchers: list[set[str]] = []


def is_as_loaded(module: ModuleType, source: Source) -> bool:
    """Whether the file still has the text that the module was made from, going by its .pyc file."""
    with suppress(OSError, KeyError, TypeError, ValueError, EOFError):
        then = marshal.loads(Path(vars(module)["__cached__"]).read_bytes()[_PYC_HEADER:])
        return bool(then == compile(source.text, source.path, "exec", dont_inherit=True))
    return False


def settings_of(module: ModuleType) -> str:
    """Its plain values, which a program may have set since it imported the module."""
    return repr({name: value for name, value in vars(module).items() if name[:1] != "_" and _is_plain(value)})


def _is_plain(value: Any) -> bool:
    if type(value) in (tuple, dict):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return value is None or type(value) in (bool, int, float, str)


@contextmanager
def executed_files() -> Iterator[set[str]]:
    """The files whose code is run inside, by an import or by any other loader."""
    _start_watching()
    files: set[str] = set()
    _watchers.append(files)
    try:
        yield files
    finally:
        _watchers[:] = [other for other in _watchers if other is not files]


@cache
def _start_watching() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            for files in _watchers:
                files.add(getattr(arguments[0], "co_filename", ""))

    sys.addaudithook(note)

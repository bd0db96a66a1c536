"""Checking, before any work, that an output file can be written and costs the user no input."""

import os
from collections.abc import Iterable
from pathlib import Path

import click

from reliab_cli.datasets.catalogue.entries import find_entry
from reliab_cli.datasets.files import format_of, user_path
from reliab_cli.utils.errors import InputError

OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)

# Such files are read without being named: a benchmark, the labels beside the data, a method's code.
_INPUT_FORMATS = {".arff", ".xml", ".mat", ".rda", ".py"}


def check_output(out: Path, inputs: Iterable[str | Path | None]) -> None:
    named = [user_path(source) for source in inputs if source]
    folders = [path.resolve() for path in named if os.path.isdir(path) and not find_entry(str(path))]  # noqa: PTH112
    if out.parent.resolve() in folders:
        raise InputError(f"{out} lies in the folder of views, and would be read as one. Write it elsewhere.")
    if os.path.isfile(out):  # noqa: PTH113 - unlike Path's, it does not raise for an impossible name
        if any(os.path.isfile(source) and out.samefile(source) for source in named):  # noqa: PTH113
            raise InputError(f"{out} is one of the inputs. Choose another file to write to.")
        if format_of(out) in _INPUT_FORMATS:
            raise InputError(f"{out} exists, and may be one of the inputs. Choose another file to write to.")
    nearest = next(folder for folder in out.absolute().parents if os.access(folder, os.F_OK))
    if not (out.name and nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Cannot write {out}: {nearest} takes no such file. Choose another place.")

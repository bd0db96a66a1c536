"""Options that every command which reads data has in common."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

data_dir_option = click.option(
    "--data-dir",
    type=click.Path(path_type=Path),
    envvar="RELIAB_DATA",
    show_envvar=True,
    metavar="DIR",
    help="A folder of benchmark files, searched before anything is downloaded.",
)
labels_option = click.option(
    "--labels",
    metavar="XML|COUNT|NAMES",
    help="The label columns: an XML file, a count (3: the first three; -3: the last three) or names "
    "with commas between. For multi-view data, the column, variable or file that holds the classes.",
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="The encoding of text files, such as cp1252.  [default: utf-8]"
)
orientation_option = click.option(
    "--orientation",
    type=click.Choice(["rows", "columns"], case_sensitive=False),
    help="Whether the samples of a .mat file are its rows or its columns, where the shapes leave it open.",
)


def data_options(command: Command) -> Command:
    """Add `data_dir`, `labels`, `encoding` and `orientation`, which `load_dataset` takes as they are."""
    return data_dir_option(labels_option(encoding_option(orientation_option(command))))


def show_notes(name: str, notes: Iterable[str]) -> None:
    """Print a data set's warnings to stderr."""
    for note in notes:
        click.echo(f"Warning: {name}: {note}", err=True)

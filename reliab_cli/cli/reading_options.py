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
_READING = (
    click.option(
        "--labels",
        metavar="NAMES|COUNT|FILE",
        help="The labels: 0/1 columns by name (A,B) or by count (3: the first three; -3: the last three), "
        "one column of tags, a table of 0/1 columns, or an XML file. For multi-view data, the column, "
        "variable or file that holds the classes.",
    ),
    click.option(
        "--tag-separator", metavar="TEXT", help="What stands between two tags, where the cells are ambiguous."
    ),
    click.option(
        "--train-labels",
        metavar="NAME",
        help="Labels to train on, such as candidates; test rows are scored against --labels.",
    ),
    click.option(
        "--min-label-count",
        type=click.IntRange(0),
        metavar="N",
        help="Leave out the labels that fewer than N rows have.",
    ),
    click.option("--text", metavar="A,B", help="Columns of free text, whose words become features."),
    click.option(
        "--encoder",
        metavar="NAME",
        help="A sentence-transformers model, by its Hub name or its folder, that also embeds the text.",
    ),
    click.option("--category", metavar="A,B", help="Columns that are categories, even if they hold numbers."),
    click.option("--number", metavar="A,B", help="Columns of numbers; other text in them counts as missing."),
    click.option("--date", metavar="A,B", help="Columns of dates; other text in them counts as missing."),
    click.option(
        "--blank-labels",
        type=click.Choice(["no", "unknown"], case_sensitive=False),
        help="What an empty label cell means, where the file leaves it open.",
    ),
    click.option(
        "--duplicates",
        type=click.Choice(["together", "split"], case_sensitive=False),
        help="Whether copies of a row stay on one side of every split.  [default: together]",
    ),
    click.option(
        "--id",
        metavar="COLUMN",
        help="Not a feature: it names the rows, in outputs too. Rows that share it are a group.",
    ),
    click.option("--ignore", metavar="A,B", help="Columns that are not features."),
    click.option(
        "--group",
        metavar="COLUMN",
        help="Not a feature: rows that share its value are never split between training and test.",
    ),
    click.option(
        "--features", metavar="A,B", help="The variables of a .mat or .npz file with the features or views."
    ),
    click.option(
        "--views",
        metavar="WIDTHS",
        help="Divide the feature columns, in their order, into views: 64,8 or timbre=64,rhythm=8.",
    ),
    click.option(
        "--encoding", metavar="NAME", help="The encoding of text files, such as cp1252.  [default: utf-8]"
    ),
    click.option(
        "--orientation",
        type=click.Choice(["rows", "columns"], case_sensitive=False),
        help="Whether the samples of a .mat file are rows or columns, where the shapes leave it open.",
    ),
)


def data_options(command: Command) -> Command:
    """Add `data_dir` and all of `OPTION_NAMES`, which `load_dataset` takes as they are; None if not given."""
    for option in reversed(_READING):
        command = option(command)
    return data_dir_option(command)


def show_notes(name: str, notes: Iterable[str]) -> None:
    """Print a data set's warnings to stderr."""
    for note in notes:
        click.echo(f"Warning: {name}: {note}", err=True)

"""The options that the commands which train or open a model have in common."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import click

from reliab_cli.cli.reading_options import Command
from reliab_cli.methods.registry import canonical_name
from reliab_cli.methods.user_code import UserCode
from reliab_cli.utils.errors import InputError

model_argument = click.argument("path", type=click.Path(path_type=Path), metavar="MODEL")
method_option = click.option(
    "-m",
    "--method",
    type=canonical_name,
    metavar="METHOD",
    default="auto",
    help="A classifier of 'reliab methods', or module:Class.  [default: auto]",
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="The method's seed.  [default: 0]",
)
trust_option = click.option(
    "--trust",
    multiple=True,
    metavar="TYPE",
    help="Let the model load this type, which runs its code; repeatable. Built-in methods need none.",
)
_DECIDING = (
    click.option(
        "--top-k", type=int, metavar="K", help="Set the K best labels; with --threshold, at most K."
    ),
    click.option(
        "--at-least", type=int, metavar="K", help="Where fewer than K labels are set, add the next best."
    ),
    click.option(
        "--threshold",
        type=float,
        metavar="T",
        help="Set the labels whose score is at least T.  [default: the method decides]",
    ),
    click.option(
        "--precision",
        type=float,
        metavar="P",
        help="Set only the labels that reach this precision on held-out rows, such as 0.9.",
    ),
)


def decision_options(command: Command) -> Command:
    """Add the fields of `DecisionRule`."""
    for option in reversed(_DECIDING):
        command = option(command)
    return command


def trusting(types: Sequence[str]) -> AbstractContextManager[object]:
    """Make the modules of these types importable from the current folder."""
    return UserCode.read({name.rpartition(".")[0] for name in types} - {""}, Path.cwd()).importable()


def warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)


@contextmanager
def printing_warnings() -> Iterator[None]:
    """Print each of the method's warnings once, as a line without its place in the source."""
    printed = set()

    def show(message: Warning | str, *place: object) -> None:
        if (line := " ".join(str(message).split())) not in printed:
            printed.add(line)
            warn(line)

    with warnings.catch_warnings():
        warnings.showwarning = show  # type: ignore[assignment]
        yield


@contextmanager
def explaining(failure: str) -> Iterator[None]:
    """Turn whatever a stored model raises into one line that starts with `failure`."""
    try:
        yield
    except (InputError, BrokenPipeError):
        raise
    except (Exception, SystemExit) as error:  # a user's method may raise anything
        raise InputError(f"{failure}: {type(error).__name__}: {error}") from error

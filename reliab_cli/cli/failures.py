"""Report an error that a method raises while a command uses it."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from reliab_cli.utils.errors import InputError


@contextmanager
def reporting_failure(method: str, dataset: str) -> Iterator[None]:
    """Turn a method's error into one line and exit code 1, as for a failed fit of a run."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # a user's method may raise anything
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise click.ClickException(f"{method} failed on {dataset}: {cause}") from error

"""The `reliab` command: finds the subcommand and turns faults into one line and an exit code."""

import gc
import os
from importlib import import_module
from typing import Any

import click

from reliab_cli.cli.terminal import any_terminal
from reliab_cli.utils.errors import InputError, suggestion
from reliab_cli.utils.exiting import exit_despite_threads
from reliab_cli.utils.garbage import collection_paused

# Each is a module of `commands`, imported only when it is called: so its line for --help stands here.
COMMANDS = {
    "run": "Run an experiment to its finished tables.",
    "tables": "Rebuild tables and figures from stored scores.",
    "check": "Compare results with published figures or other results.",
    "stats": "Test a table of scores, and draw its CD diagram.",
    "data": "List, download and inspect data sets.",
    "methods": "List the methods, or show one with its reference.",
    "fit": "Train a model on all rows, and store it.",
    "predict": "Apply a stored model to new rows.",
    "evaluate": "Score a stored model on rows with true labels.",
    "info": "Show what a stored model is, and how it was made.",
    "review": "List the rows whose labels are probably wrong.",
    "importance": "Write how much each label matters to each row.",
    "select": "Write the best features of multi-label or multi-view data.",
    "splits": "Write an experiment's splits, for methods run elsewhere.",
}


class BadInput(click.ClickException):
    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.splitlines()))


class Commands(click.Group):
    is_program = False  # rather than a function that another program calls

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def __call__(self, *args: Any, **options: Any) -> Any:
        """Run as the program, which ends even if a method has left a thread running."""
        self.is_program = True
        # Arrow's own allocator reserves 1 GiB for pandas' first text, which counts against `ulimit -v`.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        try:
            return super().__call__(*args, **options)
        except BaseException as end:
            code = getattr(end, "code", 1)
            exit_despite_threads(code if isinstance(code, int) else 1)
            raise

    def main(self, *args: Any, **options: Any) -> Any:
        with any_terminal():
            return super().main(*args, **options)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        # Searching the libraries for garbage, now and at the exit, would take a third of the start-up.
        with collection_paused():
            command: click.Command = import_module(f"reliab_cli.cli.commands.{cmd_name}").command
            if self.is_program:
                gc.freeze()
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            raise InputError(f"There is no command {args[0]!r}. {suggestion(args[0], COMMANDS)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error
        except click.UsageError as error:
            if "\n" in (message := error.format_message()):  # the help of a bare `reliab data`
                raise
            raise BadInput(f"{message} See '{(error.ctx or ctx).command_path} --help'.") from error
        except OSError as error:  # even asking whether a path exists can fail
            if error.filename is None:
                raise
            raise BadInput(f"Cannot use {error.filename}: {error.strerror}. Check the path.") from error
        except KeyboardInterrupt as interrupt:
            click.echo("\n" + " ".join(["Interrupted.", *getattr(interrupt, "__notes__", [])]), err=True)
            raise click.exceptions.Exit(130) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="reliab-cli")
def main() -> None:
    """From raw benchmark files to a paper's finished tables."""

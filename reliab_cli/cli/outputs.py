"""The output files of commands: their options, the checks before any work, and what the user is told."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import pandas as pd

from reliab_cli.datasets.catalogue.entries import find_entry
from reliab_cli.datasets.files import user_path
from reliab_cli.utils import table_files
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.output_files import check_replaceable, check_writable, is_standard_output
from reliab_cli.utils.table_files import TableKind
from reliab_cli.utils.wording import counted
from reliab_cli.utils.writing import as_text


class _OutputFile(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(user_path(value), param, ctx)  # no shell expands the ~ of --out=~/x


OUTPUT_FILE = _OutputFile(dir_okay=False, readable=False, path_type=Path)

table_option = click.option(
    "-o",
    "--out",
    type=OUTPUT_FILE,
    required=True,
    metavar="FILE",
    help="The file to write: .csv, .tsv, .xlsx, .parquet or .jsonl.",
)
force_option = click.option(
    "--force", is_flag=True, help="Replace an output file that is not of the kind being written."
)


def check_output(out: Path, inputs: Iterable[str | Path | None]) -> None:
    """Refuse a path that cannot be written, or whose writing would change one of the command's inputs."""
    named = [user_path(source) for source in inputs if source]
    folders = [path.resolve() for path in named if os.path.isdir(path) and not find_entry(str(path))]  # noqa: PTH112
    if not is_standard_output(out) and {out.parent.resolve(), Path(os.path.realpath(out)).parent} & {
        *folders
    }:
        raise InputError(f"{out} lies in the folder of views, and would be read as one. Write it elsewhere.")
    # Unlike Path's, these functions do not raise for an impossible name.
    if os.path.isfile(out) and any(os.path.isfile(source) and out.samefile(source) for source in named):  # noqa: PTH113
        raise InputError(f"{out} is one of the inputs. Choose another file to write to.")
    check_writable(out)


def check_distinct(outputs: dict[str, Path | None]) -> None:
    """Refuse two options that would write to the same place."""
    options: dict[str, str] = {}
    for option, path in outputs.items():
        place = path and ("-" if is_standard_output(path) else os.path.realpath(path))
        if place and options.setdefault(place, option) != option:
            raise InputError(f"Both {options[place]} and {option} write to {path}. Give each its own file.")


def say(message: str, *outputs: Path | None) -> None:
    """Print a message, to standard error if one of the outputs takes up standard output."""
    click.echo(message, err=any(out and is_standard_output(out) for out in outputs))


@dataclass(frozen=True)
class TableOutput:
    """The file that gets a command's table. `checked` makes one."""

    path: Path
    force: bool
    suffix: str = ""  # chooses the format where the path has none

    @classmethod
    def checked(cls, path: Path, inputs: Iterable[str | Path | None], force: bool) -> "TableOutput":
        """Refuse an input, a place that cannot be written and a format that cannot be written."""
        check_output(path, inputs)
        table_files.check_format(path)
        return cls(path, force)

    def check_replaceable(self, kind: TableKind) -> None:
        """Refuse, without --force, an existing file that is neither empty nor a table of this kind."""
        if not self.force:
            check_replaceable(self.path, f"a table of {kind.name}", kind.recognises)

    def check_size(self, n_rows: int, n_columns: int) -> None:
        table_files.check_size(self.path, n_rows, n_columns)

    def write(
        self, blocks: Iterable[pd.DataFrame], kind: TableKind, key: str | None, key_noun: str = "id"
    ) -> int:
        """Write the table, and return its number of rows.

        key: the column that users join on, if the table has it. Changes to its values are reported.
        """
        n_rows, n_changed, example = 0, 0, ""
        is_guarded = table_files.guards_formulas(self.path, self.suffix)

        def counting() -> Iterator[pd.DataFrame]:
            nonlocal n_rows, n_changed, example
            for block in blocks:
                n_rows += len(block)
                if is_guarded and key in block and not pd.api.types.is_numeric_dtype(block[key]):
                    changed = [value for value in block[key].tolist() if as_text(value) is not value]
                    n_changed, example = n_changed + len(changed), example or next(iter(changed), "")
                yield block

        table_files.write_table(counting(), self.path, kind, self.suffix)
        if n_changed:
            click.echo(
                f"Warning: {counted(n_changed, key_noun)}, such as {example!r:.40}, got an "
                "apostrophe in front, so that no spreadsheet runs a formula. "
                f"An .xlsx, .parquet or .jsonl file keeps {key_noun}s exact.",
                err=True,
            )
        return n_rows


def parse_score(cell: str) -> float:
    """Read a real number as our tables hold it. Raise ValueError for other text, and for a bare integer."""
    if cell.lstrip("-").isdecimal():
        raise ValueError(f"{cell} is an integer")
    return float(cell or "nan")


def looks_like_ids(cells: Iterable[str]) -> bool:
    """Tell a column of ids from one of notes, in which values are blank or repeat."""
    seen = {hash("")}
    for cell in cells:
        if hash(cell) in seen:
            return False
        seen.add(hash(cell))
    return True

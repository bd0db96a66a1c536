"""`reliab data`: the catalogue, downloads, and what a data set holds."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable
from operator import attrgetter
from pathlib import Path
from typing import Any

import click
from tabulate import tabulate

from reliab_cli.cli.reading_options import data_dir_option, data_options
from reliab_cli.datasets.catalogue import benchmarks
from reliab_cli.datasets.catalogue.entries import (
    DOMAINS,
    SIZES,
    Entry,
    NotAvailable,
    catalogue,
    find_entry,
    require_entry,
)
from reliab_cli.datasets.checks import check_data
from reliab_cli.datasets.dataset import KINDS, MultiLabelData, MultiViewData
from reliab_cli.datasets.files import reading, user_path
from reliab_cli.datasets.loading import data_folder, load_dataset, read_dataset
from reliab_cli.datasets.statistics import column_type_lines, describe
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.resources import DATA_DIR


def _filter(flag: str, choices: Iterable[str], text: str) -> Callable[[Any], Any]:
    return click.option(
        flag, type=click.Choice(list(choices), case_sensitive=False), multiple=True, help=text
    )


@click.group("data")
def command() -> None:
    """List, download and inspect data sets."""


@command.command("list")
@_filter("--task", KINDS, "Only the sets of this task.")
@_filter("--size", SIZES, "Only the sets of under 1,000 rows, of 1,000 to 4,999, or of 5,000 and more.")
@_filter("--domain", DOMAINS, "Only the sets of this domain.")
@data_dir_option
def list_command(data_dir: Path | None, **filters: tuple[str, ...]) -> None:
    """Show the benchmarks that are known by name, and where each comes from.

    Each filter may be given more than once.
    """
    entries = [
        entry
        for entry in catalogue().values()
        if all(not chosen or getattr(entry, key) in chosen for key, chosen in filters.items())
    ]
    if not entries:
        click.echo("No benchmark fits all of these filters.")
        return
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    for task, kind in KINDS.items():
        chosen = sorted((entry for entry in entries if entry.kind is kind), key=attrgetter("domain", "name"))
        if rows := [_listed(entry, data_folder(data_dir)) for entry in chosen]:
            targets = "classes" if kind is MultiViewData else "labels"
            headings = ["name", "domain", "rows", "features", targets, "source", "about"]
            lines = tabulate(rows, headings, missingval="").splitlines()
            click.echo("\n".join([f"{task} ({len(rows)})", *(line[:width] for line in lines), ""]))
    click.echo("Narrow the list with --task, --size and --domain. `reliab data info NAME` says whom to cite.")
    if not all(entry.available for entry in entries):
        click.echo(
            "No public copy is known of the sets that are not available. Put your own copy in\n"
            "DIR/TASK/NAME/, in any format that reliab reads, and give --data-dir DIR."
        )


def _listed(entry: Entry, data_dir: Path | None) -> list[object]:
    place, _ = benchmarks.locate(entry, data_dir)
    if place == "download":
        place += f", {max(sum(file.size for file in entry.files) / 1e6, 0.1):.1f} MB"
    return [entry.name, entry.domain, *(entry.shape or [None] * 3), place, entry.about]


@command.command("fetch")
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@data_dir_option
def fetch_command(names: tuple[str, ...], data_dir: Path | None) -> None:
    """Download benchmarks into the cache, check them, and print where their files are."""
    for entry in [require_entry(name) for name in names]:
        for path in benchmarks.fetch(entry, data_folder(data_dir)):
            click.echo(f"{entry.name}: {path}")


@command.command("examples")
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path), metavar="[DIR]")
def examples_command(folder: Path) -> None:
    """Copy the manual's example files into DIR, by default the current folder."""
    from reliab_cli.utils.writing import write_bytes

    examples = DATA_DIR / "examples"
    sources = sorted(path for path in examples.rglob("*") if path.is_file() and path.suffix != ".pyc")
    contents = {user_path(folder) / source.relative_to(examples): source.read_bytes() for source in sources}
    for path, content in contents.items():
        with reading(path):
            if path.exists() and path.read_bytes() != content:
                raise InputError(
                    f"{path} exists, and differs from the example. Move it, or name another folder."
                )
    for path, content in contents.items():
        if not path.exists():
            write_bytes(content, path)
        click.echo(path)


@command.command("info")
@click.argument("sources", nargs=-1, required=True, metavar="DATA...")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with the warnings in it.")
@click.option("--test", metavar="FILE", help="The test part, if DATA is the train part of a pair.")
@click.option(
    "--task",
    type=click.Choice(list(KINDS), case_sensitive=False),
    help="How to read a single file.  [default: multilabel, except that a file of arrays decides]",
)
@data_options
def info_command(sources: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show a data set's figures, and warn of what spoils an experiment.

    DATA is a catalogue name, a file, or one CSV file a view.
    """
    entry = find_entry(sources[0]) if len(sources) == 1 else None
    data = read_dataset(sources, **options)
    figures, warnings = describe(data), check_data(data)
    if entry and entry.creators:
        figures["creators"] = entry.creators
    if as_json:
        click.echo(json.dumps(figures | {"warnings": warnings}, indent=2))
        return
    for key, value in figures.items():
        if value is not None and value != [] and not key.endswith("_counts") and key != "columns":
            counts = figures.get(key.replace("_names", "_counts")) if key.endswith("_names") else None
            click.echo(f"{key.replace('_', ' '):<18} {_text(value, counts)}")
    for number, line in enumerate(column_type_lines(data) if isinstance(data, MultiLabelData) else ()):
        click.echo(f"{'' if number else 'columns':<18} {line}")
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)


def _text(value: Any, counts: list[int] | None = None) -> str:
    if isinstance(value, list):
        items = [_text(item) + (f" ({counts[at]})" if counts else "") for at, item in enumerate(value[:20])]
        return ", ".join(items) + (f" and {len(value) - 20} more (see --json)" if len(value) > 20 else "")
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    return str(value) if str(value).isprintable() else repr(value)


@command.command("table")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--latex", is_flag=True, help="Print LaTeX, not Markdown.")
@data_dir_option
def table_command(names: tuple[str, ...], latex: bool, data_dir: Path | None) -> None:
    """Measure the RELIAB paper's Table III from the files, and mark each difference.

    NAME is a multi-label benchmark; by default, those of the paper.
    """
    from reliab_cli.report.render.latex import to_latex
    from reliab_cli.report.render.markdown import to_markdown
    from reliab_cli.report.tables.text_table import Block, TextCell, TextTable
    from reliab_cli.reproduction.dataset_table import PAPER_COLUMNS, beside_paper, paper_rows

    printed = paper_rows()
    rows: list[list[TextCell | str]] = []
    for name in [require_entry(name).name for name in names or printed]:
        try:
            data = load_dataset(name, task="multilabel", data_dir=data_dir)
        except NotAvailable:
            rows.append([name, "not available"])
            continue
        assert isinstance(data, MultiLabelData)
        cells = [
            TextCell(f"{figure.measured} (paper {figure.published})", bold=True)
            if figure.published
            else TextCell(figure.measured)
            for figure in beside_paper(data, printed.get(name, {}))
        ]
        rows.append([name, *cells])
    note = "Measured from the files. Sets: distinct label sets. Bold: differs from the paper's Table III."
    if others := [str(row[0]) for row in rows if row[0] not in printed]:
        note += f" Not in the paper: {', '.join(others)}."
    table = TextTable(
        "datasets", "The data sets", ["Data set", *PAPER_COLUMNS.values()], [Block(rows)], [note]
    )
    click.echo(to_latex(table) if latex else to_markdown([table]))

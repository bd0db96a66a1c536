"""`reliab tables`: rebuild what follows from stored scores."""

from pathlib import Path

import click

from reliab_cli.reproduction.reporting import build_report


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
def command(folders: tuple[Path, ...]) -> None:
    """Rebuild tables, figures and report from the stored scores in DIR, fitting nothing."""
    for folder in folders:
        click.echo(build_report(folder))
        click.echo(f"Rebuilt {folder} from its stored scores; nothing was fitted.", err=True)

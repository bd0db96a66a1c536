"""`reliab tables`: rebuild the tables, figures and report of a results folder."""

from contextlib import nullcontext
from pathlib import Path

import click

from reliab_cli.cli.reporting import write_report
from reliab_cli.experiment.config.file import find_config
from reliab_cli.experiment.execution.progress import Messages
from reliab_cli.experiment.grid_edges import grid_warnings
from reliab_cli.experiment.restyle import edited_config, restyled
from reliab_cli.experiment.store.fit_cache import Cache
from reliab_cli.experiment.store.results import read_results, stale_warnings
from reliab_cli.experiment.store.results_folder import ResultsFolder


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--config",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Apply this file's [tables], [tests] and titles.  [default: the run's own config, if edited]",
)
def command(folders: tuple[Path, ...], config: Path | None) -> None:
    """Rebuild tables, figures and report from stored scores, fitting nothing.

    DIR is a results folder; with --config, by default results/NAME.
    """
    if not folders and config is None:
        raise click.UsageError("Give a results folder, or --config FILE.")
    messages = Messages()
    for path in folders or [Path("results", find_config(config or Path()).stem)]:
        results = read_results(path)
        source = config or edited_config(results, path, messages.warn)
        if source and restyled(results, source).config != results.config:
            # A run in this folder would write its own config back.
            with Cache(path / "cache").locked() if (path / "cache").is_dir() else nullcontext():
                folder = ResultsFolder(path, messages.alert)
                folder.save(results := restyled(read_results(path), source))
            messages.say(f"Applied the titles, [tables] and [tests] of {source}.")
        else:
            folder = ResultsFolder(path, messages.alert)
        for line in (*stale_warnings(results), *grid_warnings(results)):
            messages.warn(line)
        click.echo(write_report(results, folder))
        messages.say(f"Rebuilt {path} from its stored scores; nothing was fitted.")

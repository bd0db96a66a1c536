"""`reliab check`: compare results with the published figures, or with other results."""

from pathlib import Path

import click

from reliab_cli.experiment.store.results import Results, read_results, stale_warnings
from reliab_cli.report.drift import find_drift
from reliab_cli.report.render.markdown import escape, to_markdown
from reliab_cli.report.summary import summarise
from reliab_cli.reproduction.agreement import check_published, namesakes
from reliab_cli.utils.wording import counted, listed


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--against",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Compare with these results, row by row.",
)
def command(folder: Path, against: Path | None) -> None:
    """Compare the results in DIR with the published figures, or with other results.

    Exits with 1 if a score differs by more than its tolerance without a known cause, or if there is nothing
    to compare.
    """
    results = _read(folder)
    if against is None:
        reproduction = check_published(results, summarise(results))
        if reproduction.cells.empty:
            if (convention := results.config.convention) != "mulan":
                raise click.ClickException(
                    f"The published figures follow MULAN's conventions, but {folder} follows {convention!r}. "
                    'Set convention = "mulan" in its config and run it again, which reuses the fits.'
                )
            raise click.ClickException(
                f"No score in {folder} has a published figure. That takes the papers' names for data sets "
                "and methods."
            )
        if others := [name for name in namesakes(results) if name in set(reproduction.cells["dataset"])]:
            click.echo(
                f"Warning: the arrays of {listed(others)} are not the catalogue's. They are paired with the "
                "published figures by name alone, so a gap may come from the data.",
                err=True,
            )
        tables, faults, kind = reproduction.tables, reproduction.new, "new deviation"
        compared = counted(len(reproduction.cells), "cell")
    else:
        drift = find_drift(results, _read(against))
        if not drift.n_rows:
            raise click.ClickException(
                f"No row of {folder} matches one of {against} in data set, method, repeat, fold and metric."
            )
        tables, faults, kind = [drift.table], drift.faults, "drifted result"
        compared = counted(drift.n_rows, "row")
    click.echo(to_markdown(tables))
    click.echo(f"### {'Failed' if faults else 'Passed'}: {compared} compared, {counted(len(faults), kind)}")
    if faults:
        click.echo("".join(f"\n- {escape(fault)}" for fault in faults))
        raise SystemExit(1)


def _read(folder: Path) -> Results:
    """Read a results folder, and warn of scores that are stale, incomplete or not fitted here."""
    results = read_results(folder)
    lines = list(stale_warnings(results))
    if partial := dict.fromkeys(f"{method} on {dataset}" for dataset, method, _ in results.incomplete):
        lines.append(f"some splits are missing for {listed(partial)}, which the check leaves out.")
    if stored := results.from_suite:
        lines.append(
            f"it has {counted(len(stored), 'baseline result')} stored with the suite. "
            "'reliab run --refit' fits them here."
        )
    for line in lines:
        click.echo(f"Warning: {folder}: {line}", err=True)
    return results

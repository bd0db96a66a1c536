"""`reliab stats`: significance tests and CD diagrams for anybody's table of scores."""

import json
from pathlib import Path

import click

from reliab_cli.cli.options import encoding_option
from reliab_cli.datasets.writing import safe_filename, write_bytes
from reliab_cli.errors import InputError
from reliab_cli.evaluation.comparison import POST_HOC_TESTS
from reliab_cli.report.figures.diagrams import cd_diagram
from reliab_cli.report.render.markdown import to_markdown
from reliab_cli.report.sheets.score_sheet import read_score_sheet
from reliab_cli.report.sheets.sheet_tests import compare_sheet
from reliab_cli.report.tables.verdicts import verdict_json, verdict_tables


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--control", metavar="METHOD", help="The method set against the others.  [default: best ranked]"
)
@click.option("--metric", metavar="NAME", help="Test only this metric of a long table.")
@click.option(
    "--lower-is-better/--higher-is-better",
    default=None,
    help="The direction of the scores. Metrics that reliab knows have their own; otherwise higher is better.",
)
@click.option("--alpha", type=float, default=0.05, show_default=True, help="The level of the tests.")
@click.option(
    "--post-hoc",
    type=click.Choice(list(POST_HOC_TESTS), case_sensitive=False),
    default="bonferroni-dunn",
    show_default=True,
)
@click.option(
    "-o",
    "--out",
    metavar="DIR",
    type=click.Path(path_type=Path),
    default=".",
    help="Where to write the CD diagrams.  [default: the current folder]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of Markdown.")
@encoding_option
def command(
    file: Path,
    control: str | None,
    metric: str | None,
    lower_is_better: bool | None,
    alpha: float,
    post_hoc: str,
    out: Path,
    as_json: bool,
    encoding: str | None,
) -> None:
    """Test a table of scores, and draw its CD diagram.

    FILE has a row a data set and a column a method, or the columns dataset, method, mean and perhaps metric.
    """
    if not 0 < alpha < 1:
        raise InputError(f"--alpha is {alpha:g}, but must lie between 0 and 1, as 0.05 does.")
    sheet = read_score_sheet(file, encoding)
    for warning in sheet.warnings:
        click.echo(f"Warning: {warning}", err=True)
    tested = compare_sheet(
        sheet, control=control, metric=metric, lower_is_better=lower_is_better, alpha=alpha
    )
    if as_json:
        records = {
            each.metric: {"higher_is_better": each.higher_is_better} | verdict_json(each.comparison, post_hoc)
            for each in tested
        }
        whole = records[tested[0].metric] if len(tested) == 1 else {"metrics": records}
        click.echo(json.dumps(whole, indent=2, allow_nan=False))
    else:
        click.echo(to_markdown(verdict_tables({each.heading: each.comparison for each in tested}, post_hoc)))
    for each in tested:
        if ranking := each.comparison.ranking:
            name = f"{file.stem}-cd" + (f"-{safe_filename(each.metric)}" if len(sheet.means) > 1 else "")
            picture = cd_diagram(name, each.heading, each.comparison, ranking, post_hoc)
            for filename, content in picture.files().items():
                write_bytes(content, out / filename)
            click.echo(f"Wrote {out / name}.pdf and .svg", err=True)

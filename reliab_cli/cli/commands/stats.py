"""`reliab stats`: significance tests and CD diagrams for anybody's table of scores."""

import json
import math
from pathlib import Path

import click

from reliab_cli.experiment.store.folder import SharedFolder
from reliab_cli.report.figures.diagrams import cd_diagram
from reliab_cli.report.render.markdown import escape, to_markdown
from reliab_cli.report.sheets.column_roles import AXES
from reliab_cli.report.sheets.score_sheet import read_score_sheet
from reliab_cli.report.sheets.sheet_tests import compare_sheet
from reliab_cli.report.tables.text_table import TextTable
from reliab_cli.report.tables.verdicts import verdict_json, verdict_tables
from reliab_cli.report.titles import numbered, slug
from reliab_cli.stats.comparison import POST_HOC_TESTS
from reliab_cli.stats.differences import ZERO_RULES, Zeros
from reliab_cli.utils.errors import InputError


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--control",
    metavar="METHOD",
    help="A method, chosen before seeing the scores, to set against the others.  [default: test all pairs]",
)
@click.option("--metric", metavar="NAME", help="Test only this metric of a long table.")
@click.option(
    "--methods-in",
    type=click.Choice(list(AXES), case_sensitive=False),
    help="Where a wide table has its methods.  [default: as its headings say, else columns]",
)
@click.option(
    "--lower-is-better/--higher-is-better",
    default=None,
    help="The direction of the scores.  [default: as the names in the table or of the file say, else higher]",
)
@click.option("--alpha", type=float, default=0.05, show_default=True, help="The level of the tests.")
@click.option(
    "--post-hoc",
    type=click.Choice(list(POST_HOC_TESTS), case_sensitive=False),
    help="The test of the mean ranks.  [default: nemenyi, or bonferroni-dunn with --control]",
)
@click.option(
    "--zeros",
    type=click.Choice(list(ZERO_RULES), case_sensitive=False),
    default="drop",
    show_default=True,
    help="What Wilcoxon's test does with equal scores. Demsar (2006) splits their ranks.",
)
@click.option(
    "--rope",
    type=float,
    metavar="WIDTH",
    help="Add the Bayesian signed-rank test. Differences within WIDTH, in the scores' unit, count as none.",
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
@click.option("--encoding", metavar="NAME", help="The encoding of FILE, such as cp1252.  [default: utf-8]")
def command(
    file: Path,
    control: str | None,
    metric: str | None,
    methods_in: str | None,
    lower_is_better: bool | None,
    alpha: float,
    post_hoc: str | None,
    zeros: Zeros,
    rope: float | None,
    out: Path,
    as_json: bool,
    encoding: str | None,
) -> None:
    """Test a table of scores, and draw its CD diagram.

    FILE has a row a data set and a column a method, or the columns dataset, method, mean and perhaps metric.
    It may be CSV, a workbook, or a Markdown or LaTeX table.
    """
    if not 0 < alpha < 1:
        raise InputError(f"--alpha is {alpha:g}, but must lie between 0 and 1, as 0.05 does.")
    if rope is not None and not 0 <= rope < math.inf:
        raise InputError(f"--rope is {rope:g}, but must be a difference of scores, 0 or more, as 0.01 is.")
    post_hoc = post_hoc or ("nemenyi" if control is None else "bonferroni-dunn")
    sheet = read_score_sheet(file, encoding, AXES[methods_in] if methods_in else None)
    for warning in sheet.warnings:
        click.echo(f"Warning: {warning}", err=True)
    tested = compare_sheet(
        sheet,
        control=control,
        metric=metric,
        lower_is_better=lower_is_better,
        alpha=alpha,
        zeros=zeros,
        rope=rope,
    )
    understood = sheet.understood + [each.understood for each in tested]
    if control is None:
        understood.append("No --control is named, so the p-values are adjusted for all pairs of methods.")
    if as_json:
        click.echo("\n".join(understood), err=True)
        records = {
            each.metric: {"higher_is_better": each.direction.higher_is_better}
            | verdict_json(each.comparison, post_hoc)
            for each in tested
        }
        whole = records[tested[0].metric] if len(tested) == 1 else {"metrics": records}
        click.echo(json.dumps(whole, indent=2, allow_nan=False))
    else:
        click.echo("### How the table was read\n\n" + "".join(f"- {escape(line)}\n" for line in understood))
        tables = verdict_tables({each.heading: each.comparison for each in tested}, post_hoc)
        click.echo(to_markdown([_with_pairs_as_rows(table) for table in tables]))
    folder = SharedFolder(out, lambda text: click.echo(text, err=True), ".reliab-written.json")
    names: set[str] = set()
    for each in tested:
        name = numbered(f"{file.stem}-cd" + (f"-{slug(each.metric)}" if len(sheet.means) > 1 else ""), names)
        if ranking := each.comparison.ranking:
            folder.add(cd_diagram(name, each.heading, each.comparison, ranking, post_hoc).files())
            click.echo(f"Wrote {out / name}.pdf and .svg", err=True)


def _with_pairs_as_rows(table: TextTable) -> TextTable:
    """Transpose a table of all pairs of methods, which would be too wide for a terminal."""
    return table.transposed() if table.columns_are == "Methods" and len(table.header) > 2 else table

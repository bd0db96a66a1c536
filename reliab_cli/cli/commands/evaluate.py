"""`reliab evaluate`: how good a stored model is on rows with true labels."""

import json
from pathlib import Path
from typing import Any

import click

from reliab_cli.cli.fit_summary import quality_lines
from reliab_cli.cli.model_options import decision_options, explaining, model_argument, trust_option, trusting
from reliab_cli.cli.outputs import OUTPUT_FILE, TableOutput, check_distinct, check_output, force_option, say
from reliab_cli.cli.reading_options import data_options, show_notes
from reliab_cli.pipeline.decisions import DecisionRule
from reliab_cli.pipeline.evaluation import evaluate_model
from reliab_cli.pipeline.label_errors import ERROR_HEADINGS, wrong_rows
from reliab_cli.pipeline.model import load_model
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.output_files import check_replaceable, is_stream, open_output
from reliab_cli.utils.table_files import Rows, TableKind
from reliab_cli.utils.wording import counted
from reliab_cli.utils.writing import from_text


@click.command("evaluate")
@model_argument
@click.argument("source", metavar="DATA")
@click.option("-o", "--out", type=OUTPUT_FILE, metavar="FILE.html", help="Also write a report with plots.")
@click.option("--errors", type=OUTPUT_FILE, metavar="FILE", help="Also list the wrong rows, the worst first.")
@click.option(
    "--against",
    type=click.Path(path_type=Path),
    metavar="MODEL",
    help="Compare with this model on the same rows.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@force_option
@decision_options
@trust_option
@data_options
def command(
    path: Path,
    source: str,
    out: Path | None,
    errors: Path | None,
    against: Path | None,
    as_json: bool,
    force: bool,
    top_k: int | None,
    at_least: int | None,
    threshold: float | None,
    precision: float | None,
    trust: tuple[str, ...],
    **reading: Any,
) -> None:
    """Score a model on DATA, beside always predicting the commonest labels.

    DATA holds its labels as the training file did; if not, name them with --labels. Rows that repeat
    training rows are left out.
    """
    rule = DecisionRule(top_k, at_least, threshold, precision)
    inputs: list[str | Path | None] = [path, source, against, reading["labels"]]
    check_distinct({"--json": Path("-") if as_json else None, "-o": out, "--errors": errors})
    if out:
        _check_page(out, inputs, force)
    table = TableOutput.checked(errors, inputs, force) if errors else None
    with trusting(trust):
        model = load_model(path, trust=trust)
        kind = TableKind("errors", lambda headings, rows: _are_errors(model.text_names, headings, rows))
        if table:
            table.check_replaceable(kind)
        other = None if against is None else (against.name, load_model(against, trust=trust))
        with explaining(f"{path} cannot be evaluated on {source}"):
            found = evaluate_model(model, source, rule, reading, other)
    show_notes(found.data.name, found.notes)
    if as_json:
        click.echo(json.dumps(found.quality, indent=2))
    else:
        say("\n".join(quality_lines(found.quality)), out, errors)
    wrong = wrong_rows(found.scored, found.data) if table or out else None
    printed = Path("-") if as_json else None
    if table and wrong is not None:
        n_rows = table.write([wrong], kind, wrong.columns[0])
        say(f"\nWrote {counted(n_rows, 'wrong row')} to {errors}.", printed, out, errors)
    if out:
        from reliab_cli.report.model_page import model_page  # brings matplotlib

        page = model_page(path.name, model.card["command"] if model.card else "", found, wrong)
        with open_output(out) as file:
            file.write(f"{page}\n".encode(errors="replace"))
        say("\n" * (not table) + f"Wrote the report to {out}.", printed, out, errors)


def _check_page(out: Path, inputs: list[Any], force: bool) -> None:
    from reliab_cli.report.model_page import is_model_page

    if out.suffix.lower() not in (".html", ".htm") and not is_stream(out):
        raise InputError(
            f"Cannot write {out}: the report is a web page. End the name in .html, or see --errors."
        )
    check_output(out, inputs)
    if not force:
        check_replaceable(out, "a model's report", is_model_page)


def _are_errors(text_names: tuple[str, ...], headings: list[str], rows: Rows) -> bool:
    """Tell whether a table is an earlier list of errors, without a further column or a corrected label."""
    texts = [heading.rstrip("_") for heading in headings[5:]]
    if headings[1:5] != ERROR_HEADINGS or texts != [name.rstrip("_") for name in text_names]:
        return False
    for row in rows:
        true, predicted, missed, extra = (set(from_text(cell).split(";")) - {""} for cell in row[1:5])
        if missed != true - predicted or not extra <= predicted - true:
            return False
    return True

"""`reliab review`: the training rows whose labels are probably wrong."""

from pathlib import Path
from typing import Any

import click

from reliab_cli.cli.failures import reporting_failure
from reliab_cli.cli.model_options import method_option, printing_warnings, seed_option, warn
from reliab_cli.cli.outputs import TableOutput, force_option, parse_score, say, table_option
from reliab_cli.cli.params import param_option
from reliab_cli.cli.reading_options import data_options, show_notes
from reliab_cli.datasets.checks import checks_affecting_scores
from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.pipeline.label_errors import REVIEW_HEADINGS, doubtful_labels
from reliab_cli.pipeline.training import Trainer
from reliab_cli.utils.table_files import Rows, TableKind
from reliab_cli.utils.wording import counted


@click.command("review")
@click.argument("source", metavar="DATA")
@table_option
@method_option
@seed_option
@click.option(
    "--folds",
    type=click.IntRange(2),
    metavar="K",
    help="The folds for held-out scores.  [default: auto's own; otherwise 5]",
)
@force_option
@param_option
@data_options
def command(
    source: str,
    out: Path,
    method: str,
    seed: int,
    folds: int | None,
    force: bool,
    params: dict[str, Any],
    **reading: Any,
) -> None:
    """List the rows of DATA whose labels are probably wrong, the worst first.

    Each row is scored by a model that has not seen it. A line holds the row's id, a doubtful label, its given
    value (1 or 0), and the score with which the model disagrees.
    """
    output = TableOutput.checked(out, [source, reading["labels"], reading["train_labels"]], force)
    output.check_replaceable(kind := TableKind("doubtful labels", _are_doubtful_labels))
    spec = MethodSpec.of(method, params, "multilabel", Path.cwd())
    data = load_dataset(source, task="multilabel", **reading)
    assert isinstance(data, MultiLabelData)
    show_notes(data.name, [*data.notes, *checks_affecting_scores(data)])
    with spec.code.importable(), reporting_failure(method, data.name), printing_warnings():
        scored = Trainer(method, spec.build, seed).held_out_scores(data, folds, warn)
    table, n_rows = doubtful_labels(scored, data)
    output.write([table], kind, table.columns[0])
    found = f"{counted(len(table), 'doubtful label')} in {n_rows} of the {data.n_rows} rows"
    say(f"Wrote {found} to {out}, the worst first.", out)


def _are_doubtful_labels(headings: list[str], rows: Rows) -> bool:
    if headings[1:] != REVIEW_HEADINGS:
        return False
    for row in rows:
        if row[2] not in ("0", "1"):
            return False
        parse_score(row[3])
    return True

"""`reliab predict`: a stored model's labels and scores for new rows."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click
import pandas as pd

from reliab_cli.cli.options import data_options
from reliab_cli.cli.outputs import OUTPUT_FILE, check_output
from reliab_cli.datasets.loading import read_options
from reliab_cli.methods.user_code import UserCode
from reliab_cli.pipeline.decisions import DecisionRule
from reliab_cli.pipeline.model import predict_file
from reliab_cli.pipeline.model_file import load_model
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import write_csv_blocks


@click.command("predict")
@click.argument("path", type=click.Path(path_type=Path), metavar="MODEL")
@click.argument("source", metavar="DATA")
@click.option("-o", "--out", type=OUTPUT_FILE, required=True, metavar="FILE.csv", help="The file to write.")
@click.option("--top-k", type=int, metavar="K", help="Set the K best labels; with --threshold, at most K.")
@click.option(
    "--at-least", type=int, metavar="K", help="Where fewer than K labels are set, add the next best."
)
@click.option(
    "--threshold",
    type=float,
    metavar="T",
    help="Set the labels whose score is at least T.  [default: the method decides]",
)
@click.option(
    "--tags", is_flag=True, help="Add a column 'tags' with the labels that are set, joined with ';'."
)
@click.option(
    "--trust",
    multiple=True,
    metavar="TYPE",
    help="Let the model load this type, which runs its code; repeatable. Built-in methods need none.",
)
@data_options
def command(
    path: Path,
    source: str,
    out: Path,
    top_k: int | None,
    at_least: int | None,
    threshold: float | None,
    tags: bool,
    trust: tuple[str, ...],
    data_dir: Path | None,
    **reading: Any,
) -> None:
    """Write each row's id, a 0/1 column for each label, then a <label>_score column for each.

    The columns of DATA are matched to the model's by name. Others, labels too, are ignored, and the model
    knows its text and its id. So --labels and --text are never needed, and --id only for another column.
    """
    check_output(out, [path, source, reading["labels"], reading["train_labels"]])
    if out.suffix.lower() in {".xlsx", ".xls", ".parquet"}:
        _warn(f"{out} will hold CSV. Name it .csv for a spreadsheet to open it.")
    rule, options = DecisionRule(top_k, at_least, threshold), read_options(**reading)
    with UserCode.read({name.rpartition(".")[0] for name in trust} - {""}, Path.cwd()).importable():
        model = load_model(path, trust=trust)
        answers = predict_file(model, source, options, rule, tags, data_dir, _warn)
        n_rows = write_csv_blocks(_explained(answers, f"{path} cannot predict {source}"), out)
    click.echo(f"Wrote {len(model.label_names)} labels and their scores for {n_rows} rows to {out}.")


def _warn(warning: str) -> None:
    click.echo(f"Warning: {warning}", err=True)


def _explained(answers: Iterable[pd.DataFrame], failure: str) -> Iterator[pd.DataFrame]:
    try:
        yield from answers
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # a user's method may raise anything
        raise InputError(f"{failure}: {type(error).__name__}: {error}") from error

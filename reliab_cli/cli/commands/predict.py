"""`reliab predict`: a stored model's labels and scores for new rows."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import click
import pandas as pd

from reliab_cli.cli.options import data_options
from reliab_cli.cli.outputs import TableOutput, force_option, looks_like_ids, parse_score, say, table_option
from reliab_cli.datasets.loading import read_options
from reliab_cli.methods.user_code import UserCode
from reliab_cli.pipeline.decisions import TAGS, DecisionRule
from reliab_cli.pipeline.model import load_model, predict_file
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.table_files import Record, Rows, TableKind, json_value
from reliab_cli.utils.writing import from_text


@click.command("predict")
@click.argument("path", type=click.Path(path_type=Path), metavar="MODEL")
@click.argument("source", metavar="DATA")
@table_option
@force_option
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
    force: bool,
    top_k: int | None,
    at_least: int | None,
    threshold: float | None,
    tags: bool,
    trust: tuple[str, ...],
    data_dir: Path | None,
    **reading: Any,
) -> None:
    """Write each row's id, a 0/1 column for each label, then a <label>_score column for each.

    In JSON lines a row is {"id": ..., "tags": [...], "scores": {...}}.

    The columns of DATA are matched to the model's by name. Others, labels too, are ignored, and the model
    knows its text and its id. So --labels and --text are never needed, and --id only for another column.
    """
    output = TableOutput.checked(out, [path, source, reading["labels"], reading["train_labels"]], force)
    rule, options = DecisionRule(top_k, at_least, threshold), read_options(**reading)
    with UserCode.read({name.rpartition(".")[0] for name in trust} - {""}, Path.cwd()).importable():
        model = load_model(path, trust=trust)
        id_name = options.id or model.id_name
        output.check_replaceable(kind := prediction_kind(id_name))
        output.check_size(0, 2 * len(model.label_names) + tags)
        answers = predict_file(model, source, options, rule, tags, data_dir, _warn)
        n_rows = output.write(_explained(answers, f"{path} cannot predict {source}"), kind, id_name)
    say(f"Wrote {len(model.label_names)} labels and their scores for {n_rows} rows to {out}.", out)


def prediction_kind(id_name: str | None) -> TableKind:
    """Describe the table of predictions. id_name: the heading that its ids would have now."""
    return TableKind("predictions", partial(_are_predictions, id_name), _to_records, _from_record)


def _column_ranges(headings: list[str]) -> tuple[slice, slice] | None:
    """Find the 0/1 columns and the score columns, which lie between an optional id and optional tags."""
    end = len(headings) - (headings[-1] == TAGS)
    start, n_labels = end % 2, end // 2
    labels, scores = slice(start, start + n_labels), slice(start + n_labels, end)
    is_match = n_labels and [f"{label}_score" for label in headings[labels]] == headings[scores]
    return (labels, scores) if is_match else None


def _are_predictions(id_name: str | None, headings: list[str], rows: Rows) -> bool:
    if not (ranges := _column_ranges(headings)):
        return False
    labels, scores = ranges
    names = headings[labels]
    has_other_first_column = labels.start and headings[0] != id_name
    first_cells = []
    for row in rows:
        if not {"0", "1"}.issuperset(row[labels]):
            return False
        if row[scores.stop :] and from_text(row[-1]) != ";".join(compress(names, map(int, row[labels]))):
            return False  # the user's own tags, or corrected labels
        for cell in row[scores]:
            parse_score(cell)
        if has_other_first_column:
            first_cells.append(row[0])
    return looks_like_ids(first_cells)


def _to_records(frame: pd.DataFrame) -> Iterator[Record]:
    ranges = _column_ranges(list(frame.columns))
    assert ranges is not None
    labels, scores = ranges
    names = list(frame.columns[labels])
    for row in frame.itertuples(index=False, name=None):
        yield ({"id": row[0]} if labels.start else {}) | {
            "tags": list(compress(names, row[labels])),
            "scores": dict(zip(names, map(json_value, row[scores]), strict=True)),
        }


def _from_record(record: Record) -> Record:
    """Flatten a row of JSON lines. Its id needs no check, since its key says what it is."""
    scores = record["scores"]
    if not (record.keys() <= {"id", "tags", "scores"} and {*record["tags"]} <= {*scores}):
        raise ValueError("it is not a prediction")
    decisions = {label: int(label in record["tags"]) for label in scores}
    return decisions | {f"{label}_score": score for label, score in dict(scores).items()}


def _warn(warning: str) -> None:
    click.echo(f"Warning: {warning}", err=True)


def _explained(answers: Iterable[pd.DataFrame], failure: str) -> Iterator[pd.DataFrame]:
    try:
        yield from answers
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # a user's method may raise anything
        raise InputError(f"{failure}: {type(error).__name__}: {error}") from error

"""`reliab predict`: a stored model's labels and scores for new rows."""

from pathlib import Path
from typing import Any

import click

from reliab_cli.cli.options import data_options
from reliab_cli.cli.outputs import OUTPUT_FILE, check_output
from reliab_cli.datasets.loading import load_features
from reliab_cli.datasets.writing import write_csv
from reliab_cli.errors import InputError
from reliab_cli.methods.user_code import UserCode
from reliab_cli.models.file import load_model


@click.command("predict")
@click.argument("path", type=click.Path(path_type=Path), metavar="MODEL")
@click.argument("source", metavar="DATA")
@click.option("-o", "--out", type=OUTPUT_FILE, required=True, metavar="FILE.csv", help="The file to write.")
@click.option(
    "--trust",
    multiple=True,
    metavar="TYPE",
    help="Let the model load this type, which runs its code; repeatable. Built-in methods need none.",
)
@data_options
def command(
    path: Path, source: str, out: Path, trust: tuple[str, ...], labels: str | None, **reading: Any
) -> None:
    """Write a 0/1 column for each label, then a <label>_score column for each.

    The columns of DATA are matched to the model's by name. Others, labels too, are ignored, so --labels is
    never needed.
    """
    check_output(out, [path, source, labels])
    with UserCode.read({name.rpartition(".")[0] for name in trust} - {""}, Path.cwd()).importable():
        model = load_model(path, trust=trust)
        X = load_features(
            source, model.columns, **{key: reading[key] for key in ("encoding", "data_dir", "orientation")}
        )
        try:
            answer = model.predict(X)
        except InputError:
            raise
        except (Exception, SystemExit) as error:  # a user's method may raise anything
            raise InputError(f"{path} cannot predict {source}: {type(error).__name__}: {error}") from error
    write_csv(answer, out)
    click.echo(f"Wrote {len(model.label_names)} labels and their scores for {len(answer)} rows to {out}.")

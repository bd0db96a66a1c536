"""`reliab fit`: train a classifier on all rows, and store it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from reliab_cli.cli.failures import reporting_failure
from reliab_cli.cli.fit_summary import summary_lines
from reliab_cli.cli.options import data_options, show_notes
from reliab_cli.cli.outputs import OUTPUT_FILE, check_output, force_option, say
from reliab_cli.cli.params import param_option
from reliab_cli.datasets.checks import checks_affecting_scores
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.methods.registry import canonical_name
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.pipeline.decisions import prediction_headings
from reliab_cli.pipeline.model_file import check_storable
from reliab_cli.pipeline.training import Trainer
from reliab_cli.pipeline.values import trust_options
from reliab_cli.utils.output_files import check_model_path


@click.command("fit")
@click.argument("source", metavar="DATA")
@click.option(
    "-m",
    "--method",
    type=canonical_name,
    metavar="METHOD",
    default="auto",
    help="A classifier of 'reliab methods', or module:Class.  [default: auto]",
)
@click.option("-o", "--out", type=OUTPUT_FILE, required=True, metavar="MODEL", help="The file to write.")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="The method's seed.  [default: 0]",
)
@click.option(
    "--cut",
    type=click.Choice(["micro_f1", "macro_f1"], case_sensitive=False),
    help="Decide by thresholds learnt from held-out scores: one for all labels, or one for each.",
)
@force_option
@param_option
@data_options
def command(
    source: str,
    method: str,
    out: Path,
    seed: int,
    cut: str | None,
    force: bool,
    params: dict[str, Any],
    **reading: Any,
) -> None:
    """Train a model on all rows of DATA, for 'reliab predict'.

    DATA is a catalogue name or a file of multi-label data. Without -m it blends the methods that suit the
    data, and says how good the model is; --param budget=SECONDS limits its time.
    """
    check_output(out, [source, reading["labels"], reading["train_labels"]])
    check_model_path(out, force=force)
    spec = MethodSpec.of(method, params, "multilabel", Path.cwd())
    data = load_dataset(source, task="multilabel", **reading)
    assert isinstance(data, MultiLabelData)
    show_notes(data.name, [*data.notes, *checks_affecting_scores(data)])
    prediction_headings(data.label_names, data.id_name)  # a clash is better known before the fit
    trainer = Trainer(method, spec.build, seed, cut)
    with spec.code.importable():
        check_storable(method, trainer.estimator(data))
        with reporting_failure(method, data.name), _printing_warnings():
            model, _ = trainer.train(data, warn=_warn)
            to_trust = model.save(out, force=force)

    say("\n".join(summary_lines(model, data, out)), out)
    if to_trust:
        _warn(f"'reliab predict' opens it only with: {trust_options(to_trust)}")


@contextmanager
def _printing_warnings() -> Iterator[None]:
    """Print each of the method's warnings once, as a line without its place in the source."""
    printed = set()

    def show(message: Warning | str, *place: object) -> None:
        if (line := " ".join(str(message).split())) not in printed:
            printed.add(line)
            _warn(line)

    with warnings.catch_warnings():
        warnings.showwarning = show  # type: ignore[assignment]
        yield


def _warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)

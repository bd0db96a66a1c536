"""`reliab fit`: train a classifier on all rows, and store it."""

from pathlib import Path
from time import perf_counter
from typing import Any

import click

from reliab_cli.cli.failures import reporting_failure
from reliab_cli.cli.fit_summary import summary_lines
from reliab_cli.cli.model_options import method_option, printing_warnings, seed_option, warn
from reliab_cli.cli.outputs import OUTPUT_FILE, TableOutput, check_distinct, check_output, force_option, say
from reliab_cli.cli.params import param_option
from reliab_cli.cli.prediction_files import prediction_kind
from reliab_cli.cli.reading_options import data_options, show_notes
from reliab_cli.datasets.checks import checks_affecting_scores
from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.estimators.multilabel.common.fit_context import started_at
from reliab_cli.methods.spec import MethodSpec
from reliab_cli.pipeline.classifying import with_fine_tuning
from reliab_cli.pipeline.final_model import QualityPlan, fit_final_model, held_out_table, output_headings
from reliab_cli.pipeline.model_file import check_storable
from reliab_cli.pipeline.stored_values import trust_options
from reliab_cli.pipeline.training import Trainer
from reliab_cli.utils.output_files import check_model_path
from reliab_cli.utils.threads import using_threads


@click.command("fit")
@click.argument("source", metavar="DATA")
@method_option
@click.option("-o", "--out", type=OUTPUT_FILE, required=True, metavar="MODEL", help="The file to write.")
@seed_option
@click.option(
    "--cut",
    type=click.Choice(["micro_f1", "macro_f1"], case_sensitive=False),
    help="Decide by thresholds learnt from held-out scores: one for all labels, or one for each.",
)
@click.option("--test", metavar="FILE", help="Measure the quality on this file, not on held-out rows.")
@click.option(
    "--time",
    metavar="COLUMN",
    help="Measure it on the latest fifth of the rows, from a model of the earlier ones.",
)
@click.option(
    "--held-out",
    type=OUTPUT_FILE,
    metavar="FILE",
    help="Also write each row's held-out scores, as 'predict' would.",
)
@click.option(
    "--folds",
    type=click.IntRange(0),
    metavar="K",
    help="The folds for held-out scores; 0 saves their time.  [default: those of auto or --cut; otherwise 3]",
)
@click.option("--fine-tune", is_flag=True, help="Also train the --encoder, as one more member of auto.")
@click.option(
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="Threads; their number does not change the model.  [default: all cores]",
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
    test: str | None,
    time: str | None,
    held_out: Path | None,
    folds: int | None,
    fine_tune: bool,
    jobs: int | None,
    force: bool,
    params: dict[str, Any],
    **reading: Any,
) -> None:
    """Train a model on all rows of DATA, for 'reliab predict'.

    DATA is a catalogue name or a file of multi-label data. Without -m it blends the methods that suit the
    data; --param budget=SECONDS limits its time. It says how good the model is on held-out rows, beside
    always predicting the commonest labels.
    """
    start = perf_counter()
    plan = QualityPlan(folds, held_out is not None, test, time)
    inputs = [source, test, reading["labels"], reading["train_labels"]]
    check_distinct({"-o": out, "--held-out": held_out})
    check_output(out, inputs)
    table = TableOutput.checked(held_out, inputs, force) if held_out else None
    check_model_path(out, force=force)
    params = with_fine_tuning(method, params) if fine_tune else params
    spec = MethodSpec.of(method, params, "multilabel", Path.cwd())
    data = load_dataset(source, task="multilabel", **reading)
    assert isinstance(data, MultiLabelData)
    show_notes(data.name, [*data.notes, *checks_affecting_scores(data)])
    headings = output_headings(data)  # a clash is better known before the fit
    kind = prediction_kind(data.id_name, data.label_names)
    if table:
        table.check_replaceable(kind)
        table.check_size(data.n_rows, len(headings))
    trainer = Trainer(method, spec.build, seed, cut)
    with spec.code.importable():
        check_storable(method, trainer.estimator(data))
        with (
            reporting_failure(method, data.name),
            printing_warnings(),
            using_threads(jobs),
            started_at(start),
        ):
            model, scored = fit_final_model(trainer, data, plan, source, params, reading, warn)
            to_trust = model.save(out, force=force)

    say("\n".join(summary_lines(model, data, out)), out, held_out)
    if table and scored:
        table.write([held_out_table(scored, data)], kind, data.id_name)
        say(f"\nWrote the held-out scores of {len(scored.rows)} rows to {held_out}.", out, held_out)
    if to_trust:
        warn(f"'reliab predict' opens it only with: {trust_options(to_trust)}")

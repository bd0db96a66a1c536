"""What `fit`, `info` and `evaluate` print of a model and its quality."""

from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.pretrained import ENGLISH, MULTILINGUAL
from reliab_cli.datasets.statistics import column_type_lines
from reliab_cli.pipeline.classifying import holds_out_rows
from reliab_cli.pipeline.decisions import ANY, ONE
from reliab_cli.pipeline.model import Model
from reliab_cli.pipeline.model_card import Quality
from reliab_cli.preprocessing.text import model_encoder
from reliab_cli.report import model_tables as tables
from reliab_cli.report.model_tables import PlainTable

PRECISIONS = (0.8, 0.9, 0.95)
_MOST_CONFUSIONS = 5


def summary_lines(model: Model, data: MultiLabelData, path: Path) -> Iterator[str]:
    """Yield the model's sizes, its columns' types, what it chose and its quality."""
    (n_rows, n_labels), n_features = data.Y.shape, len(model.feature_names)
    words = f" ({n_features - data.X.shape[1]} of them from text)" if data.texts else ""
    sizes = f"{n_rows} rows, {n_features} features{words} and {n_labels} labels"
    yield f"Wrote {path}: {model.method} on {sizes}."
    yield from column_type_lines(data)
    yield from training_lines(model)
    if data.texts and not data.encoder:
        yield "\nWith few rows, a pretrained encoder often does better. It needs the extra 'text'. Try"
        yield f"--encoder {ENGLISH} for English, or else\n--encoder {MULTILINGUAL}."


def training_lines(model: Model) -> Iterator[str]:
    """Yield what the model chose in training, and how good it was found to be."""
    estimator, card = model.estimator, model.card
    if encoder := model_encoder(model.vocabularies):
        yield f"Encoder: {encoder[0]}, revision {encoder[1]}."
    if chosen := getattr(estimator, "best_params_", None):
        yield f"Chosen: {', '.join(f'{name}={value}' for name, value in chosen.items())}."
    if holds_out_rows(estimator):
        weights = sorted(estimator.weights_.items(), key=lambda member: -member[1])
        yield f"Members and their weights: {', '.join(f'{name} {weight:.2f}' for name, weight in weights)}."
        if card and estimator.n_rows_ < card["rows"]:
            yield f"The budget allowed for only {estimator.n_rows_} of the rows."
    if model.labels_per_row != ANY:
        count = "exactly one" if model.labels_per_row == ONE else "at least one"
        yield f"Every training row has {count} label, so every prediction does."
    if not card:
        yield "\nThe model is from an earlier release, which stored no held-out scores."
        yield "--precision does not work with it. 'reliab evaluate' measures its quality on a file."
        return
    if card["quality"]:
        yield ""
        yield from quality_lines(card["quality"], card["label_counts"])
    else:
        yield "\nThe model's quality is unknown, as no rows were held out."
        yield "The groups or --folds were too few, or the budget too short. 'reliab evaluate' measures it."
    if card["precision_curve"] is not None:
        yield "\nWhat 'reliab predict --precision' keeps of the held-out rows:"
        yield _text(_precision_table(model))


def quality_lines(quality: Quality, training_counts: list[int] | None = None) -> Iterator[str]:
    yield f"On {printable(quality['about'])}:"
    yield _text(tables.overall_table(quality))
    yield printable(tables.baseline_verdict(quality))
    if "against" in quality:
        yield "\n" + _text(tables.comparison_table(quality))
        yield printable(tables.comparison_verdict(quality))
    yield "\n" + _text(tables.label_table(quality))
    yield from map(printable, tables.label_verdicts(quality, training_counts))
    if quality["confusions"]:
        yield "\nMost often confused:"
        yield _text(tables.confusion_table(quality, _MOST_CONFUSIONS))


def printable(text: str) -> str:
    """Escape the characters with which a user's text could steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _precision_table(model: Model) -> PlainTable:
    rows = []
    for precision in PRECISIONS:
        point = model.operating_point(precision)
        kept = [f"{point.recall:.0%}", f"{point.tagged:.0%}"] if point else ["not reached", "-"]
        rows.append([f"{precision:.0%}", *kept])
    return PlainTable(["Precision", "True labels found", "Rows with a label"], rows)


def _text(table: PlainTable) -> str:
    alignment = ["left" if at < table.n_text else "right" for at in range(len(table.headings))]
    rows = [list(map(printable, row)) for row in table.rows]
    return tabulate(rows, table.headings, disable_numparse=True, colalign=alignment)

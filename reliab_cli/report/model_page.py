"""The report of `reliab evaluate`: one page that needs no other file, no network and no script."""

from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from reliab_cli.pipeline.evaluation import Evaluation
from reliab_cli.report import model_tables as tables
from reliab_cli.report.figures.model_plots import model_pictures

_MARK = '<meta name="generator" content="reliab evaluate">'
_MOST_CONFUSIONS, _MOST_ERRORS, _LONGEST_TEXT = 15, 30, 400


def model_page(name: str, command: str, evaluation: Evaluation, errors: pd.DataFrame) -> str:
    """Render the page of the model `name`, which `command` made. errors: as `wrong_rows` lists them."""
    quality = evaluation.quality
    headings = [errors.columns[0], "True", "Predicted", *evaluation.data.text_names]
    worst = errors.head(_MOST_ERRORS).drop(columns=["missed", "extra"])
    rows = [[_abridged(str(cell)) for cell in row] for row in worst.itertuples(index=False, name=None)]
    environment = Environment(
        loader=PackageLoader(__package__, "render"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    return environment.get_template("model.html.jinja").render(
        mark=_MARK,
        name=name,
        command=command,
        quality=quality,
        notes=evaluation.notes,
        tables=tables,
        confusions=tables.confusion_table(quality, _MOST_CONFUSIONS),
        errors=tables.PlainTable(headings, rows, len(headings)),
        n_errors=len(errors),
        pictures=model_pictures(evaluation.scored, quality),
    )


def is_model_page(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(512)


def _abridged(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} …"

"""`reliab info`: what a stored model is, and how it was made."""

import json
from pathlib import Path
from typing import Any

import click

from reliab_cli.cli.fit_summary import printable, training_lines
from reliab_cli.cli.model_options import model_argument, trust_option, trusting
from reliab_cli.pipeline.model import Model, load_model


@click.command("info")
@model_argument
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
@trust_option
def command(path: Path, as_json: bool, trust: tuple[str, ...]) -> None:
    """Show a model's method, columns, labels and quality, and the command that made it."""
    with trusting(trust):
        model = load_model(path, trust=trust)
    facts = _facts(model)
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    by_type: dict[str, list[str]] = {}
    for column in facts["columns"]:
        by_type.setdefault(column["type"], []).append(repr(column["name"]))
    lines = [
        ("method", model.method),
        ("version", f"reliab {model.version}"),
        ("command", facts["command"] or "not recorded"),
        ("rows", str(facts["rows"] or "not recorded")),
        *(
            ("" if at else "columns", f"{kind}: {_some(names)}")
            for at, (kind, names) in enumerate(by_type.items())
        ),
        ("labels", _some(list(model.label_names)) if model.has_many_labels else ", ".join(model.label_names)),
    ]
    click.echo(
        "\n".join([*(f"{title:<9}{printable(text)}" for title, text in lines), *training_lines(model)])
    )
    for note in model.quality["warnings"] if model.quality else ():
        click.echo(f"Warning: the test rows: {printable(note)}", err=True)


def _facts(model: Model) -> dict[str, Any]:
    card = model.card
    types = {model.id_name: "id"} if model.id_name else {}
    types |= {column.name: column.type for column in model.columns} | dict.fromkeys(model.text_names, "text")
    columns = card["column_types"] if card and card["column_types"] else list(types.items())
    return {
        "method": model.method,
        "version": model.version,
        "command": card["command"] if card else None,
        "rows": card["rows"] if card else None,
        "columns": [{"name": name, "type": kind} for name, kind in columns],
        "labels": list(model.label_names),
        "labels_per_row": model.labels_per_row,
        "quality": model.quality,
    }


def _some(names: list[str], most: int = 50) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")

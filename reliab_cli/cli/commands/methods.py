"""`reliab methods`: the built-in methods, with their parameters, defaults and references."""

import inspect
import re

import click

from reliab_cli.methods.registry import (
    METHOD_FAMILIES,
    METHODS,
    canonical_name,
    families_of,
    load_method,
    method_names,
)
from reliab_cli.utils.errors import InputError, suggestion
from reliab_cli.utils.wording import listed

_FILLED_IN = ("random_state", "nominal_groups", "view_sizes", "n_clusters", "n_selected")
_WIDEST = 130  # so that no summary wraps


@click.command("methods")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the built-in methods, or show NAME with its parameters, defaults and reference."""
    if name is None:
        click.echo(_listing(), nl=False)
    elif (known := canonical_name(name)) in METHODS:
        click.echo(_page(known))
    else:
        raise InputError(f"There is no method {name!r}. {suggestion(name, METHODS)}")


def _listing() -> str:
    page = click.HelpFormatter(width=_WIDEST)
    for key, family in METHOD_FAMILIES.items():
        with page.section(family.title):
            page.write_dl([(name, _summary(name)) for name in method_names(key)])
    page.write_paragraph()
    page.write_text(
        "'reliab methods NAME' shows its parameters. Any other estimator is named as module:Class."
    )
    return page.getvalue()


def _summary(name: str) -> str:
    """Return the first line of the method's docstring, without its citation."""
    return re.sub(r" ?\[\w+\]_", "", (inspect.getdoc(load_method(name)) or "").partition("\n")[0])


def _page(name: str) -> str:
    """Return the class's docstring, without its examples in Python and its markup."""
    entry, text = METHODS[name], inspect.getdoc(load_method(name)) or ""
    text = re.sub(r"\n+Examples\n-+\n.*", "", text, flags=re.DOTALL)
    text = re.sub(r"(?m)^\.\. (?=\[)|(?<=\])_\b|`", "", text)
    parameters = inspect.signature(load_method(name)).parameters
    if filled := [each for each in _FILLED_IN if each in parameters]:
        text += f"\n\nA run fills in {listed(filled)}, unless the config does."
    nouns = listed(METHOD_FAMILIES[family].noun for family in families_of(name))
    return f"{name}: {entry.title}, {nouns} (class {entry.attribute})\n\n{text}"

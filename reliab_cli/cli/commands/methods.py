"""`reliab methods`: the built-in methods, with their parameters, defaults and references."""

import inspect
import re

import click

from reliab_cli.experiment.config.kinds import TASK_KINDS
from reliab_cli.methods.registry import METHODS, canonical_name, load_method, method_names
from reliab_cli.utils.errors import InputError, suggestion


@click.command("methods")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List every method with its parameters and defaults, or show NAME in full, with its reference."""
    if name is None:
        click.echo(_listing(), nl=False)
    elif (known := canonical_name(name)) in METHODS:
        click.echo(_page(known))
    else:
        raise InputError(f"There is no method {name!r}. {suggestion(name, METHODS)}")


def _listing() -> str:
    page = click.HelpFormatter()
    for kind in TASK_KINDS.values():
        with page.section(kind.methods_title):
            page.write_dl([(name, _in_short(name)) for name in method_names(kind.name)])
    page.write_paragraph()
    page.write_text(
        "'reliab methods NAME' explains one. The runner fills in random_state, nominal_groups, view_sizes, "
        "n_clusters and n_selected where a config leaves them unset. Any other estimator can be named as "
        "module:Class."
    )
    return page.getvalue()


def _in_short(name: str) -> str:
    method = load_method(name)
    summary = (inspect.getdoc(method) or "").partition("\n\n")[0]
    defaults = [
        f"{p.name}={p.default!r}".replace(" ", "") for p in inspect.signature(method).parameters.values()
    ]
    return f"{summary} Parameters: {', '.join(defaults) or 'none'}."


def _page(name: str) -> str:
    """The class's docstring, without its examples in Python and its markup."""
    entry, text = METHODS[name], inspect.getdoc(load_method(name)) or ""
    text = re.sub(r"\n+Examples\n-+\n.*", "", text, flags=re.DOTALL)
    text = re.sub(r"(?m)^\.\. (?=\[)|(?<=\])_\b|`", "", text)
    return f"{name}: {entry.title}, of the {entry.task} task (class {entry.attribute})\n\n{text}"

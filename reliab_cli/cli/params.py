"""The option `--param NAME=VALUE`."""

import tomllib
from typing import Any

import click

_WORDS = {"true": True, "false": False, "none": None}


def parse_value(text: str) -> Any:
    """Parse a value as TOML (3, 1e-2, true, [1, 2], { method = "..." }), or else keep it as text."""
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError as error:
        if text.startswith(("[", "{")):
            raise click.BadParameter(f"{text} is not a TOML list or table: {error}.") from error
    try:
        return float(text)  # TOML has no .5
    except ValueError:
        return text


def _parse(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    params = {}
    for pair in pairs:
        name, _, value = (part.strip() for part in pair.partition("="))
        if not (name and value):
            raise click.BadParameter(f"{pair!r} must have the form NAME=VALUE, as in n_chains=10.")
        if name in params:
            raise click.BadParameter(f"{name} is given twice.")
        params[name] = parse_value(value)
    return params


# Passes `params`, a dict that `methods.spec.build_estimator` takes as it is.
param_option = click.option(
    "--param",
    "params",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_parse,
    help="A parameter of the method, as 'reliab methods' lists them; repeatable.",
)

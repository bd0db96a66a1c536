"""reference.md: the parameters of every method and function, from their docstrings."""

import inspect
import re

from numpydoc.docscrape import NumpyDocString

import reliab_cli
from reliab_cli.methods.registry import METHOD_FAMILIES, METHODS, load_method
from reliab_cli.utils.wording import listed

OPENING = """# Reference

<!-- Written by `make pages` from the docstrings; edit those. -->

The parameters of every method and function. `reliab methods NAME` and Python's `help` show the same, with
the fitted attributes and an example.
"""


def prose(lines):
    return " ".join(" ".join(lines).split()).replace("``", "`").replace("|", r"\|").replace("]_", "]")


def entry(heading, public):
    text = NumpyDocString(inspect.getdoc(public))
    parts = [f"### {heading}", prose(text["Summary"])]
    if text["Parameters"]:
        rows = [
            f"| `{each.name}` | {prose([each.type])} | {prose(each.desc)} |" for each in text["Parameters"]
        ]
        parts.append("\n".join(["| parameter | values | meaning |", "|---|---|---|", *rows]))
    sources = re.split(r"\.\. \[\w+\] ", prose(text["References"]))[1:]
    return "\n\n".join([*parts, *(f"Reference: {source.strip()}" for source in sources)]) + "\n"


def page():
    parts = [OPENING]
    for family in METHOD_FAMILIES.values():
        parts.append(f"## {family.title}\n")
        for name in family.lines:
            attribute = METHODS[name].attribute
            in_python = f" (`{attribute}`)" if attribute in reliab_cli.__all__ else ""
            parts.append(entry(f"`{name}`{in_python}", load_method(name)))
        if family.borrowed:
            parts.append(f"{listed(f'`{name}`' for name in family.borrowed)}, above, serve here too.\n")
    others = sorted({*reliab_cli.__all__} - {method.attribute for method in METHODS.values()}, key=str.lower)
    parts += [
        "## Functions and errors\n",
        *(entry(f"`{name}`", getattr(reliab_cli, name)) for name in others),
    ]
    return "\n".join(parts)

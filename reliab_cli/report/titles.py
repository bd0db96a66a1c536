"""How methods and levels of noise are named in tables, figures and file names.

Tables and figures spell the built-in methods as their authors do. CSV and JSON keep the config's names.
"""

import re

from reliab_cli.experiment.config.top_level import Config
from reliab_cli.methods.registry import method_title


class Titles(dict[str, str]):
    """What is printed for each method. A name that is not listed stands for itself."""

    def __missing__(self, name: str) -> str:
        return name


def method_titles(config: Config) -> Titles:
    """Give built-in methods their titles, unless the user named them or another method has that name."""
    names = config.method_names
    return Titles(
        (each.name, title)
        for each, title in zip(config.methods, map(method_title, names), strict=True)
        if each.method == each.name and title not in names
    )


def level_suffix(level: float | None) -> str:
    return "" if level is None else "-at-" + re.sub(r"\W", "_", f"{level:g}")


def level_phrase(level: float | None) -> str:
    return "" if level is None else f", at noise level {level:g}"

"""How methods and levels of noise are named in tables, figures and file names.

Tables and figures spell the built-in methods as their authors do. CSV and JSON keep the config's names.
"""

import re
import unicodedata
from itertools import chain, count

from reliab_cli.experiment.config.sections import MethodEntry
from reliab_cli.experiment.config.top_level import Config
from reliab_cli.methods.registry import method_title
from reliab_cli.utils.formulas import with_formulas


class Titles(dict[str, str]):
    """What is printed for each method or parameter. A name that is not listed stands for itself."""

    def __missing__(self, name: str) -> str:
        return name


def method_titles(config: Config) -> Titles:
    """Give each method its `title`, and a built-in one its authors' spelling unless that is taken."""
    given = {each.name: with_formulas(each.title) for each in config.methods if each.title}
    taken = {*config.method_names, *given.values()}
    built_in = {each.name: method_title(each.name) for each in config.methods if each.method == each.name}
    return Titles({name: title for name, title in built_in.items() if title not in taken} | given)


def parameter_titles(method: MethodEntry) -> Titles:
    return Titles((name, with_formulas(title)) for name, title in (method.param_titles or {}).items())


def slug(name: str) -> str:
    """Simplify a name for a file or a LaTeX label. Two names may give the same: see `numbered`."""
    letters = unicodedata.normalize("NFKD", name.lower().replace("+", "-plus-"))
    plain = "".join(char for char in letters if not unicodedata.combining(char))
    return re.sub(r"[^a-z0-9_]+", "-", plain).strip("-")[:60] or "name"


def numbered(name: str, taken: set[str]) -> str:
    """Add a file's name to those taken, with -2, -3 and so on if it is among them."""
    candidates = chain([name], (f"{name}-{number}" for number in count(2)))
    taken.add(free := next(each for each in candidates if each not in taken))
    return free


def level_suffix(level: float | None) -> str:
    return "" if level is None else "-at-" + re.sub(r"\W", "_", f"{level:g}")


def level_phrase(level: float | None) -> str:
    return "" if level is None else f", at noise level {level:g}"

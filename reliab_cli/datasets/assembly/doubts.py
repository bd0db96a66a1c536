"""Columns that are read as features, but may not be meant so, and the option that says what they are."""

import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from reliab_cli.datasets.cells import folded, parse_number
from reliab_cli.datasets.files import listed, shown
from reliab_cli.datasets.model import Column
from reliab_cli.utils.arrays import Floats

IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|no|nr|number|row))$|[a-z]I[dD]$")
FEWEST_ROWS = 5  # in fewer, any column may be all different

_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[^\W\d]{3,9}\.?)[-/. ]\d\d(\d\d)?"
    r"|[^\W\d]{3,9}\.? \d\d?,? \d{4})([T ,].{0,30})?"
)
_MOST_JUDGED = 2000


def typed(name: str) -> str:
    """A column's name as it is typed after an option."""
    return shlex.quote(name) if name.isprintable() and len(name) <= 60 else "NAME"


def better_role(column: Column, n_rows: int) -> str | None:
    """What a nominal column looks like instead, and the option for that."""
    values, name = column.values or (), typed(column.name)
    if len(values) < 4:
        return None
    some = values[:: 1 + len(values) // _MOST_JUDGED]
    if len(values) > FEWEST_ROWS and _share(bool(_DATE.fullmatch(value)) for value in some) > 0.9:
        return f"looks like a date: give --ignore {name}"
    if looks_like_tags(column, n_rows):
        return f"looks like tags: give --labels {name} to predict them, or else --text or --ignore {name}"
    if _is_prose(some) and len(values) > max(FEWEST_ROWS, 0.1 * n_rows):
        return f"looks like free text: give --text {name} to use its words, or --ignore {name}"
    if len(values) > max(FEWEST_ROWS, 0.9 * n_rows):
        remedy = f"give --text {name} if it is text, or else --id" if " " in "".join(some) else "give --id"
        return f"has another text in almost every row, like an identifier: {remedy} or --ignore {name}"
    return None


def looks_like_tags(column: Column, n_rows: int) -> bool:
    """Whether the cells are lists of short texts, or combinations of a few."""
    values = column.values or ()
    some = values[:: 1 + len(values) // _MOST_JUDGED]
    for separator in ("[;|]", ",", " "):
        lists = [[piece.strip() for piece in re.split(separator, value.strip("[]"))] for value in some]
        pieces = [piece for pieces in lists for piece in pieces]
        if _share(len(pieces) > 1 for pieces in lists) < 0.3 or _is_prose(pieces):
            continue
        recur = len(set(pieces)) <= len(some) and len(set(map(len, lists))) > 1
        if separator == " ":
            return recur and not (_is_prose(some) and len(values) > 0.5 * n_rows)
        if recur or separator != "," or all(value.startswith("[") for value in some):
            return True
    return False


def _is_prose(texts: Sequence[str]) -> bool:
    return _share(text.count(" ") >= 2 or len(text) > 80 for text in texts) > 0.5


def _share(flags: Iterable[bool]) -> float:
    counts = Counter(flags)
    return counts[True] / max(counts.total(), 1)


def column_doubts(column: Column, cells: Floats) -> list[str]:
    """The warning, if any, for a column of a sheet."""
    name, values = shown(column.name), column.values
    if values is None:
        if not _numbers_rows(column.name, cells):
            return []
        return [
            f"{name} looks like an identifier, and is taken for a feature: give --id {typed(column.name)}."
        ]
    if advice := better_role(column, len(cells)):
        return [f"{name} becomes {len(values)} features, but it {advice}."]
    words = [value for value in values if parse_number(value) is None]
    if 0 < len(words) <= 2 and len(values) - len(words) > 2:
        return [
            f"{name} holds numbers, but mostly {listed(words)}, so it is read as {len(values)} "
            "categories. If that text marks a missing value, leave those cells empty."
        ]
    return spelling_doubts(column.name, values)


def spelling_doubts(name: str, values: Sequence[str]) -> list[str]:
    plain = {value: folded(unicodedata.normalize("NFKC", value)).rstrip(".") for value in values}
    spellings = Counter(plain.values())
    if alike := [value for value in values if spellings[plain[value]] > 1]:
        return [
            f"{shown(name)} has values that are spelt almost alike ({listed(alike)}). "
            "They count as different; use one spelling if they are the same."
        ]
    return []


def ends_in_totals(values: Floats, columns: Sequence[Column]) -> bool:
    """Whether the last row has gaps, and otherwise the sums of all numeric columns that it fills."""
    if len(values) < FEWEST_ROWS or not (missing := np.isnan(values[-1])).any():
        return False
    filled = [at for at, column in enumerate(columns) if column.values is None and not missing[at]]
    return bool(filled) and all(
        values[-1, at] not in values[:-1, at] and np.isclose(values[-1, at], np.nansum(values[:-1, at]))
        for at in filled
    )


def _numbers_rows(name: str, cells: Floats) -> bool:
    """Whether a column counts the rows, or has the name of an id and another whole number in each."""
    if len(cells) < FEWEST_ROWS:
        return False
    if cells[1] - cells[0] == 1 and (np.diff(cells) == 1).all():
        return True
    return bool(IDENTIFIER_NAME.search(name) and (cells == cells.round()).all()) and len(set(cells)) == len(
        cells
    )

"""What the text of one cell means."""

import math
import re
import unicodedata

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})
TRUTH = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}
DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+(?:[eE][-+]?\d+)?")


def folded(name: str) -> str:
    """A name without what people do not see as a difference: letter case, spacing, how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def parse_number(cell: str) -> float | None:
    """One cell as a number (decimal point or comma); NaN if it marks a missing value; None if it is text."""
    cell = cell.strip()
    if cell.lower() in MISSING:
        return math.nan
    if "_" in cell:  # float() would read the code 1_2 as 12
        return None
    try:
        return float((cell.replace(",", ".") if DECIMAL_COMMA.fullmatch(cell) else cell).replace("−", "-"))
    except ValueError:
        return None


def as_number(cell: str) -> float | None:
    """Like `parse_number`, with false and no as 0, and true and yes as 1."""
    return TRUTH.get(cell.strip().lower(), parse_number(cell))

"""What the text of one cell means."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})
TRUTH = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}
DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+(?:[eE][-+]?\d+)?")
AMBIGUOUS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")

# 1,550.29, 1.550,29, 1 550 and 1'550.29; in India, 12,34,567.
_GROUPED = re.compile(
    r"(?P<whole>[-+−]?[1-9]\d{0,2}(?=(?P<grouping>[,.'’ \u00a0\u202f]))"
    r"(?:(?:,\d\d)+,\d{3}|(?:(?P=grouping)\d{3})+))"
    r"(?:(?!(?P=grouping))(?P<decimal>[.,])(?P<fraction>\d+))?"
)
_OTHER_MARK = {",": ".", ".": ","}
_TICKS = dict.fromkeys(("y", "t", "x", "✓", "✔"), 1.0) | dict.fromkeys(("n", "f"), 0.0)
_BYTES = re.compile(r"b'(.*)'")


def folded(name: str) -> str:
    """A name without what people do not see as a difference: letter case, spacing, how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def parse_number(cell: str) -> float | None:
    """One cell as a number; NaN if it marks a missing value; None if it is text.

    The mark in 1,234 or 1.234 is taken for the decimal one. A `Notation` knows better.
    """
    cell = cell.strip()
    if cell.lower() in MISSING:
        return math.nan
    if "_" in cell:  # float() would read the code 1_2 as 12
        return None
    try:
        return float((cell.replace(",", ".") if DECIMAL_COMMA.fullmatch(cell) else cell).replace("−", "-"))
    except ValueError:
        if not (grouped := _GROUPED.fullmatch(cell)):
            return None
    whole = grouped["whole"].replace(grouped["grouping"], "").replace("−", "-")
    return float(f"{whole}.{grouped['fraction'] or 0}")


def as_number(cell: str) -> float | None:
    """Like `parse_number`, with false and no as 0, and true and yes as 1."""
    return TRUTH.get(cell.strip().lower(), parse_number(cell))


def as_labels(cells: Iterable[str]) -> list[float | None]:
    """`as_number` for a column's values, with y/n, t/f, ticks, and the b'1' that pandas writes for bytes."""
    plain = [match[1] if (match := _BYTES.fullmatch(cell)) else cell for cell in map(str.strip, cells)]
    plain = [cell.lower() for cell in plain]
    meanings = [_TICKS.get(cell, as_number(cell)) for cell in plain]
    # Beside a 1 or a y, an x is no tick: it may mean unknown, or be a category.
    initials = {(meaning, cell[:1]) for cell, meaning in zip(plain, meanings, strict=True)}
    spellings = Counter(meaning for meaning, _ in initials)
    return [
        None if cell in _TICKS and spellings[meaning] > 1 else meaning
        for cell, meaning in zip(plain, meanings, strict=True)
    ]


@dataclass
class Notation:
    """What the numbers of a table, as far as they were observed, tell about the mark in 1,234 or 1.234.

    semicolons: whether they separate the cells, as they do where the comma is the decimal mark.
    by_column: the format has numbers of its own, with points, so only a column of text may be otherwise.
    """

    semicolons: bool = False
    by_column: bool = False
    used: set[str] = field(default_factory=set)
    decimal: set[str] = field(default_factory=set)
    grouping: set[str] = field(default_factory=set)

    def observe(self, column: Collection[str]) -> None:
        if self.by_column:
            return
        grouped = []
        for cell in column:
            commas, points = cell.count(","), cell.count(".")
            if commas + points == 0 or (commas + points == 1 and ("," if commas else ".") in self.decimal):
                continue
            if DECIMAL_COMMA.fullmatch(cell) or (not commas and points == 1 and parse_number(cell)):
                self.used.add(mark := "," if commas else ".")
                if not AMBIGUOUS.fullmatch(cell):
                    self.decimal.add(mark)
            elif match := _GROUPED.fullmatch(cell):
                grouped.append(match)
        # Among words, 10.100.200 is more likely an address or a version.
        if grouped and None not in map(parse_number, column):
            for grouping, decimal in {match.group("grouping", "decimal") for match in grouped}:
                self.grouping.add(grouping)
                self.decimal.add(decimal or _OTHER_MARK[grouping])

    def within(self, column: Collection[str]) -> "Notation":
        if not self.by_column:
            return self
        (own := Notation()).observe(column)
        return own

    @property
    def mark(self) -> str | None:
        """The decimal mark, unless the numbers leave it open or disagree."""
        if self.decimal:
            return next(iter(self.decimal)) if len(self.decimal) == 1 else None
        if "," not in self.used:
            return "."
        return "," if self.semicolons and "." not in self.used else None

    def settle(self, cell: str) -> float | None:
        """The value of a cell that is `AMBIGUOUS`; None if it stays so."""
        if cell[-4] == self.mark:
            return parse_number(cell)
        return parse_number(cell.replace(cell[-4], "")) if self.mark and cell[-4] in self.grouping else None

"""Read the text of a cell as a missing value, a number, a label or a date."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat", "0000-00-00"})
ERRORS = frozenset({"#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"})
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
_BOXES = dict.fromkeys(("checked", "selected", "☑"), 1.0) | dict.fromkeys(
    ("unchecked", "not selected", "☐"), 0.0
)
_BYTES = re.compile(r"b'(.*)'")
_CODE = re.compile(r"[A-Z]{2,5}")
# 12 kg, 034Y, $3, USD 3 and 45%; not 1st, or a range such as 18-25.
_QUANTITY = re.compile(
    r"(?P<sign>[-+]?)(?P<currency>[A-Z]{0,2}[$€£¥₹₩₺₽]|USD|EUR|GBP|CHF|CAD|AUD|JPY|CNY|INR|Rs\.?)? ?"
    r"(?P<number>[-+−]?\d(?:[\d.,'’\s]*\d)?)"
    r"(?(currency)|(?!st$|nd$|rd$|th$)\s?(?P<unit>[^\W\d_]{1,12}(?:/[^\W\d_]+)?|[%$€£¥₹]|°\w?)\.?)"
)
# Accounts write a minus as (4.50) or 4.50-. A plain 5- is left alone: it may be a grade or an open range.
_DEBIT = re.compile(
    r"\((?P<in_brackets>\d[\d,]*\.\d\d|\d+(?:,\d{3})+|[$€£][\d.,]+)\)"
    r"|(?P<before_minus>[$€£]?\d[\d.,]*[.,]\d+) ?-"
)
_CLOCK = re.compile(r"(?:(-?\d+) days?,? \+?)?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([AaPp][Mm])?")
CLOCK_UNIT = "h:m"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(?:\d{4}|(?<!\.\d\.)\d\d)(?![\d.])")
DATE = re.compile(
    rf"(?:{DAY_AND_MONTH.pattern}|\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:[a-z]{{3,9}},? )?"
    rf"(?:{_DAY}[-/ ]?{_MONTH},?[-/ ]?\d\d(?:\d\d)?|{_MONTH}[- ](?:{_DAY},? )?\d{{4}}))"
    r"(?:(?:T|,? +(?:at )?)\d\d?:\d\d.{0,30})?"
    r"|\d{4}(?:[-/]\d\d|\d{4}T\d{6}Z?)|\d\d?/\d{4}"
    rf"|[a-z]{{3}} {_MONTH} +\d\d? [\d:]{{8}}(?: \+0000| UTC)? \d{{4}}"
    r"|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일](?: \d\d?:[\d:]+)?",
    re.IGNORECASE,
)
_ASIAN_DATE = str.maketrans("年년月월", "----", "日일")
_ZONE = re.compile(r"(:\d\d)(?:\.\d+)?(\s?[AaPp][Mm])?\s*(?:Z|[A-Z]{3,4})?\s*(?:[-+]\d\d?:?(?:\d\d)?)?$")


def folded(name: str) -> str:
    """Remove what people do not see as a difference: letter case, spacing, how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def is_missing(cell: str) -> bool:
    return len(cell) <= 10 and (cell.lower() in MISSING or cell in ERRORS)


def missing_marks(cells: Collection[str]) -> set[str]:
    """Find the cells of a column that mark a missing value. Among codes such as EU and SA, NA is one too."""
    marks = set(filter(is_missing, cells))
    others = [cell for cell in cells if cell not in marks] if "NA" in marks else []
    is_code = others and all(_CODE.fullmatch(cell) and cell.lower() not in TRUTH for cell in others)
    return marks - {"NA"} if is_code else marks


def parse_number(cell: str) -> float | None:
    """Read a cell as a number: NaN if it marks a missing value, and None if it is text.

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


def split_unit(cell: str) -> tuple[str, str]:
    """Split a number from its unit, in lower case and in the singular. Other cells have the unit "".

    A time of day or a duration, such as 13:30, is a number of hours.
    """
    if clock := _CLOCK.fullmatch(cell):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups()[:4])
        hours = hours % 12 + 12 * (clock[5].lower() == "pm") if clock[5] else hours
        return number_text(24 * days + hours + minutes / 60 + seconds / 3600), CLOCK_UNIT
    if debit := _DEBIT.fullmatch(cell):
        cell = f"-{debit['in_brackets'] or debit['before_minus']}"
    if not (match := _QUANTITY.fullmatch(cell)):
        return cell, ""
    unit = (match["currency"] or match["unit"]).lower()
    return match["sign"] + match["number"], unit.removesuffix("s") if len(unit) > 2 else unit


def needs_unit(units: Sequence[str]) -> bool:
    """Tell whether a bare number is ambiguous among these units. A spreadsheet holds 45% as 0.45."""
    return len(units) > 1 or "%" in units


def number_text(number: float) -> str:
    """Write a number with all its digits, and so that no notation takes its point for a grouping mark."""
    text = "" if math.isnan(number) else repr(float(number)).removesuffix(".0")
    return text + "0" if AMBIGUOUS.fullmatch(text) else text


def as_number(cell: str) -> float | None:
    """Read a cell as `parse_number` does, with false and no as 0, and true and yes as 1."""
    return TRUTH.get(cell.strip().lower(), parse_number(cell))


def as_labels(cells: Iterable[str]) -> list[float | None]:
    """Read a column's values as `as_number` does, and also y/n, t/f, ticks and pandas' b'1' for bytes."""
    plain = [match[1] if (match := _BYTES.fullmatch(cell)) else cell for cell in map(str.strip, cells)]
    plain = ["?" if cell in ERRORS else cell.lower() for cell in plain]
    meanings = [_TICKS.get(cell, _BOXES.get(cell, as_number(cell))) for cell in plain]
    # Beside a 1 or a y, an x is no tick: it may mean unknown, or be a category.
    initials = {(meaning, cell[:1]) for cell, meaning in zip(plain, meanings, strict=True)}
    spellings = Counter(meaning for meaning, _ in initials)
    return [
        None if cell in _TICKS and spellings[meaning] > 1 else meaning
        for cell, meaning in zip(plain, meanings, strict=True)
    ]


def shows_day_first(cell: str) -> bool | None:
    """Tell from a date such as 31/12/2024 alone whether its day stands first. None if it could be either."""
    if not (match := DAY_AND_MONTH.match(cell)):
        return None
    first, second = int(match[1]), int(match[3])
    return first > 12 if (first > 12) != (second > 12) else None


def parse_dates(cells: Sequence[str], *, day_first: bool) -> list[datetime | None]:
    """Read each cell by itself as a date, at the time that it shows in whatever zone. None if it is none."""
    dates: list[datetime | None] = [None] * len(cells)
    spelt: dict[bool, dict[int, str]] = {False: {}, True: {}}
    for position, cell in enumerate(cells):
        with suppress(ValueError):
            if cell.isdecimal() and len(cell) in (9, 10, 12, 13):  # Unix time, in seconds or milliseconds
                dates[position] = datetime(1970, 1, 1) + timedelta(0, int(cell[:-3] if cell[11:] else cell))
            elif cell.isdecimal() and len(cell) == 5:  # a spreadsheet's count of days
                dates[position] = datetime(1899, 12, 30) + timedelta(int(cell))
            else:
                dates[position] = datetime.fromisoformat(cell + {4: "-01-01", 7: "-01"}.get(len(cell), ""))
        if dates[position] is None and DATE.fullmatch(cell):
            text = _ZONE.sub(r"\1\2", cell).translate(_ASIAN_DATE).replace("- ", "-")
            spelt[day_first and bool(DAY_AND_MONTH.match(cell))][position] = text
    for order, texts in spelt.items():
        if texts:
            import pandas as pd

            found = pd.to_datetime(
                [*texts.values()], format="mixed", dayfirst=order, errors="coerce", utc=True
            )
            for position, date in zip(texts, found, strict=True):
                dates[position] = None if date is pd.NaT else date
    return dates


@dataclass
class Notation:
    """What the numbers of a table, as far as they were observed, tell about the mark in 1,234 or 1.234.

    semicolons: whether they separate the cells, as they do where the comma is the decimal mark.
    used: the marks that occur at all. decimal, grouping: those that some number shows to be one.
    has_whole_thousands: a column has 1,234 and no point, so it is grouped if other columns have 0.5.
    """

    semicolons: bool = False
    used: set[str] = field(default_factory=set)
    decimal: set[str] = field(default_factory=set)
    grouping: set[str] = field(default_factory=set)
    has_whole_thousands: bool = False

    def observe(self, column: Collection[str]) -> None:
        """Learn from the distinct cells of a column."""
        grouped, text = [], "".join(column)
        self.has_whole_thousands |= "," in text and "." not in text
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

    @property
    def mark(self) -> str | None:
        """The decimal mark, unless the numbers leave it open or disagree."""
        if self.decimal:
            return next(iter(self.decimal)) if len(self.decimal) == 1 else None
        if "," not in self.used and not self.semicolons:
            return "."
        return "," if self.semicolons and self.used == {","} else None

    def rules(self, *, thousands: bool = False) -> dict[str, Any]:
        """Return a `Column`'s `decimal` and `grouping`. thousands: the user says so of the marks in doubt."""
        decimal, grouping = self.mark or "", set(self.grouping)
        if thousands and not decimal and not self.decimal and len(self.used) == 1:
            decimal = _OTHER_MARK[min(self.used)]
        if decimal and thousands:
            grouping |= self.used - {decimal}
        elif self.decimal == {"."} and self.has_whole_thousands and not self.semicolons:
            grouping.add(",")
        return {"decimal": decimal, "grouping": "".join(sorted(grouping))}

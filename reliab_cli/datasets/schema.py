"""Give each column of a table its role and its type, once, from the training rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from reliab_cli.datasets import cells
from reliab_cli.datasets.cells import Notation, folded, parse_number, split_unit
from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.encoding import encode, parse_vector
from reliab_cli.datasets.files import listed, shown, typed
from reliab_cli.datasets.options import COLUMN_OPTIONS, ReadOptions, flag
from reliab_cli.datasets.table import Table, TextColumn, find_names
from reliab_cli.utils.arrays import Floats
from reliab_cli.utils.errors import InputError, suggestion

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uu?id|guid|key|hash))$|[a-z]I[dD]$|(?i:^id[\W_])")
COUNTER_NAME = re.compile(r"(^|[\W_])(index|idx|no|nr|number|row)\.?$|^#$", re.IGNORECASE)
CODE_NAME = re.compile(
    r"(^|[\W_])((zip|post(al)?)[\W_]?code|zip|postal|plz|fips|(tele)?phone([\W_]?n(o|umber))?)$",
    re.IGNORECASE,
)
FEWEST_ROWS = 5  # in fewer, any column may be all different

_ROLES = ("id", "group", "text", "ignore")
_COMPATIBLE = [{"id", "group"}, {"id", "text"}, {"id", "ignore"}, {"group", "ignore"}]
_MOST_JUDGED = 1000  # distinct cells from which a column's type is judged; all must then fit it
_MOST_UNITS = 4
_ROW_NAMES = re.compile(r"Unnamed: 0(\.\d)*|__index_level_0__|\.\.\.1")  # as pandas, Arrow and R name them
_DATE_NAME = re.compile(r"(^|[\W_])(?i:date)([\W_]|$)|[a-z]Date$")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0\d|1[012])[0-3]\d")
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")  # 2011-12
_DIGITS = re.compile(r"\+?[\d(][\d ()./-]{2,}\d")  # of a postcode or a telephone number
_CODE = re.compile(r"0\d{4,}|\d{16,}|\+[\d ]{10,}")  # as a number, it would lose digits or its meaning
_SCALE_END = re.compile(r"\d+(\+| or \w+| ?[-=:] ?[^\W\d].*| \(.+\))")  # 3+, 5 or more, 1 - Poor
_ADDRESS = re.compile(r"://|@\w+\.|\.[a-z]\w{2,3}$")  # a URL, an e-mail address or a file name
_UNSPACED = re.compile(r"[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{2}")


@dataclass
class Schema:
    """The columns that are encoded as features, the types of the others by name, and the warnings."""

    columns: list[Column] = field(default_factory=list)
    others: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def named(self, column_type: str) -> list[str]:
        return [name for name, found in self.others.items() if found == column_type]


def check_options(tables: Sequence[Table], options: ReadOptions) -> None:
    """Check that each column that an option names is in one of the tables, and has one role."""
    for option in COLUMN_OPTIONS:
        for name in options.names(option):
            if all(table.find(name) is None for table in tables):
                lacking = f"{tables[0].path} has no" if len(tables) == 1 else "no view has"
                advice = suggestion(name, [name for table in tables for name in table.names])
                raise InputError(f"{flag(option)} names {shown(name)}, but {lacking} such column. {advice}")
    for first, second in combinations((*COLUMN_OPTIONS, "labels"), 2):
        others = set(map(folded, options.names(second)))
        both = [name for name in options.names(first) if folded(name) in others]
        if both and {first, second} not in _COMPATIBLE:
            raise InputError(
                f"Both --{first} and --{second} name {shown(both[0])}. Take it out of one of them."
            )


def without_roles(table: Table, options: ReadOptions) -> Table:
    """Leave out the row names, and the columns of --id, --group, --text and --ignore."""
    names = table.names
    if table.gaps is not None and "" in names[1:]:
        raise InputError(f"{table.path}: column {names.index('', 1) + 1} has values but no name. Name it.")
    table.check_names()
    return table.without([*find_names(options.names(*_ROLES), names), None if not names or names[0] else 0])


def infer_schema(table: Table, options: ReadOptions) -> Schema:
    """Decide the type of each column of a table of features. One that the file declares is kept."""
    names, schema = table.names, Schema()
    set_types = {
        position: option
        for option in ("category", "number", "date")
        for position in find_names(options.names(option), names)
    }
    notation = _notation_of(table)
    for position, source in enumerate(table.columns):
        column: Column | str = source
        is_hinted = CODE_NAME.search(source.name) or _DATE_NAME.search(source.name)
        if table.gaps is not None and position not in set_types and _ROW_NAMES.fullmatch(source.name):
            column = "id"
        elif isinstance(source, TextColumn) or position in set_types:
            column = _TypeInference(table, position, set_types.get(position), notation, schema.notes).decide()
        elif is_hinted and table.gaps is not None and source.type == "number":
            column = _TypeInference(table, position, None, Notation(), schema.notes).decide()
        elif source.size:
            column = Column(source.name, declared=False, size=source.size)
        elif table.gaps is not None:
            column = _numeric_type(source.name, table.numbers(position), position, schema.notes)
        if isinstance(column, str):
            schema.others[source.name] = column
        else:
            schema.columns.append(column)
    # The notation is the whole table's. It says nothing of the numbers that a format stores as numbers.
    written = {source.name for source in table.columns if table.separator or source.values is not None}
    rules = {lenient: notation.rules(thousands=lenient) for lenient in (False, True)}
    for index, column in enumerate(schema.columns):
        if column.type == "number" and not column.declared:
            own = rules[column.lenient] if column.name in written else {"decimal": ""}
            if own != {"decimal": column.decimal, "grouping": column.grouping}:
                schema.columns[index] = replace(column, **own)
    return schema


def _notation_of(table: Table) -> Notation:
    return Notation(table.separator == ";", decimal={table.decimal} if table.decimal else set())


def read_numbers(table: Table) -> Floats:
    """Read every column as plain numbers, with NaN where one is missing. Other text is an InputError."""
    notation = _notation_of(table)
    for column in table.columns:
        notation.observe(column.values or ())
    number = Column("", **notation.rules())
    encoded = encode(table, [replace(number, name=name) for name in table.names])
    return replace(table, values=encoded).dense()


def _numeric_type(name: str, numbers: Floats, position: int, notes: list[str]) -> Column | str:
    """Tell a column of numbers from an id, and from a box that is ticked with a 1 or left empty."""
    n, top = len(numbers), numbers[:FEWEST_ROWS].tolist()
    if all(number == 1 or number != number for number in top):
        empty = np.isnan(numbers)
        if 0 < empty.sum() < n and (numbers[~empty] == 1).all():
            return Column(name, ("", "1"), declared=False)
    elif n >= FEWEST_ROWS and not any(number % 1 > 0 for number in top):
        if ID_NAME.search(name) and not (numbers % 1 > 0).any():
            if folded(name) == "id" or len(np.unique(numbers)) > 0.9 * n:
                return "id"
        elif top[0] < top[1] < top[2] and ((steps := np.diff(numbers)) >= 1).all():
            counts_rows = bool((steps == 1).all())
            if COUNTER_NAME.search(name) or (counts_rows and top[0] in (0, 1) and not position and n > 20):
                return "id"
            if counts_rows:
                notes.append(f"{shown(name)} counts the rows. If it is no feature, give --id {typed(name)}.")
    return Column(name, declared=False)


class _TypeInference:
    """Decides the type of one column of text. `counts` has the rows of each cell that is not missing."""

    def __init__(
        self, table: Table, position: int, set_type: str | None, notation: Notation, notes: list[str]
    ) -> None:
        self.table, self.position, self.set_type = table, position, set_type
        self.notation, self.notes, self.name = notation, notes, table.columns[position].name
        self.texts, self.codes = table.distinct(position)
        self.n_empty, *counts = np.bincount(self.codes + 1, minlength=len(self.texts) + 1).tolist()
        marks = cells.missing_marks(self.texts)
        self.counts = {cell: n for cell, n in zip(self.texts, counts, strict=True) if n and cell not in marks}
        self.sample = list(self.counts)[:: 1 + len(self.counts) // _MOST_JUDGED]
        self.column = Column(self.name, declared=False, lenient=set_type in ("number", "date"))
        self.errors = sorted(marks & cells.ERRORS)

    def decide(self) -> Column | str:
        """Return the column as a feature, or else its type."""
        if isinstance(found := self._decide(), Column) and self.errors:
            problem = "an error. Such cells count as missing."
            self.notes.append(str(self.table.fault(self.position, self.errors[0], problem)))
        return found

    def _decide(self) -> Column | str:
        stored_as = getattr(self.table.columns[self.position], "stored_as", "")
        if self.set_type == "category" or (stored_as == "category" and not self.set_type):
            return self._category(self.counts)
        if self.set_type:
            column = self._number() if self.set_type == "number" else self._date()
            if column is None:
                raise InputError(f"--{self.set_type} names {shown(self.name)}, but none of its cells is one.")
            return column
        if not self.counts:
            return self.column
        if all(cell.lower() in cells.TRUTH or cell in ("0", "1") for cell in self.counts):
            words = {cell.lower() for cell in self.counts} - {"0", "1"}
            if self.n_empty and len(set(map(cells.as_number, self.counts))) == 1 and "0" not in self.counts:
                return replace(self.column, values=("", min(self.counts)))
            if words:
                return replace(
                    self.column, values=("no", "yes") if words & {"no", "yes"} else ("false", "true")
                )
        if self._are_codes(stored_as):
            return self._date() or self._words(are_codes=True)
        return self._date() or self._number() or self._vector() or self._words()

    def _are_codes(self, stored_as: str) -> bool:
        """Tell whether the cells are digits that name something, as postcodes and telephone numbers do."""
        if CODE_NAME.search(self.name) and self._share(filter(_DIGITS.fullmatch, self.sample)) > 0.9:
            return not any(re.fullmatch(r"\d+\.\d+", cell) and float(cell) % 1 for cell in self.sample)
        if stored_as == "string" and all(map(str.isdecimal, self.texts)):
            return True
        has_codes = any(map(_CODE.fullmatch, self.sample)) and len(set(map(len, self.sample))) < 6
        return has_codes and all(map(_DIGITS.fullmatch, self.counts))

    def _refuse_strays(self, strays: Sequence[str], what: str) -> None:
        """Refuse cells that are not of the column's type, unless an option has set it."""
        if strays and self.set_type:
            problem = (
                f"which is no {what}. {sum(map(self.counts.__getitem__, strays))} such count as missing."
            )
            self.notes.append(str(self.table.fault(self.position, strays[0], problem)))
        elif strays:
            raise self.table.fault(
                self.position,
                strays[0],
                f"but the column holds {what}s. Give --{what} {typed(self.name)} to count such cells as "
                f"missing, or --category {typed(self.name)}; or correct it, or remove a row of units or "
                "totals.",
            )

    def _share(self, chosen: Iterable[str]) -> float:
        """Return the share of the sample's rows that have one of these cells."""
        return sum(map(self.counts.__getitem__, chosen)) / sum(map(self.counts.__getitem__, self.sample))

    def _number(self) -> Column | str | None:
        """Read the column as numbers, with or without units. None if it is of another type."""
        n_words = sum(parse_number(split_unit(cell)[0]) is None for cell in self.sample)
        if not self.set_type and n_words > max(FEWEST_ROWS, 0.1 * len(self.sample)):
            return None  # many different words, as among ticket numbers
        read = cells.as_number if self.set_type else parse_number
        split = {cell: split_unit(cell) for cell in self.counts}
        split = {cell: parts for cell, parts in split.items() if read(parts[0]) is not None}
        with_unit = {cell: parts for cell, parts in split.items() if parts[1]}
        if with_unit and not self.set_type and not self._are_quantities(with_unit):
            split = {cell: parts for cell, parts in split.items() if not parts[1]}
        strays = [cell for cell in self.counts if cell not in split]
        if not split or (strays and not self.set_type and len(split) <= 10 and self._are_values(strays)):
            return None
        self._refuse_strays(strays, "number")
        written = [number for number, unit in split.values() if unit != cells.CLOCK_UNIT]
        self.notation.observe(written)
        units = sorted({unit for _, unit in split.values()} - {""})
        if {"$", "£"} & set(units) and any(cells.AMBIGUOUS.fullmatch(n) and "," in n for n in written):
            self.notation.observe(["1,000.0"])  # as these currencies are written
        if units or self.set_type:
            has_bare = any(not unit and read(number) for number, unit in split.values())
            return replace(self.column, units=(*units, *[""] * (has_bare and cells.needs_unit(units))))
        numbers = [read(split[cell][0]) if cell in split else np.nan for cell in self.texts]
        return _numeric_type(self.name, np.array([*numbers, np.nan])[self.codes], self.position, self.notes)

    def _are_quantities(self, split: dict[str, tuple[str, str]]) -> bool:
        """Tell whether these cells, each split into a number and a unit, make the column one of amounts."""
        n_units = len({unit for _, unit in split.values()})
        if n_units > _MOST_UNITS or self._share(filter(split.__contains__, self.sample)) < 0.5:
            return False
        if all(unit == cells.CLOCK_UNIT for _, unit in split.values()):
            # A few fixed times are a category, and beside 1:02:03, 59:10 would be minutes.
            is_few = len(split) <= min(12, sum(self.counts.values()) / 2)
            return not is_few and len({cell.count(":") for cell in split}) == 1
        # 4G and 12B are codes, unless there are many.
        are_codes = all(re.fullmatch(r"\d+[^\W\d]+", cell) for cell in split)
        return not are_codes or (n_units <= 2 and len(split) > (FEWEST_ROWS if n_units == 1 else 20))

    def _are_values(self, strays: list[str]) -> bool:
        """Tell whether the words beside a few numbers are, like those, the values of a category."""
        if self._share(set(strays) & set(self.sample)) <= 0.5:
            return all(map(_SCALE_END.fullmatch, strays))
        if len(strays) <= 2 < len(self.counts) - len(strays):
            self.notes.append(
                f"{shown(self.name)} holds numbers, but mostly {listed(strays)}, so it is read as a "
                f"category. If that text marks a missing value, give --number {typed(self.name)}."
            )
        return True

    def _date(self) -> Column | None:
        """Read the column as dates. None if it is of another type."""
        if not self.set_type and not self._are_dates():
            return None
        texts, day_first = list(self.counts), self._day_order()
        parsed = dict(zip(texts, cells.parse_dates(texts, day_first=bool(day_first)), strict=True))
        dates = [date for date in parsed.values() if date is not None]
        if not dates or (not self.set_type and len(texts) - len(dates) > max(2, 0.1 * len(texts))):
            return None
        self._refuse_strays([cell for cell, date in parsed.items() if date is None], "date")
        parts = ["year", "month", "day", "weekday"]
        if day_first is None and any(map(cells.DAY_AND_MONTH.match, texts)):
            parts = ["whole year"]
            self.notes.append(
                f"{shown(self.name)} does not show whether the day or the month comes first, so neither is "
                "used. To use them, write the dates as in 2024-12-31."
            )
        parts += ["hour"] * any(date.hour or date.minute for date in dates)
        return replace(self.column, date_parts=tuple(parts), day_first=day_first)

    def _are_dates(self) -> bool:
        if _DATE_NAME.search(self.name) and all(map(_COMPACT_DATE.fullmatch, self.counts)):
            return True
        seasons = map(_SEASON.fullmatch, self.sample)
        if all(years and (int(years[1]) + 1) % 100 == int(years[2]) for years in seasons):
            return False
        return self._share(filter(cells.DATE.fullmatch, self.sample)) > 0.5

    def _day_order(self) -> bool | None:
        """Tell whether the day stands before the month. None if the cells do not show it."""
        found = list(filter(None, map(cells.DAY_AND_MONTH.match, self.counts)))
        orders = {match.string: cells.shows_day_first(match.string) for match in found}
        days, months = ([cell for cell in orders if orders[cell] is order] for order in (True, False))
        if days and months and not self.set_type:
            problem = (
                f"with the month first, but {shown(days[0])} has the day first. Write all dates alike, or "
                f"give --date {typed(self.name)} to read those that are in doubt as most are written."
            )
            raise self.table.fault(self.position, months[0], problem)
        if days or months:
            return len(days) >= len(months)
        if found and found[0][2] == ".":
            return True
        firsts, seconds = ({int(match[at]) for match in found} for at in (1, 3))
        is_monthly = {1} in (firsts, seconds) and len(firsts | seconds) == 12 and len(found) > 12
        return firsts == {1} if is_monthly else None

    def _vector(self) -> Column | None:
        vectors = {cell: parse_vector(cell) for cell in self.sample[:100] if cell != "[]"}
        sizes = Counter(len(vector) for vector in vectors.values() if vector is not None)
        size, count = sizes.most_common(1)[0] if sizes else (0, 0)
        return replace(self.column, size=size) if size and count > 0.9 * len(vectors) else None

    def _words(self, *, are_codes: bool = False) -> Column | str:
        """Tell free text and ids from a category."""
        n_values, n_rows = len(self.counts), sum(self.counts.values())
        if n_values <= FEWEST_ROWS and n_values < max(n_rows, FEWEST_ROWS):
            return self._category(self.counts)
        lengths = [
            1 if are_codes else 1 + cell.count(" ") + len(_UNSPACED.findall(cell)) for cell in self.sample
        ]
        n_words, has_phrases = np.median(lengths), np.mean(np.greater(lengths, 1)) > 0.3
        is_unique = n_values > 0.9 * n_rows and n_rows >= 0.2 * len(self.codes)
        if folded(self.name) == "id" or (is_unique and ID_NAME.search(self.name)):
            return "id"
        if (
            looks_like_tags(self.sample)
            or (n_words >= 6 and n_values > 20)
            or (n_words >= 3 and n_values > 0.1 * n_rows and (n_values > 20 or n_values > 0.5 * n_rows))
            or (has_phrases and n_values > 0.2 * n_rows and (n_values > 100 or is_unique))
        ):
            return "text"
        # An id has a fixed form, whereas formulas and sequences, such as SMILES, are of any length.
        low, middle, high = np.percentile(list(map(len, self.sample)), [10, 50, 90])
        if (
            n_values > 0.5 * n_rows
            and middle >= 12
            and high >= 1.5 * low
            and not any(map(_ADDRESS.search, self.sample))
        ):
            return "text"
        if is_unique and (n_rows > 20 or any(map(str.isdigit, "".join(self.sample)))):
            return "id"
        if n_values > max(100, 0.5 * n_rows):  # nothing is learnt from a value that one row has
            return self._category([cell for cell, count in self.counts.items() if count > 1] or self.counts)
        return self._category(self.counts)

    def _category(self, texts: Collection[str]) -> Column:
        values = sorted({unicodedata.normalize("NFC", cell) for cell in texts})
        if all(map(str.isdecimal, values)):
            values.sort(key=len)
        self.notes += spelling_notes(self.name, values)
        return replace(self.column, values=("", *values) if len(values) == 1 and self.n_empty else (*values,))


def looks_like_tags(texts: Sequence[str]) -> bool:
    """Tell whether these distinct cells are lists of short texts, or combinations of a few."""
    texts = texts[:: 1 + len(texts) // _MOST_JUDGED]
    for separator in ("[;|]", ","):
        lists = [[piece.strip() for piece in re.split(separator, text.strip("[]"))] for text in texts]
        pieces = [piece for each in lists for piece in each]
        if not texts or np.mean([len(each) > 1 for each in lists]) < 0.3:
            continue
        recur = len(set(pieces)) <= len(texts) and len(set(map(len, lists))) > 1
        are_short = np.median([piece.count(" ") for piece in pieces]) < 2
        if are_short and (recur or separator != "," or all(text.startswith("[") for text in texts)):
            return True
    return False


def spelling_notes(name: str, values: Sequence[str]) -> list[str]:
    plain = {value: folded(unicodedata.normalize("NFKC", value)).rstrip(".") for value in values}
    spellings = Counter(plain.values())
    if alike := [value for value in values if spellings[plain[value]] > 1]:
        return [
            f"{shown(name)} has values that are spelt almost alike ({listed(alike)}). "
            "They count as different; use one spelling if they are the same."
        ]
    return []

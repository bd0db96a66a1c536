"""Which columns of a score table hold the data sets, the methods, the runs and the scores."""

import math
import re
from dataclasses import dataclass, field, replace
from statistics import median

from reliab_cli.datasets.catalogue.entries import find_entry
from reliab_cli.datasets.cells import parse_number
from reliab_cli.datasets.files import listed, shown
from reliab_cli.datasets.readers.delimited import Sheet
from reliab_cli.methods.registry import METHODS
from reliab_cli.report.sheets import words
from reliab_cli.report.sheets.words import Role
from reliab_cli.utils.errors import InputError

AXES = {"rows": True, "columns": False}  # whether the methods are in the rows

_STARTS_AS_SCORE = re.compile(r"[-+]?\d*[.,]\d+(?![.\d])")
_COMMON_METHODS = re.compile(
    r"ours|proposed|baseline|svm|knn|rf|randomforest|xgboost|lightgbm|catboost|mlp|naivebayes|logisticregression"
)


@dataclass
class SheetLayout:
    """`keys` gives the column of each key that has one. The scores' headings are the values of `across`."""

    sheet: Sheet
    keys: dict[Role, int] = field(default_factory=dict)
    splits: list[int] = field(default_factory=list)
    scores: list[int] = field(default_factory=list)
    across: Role = Role.METHOD
    reason: str = ""  # why the methods are taken to be where they are
    warnings: list[str] = field(default_factory=list)

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.sheet.rows]

    def headings(self, columns: list[int]) -> list[str]:
        return [self.sheet.header[column] for column in columns]

    def numbers(self, column: int) -> list[float]:
        parsed = (parse_number(words.bare_score(cell)) for cell in self.cells(column))
        return [number for number in parsed if number is not None and not math.isnan(number)]

    def is_whole(self, column: int) -> bool:
        return all(number.is_integer() for number in self.numbers(column))

    def has_text(self, column: int) -> bool:
        return any(parse_number(words.bare_score(cell)) is None for cell in self.cells(column))

    def is_text(self, column: int) -> bool:
        """A column of scores with a slip in it is not text: the slip is to be reported."""
        cells = [cell for cell in map(words.bare_score, self.cells(column)) if parse_number(cell) is None]
        return bool(cells) and not self.numbers(column) and not any(map(_STARTS_AS_SCORE.match, cells))

    @property
    def unused(self) -> list[int]:
        used = {*self.keys.values(), *self.splits, *self.scores}
        return [column for column in range(len(self.sheet.header)) if column not in used]

    def warn(self, text: str) -> None:
        self.warnings.append(f"{self.sheet.path}: {text}")


def find_layout(sheet: Sheet, methods_in_rows: bool | None) -> SheetLayout:
    layout = SheetLayout(sheet)
    _sort_columns(layout)
    _complete_long_table(layout)
    if {Role.DATASET, Role.METHOD} <= layout.keys.keys():
        _settle_long(layout)
    else:
        _settle_wide(layout, methods_in_rows)
    among_datasets = layout.across is Role.DATASET
    layout.scores = [c for c in layout.scores if _is_kept(layout, c, among_datasets)]
    _drop_summary_rows(layout)
    if not layout.scores or not layout.sheet.rows:
        raise InputError(f"{sheet.path} has no scores. It needs a row a data set and a column a method.")
    headings = layout.headings(layout.scores)
    if repeated := [name for at, name in enumerate(headings) if name in headings[:at]]:
        raise InputError(f"{sheet.path} has two columns named {shown(repeated[0])}. Rename or remove one.")
    if layout.across is Role.METHOD and methods_in_rows is None:
        _require_methods_across(layout)
    elif among_datasets and methods_in_rows is None:
        _refuse_metrics_across(layout, "data sets", "rows")
    return layout


def _is_kept(layout: SheetLayout, column: int, among_datasets: bool) -> bool:
    heading = layout.sheet.header[column]
    return layout.across is Role.METRIC or not words.names_summary(heading, among_datasets)


def _sort_columns(layout: SheetLayout) -> None:
    """Go by the headings, where the cells bear them out: a column of scores may be called "Model"."""
    header = layout.sheet.header
    for column, heading in enumerate(header):
        role = words.named_role(heading)
        if role is Role.SPLIT and layout.is_whole(column):
            layout.splits.append(column)
        elif role and _can_hold(layout, column, role):
            # Of "benchmark" and "dataset", the finer one names the data sets.
            rivals = layout.keys.get(role, column), column
            layout.keys[role] = max(rivals, key=lambda rival: len(set(layout.cells(rival))))
        elif not (
            layout.is_text(column) or words.names_count(heading) or words.names_spread(heading, header)
        ):
            layout.scores.append(column)


def _can_hold(layout: SheetLayout, column: int, role: Role) -> bool:
    """Only data sets may be named by numbers."""
    if role is Role.DATASET and (column == 0 or layout.is_whole(column)):
        return True
    return role is not Role.SPLIT and (layout.has_text(column) or not any(layout.cells(column)))


def _complete_long_table(layout: SheetLayout) -> None:
    """Where only one of the data set and the method has a heading that says so, look for the other."""
    named = layout.keys.keys() & {Role.DATASET, Role.METHOD}
    if len(named) != 1:
        return
    keys = list(zip(*map(layout.cells, [*layout.keys.values(), *layout.splits]), strict=True))
    lacking = Role.METHOD if Role.DATASET in named else Role.DATASET
    if lacking is Role.METHOD and not all(map(words.names_metric, layout.headings(layout.scores))):
        return
    candidates = [column for column in layout.unused if layout.is_text(column)]
    if lacking is Role.DATASET and 0 in layout.unused + layout.scores and layout.is_whole(0):
        candidates.append(0)  # the data sets' ids
    counts = {column: len(set(layout.cells(column))) for column in candidates}
    repeating = [column for column, count in counts.items() if 1 < count < len(keys)]
    if repeating and len(set(keys)) < len(keys):
        layout.keys[lacking] = max(repeating, key=counts.__getitem__)
        layout.scores = [column for column in layout.scores if column != layout.keys[lacking]]


def _settle_long(layout: SheetLayout) -> None:
    headings = layout.headings(layout.scores)
    layout.across = Role.SPLIT if words.name_splits(headings) else Role.METRIC
    values = [column for column in layout.scores if words.names_value(layout.sheet.header[column])]
    layout.scores = values[:1] or layout.scores
    if Role.METRIC in layout.keys and layout.across is Role.METRIC and len(layout.scores) > 1:
        raise InputError(
            f"{layout.sheet.path}: any of {listed(headings)} may hold the scores. Name that column 'value'."
        )


def _settle_wide(layout: SheetLayout, methods_in_rows: bool | None) -> None:
    """One axis holds the methods and the other the data sets."""
    named = next((role for role in (Role.DATASET, Role.METHOD) if role in layout.keys), None)
    names = layout.keys.pop(named) if named else _column_of_names(layout)
    if methods_in_rows is not None:
        layout.reason = "as --methods-in says"
    elif named and names is not None:
        methods_in_rows = named is Role.METHOD
        layout.reason = f"as the heading {shown(layout.sheet.header[names])} says"
        # In papers, the corner may head the row that it stands in.
        if _signs_of_rows(layout, layout.cells(names)) * (1 if methods_in_rows else -1) < -1:
            raise InputError(
                f"{layout.sheet.path}: the names under {shown(layout.sheet.header[names])} do not look like "
                "that. Say where the methods are, with --methods-in rows or --methods-in columns."
            )
    else:
        methods_in_rows = _guess_axis(layout, [] if names is None else layout.cells(names))
    layout.across = Role.DATASET if methods_in_rows else Role.METHOD
    if names is not None:
        layout.keys[Role.METHOD if methods_in_rows else Role.DATASET] = names
    by_runs = names is not None and words.named_role(layout.sheet.header[names]) is Role.SPLIT
    if words.name_splits(layout.headings(layout.scores)) if methods_in_rows else by_runs:
        layout.warn("runs stand in for data sets. They are not independent, so the p-values are too small.")


def _column_of_names(layout: SheetLayout) -> int | None:
    """The column that names the rows, though its heading does not say so. None if they have no names."""
    texts = [column for column in layout.unused if layout.is_text(column)]
    first = texts[0] if texts else None
    if 0 in layout.keys.values() or (0 in layout.scores and not _first_holds_names(layout)):
        return next((column for column in texts if _can_name_rows(layout, column)), None)
    # A row number or a run comes before the names; remarks come after the scores.
    if first is not None and first < min((column for column in layout.scores if column), default=0):
        layout.scores = [column for column in layout.scores if column]
        return first
    layout.scores, layout.splits = (
        [column for column in part if column] for part in (layout.scores, layout.splits)
    )
    return 0


def _can_name_rows(layout: SheetLayout, column: int) -> bool:
    """Unlike remarks, names are in every row, and differ unless a key or a run sets the rows apart."""
    rows = list(zip(*map(layout.cells, [column, *layout.keys.values(), *layout.splits]), strict=True))
    return all(row[0] for row in rows) and len(set(rows)) == len(rows)


def _first_holds_names(layout: SheetLayout) -> bool:
    """Whole numbers in the first column may be the data sets' ids, or one more method's scores."""
    own, heading = layout.numbers(0), shown(layout.sheet.header[0])
    others = [number for column in layout.scores[1:] for number in layout.numbers(column)]
    if (layout.has_text(0) and layout.is_whole(0)) or _counts_up(own):
        return True
    if not own or not others or not layout.is_whole(0):
        return False
    if not all(map(layout.is_whole, layout.scores)):
        layout.warn(f"{heading} is taken for the rows' names. If it holds scores, put names before it.")
        return True
    if min(others) <= median(own) <= max(others):
        layout.warn(f"{heading} is taken for scores. If it holds the rows' names, name it 'dataset'.")
        return False
    raise InputError(
        f"{layout.sheet.path}: the first column, {heading}, may hold scores or the data sets' names. "
        "Name it 'dataset', or put a column of names before it."
    )


def _counts_up(numbers: list[float]) -> bool:
    distinct = list(dict.fromkeys(numbers))
    return len(distinct) > 1 and any(distinct == list(range(n, n + len(distinct))) for n in (0, 1))


def _signs_of_rows(layout: SheetLayout, row_names: list[str]) -> int:
    """How many known names say that the methods are in the rows, less those that say the columns."""

    def methodlike(names: list[str]) -> int:
        lowered = {name.casefold() for name in names}
        methods = [
            name for name in lowered if name in METHODS or _COMMON_METHODS.fullmatch(words.plain(name))
        ]
        return len(methods) - sum(find_entry(name) is not None for name in lowered)

    return methodlike(row_names) - methodlike(layout.headings(layout.scores))


def _guess_axis(layout: SheetLayout, row_names: list[str]) -> bool:
    """Whether the methods are in the rows."""
    headings = layout.headings(layout.scores)
    if lead := _signs_of_rows(layout, row_names):
        layout.reason = "going by the names; --methods-in overrules it"
        return lead > 0
    layout.reason = "assumed; if not, pass --methods-in rows"
    if len(headings) > len(layout.sheet.rows) > 1:
        layout.warn(
            f"its {len(headings)} columns are taken for methods and its {len(layout.sheet.rows)} rows for "
            "data "
            "sets. Pass --methods-in rows or --methods-in columns to settle it."
        )
    return False


def _drop_summary_rows(layout: SheetLayout) -> None:
    role = Role.DATASET if Role.DATASET in layout.keys else Role.METHOD
    if role not in layout.keys:
        return
    sheet = layout.sheet
    is_summary = [words.names_summary(name, role is Role.DATASET) for name in layout.cells(layout.keys[role])]
    if lines := [str(line) for line, summary in zip(sheet.lines, is_summary, strict=True) if summary]:
        layout.warnings.append(f"{sheet.path}, line {', '.join(lines[:20])}: left out as a summary.")
        kept = [at for at, summary in enumerate(is_summary) if not summary]
        layout.sheet = replace(
            sheet, rows=[sheet.rows[at] for at in kept], lines=[sheet.lines[at] for at in kept]
        )


def _require_methods_across(layout: SheetLayout) -> None:
    headings = layout.headings(layout.scores)
    corner = layout.sheet.header[0]
    if corner and not words.named_role(corner) and all(map(_STARTS_AS_SCORE.match, headings)):
        raise InputError(
            f"{layout.sheet.path}: the header, {listed(layout.sheet.header, 3)}, looks like a row of scores. "
            "Start with a row that names every column; or, if these are methods, pass --methods-in columns."
        )
    is_numbered = all(map(str.isdecimal, headings)) and (
        _counts_up(list(map(float, headings))) or words.named_role(corner) is Role.SPLIT
    )
    if is_numbered or words.name_splits(headings):
        raise InputError(
            f"{layout.sheet.path}: the columns {listed(headings, 3)} look like resamples or folds of one "
            "method. "
            "Join all methods' rows in one table, with a column 'method' and headings fold1, fold2, ...; "
            "or, if these are methods, pass --methods-in columns."
        )
    _refuse_metrics_across(layout, "methods", "columns")


def _refuse_metrics_across(layout: SheetLayout, expected: str, axis: str) -> None:
    headings = layout.headings(layout.scores)
    if 2 * sum(map(words.names_only_metric, headings)) > len(headings):
        raise InputError(
            f"{layout.sheet.path}: the columns {listed(headings, 3)} look like metrics, "
            "but the tests need several "
            "methods on several data sets. Name two columns 'dataset' and 'method'; "
            f"or, if these are {expected}, pass --methods-in {axis}."
        )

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
from reliab_cli.report.sheets import headings as vocabulary
from reliab_cli.report.sheets.headings import Role
from reliab_cli.utils.errors import InputError

AXES = {"rows": True, "columns": False}  # whether the methods are in the rows

_STARTS_AS_SCORE = re.compile(r"[-+]?\d*[.,]\d+(?![.\d])")
_COMMON_METHODS = re.compile(
    r"ours|proposed|baseline|svm|knn|rf|randomforest|xgboost|lightgbm|catboost|mlp|naivebayes|logisticregression"
)


@dataclass
class ColumnRoles:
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
        parsed = (parse_number(vocabulary.bare_score(cell)) for cell in self.cells(column))
        return [number for number in parsed if number is not None and not math.isnan(number)]

    def is_whole(self, column: int) -> bool:
        return all(number.is_integer() for number in self.numbers(column))

    def has_text(self, column: int) -> bool:
        return any(parse_number(vocabulary.bare_score(cell)) is None for cell in self.cells(column))

    def is_text(self, column: int) -> bool:
        """Tell whether a column holds text. Scores with a typo do not count, so that it is reported."""
        cells = [
            cell for cell in map(vocabulary.bare_score, self.cells(column)) if parse_number(cell) is None
        ]
        return bool(cells) and not self.numbers(column) and not any(map(_STARTS_AS_SCORE.match, cells))

    @property
    def unused(self) -> list[int]:
        used = {*self.keys.values(), *self.splits, *self.scores}
        return [column for column in range(len(self.sheet.header)) if column not in used]

    def warn(self, text: str) -> None:
        self.warnings.append(f"{self.sheet.path}: {text}")


def find_roles(sheet: Sheet, methods_in_rows: bool | None) -> ColumnRoles:
    roles = ColumnRoles(sheet)
    _sort_columns(roles)
    _complete_long_table(roles)
    if {Role.DATASET, Role.METHOD} <= roles.keys.keys():
        _settle_long(roles)
    else:
        _settle_wide(roles, methods_in_rows)
    among_datasets = roles.across is Role.DATASET
    roles.scores = [c for c in roles.scores if _is_kept(roles, c, among_datasets)]
    _drop_summary_rows(roles)
    if not roles.scores or not roles.sheet.rows:
        raise InputError(f"{sheet.path} has no scores. It needs a row a data set and a column a method.")
    headings = roles.headings(roles.scores)
    if repeated := [name for at, name in enumerate(headings) if name in headings[:at]]:
        raise InputError(f"{sheet.path} has two columns named {shown(repeated[0])}. Rename or remove one.")
    if roles.across is Role.METHOD and methods_in_rows is None:
        _require_methods_across(roles)
    elif among_datasets and methods_in_rows is None:
        _refuse_metrics_across(roles, "data sets", "rows")
    return roles


def _is_kept(roles: ColumnRoles, column: int, among_datasets: bool) -> bool:
    heading = roles.sheet.header[column]
    return roles.across is Role.METRIC or not vocabulary.names_summary(heading, among_datasets)


def _sort_columns(roles: ColumnRoles) -> None:
    """Give each column the role that its heading names, if its cells agree: scores may be headed "Model"."""
    header = roles.sheet.header
    for column, heading in enumerate(header):
        role = vocabulary.named_role(heading)
        if role is Role.SPLIT and roles.is_whole(column):
            roles.splits.append(column)
        elif role and _can_hold(roles, column, role):
            # Of "benchmark" and "dataset", the finer one names the data sets.
            rivals = roles.keys.get(role, column), column
            roles.keys[role] = max(rivals, key=lambda rival: len(set(roles.cells(rival))))
        elif not (
            roles.is_text(column)
            or vocabulary.names_count(heading)
            or vocabulary.names_spread(heading, header)
        ):
            roles.scores.append(column)


def _can_hold(roles: ColumnRoles, column: int, role: Role) -> bool:
    """Tell whether a column's cells suit a role. Only data sets may be named by numbers."""
    if role is Role.DATASET and (column == 0 or roles.is_whole(column)):
        return True
    return role is not Role.SPLIT and (roles.has_text(column) or not any(roles.cells(column)))


def _complete_long_table(roles: ColumnRoles) -> None:
    """Look for the column of data sets or of methods, where a heading names only the other one."""
    named = roles.keys.keys() & {Role.DATASET, Role.METHOD}
    if len(named) != 1:
        return
    keys = list(zip(*map(roles.cells, [*roles.keys.values(), *roles.splits]), strict=True))
    lacking = Role.METHOD if Role.DATASET in named else Role.DATASET
    if lacking is Role.METHOD and not all(map(vocabulary.names_metric, roles.headings(roles.scores))):
        return
    candidates = [column for column in roles.unused if roles.is_text(column)]
    if lacking is Role.DATASET and 0 in roles.unused + roles.scores and roles.is_whole(0):
        candidates.append(0)  # the data sets' ids
    counts = {column: len(set(roles.cells(column))) for column in candidates}
    repeating = [column for column, count in counts.items() if 1 < count < len(keys)]
    if repeating and len(set(keys)) < len(keys):
        roles.keys[lacking] = max(repeating, key=counts.__getitem__)
        roles.scores = [column for column in roles.scores if column != roles.keys[lacking]]


def _settle_long(roles: ColumnRoles) -> None:
    headings = roles.headings(roles.scores)
    roles.across = Role.SPLIT if vocabulary.name_splits(headings) else Role.METRIC
    values = [column for column in roles.scores if vocabulary.names_value(roles.sheet.header[column])]
    roles.scores = values[:1] or roles.scores
    if Role.METRIC in roles.keys and roles.across is Role.METRIC and len(roles.scores) > 1:
        raise InputError(
            f"{roles.sheet.path}: any of {listed(headings)} may hold the scores. Name that column 'value'."
        )


def _settle_wide(roles: ColumnRoles, methods_in_rows: bool | None) -> None:
    """Decide whether the rows of a wide table are its methods or its data sets."""
    named = next((role for role in (Role.DATASET, Role.METHOD) if role in roles.keys), None)
    names = roles.keys.pop(named) if named else _column_of_names(roles)
    if methods_in_rows is not None:
        roles.reason = "as --methods-in says"
    elif named and names is not None:
        methods_in_rows = named is Role.METHOD
        roles.reason = f"as the heading {shown(roles.sheet.header[names])} says"
        # In papers, the corner may head the row that it stands in.
        if _signs_of_rows(roles, roles.cells(names)) * (1 if methods_in_rows else -1) < -1:
            raise InputError(
                f"{roles.sheet.path}: the names under {shown(roles.sheet.header[names])} do not look like "
                "that. Say where the methods are, with --methods-in rows or --methods-in columns."
            )
    else:
        methods_in_rows = _guess_axis(roles, [] if names is None else roles.cells(names))
    roles.across = Role.DATASET if methods_in_rows else Role.METHOD
    if names is not None:
        roles.keys[Role.METHOD if methods_in_rows else Role.DATASET] = names
    by_runs = names is not None and vocabulary.named_role(roles.sheet.header[names]) is Role.SPLIT
    if vocabulary.name_splits(roles.headings(roles.scores)) if methods_in_rows else by_runs:
        roles.warn("runs stand in for data sets. They are not independent, so the p-values are too small.")


def _column_of_names(roles: ColumnRoles) -> int | None:
    """Find the column that names the rows, though its heading does not say so; None if there is none."""
    texts = [column for column in roles.unused if roles.is_text(column)]
    first = texts[0] if texts else None
    if 0 in roles.keys.values() or (0 in roles.scores and not _first_holds_names(roles)):
        return next((column for column in texts if _can_name_rows(roles, column)), None)
    # A row number or a run comes before the names; remarks come after the scores.
    if first is not None and first < min((column for column in roles.scores if column), default=0):
        roles.scores = [column for column in roles.scores if column]
        return first
    roles.scores, roles.splits = (
        [column for column in part if column] for part in (roles.scores, roles.splits)
    )
    return 0


def _can_name_rows(roles: ColumnRoles, column: int) -> bool:
    """Tell names from remarks: names fill every row, and differ unless another key sets the rows apart."""
    rows = list(zip(*map(roles.cells, [column, *roles.keys.values(), *roles.splits]), strict=True))
    return all(row[0] for row in rows) and len(set(rows)) == len(rows)


def _first_holds_names(roles: ColumnRoles) -> bool:
    """Tell whether whole numbers in the first column are the data sets' ids, and not a method's scores."""
    own, heading = roles.numbers(0), shown(roles.sheet.header[0])
    others = [number for column in roles.scores[1:] for number in roles.numbers(column)]
    if (roles.has_text(0) and roles.is_whole(0)) or _counts_up(own):
        return True
    if not own or not others or not roles.is_whole(0):
        return False
    if not all(map(roles.is_whole, roles.scores)):
        roles.warn(f"{heading} is taken for the rows' names. If it holds scores, put names before it.")
        return True
    if min(others) <= median(own) <= max(others):
        roles.warn(f"{heading} is taken for scores. If it holds the rows' names, name it 'dataset'.")
        return False
    raise InputError(
        f"{roles.sheet.path}: the first column, {heading}, may hold scores or the data sets' names. "
        "Name it 'dataset', or put a column of names before it."
    )


def _counts_up(numbers: list[float]) -> bool:
    distinct = list(dict.fromkeys(numbers))
    return len(distinct) > 1 and any(distinct == list(range(n, n + len(distinct))) for n in (0, 1))


def _signs_of_rows(roles: ColumnRoles, row_names: list[str]) -> int:
    """Count the known names that put the methods in the rows, less those that put them in the columns."""

    def methodlike(names: list[str]) -> int:
        lowered = {name.casefold() for name in names}
        methods = [
            name for name in lowered if name in METHODS or _COMMON_METHODS.fullmatch(vocabulary.plain(name))
        ]
        return len(methods) - sum(find_entry(name) is not None for name in lowered)

    return methodlike(row_names) - methodlike(roles.headings(roles.scores))


def _guess_axis(roles: ColumnRoles, row_names: list[str]) -> bool:
    """Guess whether the methods are in the rows, and record the reason."""
    headings = roles.headings(roles.scores)
    if lead := _signs_of_rows(roles, row_names):
        roles.reason = "going by the names; --methods-in overrules it"
        return lead > 0
    roles.reason = "assumed; if not, pass --methods-in rows"
    if len(headings) > len(roles.sheet.rows) > 1:
        roles.warn(
            f"its {len(headings)} columns are taken for methods and its {len(roles.sheet.rows)} rows for "
            "data sets. Pass --methods-in rows or --methods-in columns to settle it."
        )
    return False


def _drop_summary_rows(roles: ColumnRoles) -> None:
    role = Role.DATASET if Role.DATASET in roles.keys else Role.METHOD
    if role not in roles.keys:
        return
    sheet = roles.sheet
    is_summary = [
        vocabulary.names_summary(name, role is Role.DATASET) for name in roles.cells(roles.keys[role])
    ]
    if lines := [str(line) for line, summary in zip(sheet.lines, is_summary, strict=True) if summary]:
        roles.warnings.append(f"{sheet.path}, line {', '.join(lines[:20])}: left out as a summary.")
        kept = [at for at, summary in enumerate(is_summary) if not summary]
        roles.sheet = replace(
            sheet, rows=[sheet.rows[at] for at in kept], lines=[sheet.lines[at] for at in kept]
        )


def _require_methods_across(roles: ColumnRoles) -> None:
    headings = roles.headings(roles.scores)
    corner = roles.sheet.header[0]
    if corner and not vocabulary.named_role(corner) and all(map(_STARTS_AS_SCORE.match, headings)):
        raise InputError(
            f"{roles.sheet.path}: the header, {listed(roles.sheet.header, 3)}, looks like a row of scores. "
            "Start with a row that names every column; or, if these are methods, pass --methods-in columns."
        )
    is_numbered = all(map(str.isdecimal, headings)) and (
        _counts_up(list(map(float, headings))) or vocabulary.named_role(corner) is Role.SPLIT
    )
    if is_numbered or vocabulary.name_splits(headings):
        raise InputError(
            f"{roles.sheet.path}: the columns {listed(headings, 3)} look like resamples or folds of one "
            "method. Join all methods' rows in one table, with a column 'method' and headings "
            "fold1, fold2, ...; or, if these are methods, pass --methods-in columns."
        )
    _refuse_metrics_across(roles, "methods", "columns")


def _refuse_metrics_across(roles: ColumnRoles, expected: str, axis: str) -> None:
    headings = roles.headings(roles.scores)
    if 2 * sum(map(vocabulary.names_only_metric, headings)) > len(headings):
        raise InputError(
            f"{roles.sheet.path}: the columns {listed(headings, 3)} look like metrics, "
            "but the tests need several methods on several data sets. Name two columns 'dataset' and "
            f"'method'; or, if these are {expected}, pass --methods-in {axis}."
        )

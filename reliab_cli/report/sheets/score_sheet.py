"""Anybody's table of scores, read into one table of means a metric."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from reliab_cli.datasets.files import format_of, listed, shown
from reliab_cli.datasets.readers.spreadsheet import read_sheet
from reliab_cli.report.sheets import headings as vocabulary
from reliab_cli.report.sheets.column_roles import ColumnRoles, find_roles
from reliab_cli.report.sheets.header_rows import with_one_header_row
from reliab_cli.report.sheets.headings import Role
from reliab_cli.report.sheets.typeset import read_typeset
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import from_text

MOST_METHODS = 100
UNNAMED = "score"  # the metric of a table that names none

_KEYS = [role.value for role in (Role.METRIC, Role.DATASET, Role.METHOD)]
_WORKBOOKS, _PARQUET = {".xlsx", ".xlsm"}, {".parquet", ".pq"}
_AT_LEVEL = re.compile(r"(.+)@\d[-+.e\d]*")
_NOT_RUNS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


@dataclass(frozen=True)
class ScoreSheet:
    path: Path
    means: dict[str, pd.DataFrame]  # by metric: a row a data set, a column a method, in the file's order
    corner: str  # the heading above the rows' names, which may say what the scores are
    captions: list[tuple[str, str]]  # other texts that may say so, each after a phrase for its place
    understood: list[str]
    warnings: list[str]


def read_score_sheet(
    path: Path, encoding: str | None = None, methods_in_rows: bool | None = None
) -> ScoreSheet:
    typeset = None if format_of(path) in _WORKBOOKS | _PARQUET else read_typeset(path, encoding)
    sheet, titles = with_one_header_row(typeset or read_sheet(path, encoding, row_names=True))
    captions = [("its title", title) for title in titles]
    captions += [("the sheet's name", sheet.sheet_name), ("the file's name", path.name.rsplit(".", 1)[0])]
    roles = find_roles(sheet, methods_in_rows)
    cells = _one_spelling(_cells(roles))
    if (count := cells["method"].nunique()) > MOST_METHODS:
        raise InputError(
            f"{path} has {count} methods; the limit is {MOST_METHODS}. "
            "If those are the data sets, say where the methods are with --methods-in."
        )
    _check_units(cells, path)
    _check_runs(cells, roles)
    _check_levels(cells, roles)
    for column in roles.unused:
        heading = roles.sheet.header[column]
        # In a wide table, "SD" could have been a method.
        if roles.across is not Role.METRIC or not vocabulary.names_spread(heading, roles.sheet.header):
            roles.warn(f"column {column + 1} ({shown(heading)}) is left out.")
    means = {
        str(metric): rows.groupby(["dataset", "method"])["value"]
        .mean()
        .unstack()
        .reindex(index=rows["dataset"].unique(), columns=cells["method"].unique())
        for metric, rows in cells.groupby("metric", sort=False)
    }
    names = roles.keys.get(Role.METHOD if roles.across is Role.DATASET else Role.DATASET, 0)
    corner = sheet.header[0] or sheet.header[names]
    return ScoreSheet(path, means, corner, captions, _understood(cells, roles), roles.warnings)


def _cells(roles: ColumnRoles) -> pd.DataFrame:
    """List each score in a row of its own, with its metric, data set, method, split and line."""
    sheet, scores = roles.sheet, set(roles.scores)
    bare = [
        [vocabulary.bare_score(text) if at in scores else text for at, text in enumerate(row)]
        for row in sheet.rows
    ]
    numbers = replace(sheet, rows=bare).numbers
    numbered = [f"row {number + 1}" for number in range(len(sheet.rows))]
    rows = pd.DataFrame({"line": sheet.lines, "metric": UNNAMED, "dataset": numbered, "method": numbered})
    rows["split"] = [",".join(row[column] for column in roles.splits) for row in sheet.rows]
    for role in roles.keys:
        rows[role.value] = _names(roles, role)
    parts = []
    for column in roles.scores:
        heading = from_text(sheet.header[column])
        part = rows.assign(value=numbers(column), percent=["%" in text for text in roles.cells(column)])
        if roles.across is Role.SPLIT:
            part["split"] += f",{heading}"
        elif roles.across is not Role.METRIC or not (
            Role.METRIC in roles.keys or vocabulary.names_value(heading)
        ):
            part[roles.across.value] = heading
        parts.append(part)
    cells = pd.concat(parts).reset_index(names="row")
    known = {name: vocabulary.known_metric(name) for name in cells["metric"].unique()}
    return cells.assign(metric=cells["metric"].map(known))


def _names(roles: ColumnRoles, role: Role) -> list[str]:
    """Read a column of names. An empty cell, as below a merged one, repeats the name above it."""
    column = roles.keys[role]
    has_inner_key = any(other > column for other in [*roles.keys.values(), *roles.splits])
    names: list[str] = []
    for cell, line in zip(roles.cells(column), roles.sheet.lines, strict=True):
        if not cell and not (names and has_inner_key):
            raise InputError(f"{roles.sheet.path}, line {line}: the {role.value} has no name.")
        names.append(from_text(cell) or names[-1])
    return names


def _one_spelling(cells: pd.DataFrame) -> pd.DataFrame:
    """Merge spellings such as BR and br into one name, unless that gives a method two scores."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFKC", name).casefold().rstrip(".")

    merged = cells.assign(**{k: cells[k].groupby(cells[k].map(folded)).transform("first") for k in _KEYS})
    sizes = [frame.groupby([*_KEYS, "split"]).size() for frame in (cells, merged)]
    return merged if sizes[1].max() == sizes[0].max() else cells


def _check_units(cells: pd.DataFrame, path: Path) -> None:
    """Refuse a fraction such as 0.79 beside 81%. A bare 79 beside 81% does no harm."""
    scores = cells.dropna(subset="value")
    beside_percent = scores.groupby(["metric", "dataset"])["percent"].transform("any")
    if (odd := beside_percent & ~scores["percent"] & scores["value"].between(0, 1, inclusive="right")).any():
        cell = scores[odd].iloc[0]
        raise InputError(
            f"{path}, line {cell['line']}: {shown(cell['method'])} has {cell['value']:g} where others have a "
            "percentage. Write all scores in one unit."
        )


def _check_runs(cells: pd.DataFrame, roles: ColumnRoles) -> None:
    """Refuse several scores of one method on one data set, unless they can be repeated runs."""
    path = roles.sheet.path
    for column in roles.splits:
        if len(parts := _NOT_RUNS & {cell.casefold() for cell in roles.cells(column)}) > 1:
            raise InputError(
                f"{path}: column {shown(roles.sheet.header[column])} has rows of {listed(sorted(parts))}, "
                "which are not repeated runs. Keep the rows of one of them."
            )
    if (repeated := cells.duplicated([*_KEYS, "split"])).any():
        cell = cells[repeated].iloc[0]
        method, dataset = shown(cell["method"]), shown(cell["dataset"])
        fault = f"{path}, line {cell['line']}: a second score of {method} on {dataset}."
        if (telling := _telling_column(cells, roles)) is not None:
            raise InputError(
                f"{fault} Column {shown(roles.sheet.header[telling])} tells them apart. Keep the rows of "
                "one of its values, or name it 'method', 'metric' or 'repeat' if it holds those."
            )
        if cells.groupby([*_KEYS, "split"]).size().nunique() > 1 or cells["dataset"].nunique() == 1:
            raise InputError(
                f"{fault} Remove one or, if they are repeated runs, number them in a column named 'repeat'."
            )
        roles.warn("rows that repeat a name are taken for repeated runs, though no column numbers them.")
    counts = cells.dropna(subset="value").groupby(_KEYS).size()
    if (short := counts < counts.groupby(["metric", "dataset"]).transform("max")).any():
        _, dataset, method = counts[short].index[0]
        roles.warn(
            f"some means rest on fewer runs than their rivals', as {shown(method)} on {shown(dataset)} does."
        )


def _check_levels(cells: pd.DataFrame, roles: ColumnRoles) -> None:
    """Warn of one data set at several levels of noise, as summary.csv has them under [noise]."""
    first_of: dict[str, str] = {}
    for name in cells["dataset"].unique():
        if (match := _AT_LEVEL.fullmatch(name)) and (first := first_of.setdefault(match[1], name)) != name:
            roles.warn(
                f"{shown(first)} and {shown(name)} look like one data set at two levels of noise. They are "
                "not independent, so the p-values are too small. Keep the rows of one level."
            )
            return


def _telling_column(cells: pd.DataFrame, roles: ColumnRoles) -> int | None:
    """Find a column, such as a setting or an epoch, that tells repeated scores apart."""
    for column in roles.unused + list(filter(roles.is_whole, roles.scores)):
        texts = pd.Series(roles.cells(column))
        within = cells["row"].map(texts).groupby([cells[key] for key in [*_KEYS, "split"]]).nunique()
        if within.min() > 1 and texts.nunique() == within.max():
            return column
    return None


def _understood(cells: pd.DataFrame, roles: ColumnRoles) -> list[str]:
    sentences = (
        ["Only the workbook's first sheet is read."] if format_of(roles.sheet.path) in _WORKBOOKS else []
    )
    for role, noun in ((Role.METHOD, "Methods"), (Role.DATASET, "Data sets")):
        names = list(cells[role.value].unique())
        if role is roles.across:
            place = "a column each"
        elif roles.across in {Role.METHOD, Role.DATASET}:
            place = "a row each"
        else:
            place = f"from column {shown(roles.sheet.header[roles.keys[role]])}"
        reason = f" ({roles.reason})" if role is Role.METHOD and roles.reason else ""
        sentences.append(
            f"{noun}: {len(names)}, {place}{reason}: {listed(names, 8 if role is Role.METHOD else 3)}."
        )
    runs = cells.groupby(_KEYS).size()
    if runs.max() > 1:
        by = f", by {listed(roles.headings(roles.splits))}" if roles.splits else ""
        count = f"up to {runs.max()}" if runs.nunique() > 1 else runs.max()
        sentences.append(f"Each score is the mean of {count} runs{by}.")
    return sentences

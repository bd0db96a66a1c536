"""Anybody's table of scores, read into one table of means a metric."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from reliab_cli.datasets.files import format_of, listed, shown
from reliab_cli.datasets.readers.spreadsheet import read_sheet
from reliab_cli.report.sheets import words
from reliab_cli.report.sheets.layout import SheetLayout, find_layout
from reliab_cli.report.sheets.typeset import read_typeset
from reliab_cli.report.sheets.words import Role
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
    understood: list[str]
    warnings: list[str]


def read_score_sheet(
    path: Path, encoding: str | None = None, methods_in_rows: bool | None = None
) -> ScoreSheet:
    typeset = None if format_of(path) in _WORKBOOKS | _PARQUET else read_typeset(path, encoding)
    layout = find_layout(typeset or read_sheet(path, encoding, row_names=True), methods_in_rows)
    cells = _one_spelling(_cells(layout))
    if (count := cells["method"].nunique()) > MOST_METHODS:
        raise InputError(
            f"{path} has {count} methods; the limit is {MOST_METHODS}. "
            "If those are the data sets, say where the methods are with --methods-in."
        )
    _check_units(cells, path)
    _check_runs(cells, layout)
    _check_levels(cells, layout)
    for column in layout.unused:
        heading = layout.sheet.header[column]
        # In a wide table, "SD" could have been a method.
        if layout.across is not Role.METRIC or not words.names_spread(heading, layout.sheet.header):
            layout.warn(f"column {column + 1} ({shown(heading)}) is left out.")
    means = {
        str(metric): rows.groupby(["dataset", "method"])["value"]
        .mean()
        .unstack()
        .reindex(index=rows["dataset"].unique(), columns=cells["method"].unique())
        for metric, rows in cells.groupby("metric", sort=False)
    }
    return ScoreSheet(path, means, layout.sheet.header[0], _understood(cells, layout), layout.warnings)


def _cells(layout: SheetLayout) -> pd.DataFrame:
    """A row a score, with its metric, data set, method, split and line."""
    sheet, scores = layout.sheet, set(layout.scores)
    bare = [
        [words.bare_score(text) if at in scores else text for at, text in enumerate(row)]
        for row in sheet.rows
    ]
    numbers = replace(sheet, rows=bare).numbers
    numbered = [f"row {number + 1}" for number in range(len(sheet.rows))]
    rows = pd.DataFrame({"line": sheet.lines, "metric": UNNAMED, "dataset": numbered, "method": numbered})
    rows["split"] = [",".join(row[column] for column in layout.splits) for row in sheet.rows]
    for role in layout.keys:
        rows[role.value] = _names(layout, role)
    parts = []
    for column in layout.scores:
        heading = from_text(sheet.header[column])
        part = rows.assign(value=numbers(column), percent=["%" in text for text in layout.cells(column)])
        if layout.across is Role.SPLIT:
            part["split"] += f",{heading}"
        elif layout.across is not Role.METRIC or not (
            Role.METRIC in layout.keys or words.names_value(heading)
        ):
            part[layout.across.value] = heading
        parts.append(part)
    cells = pd.concat(parts).reset_index(names="row")
    known = {name: words.known_metric(name) for name in cells["metric"].unique()}
    return cells.assign(metric=cells["metric"].map(known))


def _names(layout: SheetLayout, role: Role) -> list[str]:
    """Under a name that stands once for several rows, as in a merged cell, the empty cells repeat it."""
    column = layout.keys[role]
    has_inner_key = any(other > column for other in [*layout.keys.values(), *layout.splits])
    names: list[str] = []
    for cell, line in zip(layout.cells(column), layout.sheet.lines, strict=True):
        if not cell and not (names and has_inner_key):
            raise InputError(f"{layout.sheet.path}, line {line}: the {role.value} has no name.")
        names.append(from_text(cell) or names[-1])
    return names


def _one_spelling(cells: pd.DataFrame) -> pd.DataFrame:
    """Spellings such as BR and br are one name, unless that repeats a cell."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFKC", name).casefold().rstrip(".")

    merged = cells.assign(**{k: cells[k].groupby(cells[k].map(folded)).transform("first") for k in _KEYS})
    sizes = [frame.groupby([*_KEYS, "split"]).size() for frame in (cells, merged)]
    return merged if sizes[1].max() == sizes[0].max() else cells


def _check_units(cells: pd.DataFrame, path: Path) -> None:
    """Beside 81%, 0.79 is no smaller score. Beside 81%, 79 is a slip that does no harm."""
    scores = cells.dropna(subset="value")
    beside_percent = scores.groupby(["metric", "dataset"])["percent"].transform("any")
    if (odd := beside_percent & ~scores["percent"] & scores["value"].between(0, 1, inclusive="right")).any():
        cell = scores[odd].iloc[0]
        raise InputError(
            f"{path}, line {cell['line']}: {shown(cell['method'])} has {cell['value']:g} where others have a "
            "percentage. Write all scores in one unit."
        )


def _check_runs(cells: pd.DataFrame, layout: SheetLayout) -> None:
    """Several scores of one method on one data set are averaged only if they can be repeated runs."""
    path = layout.sheet.path
    for column in layout.splits:
        if len(parts := _NOT_RUNS & {cell.casefold() for cell in layout.cells(column)}) > 1:
            raise InputError(
                f"{path}: column {shown(layout.sheet.header[column])} has rows of {listed(sorted(parts))}, "
                "which "
                "are not repeated runs. Keep the rows of one of them."
            )
    if (repeated := cells.duplicated([*_KEYS, "split"])).any():
        cell = cells[repeated].iloc[0]
        method, dataset = shown(cell["method"]), shown(cell["dataset"])
        fault = f"{path}, line {cell['line']}: a second score of {method} on {dataset}."
        if (telling := _telling_column(cells, layout)) is not None:
            raise InputError(
                f"{fault} Column {shown(layout.sheet.header[telling])} tells them apart. Keep the rows of "
                "one of its values, or name it 'method', 'metric' or 'repeat' if it holds those."
            )
        if cells.groupby([*_KEYS, "split"]).size().nunique() > 1 or cells["dataset"].nunique() == 1:
            raise InputError(
                f"{fault} Remove one or, if they are repeated runs, number them in a column named 'repeat'."
            )
        layout.warn("rows that repeat a name are taken for repeated runs, though no column numbers them.")
    counts = cells.dropna(subset="value").groupby(_KEYS).size()
    if (short := counts < counts.groupby(["metric", "dataset"]).transform("max")).any():
        _, dataset, method = counts[short].index[0]
        layout.warn(
            f"some means rest on fewer runs than their rivals', as {shown(method)} on {shown(dataset)} does."
        )


def _check_levels(cells: pd.DataFrame, layout: SheetLayout) -> None:
    """Under [noise], summary.csv has each data set once for each level."""
    first_of: dict[str, str] = {}
    for name in cells["dataset"].unique():
        if (match := _AT_LEVEL.fullmatch(name)) and (first := first_of.setdefault(match[1], name)) != name:
            layout.warn(
                f"{shown(first)} and {shown(name)} look like one data set at two levels of noise. They are "
                "not independent, so the p-values are too small. Keep the rows of one level."
            )
            return


def _telling_column(cells: pd.DataFrame, layout: SheetLayout) -> int | None:
    """A column that takes the same few values within every cell, as a setting or an epoch does."""
    for column in layout.unused + list(filter(layout.is_whole, layout.scores)):
        texts = pd.Series(layout.cells(column))
        within = cells["row"].map(texts).groupby([cells[key] for key in [*_KEYS, "split"]]).nunique()
        if within.min() > 1 and texts.nunique() == within.max():
            return column
    return None


def _understood(cells: pd.DataFrame, layout: SheetLayout) -> list[str]:
    sentences = ["Only the workbook's first sheet is read."] * (format_of(layout.sheet.path) in _WORKBOOKS)
    for role, noun in ((Role.METHOD, "Methods"), (Role.DATASET, "Data sets")):
        names = list(cells[role.value].unique())
        if role is layout.across:
            place = "a column each"
        elif layout.across in {Role.METHOD, Role.DATASET}:
            place = "a row each"
        else:
            place = f"from column {shown(layout.sheet.header[layout.keys[role]])}"
        reason = f" ({layout.reason})" if role is Role.METHOD and layout.reason else ""
        sentences.append(
            f"{noun}: {len(names)}, {place}{reason}: {listed(names, 8 if role is Role.METHOD else 3)}."
        )
    runs = cells.groupby(_KEYS).size()
    if runs.max() > 1:
        by = f", by {listed(layout.headings(layout.splits))}" if layout.splits else ""
        sentences.append(f"Each score is the mean of {'up to ' * (runs.nunique() > 1)}{runs.max()} runs{by}.")
    return sentences

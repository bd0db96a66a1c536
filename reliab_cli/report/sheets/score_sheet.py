"""Anybody's table of scores: wide (a column a method) or long (a row a data set and method)."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from reliab_cli.datasets.readers.delimited import Sheet, parse_number, read_delimited
from reliab_cli.datasets.writing import from_text
from reliab_cli.errors import InputError
from reliab_cli.evaluation.metrics import METRICS

MOST_METHODS = 100
UNNAMED = "score"  # the metric of a table that names none

# Headings, in lower case and without spaces or punctuation, and what they mean.
_ROLES = {
    heading: role
    for role, headings in {
        "dataset": "dataset datasets datasetname data benchmark problem",
        "method": "method methods methodname algorithm classifier classifiername model learner",
        "metric": "metric measure",
        "split": "repeat fold run seed split",
        "value": "mean value score",
        "other": "std sd stdev table",
    }.items()
    for heading in headings.split()
}
_TOTALS = re.compile(r"total|(average|avg|mean)(ranks?)?|ranks?")
_DECORATION = re.compile(r"^\*+|\**\s*(±|\+/?-).*$|\*+$")  # as in **0.81** ± 0.02
_KEYS = ["metric", "dataset", "method"]


@dataclass(frozen=True)
class ScoreSheet:
    means: dict[str, pd.DataFrame]  # by metric: a row a data set, a column a method, in the file's order
    warnings: list[str]


def read_score_sheet(path: Path, encoding: str | None = None) -> ScoreSheet:
    sheet = read_delimited(path, encoding=encoding)
    roles = [_role(sheet, column) for column in range(len(sheet.header))]
    if "dataset" not in roles:
        _require_names_first(sheet, roles)
        roles[0] = "dataset"
    warnings = []
    totals = [_TOTALS.fullmatch(plain(row[roles.index("dataset")])) for row in sheet.rows]
    if any(totals):
        lines = [line for line, total in zip(sheet.lines, totals, strict=True) if total]
        warnings.append(f"{path}, line {', '.join(map(str, lines))}: left out as a summary, not a data set.")
        kept = [index for index, total in enumerate(totals) if not total]
        sheet = replace(sheet, rows=[sheet.rows[i] for i in kept], lines=[sheet.lines[i] for i in kept])

    columns = _score_columns(sheet, roles, warnings)
    if not columns or not sheet.rows:
        raise InputError(f"{path} has no scores. It needs a row a data set and a column a method.")
    bare = [
        [_DECORATION.sub("", text) if i in columns else text for i, text in enumerate(row)]
        for row in sheet.rows
    ]
    sheet = replace(sheet, rows=bare)
    cells = pd.concat([_cells(sheet, roles, column) for column in columns], ignore_index=True)
    cells = _one_row_a_cell(cells, path)
    if (count := cells["method"].nunique()) > MOST_METHODS:
        raise InputError(
            f"{path} has {count} methods; the limit is {MOST_METHODS}. Are the data sets in rows?"
        )
    means = {
        str(metric): rows.pivot(index="dataset", columns="method", values="value").reindex(
            index=rows["dataset"].unique(), columns=cells["method"].unique()
        )
        for metric, rows in cells.groupby("metric", sort=False)
    }
    return ScoreSheet(means, warnings)


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def known_metric(name: str) -> str:
    """Our name for a metric spelt like "One-error" or "Macro F1"; any other name as it is."""
    return next((m.name for m in METRICS.values() if plain(name) in (plain(m.name), plain(m.title))), name)


def _role(sheet: Sheet, column: int) -> str | None:
    """What a column holds; None for scores."""
    role = _ROLES.get(plain(sheet.header[column]))
    texts = [row[column] for row in sheet.rows if parse_number(row[column]) is None]
    if role in {"method", "metric"} and not texts:
        return None  # a method that is called "model", say
    is_remark = texts and not any(re.search(r"\d", row[column]) for row in sheet.rows)
    return "other" if role is None and is_remark else role


def _require_names_first(sheet: Sheet, roles: list[str | None]) -> None:
    if roles[0] in {"method", "metric"}:
        raise InputError(
            f"{sheet.path}: the first column is {sheet.header[0]!r}, and none is named 'dataset'. "
            "Name that column so or, if the data sets are the columns, transpose the table."
        )
    numbers = [parse_number(row[0]) for row in sheet.rows]
    if sheet.header[0] and None not in numbers and any(number and number % 1 > 0 for number in numbers):
        raise InputError(
            f"{sheet.path}: the first column, {sheet.header[0]!r}, holds scores. "
            "Put a column with the data sets' names before it."
        )


def _score_columns(sheet: Sheet, roles: list[str | None], warnings: list[str]) -> list[int]:
    if "method" in roles and "value" in roles:
        return [roles.index("value")]
    columns = []
    for column, (heading, role) in enumerate(zip(sheet.header, roles, strict=True)):
        if role in {"dataset", "method", "metric", "split"}:
            continue
        if role == "other" or not heading or _TOTALS.fullmatch(plain(heading)):
            warnings.append(f"{sheet.path}: column {column + 1} ({heading or 'no heading'}) is left out.")
        elif heading in sheet.header[:column]:
            raise InputError(f"{sheet.path} has two columns named {heading!r}. Rename or remove one.")
        else:
            columns.append(column)
    return columns


def _cells(sheet: Sheet, roles: list[str | None], column: int) -> pd.DataFrame:
    """One column of scores, with each score's metric, data set, method, split and line."""
    heading = from_text(sheet.header[column])
    is_long = "method" in roles
    cells = pd.DataFrame({"value": sheet.numbers(column), "line": sheet.lines, "method": heading})
    cells["metric"] = heading if is_long and roles[column] != "value" else UNNAMED
    for key in _KEYS:
        if key in roles:
            cells[key] = [from_text(row[roles.index(key)]) for row in sheet.rows]
            if (blank := cells[key] == "").any():
                raise InputError(
                    f"{sheet.path}, line {cells['line'][blank.idxmax()]}: the {key} has no name."
                )
    if (infinite := np.isinf(cells["value"])).any():
        raise InputError(
            f"{sheet.path}, line {cells['line'][infinite.idxmax()]}: {heading} is infinite. Empty the cell."
        )
    cells["metric"] = cells["metric"].map({name: known_metric(name) for name in cells["metric"].unique()})
    splits = [index for index, role in enumerate(roles) if role == "split"]
    return cells.assign(split=[",".join(row[index] for index in splits) for row in sheet.rows])


def _one_row_a_cell(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Average over the splits. Spellings such as BR and br are one name, unless that repeats a cell."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFKC", name).casefold().rstrip(".")

    merged = cells.assign(**{k: cells[k].groupby(cells[k].map(folded)).transform("first") for k in _KEYS})
    if not merged.duplicated([*_KEYS, "split"]).any():
        cells = merged
    elif (repeated := cells.duplicated([*_KEYS, "split"])).any():
        cell = cells.loc[repeated.idxmax()]
        raise InputError(
            f"{path}, line {cell['line']}: a second score of {cell['method']!r} on {cell['dataset']!r}. "
            "Remove one or, if they are repeated runs, number them in a column named 'repeat'."
        )
    return cells.groupby(_KEYS, sort=False, as_index=False)["value"].mean()

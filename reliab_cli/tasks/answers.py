"""Read what a program in another language has written: a split's scores, or a ranking of features.

Rows and features count from 1 in these files, as they do in MATLAB and R.
"""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reliab_cli.datasets.readers.delimited import Sheet, read_delimited
from reliab_cli.datasets.readers.matlab import read_contents
from reliab_cli.datasets.variables.values import Value, dense, is_array
from reliab_cli.utils.arrays import Bools, Floats, Ints
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.wording import listed
from reliab_cli.utils.writing import as_text

ROW = "row"
FEATURE = "feature"
RANK, COLUMN = "rank", "column"  # `reliab select` writes these, and its columns count from 0
NO_THRESHOLD = (
    "gives no predictions, and its scores are neither probabilities nor margins: 0 as their threshold would "
    "set most labels. Write the predictions too"
)
_FEWEST_TO_JUDGE = 100  # scores, below which chance alone may set most labels
_PREDICTION_RULE = "a prediction must be 0 or 1, or ±1"
_PREDICTION_VALUES = (-1, 0, 1)  # MATLAB's sign gives all three


class Answer(NamedTuple):
    """A method's scores for the test rows, and any predictions, each (n, q).

    by_label: whether the file was read as labels × rows; None if it names its labels.
    """

    scores: Floats
    predictions: Bools | None
    by_label: bool | None = None

    @property
    def is_square(self) -> bool:
        return self.scores.shape[0] == self.scores.shape[1]

    def take(self, rows: Ints) -> "Answer":
        predictions = None if self.predictions is None else self.predictions[rows]
        return self._replace(scores=self.scores[rows], predictions=predictions)

    def transposed(self) -> "Answer":
        return Answer(
            self.scores.T, None if self.predictions is None else self.predictions.T, not self.by_label
        )

    def decisions(self, density: float) -> Bools | None:
        """Return the predictions, or else threshold probabilities at 0.5 and margins at 0.

        density: the share of the training labels that are set. Votes, or a regression on 0/1, would pass for
        margins. They show in setting nearer all labels than that share, and get None.
        """
        if self.predictions is not None:
            return self.predictions
        if ((self.scores >= 0) & (self.scores <= 1)).all():
            return self.scores >= 0.5
        is_set = self.scores > 0
        is_implausible = is_set.mean() > (1 + density) / 2 and is_set.size >= _FEWEST_TO_JUDGE
        return None if is_implausible or self.scores.min() >= 0 else is_set


def read_answer(path: Path, labels: tuple[str, ...], test: Ints) -> Answer:
    """Read a .mat or CSV file of scores for these test rows. docs/other-languages.md describes it."""
    shape = len(test), len(labels)
    if path.suffix == ".mat":
        return _read_mat_answer(path, shape)
    sheet = _without_row_names(read_delimited(path, header=None))
    if not sheet.has_header or _has_default_headings(sheet, labels):
        table = _numbers(sheet, list(range(len(sheet.header))))
        by_label = table.shape != shape and _is_by_label(table, shape, str(path))
        return Answer(table.T if by_label else table, None, by_label)
    if len(sheet.rows) != len(test):
        raise InputError(
            f"{path} has {len(sheet.rows)} rows, but this split has {len(test)} test rows. Score the test "
            "rows that reliab gives for this config."
        )
    score_columns, prediction_columns, row_column = _find_columns(sheet, labels)
    answer = Answer(_numbers(sheet, score_columns), None)
    if prediction_columns:
        predicted = _numbers(sheet, prediction_columns)
        _require(sheet, prediction_columns, np.isin(predicted, _PREDICTION_VALUES), _PREDICTION_RULE)
        answer = answer._replace(predictions=predicted > 0)
    if row_column is None:
        return answer
    rows = _numbers(sheet, [row_column])[:, 0]
    if not np.array_equal(np.sort(rows), test + 1):
        raise InputError(
            f"{path}: the column {ROW!r} does not hold this split's test rows, counted from 1. Score the "
            "test rows that reliab gives for this config."
        )
    return answer.take(np.argsort(rows))


def _read_mat_answer(path: Path, shape: tuple[int, int]) -> Answer:
    variables = _read_mat(path)
    scores = _matrix(variables, "Outputs", path)
    by_label = _is_by_label(scores, shape, f"{path}: Outputs")
    scores = scores.T if by_label else scores
    if np.isnan(scores).any():
        row, label = np.argwhere(np.isnan(scores))[0] + 1
        raise InputError(f"{path}: Outputs is NaN for label {label} of test row {row}. Each needs a score.")
    if "pre_labels" not in map(str.lower, variables):
        return Answer(scores, None, by_label)
    predicted = _matrix(variables, "Pre_Labels", path)
    if (other := ~np.isin(predicted, _PREDICTION_VALUES)).any():
        raise InputError(f"{path}: Pre_Labels holds {predicted[other][0]:g}, but {_PREDICTION_RULE}.")
    is_by_label = _is_by_label(predicted, shape, f"{path}: Pre_Labels")
    return Answer(scores, (predicted.T if is_by_label else predicted) > 0, by_label)


def _read_mat(path: Path) -> dict[str, Value]:
    with path.open("rb") as file:
        if file.read(19).startswith((b"# Created by Octave", b"# name:", b"Octave-1-")):
            raise InputError(f"{path} is in Octave's own format. Write it with save('-v7', ...).")
    return read_contents(path)


def _matrix(variables: dict[str, Value], name: str, path: Path) -> Floats:
    """Find a variable as spelt, else in another letter case."""
    spellings = [each for each in variables if each.lower() == name.lower()]
    if not spellings:
        held = listed(list(variables)[:10]) if variables else "nothing"
        raise InputError(f"{path} has no variable {name}, but holds {held}. Save it under that name.")
    if not is_array(value := variables[name if name in spellings else spellings[0]]):
        raise InputError(f"{path}: {name} is no matrix of real numbers. Save it as one.")
    return dense(value, path)


def _is_by_label(table: Floats, shape: tuple[int, int], place: str) -> bool:
    """Tell whether a table is labels × rows, as a square one is taken to be. `shape` is rows × labels."""
    if table.shape not in (shape, shape[::-1]):
        raise InputError(
            f"{place} is {' × '.join(map(str, table.shape))}, but this split has {shape[1]} labels and "
            f"{shape[0]} test rows. Write one value for each label and test row."
        )
    return table.shape == shape[::-1]


def _without_row_names(sheet: Sheet) -> Sheet:
    """Drop the unnamed first column that R's write.csv and pandas add, and the latter's numbered header."""
    if not sheet.has_header and sheet.rows[0] == ["", *map(str, range(len(sheet.header) - 1))]:
        sheet = replace(sheet, rows=sheet.rows[1:], lines=sheet.lines[1:])
    elif sheet.header[0]:
        return sheet
    return replace(sheet, header=sheet.header[1:], rows=[row[1:] for row in sheet.rows])


def _has_default_headings(sheet: Sheet, labels: tuple[str, ...]) -> bool:
    """Tell whether the columns are just counted, as R, MATLAB and pandas head those of a matrix."""
    styles, positions = {"V": 1, "X": 1, "Var": 1, "": 0}, range(len(sheet.header))
    counted = ([f"{start}{first + at}" for at in positions] for start, first in styles.items())
    # Labels may have such names themselves, in another order. R puts an X before a name that is a number.
    named = [{_loosely(start + label) for label in labels} for start in ("", "X")]
    return sheet.header in counted and {*map(_loosely, sheet.header)} not in named


def _find_columns(sheet: Sheet, labels: tuple[str, ...]) -> tuple[list[int], list[int], int | None]:
    """Return the columns of the scores, those of any predictions, and that of any row numbers."""

    def find(name: str) -> int | None:
        spellings = (name.strip(), str(as_text(name)).strip())
        for spelt in (str, _loosely):
            matches = [i for i, title in enumerate(sheet.header) if spelt(title) in map(spelt, spellings)]
            if len(matches) > 1:
                raise InputError(f"{sheet.path} has the column {name!r} twice. Remove one.")
            if matches:
                return matches[0]
        return None

    def find_all(suffix: str) -> list[int]:
        """Return every label's column with this suffix, or none."""
        columns = {label + suffix: find(label + suffix) for label in labels}
        found = [column for column in columns.values() if column is not None]
        if 0 < len(found) < len(labels) or (found and Counter(found).most_common(1)[0][1] > 1):
            absent = next((name for name, column in columns.items() if column is None), "of each label")
            raise InputError(f"{sheet.path} lacks the column {absent!r}. Give one for every label.")
        return found

    scores, plain = find_all("_score"), find_all("")
    if not scores and not plain:
        raise InputError(
            f"{sheet.path} has no column {labels[0] + '_score'!r}. Name the columns after the labels, "
            "or leave the header out."
        )
    row = None if ROW in map(_loosely, labels) else find(ROW)
    if scores:
        return scores, plain, row
    # Scores under other headings would leave the 0/1 predictions to be ranked in their place.
    if others := set(range(len(sheet.header))) - {*plain, row}:
        raise InputError(
            f"{sheet.path} has the unknown column {sheet.header[min(others)]!r}. Name a label's scores as in "
            f"{labels[0] + '_score'!r}, or remove the column."
        )
    return plain, [], row


def _loosely(heading: str) -> str:
    """Drop letter case and separators, since R turns a space or a dash in a heading into a dot."""
    return re.sub(r"[\s_.-]+", "_", heading.casefold())


def _numbers(sheet: Sheet, columns: list[int]) -> Floats:
    table = np.column_stack([sheet.numbers(column) for column in columns])
    _require(sheet, columns, ~np.isnan(table), "every test row needs a number there")
    return table


def _require(sheet: Sheet, columns: list[int], holds: Bools, rule: str) -> None:
    if not holds.all():
        row, position = np.argwhere(~holds)[0]
        column = columns[position]
        raise InputError(
            f"{sheet.path}, line {sheet.lines[row]}: column {sheet.header[column]!r} is "
            f"{sheet.rows[row][column]!r}, but {rule}."
        )


def read_ranking(path: Path, n_features: int, count: int) -> list[int]:
    """Read at least `count` columns, best first, from a .mat or CSV file, and count them from 0."""
    numbers, places = _mat_ranking(path) if path.suffix.lower() == ".mat" else _csv_ranking(path)
    seen: set[float] = set()
    for number, place in zip(numbers.tolist(), places, strict=True):
        if not (1 <= number <= n_features and number % 1 == 0):
            remedy = " If they are counted from 0, add 1 to each." if number == 0 else ""
            raise InputError(
                f"{path}, {place}: {number:g} is no feature. Count them from 1 to {n_features}, with the "
                f"views side by side.{remedy}"
            )
        if number in seen:
            raise InputError(f"{path}, {place}: feature {number:g} is ranked twice. Keep the first.")
        seen.add(number)
    if len(numbers) < count:
        raise InputError(
            f"{path} ranks {len(numbers)} features, but the protocol selects up to {count}. Rank more, or "
            "lower its counts."
        )
    return [int(number) - 1 for number in numbers]


def _mat_ranking(path: Path) -> tuple[Floats, list[str]]:
    ranking = _matrix(_read_mat(path), "ranking", path)
    if ranking.size != max(ranking.shape):
        raise InputError(f"{path}: ranking is a matrix. Save a vector of feature numbers, best first.")
    return ranking.ravel(), [f"ranking({at + 1})" for at in range(ranking.size)]


def _csv_ranking(path: Path) -> tuple[Floats, list[str]]:
    sheet = _without_row_names(read_delimited(path, header=None))
    headings = [heading.strip().casefold() for heading in sheet.header]
    places = [f"line {line}" for line in sheet.lines]
    if sheet.has_header and {RANK, COLUMN} <= {*headings}:  # the table of `reliab select`
        order = np.argsort(sheet.numbers(headings.index(RANK)), kind="stable")
        return sheet.numbers(headings.index(COLUMN))[order] + 1, [places[row] for row in order]
    if sheet.has_header and headings == [COLUMN]:
        raise InputError(
            f"{path} has only the column {COLUMN!r}, which may count from 0. Keep the column {RANK!r} of "
            f"'reliab select' beside it, or count from 1 and name it {FEATURE!r}."
        )
    if sheet.has_header and FEATURE in headings:
        return sheet.numbers(headings.index(FEATURE)), places
    if len(headings) == 1:
        return sheet.numbers(0), places
    if not sheet.has_header and len(places) == 1:  # a row vector, as MATLAB writes it
        return np.concatenate([sheet.numbers(at) for at in range(len(headings))]), places * len(headings)
    raise InputError(f"{path} has no column {FEATURE!r}. Give that name to the features' numbers.")

"""Methods that run elsewhere: splits go out as row numbers, and scores or rankings come back.

Rows and features count from 1 in these files, as they do in MATLAB and R.
"""

import re
from collections import Counter
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from reliab_cli.datasets.model import MultiLabelData
from reliab_cli.datasets.readers.delimited import Sheet, read_delimited
from reliab_cli.model_selection.label_noise import TrainingLabels
from reliab_cli.model_selection.outer_splits import Split
from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import as_text, csv_text, safe_filename

ROW = "row"
FEATURE = "feature"


def split_file(dataset: str, split: Split, part: str) -> str:
    return f"{safe_filename(dataset)}/repeat{split.repeat}-fold{split.fold}-{part}.csv"


def split_files(
    data: MultiLabelData, splits: list[tuple[Split, TrainingLabels | None]]
) -> tuple[dict[str, bytes], pd.DataFrame]:
    """Make the files of each split's rows, and this data set's part of splits.csv.

    Where the labels to train on are not the data's own, they stand beside the training rows' numbers.
    """
    files, index = {}, []
    for split, labels in splits:
        names = {part: split_file(data.name, split, part) for part in ("train", "test", "scores")}
        train = pd.DataFrame({ROW: split.train + 1})
        if labels is not None:
            train = pd.concat([train, _label_table(data, labels)], axis=1)
        files[names["train"]] = csv_text(train).encode()
        files[names["test"]] = csv_text(pd.DataFrame({ROW: split.test + 1})).encode()
        index.append(
            {"dataset": data.name, "repeat": split.repeat, "fold": split.fold, "seed": split.seed, **names}
        )
    return files, pd.DataFrame(index)


def _label_table(data: MultiLabelData, labels: TrainingLabels) -> pd.DataFrame:
    """Return the labels as 0 and 1, with an empty cell where one is unknown."""
    table = pd.DataFrame(labels.Y.astype(np.int8), columns=list(data.label_names)).astype("Int8")
    return table if labels.observed is None else table.where(labels.observed)


def data_files(data: MultiLabelData) -> dict[str, bytes]:
    """Make the files of the data itself. Text stays text, since its features depend on the split."""
    labels = _label_table(data, TrainingLabels(data.Y, data.observed))
    files = {"labels.csv": csv_text(labels).encode()}
    if header := [str(as_text(name)) for name in data.feature_names]:
        step, blocks = max(1, 1_000_000 // len(header)), []  # sparse data is made dense a block at a time
        for start in range(0, len(data.Y), step):
            block = data.X[start : start + step]
            frame = pd.DataFrame(block if isinstance(block, np.ndarray) else block.toarray())
            blocks.append(
                frame.to_csv(index=False, header=False if start else header, lineterminator="\n").encode()
            )
        files["features.csv"] = b"".join(blocks)
    written = [
        *([(data.id_name, data.ids)] if data.ids else []),
        *zip(data.text_names, data.texts, strict=True),
    ]
    if written:
        files["texts.csv"] = csv_text(pd.DataFrame(dict(written))).encode()
    return {f"{safe_filename(data.name)}/{name}": content for name, content in files.items()}


def read_outside_scores(folder: Path, data: MultiLabelData, split: Split) -> tuple[Floats, Bools]:
    """Read the scores and predictions for a split's test rows; docs/own-method.md describes the file."""
    path = folder / split_file(data.name, split, "scores")
    if not path.is_file():
        raise InputError(
            f"There is no {path}. Each split needs its score file: 'reliab splits' lists them in splits.csv."
        )
    sheet = read_delimited(path, header=None)
    if len(sheet.rows) != len(split.test):
        raise InputError(
            f"{path} has {len(sheet.rows)} rows, but this split has {len(split.test)} test rows. "
            "Export the splits of this config with 'reliab splits', and score those."
        )
    score_columns, prediction_columns, row_column = _find_columns(sheet, data.label_names)
    scores = _numbers(sheet, score_columns)
    if prediction_columns:
        predicted = _numbers(sheet, prediction_columns)
        _require(sheet, prediction_columns, np.isin(predicted, (0, 1)), "a prediction must be 0 or 1")
    else:
        rule = "without columns of 0/1 predictions, scores must be probabilities from 0 to 1"
        _require(sheet, score_columns, (scores >= 0) & (scores <= 1), rule)
        predicted = scores
    order = np.arange(len(scores))
    if row_column is not None:
        rows = _numbers(sheet, [row_column])
        order = np.argsort(rows[:, 0])
        if not np.array_equal(rows[order, 0], split.test + 1):
            raise InputError(
                f"{path}: the column {ROW!r} does not hold this split's test rows, counted from 1. "
                "Export the splits of this config with 'reliab splits', and score those."
            )
    return scores[order], predicted[order] >= 0.5


def _find_columns(sheet: Sheet, labels: tuple[str, ...]) -> tuple[list[int], list[int], int | None]:
    """Return the columns of the scores, those of any predictions, and that of any row numbers."""
    if not sheet.has_header:
        if len(sheet.header) != len(labels):
            raise InputError(
                f"{sheet.path} has no header and {len(sheet.header)} columns, but the data has "
                f"{len(labels)} labels. Write one column of scores for each label, in their order."
            )
        return list(range(len(labels))), [], None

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


class GivenRanking:
    """A selector whose ranking was read from a file."""

    def __init__(self, ranking: list[int]) -> None:
        self.ranking_ = ranking

    def fit(self, X: object) -> Self:
        return self


def ranking_file(folder: Path, dataset: str) -> Path:
    """Find DATASET.csv as spelt, else in another letter case, else under the name that we give to files."""
    present = sorted(folder.glob("*"))
    for spelt in (str, str.casefold):
        for path in present:
            if spelt(path.name) in (spelt(f"{dataset}.csv"), f"{safe_filename(dataset)}.csv"):
                return path
    return folder / f"{dataset if Path(dataset).name == dataset else safe_filename(dataset)}.csv"


def read_ranking(path: Path, n_features: int, count: int) -> list[int]:
    """Read the best `count` columns, counted from 0."""
    if not path.is_file():
        raise InputError(f"There is no {path}. Write one column {FEATURE!r} of numbers from 1, best first.")
    sheet = read_delimited(path, header=None)
    headings = [heading.strip().casefold() for heading in sheet.header]
    if sheet.has_header and FEATURE in headings:
        numbers, lines = sheet.numbers(headings.index(FEATURE)), list(sheet.lines)
    elif len(headings) == 1:
        numbers, lines = sheet.numbers(0), list(sheet.lines)
    elif not sheet.has_header and len(sheet.lines) == 1:  # a row vector, as MATLAB writes it
        numbers = np.concatenate([sheet.numbers(column) for column in range(len(headings))])
        lines = list(sheet.lines) * len(numbers)
    else:
        raise InputError(f"{path} has no column {FEATURE!r}. Give that name to the features' numbers.")
    seen: set[float] = set()
    for number, line in zip(numbers.tolist(), lines, strict=True):
        if not (1 <= number <= n_features and number % 1 == 0):
            raise InputError(
                f"{path}, line {line}: {number:g} is no feature. Count them from 1 to {n_features}, with the "
                "views side by side."
            )
        if number in seen:
            raise InputError(f"{path}, line {line}: feature {number:g} is ranked twice. Keep the first.")
        seen.add(number)
    if len(numbers) < count:
        raise InputError(
            f"{path} ranks {len(numbers)} features, but the protocol selects up to {count}. Rank more, or "
            "lower its counts."
        )
    return [int(number) - 1 for number in numbers[:count]]

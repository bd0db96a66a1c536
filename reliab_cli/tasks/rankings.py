"""Rankings of features that were made elsewhere. Features count from 1 in these files, as in MATLAB and R."""

from pathlib import Path
from typing import Self

import numpy as np

from reliab_cli.datasets.readers.delimited import read_delimited
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import safe_filename

FEATURE = "feature"


class GivenRanking:
    """A selector that knows its answer."""

    def __init__(self, ranking: list[int]) -> None:
        self.ranking_ = ranking

    def fit(self, X: object) -> Self:
        return self


def ranking_file(folder: Path, dataset: str) -> Path:
    """DATASET.csv as spelt, else in another letter case, else under the name that we give to files."""
    present = sorted(folder.glob("*"))
    for spelt in (str, str.casefold):
        for path in present:
            if spelt(path.name) in (spelt(f"{dataset}.csv"), f"{safe_filename(dataset)}.csv"):
                return path
    return folder / f"{dataset if Path(dataset).name == dataset else safe_filename(dataset)}.csv"


def read_ranking(path: Path, n_features: int, count: int) -> list[int]:
    """The best `count` columns, counted from 0."""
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

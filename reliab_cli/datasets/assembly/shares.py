"""Columns that hold each row's label distribution: checking them, and cutting 0/1 labels from them."""

from collections.abc import Sequence

import numpy as np

from reliab_cli.datasets.cells import as_number
from reliab_cli.datasets.files import listed, shown
from reliab_cli.datasets.table import Table
from reliab_cli.utils.arrays import Bools, Floats, Matrix
from reliab_cli.utils.errors import InputError

_EXACT = 1e-12  # what float64 loses in a sum
_LEAST_SLACK, _MOST_SLACK = 0.005, 0.05
_FEWEST_ROWS, _SAMPLE_ROWS = 10, 100  # on which a guess at columns rests
_MEND = ", but must be a number from 0 to 1. Correct it or, for a feature, take the column off --labels."


def read_shares(table: Table) -> tuple[Floats, list[str]]:
    """The rows as distributions, and a warning if rounding was made up for."""
    if len(table.columns) < 2:
        raise InputError(
            f"{table.path}: a distribution needs a column for each of two or more labels. Check --labels."
        )
    _refuse_words(table)
    T = np.array(table.dense(), order="C")
    if (wrong := ~(T >= 0)).any():
        row, position = np.argwhere(wrong)[0]
        found = "missing" if np.isnan(T[row, position]) else f"{T[row, position]:g}"
        raise InputError(
            f"{table.place(row)}: the degree of {shown(table.names[position])} is {found}{_MEND}"
        )
    sums = T.sum(axis=1)
    if (off := np.flatnonzero(~sum_to_one(T))).size:
        more = f", nor do those of {len(off) - 1:,} more rows" if len(off) > 1 else ""
        raise InputError(
            f"{table.place(off[0])}: the degrees sum to {sums[off[0]]:g}, not 1{more}. {_remedy(T)}"
        )
    gaps = np.abs(sums - 1)
    T[gaps > _EXACT] /= sums[gaps > _EXACT, None]
    note = (
        f"the degrees are rounded, with sums up to {gaps.max():.2g} from 1. Each row is divided by its sum."
    )
    return T, [note] if gaps.max() > 1e-3 else []


def sum_to_one(T: Floats) -> Bools:
    """For each row, whether rounding to two or three decimals, if it shows such, explains its sum."""
    slack = np.zeros(len(T))
    for decimals in (3, 2):
        slack[np.abs(T - T.round(decimals)).max(axis=1) < 1e-7] = T.shape[1] * 10.0**-decimals / 2
    return np.abs(T.sum(axis=1) - 1) <= slack.clip(_LEAST_SLACK, _MOST_SLACK) + _EXACT


def binarise(T: Floats) -> Bools:
    """Each row's largest labels, until their sum is above one half. Ties go to the earlier column.

    The sum is compared as float64 has it. An allowance for rounding would change rows of the published sets.
    """
    order = np.argsort(-T, axis=1, kind="stable")
    crossed = np.take_along_axis(T, order, axis=1).cumsum(axis=1) > 0.5
    return order.argsort(axis=1) <= crossed.argmax(axis=1)[:, None]


def summing_columns(table: Table) -> int | None:
    """The count, as --labels takes it, of the last or the first columns that look like distributions."""
    head = table.take_rows(slice(_SAMPLE_ROWS)).dense()
    for sign, values in ((-1, head[:, ::-1]), (1, head)):
        fitting = (np.abs(values.cumsum(axis=1) - 1) <= _MOST_SLACK / 2).mean(axis=0)[1:-1] > 0.9
        if fitting.any():
            return sign * (int(fitting.argmax()) + 2)
    return None


def degrees_among_features(X: Matrix, Y: Bools, feature_names: Sequence[str]) -> list[str]:
    """A warning if adjacent features, one a label, are a distribution from which the labels were cut."""
    q = Y.shape[1]
    if not isinstance(X, np.ndarray) or not 1 < q <= X.shape[1]:
        return []
    head, Y = X[:_SAMPLE_ROWS], Y[:_SAMPLE_ROWS]
    windows = np.lib.stride_tricks.sliding_window_view(head, q, axis=1)
    for start in np.flatnonzero(np.abs(windows[0].sum(axis=1) - 1) <= _MOST_SLACK).tolist():
        T = windows[:, start]
        is_graded = (T >= 0).all() and sum_to_one(T).all() and not np.isin(T, (0, 1)).all()
        in_order = T.min(axis=1, where=Y, initial=1) >= T.max(axis=1, where=~Y, initial=0)
        if is_graded and in_order.all() and (Y.any(axis=1) & ~Y.all(axis=1)).sum() >= _FEWEST_ROWS:
            return [
                f"the features {listed(list(feature_names[start : start + q]), 4)} sum to 1 and give the "
                "labels away. If they are the labels' true degrees, leave them out with --ignore."
            ]
    return []


def _refuse_words(table: Table) -> None:
    for position, column in enumerate(table.columns):
        if column.values is not None:
            cells = table.cells(position)
            row = next((row for row, cell in enumerate(cells) if cell and as_number(cell) is None), 0)
            found = f"the text {shown(cells[row])}"
            raise InputError(f"{table.place(row)}: the degree of {shown(column.name)} is {found}{_MEND}")


def _remedy(T: Floats) -> str:
    if np.isin(T, (0, 1)).all():
        return "These are 0/1 labels, with no degrees to score against. 'reliab importance' takes those."
    if abs(np.median(T.sum(axis=1)) - 100) < 2:
        return "If they are percentages, divide them by 100."
    return "Correct them, or check that --labels names all their columns and no others."

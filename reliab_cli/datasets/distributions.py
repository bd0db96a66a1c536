"""Build a data set whose rows have true label distributions, and derive 0/1 labels from those."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from reliab_cli.datasets.dataset import Column, DistributionData
from reliab_cli.datasets.files import shown
from reliab_cli.datasets.labels import check_label_rows, label_columns
from reliab_cli.datasets.multilabel_tables import multilabel_data, pair_with_labels
from reliab_cli.datasets.options import Labels, ReadOptions
from reliab_cli.datasets.schema import check_options, read_numbers, without_roles
from reliab_cli.datasets.table import Table, find_names
from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.errors import InputError

_EXACT = 1e-12  # what float64 loses in a sum
_LEAST_SLACK, MOST_SLACK = 0.005, 0.05
_SAMPLE_ROWS = 100  # on which a guess at columns rests
_MEND = ", but must be a number from 0 to 1. Correct it or, for a feature, take the column off --labels."


def distribution_data(
    table: Table,
    degrees: Labels | Table | None,
    test: Table | Path | None,
    options: ReadOptions,
    train_labels: Labels | Table | None = None,
) -> DistributionData:
    """Do as `multilabel_data` does, where the columns or the table `degrees` hold the distributions."""
    if test is not None:
        raise InputError(f"{table.path}: all rows are scored, so it takes no test part. Join the two.")
    options.refuse(["min_label_count"], table.path, "a distribution needs all its labels")
    check_options([table], options)
    table, degrees, train_labels = pair_with_labels(table, degrees, train_labels, options, all_needed=True)
    for other in (each for each in (degrees, train_labels) if isinstance(each, Table)):
        check_label_rows(other, [table])
    if isinstance(degrees, Table):
        columns, features = without_roles(degrees, options), table
    else:
        columns = _degree_columns(without_roles(table, options), degrees, options)
        features = table.without(find_names(columns.names, table.names))
    T, notes = _read_distributions(columns)
    if isinstance(train_labels, int) and not isinstance(degrees, Table):
        # A count is of the file's columns, the degrees among them.
        plain = without_roles(table, options)
        train_labels = tuple(plain.names[at] for at in label_columns(plain, train_labels)[0])
    if isinstance(train_labels, tuple) and None not in find_names(train_labels[:1], columns.names):
        raise InputError(f"{table.path}: --train-labels must name the 0/1 columns, not those of the degrees.")
    # The derived labels have the features' lines, so that pairing them moves no row.
    derived = replace(features, columns=tuple(map(Column, columns.names)), values=binarise(T) + 0.0, notes=())
    data = multilabel_data(features, derived, options=options, train_labels=train_labels)
    if data.train_observed is not None:
        raise InputError(f"{table.path}: a 0/1 label of --train-labels is missing. Fill it in.")
    Y = data.Y if data.train_Y is None else data.train_Y
    if Y.shape[0] != len(T):
        raise InputError(f"{table.path}: {len(T)} rows have degrees, but {Y.shape[0]} have 0/1 labels.")
    data = replace(data, Y=Y, train_Y=None, notes=tuple(dict.fromkeys([*data.notes, *columns.notes, *notes])))
    return DistributionData(**vars(data), T=T)


def _degree_columns(table: Table, named: Labels | None, options: ReadOptions) -> Table:
    if named is None and table.label_count is None:
        count = _summing_columns(table)
        raise InputError(
            f"{table.path} does not say which columns hold the degrees. Give --labels (`labels` in a config) "
            "with their names, a count (3: the first three; -3: the last three) or a table of them."
            + (f" The columns of --labels {count} sum to 1." if count else "")
        )
    return table.take(label_columns(table, named, has_text=bool(options.text))[0])


def _read_distributions(table: Table) -> tuple[Floats, list[str]]:
    """Read the rows as distributions, with a warning if rounding was made up for."""
    if len(table.columns) < 2:
        raise InputError(
            f"{table.path}: a distribution needs a column for each of two or more labels. Check --labels."
        )
    T = np.array(read_numbers(table), order="C")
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
    """Tell for each row whether it sums to 1, but for the rounding that its decimals show."""
    slack = np.zeros(len(T))
    for decimals in (3, 2):
        slack[np.abs(T - T.round(decimals)).max(axis=1) < 1e-7] = T.shape[1] * 10.0**-decimals / 2
    return np.abs(T.sum(axis=1) - 1) <= slack.clip(_LEAST_SLACK, MOST_SLACK) + _EXACT


def binarise(T: Floats) -> Bools:
    """Set each row's largest labels, until their sum is above one half. Ties go to the earlier column.

    The sum is compared as float64 has it. An allowance for rounding would change rows of the published sets.
    """
    order = np.argsort(-T, axis=1, kind="stable")
    crossed = np.take_along_axis(T, order, axis=1).cumsum(axis=1) > 0.5
    return order.argsort(axis=1) <= crossed.argmax(axis=1)[:, None]


def _summing_columns(table: Table) -> int | None:
    """Count, as --labels does, the last or the first columns that look like distributions."""
    head = table.take_rows(slice(_SAMPLE_ROWS)).dense()
    for sign, values in ((-1, head[:, ::-1]), (1, head)):
        fitting = (np.abs(values.cumsum(axis=1) - 1) <= MOST_SLACK / 2).mean(axis=0)[1:-1] > 0.9
        if fitting.any():
            return sign * (int(fitting.argmax()) + 2)
    return None


def _remedy(T: Floats) -> str:
    if np.isin(T, (0, 1)).all():
        return "These are 0/1 labels, with no degrees to score against. 'reliab importance' takes those."
    if abs(np.median(T.sum(axis=1)) - 100) < 2:
        return "If they are percentages, divide them by 100."
    return "Correct them, or check that --labels names all their columns and no others."

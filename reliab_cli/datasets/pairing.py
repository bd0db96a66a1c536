"""Files that describe the same samples row for row, such as views, or features and their labels.

A row of empty cells may be a sample of which that file knows nothing, or mere spacing. The number of rows in
the other files tells which.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from reliab_cli.datasets.cells import parse_number
from reliab_cli.datasets.files import shown
from reliab_cli.datasets.options import Labels, ReadOptions
from reliab_cli.datasets.readers.formats import formats_by_suffix, read_table
from reliab_cli.datasets.table import Table, TextColumn, text_column
from reliab_cli.utils.arrays import Bools, Ints
from reliab_cli.utils.errors import InputError


def empty_lines(table: Table) -> Ints:
    """List the lines of the rows of empty cells. A blank line is one only in a table of one column."""
    runs = [
        gap.line + np.arange(gap.length)
        for gap in table.gaps or ()
        if not gap.blank
        or (len(table.columns) == 1 and table.lines is not None and gap.line < table.lines[-1])
    ]
    return np.concatenate([np.zeros(0, dtype=int), *runs])


def read_beside(labels: Labels | None, options: ReadOptions, features: Table) -> Labels | Table | None:
    """Read the table of labels or classes, if `labels` is the path of one. Otherwise return `labels`.

    Where its first row may be a header or not, the length of the features tells.
    """
    if not (isinstance(labels, Path) and formats_by_suffix(labels)):
        return labels
    table = other = read_table(labels, options)

    def fits(table: Table) -> bool:
        most, own_most = (len(each) + len(empty_lines(each)) for each in (features, table))
        return len(table) <= most and len(features) <= own_most

    if fits(table) or table.gaps is None or table.lines is None or options.test is not None:
        return table
    first, *others = table.columns
    if len(table) < len(features):
        # A word above numbers is a header after all.
        if not others and isinstance(first, TextColumn) and None in map(parse_number, first.values):
            column, codes = text_column("1", [first.name, *table.cells(0)])
            lines = np.append(table.lines[0] - 1, table.lines)
            other = replace(table, columns=(column,), values=codes[:, None], lines=lines)
    elif table.names == ["1"] or (
        table.names == ["1", "2"] and [table.cells(at)[0] for at in (0, 1)] == ["0", "1"]
    ):
        other = table.take_rows(slice(1, None))  # pandas calls one column 0, and two 0 and 1
    return other if fits(other) else table


def paired(tables: Sequence[Table], needed: Collection[int] = (), id_name: str | None = None) -> list[Table]:
    """Give each table a row for each sample, as far as their lengths allow. The caller checks those.

    needed: the positions of the tables without whose row a sample is left out.
    """
    places = [_with_empty_lines(table) for table in tables]
    length = max(np.flatnonzero(is_filled)[-1] + 1 for _, is_filled in places)
    if all(len(lines) >= length for lines, _ in places):
        present = np.array([is_filled[:length] for _, is_filled in places])
        is_sample = np.logical_or.reduce(present)
        kept = np.logical_and.reduce(present[list(needed)]) if needed else is_sample
        if not (present == present[0]).all() and kept.any():
            tables = [
                _spread(table, lines[:length], is_filled, kept, is_sample)
                for table, (lines, _), is_filled in zip(tables, places, present, strict=True)
            ]
    return _in_order_of_ids(tables, id_name)


def _with_empty_lines(table: Table) -> tuple[Ints, Bools]:
    """List the lines of all rows in order, and which of them the table has."""
    own = 1 + np.arange(len(table)) if table.lines is None else table.lines
    lines = np.concatenate([own, empty_lines(table)])
    order = np.argsort(lines, kind="stable")
    return lines[order], order < len(own)


def _spread(table: Table, lines: Ints, is_filled: Bools, kept: Bools, is_sample: Bools) -> Table:
    if is_filled.all():
        return table.take_rows(np.flatnonzero(kept))
    values = np.full((len(lines), len(table.columns)), np.nan)
    values[is_filled] = table.dense()
    notes = list(table.notes)
    for rows, outcome in ((kept, "counts as missing there"), (is_sample & ~kept, "is left out of all files")):
        if (found := lines[rows & ~is_filled]).size:
            more = f", and so for {len(found) - 1} more rows" if len(found) > 1 else ""
            notes.append(
                f"{table.unit} {found[0]} of {table.path.name} is empty: its sample {outcome}{more}."
            )
    return replace(table, values=values[kept], lines=lines[kept], notes=tuple(notes), gaps=())


def _in_order_of_ids(tables: Sequence[Table], id_name: str | None) -> list[Table]:
    """Check that the tables with the id column agree on it, and sort those that differ only in order."""
    ordered, first = [], None
    for table in tables:
        if (position := table.find(id_name)) is not None:
            ids = table.cells(position)
            first = first or (table, ids)
            pairs = enumerate(zip(first[1], ids, strict=False))
            row = next((row for row, (one, other) in pairs if one and other and one != other), None)
            if row is not None:
                rows = {cell: row for row, cell in enumerate(ids)}
                all_have_ids = all(other.find(id_name) is not None for other in tables)
                if not all_have_ids or len(rows) < len(ids) or sorted(rows) != sorted(first[1]):
                    raise InputError(
                        f"{table.place(row)}: {shown(table.names[position])} is {shown(ids[row])}, but "
                        f"{shown(first[1][row])} in {first[0].place(row)}. Give every file the same samples, "
                        "in the same order."
                    )
                table = table.take_rows(np.array([rows[cell] for cell in first[1]]))
        ordered.append(table)
    return ordered

"""Files that describe the same samples row for row, such as views, or features and their labels.

A row of empty cells may be a sample of which that file knows nothing, or mere spacing. The number of rows in
the other files tells which.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from reliab_cli.datasets.assembly.roles import find_column
from reliab_cli.datasets.files import shown
from reliab_cli.datasets.table import Table
from reliab_cli.utils.arrays import Bools, Ints
from reliab_cli.utils.errors import InputError


def empty_lines(table: Table) -> Ints:
    """The lines of the rows of empty cells. A blank line is one only inside a table of one column."""
    runs = [
        gap.line + np.arange(gap.length)
        for gap in table.gaps or ()
        if not gap.blank
        or (len(table.columns) == 1 and table.lines is not None and gap.line < table.lines[-1])
    ]
    return np.concatenate([np.zeros(0, dtype=int), *runs])


def possible_lengths(table: Table) -> range:
    """From the number of rows that hold anything to that with the empty ones."""
    return range(table.values.shape[0], table.values.shape[0] + len(empty_lines(table)) + 1)


def paired(tables: Sequence[Table], needed: Collection[int] = (), id_name: str | None = None) -> list[Table]:
    """The tables with a row for each sample, as far as their lengths allow. The caller checks those.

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
    """The lines of all rows in order, and which of them the table has."""
    own = 1 + np.arange(table.values.shape[0]) if table.lines is None else table.lines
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
    """Tables that have the id column must agree on it. Those that differ only in their order are sorted."""
    ordered, first = [], None
    for table in tables:
        if (column := find_column(table, id_name)) is not None:
            first = first or (table, column.cells)
            pairs = enumerate(zip(first[1], column.cells, strict=False))
            row = next((row for row, (one, other) in pairs if one and other and one != other), None)
            if row is not None:
                rows = {cell: row for row, cell in enumerate(column.cells)}
                all_have_ids = all(find_column(other, id_name) for other in tables)
                if not all_have_ids or len(rows) < len(column.cells) or sorted(rows) != sorted(first[1]):
                    raise InputError(
                        f"{table.place(row)}: {shown(column.name)} is {shown(column.cells[row])}, but "
                        f"{shown(first[1][row])} in {first[0].place(row)}. Give every file the same samples, "
                        "in the same order."
                    )
                table = table.take_rows(np.array([rows[cell] for cell in first[1]]))
        ordered.append(table)
    return ordered

"""The columns that --id, --group, --text and --ignore take out of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reliab_cli.datasets.cells import MISSING, folded
from reliab_cli.datasets.files import shown
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.table import Table, find_names
from reliab_cli.utils.arrays import Ints
from reliab_cli.utils.errors import InputError, suggestion

# An id may be the group, or be read as text, too.
_COMPATIBLE = [{"--id", "--group"}, {"--id", "--text"}, {"--id", "--ignore"}, {"--group", "--ignore"}]


@dataclass(frozen=True)
class TextColumn:
    name: str  # as the file spells it
    cells: tuple[str, ...]


def check_roles(tables: Sequence[Table], options: ReadOptions) -> None:
    """Each named column must be in one of the tables, and have one role."""
    present = [name for table in tables for name in table.names]
    for option, names in options.roles.items():
        for name in names:
            if all(find_names([name], table.names) == [None] for table in tables):
                lacking = f"{tables[0].path} has no" if len(tables) == 1 else "no view has"
                raise InputError(
                    f"{option} names {shown(name)}, but {lacking} such column. {suggestion(name, present)}"
                )
    roles = options.roles | ({"--labels": options.labels} if isinstance(options.labels, tuple) else {})
    for first, second in combinations(roles, 2):
        both = [name for name in roles[first] if folded(name) in map(folded, roles[second])]
        if both and {first, second} not in _COMPATIBLE:
            raise InputError(f"Both {first} and {second} name {shown(both[0])}. Take it out of one of them.")


def without_roles(table: Table, options: ReadOptions) -> Table:
    found = [at for names in options.roles.values() for at in find_names(names, table.names)]
    return table.without([position for position in found if position is not None]) if found else table


def find_column(table: Table, name: str | None) -> TextColumn | None:
    (position,) = [None] if name is None else find_names([name], table.names)
    return None if position is None else TextColumn(table.columns[position].name, table.cells(position))


def joined_column(parts: Sequence[Table], name: str) -> TextColumn:
    """A column of a train part, and below it that of a test part."""
    columns = []
    for part in parts:
        if (column := find_column(part, name)) is None:
            raise InputError(f"{part.path} has no column {shown(name)}. {suggestion(name, part.names)}")
        columns.append(column)
    return TextColumn(columns[0].name, sum((column.cells for column in columns), ()))


def group_numbers(column: TextColumn) -> tuple[Ints, list[str]]:
    """A number from 0 for each value, and warnings. A row without a value is a group of its own."""
    keys = [row if cell.lower() in MISSING else folded(cell) for row, cell in enumerate(column.cells)]
    numbers: dict[int | str, int] = {}
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    if n_missing := sum(isinstance(key, int) for key in numbers):
        return groups, [f"{shown(column.name)} is missing in {n_missing} rows; each is a group of its own."]
    return groups, []

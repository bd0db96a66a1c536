"""Build a multi-label data set from a table, its labels and its schema."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.datasets.cells import folded, missing_marks
from reliab_cli.datasets.dataset import Column, MultiLabelData
from reliab_cli.datasets.encoding import check_encoded, encode
from reliab_cli.datasets.files import listed, set_name, shown
from reliab_cli.datasets.labels import LabelMatrix, label_columns, read_labels, spells_out_zeros
from reliab_cli.datasets.options import Labels, ReadOptions
from reliab_cli.datasets.pairing import empty_lines, paired
from reliab_cli.datasets.schema import (
    FEWEST_ROWS,
    ID_NAME,
    Schema,
    check_options,
    infer_schema,
    without_roles,
)
from reliab_cli.datasets.table import Table, find_names, nominal_groups, stack
from reliab_cli.utils.arrays import Ints
from reliab_cli.utils.errors import InputError, suggestion

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|合计|总计|合計):?", re.IGNORECASE)


def multilabel_data(
    train: Table,
    labels: Labels | Table | None,
    test: Table | None = None,
    *,
    options: ReadOptions | None = None,
    train_labels: Labels | Table | None = None,
) -> MultiLabelData:
    """Split a table into features and labels. A test part is matched by name, and its rows come last.

    Labels that are a table of their own have a row for each row of both parts.
    """
    options = options or ReadOptions()
    check_options([train], options)
    if test is None:
        train, labels, train_labels = pair_with_labels(train, labels, train_labels, options)
    whole = [train] if test is None else [train, test]
    whole = whole if isinstance(labels, Table) else list(map(_without_totals, whole))
    parts = [without_roles(part, options) for part in whole]
    truth = read_labels(parts, labels, options, "--labels")
    candidates = None if train_labels is None else _read_candidates(parts, train_labels, options)
    taken = {*truth.positions, *(candidates.positions if candidates else ())}
    label_columns = [parts[0].columns[position].name for position in taken]
    true_columns = tuple(parts[0].columns[position].name for position in truth.positions)
    features = parts[0].without(taken)
    del parts
    schema = infer_schema(features, options) if options.schema is None else Schema(list(options.schema))
    text_names = [*options.text, *schema.named("text")]
    if not truth.names or not (schema.columns or text_names):
        hint = f", or give --text or --category for {listed(list(schema.others))}" if schema.others else ""
        raise InputError(f"{train.path} needs at least one label and one feature. Check --labels{hint}.")
    ids = [name for name in schema.named("id") if whole[-1].find(name) is not None]
    id_name = options.id or min(ids, key=lambda name: not ID_NAME.search(name), default=None)
    if id_name and truth.are_tags and truth.positions and candidates is None:
        whole, truth = _join_rows_of_a_sample(whole, truth, id_name, [*features.names, *text_names])
        features = features if len(features) == len(whole[0]) else whole[0]

    columns = tuple(schema.columns if test is None else _with_declared_values(schema.columns, test))
    n_rows, n_train = len(truth.is_open), len(whole[0])
    dense = all(isinstance(part.values, np.ndarray) for part in whole)
    check_encoded(columns, n_rows, train.path, dense=dense)
    if candidates is not None:
        truth, candidates = _match(truth, candidates)
    kept, rare = _common_labels(truth.marks, n_train, truth.names, options.min_label_count)
    Y, observed = truth.table(kept, train.path, dense=candidates is not None)
    train_Y, train_observed = (
        (None, None) if candidates is None else candidates.table(kept, train.path, dense=True)
    )

    unseen: dict[str, str] = {}
    blocks = [encode(features, columns, None if options.schema is None else unseen)]
    blocks += [encode(part, columns, unseen) for part in whole[1:]]
    ids_of_rows = None if id_name is None else _joined_cells(whole, id_name)
    groups, group_notes = _groups(whole, options, id_name)
    notes = [*truth.notes, *(candidates.notes if candidates else ()), *rare, *schema.notes, *unseen.values()]
    notes += [*(note for part in whole for note in _table_notes(part)), *group_notes]
    return MultiLabelData(
        name=set_name(train.path),
        X=stack(blocks, axis=0, dense=dense),
        Y=Y,
        feature_names=tuple(name for column in columns for name in column.encoded_names),
        label_names=tuple(truth.names[position] for position in kept),
        nominal_groups=nominal_groups(columns),
        n_train=None if test is None else n_train,
        notes=tuple(dict.fromkeys(notes)),
        columns=columns,
        groups=groups,
        train_Y=train_Y,
        texts=tuple(_joined_cells(whole, name) for name in text_names),
        text_names=tuple(_as_spelt(train, text_names)),
        ids=ids_of_rows,
        id_name=id_name and _as_spelt(train, [id_name])[0],
        observed=observed,
        train_observed=train_observed,
        column_types=_column_types(train, schema, label_columns, options),
        label_columns=true_columns,
        has_tags=truth.are_tags,
        tag_separator=options.tag_separator,
        blank_labels=options.blank_labels,
        group_cells=() if options.group is None else _group_cells(whole, options.group),
    )


def without_rare_labels(data: MultiLabelData, least: int | None) -> MultiLabelData:
    """Leave out the labels that fewer than `least` rows have. A test part is not counted."""
    kept, notes = _common_labels(data.Y, data.n_train, data.label_names, least)
    if not notes:
        return data
    arrays = {name: getattr(data, name) for name in ("Y", "train_Y", "observed", "train_observed")}
    arrays = {
        name: array[:, kept] if sparse.issparse(array) else array.take(kept, axis=1)
        for name, array in arrays.items()
        if array is not None
    }
    arrays |= {name: None for name, array in arrays.items() if name.endswith("observed") and array.all()}
    names = tuple(data.label_names[position] for position in kept)
    return replace(data, label_names=names, notes=(*data.notes, *notes), **arrays)


def pair_with_labels(
    train: Table,
    labels: Labels | Table | None,
    train_labels: Labels | Table | None,
    options: ReadOptions,
    *,
    all_needed: bool = False,
) -> tuple[Table, Labels | Table | None, Labels | Table | None]:
    """Bring the rows of the labels that are tables of their own into line with the features.

    all_needed: leave out a sample whose row of labels is empty, even where that could mean no labels.
    """
    tables = [source for source in (labels, train_labels) if isinstance(source, Table)]
    if not tables:
        return train, labels, train_labels
    needed = [
        at
        for at, table in enumerate(tables, 1)
        if all_needed or spells_out_zeros(without_roles(table, options))
    ]
    train, *tables = paired([train, *tables], needed, options.id)
    labels, train_labels = (
        tables.pop(0) if isinstance(source, Table) else source for source in (labels, train_labels)
    )
    return train, labels, train_labels


def _common_labels(
    marks: Any, n_train: int | None, names: Sequence[str], least: int | None
) -> tuple[Ints, list[str]]:
    """Find the labels that at least `least` training rows have, with a warning of the others."""
    if not least:
        return np.arange(len(names)), []
    counts = (marks[:n_train] == 1).sum(axis=0)
    is_common = counts >= least
    if not is_common.any():
        raise InputError(
            f"--min-label-count {least} leaves no label: none is in over {counts.max()} rows. Lower it."
        )
    rare = [name for name, common in zip(names, is_common, strict=True) if not common]
    note = (
        f"left out {len(rare)} of {len(names)} labels, which fewer than {least} rows have: {listed(rare, 5)}."
    )
    return np.flatnonzero(is_common), [note] if rare else []


def _read_candidates(parts: Sequence[Table], source: Labels | Table, options: ReadOptions) -> LabelMatrix:
    """Read the labels to train on, which a test part may lack."""
    if isinstance(source, Table):
        covered = len(source) != len(parts[0])
    else:
        positions = label_columns(parts[0], source, "--train-labels", has_text=bool(options.text))[0]
        covered = None not in find_names([parts[0].columns[at].name for at in positions], parts[-1].names)
    return read_labels(parts if covered else parts[:1], source, options, "--train-labels")


def _match(truth: LabelMatrix, candidates: LabelMatrix) -> tuple[LabelMatrix, LabelMatrix]:
    """Give both the same labels and rows. Columns of other names go by their order."""
    names = truth.names
    if truth.are_tags and candidates.are_tags and set(names) != set(candidates.names):
        names = tuple(sorted({*names, *candidates.names}))
    same_width = len(candidates.names) == len(names)
    if None not in find_names(candidates.names, names) and (candidates.are_tags or same_width):
        candidates = candidates.under(names)
    elif candidates.are_tags or not same_width:
        raise InputError(
            f"--train-labels has {len(candidates.names)} labels ({listed(candidates.names, 4)}), which do "
            f"not match the {len(names)} of --labels ({listed(names, 4)}). Give the same labels for both."
        )
    truth, rest = truth.under(names), slice(len(candidates.is_open), None)
    marks = sparse.vstack([sparse.csr_array(candidates.marks), truth.marks[rest]], format="csr")
    return truth, replace(candidates, marks=marks, is_open=np.append(candidates.is_open, truth.is_open[rest]))


def _join_rows_of_a_sample(
    parts: list[Table], labels: LabelMatrix, id_name: str, features: list[str]
) -> tuple[list[Table], LabelMatrix]:
    """Join the rows of a table with a row for each tag: rows with one id, equal features and other tags."""
    if np.diff(labels.marks.indptr).max() > 1 or labels.is_open.any():
        return parts, labels
    firsts, start = [], 0
    for part in parts:
        first = _first_rows(_joined_cells([part], id_name))
        repeated = np.flatnonzero(first != np.arange(len(part)))
        values = part.take([at for at in find_names(features, part.names) if at is not None])
        one, other = (values.take_rows(rows) for rows in (repeated, first[repeated]))
        if not all(one.cells(at) == other.cells(at) for at in range(len(one.columns)) if repeated.size):
            return parts, labels
        firsts.append(start + first)
        start += len(part)
    kept, samples = np.unique(np.concatenate(firsts), return_inverse=True)
    joining = sparse.csr_array((np.ones(start, dtype=int), (samples, np.arange(start))))
    marks = ((joining @ labels.marks) > 0).astype(np.int8)
    if np.diff(marks.indptr).max() < 2:
        return parts, labels
    note = (
        f"the table has a row for each tag. Its {start} rows are joined by {shown(id_name)} into {len(kept)}."
    )
    notes = (*(each for each in labels.notes if "--tag-separator" not in each), note)
    starts = (0, len(parts[0]))
    joined = [
        part.take_rows(np.unique(rows) - at) for part, rows, at in zip(parts, firsts, starts, strict=False)
    ]
    return joined, replace(labels, marks=marks, is_open=labels.is_open[kept], notes=notes)


def _first_rows(cells: Sequence[str]) -> Ints:
    """Find for each row the first one with the same cell. A missing cell equals no other."""
    if len(distinct := set(cells)) == len(cells):
        return np.arange(len(cells))
    missing, seen = missing_marks(distinct), dict[str, int]()
    return np.array(
        [row if cell in missing else seen.setdefault(cell, row) for row, cell in enumerate(cells)]
    )


def _groups(
    parts: Sequence[Table], options: ReadOptions, id_name: str | None
) -> tuple[Ints | None, list[str]]:
    """Number the groups from 0: rows that share their --group or their id are in one."""
    links, notes = [], []
    if options.group is not None:
        keys = [cell and f"={cell}" for cell in _group_cells(parts, options.group)]
        links.append(_first_rows(keys))
        if n_missing := keys.count(""):
            notes.append(
                f"{shown(options.group)} is missing in {n_missing} rows; each is a group of its own."
            )
    if id_name is not None:
        ids = [_joined_cells([part], id_name) for part in parts]
        # Two files often number their rows each from 1, and then equal ids mean nothing.
        are_counters = len(ids) > 1 and all(map(_counts_rows, ids))
        first = _first_rows([] if are_counters else [cell.casefold() for cells in ids for cell in cells])
        links += [first] if (first != np.arange(len(first))).any() else []
    if len(links) == 2:
        from scipy.sparse.csgraph import connected_components

        n = len(links[0])
        graph = sparse.csr_array((np.ones(2 * n), (np.tile(np.arange(n), 2), np.concatenate(links))), (n, n))
        links = [connected_components(graph, directed=False)[1]]
    return np.unique(links[0], return_inverse=True)[1] if links else None, notes


def _counts_rows(ids: Sequence[str]) -> bool:
    """Tell whether the ids end in 1, 2, 3, ... or in 0, 1, 2, ..."""
    numbers = [cell[len(cell.rstrip("0123456789")) :].lstrip("0") or "0" for cell in ids]
    return any(numbers == list(map(str, range(start, start + len(ids)))) for start in (0, 1))


def _group_cells(parts: Sequence[Table], name: str) -> tuple[str, ...]:
    cells = _joined_cells(parts, name)
    missing = missing_marks(set(cells))
    return tuple("" if cell in missing else folded(cell) for cell in cells)


def _joined_cells(parts: Sequence[Table], name: str) -> tuple[str, ...]:
    """Return a column of a train part, and below it that of a test part."""
    cells: tuple[str, ...] = ()
    for part in parts:
        if (position := part.find(name)) is None:
            raise InputError(f"{part.path} has no column {shown(name)}. {suggestion(name, part.names)}")
        cells += part.cells(position)
    return cells


def _as_spelt(table: Table, names: Sequence[str]) -> list[str]:
    return [table.columns[at].name for at in find_names(names, table.names) if at is not None]


def _column_types(
    table: Table, schema: Schema, labels: Sequence[str], options: ReadOptions
) -> tuple[tuple[str, str], ...]:
    types = {column.name: column.type for column in schema.columns} | schema.others
    for option in ("id", "group", "text"):
        types |= dict.fromkeys(_as_spelt(table, options.names(option)), option)
    types |= dict.fromkeys(labels, "labels")
    return tuple((name, types.get(name, "ignored")) for name in table.names)


def _with_declared_values(columns: Sequence[Column], test: Table) -> list[Column]:
    """Add the values of a declared category that only the test part declares."""
    joined = list(columns)
    for index, position in enumerate(find_names([column.name for column in columns], test.names)):
        column, other = columns[index], None if position is None else test.columns[position]
        if column.declared and column.values and type(other) is Column and other.values:
            found = zip(other.values, find_names(other.values, column.values), strict=True)
            if new := [value for value, at in found if at is None]:
                joined[index] = replace(column, values=(*column.values, *new))
    return joined


def _table_notes(table: Table) -> list[str]:
    notes, lines = list(table.notes), empty_lines(table)
    if table.gaps is not None and not table.columns[0].name:
        notes.append(f"the first column of {table.path.name} has no name, and is left out as row names.")
    if table.lines is not None and (lines := lines[lines < table.lines.max()]).size:
        more = f", as are {len(lines) - 1} more" if len(lines) > 1 else ""
        notes.append(
            f"{table.unit} {lines[0]} of {table.path.name} is a row of empty cells, and is left out{more}."
        )
    return notes


def _without_totals(table: Table) -> Table:
    """Leave out a last row that holds the sums of its columns. If it may as well be a sample, only warn."""
    if table.gaps is None or table.lines is None or len(table) < FEWEST_ROWS:
        return table
    values, last = table.dense()[:-1], table.dense()[-1]
    filled = [(at, column) for at, column in enumerate(table.columns) if not np.isnan(last[at])]
    words = [column.values[int(last[at])] for at, column in filled if column.values is not None]
    is_sum = (
        np.isclose(last[at], np.nansum(values[:, at])) for at, column in filled if column.type == "number"
    )
    if any(map(_TOTAL.fullmatch, words)):
        is_totals = any(is_sum)
    else:
        is_totals = all(is_sum) and any(
            c.type == "number" and last[at] not in values[:, at] for at, c in filled
        )
    if not is_totals:
        return table
    place = f"{table.unit} {table.lines[-1]} of {table.path.name}"
    if words and len(filled) == len(last) and not any(map(_TOTAL.fullmatch, words)):
        note = f"{place} looks like a row of totals, but is read as data. Remove it if it is one."
        return replace(table, notes=(*table.notes, note))
    # A column's distinct cells are in the order of their first rows, so one that only this row has is last.
    columns = tuple(
        replace(column, values=column.values[:-1])
        if column.values and last[at] == len(column.values) - 1 and last[at] not in values[:, at]
        else column
        for at, column in enumerate(table.columns)
    )
    notes = (*table.notes, f"{place} is a row of totals, and is left out.")
    return replace(table.take_rows(slice(-1)), columns=columns, notes=notes)

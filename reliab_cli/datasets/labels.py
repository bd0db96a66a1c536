"""From a table and its labels to a multi-label data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.assembly.doubts import looks_like_tags, spelling_doubts, typed
from reliab_cli.datasets.assembly.label_columns import label_columns
from reliab_cli.datasets.assembly.pairing import empty_lines, paired
from reliab_cli.datasets.assembly.roles import check_roles, group_numbers, joined_column, without_roles
from reliab_cli.datasets.assembly.shares import degrees_among_features
from reliab_cli.datasets.assembly.tags import holds_tags, read_tags
from reliab_cli.datasets.cells import as_labels, as_number
from reliab_cli.datasets.files import listed, set_name, shown
from reliab_cli.datasets.model import Column, MultiLabelData
from reliab_cli.datasets.options import Labels, ReadOptions
from reliab_cli.datasets.table import (
    Table,
    align,
    check_encoded,
    encode,
    find_names,
    nominal_groups,
    require_columns,
    stack,
)
from reliab_cli.utils.arrays import Bools, Floats, Ints
from reliab_cli.utils.errors import InputError


@dataclass(frozen=True)
class Labelling:
    """Each row's labels. Sparse, because the rare ones among many tags may yet be left out.

    positions: the columns of the train part that they came from.
    """

    names: tuple[str, ...]
    Y: sparse.csr_array
    are_tags: bool = False
    positions: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()

    def under(self, names: Sequence[str]) -> sparse.csr_array:
        """Y with a column for each of these names, among which are its own."""
        moved = np.array(find_names(self.names, names))[self.Y.indices]
        return sparse.csr_array((self.Y.data, moved, self.Y.indptr), shape=(self.Y.shape[0], len(names)))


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
    check_roles([train], options)
    if test is None:
        train, labels, train_labels = _pair_with_labels(train, labels, train_labels, options)
    whole = [train] if test is None else [train, test]
    parts = [without_roles(part, options) for part in whole]
    truth = _labelling(parts, labels, options, "--labels")
    candidates = None if train_labels is None else _candidates(parts, train_labels, options)
    taken = {*truth.positions, *(candidates.positions if candidates else ())}
    if not truth.names or (len(taken) == len(parts[0].columns) and not options.text):
        raise InputError(f"{train.path} needs at least one label and one feature. Check --labels.")

    features = [parts[0].without(sorted(taken))]
    if test is not None:
        features = [align(part, _joint_columns(features[0], test)) for part in (features[0], test)]
    columns, n_rows, n_train = features[0].columns, truth.Y.shape[0], train.values.shape[0]
    dense = all(isinstance(part.values, np.ndarray) for part in parts)
    check_encoded(columns, n_rows, train.path, dense=dense)

    names, Y, train_Y = (truth.names, truth.Y, None) if candidates is None else _match(truth, candidates)
    kept, rare = _common_labels(Y[:n_train].sum(axis=0), names, options.min_label_count)
    remedy = f" with {len(kept):,} labels (--min-label-count leaves out the rare ones)" * truth.are_tags
    limits.check_shape(n_rows, len(kept), f"{train.path}{remedy}", dense=True)

    notes = [*truth.notes, *(candidates.notes if candidates else ()), *rare]
    notes += [note for part in whole for note in (*part.notes, *_gap_notes(part))]
    ids = None if options.id is None else joined_column(whole, options.id)
    texts = [joined_column(whole, name) for name in options.text]
    groups = None
    if options.group is not None:
        groups, doubts = group_numbers(joined_column(whole, options.group))
        notes += doubts
    X = stack([encode(part) for part in features], axis=0, dense=dense)
    feature_names = tuple(name for column in columns for name in column.encoded_names)
    is_set = Y[:, kept].toarray(order="C")
    notes += degrees_among_features(X, is_set, feature_names)
    return MultiLabelData(
        name=set_name(train.path),
        X=X,
        Y=is_set,
        feature_names=feature_names,
        label_names=tuple(names[position] for position in kept),
        nominal_groups=nominal_groups(columns),
        n_train=None if test is None else n_train,
        notes=tuple(dict.fromkeys(notes)),
        columns=columns,
        groups=groups,
        train_Y=None if train_Y is None else train_Y[:, kept].toarray(order="C"),
        texts=tuple(column.cells for column in texts),
        text_names=tuple(column.name for column in texts),
        ids=None if ids is None else ids.cells,
        id_name=None if ids is None else ids.name,
    )


def without_rare_labels(data: MultiLabelData, least: int | None) -> MultiLabelData:
    """Without the labels that fewer than `least` rows have. A test part is not counted."""
    kept, notes = _common_labels(data.Y[: data.n_train].sum(axis=0), data.label_names, least)
    if not notes:
        return data
    return replace(
        data,
        Y=data.Y.take(kept, axis=1),
        train_Y=None if data.train_Y is None else data.train_Y.take(kept, axis=1),
        label_names=tuple(data.label_names[position] for position in kept),
        notes=(*data.notes, *notes),
    )


def _common_labels(counts: Ints, names: Sequence[str], least: int | None) -> tuple[Ints, list[str]]:
    is_common = counts >= (least or 0)
    if not is_common.any():
        raise InputError(
            f"--min-label-count {least} leaves no label: none is in over {counts.max()} rows. Lower it."
        )
    rare = [name for name, common in zip(names, is_common, strict=True) if not common]
    note = (
        f"left out {len(rare)} of {len(names)} labels, which fewer than {least} rows have: {listed(rare, 5)}."
    )
    return np.flatnonzero(is_common), [note] if rare else []


def _gap_notes(table: Table) -> list[str]:
    lines = empty_lines(table)
    if table.lines is None or not (lines := lines[lines < table.lines.max()]).size:
        return []
    more = f", as are {len(lines) - 1} more" if len(lines) > 1 else ""
    return [f"{table.unit} {lines[0]} of {table.path.name} is a row of empty cells, and is left out{more}."]


def _pair_with_labels(
    train: Table, labels: Labels | Table | None, train_labels: Labels | Table | None, options: ReadOptions
) -> tuple[Table, Labels | Table | None, Labels | Table | None]:
    tables = [source for source in (labels, train_labels) if isinstance(source, Table)]
    if not tables:
        return train, labels, train_labels
    needed = [number for number, table in enumerate(tables, 1) if _spells_out_zeros(table, options)]
    train, *tables = paired([train, *tables], needed, options.id)
    labels, train_labels = (
        tables.pop(0) if isinstance(source, Table) else source for source in (labels, train_labels)
    )
    return train, labels, train_labels


def _spells_out_zeros(table: Table, options: ReadOptions) -> bool:
    """Otherwise an empty row is one without labels."""
    return bool(np.isin(_meanings(without_roles(table, options)), (0, -1)).any())


def _candidates(parts: Sequence[Table], source: Labels | Table, options: ReadOptions) -> Labelling:
    """The labels to train on, which a test part may lack."""
    if isinstance(source, Table):
        covered = source.values.shape[0] != parts[0].values.shape[0]
    else:
        positions = label_columns(parts[0], source, "--train-labels", has_text=bool(options.text))[0]
        covered = None not in find_names([parts[0].columns[at].name for at in positions], parts[-1].names)
    return _labelling(parts if covered else parts[:1], source, options, "--train-labels")


def _labelling(
    parts: Sequence[Table], source: Labels | Table | None, options: ReadOptions, option: str
) -> Labelling:
    positions: list[int] = []
    if isinstance(source, Table):
        tables, notes = [without_roles(source, options)], source.notes
        if source.values.shape[0] != (n_rows := sum(part.values.shape[0] for part in parts)):
            raise InputError(
                f"The labels in {source.path} have {source.values.shape[0]} rows, but the features in "
                f"{' and '.join(str(part.path) for part in parts)} have {n_rows}. Give a row for each row."
            )
    else:
        positions, notes = label_columns(parts[0], source, option, has_text=bool(options.text))
        columns = [parts[0].columns[position] for position in positions]
        tables = [part.take(require_columns(columns, part.names, part.path)) for part in parts]
    names = tuple(tables[0].names)
    if len(names) == 1 and isinstance(source, tuple | Table):
        cells = joined_column(tables, names[0]).cells
        if options.tag_separator is not None or holds_tags(cells):
            tags, Y = read_tags(cells, options.tag_separator, names[0], tables[0].path)
            doubts = spelling_doubts(names[0], tags)
            if np.diff(Y.indptr).max() == 1:
                doubts.append(
                    f"no row has more than one of the {len(tags)} tags in {shown(names[0])} "
                    f"({listed(tags, 4)}). If a cell holds several, give --tag-separator."
                )
            # What the reader doubted in a table of tags is settled now.
            return Labelling(tags, Y, True, tuple(positions), tuple(doubts))
    tables, blanks = _with_blanks_unset(tables)
    Y = sparse.csr_array(np.concatenate([label_matrix(table) for table in tables]))
    return Labelling(names, Y, False, tuple(positions), (*notes, *blanks))


def _match(
    truth: Labelling, candidates: Labelling
) -> tuple[tuple[str, ...], sparse.csr_array, sparse.csr_array]:
    """The names, and both matrices under them. Columns of other names go by their order."""
    names = truth.names
    if truth.are_tags and candidates.are_tags:
        names = tuple(sorted({*names, *candidates.names}))
    if None not in find_names(candidates.names, names) and (
        candidates.are_tags or len(candidates.names) == len(names)
    ):
        train_Y = candidates.under(names)
    elif not candidates.are_tags and len(candidates.names) == len(names):
        train_Y = candidates.Y
    else:
        raise InputError(
            f"--train-labels has {len(candidates.names)} labels ({listed(candidates.names, 4)}), which do "
            f"not match the {len(names)} of --labels ({listed(names, 4)}). Give the same labels for both."
        )
    Y = truth.under(names)
    return names, Y, sparse.vstack([train_Y, Y[train_Y.shape[0] :]], format="csr")


def _with_blanks_unset(tables: list[Table]) -> tuple[list[Table], list[str]]:
    """Where a sheet only ever marks the labels that are set, an empty cell is a label that is not."""
    if tables[0].gaps is None or not any(np.isnan(table.dense()).any() for table in tables):
        return tables, []
    meanings = [_meanings(table) for table in tables]
    marked = np.concatenate(
        [part[~np.isnan(table.dense())] for part, table in zip(meanings, tables, strict=True)]
    )
    if not marked.size or (marked != 1).any():
        return tables, []
    columns = tuple(map(Column, tables[0].names))
    filled = [
        replace(table, columns=columns, values=np.nan_to_num(part))
        for table, part in zip(tables, meanings, strict=True)
    ]
    return filled, ["no label is ever 0, so an empty label cell is taken to mean no, rather than unknown."]


def _meanings(table: Table) -> Floats:
    cells = table.dense()
    meanings = cells.copy()
    for position, column in enumerate(table.columns):
        if column.values is not None:
            numbers = np.array([*as_labels(column.values), None], dtype=float)
            meanings[:, position] = numbers[np.nan_to_num(cells[:, position], nan=-1).astype(int)]
    return meanings


def label_matrix(table: Table) -> Bools:
    """Read every column as a label. The meaning of a nominal value decides, not its position."""
    meanings = _meanings(table)
    unset = 0 if (meanings == 0).any() else -1  # beside 0 and 1, a -1 may mean unknown
    wrong = (meanings != unset) & (meanings != 1)
    if wrong.any():
        row, position = divmod(int(wrong.argmax()), wrong.shape[1])
        column, cell = table.columns[position], table.dense()[row, position]
        if np.isnan(cell):
            found, remedy = "missing", "Fill it in or remove the row"
        else:
            found = f"{cell:g}" if column.values is None else shown(column.values[int(cell)])
            remedy = "Correct the value"
            if looks_like_tags(column, len(meanings)):
                remedy = f"For a column of tags give --labels {typed(column.name)}"
        raise InputError(
            f"{table.place(row)}: the label {shown(column.name)} is {found}, but a label must be 0/1, -1/+1, "
            f"false/true or no/yes. {remedy} or, if this column is a feature, take it off the labels."
        )
    return meanings == 1


def _joint_columns(train: Table, test: Table) -> tuple[Column, ...]:
    """The train part's columns, with room for the nominal values that only the test part has."""
    columns = []
    for column, position in zip(train.columns, find_names(train.names, test.names), strict=True):
        if position is not None and column.values and (others := test.columns[position].values):
            numbers = set(map(as_number, column.values)) - {None}
            found = zip(others, find_names(others, column.values), strict=True)
            new = [value for value, at in found if at is None and as_number(value) not in numbers]
            column = replace(column, values=(*column.values, *new))
        columns.append(column)
    return tuple(columns)

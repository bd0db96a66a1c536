"""Which columns of a table are labels, and the multi-label data set that follows from that."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from reliab_cli.arrays import Bools
from reliab_cli.datasets import limits
from reliab_cli.datasets.cells import as_number
from reliab_cli.datasets.files import check_file, format_of, listed, reading, shown, unpacked_name, user_path
from reliab_cli.datasets.model import Column, MultiLabelData
from reliab_cli.datasets.options import Labels
from reliab_cli.datasets.table import Table, align, encode, find_names, nominal_groups, stack
from reliab_cli.errors import InputError, suggestion

_PART = re.compile(r"[-_.](train|test)$", re.IGNORECASE)
_FILE_FORMATS = {".xml", ".csv", ".tsv", ".txt"}


def parse_labels(labels: str | Path | int | Sequence[str] | None) -> Labels | None:
    """The value of --labels, or of `labels` in a config."""
    if labels is None or isinstance(labels, Path | int):
        return labels
    if not isinstance(labels, str):
        return tuple(labels)
    if re.fullmatch(r"\s*[-+]?\d{1,18}\s*", labels):
        return int(labels)
    if format_of(Path(labels)) in _FILE_FORMATS:
        return user_path(labels)
    return parse_names(labels)


def parse_names(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """A list of names, or one text with commas between them and quotes around a name that holds a comma."""
    if not isinstance(names, str):
        return tuple(names or ())
    cells = next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True))
    return tuple(name.strip() for name in cells if name.strip())


def set_name(path: Path) -> str:
    """x for x.arff.gz and for x-train.arff."""
    stem = unpacked_name(path).stem
    return _PART.sub("", stem) or stem


def xml_beside(path: Path) -> Path | None:
    """The label file of x.arff, x.arff.gz, x-train.arff and x-sparse.arff: x.xml, in any letter case."""
    stems = [unpacked_name(path).stem, set_name(path), set_name(path).replace("-sparse", "")]
    present = sorted(path.parent.glob("*.[xX][mM][lL]"))
    found = find_names([f"{stem}.xml" for stem in stems], [file.name for file in present])
    return next((present[position] for position in found if position is not None), None)


def read_label_names(path: Path) -> tuple[str, ...]:
    """The names in a MULAN label file, with or without its namespace; nested labels count like others."""
    check_file(path)
    with reading(path):
        content = path.read_bytes().lstrip()
    try:
        root = ElementTree.fromstring(content)
    except DefusedXmlException as error:
        raise InputError(
            f"{path} declares XML entities, which are not allowed. Write the names out and drop the DOCTYPE."
        ) from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{path} is not well-formed XML ({error}). It should be UTF-8 and look like "
            '<labels><label name="a"/><label name="b &amp; c"/></labels>.'
        ) from error
    names = [node.get("name") for node in root.iter() if node.tag.rpartition("}")[2].lower() == "label"]
    if not names or None in names:
        raise InputError(f'{path} must name each label as <label name="..."/>, and at least one.')
    return tuple(names)


def named_columns(table: Table, names: Sequence[str], source: Path | str) -> list[int]:
    positions = find_names(names, table.names)
    if absent := [name for name, position in zip(names, positions, strict=True) if position is None]:
        raise InputError(
            f"{source} names {listed(absent)}, but {table.path} has no such column. "
            + suggestion(absent[0], table.names)
        )
    return sorted({position for position in positions if position is not None})


def counted_columns(table: Table, count: int) -> list[int]:
    width = len(table.columns)
    if not 0 < abs(count) < width:
        raise InputError(
            f"{table.path} has {width} columns, so the label count cannot be {count}. Give --labels N "
            "for the first N columns or --labels -N for the last N, and leave at least one feature."
        )
    return list(range(count) if count > 0 else range(width + count, width))


def label_columns(table: Table, labels: Labels | None) -> tuple[list[int], tuple[str, ...]]:
    """The positions of the labels, and a warning if the file's -C says otherwise than its XML."""
    if isinstance(labels, tuple):
        return named_columns(table, labels, "--labels"), ()
    if isinstance(labels, int):
        return counted_columns(table, labels), ()
    count = table.label_count
    if labels is None:
        if count is None:
            raise InputError(_no_labels_message(table))
        return counted_columns(table, count), ()
    positions = named_columns(table, read_label_names(labels), labels)
    start = 0 if count is None or count > 0 else len(table.columns) + count
    if count is None or (
        len(positions) == abs(count) and positions == list(range(start, start + abs(count)))
    ):
        return positions, ()
    return positions, (f"the relation's -C {count} disagrees with {labels.name}; the XML file is followed.",)


def _no_labels_message(table: Table) -> str:
    message = (
        f"{table.path} does not say which columns are labels. Give --labels (`labels` in a config) with "
        "their names or a count (3: the first three; -3: the last three), or put a MULAN file "
        f"{set_name(table.path)}.xml beside it"
    )
    if format_of(table.path) == ".arff":
        return message + ", or add -C and the count to @relation, as in 'name: -C 3'."
    binary = np.atleast_1d(np.isin(table.dense(), (0, 1)).all(axis=0))
    first, last = int(binary.argmin()), int(binary[::-1].argmin())
    if last or first:
        return f"{message}. Its 0/1 columns suggest --labels {-last if last >= first else first}."
    return message + "."


def label_matrix(table: Table) -> Bools:
    """Read every column as a label. The meaning of a nominal value decides, not its position."""
    cells = table.dense()
    meanings = cells.copy()
    for position, column in enumerate(table.columns):
        if column.values is not None:
            numbers = np.array([*map(as_number, column.values), None], dtype=float)
            meanings[:, position] = numbers[np.nan_to_num(cells[:, position], nan=-1).astype(int)]
    wrong = (meanings != 0) & (meanings != 1)
    if wrong.any():
        row, position = divmod(int(wrong.argmax()), wrong.shape[1])
        column, cell = table.columns[position], cells[row, position]
        if np.isnan(cell):
            found, remedy = "missing", "Fill it in or remove the row"
        else:
            found = f"{cell:g}" if column.values is None else shown(column.values[int(cell)])
            remedy = "Correct the value"
        raise InputError(
            f"{table.place(row)}: the label {shown(column.name)} is {found}, but a label must be 0/1, "
            f"false/true or no/yes. {remedy} or, if this column is a feature, take it off the labels."
        )
    return meanings == 1


def multilabel_data(train: Table, labels: Labels | None, test: Table | None = None) -> MultiLabelData:
    """Split a table into features and labels. A test part is matched by name, and its rows come last."""
    positions, notes = label_columns(train, labels)
    if not 0 < len(positions) < len(train.columns):
        raise InputError(f"{train.path} needs at least one label and one feature. Check --labels.")
    parts = [train]
    if test is not None:
        columns = _joint_columns(train, test)
        parts = [align(train, columns), align(test, columns)]
    Y = np.concatenate([label_matrix(part.take(positions)) for part in parts])
    features = [part.without(positions) for part in parts]
    columns = features[0].columns
    feature_names = tuple(name for column in columns for name in column.encoded_names)
    dense = all(isinstance(part.values, np.ndarray) for part in parts)
    limits.check_shape(len(Y), len(feature_names), train.path, dense=dense)
    return MultiLabelData(
        name=set_name(train.path),
        X=stack([encode(part) for part in features], axis=0, dense=dense),
        Y=Y,
        feature_names=feature_names,
        label_names=tuple(train.columns[position].name for position in positions),
        nominal_groups=nominal_groups(columns),
        n_train=None if test is None else train.values.shape[0],
        notes=tuple(dict.fromkeys(notes + train.notes + (test.notes if test else ()))),
        columns=columns,
    )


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

"""Find the columns of a table that hold its labels, and read them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, Self

import numpy as np
from defusedxml import DefusedXmlException, ElementTree
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.cells import as_labels, folded, is_missing
from reliab_cli.datasets.files import (
    check_file,
    format_of,
    listed,
    reading,
    set_name,
    shown,
    typed,
    unpacked_name,
)
from reliab_cli.datasets.options import Labels, ReadOptions
from reliab_cli.datasets.schema import looks_like_tags, spelling_notes, without_roles
from reliab_cli.datasets.table import Table, TextColumn, find_names, require_columns
from reliab_cli.datasets.tags import UNKNOWN, Marks, TagError, read_tags
from reliab_cli.utils.arrays import Bools, Floats, Ints, LabelTable
from reliab_cli.utils.errors import InputError, suggestion
from reliab_cli.utils.shortlist import MANY_LABELS


@dataclass(frozen=True)
class LabelMatrix:
    """Each row's labels. Tags are held sparse, because the rare ones among many may yet be left out.

    marks: a matrix with 1 where a label is set, -1 where it is known not to be, and 2 where it is unknown.
    is_open: for each row, whether the labels without a mark are unknown. Otherwise they are not set.
    positions: the columns of the train part that they came from.
    """

    names: tuple[str, ...]
    marks: Any
    is_open: Bools
    are_tags: bool = False
    positions: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()

    def under(self, names: Sequence[str]) -> Self:
        """Give it a column for each of these names, among which are its own."""
        own = sparse.csr_array(self.marks)
        moved = np.array(find_names(self.names, names))[own.indices]
        marks = sparse.csr_array((own.data, moved, own.indptr), (len(self.is_open), len(names)))
        return replace(self, names=tuple(names), marks=marks)

    def table(self, kept: Ints, source: Path, *, dense: bool) -> tuple[LabelTable, Bools | None]:
        """Return Y for these labels, and which of its entries are known; None if all are.

        Thousands of labels stay sparse unless some are unknown, or Y is wanted `dense`.
        """
        marks = self.marks if len(kept) == len(self.names) else self.marks[:, kept]
        cause = " (--min-label-count leaves out the rare ones)" * self.are_tags
        if sparse.issparse(marks) and len(kept) > MANY_LABELS:
            if not (dense or self.is_open.any() or (marks.data == 2).any()):
                return marks == 1, None
            cause = f", held dense as {'--train-labels is given' if dense else 'some are unknown'}{cause}"
        limits.check_shape(
            marks.shape[0], len(kept), f"{source} with {len(kept):,} labels{cause}", dense=True
        )
        marks = marks.toarray(order="C") if sparse.issparse(marks) else np.ascontiguousarray(marks)
        unknown = marks == 2
        unknown[self.is_open] |= marks[self.is_open] == 0
        return marks == 1, ~unknown if unknown.any() else None


def read_labels(
    parts: Sequence[Table], source: Labels | Table | None, options: ReadOptions, option: str
) -> LabelMatrix:
    """Read the labels of a train part and any test part, from their own columns or from another table."""
    positions: list[int] = []
    if isinstance(source, Table):
        tables, notes = [without_roles(source, options)], source.notes
        check_label_rows(source, parts)
    else:
        positions, notes = label_columns(parts[0], source, option, has_text=bool(options.text))
        names = [parts[0].columns[position].name for position in positions]
        tables = [part.take(require_columns(names, part.names, part.path)) for part in parts]
    if _hold_tags(tables, options, named=isinstance(source, tuple | Table)):
        return replace(_read_tag_columns(tables, options), positions=tuple(positions))
    blanks: list[str] = []
    if all(map(_holds_sparse_flags, tables)):
        marks = sparse.vstack([table.values == 1 for table in tables], format="csr", dtype=np.int8)
    else:
        flags, blanks = _read_flags(tables, options.blank_labels)
        marks = np.fmin(flags, 2, out=flags).astype(np.int8)  # NaN becomes 2
    none_open = np.zeros(marks.shape[0], dtype=bool)
    return LabelMatrix(tuple(tables[0].names), marks, none_open, False, tuple(positions), (*notes, *blanks))


def _holds_sparse_flags(table: Table) -> bool:
    """Tell whether a sparse table has thousands of columns of nothing but 0 and 1."""
    return (
        not isinstance(table.values, np.ndarray)
        and len(table.columns) > MANY_LABELS
        and all(column.type == "number" or column.values == ("0", "1") for column in table.columns)
        and bool(np.isin(table.values.data, (0, 1)).all())
    )


def check_label_rows(labels: Table, parts: Sequence[Table]) -> None:
    if len(labels) != (n_rows := sum(map(len, parts))):
        raise InputError(
            f"The labels in {labels.path} have {len(labels)} rows, but the features in "
            f"{' and '.join(str(part.path) for part in parts)} have {n_rows}. Give a row for each row."
        )


def label_flags(table: Table, *others: Table) -> Floats:
    """Read every column as a label: 1, 0, or NaN if it is unknown. The rows of a test part follow."""
    flags = np.concatenate([_meanings(part) for part in (table, *others)])
    unset = 0 if (flags == 0).any() else -1  # beside 0 and 1, a -1 may mean unknown
    if (wrong := (flags != unset) & (flags != 1) & ~np.isnan(flags)).any():
        row, position = divmod(int(wrong.argmax()), wrong.shape[1])
        is_number = flags[row, position] < np.inf
        table, row = (table, row) if row < len(table) else (others[0], row - len(table))
        column, cell = table.columns[position], table.cells(position)[row]
        remedy = "Correct the value, write ? if it is unknown,"
        if looks_like_tags(column.values or ()):
            remedy = f"For a column of tags give --labels {typed(column.name)}"
        raise InputError(
            f"{table.place(row)}: the label {shown(column.name)} is "
            f"{cell if is_number else shown(cell)}, but a label must be 0/1, -1/+1, "
            f"false/true or no/yes. {remedy} or, if this column is a feature, take it off the labels."
        )
    return np.maximum(flags, 0, out=flags)


def spells_out_zeros(table: Table) -> bool:
    """Tell whether a table of labels marks those that are not set. If not, an empty row has no labels."""
    return _holds_sparse_flags(table) or bool(np.isin(_meanings(table), (0, -1)).any())


def _meanings(table: Table) -> Floats:
    """Read each cell as a number, with NaN for a missing value and infinity for other text."""
    if all(column.type == "number" for column in table.columns):
        return table.dense()
    meanings = table.dense().copy()
    options = _option_texts(table)
    for position, column in enumerate(table.columns):
        if column.values is not None:
            pairs = zip(column.values, as_labels(column.values), strict=True)
            found = [1 if cell in options else meaning for cell, meaning in pairs]
            numbers = np.array([*(np.inf if meaning is None else meaning for meaning in found), np.nan])
            meanings[:, position] = numbers[table.distinct(position)[1]]
        elif column.size:
            meanings[:, position] = np.inf
    return meanings


def _option_texts(table: Table) -> set[str]:
    """Find the texts of a survey's boxes: each column holds its own option if it was ticked, or nothing."""
    texts = [[cell for cell in column.values or () if not is_missing(cell)] for column in table.columns]
    found = [cell for cells in texts for cell in cells]
    is_survey = len(texts) > 1 and all(len(cells) <= 1 for cells in texts) and len(set(found)) == len(found)
    return set(found) if is_survey and None in as_labels(found) else set()


def _read_flags(tables: Sequence[Table], blank_labels: str | None) -> tuple[Floats, list[str]]:
    """Read 0/1 columns. An empty cell is unknown beside zeros, and a no where only ones are written."""
    flags = label_flags(*tables)
    if not np.isnan(flags).any() or (tables[0].gaps is None and blank_labels is None):
        return flags, []
    blank = np.concatenate([np.isnan(table.dense()) for table in tables])
    if blank_labels is None:
        has_zeros = (flags == 0).any(axis=0)
        if not blank.any() or blank[:, has_zeros].any():
            return flags, []
        _refuse_unfinished(tables, np.logical_and.reduce(blank, axis=1))
    flags[blank] = np.nan if blank_labels == "unknown" else 0
    note = "no label with empty cells is ever 0, so an empty cell is taken to mean no, rather than unknown."
    return flags, [] if blank_labels else [f"{note} --blank-labels says which."]


def _refuse_unfinished(tables: Sequence[Table], is_blank: Bools) -> None:
    """Refuse a table without labels, or one that starts or ends with an unlikely run of unlabelled rows."""
    for table, blank in zip(tables, np.split(is_blank, [len(tables[0])]), strict=False):
        if len(blank) and blank.all():
            raise InputError(
                f"{table.path}: every row is empty in {listed(table.names, 4)}, so it has no labels. Check "
                "--labels, or give --blank-labels no if these rows truly have none."
            )
        for is_end, rows in ((True, blank[::-1]), (False, blank)):
            n_left = int(rows.argmin())
            rate = (rows[n_left:].sum() + 1) / (len(rows) - n_left + 2)
            if n_left >= 5 and n_left * math.log(rate) < math.log(1e-4):
                raise InputError(
                    f"{table.place(len(rows) - n_left if is_end else 0)}: this row and "
                    f"{'all' if is_end else 'the'} {n_left - 1} after it have empty labels. Give "
                    "--blank-labels unknown if they are not labelled yet, or --blank-labels no if they have "
                    "none."
                )


def _hold_tags(tables: Sequence[Table], options: ReadOptions, *, named: bool) -> bool:
    """Tell tags, in one column or one to a column, from columns that are each a label."""
    first = tables[0]
    if len(first.columns) == 1:
        texts = {cell for table in tables for cell in table.distinct(0)[0] if not is_missing(cell)}
        meanings = set(as_labels(texts)) if len(texts) < 20 else {None}
        is_flag = meanings <= {0, 1} or meanings <= {-1, 1}
        return options.tag_separator is not None or (named and not is_flag)
    texts_by_column = [set(column.values or ()) for column in first.columns if isinstance(column, TextColumn)]
    words = Counter(cell for texts in texts_by_column for cell in texts if not is_missing(cell))
    if not words or max(words.values()) < 2 or as_labels(words).count(None) <= max(2, len(words) / 2):
        return False
    rows = zip(*map(first.cells, range(len(first.columns))), strict=True)
    filled = [[cell for cell in row if not is_missing(cell)] for row in rows]
    # Answers such as "agree" recur within a row, and tags do not.
    n_repeating = sum(len(set(row)) < len(row) for row in filled)
    return all(cell in words for row in filled for cell in row) and n_repeating <= 0.05 * len(filled)


def _read_tag_columns(tables: Sequence[Table], options: ReadOptions) -> LabelMatrix:
    name, width = tables[0].names[0], len(tables[0].columns)
    # Where a format has no empty cells, a missing value is a question mark.
    columns = [
        [cell for table in tables for cell in table.cells(at, UNKNOWN if table.gaps is None else "")]
        for at in range(width)
    ]
    counts = Counter(cell for column in columns for cell in column)
    try:
        names, marks = read_tags(counts, options.tag_separator or ("\n" if width > 1 else None), name)
    except TagError as error:
        for table, at in ((table, at) for table in tables for at in range(width)):
            if error.cell is not None and error.cell in table.distinct(at)[0]:
                raise table.fault(at, error.cell, str(error)) from None
        raise InputError(f"{tables[0].path}: the tags in {shown(name)} {error}") from None
    if not names:
        raise InputError(f"{tables[0].path}: the column {shown(name)} has no tags. Check --labels.")
    limits.COLUMNS.check(len(names), tables[0].path)
    distinct: dict[tuple[str, ...], int] = {}
    rows = np.array([distinct.setdefault(row, len(distinct)) for row in zip(*columns, strict=True)])
    joined = [reduce(or_, [marks.get(cell, {}) for cell in row]) for row in distinct]
    is_open = np.array([UNKNOWN in each for each in joined])[rows]
    is_blank = np.array(list(map(marks.keys().isdisjoint, distinct)))[rows]
    if options.blank_labels == "unknown":
        is_open |= is_blank
    elif options.blank_labels is None and not any(False in each.values() for each in joined):
        _refuse_unfinished(tables, is_blank)
    elif options.blank_labels is None:
        is_open |= is_blank
    matrix, notes = _sparse_marks(joined, names)[rows], spelling_notes(name, names)
    if np.diff(matrix.indptr).max() == 1 and width == 1 and options.tag_separator is None:
        notes.append(
            f"no row has more than one of the {len(names)} tags in {shown(name)} ({listed(names, 4)}). "
            "If a cell holds several, give --tag-separator."
        )
    return LabelMatrix(tuple(names), matrix, is_open, are_tags=True, notes=tuple(notes))


def _sparse_marks(rows: list[Marks], names: list[str]) -> sparse.csr_array:
    numbers, codes = {tag: number for number, tag in enumerate(names)}, {True: 1, False: -1, None: 2}
    numbers[UNKNOWN] = len(names)
    labels = np.fromiter((numbers[tag] for row in rows for tag in row), np.int32)
    marks = np.fromiter((codes[mark] for row in rows for mark in row.values()), np.int8)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((marks, labels, starts), shape=(len(rows), len(names) + 1))[:, :-1]


def xml_beside(path: Path) -> Path | None:
    """Find the label file of x.arff, x.arff.gz, x-train.arff and x-sparse.arff: x.xml, in any letter case."""
    stems = [unpacked_name(path).stem, set_name(path), set_name(path).replace("-sparse", "")]
    present = sorted(path.parent.glob("*.[xX][mM][lL]"))
    found = find_names([f"{stem}.xml" for stem in stems], [file.name for file in present])
    return next((present[position] for position in found if position is not None), None)


def read_label_names(path: Path) -> tuple[str, ...]:
    """Read the names in a MULAN label file, with or without its namespace. Nested labels count."""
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
    present, found = table.names, set[int]()
    for name, position in zip(names, find_names(names, present), strict=True):
        # A survey's question stands for the columns of all its options.
        boxes = (at for at, other in enumerate(present) if folded(other).startswith(f"{folded(name)} - "))
        if not (positions := set(boxes) if position is None else {position}):
            advice = suggestion(name, present)
            raise InputError(f"{source} names {shown(name)}, but {table.path} has no such column. {advice}")
        found |= positions
    return sorted(found)


def counted_columns(table: Table, count: int, *, has_text: bool = False) -> list[int]:
    width = len(table.columns)
    if not 0 < abs(count) < width + has_text:
        named = f" For the column named {count}, give --labels '\"{count}\"'." * (str(count) in table.names)
        raise InputError(
            f"{table.path} has {width} columns to choose from, so the label count cannot be {count}. Give "
            "--labels N for the first N columns or --labels -N for the last N, and leave at least one "
            f"feature.{named}"
        )
    return list(range(count) if count > 0 else range(width + count, width))


def label_columns(
    table: Table, labels: Labels | None, option: str = "--labels", *, has_text: bool = False
) -> tuple[list[int], tuple[str, ...]]:
    """Find the positions of the labels, with a warning if the file's -C says otherwise than its XML."""
    if isinstance(labels, tuple):
        return named_columns(table, labels, option), ()
    if isinstance(labels, int):
        return counted_columns(table, labels, has_text=has_text), ()
    count = table.label_count
    if labels is None:
        if count is None:
            raise InputError(_no_labels_message(table))
        return counted_columns(table, count, has_text=has_text), ()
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
        "their names, a count (3: the first three; -3: the last three), a column of tags or a table of "
        f"labels, or put a MULAN file {set_name(table.path)}.xml beside it"
    )
    if format_of(table.path) == ".arff":
        return message + ", or add -C and the count to @relation, as in 'name: -C 3'."
    if tags := [column for column in table.columns if looks_like_tags(column.values or ())]:
        return f"{message}. A column looks like tags: try --labels {typed(tags[-1].name)}."
    if not table.columns:
        return message + "."
    binary = np.atleast_1d(np.isin(_meanings(table), (0, 1)).all(axis=0))
    first, last = int(binary.argmin()), int(binary[::-1].argmin())
    if last or first:
        return f"{message}. Its 0/1 columns suggest --labels {-last if last >= first else first}."
    return message + "."

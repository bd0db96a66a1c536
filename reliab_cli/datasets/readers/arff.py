"""ARFF through liac-arff, which is handed every line in the plain form that it reads correctly.

Weka also allows comments after any line, spaces and tabs for commas, ranges after a numeric type, instance
weights and both kinds of row in one file; liac-arff refuses those, cuts the fractions off `integer` values
and leaves escapes in names. Here such lines are split into words as Weka does it, and written again.
"""

import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import arff
import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.files import listed, open_lines, shown
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.arff_hierarchy import Hierarchy
from reliab_cli.datasets.readers.arff_words import Fault, quote, split_words, unquote
from reliab_cli.datasets.table import Table, stack, text_column
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.errors import InputError

_PLAIN = r"[0-9A-Za-z.+?-]++"
_PLAIN_DENSE = re.compile(rf"{_PLAIN}(?:, ?{_PLAIN})*+", re.ASCII)
_PLAIN_SPARSE = re.compile(rf"\{{\d{{1,9}} {_PLAIN}(?:, ?\d{{1,9}} {_PLAIN})*+\}}", re.ASCII)
_LABEL_COUNTS = [re.compile(rf"(?:^|[\s:])-{letter}\s*([-+]?\d{{1,18}})") for letter in "Cc"]
_TEXT_TYPES = {"string", "date", "key"}  # `key` is Clus's type for an identifier
_SPARSE_ROWS, _SPARSE_ENTRIES = 10_000, 2_000_000


@dataclass
class _Header:
    columns: list[Column] = field(default_factory=list)
    label_count: int | None = None
    texts: set[int] = field(default_factory=set)  # the attributes that liac-arff is not shown
    hierarchies: dict[int, list[str]] = field(default_factory=dict)


def read_blocks(path: Path, options: ReadOptions, size: int | None) -> Iterator[Table]:
    """Read tables of `size` rows, or one of all. If any row of a table is sparse, so is the table.

    Sparse rows come in longer tables, since each table costs some work for each of its many columns.
    A string or date attribute is refused unless an option names it, or the rows are new ones for a model.
    """
    number = 0

    def may_be_text(name: str) -> bool:
        return options.schema is not None or options.as_written(name) or name in options.number

    def content(lines: Iterator[str]) -> Iterator[str]:
        nonlocal number
        for line in lines:
            number += 1
            if (line := line.strip()) and not line.startswith("%"):
                yield line

    def block(rows: "_RowDecoder") -> Table:
        table = Table(path, tuple(header.columns), rows.matrix(), np.array(line_numbers), header.label_count)
        table.check_finite().check_names()
        return _with_texts(table, rows.texts, header.hierarchies if options.schema is None else {})

    with open_lines(path, options.encoding, streamed=size is not None) as (lines, n_lines):
        remaining = content(lines)
        try:
            header = _read_header(remaining, path, may_be_text)
            rows, line_numbers = _RowDecoder(header), array("q")
            for line in remaining:
                if size is None and not line_numbers and not line.startswith("{"):
                    limits.CELLS.check((n_lines - number) * len(header.columns), path)
                if size is not None and rows.fills(size) and split_words(line, 1):
                    yield block(rows)
                    rows.clear()
                    line_numbers = array("q")
                if rows.add(line):
                    line_numbers.append(number)
                    limits.CELLS.check(len(rows.dense), path)
        except Fault as fault:
            raise InputError(f"{path}, line {number}: {fault}") from None
        if not line_numbers:
            raise InputError(f"{path} has no rows after @data. The file may be cut off.")
        yield block(rows)


def _with_texts(table: Table, texts: dict[int, list[str | None]], trees: dict[int, list[str]]) -> Table:
    """Put each column of text in its place, and the labels of a hierarchy after all other columns."""
    if not texts:
        return table
    columns: list[Column] = []
    pieces, start = [], 0
    for at, cells in texts.items():
        columns += table.columns[start:at]
        pieces.append(table.values[:, start:at])
        start = at + 1
        if at not in trees:
            column, codes = text_column(table.columns[at].name, cells)
            columns.append(column)
            pieces.append(codes[:, None])
    columns += table.columns[start:]
    pieces.append(table.values[:, start:])
    label_count = table.label_count
    for at, declared in trees.items():
        names, labels = _hierarchy_labels(table, declared, texts[at])
        columns += map(Column, names)
        pieces.append(labels)
        label_count = -len(names)
    values = stack(pieces, axis=1, dense=isinstance(table.values, np.ndarray))
    return replace(table, columns=tuple(columns), values=values, label_count=label_count)


def _hierarchy_labels(table: Table, declared: list[str], cells: list[str | None]) -> tuple[list[str], Floats]:
    place = str(table.path)
    try:
        hierarchy = Hierarchy(declared, filter(None, cells))
        limits.check_shape(len(cells), len(hierarchy.names), table.path, dense=True)
        if isinstance(table.values, np.ndarray):
            limits.CELLS.check(len(cells) * (len(table.columns) - 1 + len(hierarchy.names)), table.path)
        labels = np.zeros((len(cells), len(hierarchy.names)), dtype=np.float32)
        for row, cell in enumerate(cells):
            place = table.place(row)
            if cell is None:
                labels[row] = np.nan
            else:
                labels[row, hierarchy.labels(cell)] = 1
    except Fault as fault:
        raise InputError(f"{place}: {fault}") from None
    return hierarchy.names, labels


def _read_header(lines: Iterator[str], path: Path, may_be_text: Callable[[str], bool]) -> _Header:
    header = _Header()
    for line in lines:
        keyword, *words = split_words(line, limits.COLUMNS.value + 5) or [""]
        match keyword.lower():
            case "@relation":
                # MEKA's options follow the colon; a name such as "vitamin-C 4" may come before it.
                options = " ".join(map(unquote, words)).split(":", 1)[-1]
                count = next(filter(None, (pattern.search(options) for pattern in _LABEL_COUNTS)), None)
                header.label_count = int(count[1]) if count else None
            case "@attribute":
                limits.COLUMNS.check(max(len(header.columns) + 1, len(words) - 3), path)
                _add_attribute(header, words, may_be_text)
            case "@data" if header.columns and not words:
                return header
            case _:
                raise Fault(
                    f"expected @relation, @attribute lines and then @data, but found {shown(line)}. "
                    "Start a comment with %; give a table of values the extension .csv."
                )
    raise InputError(f"{path} has no @data line, so no rows. The file may be cut off.")


def _add_attribute(header: _Header, words: list[str], may_be_text: Callable[[str], bool]) -> None:
    if len(words) < 2:
        raise Fault("an attribute needs a name and a type, as in `@attribute depth numeric`.")
    name, kind = unquote(words[0]), words[1].lower()
    values = None
    if kind == "{":
        if words[-4:-2] == ["}", "{"] and words[-1] == "}":
            words = words[:-3]  # the attribute's weight
        values = tuple(map(unquote, words[2:-1]))
        if words[-1] != "}" or not values or "{" in words[2:] or "}" in words[:-1]:
            raise Fault(f"the values of {shown(name)} must stand between one pair of braces, on one line.")
        if len(set(values)) < len(values):
            raise Fault(f"{shown(name)} declares a value twice. Remove one.")
    elif kind == "hierarchical":
        declared = [unquote(word) for word in words[2:] if word not in "{}"]
        if header.hierarchies or not declared:
            raise Fault("a file may have one hierarchical attribute, followed by its classes: a,a/b,a/c.")
        header.hierarchies[len(header.columns)] = declared
        header.texts.add(len(header.columns))
    elif kind in _TEXT_TYPES:
        if not may_be_text(name):
            raise Fault(
                f"{shown(name)} is a {kind} attribute, which is no feature as it stands. "
                "Name it with --text, --category, --date, --id or --ignore."
            )
        header.texts.add(len(header.columns))
    elif kind == "relational":
        raise Fault(
            f"{shown(name)} is a relational attribute, which cannot be a feature. "
            "Remove it, or turn it into numeric or nominal attributes."
        )
    elif not re.fullmatch(r"(numeric|real|integer)([\[(].*)?", kind):
        raise Fault(
            f"{shown(name)} has the unknown type {shown(words[1])}. "
            "Use numeric or a list such as {a,b}, and quote a name that has spaces."
        )
    header.columns.append(Column(name, values))


def _not_a_number(column: Column, text: str) -> Fault:
    return Fault(
        f"{shown(column.name)} is {shown(text)}, which is not a number. "
        "Correct it, or write ? for a missing value."
    )


class _RowDecoder:
    """Decodes one row at a time, and keeps only its numbers and the cells of text attributes."""

    def __init__(self, header: _Header) -> None:
        self.columns = header.columns
        self._text_positions = sorted(header.texts)
        self._line = ""
        self._decoders: dict[bool, Iterator[Any]] = {}
        self.clear()

    def clear(self) -> None:
        self.texts: dict[int, list[str | None]] = {at: [] for at in self._text_positions}
        self.dense, self.values, self.indices = array("d"), array("d"), array("q")
        self.ends = array("q", [0])
        self.is_sparse = array("b")

    def add(self, line: str) -> bool:
        """Decode and keep a row. Return False for a line that holds no values."""
        is_sparse, width = line.startswith("{"), len(self.columns)
        count = line.count(",") + 1
        plain = _PLAIN_SPARSE if is_sparse else _PLAIN_DENSE
        if count <= width and not self.texts and plain.fullmatch(line):
            self._line = line
        elif (cells := self._cells(line)) or is_sparse:
            count = len(cells)
            for at, column in self.texts.items():
                column.append(cells.get(at, ""))
                if at in cells:
                    cells[at] = None
            texts = {at: "?" if text is None else quote(text) for at, text in cells.items()}
            pairs = ",".join(f"{at} {text}" for at, text in texts.items())
            self._line = f"{{{pairs}}}" if is_sparse else ",".join(texts.values())
        else:
            return False
        try:
            row = next(self._decoder(is_sparse)) if count else {}
        except (arff.ArffException, ValueError):
            row = None
        if row is None or len(row) != count:
            raise self._diagnose(line)
        numbers = [np.nan if value is None else value for value in (row.values() if is_sparse else row)]
        if is_sparse:
            self.indices.extend(row)
            self.values.extend(numbers)
            self.ends.append(len(self.values))
        else:
            self.dense.extend(numbers)
        self.is_sparse.append(is_sparse)
        return True

    def fills(self, size: int) -> bool:
        """Tell whether the rows so far make a table."""
        if len(self.is_sparse) < size:
            return False
        return bool(self.dense) or len(self.is_sparse) >= _SPARSE_ROWS or len(self.values) >= _SPARSE_ENTRIES

    def matrix(self) -> Matrix:
        dense = np.frombuffer(self.dense).reshape(-1, len(self.columns))
        if not any(self.is_sparse):
            return dense
        parts = np.frombuffer(self.values), np.asarray(self.indices), np.asarray(self.ends)
        matrix = sparse.csr_array(parts, shape=(len(self.ends) - 1, len(self.columns)))
        if len(dense):
            file_order = np.argsort(np.argsort(self.is_sparse, kind="stable"))
            matrix = sparse.vstack([sparse.csr_array(dense), matrix], format="csr")[file_order]
        return matrix

    def _decoder(self, is_sparse: bool) -> Iterator[Any]:
        """Return liac-arff's decoder for this kind of row, which is fed `_line`. It reads only one kind."""
        if is_sparse not in self._decoders:
            kinds = (
                "numeric" if column.values is None else "{" + ",".join(map(quote, column.values)) + "}"
                for column in self.columns
            )
            attributes = (f"@attribute a{position} {kind}" for position, kind in enumerate(kinds))
            lines = chain(["@relation r"], attributes, ["@data"], iter(lambda: self._line, None))
            form = arff.LOD_GEN if is_sparse else arff.DENSE_GEN
            self._decoders[is_sparse] = arff.load(lines, encode_nominal=True, return_type=form)["data"]
        return self._decoders[is_sparse]

    def _cells(self, line: str) -> dict[int, str | None]:
        """Split a row into its values by attribute, with None for a missing one."""
        width = len(self.columns)
        words = split_words(line, 2 * width + 10)
        if len(words) > 3 and words[-3] == "{" and words[-1] == "}":
            del words[-3:]  # an instance weight
        if line.startswith("{"):
            cells = self._sparse_cells(words)
        elif words and len(words) != width:
            raise Fault(
                f"the row has {'more than ' + str(width) if len(words) > width else len(words)} values, but "
                f"there are {width} attributes. Complete a row that is cut off, write ? for a missing value "
                "and a point in decimals, and quote a value that has spaces."
            )
        else:
            cells = dict(enumerate(words))
        for at, word in cells.items():
            # liac-arff would read the code 1_2 as the number 12.
            if "_" in word and self.columns[at].values is None and at not in self.texts:
                raise _not_a_number(self.columns[at], word)
        return {at: None if word == "?" else unquote(word) for at, word in cells.items()}

    def _sparse_cells(self, words: list[str]) -> dict[int, str]:
        if words[-1] != "}" or len(words) % 2:
            raise Fault("a sparse row is pairs of index and value in braces, as in {0 1.5, 3 1}.")
        cells: dict[int, str] = {}
        for index, word in zip(words[1:-1:2], words[2:-1:2], strict=True):
            if not (index.isdecimal() and len(index) < 19 and int(index) < len(self.columns)):
                raise Fault(
                    f"the index {shown(index)} is not one of the attributes, "
                    f"which are numbered 0 to {len(self.columns) - 1}."
                )
            if int(index) in cells:
                raise Fault(f"the index {index} is given twice. Remove one.")
            cells[int(index)] = word
        return cells

    def _diagnose(self, line: str) -> Fault:
        """Say which value of a row liac-arff refused; its own messages do not."""
        for at, text in self._cells(line).items():
            column = self.columns[at]
            if text is None or at in self.texts or text in (column.values or ()):
                continue
            if column.values is not None:
                return Fault(
                    f"{shown(column.name)} is {shown(text)}, but its declared values are "
                    f"{listed(column.values)}. Correct the value, or declare it."
                )
            try:
                float(text)
            except ValueError:
                return _not_a_number(column, text)
        return Fault(f"{shown(line)} is not a row of values.")

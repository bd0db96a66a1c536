"""Turn a table's cells into features by a schema. Nothing is inferred here, so no row depends on another."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np
from scipy import sparse

from reliab_cli.datasets import cells, limits
from reliab_cli.datasets.cells import as_number, folded, is_missing
from reliab_cli.datasets.dataset import Column, MultiLabelData
from reliab_cli.datasets.files import listed, shown, typed
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.table import Gap, Table, VectorColumn, require_columns, stack
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.errors import InputError

DATE_PARTS: dict[str, Callable[[datetime], float]] = {
    "year": lambda date: date.year + (date.timetuple().tm_yday - 1) / 366,
    "whole year": lambda date: date.year,
    "month": lambda date: date.month,
    "day": lambda date: date.day,
    "weekday": lambda date: date.weekday(),
    "hour": lambda date: date.hour + date.minute / 60,
}
_UNSEEN = -1
_LINES_NAMED = 10


def check_encoded(columns: Sequence[Column], n_rows: int, path: Path, *, dense: bool) -> None:
    """Hold the features to the limits, and name the column that is the likely cause."""
    widths = [len(column.encoded_names) for column in columns]
    source = str(path)
    if max(widths, default=0) > 2:
        widest = columns[int(np.argmax(widths))].name
        source += f", with {max(widths):,} features from {shown(widest)} (--ignore leaves it out)"
    limits.check_shape(n_rows, sum(widths), source, dense=dense)


def encode(table: Table, columns: Sequence[Column], notes: dict[str, str] | None = None) -> Matrix:
    """Encode these columns of the table, which are found by name. The result is sparse if the table is.

    notes: given for other rows than the training rows; it gains a warning for a column with unseen cells.
    """
    table = table.take(require_columns([column.name for column in columns], table.names, table.path))
    dense = isinstance(table.check_finite().values, np.ndarray)
    check_encoded(columns, len(table), table.path, dense=dense)
    pieces, start = [], 0
    for position, (source, column) in enumerate(zip(table.columns, columns, strict=True)):
        is_plain = len(column.encoded_names) == 1 and not (source.size or column.size or column.date_parts)
        is_plain = is_plain and not cells.needs_unit(column.units)
        if not (is_plain and source.values == column.values and type(source) is Column):
            pieces += [table.values[:, start:position], _encode_column(table, position, column, notes)]
            start = position + 1
    return stack([*pieces, table.values[:, start:]], axis=1, dense=dense)


def parse_vector(cell: str) -> Floats | None:
    """Read a list of numbers as JSON, Python or NumPy writes it. None if the cell is something else."""
    if cell[:1] + cell[-1:] in ("[]", "()", "{}"):
        with suppress(ValueError):
            words = cell[1:-1].replace(",", " ").split()
            return np.array([math.nan if word in ("null", "None") else float(word) for word in words])
    return None


def _encode_column(table: Table, position: int, column: Column, notes: dict[str, str] | None) -> Matrix:
    source = table.columns[position]
    if isinstance(source, VectorColumn) and source.size == column.size:
        rows = np.fmax(table.numbers(position), -1).astype(int)
        block = source.vectors[rows]
        block[rows < 0] = np.nan
    elif column.values is not None:
        return _encode_category(table, position, column, notes)
    else:
        texts, codes = table.distinct(position)
        block = encode_texts(table, position, column, texts, is_new=notes is not None)[codes]
    if (rows := np.flatnonzero(np.isinf(block).any(axis=1))).size:
        raise InputError(f"{table.place(rows[0])}: {shown(column.name)} is infinite. Give a finite number.")
    return block


def encode_texts(
    table: Table, position: int, column: Column, texts: Sequence[str], *, is_new: bool = False
) -> Floats:
    """Encode each distinct cell of a number, a date or a vector. A last row stands for an empty cell."""
    block = np.full((len(texts) + 1, len(column.encoded_names)), np.nan)
    dates = _read_dates(table, position, column, texts) if column.date_parts else []
    is_number = table.columns[position].type == "number"
    row: object
    for index, cell in enumerate(texts):
        if is_missing(cell) or cell == "[]":
            continue
        if column.date_parts:
            row = (date := dates[index]) and [DATE_PARTS[part](date) for part in column.date_parts]
        elif column.size:
            row = (
                vector if (vector := parse_vector(cell)) is not None and len(vector) == column.size else None
            )
        else:
            text, unit = cells.split_unit(cell)
            row = number = as_number(text)
            if not is_number and cells.AMBIGUOUS.fullmatch(text):
                row = number = _settle(text, column, table.separator, is_new)
                if number is None:
                    problem = f"in which {text[-4]!r} may mark decimals or thousands. Save the numbers with "
                    option = "" if is_new else f", or give --number {typed(column.name)} if all are thousands"
                    raise table.fault(position, cell, f"{problem}decimal points and no grouping{option}.")
            if unit not in column.units and (unit or (number != 0 and cells.needs_unit(column.units))):
                row = None
            elif len(column.units) > 1 and number is not None:
                row = [number if unit == known else 0.0 for known in column.units]
        if row is not None:
            block[index] = row
        elif not column.lenient:
            what = f"vector of {column.size} numbers" if column.size else column.type
            what += f" in {listed(column.units)}" if column.units else ""
            problem = f"which is not a {what}. Correct it, or leave the cell empty if it is missing."
            raise table.fault(position, cell, problem)
    return block


def _read_dates(table: Table, position: int, column: Column, texts: Sequence[str]) -> list[datetime | None]:
    """Read each date in the training data's order of day and month, and refuse one that may have another."""
    is_open = column.day_first is None
    for match in (
        () if "whole year" in column.date_parts else filter(None, map(cells.DAY_AND_MONTH.match, texts))
    ):
        order = cells.shows_day_first(match.string)
        in_doubt = is_open and order is None and match[2] != "." and int(match[1]) != int(match[3])
        if in_doubt or not (is_open or column.lenient or order in (None, column.day_first)):
            cause = "does not show the order" if is_open else "has the other order"
            problem = f"but the training data {cause} of day and month. Write the dates as in 2024-12-31."
            raise table.fault(position, match.string, problem)
    return cells.parse_dates(texts, day_first=is_open or bool(column.day_first))


def _settle(cell: str, column: Column, separator: str | None, is_new: bool) -> float | None:
    """Read 1.250 or 1,250 as the training data wrote its numbers. None if that leaves it open."""
    mark = cell[-4]
    if column.decimal and mark != column.decimal and mark in column.grouping:
        return cells.parse_number(cell.replace(mark, ""))
    is_usual = is_new and mark == ("," if separator == ";" else ".")
    return cells.parse_number(cell) if mark == column.decimal or is_usual else None


def _encode_category(table: Table, position: int, column: Column, notes: dict[str, str] | None) -> Matrix:
    values = column.values or ()
    texts, rows = table.distinct(position)
    exact = {value: code for code, value in enumerate(values)}
    empty = exact.get("", np.nan)
    found: list[float | None] = [exact.get(text) for text in texts]
    if None in found:
        loose = _by_meaning(values)
        for index, text in enumerate(texts):
            if found[index] is None:
                code = exact.get(unicodedata.normalize("NFC", text), loose.get(_meaning(text), _UNSEEN))
                found[index] = empty if code == _UNSEEN and is_missing(text) else code
    codes = np.array([*found, empty], dtype=float)[rows]
    if notes is not None and (unseen := np.flatnonzero(codes == _UNSEEN)).size:
        problem = f"but the training data has only {listed(values)} there. An unseen value is none of them."
        notes.setdefault(column.name, str(table.fault(position, texts[rows[unseen[0]]], problem)))
    if len(values) <= 2:
        return np.where(codes == _UNSEEN, column.neutral_value, codes)[:, None]
    missing = np.isnan(codes)
    if isinstance(table.values, np.ndarray):
        block = codes[:, None] == np.arange(len(values))
        return np.where(missing[:, None], np.nan, block) if missing.any() else block
    known, absent = np.flatnonzero(codes >= 0), np.flatnonzero(missing)
    limits.CELLS.check(len(absent) * len(values), table.path)
    at = np.concatenate([known, np.repeat(absent, len(values))])
    features = np.concatenate([codes[known].astype(int), np.tile(np.arange(len(values)), len(absent))])
    ones = np.where(np.arange(len(at)) < len(known), 1.0, np.nan)
    return sparse.csr_array((ones, (at, features)), shape=(len(codes), len(values)))


def _meaning(text: str) -> float | str:
    """Make 2 and 2.0, Y, yes and TRUE, or Oak and oak equal."""
    number = as_number({"y": "yes", "n": "no"}.get(text.lower(), text)) if len(text) < 16 else None
    return folded(text) if number is None or math.isnan(number) else number


def _by_meaning(values: Sequence[str]) -> dict[float | str, int]:
    meanings = [_meaning(value) if value else 0.0 for value in values]  # an empty box means no
    counts = Counter(meanings)
    return {meaning: code for code, meaning in enumerate(meanings) if counts[meaning] == 1}


@dataclass(frozen=True)
class NewRows:
    """X encodes the training data's columns. texts: its columns of text. ids: if the rows have any."""

    X: Matrix
    texts: tuple[tuple[str, ...], ...] = ()
    ids: tuple[str, ...] | None = None


@dataclass
class RowEncoder:
    """Turns the blocks of one file into `NewRows` of at most `size` rows, and gathers its warnings.

    options: `text` and `id` name the training data's columns of those kinds.
    sparse_size: stands in for `size` where the rows are sparse, if it is larger.
    """

    columns: Sequence[Column]
    options: ReadOptions
    size: int
    sparse_size: int = 0
    _notes: dict[str, str] = field(default_factory=dict)
    _empty_lines: list[str] = field(default_factory=list)
    _n_empty: int = 0
    _blank: list[Gap] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.options = replace(self.options, schema=tuple(self.columns), category=(), number=(), date=())

    @property
    def notes_by_topic(self) -> dict[str, str]:
        """Return the warnings about cells, each under a key that later rows with the same fault share."""
        return self._notes

    @property
    def warnings(self) -> list[str]:
        """Those of the blocks so far: one of each kind, however long the file is."""
        if not self._empty_lines:
            return list(self._notes.values())
        more = self._n_empty - len(self._empty_lines)
        empty = (
            f"{', '.join(self._empty_lines)}{f' and {more} more' if more else ''}: an empty row gets no "
            "prediction, so the output has fewer rows than the input. Match them by --id, or remove it."
        )
        return [*self._notes.values(), empty]

    def from_tables(self, tables: Iterable[Table]) -> Iterator[NewRows]:
        for table in tables:
            self._notes |= {note: note for note in table.notes}
            self._note_gaps(table)
            table = self._with_vectors_as_trained(table)
            wanted = {*self.options.text, *(column.name for column in self.columns)}
            table.take([at for at, name in enumerate(table.names) if name in wanted]).check_names()
            texts = require_columns(self.options.text, table.names, table.path)
            ids = table.find(self.options.id)
            words = [table.cells(at) for at in (*texts, *([] if ids is None else [ids]))]
            for rows in self._slices(table.values):
                X, parts = encode(table.take_rows(rows), self.columns, self._notes), [w[rows] for w in words]
                yield NewRows(X, tuple(parts[: len(texts)]), None if ids is None else parts[-1])

    def from_matrix(self, X: Matrix, source: Path | str) -> Iterator[NewRows]:
        """Take rows that are encoded already, and have nothing else."""
        if self.options.text:
            raise InputError(
                f"{source} has no column of text, but the model needs {shown(self.options.text[0])}."
            )
        yield from self.blocks_of(X)

    def blocks_of(self, X: Matrix) -> Iterator[NewRows]:
        """Divide a matrix of all the model's features."""
        slices = self._slices(X)
        return (NewRows(X[rows]) for rows in slices) if len(slices) > 1 else iter([NewRows(X)])

    def block_size(self, X: Matrix) -> int:
        """Count the rows of a block, which may have more if they are sparse."""
        return self.size if isinstance(X, np.ndarray) else max(self.size, self.sparse_size)

    def _slices(self, X: Matrix) -> list[slice]:
        size = self.block_size(X)
        return [slice(start, start + size) for start in range(0, X.shape[0], size)]

    def from_benchmark(self, data: MultiLabelData) -> Iterator[NewRows]:
        """Take a benchmark, which is encoded already, so that its categories must be the model's."""
        present, source = [column.name for column in data.columns], Path(data.name)
        positions = require_columns([column.name for column in self.columns], present, source)
        for column, at in zip(self.columns, positions, strict=True):
            if (data.columns[at].values or ("0", "1")) != (column.values or ("0", "1")):
                raise InputError(f"{data.name}: {column.name!r} has other values than in the training data.")
        encoded = [name for column in self.columns for name in column.encoded_names]
        X = data.X[:, require_columns(encoded, data.feature_names, source)]
        return self.from_matrix(stack([X], axis=0, dense=not sparse.issparse(X)), source)

    def _with_vectors_as_trained(self, table: Table) -> Table:
        """Add a column for each entry of a vector v, if the model knows those as v_1, v_2 and so on."""
        names = {column.name for column in self.columns}
        for source in table.columns:
            if source.size and f"{source.name}_1" in names.difference(table.names):
                entries = encode(table, [Column(source.name, size=source.size)])
                columns = (*table.columns, *map(Column, source.encoded_names))
                table = replace(table, columns=columns, values=np.hstack([table.values, entries]))
        return table

    def _note_gaps(self, table: Table) -> None:
        """Record the empty rows. Blank lines count once a row follows, as those at the end shift nothing."""
        last = table.lines[-1] if table.lines is not None and len(table.lines) else 0
        gaps, self._blank = [*self._blank, *(table.gaps or ())], []
        for gap in gaps:
            if gap.blank and gap.line > last:
                self._blank.append(gap)
                continue
            for line in range(gap.line, gap.line + gap.length)[: _LINES_NAMED - len(self._empty_lines)]:
                path = "" if self._empty_lines else f"{table.path}, "
                self._empty_lines.append(f"{path}{table.unit} {line}")
            self._n_empty += gap.length

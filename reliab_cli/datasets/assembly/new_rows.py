"""Rows to predict, in the form of the training rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from scipy import sparse

from reliab_cli.datasets.assembly.roles import find_column
from reliab_cli.datasets.files import shown
from reliab_cli.datasets.model import Column, MultiLabelData
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.table import Gap, Table, align, encode, require_columns, stack
from reliab_cli.utils.arrays import Matrix
from reliab_cli.utils.errors import InputError

_LINES_NAMED = 10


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
    """

    columns: Sequence[Column]
    options: ReadOptions
    size: int
    _notes: dict[str, str] = field(default_factory=dict)
    _empty_lines: list[str] = field(default_factory=list)
    _n_empty: int = 0
    _blank: list[Gap] = field(default_factory=list)

    @property
    def wanted(self) -> list[Column]:
        """What a reader must find. Only the id may be absent."""
        named = [*self.options.text, *filter(None, [self.options.id])]
        return list({column.name: column for column in (*map(Column, named), *self.columns)}.values())

    @property
    def warnings(self) -> list[str]:
        """Of the blocks so far, and one of each kind however long the file is."""
        if not self._empty_lines:
            return list(self._notes.values())
        more = self._n_empty - len(self._empty_lines)
        empty = (
            f"{', '.join(self._empty_lines)}{f' and {more} more' * bool(more)}: an empty row gets no "
            "prediction, so the output has fewer rows than the input. Match them by --id, or remove it."
        )
        return [*self._notes.values(), empty]

    def from_tables(self, tables: Iterable[Table]) -> Iterator[NewRows]:
        for table in tables:
            self._notes |= {note: note for note in table.notes}
            self._note_gaps(table)
            for start in range(0, table.values.shape[0], self.size):
                yield self._encode(table.take_rows(slice(start, start + self.size)))

    def from_matrix(self, X: Matrix, source: Path | str) -> Iterator[NewRows]:
        """Rows that are encoded already, and have nothing else."""
        if self.options.text:
            raise InputError(
                f"{source} has no column of text, but the model needs {shown(self.options.text[0])}."
            )
        for start in range(0, X.shape[0], self.size):
            yield NewRows(X[start : start + self.size])

    def from_benchmark(self, data: MultiLabelData) -> Iterator[NewRows]:
        """A benchmark is already encoded, so its columns must also be of the training data's kind."""
        present, source = [column.name for column in data.columns], Path(data.name)
        for column, at in zip(self.columns, require_columns(self.columns, present, source), strict=True):
            if (data.columns[at].values or ("0", "1")) != (column.values or ("0", "1")):
                raise InputError(f"{data.name}: {column.name!r} has other values than in the training data.")
        encoded = [Column(name) for column in self.columns for name in column.encoded_names]
        X = data.X[:, require_columns(encoded, data.feature_names, source)]
        return self.from_matrix(stack([X], axis=0, dense=not sparse.issparse(X)), source)

    def _encode(self, table: Table) -> NewRows:
        positions = require_columns([Column(name) for name in self.options.text], table.names, table.path)
        ids = find_column(table, self.options.id)
        X = encode(align(table, self.columns, unseen=self._notes))
        return NewRows(X, tuple(map(table.cells, positions)), ids.cells if ids else None)

    def _note_gaps(self, table: Table) -> None:
        """Blank lines count only once a row follows them, as those at the end shift nothing."""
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

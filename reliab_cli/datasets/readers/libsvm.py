"""LIBSVM's multi-label text, and that of the Extreme Classification Repository, through scikit-learn.

A row is `2,5 1:0.3 7:1`: its labels, then index:value. The repository puts a line before the rows, with the
numbers of rows, features and labels; without the last, the labels are a file of their own in the same form.
"""

import io
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.dataset import Column, Dataset, MultiLabelData, MultiViewData
from reliab_cli.datasets.files import open_lines, set_name, shown
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.formats import find_format
from reliab_cli.datasets.table import Table, stack
from reliab_cli.datasets.views import classes_of, multiview_data
from reliab_cli.utils.arrays import Floats, Ints, Matrix
from reliab_cli.utils.errors import InputError

_HEADER = re.compile(r"(\d{1,18})\s+(\d{1,18})(?:\s+(\d{1,18}))?", re.ASCII)
_SPACED_COMMA = re.compile(r",\s+")
_EMPTY_ROW = "qid:0"  # scikit-learn writes a row without labels or features as a space, but skips that
_PREFIX = "index"  # with the file's own number, so that a model knows whether those start at 0 or 1


@dataclass(frozen=True)
class _ParsedFile:
    """X: its columns are the indices as written. width, n_labels: what the first line declares."""

    path: Path
    X: sparse.csr_array
    labels: list[tuple[float, ...]]
    lines: Ints
    width: int | None
    n_labels: int | None

    def place(self, row: int | np.integer) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def place_of_cell(self, cell: int | np.integer) -> str:
        return self.place(np.searchsorted(self.X.indptr, cell, side="right") - 1)

    def features(self, first: int, width: int) -> Matrix:
        """Return the columns of the `width` indices from `first` on."""
        X = self.X.copy()
        X.resize(X.shape[0], first + width)
        return stack([X[:, first:]], axis=0, dense=False)


class _Feed(io.RawIOBase):
    """The rows as scikit-learn reads them from a file, one at a time, so that a fault has its line."""

    def __init__(self, lines: Iterator[str], path: Path, *, sort: bool) -> None:
        self._lines, self._path, self._sort = lines, path, sort
        self.line, self.numbers = "", array("q")
        self.declared: tuple[int, int, int | None] | None = None

    def __iter__(self) -> Iterator[bytes]:
        blanks: list[int] = []
        for number, line in enumerate(self._lines, 1):
            self.line = line.partition("#")[0].strip()
            if not self.line and line.rstrip("\n") != " ":
                blanks += [number] if self.declared and not line.strip() else []
            elif not (self.numbers or self.declared) and (header := _HEADER.fullmatch(self.line)):
                self.declared = int(header[1]), int(header[2]), int(header[3]) if header[3] else None
                limits.check_shape(*self.declared[:2], self._path, dense=False)
                limits.check_shape(self.declared[0], self.declared[2] or 0, self._path, dense=False)
            else:
                self.numbers.append(number)
                yield self._plain(self.line or _EMPTY_ROW).encode()
        # Empty lines are rows only as far as the first line counts them.
        for number in blanks[: max(0, self.declared[0] - len(self.numbers))] if self.declared else ():
            self.numbers.append(number)
            yield _EMPTY_ROW.encode()

    def _plain(self, line: str) -> str:
        if "_" in line:  # Python would read 1_2 as 12
            raise ValueError(line)
        line = _SPACED_COMMA.sub(",", line) if ", " in line else line
        if not self._sort:
            return line
        words = line.split()
        start = sum(":" not in word or word.startswith("qid:") for word in words[:2])
        return " ".join([*words[:start], *sorted(words[start:], key=lambda word: int(word.split(":")[0]))])


def read_dataset(path: Path, options: ReadOptions) -> Dataset:
    if options.features or options.train_labels is not None or isinstance(options.labels, int | tuple):
        raise InputError(
            f"{path} is LIBSVM text, in which each row lists its labels and features. Leave out --labels, "
            "--train-labels and --features."
        )
    for other in (options.test, options.labels):
        if isinstance(other, Path) and find_format(other) is not find_format(path):
            raise InputError(f"{other} must be LIBSVM text, as {path} is.")
    parts = [_read_rows(part, options.encoding) for part in (path, options.test) if part is not None]
    first, width = _feature_range(parts)
    limits.check_shape(sum(len(part.labels) for part in parts), width, path, dense=False)
    X = stack([part.features(first, width) for part in parts], axis=0, dense=False)
    columns = tuple(Column(f"{_PREFIX}{index}") for index in range(first, first + width))
    if isinstance(options.labels, Path):
        parts = [_label_file(options.labels, options.encoding, parts)]
    if options.kind is MultiViewData:
        return multiview_data(set_name(path), [Table(path, columns, X)], ["view1"], _classes(parts))
    Y, names = _label_matrix(parts)
    return MultiLabelData(
        name=set_name(path),
        X=X,
        Y=Y,
        feature_names=tuple(column.name for column in columns),
        label_names=names,
        n_train=len(parts[0].labels) if len(parts) > 1 else None,
        columns=columns,
    )


def read_features(path: Path, options: ReadOptions, columns: Sequence[Column]) -> Matrix:
    """Count indices as the training file did, and ignore those that it did not reach."""
    rows = _read_rows(path, options.encoding)
    first, width = {f"{_PREFIX}0": 0, f"{_PREFIX}1": 1}.get(columns[0].name), rows.width
    has_zero, n_indices = bool((rows.X.indices == 0).any()), rows.X.shape[1]
    if width not in (None, len(columns)) or (first is None and n_indices - (not has_zero) > len(columns)):
        raise InputError(
            f"{path} has {width or n_indices - (not has_zero)} features, but the training data has "
            f"{len(columns)}."
        )
    if first is None:
        first = 0 if has_zero or (width and n_indices <= width) else 1
        if first and n_indices <= len(columns) and rows.X.nnz:
            raise InputError(
                f"{path} does not show whether its indices start at 0 or 1, and the training data had none. "
                f"Add the first or the last feature to a row, as in 0:0 or {len(columns)}:0."
            )
    if first and has_zero:
        raise InputError(f"{path} counts its features from 0, but the training data counts from 1.")
    return rows.features(first, len(columns))


def _read_rows(path: Path, encoding: str | None, *, sort: bool = False) -> _ParsedFile:
    from sklearn.datasets import load_svmlight_file

    with open_lines(path, encoding) as (lines, _):
        feed = _Feed(lines, path, sort=sort)
        try:
            X, labels = load_svmlight_file(feed, multilabel=True, zero_based=True)
        except (InputError, UnicodeError):
            raise
        except OverflowError as error:
            limits.COLUMNS.check(np.iinfo(np.int32).max, f"{path}, line {feed.numbers[-1]}")
            raise InputError(f"{path}, line {feed.numbers[-1]}: an index is too large.") from error
        except ValueError as error:
            if not sort:  # scikit-learn also refuses indices that are out of order
                return _read_rows(path, encoding, sort=True)
            raise InputError(
                f"{path}, line {feed.numbers[-1]}: {shown(feed.line)} is not a LIBSVM row. Write the labels "
                "with commas between, and then index:value, each index once, as in `2,5 1:0.3 7:1`."
            ) from error
    n, width, n_labels = feed.declared or (len(labels), None, None)
    if n != len(labels):
        raise InputError(f"{path} has {len(labels)} rows, but its first line says {n}. It may be cut off.")
    if not n:
        raise InputError(f"{path} has no rows. The file may be cut off.")
    limits.COLUMNS.check(X.shape[1] - 1, path)
    order = np.argsort(feed.numbers)
    X, labels = sparse.csr_array(X)[order], [labels[row] for row in order]
    rows = _ParsedFile(path, X, labels, np.sort(feed.numbers), width, n_labels)
    if np.isinf(X.data).any():
        raise InputError(f"{rows.place_of_cell(np.isinf(X.data).argmax())}: a value is infinite. Correct it.")
    return rows


def _feature_range(parts: list[_ParsedFile]) -> tuple[int, int]:
    """Find the first index, and how many there are."""
    used = [part.X.indices for part in parts if part.X.nnz]
    low, high = min((int(at.min()) for at in used), default=1), max((int(at.max()) for at in used), default=0)
    declared = _declared({part.width for part in parts}, parts, "features")
    if declared is None:
        return min(low, 1), high + 1 - min(low, 1)
    first = int(low > 0 and high == declared)
    for part in parts:
        if (beyond := part.X.indices >= first + declared).any():
            raise InputError(
                f"{part.place_of_cell(beyond.argmax())}: the index {part.X.indices[beyond.argmax()]} is past "
                f"the {declared} that the first line declares."
            )
    return first, declared


def _declared(counts: set[int | None], parts: list[_ParsedFile], what: str) -> int | None:
    if len(counts := counts - {None}) > 1:
        raise InputError(f"{parts[1].path}: the train and test parts declare different numbers of {what}.")
    return next(iter(counts), None)


def _label_file(path: Path, encoding: str | None, parts: list[_ParsedFile]) -> _ParsedFile:
    rows = _read_rows(path, encoding)
    if len(parts) > 1 or len(rows.labels) != len(parts[0].labels):
        raise InputError(
            f"{path} must have a row for each of {parts[0].path}, and there can be no test part."
        )
    rows.X.eliminate_zeros()
    marked = np.split(rows.X.indices, rows.X.indptr[1:-1])
    labels = [(*listed, *row.tolist()) for listed, row in zip(rows.labels, marked, strict=True)]
    return replace(rows, labels=labels, n_labels=rows.width)


def _label_matrix(parts: list[_ParsedFile]) -> tuple[sparse.csr_array, tuple[str, ...]]:
    """Build Y for the labels that the first line counts or, without one, for those that occur."""
    path, sets = parts[0].path, [labels for part in parts for labels in part.labels]
    ids: Floats = np.array([label for labels in sets for label in labels], dtype=float)
    rows = np.repeat(np.arange(len(sets)), [len(labels) for labels in sets])
    if not len(ids):
        raise InputError(f"{path} has no labels. If they are in a file of their own, give it as --labels.")
    known = np.unique(ids[np.isfinite(ids) & (ids == ids.round())])
    count = _declared({part.n_labels for part in parts}, parts, "labels")
    if count is not None:
        known = np.arange(count) + float(ids.min() > 0 and ids.max() == count)
    if (wrong := ~np.isin(ids, known)).any():
        row = rows[wrong.argmax()]
        n_first = len(parts[0].labels)
        place = parts[0].place(row) if row < n_first else parts[1].place(row - n_first)
        expected = "a whole number" if count is None else f"one of the {count} that the first line declares"
        raise InputError(f"{place}: the label {ids[wrong.argmax()]:.15g} is not {expected}.")
    limits.check_shape(len(sets), len(known), path, dense=False)
    marks = np.ones(len(ids), dtype=bool)
    Y = sparse.csr_array((marks, (rows, np.searchsorted(known, ids))), (len(sets), len(known)))
    return Y, tuple(f"{label:.15g}" for label in known)


def _classes(parts: list[_ParsedFile]) -> tuple[Ints, tuple[str, ...]] | None:
    part = parts[0]
    if len(parts) > 1:
        raise InputError(f"{parts[1].path}: multi-view data has no test part.")
    if any(len(labels) != 1 for labels in part.labels):
        return None  # a multi-label file as one view: its labels are not classes
    return classes_of(Table(part.path, (Column("class"),), np.array(part.labels), part.lines))

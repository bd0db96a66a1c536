"""The quick way through CSV: pandas parses the lines that have nothing irregular about them."""

import csv
import io
from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from reliab_cli.datasets.cells import MISSING, Notation
from reliab_cli.datasets.files import count_bytes
from reliab_cli.datasets.readers.sheets.grid import Grid, Words
from reliab_cli.datasets.readers.sheets.rows import Heading
from reliab_cli.utils.arrays import Bools, Floats

_MISSING = sorted({*MISSING, *map(str.upper, MISSING), "NaN"})
_JUDGED_ROWS = 25  # a column that is text further down costs another attempt
_SWAPPED = str.maketrans(",.", ".,")
# Before 3.1, pandas' usual parser may be wrong in the last digit.
_EXACT = {"float_precision": "round_trip"} if np.lib.NumpyVersion(pd.__version__) < "3.1.0" else {}


class PlainParser:
    """Takes for numeric the columns that are so in the heading's sample.

    written: columns of text whose cells say nothing of the notation. textual: other columns of text.
    surprises: columns that were taken for numeric, but turned out not to be.
    """

    def __init__(
        self, heading: Heading, notation: Notation, written: Collection[int], textual: Collection[int]
    ) -> None:
        self.heading, self.notation, self.written = heading, notation, written
        self.surprises: set[int] = set()
        columns = enumerate(zip(*heading.sample[:_JUDGED_ROWS], strict=True))
        sample = {position: cells for position, cells in columns if position not in written}
        plain = {position for position, cells in sample.items() if _are_plain(cells)}
        for position, cells in sample.items():
            if position not in plain or "." not in notation.decimal:
                notation.observe(cells)
        self.mark = notation.mark
        if self.mark == ",":
            swapped = {position: "\n".join(cells).translate(_SWAPPED) for position, cells in sample.items()}
            plain = {position for position, cells in swapped.items() if _are_plain(cells.split("\n"))}
        self.numeric = sorted(plain.difference(textual)) if self.mark not in (None, heading.separator) else []
        self.other = sorted(set(range(len(heading.first))).difference(self.numeric))

    def grid(self, blocks: Iterable[bytes], line: int, most_rows: int, *, whole: bool) -> Grid | None:
        """The rows in these blocks of UTF-8 lines, which start at `line`.

        None if they need the careful reader, which reads them or says what is wrong.
        """
        if not self.numeric:
            return None
        heading, n_rows = self.heading, 0
        matrix, lines = np.empty((most_rows, len(heading.first))), []
        empty: list[tuple[int, bool]] = []
        numberings: dict[int, dict[str, int]] = {position: {} for position in self.other}
        for block in blocks:
            if (parsed := self._parse(block)) is None or n_rows + len(parsed[0]) > most_rows:
                return None
            frame, is_filled, is_blank = parsed
            for position, numbering in numberings.items():
                frame[position] = _numbered(frame[position], numbering)
            matrix[n_rows : n_rows + len(frame)] = frame.to_numpy(np.float64)
            lines.append(line + np.flatnonzero(is_filled))
            empty += zip((line + np.flatnonzero(~is_filled)).tolist(), is_blank, strict=True)
            n_rows, line = n_rows + len(frame), line + len(is_filled)
        matrix = matrix[:n_rows]
        columns: list[Floats | Words] = list(matrix.T)
        for position, numbering in numberings.items():
            columns[position] = Words(list(numbering), matrix[:, position].astype(np.int32))
            if position not in self.written:
                self.notation.observe(numbering)
        if self.notation.mark != self.mark:  # so a 1.250 that pandas has read may be in doubt
            return None

        for line, blank in empty:
            heading.note_gap(line, blank=blank)
        used = heading.used_by(heading.sample)
        if whole:
            used |= {position for position in heading.unnamed if _holds_anything(columns[position])}
        names = heading.columns(used)
        return Grid(
            heading.path,
            list(names.values()),
            [columns[position] for position in names],
            np.concatenate(lines),
            self.notation,
            heading.has_header,
            heading.take_gaps(),
            matrix=matrix[:, : len(names)] if max(names) < len(names) else None,
        )

    def _parse(self, block: bytes) -> tuple[pd.DataFrame, Bools, list[bool]] | None:
        """The rows that hold anything, which lines those are, and whether each of the others is blank."""
        separator = self.heading.separator
        assert separator is not None
        frame = self._frame(block)
        if frame is not None:
            return frame, np.ones(len(frame), dtype=bool), []
        lines = block.decode().removesuffix("\n").split("\n")
        is_filled = [bool(line.strip(separator + " \t")) for line in lines]
        kept = [line.strip() if separator == " " else line for line in compress(lines, is_filled)]
        if kept == lines or (frame := self._frame("\n".join(kept).encode())) is None:
            return None
        empty = (line for line, filled in zip(lines, is_filled, strict=True) if not filled)
        return frame, np.array(is_filled), [separator == " " or separator not in line for line in empty]

    def _frame(self, content: bytes) -> pd.DataFrame | None:
        """None unless each line is a complete row."""
        try:
            frame = pd.read_csv(io.BytesIO(content), skipinitialspace=b" " in content, **self._settings())
        except (ValueError, OverflowError, IndexError):
            return None
        n_lines = count_bytes(content, "\n") + (not content.endswith(b"\n"))
        if frame.shape != (n_lines, len(self.heading.first)):
            return None
        is_numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
        if surprises := {position for position in self.numeric if not is_numeric[position]}:
            self.surprises |= surprises
            return None
        # pandas completes a short row in silence.
        last = frame[position := self.heading.needed - 1]
        doubtful = np.flatnonzero(last.isna() if is_numeric[position] else _are_empty(last))
        lines = content.split(b"\n") if doubtful.size else []
        return frame if all(self._is_complete(lines[row].decode()) for row in doubtful.tolist()) else None

    def _settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "sep": self.heading.separator,
            "decimal": self.mark,
            "header": None,
            "skip_blank_lines": False,
            "low_memory": False,
            "keep_default_na": False,
            "na_values": _MISSING,
        }
        if self.other:
            settings["dtype"] = dict.fromkeys(self.other, object)
        if self.written or self.heading.unnamed:  # where an NA is more than an empty cell
            settings["na_values"] = dict.fromkeys(self.numeric, _MISSING)
        return settings | _EXACT

    def _is_complete(self, line: str) -> bool:
        separator = self.heading.separator
        assert separator is not None
        if '"' not in line and separator != " ":
            return line.count(separator) + 1 >= self.heading.needed and bool(
                line.replace(separator, "").strip()
            )
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        return len(cells) >= self.heading.needed and any(map(str.strip, cells))


def _numbered(cells: pd.Series, numbering: dict[str, int]) -> Floats:
    """Each cell's number in `numbering`, which gains the new ones."""
    codes, distinct = pd.factorize(cells.to_numpy())
    stripped = [*map(str.strip, distinct), *[""] * bool(codes.min() < 0)]  # -1 is a cell left out
    return np.array([numbering.setdefault(cell, len(numbering)) for cell in stripped], dtype=float)[codes]


def _are_empty(cells: pd.Series) -> Bools:
    return np.array([not (isinstance(cell, str) and cell.strip()) for cell in cells.to_numpy()])


def _are_plain(cells: Sequence[str]) -> bool:
    """Whether each is missing, or a number with at most a decimal point."""
    try:
        sum(map(float, set(cells).difference(_MISSING)))
    except ValueError:
        return False
    return "_" not in "".join(cells)  # float() would read the code 1_2 as 12


def _holds_anything(column: Floats | Words) -> bool:
    return any(column.distinct) if isinstance(column, Words) else not np.isnan(column).all()

"""The quick way through CSV: pandas parses the lines that have nothing irregular about them."""

import csv
import io
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reliab_cli.arrays import Floats, Ints
from reliab_cli.datasets.cells import MISSING, Notation
from reliab_cli.datasets.readers.sheets.grid import Grid, Words
from reliab_cli.datasets.readers.sheets.rows import Heading

_MISSING = sorted({*MISSING, *map(str.upper, MISSING), "NaN"})
# Before 3.1, pandas' usual parser may be wrong in the last digit.
_EXACT = {"float_precision": "round_trip"} if np.lib.NumpyVersion(pd.__version__) < "3.1.0" else {}


@dataclass(frozen=True)
class Parsed:
    """A block of rows: its numeric columns and its other ones, and the lines that it left out as empty."""

    numbers: Floats
    texts: NDArray[np.object_]
    lines: Ints
    empty: list[tuple[int, bool]]


class PlainParser:
    """Takes for numeric the columns that are so in the heading's sample, but for those in `written`."""

    def __init__(self, heading: Heading, notation: Notation, written: Collection[int]) -> None:
        self.heading, self.notation = heading, notation
        columns = enumerate(zip(*heading.sample, strict=True))
        sample = {position: set(cells) for position, cells in columns if position not in written}
        for cells in sample.values():
            notation.observe(cells)
        self.mark = notation.mark
        self.numeric = [position for position, cells in sample.items() if self._are_plain(cells)]
        self.other = sorted(set(range(len(heading.first))).difference(self.numeric))

    def _are_plain(self, cells: set[str]) -> bool:
        if self.mark is None or (self.mark == "," and any("." in cell for cell in cells)):
            return False
        try:
            for cell in cells.difference(_MISSING):
                float(cell.replace(self.mark, "."))
        except ValueError:
            return False
        return not any("_" in cell for cell in cells)

    def parse(self, lines: Sequence[str], first_line: int) -> Parsed | None:
        """None if these lines need the careful reader, which reads them or says what is wrong."""
        separator = self.heading.separator
        if not self.numeric or separator is None or separator == self.mark:
            return None
        nothing = separator + " \t\n"
        is_filled = np.array([line[0] not in nothing or bool(line.strip(nothing)) for line in lines])
        empty = [(first_line + at, separator not in lines[at]) for at in np.flatnonzero(~is_filled).tolist()]
        if empty:
            lines = [line for line, kept in zip(lines, is_filled, strict=True) if kept]
        try:
            frame = pd.read_csv(io.BytesIO("".join(lines).encode()), **self._settings())
        except (ValueError, OverflowError, IndexError):
            return None
        if frame.shape != (len(lines), len(self.heading.first)):
            return None
        numbers = frame[self.numeric] if self.other else frame
        if any(dtype.kind not in "iuf" for dtype in numbers.dtypes):
            return None
        # pandas completes a short row in silence.
        last = frame[self.heading.needed - 1]
        doubtful = np.flatnonzero(last.isna() if last.dtype.kind in "iuf" else last.fillna("").eq(""))
        if not all(self._is_complete(lines[row]) for row in doubtful.tolist()):
            return None
        texts = frame[self.other].fillna("").to_numpy(dtype=object)
        return Parsed(numbers.to_numpy(np.float64), texts, first_line + np.flatnonzero(is_filled), empty)

    def _settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "sep": self.heading.separator,
            "decimal": self.mark,
            "header": None,
            "skipinitialspace": True,
            "skip_blank_lines": False,
            "low_memory": False,
            "keep_default_na": False,
            "na_values": _MISSING,
        }
        if self.other:
            settings["dtype"] = dict.fromkeys(self.other, object)
            settings["na_values"] = dict.fromkeys(self.numeric, _MISSING)
        return settings | _EXACT

    def _is_complete(self, line: str) -> bool:
        separator = self.heading.separator
        assert separator is not None
        if '"' not in line and separator != " ":
            return line.count(separator) + 1 >= self.heading.needed
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        return len(cells) >= self.heading.needed and any(map(str.strip, cells))

    def grid(self, blocks: Iterable[Parsed | None], most_rows: int, *, whole: bool) -> Grid | None:
        """The blocks one below the other; None if one of them is None."""
        numbers, texts, lines = np.empty((most_rows, len(self.numeric)), order="F"), [], []
        empty, n_rows = [], 0
        for block in blocks:
            if block is None or n_rows + len(block.lines) > most_rows:
                return None
            numbers[n_rows : n_rows + len(block.lines)] = block.numbers
            n_rows += len(block.lines)
            texts.append(block.texts)
            lines.append(block.lines)
            empty += block.empty
        columns: dict[int, Floats | Words] = dict(zip(self.numeric, numbers[:n_rows].T, strict=True))
        columns |= zip(self.other, map(Words.of, np.concatenate(texts).T), strict=True)

        heading = self.heading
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
        )


def _holds_anything(column: Floats | Words) -> bool:
    return any(column.distinct) if isinstance(column, Words) else not np.isnan(column).all()

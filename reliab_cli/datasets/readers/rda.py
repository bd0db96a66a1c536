"""R's .rda and .rds files with an `mldr` object or a data frame. Nothing in them is evaluated."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, CharFlags, RObjectType
from rdata.parser._xdr import ParserXDR
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.dataset import Column
from reliab_cli.datasets.files import OBJECT_BYTES, UNPACKERS, check_unpacked, listed, reading, shown
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.table import Table, text_column
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.errors import InputError

_PACKINGS = {b"\x1f\x8b": ".gz", b"BZ": ".bz2", b"\xfd7": ".xz"}  # R's own, which the name does not show
_MLDR_STATISTICS = {".labelcount", ".SCUMBLE"}
_LONG_VECTOR = 100


def read_table(path: Path, options: ReadOptions) -> Table:
    return _read(path, huge=False)


def read_huge(path: Path) -> Table:
    """Read a checked benchmark of mostly zeros, such as rcv1's 2.3 GB, as sparse and past the limits."""
    return _read(path, huge=True)


class _BoundedParser(ParserXDR):
    """Reads from the stream itself, and checks each declared length before it makes room."""

    def __init__(self, file: BinaryIO, path: Path, *, huge: bool) -> None:
        super().__init__(memoryview(b""), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
        self.file: Any = file
        self._path, self._huge = path, huge
        self._size = 0

    def _make_room(self, length: int, item_bytes: int) -> None:
        if length < 0:
            raise ValueError("a vector is longer than can be read")
        if length > 1 and not self._huge:
            limits.check_unoriented((length,), self._path, dense=True)
            self._size += length * item_bytes
            limits.BYTES.check(self._size, self._path)

    def _parse_array_values(self, dtype: Any, length: int) -> Any:
        self._make_room(length, np.dtype(dtype).itemsize)
        if len(values := super()._parse_array_values(dtype, length)) < length:
            raise EOFError("it ends within a vector")
        return values

    def _parse_vector_value(self, *references: Any) -> list[Any]:
        self._make_room(length := self.parse_int(), OBJECT_BYTES)
        return [self.parse_R_object(*references) for _ in range(length)]

    def parse_double_array(self) -> Any:
        values = super().parse_double_array()
        return sparse.coo_array(values) if self._huge and len(values) > _LONG_VECTOR else values

    def expand_altrep_to_object(self, info: Any, state: Any) -> Any:
        if _name(info.value[0]).startswith("compact_"):  # 1:n is stored as its length, start and step
            self._make_room(int(state.value[0]), 8)
        return super().expand_altrep_to_object(info, state)


def _read(path: Path, *, huge: bool) -> Table:
    with reading(path):
        with path.open("rb") as raw:
            packing = _PACKINGS.get(raw.read(2), "")
        with UNPACKERS.get(packing, open)(path, "rb") as file, warnings.catch_warnings(action="ignore"):
            if not huge:
                check_unpacked(file, path)
            try:
                return _table(_objects(file, path, huge=huge), path, huge=huge)
            except (InputError, MemoryError):
                raise
            except Exception as error:  # rdata answers a damaged file with errors of many kinds
                raise InputError(
                    f"{path} is not an R data file, or is damaged or cut off ({error}). Save or get it again."
                ) from error


def _objects(file: BinaryIO, path: Path, *, huge: bool) -> dict[str, Any]:
    mark = file.read(2)
    is_workspace = mark == b"RD"
    if (file.read(5)[3:] if is_workspace else mark) != b"X\n":
        raise InputError(
            f"{path} is not in R's binary form. Write it with save() or saveRDS(), ascii = FALSE."
        )
    top = _BoundedParser(file, path, huge=huge).parse_all().object
    return _pairs(top) if is_workspace else {path.stem: top}


def _table(objects: dict[str, Any], path: Path, *, huge: bool) -> Table:
    lists = {name: members for name, value in objects.items() if (members := _members(value))}
    found = {name: members for name, members in lists.items() if _members(members.get("dataset"))}
    found = found or {name: members for name, members in lists.items() if _is_frame(objects[name])}
    if len(found) != 1:
        raise InputError(
            f"{path} must hold one mldr object or one data frame, but it holds "
            f"{listed(list(found or objects))}. Save the data set in a file of its own."
        )
    (members,) = found.values()
    frame = _members(members.get("dataset")) or members
    names, label_names = list(frame), []
    if frame is not members and (index := _members(members.get("labels")).get("index")) is not None:
        positions = _cells(index).astype(int)
        if not 0 < positions.min() <= positions.max() <= len(names):
            raise ValueError("labels$index names a column that is not there")
        label_names = [names[position - 1] for position in np.unique(positions)]
    left_out = _MLDR_STATISTICS.union(label_names)
    names = [name for name in names if name not in left_out] + label_names
    limits.check_shape(n_rows := np.shape(frame[names[0]].value)[0], len(names), path, dense=not huge)
    columns, vectors = zip(*(_column(name, frame[name], n_rows, path) for name in names), strict=True)
    values = _sparse_matrix(vectors) if huge else np.column_stack(vectors)
    return Table(path, columns, values, label_count=-len(label_names) or None)


def _column(name: str, vector: Any, n_rows: int, path: Path) -> tuple[Column, Any]:
    kinds = RObjectType.REAL, RObjectType.INT, RObjectType.LGL, RObjectType.STR
    if vector.info.type not in kinds or np.shape(vector.value) != (n_rows,):
        raise InputError(
            f"{path}: the column {shown(name)} is not one number, factor or text a row. Remove it."
        )
    if vector.info.type is RObjectType.STR:
        return text_column(name, _strings(vector))
    if (levels := _pairs(vector.attributes).get("levels")) is None:
        return Column(name), vector.value if sparse.issparse(vector.value) else _cells(vector)
    codes, values = _cells(vector) - 1, tuple(_strings(levels))
    if ((codes < 0) | (codes >= len(values))).any():
        raise ValueError(f"the factor {name} has a code without a level")
    if set(values) <= {"0", "1"}:  # R drops the level that does not occur, and either may come first
        meanings = np.array([*map(float, values), np.nan])
        return Column(name, ("0", "1")), meanings[np.nan_to_num(codes, nan=-1).astype(int)]
    return Column(name, values), codes


def _cells(vector: Any) -> Floats:
    values = vector.value.toarray() if sparse.issparse(vector.value) else vector.value
    return np.ma.filled(values.astype(np.float64), np.nan)


def _sparse_matrix(columns: Sequence[Any]) -> Matrix:
    vectors = [column if sparse.issparse(column) else sparse.coo_array(column) for column in columns]
    parts = (
        np.concatenate([vector.data for vector in vectors], dtype=np.float64),
        np.concatenate([vector.coords[0] for vector in vectors]),
        np.cumsum([0, *(vector.nnz for vector in vectors)]),
    )
    return sparse.csc_array(parts, shape=(vectors[0].shape[0], len(vectors))).tocsr()


def _is_frame(r_object: Any) -> bool:
    return "row.names" in _pairs(r_object.attributes)


def _members(r_list: Any | None) -> dict[str, Any]:
    """Return the members of a list with names, or none. A repeated name gets .1, .2, as in R."""
    if r_list is None or r_list.info.type is not RObjectType.VEC or "names" not in _pairs(r_list.attributes):
        return {}
    members: dict[str, Any] = {}
    repeats: dict[str, int] = {}
    for name, member in zip(_strings(_pairs(r_list.attributes)["names"]), r_list.value, strict=True):
        unique = name
        while unique in members:
            repeats[name] = repeats.get(name, 0) + 1
            unique = f"{name}.{repeats[name]}"
        members[unique] = member
    return members


def _pairs(pair: Any | None) -> dict[str, Any]:
    found = {}
    while pair is not None and pair.value is not None:
        found[_name(pair.tag)], pair = pair.value
    return found


def _name(symbol: Any) -> str:
    return _text((symbol.referenced_object or symbol).value)


def _strings(r_vector: Any) -> list[str]:
    return [_text(member) for member in r_vector.value]


def _text(r_string: Any) -> str:
    """Decode a string. NA becomes empty."""
    return (r_string.value or b"").decode(
        "latin-1" if r_string.info.gp & CharFlags.LATIN1 else "utf-8", "replace"
    )

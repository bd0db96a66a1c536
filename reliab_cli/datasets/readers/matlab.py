"""The variables of a MATLAB file of any version, with MATLAB's own axes, within the size limits."""

import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.files import BLOCK, OBJECT_BYTES, open_seekable, reading
from reliab_cli.datasets.variables.values import Texts, Unreadable, Value, cell, numbers
from reliab_cli.utils.errors import InputError

_OBJECT = Unreadable(
    "a MATLAB object, such as a table or a categorical. Save a matrix (table2array) or a cellstr instead"
)
_DEEPEST = 8  # cells and structs within each other

# From the MAT-File Format: the types of elements, and the classes of matrices.
_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_CONTAINERS, _SPARSE, _OPAQUE = {1, 2, 3}, 5, 17
_MATRIX_HEAD_BYTES = 160  # the tag, the flags and up to 32 dimensions


def read_contents(path: Path) -> dict[str, Value]:
    from scipy.io import matlab

    with reading(path), open_seekable(path) as file:
        try:
            version, _ = matlab.matfile_version(file)
            return _read_hdf5(file, path) if version == 2 else _read_classic(file, path, version)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # both libraries answer a damaged file with errors of many kinds
            raise InputError(
                f"{path} is not a MATLAB file, or is damaged or cut off ({error}). Save or get it again."
            ) from error


def _read_classic(file: BinaryIO, path: Path, version: int) -> dict[str, Value]:
    from scipy.io import loadmat, matlab

    def convert(value: Any) -> Value:
        if sparse.issparse(value):
            limits.check_unoriented(value.shape, path, dense=False)
            if value.format == "csc":
                value.check_format()
            return numbers(value)
        if not isinstance(value, np.ndarray) or isinstance(value, matlab.MatlabOpaque):
            return _OBJECT
        if value.dtype.names:
            records = value.ravel(order="F")
            return cell([{name: convert(record[name]) for name in value.dtype.names} for record in records])
        if value.dtype == object:
            return cell([convert(member) for member in value.ravel(order="F")])
        if value.dtype.kind == "U":
            return Texts(tuple(text.strip() for text in value.ravel().tolist()) or ("",))
        return numbers(value)

    if version == 1:
        _check_declared_sizes(file, path)
    with warnings.catch_warnings(action="ignore"):
        stored = loadmat(file, spmatrix=False)
    return {name: convert(value) for name, value in stored.items() if not name.startswith("__")}


def _check_declared_sizes(file: BinaryIO, path: Path) -> None:
    """Hold the declared sizes to the limits. SciPy would unpack any amount, and allocate any shape."""
    file.seek(0)
    order = "<" if file.read(_HEADER_BYTES).endswith(b"IM") else ">"
    size = 0
    while len(tag := file.read(8)) == 8:
        kind, length = struct.unpack(f"{order}II", tag)
        blocks = _blocks(file, length)
        blocks = map(zlib.decompressobj().decompress, blocks) if kind == _COMPRESSED else chain([tag], blocks)
        pending, at = b"", 0
        for block in chain(blocks, [None]):
            size += len(block or b"")
            limits.BYTES.check(size, path)
            pending += bytes(_MATRIX_HEAD_BYTES) if block is None else block
            while at + _MATRIX_HEAD_BYTES <= len(pending):
                at, n_members = _pass_element(pending, at, order, path)
                size += n_members * OBJECT_BYTES
                limits.BYTES.check(size, path)
            pending, at = pending[at:], max(0, at - len(pending))


def _blocks(file: BinaryIO, length: int) -> Iterator[bytes]:
    while block := file.read(min(BLOCK >> 6, length)):
        length -= len(block)
        yield block


def _pass_element(data: bytes, at: int, order: str, path: Path) -> tuple[int, int]:
    """Find where the next element starts, also inside a matrix, and count this one's members."""

    def bounds(at: int) -> tuple[int, int]:
        kind, length = struct.unpack_from(f"{order}II", data, at)
        return (at + 4, kind >> 16) if kind >> 16 else (at + 8, length)  # a short one shares its tag's bytes

    kind, length = struct.unpack_from(f"{order}II", data, at)
    if kind != _MATRIX or not length:
        start, length = bounds(at)
        return at + (start - at + length + 7) // 8 * 8, 0
    matrix_class = struct.unpack_from(f"{order}I", data, at + 16)[0] & 0xFF
    shape: tuple[int, ...] = ()
    if matrix_class != _OPAQUE:
        start, length = bounds(at + 24)
        shape = struct.unpack_from(f"{order}{length // 4}I", data, start)
        limits.check_unoriented(shape, path, dense=matrix_class != _SPARSE)
    return at + 24, math.prod(shape) if matrix_class in _CONTAINERS else 0


def _read_hdf5(file: BinaryIO, path: Path) -> dict[str, Value]:
    """Read version 7.3, which reverses the axes, and keeps cells as references and structs as groups."""
    import h5py

    size = 0

    def load(node: Any) -> Any:
        nonlocal size
        if node.external or node.is_virtual:
            raise InputError(f"{path} keeps its values in other files. Save it as one file.")
        size += node.size * (OBJECT_BYTES if node.dtype.hasobject else node.dtype.itemsize)
        limits.BYTES.check(size, path)
        return np.asarray(node[()])

    def members(group: Any) -> dict[str, Any]:
        names = [name for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink)]
        return {name: group[name] for name in names if not name.startswith("#")}

    def convert(node: Any, depth: int) -> Value:
        nonlocal size
        size += OBJECT_BYTES
        is_text = node.attrs.get("MATLAB_class") in (b"char", "char")
        if "MATLAB_object_decode" in node.attrs or depth > _DEEPEST:
            return _OBJECT
        if "MATLAB_empty" in node.attrs:
            return Texts(("",)) if is_text else np.empty((0, 0))
        if isinstance(node, h5py.Group):
            parts = members(node)
            if "MATLAB_sparse" in node.attrs:
                return convert_sparse(int(node.attrs["MATLAB_sparse"]), parts)
            return {name: convert(member, depth + 1) for name, member in parts.items()}
        limits.check_unoriented(node.shape, path, dense=True)
        if h5py.check_ref_dtype(node.dtype) is not None:
            return cell([convert(root[member], depth + 1) for member in load(node).ravel()])
        if is_text:
            rows = np.atleast_2d(load(node).T).astype("<u2")
            return Texts(tuple(row.tobytes().decode("utf-16-le", "replace").strip() for row in rows))
        return numbers(load(node).T)

    def convert_sparse(n_rows: int, parts: dict[str, Any]) -> Value:
        shape = n_rows, parts["jc"].size - 1
        limits.check_unoriented(shape, path, dense=False)
        if "data" not in parts:
            return sparse.csc_array(shape)
        rows, starts = (load(parts[name]).ravel().astype(np.int64) for name in ("ir", "jc"))
        matrix = sparse.csc_array((load(parts["data"]).ravel(), rows, starts), shape=shape)
        matrix.check_format()
        return numbers(matrix)

    with h5py.File(file, "r") as root:
        return {name: convert(node, 0) for name, node in members(root).items()}

"""The numeric variables of a MATLAB file of any version, within the size limits."""

import math
import struct
import warnings
import zlib
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.files import BLOCK, check_file, reading
from reliab_cli.errors import InputError

# A matrix with MATLAB's own axes, dense or sparse, or a cell of them. Text and structs are left out.
Variable: TypeAlias = Any | list[Any]

_HEADER_BYTES = 128
_COMPRESSED_ELEMENT = 15


def read_variables(path: Path) -> dict[str, Variable]:
    from scipy.io import matlab

    check_file(path)
    with reading(path):
        try:
            version, _ = matlab.matfile_version(path)
            variables = _read_hdf5(path) if version == 2 else _read_classic(path, version)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # both libraries answer a damaged file with errors of many kinds
            raise InputError(
                f"{path} is not a MATLAB file, or is damaged or cut off ({error}). Save or get it again."
            ) from error
    return {name: variable for name, variable in variables.items() if variable is not None}


def _check_declared(shape: tuple[int, ...], path: Path, *, dense: bool) -> None:
    """Which axis holds the samples is not known yet, so either may be as long as the larger limit."""
    longest = max(shape, default=0)
    if longest > limits.ROWS.value:
        limits.COLUMNS.check(longest, path)
    if dense:
        limits.CELLS.check(math.prod(shape), path)


def _cell(members: list[Variable | None]) -> Variable | None:
    matrices = [member for member in members if member is not None and not isinstance(member, list)]
    return matrices if matrices and len(matrices) == len(members) else None


def _matrix(value: Any) -> Any | None:
    return value if value.ndim == 2 and value.dtype.kind in "biuf" and min(value.shape) > 0 else None


def _read_classic(path: Path, version: int) -> dict[str, Variable | None]:
    from scipy.io import loadmat, whosmat

    def convert(value: Any) -> Variable | None:
        if sparse.issparse(value):
            _check_declared(value.shape, path, dense=False)
            if value.format == "csc":
                value.check_format()
        elif not isinstance(value, np.ndarray):
            return None
        if value.dtype == object:
            return _cell([convert(member) for member in value.ravel(order="F")])
        return _matrix(value)

    if version == 1:
        _check_unpacked_size(path)
    for _, shape, kind in whosmat(path):
        _check_declared(shape, path, dense=kind not in {"sparse", "logical"})
    with warnings.catch_warnings(action="ignore"):
        stored = loadmat(path, spmatrix=False)
    return {name: convert(value) for name, value in stored.items() if not name.startswith("__")}


def _check_unpacked_size(path: Path) -> None:
    """Version 7 compresses each variable, and SciPy would unpack any amount."""
    size = 0
    with path.open("rb") as file:
        order = "<" if file.read(_HEADER_BYTES).endswith(b"IM") else ">"
        while len(tag := file.read(8)) == 8:
            kind, length = struct.unpack(f"{order}II", tag)
            end = file.tell() + length
            unpacker = zlib.decompressobj()
            while kind == _COMPRESSED_ELEMENT and (block := file.read(min(BLOCK >> 6, end - file.tell()))):
                size += len(unpacker.decompress(block))
                limits.BYTES.check(size, path)
            file.seek(end)


def _read_hdf5(path: Path) -> dict[str, Variable | None]:
    """Version 7.3 reverses the axes, keeps a cell as references and a sparse matrix as a group."""
    import h5py

    size = 0

    def load(node: Any) -> Any:
        nonlocal size
        if node.external or node.is_virtual:
            raise InputError(f"{path} keeps its values in other files. Save it as one file.")
        size += node.size * node.dtype.itemsize
        limits.BYTES.check(size, path)
        return node[()]

    def convert(node: Any, in_cell: bool = False) -> Variable | None:
        if node.attrs.get("MATLAB_class") in (b"char", "char") or "MATLAB_empty" in node.attrs:
            return None
        if isinstance(node, h5py.Group):
            if "MATLAB_sparse" not in node.attrs:
                return None
            shape = int(node.attrs["MATLAB_sparse"]), node["jc"].size - 1
            _check_declared(shape, path, dense=False)
            if "data" not in node:
                return _matrix(sparse.csc_array(shape))
            rows, starts = (load(node[part]).ravel().astype(np.int64) for part in ("ir", "jc"))
            matrix = sparse.csc_array((load(node["data"]).ravel(), rows, starts), shape=shape)
            matrix.check_format()
            return _matrix(matrix)
        _check_declared(node.shape, path, dense=True)
        if h5py.check_ref_dtype(node.dtype) is None:
            return _matrix(np.asarray(load(node)).T)
        return None if in_cell else _cell([convert(file[member], True) for member in load(node).ravel()])

    with h5py.File(path, "r") as file:
        names = [name for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink)]
        return {name: convert(file[name]) for name in names if not name.startswith("#")}

"""NumPy's .npz and .npy files, and SciPy's sparse .npz. Pickled objects are never opened."""

import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from reliab_cli.datasets import limits
from reliab_cli.datasets.files import OBJECT_BYTES, open_seekable, reading
from reliab_cli.datasets.variables.values import Texts, Unreadable, Value, numbers
from reliab_cli.utils.errors import InputError

_PICKLED = Unreadable(
    "pickled Python objects, which could run code and are not opened. Save plain arrays of numbers or "
    "strings, and a sparse matrix with scipy.sparse.save_npz"
)
_CSR_PARTS = ("data", "indices", "indptr", "shape")


def read_contents(path: Path) -> dict[str, Value]:
    with reading(path), open_seekable(path, (b"PK",)) as file:
        try:
            is_archive = file.read(2) == b"PK"
            file.seek(0)
            return _read_archive(file, path) if is_archive else {"X": _value(_read_array(file, path))}
        except (InputError, MemoryError):
            raise
        except Exception as error:  # zipfile and the parser of the arrays' headers raise many kinds
            raise InputError(
                f"{path} is not a NumPy file, or is damaged or cut off ({error}). Save or get it again."
            ) from error


def _read_archive(file: IO[bytes], path: Path) -> dict[str, Value]:
    arrays = {}
    with zipfile.ZipFile(file) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        limits.BYTES.check(sum(member.file_size for member in members), path)  # zipfile stops at this size
        for member in members:
            if member.compress_type not in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise ValueError("it is packed in a way that NumPy does not use")
            name = member.filename.removesuffix(".npy")
            is_piece = name.endswith(("row", "col", *_CSR_PARTS)) and any(
                other.filename.endswith("shape.npy") for other in members
            )
            with archive.open(member) as stream:
                arrays[name] = _read_array(stream, path, may_be_long=is_piece)
    if {"format", "shape", "data"} <= arrays.keys():
        limits.check_unoriented(tuple(arrays["shape"].tolist()), path, dense=False)
        arrays.clear()
        file.seek(0)
        return {"X": _checked(sparse.load_npz(file))}
    for prefix in [name.removesuffix("indptr") for name in arrays if name.endswith("indptr")]:
        if all(prefix + part in arrays for part in _CSR_PARTS):
            data, indices, starts, shape = (arrays.pop(prefix + part) for part in _CSR_PARTS)
            limits.check_unoriented(shape := tuple(shape.tolist()), path, dense=False)
            arrays[prefix.rstrip("_.") or "X"] = _checked(sparse.csr_array((data, indices, starts), shape))
    if list(arrays) == ["arr_0", "arr_1"]:  # as np.savez(file, X, Y) names them
        arrays = dict(zip("XY", arrays.values(), strict=True))
    return {name: _value(array) for name, array in arrays.items()}


def _read_array(stream: IO[bytes], path: Path, *, may_be_long: bool = False) -> Any:
    """Read one array. The length of a piece of a sparse matrix (`may_be_long`) is not limited."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        return _PICKLED
    if not (may_be_long and len(shape) == 1):
        limits.check_unoriented(shape, path, dense=True)
    limits.BYTES.check(math.prod(shape) * (dtype.itemsize + OBJECT_BYTES * (dtype.kind in "US")), path)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def _checked(matrix: Any) -> Value:
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    return numbers(sparse.coo_array(matrix))


def _value(array: Any) -> Value:
    if not isinstance(array, np.ndarray):
        return array
    if array.dtype.kind in "US" and array.size == max(array.shape, default=1):
        texts = np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array
        return Texts(tuple(texts.ravel().tolist()))
    return numbers(array)

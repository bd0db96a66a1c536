"""Two formats in which only benchmarks come: R's .rda and pickled arrays. Callers verify the checksum."""

import bz2
import lzma
import pickle
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from reliab_cli.datasets.files import reading
from reliab_cli.datasets.model import Column
from reliab_cli.datasets.table import Table, numbered_columns
from reliab_cli.errors import InputError

_LONG_VECTOR = 100


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "numpy", "ndarray":
                return np.ndarray
            case "numpy", "dtype":
                return np.dtype
            case "numpy.core.multiarray" | "numpy._core.multiarray", "_reconstruct":
                return np.empty(0).__reduce__()[0]
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")


def read_pickled_arrays(path: Path) -> Table:
    """A dump of scikit-multilearn 0.0.1: the arrays X and y. Columns get the names that MULAN gives them."""
    with reading(path), bz2.open(path) as file, warnings.catch_warnings(action="ignore"):
        try:
            arrays = _ArrayUnpickler(file, encoding="latin1").load()
            X, Y = (np.asarray(arrays[key], dtype=np.float64) for key in ("X", "y"))
        except (pickle.UnpicklingError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} is refused, as it must hold only the arrays X and y: {error}."
            ) from error
    columns = numbered_columns("Att", X.shape[1]) + numbered_columns("Class", Y.shape[1])
    return Table(path, columns, np.hstack([X, Y]), label_count=-Y.shape[1])


def read_mldr(path: Path) -> Table:
    """The data frame of an `mldr` object, without the two columns of statistics that mldr appends."""
    frame = _members(_parse_rda(path).value[0])["dataset"]
    names, vectors = [], []
    for name, vector in list(_members(frame).items())[:-2]:
        values = vector.value
        if (levels := _attribute(vector, "levels")) is not None:
            values = np.array(_strings(levels), dtype=np.float64)[values - 1]
        names.append(name)
        vectors.append(values if sparse.issparse(values) else sparse.coo_array(values))
    parts = (
        np.concatenate([vector.data for vector in vectors], dtype=np.float64),
        np.concatenate([vector.coords[0] for vector in vectors]),
        np.cumsum([0, *(vector.nnz for vector in vectors)]),
    )
    matrix = sparse.csc_array(parts, shape=(vectors[0].shape[0], len(vectors)))
    return Table(path, tuple(map(Column, names)), matrix.tocsr())


def _parse_rda(path: Path) -> Any:
    """rcv1 is 2.3 GB of mostly zeros, which `rdata.read_rda` would hold three times over.

    So rdata's parser is given the stream itself, and each long vector is made sparse as it arrives.
    """
    from rdata.parser import DEFAULT_ALTREP_MAP
    from rdata.parser._xdr import ParserXDR

    class SparseParser(ParserXDR):
        def parse_double_array(self) -> Any:
            values = super().parse_double_array()
            return sparse.coo_array(values) if len(values) > _LONG_VECTOR else values

    parser: Any = SparseParser(
        memoryview(b""), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP
    )
    with reading(path), lzma.open(path) as parser.file:
        parser.file.read(len(b"RDX2\nX\n"))
        return parser.parse_all().object


def _members(r_list: Any) -> dict[str, Any]:
    return dict(zip(_strings(_attribute(r_list, "names")), r_list.value, strict=True))


def _strings(r_vector: Any) -> list[str]:
    return [member.value.decode() for member in r_vector.value]


def _attribute(r_object: Any, name: str) -> Any | None:
    pair = r_object.attributes
    while pair is not None and pair.value is not None:
        symbol = pair.tag.referenced_object or pair.tag
        if symbol.value.value.decode() == name:
            return pair.value[0]
        pair = pair.value[1]
    return None

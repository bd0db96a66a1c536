"""Two formats in which only benchmarks come: R's .rda and pickled arrays. Callers verify the checksum."""

import bz2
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
    """The data frame of an `mldr` object, without the two columns of statistics that mldr appends.

    rdata's parser is used without its converter, which would copy rcv1's 284 million cells once more.
    """
    from rdata.parser import parse_file

    with reading(path):
        frame = _members(parse_file(path).object.value[0])["dataset"]
        columns, vectors = [], []
        for name, vector in list(_members(frame).items())[:-2]:
            values = np.asarray(vector.value, dtype=np.float64)
            if (levels := _attribute(vector, "levels")) is not None:
                values = np.array(_strings(levels), dtype=np.float64)[values.astype(int) - 1]
            rows = np.flatnonzero(values)
            columns.append(Column(name))
            vectors.append((rows, values[rows]))
    rows, stored = (np.concatenate(part) for part in zip(*vectors, strict=True))
    starts = np.cumsum([0, *(len(part) for part, _ in vectors)])
    matrix = sparse.csc_array((stored, rows, starts), shape=(len(values), len(columns)))
    return Table(path, tuple(columns), matrix.tocsr())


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

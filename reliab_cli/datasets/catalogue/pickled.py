"""Pickled arrays, a form in which only a benchmark may come. Callers verify the checksum."""

import bz2
import pickle
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from reliab_cli.datasets.files import reading
from reliab_cli.datasets.table import Table, numbered_columns
from reliab_cli.utils.errors import InputError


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
    """Read the arrays X and y of scikit-multilearn 0.0.1, and name the columns as MULAN does."""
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

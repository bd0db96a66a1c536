"""The input of a program in another language: named matrices, as one .mat file or a folder of CSV files."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.errors import InputError

if TYPE_CHECKING:
    from sklearn.utils import Tags

EXCHANGE_FORMATS = ("csv", "mat")
OBSERVED = "train_observed"
_BY_LABEL = ("train_target", OBSERVED)  # labels × rows in a .mat file, as the field's MATLAB code has them
_MAT_TITLE = b"MATLAB 5.0 MAT-file, written by reliab".ljust(116)  # SciPy's has the time in it


class Exporter:
    """Takes a classifier's place in the training path, to keep the rows in the form that it would get."""

    takes_sparse = True

    def __init__(self, view_sizes: Sequence[int] | None = None) -> None:
        self.view_sizes = view_sizes

    def fit(self, X: Matrix, Y: Ints, groups: Ints | None = None, observed: Bools | None = None) -> Self:
        self.X, self.Y, self.groups, self.observed = X, Y, groups, observed
        return self

    def variables(self, test_X: Matrix) -> dict[str, Any]:
        """Name all that a classifier may know of a split."""
        return self.training_variables() | {"test_data": test_X}

    def training_variables(self) -> dict[str, Any]:
        """Name all that a selector may know of a split. Each matrix has a row for each row of the data."""
        variables: dict[str, Any] = {"train_data": self.X, "train_target": self.Y}
        if self.view_sizes:
            variables["view_sizes"] = self.view_sizes
        if self.observed is not None:
            variables[OBSERVED] = self.observed
        if self.groups is not None:
            variables["train_groups"] = self.groups + 1
        return variables

    def decision_function(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def predict(self, X: Matrix) -> Bools:
        raise NotImplementedError

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(True), input_tags=InputTags(sparse=self.takes_sparse))


def label_headings(n_labels: int) -> tuple[str, ...]:
    """Name the labels in a way that no language quotes or alters."""
    return tuple(f"y{number}" for number in range(1, n_labels + 1))


def mat_bytes(variables: dict[str, Any], compressed: bool = False) -> bytes:
    """Make a .mat file of doubles, in which sparse matrices stay sparse and the labels are ±1."""
    from scipy.io import matlab

    stored = {}
    for name, value in variables.items():
        matrix = value if sparse.issparse(value) else np.asarray(value)
        matrix = np.where(matrix, 1, -1) if name == "train_target" else matrix
        stored[name] = (matrix.T if name in _BY_LABEL else matrix).astype(np.float64, copy=False)
    try:
        matlab.savemat(file := io.BytesIO(), stored, do_compression=compressed, oned_as="column")
    except (matlab.MatWriteError, OverflowError) as error:
        raise InputError("The features exceed the 4 GB that a .mat file can hold. Use CSV files.") from error
    file.seek(0)
    file.write(_MAT_TITLE)
    return file.getvalue()


def write_csv_files(variables: dict[str, Any], folder: Path) -> None:
    """Write each dense matrix as NAME.csv, with a header. The labels are 0 and 1."""
    folder.mkdir()
    for name, value in variables.items():
        table = np.asarray(value, dtype=np.float64)
        if table.ndim < 2:
            header = [name]
        elif name in _BY_LABEL:
            header = list(label_headings(table.shape[1]))
        else:
            header = [f"x{number}" for number in range(1, table.shape[1] + 1)]
        path = folder / f"{name}.csv"
        np.savetxt(
            path, np.atleast_1d(table), fmt="%.17g", delimiter=",", header=",".join(header), comments=""
        )

"""The features that a method sees, with all that is learnt taken from the training rows."""

from reliab_cli.arrays import Ints, Matrix
from reliab_cli.datasets.model import MultiLabelData


def split_features(data: MultiLabelData, train: Ints, test: Ints) -> tuple[Matrix, Matrix]:
    """The matrices of the training rows and of the test rows. `data.nominal_groups` holds for both."""
    return data.X[train], data.X[test]


def all_features(data: MultiLabelData) -> Matrix:
    """The matrix of all rows, for work that holds none out."""
    return data.X

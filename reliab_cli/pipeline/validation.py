"""The validation part of the training rows, for a method whose `fit` declares `X_val` and `Y_val`."""

from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from reliab_cli.model_selection.inner_splits import Split, inner_splits
from reliab_cli.model_selection.label_noise import TrainingLabels
from reliab_cli.utils.arrays import Ints, Matrix
from reliab_cli.utils.errors import InputError

_FOLDS = 5  # the first is the validation part
_LABEL_PARAMETERS = ("Y_val", "y_val")  # the second is scikit-learn's spelling


def takes_validation(estimator: Any) -> bool:
    return has_fit_parameter(estimator, "X_val") and any(
        has_fit_parameter(estimator, name) for name in _LABEL_PARAMETERS
    )


def validation_split(dataset: str, n_rows: int, seed: int, groups: Ints | None) -> Split:
    """Return the positions of the rows to train on, and of the fifth to validate on.

    They depend on nothing of the method, so that all methods get the same.
    """
    if not (folds := inner_splits(n_rows, _FOLDS, seed, groups)):
        raise InputError(
            f"{dataset}: the method takes X_val and Y_val, but the training rows form one group, so none can "
            "be held out. Add rows of other groups."
        )
    return folds[0]


def validation_arguments(X: Matrix, labels: TrainingLabels) -> dict[str, Any]:
    """Name the validation part in every way that a `fit` may declare."""
    Y = labels.dense("the validation part").astype(np.int64)
    return {"X_val": X, **dict.fromkeys(_LABEL_PARAMETERS, Y), "observed_val": labels.observed}

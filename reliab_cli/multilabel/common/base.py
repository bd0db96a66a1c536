"""What all multi-label estimators share: checking their input, and turning confidences into labels."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from reliab_cli.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.numerics.design import as_dense

COUNT = Interval(Integral, 1, None, closed="left")
DTYPES = StrOptions({"float64", "float32"})


class MultiLabelClassifier(ClassifierMixin, BaseEstimator):
    """Subclasses supply `_fit` and `_confidences`, and `_decide` where the cut is not 0.5."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {}

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q)."""
        self._validate_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, multi_output=True)
        Y = as_dense(y)
        if Y.ndim != 2 or not np.isin(Y, (0, 1)).all():
            raise ValueError(
                f"Unknown label type: y must be a 0/1 matrix with a column for each label, but it has shape "
                f"{Y.shape} and holds {np.unique(Y)[:5].tolist()}. MultiLabelBinarizer makes such a matrix."
            )
        # A row a label. From the label numbers, scikit-learn's scorers would take two labels for two classes.
        self.classes_ = np.tile([0, 1], (Y.shape[1], 1))
        self._fit(_as_array(X), Y.astype(np.bool_))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """A confidence between 0 and 1 for each row and label, (n, q)."""
        return self._confidences(self._check_features(X))

    def predict(self, X: ArrayLike) -> Ints:
        """0 or 1 for each row and label, (n, q)."""
        return self._decide(self._check_features(X)).astype(np.int64)

    def _check_features(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        return _as_array(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False))

    def _fit(self, X: Matrix, Y: Bools) -> None:
        raise NotImplementedError

    def _confidences(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def _decide(self, X: Matrix) -> Bools:
        return self._confidences(X) >= 0.5

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        return tags


def _as_array(X: Any) -> Matrix:
    return sparse.csr_array(X) if sparse.issparse(X) else X


def linear_logits(X: Matrix, coefficients: Matrix) -> Floats:
    """(n, models) logits for coefficients (models, d + 1) with the intercept last."""
    coefficients = as_dense(coefficients)
    return X @ coefficients[:, :-1].T + coefficients[:, -1]


def join_columns(X: Matrix, extra: Bools) -> Matrix:
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(extra, dtype=np.float64)], format="csr")
    return np.hstack([X, extra])

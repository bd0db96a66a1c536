"""What all multi-label estimators share: checking their input, and turning confidences into labels."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from reliab_cli.estimators.constraints import Rules
from reliab_cli.estimators.multilabel.common.costs import DeclaresCost
from reliab_cli.estimators.multilabel.common.stored import Layout, check_arrays
from reliab_cli.numerics.design import as_dense
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix


class MultiLabelClassifier(DeclaresCost, ClassifierMixin, BaseEstimator):
    """Subclasses supply `_fit` and `_confidences`, and `_decide` where the cut is not 0.5.

    They declare their parameters' rules, their `_cost`, and the `_layout` of the arrays that they store.
    """

    _parameter_constraints: ClassVar[Rules] = {}
    _layout: ClassVar[dict[str, Layout] | None] = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q)."""
        self._fit(*self._check_training_rows(X, y))
        return self

    def _check_training_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[Matrix, Bools]:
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
        return _as_array(X), Y.astype(np.bool_)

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

    def _stored_arrays(self) -> dict[str, Layout]:
        return self._layout or {}

    def _check_stored(self) -> None:
        """Raise ValueError if the attributes, as read from a file, do not fit together."""
        check_arrays(self, self._stored_arrays(), self.n_features_in_, len(self.classes_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        return tags


def _as_array(X: Any) -> Matrix:
    return sparse.csr_array(X) if sparse.issparse(X) else X


def draw_seed(random_state: Any) -> int:
    """One number that stands for the generator, so that work which draws from it can be shared."""
    return int(check_random_state(random_state).randint(2**31 - 1))


def linear_logits(X: Matrix, coefficients: Matrix) -> Floats:
    """(n, models) logits for coefficients (models, d + 1) with the intercept last."""
    coefficients = as_dense(coefficients)
    return X @ coefficients[:, :-1].T + coefficients[:, -1]


def join_columns(X: Matrix, extra: Bools) -> Matrix:
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(extra, dtype=np.float64)], format="csr")
    return np.hstack([X, extra])


def label_sets(Y: Bools) -> tuple[Bools, Ints]:
    """The distinct rows of Y, and which of them each row is."""
    packed = np.packbits(Y, axis=1)
    keys = np.ascontiguousarray(packed).view(f"S{packed.shape[1]}").ravel()
    _, examples, classes = np.unique(keys, return_index=True, return_inverse=True)
    return Y[examples], classes

"""The base class of the multi-label estimators, and small helpers that several of them use."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from reliab_cli.estimators.constraints import Rules
from reliab_cli.estimators.multilabel.common.costs import DeclaresCost
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec, check_arrays
from reliab_cli.numerics.matrices import as_dense
from reliab_cli.numerics.sparse_rows import as_sparse, csr_of
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix


class MultiLabelClassifier(DeclaresCost, ClassifierMixin, BaseEstimator):
    """The base class, which validates the input and turns probabilities into predictions.

    A subclass supplies `_fit` and `_probabilities`, and `_decide` if its threshold is not 0.5. One that takes
    `groups` or `observed` overrides `fit` instead of `_fit`. A subclass also declares its parameters' rules,
    its `_cost`, and the `_arrays` that it stores.
    """

    _is_thread_safe: ClassVar[bool] = True  # two fits may run side by side in one process
    _parameter_constraints: ClassVar[Rules] = {}
    _arrays: ClassVar[dict[str, ArraySpec] | None] = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from features X (n, d), dense or sparse, and 0/1 labels y (n, q)."""
        self._fit(*self._check_training_rows(X, y))
        return self

    def _check_training_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[Matrix, Bools]:
        """Validate the parameters and the data, and set `classes_` and `n_features_in_`."""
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
        """Compute a score between 0 and 1 for each row and label, (n, q)."""
        return self._probabilities(self._check_features(X))

    def predict(self, X: ArrayLike) -> Ints:
        """Predict 0 or 1 for each row and label, (n, q)."""
        return self._decide(self._check_features(X)).astype(np.int64)

    def _check_features(self, X: ArrayLike) -> Matrix:
        if self._is_valid(X):  # scikit-learn's checks take longer than scoring a row does
            return _as_array(X)
        check_is_fitted(self)
        return _as_array(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False))

    def _is_valid(self, X: Any) -> bool:
        """Tell whether X is a matrix that `validate_data` would pass as it is."""
        return (
            type(X) in (np.ndarray, sparse.csr_array)
            and X.dtype == np.float64
            and X.shape[1:] == (getattr(self, "n_features_in_", None),)
            and X.shape[0] > 0
            and not hasattr(self, "feature_names_in_")
            and bool(np.isfinite(X if type(X) is np.ndarray else X.data).all())
        )

    def _fit(self, X: Matrix, Y: Bools) -> None:
        raise NotImplementedError

    def _probabilities(self, X: Matrix) -> Floats:
        raise NotImplementedError

    def _decide(self, X: Matrix) -> Bools:
        return self._probabilities(X) >= 0.5

    @property
    def _decides_at_one_half(self) -> bool:
        """Tell whether `predict` is `predict_proba` >= 0.5, so that a caller who has those can skip it."""
        names = ("predict", "predict_proba", "_decide")
        return all(getattr(type(self), name) is getattr(MultiLabelClassifier, name) for name in names)

    def _stored_arrays(self) -> dict[str, ArraySpec]:
        """Declare the shapes of the arrays that a stored model must have."""
        return self._arrays or {}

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
    return as_sparse(X) if sparse.issparse(X) else X


def draw_seed(random_state: Any) -> int:
    """Draw a seed from the generator. Unlike a generator, a seed can be an argument of `sharing.once`."""
    return int(check_random_state(random_state).randint(2**31 - 1))


def linear_logits(X: Any, coefficients: Matrix) -> Floats:
    """Compute the logits (n, models) for coefficients (models, d + 1) with the intercept last."""
    coefficients = as_dense(coefficients)
    weights = coefficients[:, :-1]
    if type(X) is sparse.csr_array and X.nnz < X.shape[1]:
        # SciPy would copy all weights. With a column for each entry of X, the sums are the same.
        weights = weights[:, X.indices]
        X = csr_of(X.data, np.arange(X.nnz, dtype=X.indptr.dtype), X.indptr, X.nnz)
    return X @ weights.T + coefficients[:, -1]


def join_columns(X: Matrix, extra: Bools) -> Matrix:
    """Append columns to X, which stays sparse if it is."""
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(extra, dtype=np.float64)], format="csr")
    return np.hstack([X, extra])


def label_sets(Y: Bools) -> tuple[Bools, Ints]:
    """Find the distinct rows of Y, and which of them each row is."""
    packed = np.packbits(Y, axis=1)
    keys = np.ascontiguousarray(packed).view(f"S{packed.shape[1]}").ravel()
    _, examples, classes = np.unique(keys, return_index=True, return_inverse=True)
    return Y[examples], classes

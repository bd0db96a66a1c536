"""One classifier chain (Read, Pfahringer, Holmes and Frank, 2011)."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from reliab_cli.estimators.constraints import Rules, one_of
from reliab_cli.estimators.multilabel.common.base_learner import NominalGroups
from reliab_cli.estimators.multilabel.common.chains import ChainTransformation
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.utils.arrays import Ints
from reliab_cli.utils.cost import Cost


class SingleClassifierChain(ChainTransformation):
    """A classifier chain: binary models, each of which also sees the labels before it.

    Each model trains on the true earlier labels, and predicts from the predicted ones.

    Parameters
    ----------
    estimator : scikit-learn classifier, default=None
        The base learner. By default it is Weka's logistic model, with almost no penalty.
    order : list of int, "random" or None, default=None
        The labels' numbers, from 0, in the order of the chain. By default it is the order of the data.
    max_iter : int, default=1000
        The most iterations of the default base learner.
    dtype : {"float64", "float32"}, default="float64"
        Precision of the default base learner. "float32" is faster on large data.
    nominal_groups : list of lists of int, default=None
        The column numbers of each nominal feature, so that identifiers can be dropped as Weka drops them.
    random_state : int, RandomState or None, default=None
        Draws a random order, and seeds a base learner that has no seed of its own.

    Attributes
    ----------
    orders_ : ndarray of shape (1, n_labels)
        The chain's order of the labels.
    coefficients_ : ndarray of shape (1, n_labels, n_features + n_labels + 1)
        Each link's weights of the features and of the links before it, and its intercept.
    estimators_ : list of lists
        The one chain's fitted links, in place of `coefficients_` if `estimator` is given.
    n_iter_ : ndarray of int
        Each model's iterations, with the default base learner.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Read, Pfahringer, Holmes and Frank, 2011.

    Examples
    --------
    >>> from reliab_cli import SingleClassifierChain, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = SingleClassifierChain().fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    >>> model.orders_.tolist()
    [[0, 1, 2, 3, 4, 5]]
    """

    _parameter_constraints: ClassVar[Rules] = {
        **ChainTransformation._parameter_constraints,
        "order": ["array-like", one_of("random"), None],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        order: Sequence[int] | str | None = None,
        max_iter: int = 1000,
        dtype: str = "float64",
        nominal_groups: NominalGroups = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.order = order
        self.max_iter = max_iter
        self.dtype = dtype
        self.nominal_groups = nominal_groups
        self.random_state = random_state

    def _cost(self, size: Workload) -> Cost:
        return self._cost_of_models(size, size.n_labels)

    def _draw(self, n_rows: int, n_labels: int) -> tuple[Ints, Ints]:
        return self._order(n_labels)[None], np.arange(n_rows)[None]

    def _order(self, n_labels: int) -> Ints:
        if isinstance(self.order, str):
            return check_random_state(self.random_state).permutation(n_labels)
        order = np.arange(n_labels) if self.order is None else np.asarray(self.order)
        if order.dtype.kind not in "iu" or order.ndim != 1 or sorted(order) != list(range(n_labels)):
            raise ValueError(
                f"order must hold each label's number, from 0 to {n_labels - 1}, once. Got {self.order!r}."
            )
        return order.astype(np.int64)

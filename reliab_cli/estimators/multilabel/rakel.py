"""Random k-labelsets (Tsoumakas, Katakis and Vlahavas, 2011)."""

from math import comb
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from reliab_cli.estimators.constraints import (
    COUNT,
    Rules,
)
from reliab_cli.estimators.multilabel.common.base import label_sets, linear_logits
from reliab_cli.estimators.multilabel.common.base_learner import (
    NominalGroups,
    Transformation,
    acceptable,
    fit_clone,
)
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.numerics.matrices import as_csr
from reliab_cli.numerics.weka.logistic import fit_multinomial
from reliab_cli.utils.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.utils.cost import Cost

# MULAN's reference class follows from the order of a hash table. With no real penalty, the choice matters.
_REFERENCE_CLASSES = ([0, 1, 0], [1, 0, 1])


class RAkEL(Transformation):
    """Random k-labelsets: multi-class models on random subsets of labels, which vote on each label.

    Parameters
    ----------
    estimator : scikit-learn classifier, default=None
        The base learner. By default it is Weka's logistic model, with almost no penalty.
    n_subsets : int, default=None
        By default twice the number of labels; never more than there are different subsets.
    subset_size : int, default=3
        Labels in a subset. With no more labels than this, there is one subset, and RAkEL is the label
        powerset.
    max_iter : int, default=1000
        The most iterations of the default base learner.
    dtype : {"float64", "float32"}, default="float64"
        Precision of the default base learner. "float32" is faster on large data.
    nominal_groups : list of lists of int, default=None
        The column numbers of each nominal feature, so that identifiers can be dropped as Weka drops them.
    random_state : int, RandomState or None, default=None
        Draws the subsets and breaks ties, and seeds a base learner that has no seed of its own.

    Attributes
    ----------
    subsets_ : ndarray of shape (n_subsets, subset_size)
        The labels of each subset.
    combinations_ : list of ndarray
        For each subset, the combinations of its labels that occur. These are its classes.
    tie_orders_ : list of ndarray
        For each subset, the order in which its classes win a tie.
    coefficients_ : ndarray of shape (n_free_classes, n_features + 1)
        The weights of every subset's classes but its last, with the intercept last.
    estimators_ : list
        Each subset's fitted model, in place of `coefficients_` if `estimator` is given.
    n_iter_ : ndarray of int
        Each model's iterations, with the default base learner.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    .. [1] Tsoumakas, Katakis and Vlahavas, 2011.

    Examples
    --------
    >>> from reliab_cli import RAkEL, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = RAkEL(max_iter=20, random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    >>> model.subsets_.shape
    (12, 3)
    """

    _parameter_constraints: ClassVar[Rules] = {
        **Transformation._parameter_constraints,
        "n_subsets": [COUNT, None],
        "subset_size": [COUNT],
    }
    _arrays: ClassVar[dict[str, ArraySpec]] = {
        "subsets_": ArraySpec("subsets size", "q"),
        "coefficients_": ArraySpec("classes d+1"),
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_subsets: int | None = None,
        subset_size: int = 3,
        max_iter: int = 1000,
        dtype: str = "float64",
        nominal_groups: NominalGroups = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_subsets = n_subsets
        self.subset_size = subset_size
        self.max_iter = max_iter
        self.dtype = dtype
        self.nominal_groups = nominal_groups
        self.random_state = random_state

    def _cost(self, size: Workload) -> Cost:
        q = size.n_labels
        n_subsets = min(self.n_subsets or 2 * q, comb(q, min(self.subset_size, q)))
        # Frequent labels make more classes, which overlap more and converge later.
        return self._cost_of_models(size, n_subsets * (2.4 + 75 * min(size.label_density, 0.3)))

    def _check_stored(self) -> None:
        super()._check_stored()
        for subset, combinations, order in zip(
            self.subsets_, self.combinations_, self.tie_orders_, strict=True
        ):
            if combinations.shape != (len(order), len(subset)) or sorted(order) != list(range(len(order))):
                raise ValueError("combinations_ does not match subsets_ and tie_orders_")

    def _draw(self, n_labels: int, random: np.random.RandomState) -> Ints:
        size = min(self.subset_size, n_labels)
        wanted = min(self.n_subsets or 2 * n_labels, comb(n_labels, size))
        subsets: dict[tuple[int, ...], None] = {}
        while len(subsets) < wanted:
            subsets[tuple(sorted(random.choice(n_labels, size, replace=False)))] = None
        return np.array(list(subsets))

    def _fit(self, X: Matrix, Y: Bools) -> None:
        random = check_random_state(self.random_state)
        self.subsets_ = self._draw(Y.shape[1], random)
        powersets = [_powerset(Y[:, subset]) for subset in self.subsets_]
        self.combinations_ = [combinations for combinations, _ in powersets]
        # Exact ties go to the class that comes first in an order drawn now, so that predicting is repeatable.
        self.tie_orders_ = [random.permutation(len(combinations)) for combinations in self.combinations_]
        classes = np.array([own for _, own in powersets])
        if self.estimator is not None:
            self.estimators_ = [fit_clone(self.estimator, X, own, self.random_state) for own in classes]
            return
        n_classes = classes.max(axis=1) + 1
        self.coefficients_, self.n_iter_ = fit_multinomial(
            as_csr(X),
            classes[n_classes > 1],
            n_classes[n_classes > 1],
            self._nominals(),
            self._solver_options(),
        )

    def _winning_classes(self, X: Matrix) -> list[Ints]:
        if self.estimator is not None:
            return [model.predict(acceptable(model, X)) for model in self.estimators_]
        ends = np.cumsum([len(order) - 1 for order in self.tie_orders_])
        winners = []
        for free, order in zip(np.split(self.coefficients_, ends[:-1]), self.tie_orders_, strict=True):
            logits = np.column_stack([linear_logits(X, free), np.zeros(X.shape[0])])
            winners.append(order[logits[:, order].argmax(axis=1)])
        return winners

    def _probabilities(self, X: Matrix) -> Floats:
        votes = np.zeros((X.shape[0], len(self.classes_)))
        for subset, combinations, winners in zip(
            self.subsets_, self.combinations_, self._winning_classes(X), strict=True
        ):
            votes[:, subset] += combinations[winners]
        return votes / np.maximum(np.bincount(self.subsets_.ravel(), minlength=len(self.classes_)), 1)


def _powerset(Y: Bools) -> tuple[Bools, Ints]:
    """Find the label combinations that occur, with the reference class last, and each row's class."""
    combinations, classes = label_sets(Y)
    seen = combinations.tolist()
    reference = next((seen.index(wanted) for wanted in _REFERENCE_CLASSES if wanted in seen), len(seen) - 1)
    order = np.append(np.delete(np.arange(len(seen)), reference), reference)
    return combinations[order], np.argsort(order)[classes].astype(np.int32)

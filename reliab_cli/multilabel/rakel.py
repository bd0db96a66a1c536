"""Random k-labelsets (Tsoumakas, Katakis and Vlahavas, 2011)."""

from math import comb
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from reliab_cli.arrays import Bools, Floats, Ints, Matrix
from reliab_cli.multilabel.common.base import COUNT, linear_logits
from reliab_cli.multilabel.common.base_learner import NominalGroups, Transformation, acceptable, fit_clone
from reliab_cli.numerics.design import as_csr
from reliab_cli.numerics.weka.logistic import fit_multinomial

# MULAN's reference class follows from the order of a hash table. With no real penalty, the choice matters.
_REFERENCE_CLASSES = ([0, 1, 0], [1, 0, 1])


class RAkEL(Transformation):
    """A multi-class model for each of some random subsets of labels. The confidence is a share of votes.

    n_subsets: by default twice the number of labels; never more than there are different subsets.
    subset_size: with no more labels than this, there is one subset, and RAkEL is the label powerset.
    The other parameters are those of `BinaryRelevance`.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Transformation._parameter_constraints,
        "n_subsets": [COUNT, None],
        "subset_size": [COUNT],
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
            as_csr(X), classes[n_classes > 1], n_classes[n_classes > 1], self._nominals(), self._recipe()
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

    def _confidences(self, X: Matrix) -> Floats:
        votes = np.zeros((X.shape[0], len(self.classes_)))
        for subset, combinations, winners in zip(
            self.subsets_, self.combinations_, self._winning_classes(X), strict=True
        ):
            votes[:, subset] += combinations[winners]
        return votes / np.maximum(np.bincount(self.subsets_.ravel(), minlength=len(self.classes_)), 1)


def _powerset(Y: Bools) -> tuple[Bools, Ints]:
    """The label combinations that occur, the reference class last, and each row's class."""
    packed = np.packbits(Y, axis=1)
    keys = np.ascontiguousarray(packed).view(f"S{packed.shape[1]}").ravel()
    _, examples, classes = np.unique(keys, return_index=True, return_inverse=True)
    seen = Y[examples].tolist()
    reference = next((seen.index(wanted) for wanted in _REFERENCE_CLASSES if wanted in seen), len(seen) - 1)
    order = np.append(np.delete(np.arange(len(seen)), reference), reference)
    return Y[examples[order]], np.argsort(order)[classes].astype(np.int32)

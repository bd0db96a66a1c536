"""The dummy baseline of multi-label classification."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.estimators.multilabel.common.stored_arrays import ArraySpec
from reliab_cli.estimators.multilabel.common.unknown_labels import check_observed, label_means
from reliab_cli.utils.arrays import Floats, Matrix
from reliab_cli.utils.cost import Cost


class LabelPrior(MultiLabelClassifier):
    """Each label's training frequency, whatever the row.

    It predicts the labels that at least half of the training rows have. A method that scores no better has
    gained nothing from the features.

    Attributes
    ----------
    frequencies_ : ndarray of shape (n_labels,)
        Each label's share of the training rows in which it is known.
    classes_ : ndarray of shape (n_labels, 2)
        0 and 1, for each label.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> from reliab_cli import LabelPrior
    >>> model = LabelPrior().fit([[0], [1], [2], [3]], [[1, 0], [1, 0], [1, 1], [0, 0]])
    >>> model.predict_proba([[9]]).tolist()
    [[0.75, 0.25]]
    """

    _arrays: ClassVar[dict[str, ArraySpec]] = {"frequencies_": ArraySpec("q")}

    def fit(self, X: ArrayLike, y: ArrayLike, observed: ArrayLike | None = None) -> Self:
        """Count the 0/1 labels y (n, q). `observed` (n, q) marks the known ones, if not all are."""
        _, Y = self._check_training_rows(X, y)
        self.frequencies_ = label_means(*check_observed(observed, Y))
        return self

    def _probabilities(self, X: Matrix) -> Floats:
        return np.tile(self.frequencies_, (X.shape[0], 1))

    def _cost(self, size: Workload) -> Cost:
        return Cost(1e-8 * (size.n_entries + size.n_rows * size.n_labels), size.data_bytes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

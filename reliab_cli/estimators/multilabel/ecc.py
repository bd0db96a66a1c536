"""Ensemble of classifier chains (Read, Pfahringer, Holmes and Frank, 2011)."""

from typing import Any, ClassVar

from reliab_cli.estimators.constraints import (
    COUNT,
    Rules,
)
from reliab_cli.estimators.multilabel.common.base_learner import (
    NominalGroups,
)
from reliab_cli.estimators.multilabel.common.chains import BAG_FRACTION, ChainTransformation, draw_chains
from reliab_cli.estimators.multilabel.common.costs import Workload
from reliab_cli.utils.arrays import Ints
from reliab_cli.utils.cost import Cost


class EnsembleOfClassifierChains(ChainTransformation):
    """An ensemble of classifier chains, each with a random label order and a bootstrap sample.

    The chains' probabilities are averaged.

    Parameters
    ----------
    estimator : scikit-learn classifier, default=None
        The base learner. By default it is Weka's logistic model, with almost no penalty.
    n_chains : int, default=30
        Chains in the ensemble.
    max_iter : int, default=1000
        The most iterations of the default base learner.
    dtype : {"float64", "float32"}, default="float64"
        Precision of the default base learner. "float32" is faster on large data.
    nominal_groups : list of lists of int, default=None
        The column numbers of each nominal feature, so that identifiers can be dropped as Weka drops them.
    random_state : int, RandomState or None, default=None
        Draws the orders and the samples, and seeds a base learner that has no seed of its own.

    Attributes
    ----------
    orders_ : ndarray of shape (n_chains, n_labels)
        Each chain's order of the labels.
    coefficients_ : ndarray of shape (n_chains, n_labels, n_features + n_labels + 1)
        Each link's weights of the features and of the links before it, and its intercept.
    estimators_ : list of lists
        Each chain's fitted links, in place of `coefficients_` if `estimator` is given.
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
    >>> from reliab_cli import EnsembleOfClassifierChains, load_dataset
    >>> data = load_dataset("emotions")
    >>> model = EnsembleOfClassifierChains(n_chains=3, random_state=0).fit(data.X[:200], data.Y[:200])
    >>> model.predict(data.X[200:]).shape
    (393, 6)
    """

    _parameter_constraints: ClassVar[Rules] = {
        **ChainTransformation._parameter_constraints,
        "n_chains": [COUNT],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_chains: int = 30,
        max_iter: int = 1000,
        dtype: str = "float64",
        nominal_groups: NominalGroups = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_chains = n_chains
        self.max_iter = max_iter
        self.dtype = dtype
        self.nominal_groups = nominal_groups
        self.random_state = random_state

    def _draw(self, n_rows: int, n_labels: int) -> tuple[Ints, Ints]:
        return draw_chains(self.n_chains, n_rows, n_labels, self.random_state)

    def _cost(self, size: Workload) -> Cost:
        links = self._cost_of_models(size, self.n_chains * size.n_labels, BAG_FRACTION)
        return links._replace(seconds=links.seconds + 1e-3 * self.n_chains)  # to draw and scale each bag

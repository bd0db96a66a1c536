"""Label propagation, on the features as they are and as RELIAB scales them."""

from typing import ClassVar

from scipy import sparse

from reliab_cli.estimators.constraints import BELOW_ONE, COUNT, POSITIVE, Rules
from reliab_cli.estimators.label_enhancement.distances import distances_cost
from reliab_cli.estimators.label_enhancement.enhancer_base import Enhancer
from reliab_cli.estimators.multilabel.reliab.importance_degrees import importance_degrees
from reliab_cli.numerics.graphs.propagation import GRAPH_BYTES
from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.cost import Cost


class PropagationEnhancer(Enhancer):
    """Spread the labels over a graph of all rows, on the features as they are.

    With W = exp(−dist² / 2σ²) between different rows, D its row sums and P = D^−½ W D^−½, the distributions
    are the rows of (1 − α)(I − αP)⁻¹Y, each divided by its sum.

    Parameters
    ----------
    alpha : float, default=0.5
        The strength of propagation, from 0 to below 1.
    sigma : float, default=1.0
        The width of the graph's weights, in the features' units.
    n_neighbors : int, default=None
        Link each row to this many near rows only. None links all.

    Attributes
    ----------
    degrees_ : ndarray of shape (n_samples, n_labels)
        Each row sums to 1.

    References
    ----------
    .. [1] Li, Zhang and Geng, 2015.
    .. [2] Xu, Liu and Geng, "Label Enhancement for Label Distribution Learning", IJCAI 2018 and TKDE 2021.
    """

    _scales: ClassVar[bool] = False
    _parameter_constraints: ClassVar[Rules] = {
        "alpha": [BELOW_ONE],
        "sigma": [POSITIVE],
        "n_neighbors": [COUNT, None],
    }

    def __init__(self, *, alpha: float = 0.5, sigma: float = 1.0, n_neighbors: int | None = None) -> None:
        self.alpha = alpha
        self.sigma = sigma
        self.n_neighbors = n_neighbors

    def _weights(self, X: sparse.csr_array, Y: Bools) -> Floats:
        degrees = importance_degrees(
            X,
            Y,
            tau=1.0,
            alpha=self.alpha,
            sigma=self.sigma,
            n_neighbors=self.n_neighbors,
            scale=self._scales,
        )
        return degrees[:, 1:]  # τ weighs only the virtual label, which is dropped

    def _fit_cost(self, n: int, d: int, q: int) -> Cost:
        links = n * (n / 2 if self.n_neighbors is None else 2 * self.n_neighbors)
        once = distances_cost(n, d)
        seconds = 0.7 * once.seconds + 1.6e-9 * links * (q + 10)
        return Cost(seconds, once.bytes + min(8 * links, GRAPH_BYTES))


class ReliabEnhancer(PropagationEnhancer):
    """Compute RELIAB's importance degrees without its virtual label: `lp` on features mapped to [0, 1].

    Parameters
    ----------
    alpha : float, default=0.5
        The strength of propagation, from 0 to below 1.
    sigma : float, default=1.0
        The width of the graph's weights, on the scaled features.
    n_neighbors : int, default=None
        Link each row to this many near rows only. None links all.

    Attributes
    ----------
    degrees_ : ndarray of shape (n_samples, n_labels)
        Each row sums to 1.

    References
    ----------
    .. [1] Li, Zhang and Geng, 2015.
    """

    _scales = True

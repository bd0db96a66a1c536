"""KM, the kernel method of label enhancement."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from reliab_cli.estimators.constraints import POSITIVE, Rules
from reliab_cli.estimators.label_enhancement.distances import distance_blocks, distances_cost
from reliab_cli.estimators.label_enhancement.enhancer_base import Enhancer
from reliab_cli.utils.arrays import Bools, Floats
from reliab_cli.utils.cost import Cost


class KernelEnhancer(Enhancer):
    """Weigh a relevant label by how near the row is to the centre of that label's rows, in kernel space.

    With s the squared distance to that centre and ρ the largest s among the label's rows, the weight is
    1 − √(s / (ρ + δ)). An irrelevant label gets 0, so the metric `kl` is infinite on most data.

    Parameters
    ----------
    sigma : float, default=1.0
        The width of the Gaussian kernel, in the features' units.
    delta : float, default=0.01
        Keeps the weight of a label's farthest row above 0. Both defaults were chosen to come near the
        published figures; the paper's own are unknown to us.

    Attributes
    ----------
    degrees_ : ndarray of shape (n_samples, n_labels)
        Each row sums to 1.

    References
    ----------
    .. [1] Xu, Liu and Geng, "Label Enhancement for Label Distribution Learning", IJCAI 2018 and TKDE 2021.
    """

    _parameter_constraints: ClassVar[Rules] = {"sigma": [POSITIVE], "delta": [POSITIVE]}

    def __init__(self, *, sigma: float = 1.0, delta: float = 0.01) -> None:
        self.sigma = sigma
        self.delta = delta

    def _weights(self, X: sparse.csr_array, Y: Bools) -> Floats:
        centre_weights = Y / np.maximum(Y.sum(axis=0), 1)
        to_centre = np.concatenate(
            [np.exp(-block / 2) @ centre_weights for _, block in distance_blocks(X / self.sigma)]
        )
        squared = Y * np.maximum(1 - 2 * to_centre + (centre_weights * to_centre).sum(axis=0), 0)
        return Y * (1 - np.sqrt(squared / (squared.max(axis=0) + self.delta)))

    def _fit_cost(self, n: int, d: int, q: int) -> Cost:
        once = distances_cost(n, d + q)
        return Cost(1.6 * once.seconds, once.bytes)

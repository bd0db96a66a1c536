"""Dummy baselines that an enhancer has to beat. They ignore the features."""

from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.special import softmax

from reliab_cli.estimators.constraints import NON_NEGATIVE, POSITIVE, Rules
from reliab_cli.estimators.label_enhancement.enhancer_base import Enhancer, normalised
from reliab_cli.utils.arrays import Bools, Floats


class UniformEnhancer(Enhancer):
    """Give every label the same weight: a dummy baseline that sees neither features nor labels.

    Attributes
    ----------
    degrees_ : ndarray of shape (n_samples, n_labels)
        1 / n_labels everywhere.
    """

    def _weights(self, X: sparse.csr_array, Y: Bools) -> Floats:
        return np.ones(Y.shape)


class SoftLabels(Enhancer):
    """Flatten the 0/1 labels: a dummy baseline that orders a row's labels just as they do.

    The distribution is softmax(Y / temperature).

    Parameters
    ----------
    temperature : float, default=4.0
        At 4 a relevant label gets 1.28 times the weight of the others. The value is ours, from no paper.

    Attributes
    ----------
    degrees_ : ndarray of shape (n_samples, n_labels)
        Each row sums to 1.
    """

    _parameter_constraints: ClassVar[Rules] = {"temperature": [POSITIVE]}

    def __init__(self, *, temperature: float = 4.0) -> None:
        self.temperature = temperature

    def _weights(self, X: sparse.csr_array, Y: Bools) -> Floats:
        return softmax(Y / self.temperature, axis=1)


class NormalisedLabels(Enhancer):
    """Give a row's relevant labels equal weights, without propagation.

    Parameters
    ----------
    smoothing : float, default=0.001
        Added to each weight, to keep the KL divergence finite. The protocol `draws` supplies its own.

    Attributes
    ----------
    degrees_ : ndarray of shape (n_samples, n_labels)
        Each row sums to 1.

    References
    ----------
    .. [1] Li, Zhang and Geng, 2015, Table II.
    """

    _parameter_constraints: ClassVar[Rules] = {"smoothing": [NON_NEGATIVE]}

    def __init__(self, *, smoothing: float = 1e-3) -> None:
        self.smoothing = smoothing

    def _weights(self, X: sparse.csr_array, Y: Bools) -> Floats:
        return normalised(Y.astype(np.float64)) + self.smoothing

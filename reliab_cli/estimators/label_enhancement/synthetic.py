"""The data of Table II of the RELIAB paper: points from Gaussians, with known label distributions."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from reliab_cli.utils.arrays import Bools, Floats

_MEANS, _VARIANCES = (0, 0.5, 1, 1.5, 2), (0.5, 1, 1.5, 2)


class Draw(NamedTuple):
    X: Floats
    Y: Bools
    T: Floats


def draw_gaussians(n_instances: int, n_labels: int, seed: int) -> Draw:
    """Draw points from one Gaussian in the plane per label. A point's distribution is their posterior.

    Its relevant labels are those at least as likely as the one that it was drawn from.
    """
    random = np.random.default_rng(seed)
    means, variances = random.choice(_MEANS, (n_labels, 2)), random.choice(_VARIANCES, (n_labels, 2))
    source = random.integers(n_labels, size=n_instances)
    points = random.normal(means[source], np.sqrt(variances[source]))
    log_densities = -((points[:, None] - means) ** 2 / variances + np.log(variances)).sum(axis=2) / 2
    truth = softmax(log_densities, axis=1)
    return Draw(points, truth >= truth[np.arange(n_instances), source][:, None], truth)

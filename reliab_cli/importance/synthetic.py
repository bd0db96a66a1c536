"""Table II of the RELIAB paper: does propagation recover degrees that are known?"""

import numpy as np
from scipy.special import rel_entr, softmax

from reliab_cli.arrays import Floats
from reliab_cli.multilabel.common.spreading import importance_degrees

_MEANS, _VARIANCES = (0, 0.5, 1, 1.5, 2), (0.5, 1, 1.5, 2)


def importance_study(n_instances: int, n_labels: int, seed: int, smoothing: float = 1e-3) -> dict[str, float]:
    """Mean KL divergence from the true degrees, with and without propagation, for one draw of Gaussians.

    Without propagation an irrelevant label has degree 0 and the divergence is infinite, so `smoothing` is
    added to each of those degrees.
    """
    random = np.random.default_rng(seed)
    means, variances = random.choice(_MEANS, (n_labels, 2)), random.choice(_VARIANCES, (n_labels, 2))
    source = random.integers(n_labels, size=n_instances)
    points = random.normal(means[source], np.sqrt(variances[source]))
    log_densities = -((points[:, None] - means) ** 2 / variances + np.log(variances)).sum(axis=2) / 2
    truth = softmax(log_densities, axis=1)
    Y = truth >= truth[np.arange(n_instances), source][:, None]

    def divergence(degrees: Floats) -> float:
        return float(rel_entr(truth, degrees / degrees.sum(axis=1, keepdims=True)).sum(axis=1).mean())

    propagated = importance_degrees(points, Y, tau=1.0, scale=False)[:, 1:]  # τ goes with the virtual column
    return {"lp": divergence(propagated), "non-lp": divergence(Y / Y.sum(axis=1, keepdims=True) + smoothing)}

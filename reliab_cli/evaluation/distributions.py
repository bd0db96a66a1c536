"""How close recovered label distributions are to the true ones. Both are (n, q), and each row sums to 1."""

from reliab_cli.arrays import Floats
from reliab_cli.evaluation.metric import Metric


def kl(truth: Floats, recovered: Floats) -> float:
    from scipy.special import rel_entr

    return float(rel_entr(truth, recovered).sum(axis=1).mean())


DISTRIBUTION_METRICS = [Metric("kl", "KL divergence", False, "importance", kl, default=True)]

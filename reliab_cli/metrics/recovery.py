"""How close recovered label distributions are to the true ones.

Every command imports this at its start, so SciPy is imported where it is used.
"""

from typing import NamedTuple

import numpy as np

from reliab_cli.metrics.metric import Metric
from reliab_cli.utils.arrays import Bools, Floats

_DECIMALS = 12  # values that agree this far are tied


class Recovery(NamedTuple):
    """True and recovered label distributions, and the 0/1 labels that the method saw: all (n, q)."""

    truth: Floats
    recovered: Floats
    Y: Bools


def chebyshev(recovery: Recovery) -> float:
    return float(np.abs(recovery.truth - recovery.recovered).max(axis=1).mean())


def clark(recovery: Recovery) -> float:
    return float(np.linalg.norm(_relative_gaps(recovery), axis=1).mean())


def canberra(recovery: Recovery) -> float:
    return float(_relative_gaps(recovery).sum(axis=1).mean())


def kl(recovery: Recovery) -> float:
    """Compute KL(true, recovered). It is infinite if a label with a positive true value is given 0."""
    return float(_divergences(recovery.truth, recovery.recovered).mean())


def kl_reverse(recovery: Recovery) -> float:
    """Compute KL(recovered, true) without the rows where it is infinite, as the published tables do."""
    rows = _divergences(recovery.recovered, recovery.truth)
    return float(finite.mean()) if (finite := rows[np.isfinite(rows)]).size else np.nan


def cosine(recovery: Recovery) -> float:
    return _mean_cosine(recovery.truth, recovery.recovered)


def intersection(recovery: Recovery) -> float:
    return float(np.minimum(recovery.truth, recovery.recovered).sum(axis=1).mean())


def spearman(recovery: Recovery) -> float:
    """Average the rows' rank correlations. A row in which either side is constant counts as 0."""
    from scipy.stats import rankdata

    middle = (recovery.truth.shape[1] + 1) / 2
    return _mean_cosine(*(rankdata(degrees, axis=1) - middle for degrees in _rounded(recovery)))


def pair_order(recovery: Recovery) -> float:
    """Compute the fraction of label pairs that are put in the right order.

    The pairs are those of a row that have the same 0/1 value but differ in the true distribution.
    A tie counts half. NaN if there is no such pair.
    """
    (truth, recovered), Y = _rounded(recovery), recovery.Y
    n_pairs = right_less_wrong = 0
    for label in range(Y.shape[1]):
        below = (Y[:, [label]] == Y) & (truth < truth[:, [label]])
        n_pairs += below.sum()
        right_less_wrong += np.sign(recovered[:, [label]] - recovered)[below].sum()
    return float(1 + right_less_wrong / n_pairs) / 2 if n_pairs else np.nan


def _relative_gaps(recovery: Recovery) -> Floats:
    return _ratios(np.abs(recovery.truth - recovery.recovered), recovery.truth + recovery.recovered)


def _divergences(first: Floats, second: Floats) -> Floats:
    from scipy.special import rel_entr

    return rel_entr(first, second).sum(axis=1)


def _mean_cosine(first: Floats, second: Floats) -> float:
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return float(_ratios((first * second).sum(axis=1), lengths).mean())


def _ratios(above: Floats, below: Floats) -> Floats:
    """Divide, taking 0/0 as 0."""
    return np.divide(above, below, out=np.zeros(above.shape), where=below != 0)


def _rounded(recovery: Recovery) -> tuple[Floats, Floats]:
    return recovery.truth.round(_DECIMALS), recovery.recovered.round(_DECIMALS)


DISTRIBUTION_METRICS = [
    Metric("chebyshev", "Chebyshev", False, "distribution", chebyshev, default=True),
    Metric("clark", "Clark", False, "distribution", clark, default=True),
    Metric("canberra", "Canberra", False, "distribution", canberra, default=True),
    Metric("kl", "KL divergence", False, "distribution", kl, default=True),
    Metric("kl_reverse", "Reverse KL", False, "distribution", kl_reverse, default=True),
    Metric("cosine", "Cosine", True, "distribution", cosine, default=True),
    Metric("intersection", "Intersection", True, "distribution", intersection, default=True),
    Metric("spearman", "Spearman", True, "distribution", spearman, default=True),
    Metric("pair_order", "Pair order", True, "distribution", pair_order, default=True),
]

"""Bootstrap intervals for statistics that are functions of sums over rows."""

import numpy as np
from scipy import sparse

from reliab_cli.utils.arrays import Floats, Ints

N_RESAMPLES = 1000
FEWEST_GROUPS = 5  # fewer say nothing of how groups vary
_MOST_UNITS = 2000


class Bootstrap:
    """A fixed set of resamples of the rows, in which the rows of one group come and go together.

    Two tables that are summed by one instance are paired, so their differences have intervals too. More than
    2,000 groups are dealt at random into 2,000 units, whose sums vary as those of the groups do.
    """

    def __init__(self, n_rows: int, groups: Ints | None = None) -> None:
        random = np.random.RandomState(0)  # its stream is frozen, so intervals repeat in every release
        units = np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        n_groups = int(units.max()) + 1
        if (n_units := min(n_groups, _MOST_UNITS)) < n_groups:
            units = (random.permutation(n_groups) % n_units)[units]
        self._members = sparse.csr_array((np.ones(n_rows), (units, np.arange(n_rows))), (n_units, n_rows))
        n_resamples = N_RESAMPLES if n_groups >= FEWEST_GROUPS else 0
        self._counts = np.ones((1 + n_resamples, n_units))
        for counts in self._counts[1:]:
            counts[:] = np.bincount(random.randint(n_units, size=n_units), minlength=n_units)

    def sums(self, terms: np.ndarray | sparse.csr_array) -> Floats:
        """Sum terms (n, m) over the rows as they are, and then over each resample: (1 + resamples, m)."""
        return self._counts @ (self._members @ terms.astype(np.float64, copy=False))


def interval(values: Floats) -> tuple[float, float] | None:
    """Give the 95% percentile interval of a statistic of `Bootstrap.sums`; None if there are no resamples."""
    resampled = values[1:][~np.isnan(values[1:])]
    return tuple(np.quantile(resampled, [0.025, 0.975]).tolist()) if resampled.size else None

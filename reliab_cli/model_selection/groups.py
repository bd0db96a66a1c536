"""Which rows must stay on one side of every split."""

import numpy as np
from scipy import sparse

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.utils.arrays import Ints


def split_groups(data: MultiLabelData, rows: Ints | slice = slice(None)) -> Ints | None:
    """Join the groups and the copies among these rows. Return None if every row stands alone.

    Groups are numbered in the order of their first rows, so that the numbers depend on no other row.
    """
    numberings = [each[rows] for each in (data.groups, data.copies) if each is not None]
    if not numberings:
        return None
    joined = numberings[0] if len(numberings) == 1 else _joined(*numberings)
    _, first_rows, numbers = np.unique(joined, return_index=True, return_inverse=True)
    return None if len(first_rows) == len(joined) else first_rows.argsort().argsort()[numbers]


def _joined(groups: Ints, copies: Ints) -> Ints:
    """Merge any two groups that hold copies of one row."""
    from scipy.sparse.csgraph import connected_components

    offset = groups.max() + 1
    size = offset + copies.max() + 1
    links = sparse.coo_array((np.ones(len(groups)), (groups, offset + copies)), shape=(size, size))
    return connected_components(links, directed=False)[1][groups]

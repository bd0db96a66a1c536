"""Deal rows into parts so that labels are spread evenly, or so that groups stay whole."""

from collections.abc import Sequence

import numpy as np

from reliab_cli.utils.arrays import Bools, Ints


def stratified_parts(Y: Bools, sizes: Sequence[int], random: np.random.RandomState) -> Ints:
    """Assign rows to parts so that every label is spread over the parts in proportion to `sizes`.

    This is iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011), with parts of exact sizes.
    The label with the fewest unplaced rows goes first. Each of its rows joins the part that lacks the most
    of that label; a tie goes to the part with the most room, then to chance. A full part takes no more rows.
    """
    room = np.array(sizes)
    unplaced = Y.sum(axis=0)
    # Counted in units of 1/n, so that ties are exact.
    lacking = np.outer(room, unplaced)
    parts = np.full(len(Y), -1)
    while unplaced.any():
        label = random.choice(np.flatnonzero(unplaced == unplaced[unplaced > 0].min()))
        for row in random.permutation(np.flatnonzero(Y[:, label] & (parts < 0))):
            part = np.lexsort((random.random_sample(len(room)), room, lacking[:, label], room > 0))[-1]
            parts[row] = part
            room[part] -= 1
            lacking[part, Y[row]] -= len(Y)
            unplaced -= Y[row]
    parts[parts < 0] = random.permutation(np.repeat(np.arange(len(room)), room))
    return parts


def grouped_parts(groups: Ints, Y: Bools, sizes: Sequence[int], random: np.random.RandomState) -> Ints:
    """Assign rows to parts so that no group is divided and the parts come near `sizes`.

    Groups are dealt in random order, each to the part that is least full: of rows and, if Y has any columns,
    of that group's labels. The few large groups go first, so that the small ones can even things out.
    """
    _, group_of_row, n_rows = np.unique(groups, return_inverse=True, return_counts=True)
    loads = np.zeros((len(n_rows), 1 + Y.shape[1]))
    np.add.at(loads, group_of_row, np.column_stack([np.ones(len(Y)), Y]))
    loads /= np.maximum(loads.sum(axis=0), 1)
    weights = np.array([max(Y.shape[1], 1), *[1] * Y.shape[1]])  # rows count as much as all labels together
    order = random.permutation(len(n_rows))
    order = order[np.argsort(4 * n_rows[order] <= min(sizes), kind="stable")]
    filled, parts = np.zeros((len(sizes), loads.shape[1])), np.empty(len(n_rows), dtype=np.int64)
    for group in order:
        # Rounded, so that no processor breaks a tie its own way.
        fullness = ((filled * weights * loads[group]).sum(axis=1) / loads[group, 0] / sizes * len(Y)).round(9)
        parts[group] = np.lexsort((-np.asarray(sizes), fullness))[0]
        filled[parts[group]] += loads[group]
    return parts[group_of_row]

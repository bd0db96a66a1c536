"""Iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011), with parts of exact sizes."""

from collections.abc import Sequence

import numpy as np

from reliab_cli.arrays import Bools, Ints


def stratified_parts(Y: Bools, sizes: Sequence[int], random: np.random.RandomState) -> Ints:
    """Each row's part, such that every label is spread over the parts in proportion to `sizes`.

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

"""Put arrays side by side in a DataFrame, at a cost that suits a single row too."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

try:
    from pandas.api.internals import create_dataframe_from_blocks
except ImportError:  # before pandas 3
    create_dataframe_from_blocks = None


def frame_of(parts: Sequence[Any], headings: pd.Index) -> pd.DataFrame:
    """Join parts that are each a NumPy table (n, k) or the cells of one column."""
    if create_dataframe_from_blocks is None:
        frames = [pd.DataFrame(part) if getattr(part, "ndim", 1) == 2 else pd.Series(part) for part in parts]
        return pd.concat(frames, axis=1).set_axis(headings, axis=1)
    # This takes a tenth of the time of `concat`.
    blocks, start = [], 0
    for part in parts:
        if getattr(part, "ndim", 1) == 2:
            values = part.T.copy()
        else:
            column = pd.Series(part)
            values = column.to_numpy(copy=True)[None] if isinstance(column.dtype, np.dtype) else column.array
        width = len(values) if values.ndim == 2 else 1
        blocks.append((values, np.arange(start, start + width)))
        start += width
    return create_dataframe_from_blocks(blocks, pd.RangeIndex(len(parts[0])), headings)

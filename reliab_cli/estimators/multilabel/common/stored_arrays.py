"""How a method declares the arrays of its stored model, and the check of a loaded model against that."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse


class ArraySpec(NamedTuple):
    """The sizes of an array's axes, by name: q labels, d features, and others that need only agree.

    An axis may be a sum, such as d+1. An array that `indexes` a size comes after one that has that size.
    """

    shape: str
    indexes: str | None = None  # the size that its values count within
    least: int = 0


def check_arrays(estimator: Any, specs: dict[str, ArraySpec], n_features: int, n_labels: int) -> None:
    """Raise ValueError for the first of the estimator's arrays that does not fit its spec."""
    sizes = {"d": n_features, "q": n_labels}

    def expected(axis: str, found: int) -> int:
        if axis.isidentifier():
            return sizes.setdefault(axis, found)
        return sum(int(term) if term.isdigit() else sizes[term] for term in axis.split("+"))

    for name, spec in specs.items():
        array, axes = getattr(estimator, name), spec.shape.split()
        if array.ndim != len(axes) or tuple(map(expected, axes, array.shape)) != array.shape:
            raise ValueError(f"{name} has the wrong shape {array.shape}")
        values = array.data if sparse.issparse(array) else array
        if not np.isfinite(values).all():
            raise ValueError(f"{name} is not finite")
        if spec.indexes and (
            values.dtype.kind != "i" or ((values < spec.least) | (values >= sizes[spec.indexes])).any()
        ):
            raise ValueError(f"{name} holds an index that is out of range")

"""The arrays that a stored model of each built-in method must hold, and how they must fit together."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse


class Layout(NamedTuple):
    """Sizes have names: q labels, d features, and others that need only agree within one model."""

    shape: str
    indexes: str | None = None  # the size that its values count within
    least: int = 0


_SOFTMAX = {"coefficients_": Layout("q+1 d+1")}
_BINARY = {"coefficients_": Layout("q d+1")}
_CHAINS = {"orders_": Layout("chains q", "q"), "coefficients_": Layout("chains q d+q+1")}

LAYOUTS = {
    "reliab": _SOFTMAX,
    "reliab-nonreg": _SOFTMAX,
    "reliab-kernel": {
        "coefficients_": Layout("q+1 columns"),
        "factors_": Layout("d"),
        "shift_": Layout("d"),
        "landmarks_": Layout("landmarks d"),
    },
    "br": _BINARY,
    "br-l2": _BINARY,
    "clr": _BINARY | {"pairs_": Layout("pairs 2", "q"), "pair_coefficients_": Layout("pairs d+1")},
    "ecc": _CHAINS,
    "ecc-l2": _CHAINS,
    "rakel": {"subsets_": Layout("subsets size", "q"), "coefficients_": Layout("classes d+1")},
    "mlknn": {
        "factors_": Layout("d"),
        "points_": Layout("rows d"),
        "labels_": Layout("rows q"),
        "posteriors_": Layout("q counts"),
    },
    "forest": {
        "thresholds_": Layout("nodes"),
        "roots_": Layout("trees", "nodes"),
        "children_": Layout("nodes 2", "nodes", least=-1),
        "features_": Layout("nodes", "d"),
        "leaf_means_": Layout("nodes q"),
    },
}


def has_layout(method: str) -> bool:
    """Whether a model of this method is stored as plain arrays."""
    return method in LAYOUTS


def check_layout(method: str, estimator: Any, d: int, q: int) -> None:
    """Raise ValueError for what a trial prediction could miss, or would not survive."""
    if estimator.n_features_in_ != d or len(estimator.classes_) != q:
        raise ValueError("its names do not match its numbers of features and labels")
    sizes = {"2": 2, "d": d, "q": q, "d+1": d + 1, "q+1": q + 1, "d+q+1": d + q + 1}
    has_base_learner = getattr(estimator, "estimator", None) is not None
    for name, layout in LAYOUTS[method].items():
        if has_base_learner and name.endswith("coefficients_"):
            continue
        array, axes = getattr(estimator, name), layout.shape.split()
        if array.ndim != len(axes) or any(
            sizes.setdefault(axis, size) != size for axis, size in zip(axes, array.shape, strict=True)
        ):
            raise ValueError(f"{name} has the wrong shape {array.shape}")
        values = array.data if sparse.issparse(array) else array
        if not np.isfinite(values).all():
            raise ValueError(f"{name} is not finite")
        if layout.indexes and (
            values.dtype.kind != "i" or ((values < layout.least) | (values >= sizes[layout.indexes])).any()
        ):
            raise ValueError(f"{name} holds an index that is out of range")
    if method == "rakel":
        _check_powersets(estimator)


def _check_powersets(rakel: Any) -> None:
    for subset, combinations, order in zip(
        rakel.subsets_, rakel.combinations_, rakel.tie_orders_, strict=True
    ):
        if combinations.shape != (len(order), len(subset)) or sorted(order) != list(range(len(order))):
            raise ValueError("combinations_ does not match subsets_ and tie_orders_")

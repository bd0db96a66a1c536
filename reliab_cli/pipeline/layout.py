"""Whether a stored model of a built-in method holds the arrays that its class declares."""

from typing import Any

from reliab_cli.methods import registry


def has_layout(method: str) -> bool:
    """Whether a model of this method is stored as plain arrays."""
    return method in registry.METHODS and getattr(registry.load_method(method), "_layout", None) is not None


def check_layout(method: str, estimator: Any, d: int, q: int) -> None:
    """Raise ValueError for what a trial prediction could miss, or would not survive."""
    if estimator.n_features_in_ != d or len(estimator.classes_) != q:
        raise ValueError("its names do not match its numbers of features and labels")
    registry.load_method(method)._check_stored(estimator)

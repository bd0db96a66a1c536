"""An estimator that was handed over ready made, as the pattern of the one that each task fits."""

import inspect
from copy import deepcopy
from typing import Any


def copy_with(pattern: Any, offered: dict[str, Any], params: dict[str, Any]) -> Any:
    """An unfitted copy with `params`, and with those of `offered` that the pattern has at their defaults."""
    from sklearn.base import clone

    defaults = {name: each.default for name, each in inspect.signature(type(pattern)).parameters.items()}

    def is_default(name: str) -> bool:
        value = getattr(pattern, name, None)
        return value is None or (type(value) is type(defaults.get(name)) and value == defaults[name])

    changes = {name: value for name, value in offered.items() if is_default(name)} | params
    if not hasattr(pattern, "set_params"):
        if changes and all(hasattr(pattern, name) for name in defaults):
            return type(pattern)(**{name: deepcopy(getattr(pattern, name)) for name in defaults} | changes)
        copy = deepcopy(pattern)
        vars(copy).update(changes)
        return copy
    return clone(pattern).set_params(**changes)


def seed_parts(estimator: Any, seed: dict[str, Any]) -> Any:
    """Give the offered `random_state` to the estimators within this one that have none, as a config does."""
    if seed and hasattr(estimator, "set_params"):
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("__random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed["random_state"]))
    return estimator

"""What the tasks of feature selection share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from reliab_cli.methods.spec import MethodSpec
from reliab_cli.tasks.fits import Rows
from reliab_cli.utils.errors import InputError

if TYPE_CHECKING:
    from sklearn.utils import Tags

COUNT_PARAMETERS = ("n_selected", "n_features_to_select")  # by which a selector is told the count


class GivenRanking:
    """A selector whose ranking was read from a file."""

    def __init__(self, ranking: list[int]) -> None:
        self.ranking_ = ranking

    @classmethod
    def spec(cls, ranking: list[int]) -> MethodSpec:
        return MethodSpec.of(f"{cls.__module__}:{cls.__name__}", {"ranking": ranking}, None, Path())

    def fit(self, X: object, y: object = None) -> Self:
        return self

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(False), input_tags=InputTags(sparse=True))


def trial_selector(spec: MethodSpec, setting: dict[str, Any], call: str) -> Any:
    """Build a selector before any data is read, and refuse what is none. `call`: the fit that it needs."""
    if counts := {*COUNT_PARAMETERS} & {*spec.params, *setting}:
        raise InputError(
            f"the protocol sets {min(counts)!r}. Remove it, and give the numbers of features as in "
            "protocol = { counts = [10, 20] }."
        )
    offered = {"random_state": 0, "view_sizes": (1,), "n_clusters": 2, "n_selected": 1}
    if not hasattr(selector := spec.build(offered, setting), "fit"):
        raise InputError(f"{type(selector).__name__} is no selector: it needs {call}.")
    return selector


def takes_arguments(function: Callable[..., Any], count: int) -> bool:
    """Tell whether the function can be called with this many positional arguments."""
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    return True


def curve_rows(metric: str, table: pd.DataFrame) -> Rows:
    """Make the rows of curves.csv from a metric's values, counts × splits."""
    points = zip(table.index, table.mean(axis=1), table.std(axis=1), strict=True)
    return [(count, metric, mean, deviation) for count, mean, deviation in points]

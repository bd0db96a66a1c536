"""A user's function as a metric, and the version of any metric's code."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reliab_cli.methods.spec import MethodSpec
from reliab_cli.metrics.metric import Metric
from reliab_cli.utils.errors import InputError


@dataclass(frozen=True)
class OwnMetric:
    """Called like a built-in measure. It travels to the workers when a grid is tuned by it."""

    name: str
    spec: MethodSpec
    call: Callable[..., Any]  # the task's way to hand the function its arguments

    def __call__(self, *measured: Any) -> float:
        with self.spec.code.importable():
            try:
                return float(self.call(self._function, *measured))
            except InputError:
                raise
            except (Exception, SystemExit) as error:  # a user's function may raise anything
                raise InputError(
                    f"The metric {self.name!r} failed: {type(error).__name__}: {error}. It must return one "
                    "number. Correct it and run again; finished fits are kept."
                ) from error

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return self.spec.factory()

    def __reduce__(self) -> tuple[Any, ...]:
        return OwnMetric, (self.name, self.spec, self.call)


def metric_version(metric: Metric) -> list[Any]:
    """Return what the cache key of a fit must hold if this metric picks from its grid."""
    measure = metric.measure
    if isinstance(measure, OwnMetric):
        return [measure.spec.method, metric.higher_is_better, measure.spec.version()]
    return [metric.name]

"""The list of tasks."""

from collections.abc import Iterable
from importlib import import_module

from reliab_cli.tasks.task import Task

# Each module defines `TASK`. The first is the default.
_MODULES = [
    "classification",
    "multiview_selection",
    "enhancement",
]

TASKS: dict[str, Task] = {
    task.name: task for task in (import_module(f"reliab_cli.tasks.{module}").TASK for module in _MODULES)
}
DEFAULT_TASK = next(iter(TASKS))


def infer_task(method_families: Iterable[str], data_kinds: Iterable[str]) -> Task:
    """Return the first task that suits the first built-in method, and then the first known kind of data."""
    family, kind = next(iter(method_families), None), next(iter(data_kinds), None)
    return max(TASKS.values(), key=lambda task: (task.method_family == family, task.data_kind == kind))

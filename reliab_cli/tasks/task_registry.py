"""The list of tasks."""

from collections.abc import Collection, Iterable
from importlib import import_module

from reliab_cli.tasks.task import Task

# Each module defines `TASK`. The first is the default.
_MODULES = [
    "classification",
    "multiview_selection",
    "enhancement",
    "multilabel_selection",
]

TASKS: dict[str, Task] = {
    task.name: task for task in (import_module(f"reliab_cli.tasks.{module}").TASK for module in _MODULES)
}
DEFAULT_TASK = next(iter(TASKS))


def infer_task(method_families: Iterable[Collection[str]], data_kinds: Iterable[str]) -> Task:
    """Return the first task that suits the built-in methods, in order, and then the first known kind of data.

    method_families: for each method, the families that it belongs to.
    """
    families, kind = list(method_families), next(iter(data_kinds), None)
    return max(
        TASKS.values(),
        key=lambda task: (*(task.method_family in each for each in families), task.data_kind == kind),
    )

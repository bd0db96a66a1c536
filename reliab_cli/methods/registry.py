"""The built-in methods: each is one line of its task's list, and is imported only when used."""

from importlib import import_module
from typing import Any, NamedTuple

from reliab_cli.methods.classifiers import CLASSIFIERS
from reliab_cli.methods.enhancers import ENHANCERS
from reliab_cli.methods.selectors import SELECTORS

_PACKAGES = {"multilabel": "multilabel", "multiview": "feature_selection", "importance": "label_enhancement"}


class Method(NamedTuple):
    task: str
    title: str  # as printed in tables
    module: str
    attribute: str
    revision: int  # raise it when the results at its defaults change: the suites' stored scores carry it


def _method(task: str, title: str, target: str, revision: int) -> Method:
    module, attribute = target.split(":")
    return Method(task, title, f"reliab_cli.estimators.{_PACKAGES[task]}.{module}", attribute, revision)


METHODS = {
    name: _method(task, *line)
    for task, lines in {"multilabel": CLASSIFIERS, "multiview": SELECTORS, "importance": ENHANCERS}.items()
    for name, line in lines.items()
}


def method_names(task: str) -> list[str]:
    return [name for name, method in METHODS.items() if method.task == task]


def canonical_name(method: str) -> str:
    """A built-in name may be typed in any letter case."""
    return method.lower() if method.lower() in METHODS else method


def method_title(name: str) -> str:
    """How tables print a method: the papers' spelling for a built-in name, else the name itself."""
    return METHODS[name].title if name in METHODS else name


def load_method(name: str) -> Any:
    """The class of a built-in method."""
    return getattr(import_module(METHODS[name].module), METHODS[name].attribute)

"""The built-in methods. Each is one line of its family's list, and is imported only when it is used."""

from importlib import import_module
from typing import Any, NamedTuple

from reliab_cli.methods.classifiers import CLASSIFIERS
from reliab_cli.methods.enhancers import ENHANCERS
from reliab_cli.methods.label_selectors import LABEL_SELECTORS
from reliab_cli.methods.selectors import SELECTORS


class MethodFamily(NamedTuple):
    """Estimators with one interface. Several tasks may use one family."""

    title: str
    noun: str  # for one member, in messages
    lines: dict[str, tuple[str, str, int]]
    is_public: bool = True  # whether its classes are in `reliab_cli.__all__`
    borrowed: tuple[str, ...] = ()  # methods of another family's list that serve in this one too


# Each is named after its package in `estimators`.
METHOD_FAMILIES = {
    "multilabel": MethodFamily("Multi-label classifiers", "a multi-label classifier", CLASSIFIERS),
    "feature_selection": MethodFamily(
        "Multi-view feature selectors", "a multi-view feature selector", SELECTORS
    ),
    "label_selection": MethodFamily(
        "Multi-label feature selectors",
        "a multi-label feature selector",
        LABEL_SELECTORS,
        borrowed=("all-features", "random"),
    ),
    "label_enhancement": MethodFamily(
        "Label enhancers, which recover degrees of importance", "a label enhancer", ENHANCERS, is_public=False
    ),
}


class Method(NamedTuple):
    family: str  # the one whose list has its line
    title: str  # as printed in tables
    module: str
    attribute: str
    revision: int  # raise it when the results at its defaults change: the suites' stored scores carry it


def _method(family: str, title: str, target: str, revision: int) -> Method:
    module, attribute = target.split(":")
    return Method(family, title, f"reliab_cli.estimators.{family}.{module}", attribute, revision)


METHODS = {
    name: _method(key, *line)
    for key, family in METHOD_FAMILIES.items()
    for name, line in family.lines.items()
}


def method_names(family: str) -> list[str]:
    return [*METHOD_FAMILIES[family].lines, *METHOD_FAMILIES[family].borrowed]


def families_of(name: str) -> list[str]:
    """List the families in which a built-in method serves."""
    return [family for family in METHOD_FAMILIES if name in method_names(family)]


def canonical_name(method: str) -> str:
    """Return a built-in name in lower case, and any other as it is."""
    return method.lower() if method.lower() in METHODS else method


def method_title(name: str) -> str:
    """Return the papers' spelling of a built-in name, and any other name as it is."""
    return METHODS[name].title if name in METHODS else name


def load_method(name: str) -> Any:
    """Import the class of a built-in method."""
    return getattr(import_module(METHODS[name].module), METHODS[name].attribute)

"""reliab: from raw benchmark files to a paper's finished tables. Only the names in `__all__` are public.

Type checkers read them from `__init__.pyi`, which `make pages` writes.
"""

from importlib import import_module

from reliab_cli.methods.registry import METHOD_FAMILIES as _FAMILIES
from reliab_cli.methods.registry import METHODS as _METHODS

# Each is imported on first use, so that the command starts quickly.
_MODULES = {
    "InputError": "reliab_cli.utils.errors",
    "compare": "reliab_cli.api.comparing",
    "evaluate": "reliab_cli.api.evaluating",
    "fit_model": "reliab_cli.api.fitting",
    "load_dataset": "reliab_cli.datasets.loading",
    "load_model": "reliab_cli.pipeline.model",
    "review_labels": "reliab_cli.api.fitting",
    "run_experiment": "reliab_cli.experiment.runner",
    **{method.attribute: method.module for method in _METHODS.values() if _FAMILIES[method.family].is_public},
}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

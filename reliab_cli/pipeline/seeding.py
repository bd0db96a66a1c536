"""Seed the global generators, so that a method repeats even if it has no `random_state`."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from threading import Lock
from types import ModuleType
from typing import Any

import numpy as np

_changing_finders = Lock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed Python, NumPy and PyTorch. The last is slow to import, so it waits for a method to load it."""
    random.seed(seed)
    np.random.seed(seed)
    if (torch := sys.modules.get("torch")) is not None:
        torch.manual_seed(seed)
        yield
        return
    (finder := _SeedTorchOnImport(seed)).install()
    try:
        yield
    finally:
        finder.remove()


class _SeedTorchOnImport(MetaPathFinder):
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def install(self) -> None:
        with _changing_finders:
            sys.meta_path = [self, *sys.meta_path]

    def remove(self) -> None:
        # A new list, since an import in another thread would skip a finder if the one that it reads shrank.
        with _changing_finders:
            sys.meta_path = [each for each in sys.meta_path if each is not self]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        self.remove()  # let the other finders answer
        try:
            spec = find_spec(name)
        finally:
            self.install()
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                # The import may draw from these, which a later fit in the same process would not see.
                states = random.getstate(), np.random.get_state()
                execute(module)
                random.setstate(states[0])
                np.random.set_state(states[1])
                module.manual_seed(self.seed)

            spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec

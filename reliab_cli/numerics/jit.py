"""Decorators that compile our inner loops, called kernels here, with numba.

A kernel that another one calls is compiled as a part of its caller, where it is optimised with the rest. Its
copies give the same bits only if the compiler may not reorder arithmetic, so it may do so in a
`summing_kernel` alone.
"""

import zlib
from collections.abc import Callable
from functools import cached_property, update_wrapper
from operator import attrgetter
from pathlib import Path
from typing import Any

from reliab_cli.numerics.compiling import COMPILER, cached_dispatcher

# Left unset, fastmath is inherited from the caller.
EXACT: Any = {"fastmath": False, "error_model": "numpy"}
# numba renews its cache only when a kernel's own file changes. These shape the kernels of other files.
_SHARED_FILES = (
    "jit.py",
    "pipelines.py",
    "searching.py",
    "simd.py",
    "vectors.py",
    "weka/line_search.py",
    "weka/inverse_hessian.py",
)
_SHARED_SOURCE = b"".join((Path(__file__).parent / name).read_bytes() for name in _SHARED_FILES)


class Kernel:
    """A function that is compiled at its first call. Until then, numba is not even imported."""

    # A method would add a frame of Python to calls that take only microseconds.
    __call__: Any = property(attrgetter("dispatcher"))

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        function.__qualname__ += f"_{zlib.crc32(_SHARED_SOURCE):x}"
        self.py_func, self.options = function, EXACT | {"nogil": True, "no_cfunc_wrapper": True} | options

    def __reduce__(self) -> str:
        return str(vars(self)["__qualname__"])  # by name, as a function is pickled

    def for_steps(self, n_steps: int) -> Callable[..., Any]:
        """Return the plain function for a job so short that loading numba would take longer.

        A step is about ten microseconds of plain Python.
        """
        if "dispatcher" in vars(self) or n_steps > COMPILER.patience:
            return self
        COMPILER.patience -= n_steps
        return self.py_func

    @cached_property
    def dispatcher(self) -> Any:
        """The form that Python calls."""
        with COMPILER.timing():
            from reliab_cli.numerics.pipelines import Pipeline

            return cached_dispatcher(self.py_func, pipeline_class=Pipeline, **self.options)

    @cached_property
    def _numba_type_(self) -> Any:
        """The form that another kernel calls. numba asks for it by this name."""
        import numba

        from reliab_cli.numerics.pipelines import Pipeline

        options = {"pipeline_class": Pipeline, "no_cpython_wrapper": True, **self.options}
        self._inner = numba.njit(**options)(self.py_func)  # its type refers to it only weakly
        return numba.typeof(self._inner)


def kernel(function: Callable[..., Any]) -> Kernel:
    """Compile on first use, and keep the machine code on disk."""
    return Kernel(function)


def lean_kernel(function: Callable[..., Any]) -> Kernel:
    """Compile a kernel that makes no arrays, and so is spared the cost of counting references."""
    return Kernel(function, _nrt=False)


def finite_kernel(function: Callable[..., Any]) -> Kernel:
    """Compile a lean kernel that meets only finite numbers, which lets a running maximum be vectorised."""
    return Kernel(function, _nrt=False, fastmath={"nnan", "ninf", "nsz"})


def summing_kernel(function: Callable[..., Any]) -> Kernel:
    """Compile a kernel whose sums may be reordered and vectorised. Call it from Python only.

    It must not test for infinity: once reordered, isfinite(a + b) is always true.
    """
    return Kernel(function, fastmath={"reassoc", "contract", "nsz"})

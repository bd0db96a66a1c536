"""Decorators that compile our inner loops, called kernels here, with numba.

A kernel that another one calls exists twice, alone and inside its caller, and is optimised once more there.
Which copy runs depends on what numba has cached and on the order of loading. The copies give the same bits
only if the compiler may not reorder arithmetic, so it may do so in a `summing_kernel` alone.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from reliab_cli.numerics.compiling import cached_dispatcher

# Compiled code calls an intrinsic without the first argument of its definition, which types cannot express.
intrinsic: Callable[..., Any] = numba.extending.intrinsic

# Left unset, fastmath is inherited from the caller.
EXACT: Any = {"fastmath": False, "error_model": "numpy"}
# numba renews its cache only when a kernel's own file changes. These shape the kernels of other files.
_SHARED_FILES = (
    "jit.py",
    "simd.py",
    "vectors.py",
    "weka/line_search.py",
    "weka/inverse_hessian.py",
)
_SHARED_SOURCE = b"".join((Path(__file__).parent / name).read_bytes() for name in _SHARED_FILES)


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    function.__qualname__ += f"_{zlib.crc32(_SHARED_SOURCE):x}"
    return cached_dispatcher(function, nogil=True, **(EXACT | options))


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the machine code on disk."""
    return _compile(function)


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel that makes no arrays, and so is spared the cost of counting references."""
    return _compile(function, _nrt=False)


def finite_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a lean kernel that meets only finite numbers, which lets a running maximum be vectorised."""
    return _compile(function, _nrt=False, fastmath={"nnan", "ninf", "nsz"})


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel whose sums may be reordered and vectorised. Call it from Python only.

    It must not test for infinity: once reordered, isfinite(a + b) is always true.
    """
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})

"""What compiled loops need in order to run on vector registers, in float32 and float64 alike.

numba calls the C library for exp and log one value at a time, and keeps no array in registers.
The functions here, callable from compiled code only, make up for both.
"""

import math
import zlib
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import overload
from numpy.typing import DTypeLike

from reliab_cli.arrays import Floats

# Compiled code calls an intrinsic without the first argument of its definition, which types cannot express.
intrinsic: Callable[..., Any] = numba.extending.intrinsic

TILE_BYTES = 128  # four AVX2 registers
SQUARE = 8

_OPTIONS: Any = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
_MANTISSA_BITS = {32: 23, 64: 52}
_EXPONENT_BIAS = {32: 127, 64: 1023}
# numba renews its cache only when a kernel's own file changes. These hold kernels that other files call.
_SHARED_SOURCE = b"".join(
    Path(__file__).with_name(name).read_bytes() for name in ("simd.py", "line_search.py")
)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
    """Zeros that start on a tile boundary. They take memory only as far as they are written."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    storage = np.zeros(size + TILE_BYTES, np.uint8)
    start = -storage.ctypes.data % TILE_BYTES
    return storage[start : start + size].view(dtype).reshape(shape)


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    function.__qualname__ += f"_{zlib.crc32(_SHARED_SOURCE):x}"
    return numba.njit(cache=True, nogil=True, **(_OPTIONS | options))(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the machine code on disk."""
    return _compile(function)


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that makes no arrays, and so is spared the cost of counting references."""
    return _compile(function, _nrt=False)


def finite_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A lean kernel that meets only finite numbers, which lets a running maximum be vectorised."""
    return _compile(function, _nrt=False, fastmath=True)


@intrinsic
def _power_of_two(_context: Any, exponent: Any) -> Any:
    """2 ** exponent, for a float that holds a whole number."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        width = exponent.bitwidth
        bits = ir.IntType(width)
        whole = builder.sext(builder.fptosi(arguments[0], ir.IntType(32)), bits)
        biased = builder.add(whole, bits(_EXPONENT_BIAS[width]))
        return builder.bitcast(builder.shl(biased, bits(_MANTISSA_BITS[width])), arguments[0].type)

    return exponent(exponent), generate


@intrinsic
def _floor_log2(_context: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        width = value.bitwidth
        bits, small = ir.IntType(width), ir.IntType(32)
        biased = builder.lshr(builder.bitcast(arguments[0], bits), bits(_MANTISSA_BITS[width]))
        whole = builder.sub(builder.trunc(biased, small), small(_EXPONENT_BIAS[width]))
        return builder.sitofp(whole, arguments[0].type)

    return value(value), generate


def exp_nonpositive(x: Any) -> Any:
    """exp(x) for x ≤ 0. Results too small to matter are 0, as subnormal numbers are slow."""
    raise TypeError("callable from compiled code only")


@overload(exp_nonpositive, jit_options=_OPTIONS)
def _exp_nonpositive(x: Any) -> Any:
    real, degree, lowest = (np.float32, 6, -50.0) if x.bitwidth == 32 else (np.float64, 12, -300.0)
    series = tuple(real(math.log(2) ** k / math.factorial(k)) for k in range(degree, -1, -1))

    def compute(x: Any) -> Any:
        in_twos = max(x, real(lowest)) * real(1 / math.log(2))
        whole = np.rint(in_twos)
        fraction = in_twos - whole
        total = series[0]
        for k in range(1, degree + 1):
            total = total * fraction + series[k]
        return total * _power_of_two(whole) if x > real(lowest) else real(0)

    return compute


def log1p_nonnegative(x: Any) -> Any:
    """log(1 + x) for x ≥ 0, to full relative precision however small x is."""
    raise TypeError("callable from compiled code only")


@overload(log1p_nonnegative, jit_options=_OPTIONS)
def _log1p_nonnegative(x: Any) -> Any:
    real, terms = (np.float32, 4) if x.bitwidth == 32 else (np.float64, 10)
    series = tuple(real(2 / (2 * k + 1)) for k in range(terms - 1, -1, -1))

    def compute(x: Any) -> Any:
        # log(u) = k·log 2 + 2·artanh((u − 2^k) / (u + 2^k)), with 2^k the power nearest to u.
        u = real(1) + x
        whole = _floor_log2(u * real(math.sqrt(2)))
        nearest = _power_of_two(whole)
        ratio = (x if whole == real(0) else u - nearest) / (u + nearest)
        square = ratio * ratio
        total = series[0]
        for k in range(1, terms):
            total = total * square + series[k]
        return whole * real(math.log(2)) + ratio * total

    return compute


@intrinsic
def sum_tiles(_context: Any, tiles: Any, indices: Any, values: Any, start: Any, stop: Any, out: Any) -> Any:
    """out[:] = Σ values[e] · tiles[indices[e]] over start ≤ e < stop. A tile is a row of TILE_BYTES bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tile_data, index_data, value_data, out_data = (
            context.make_array(signature.args[k])(context, builder, arguments[k]).data for k in (0, 1, 2, 5)
        )
        lanes = TILE_BYTES * 8 // tiles.dtype.bitwidth
        vector = ir.VectorType(context.get_value_type(tiles.dtype), lanes)
        total = cgutils.alloca_once(builder, vector)
        builder.store(vector(None), total)
        first, last = (context.cast(builder, arguments[k], signature.args[k], numba.intp) for k in (3, 4))
        with cgutils.for_range(builder, last, start=first) as loop:
            row = builder.load(builder.gep(index_data, [loop.index]))
            value = builder.load(builder.gep(value_data, [loop.index]))
            tile = builder.load(builder.gep(builder.bitcast(tile_data, vector.as_pointer()), [row]), align=4)
            single = builder.insert_element(vector(None), value, ir.IntType(32)(0))
            spread = builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), lanes)(None))
            builder.store(builder.fadd(builder.load(total), builder.fmul(spread, tile)), total)
        builder.store(builder.load(total), builder.bitcast(out_data, vector.as_pointer()), align=4)

    return numba.void(tiles, indices, values, start, stop, out), generate


@intrinsic(prefer_literal=True)
def transpose_square(
    _context: Any, source: Any, row: Any, column: Any, target: Any, to_row: Any, to_column: Any, add: Any
) -> Any:
    """Copy, or add, the square at source[row, column] to target[to_row, to_column], transposed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Squares of one register a row; a float64 block is four of them.
        side = 256 // source.dtype.bitwidth
        vector = ir.VectorType(context.get_value_type(source.dtype), side)

        def address(k: int, down: int, across: int) -> Any:
            array = context.make_array(signature.args[k])(context, builder, arguments[k])
            place = [
                builder.add(
                    context.cast(builder, arguments[j], signature.args[j], numba.intp), cgutils.intp_t(by)
                )
                for j, by in ((k + 1, down), (k + 2, across))
            ]
            pointer = cgutils.get_item_pointer(context, builder, signature.args[k], array, place)
            return builder.bitcast(pointer, vector.as_pointer())

        def interleave(a: Any, b: Any, first: int) -> Any:
            order = [first + k // 2 + side * (k % 2) for k in range(side)]
            return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), side)(order))

        for down, across in product(range(0, SQUARE, side), repeat=2):
            rows, half = [builder.load(address(0, down + k, across), align=4) for k in range(side)], side // 2
            for _ in range(side.bit_length() - 1):
                rows = [interleave(rows[k], rows[k + half], at) for k in range(half) for at in (0, half)]
            for k, values in enumerate(rows):
                place = address(3, across + k, down)
                total = builder.fadd(builder.load(place, align=4), values) if add.literal_value else values
                builder.store(total, place, align=4)

    if not isinstance(add, numba.types.BooleanLiteral):
        return None
    return numba.void(source, row, column, target, to_row, to_column, add), generate


@lean_kernel
def dot(a: Floats, b: Floats) -> float:
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return np.float64(total)


@lean_kernel
def add_scaled(target: Floats, factor: float, source: Floats) -> None:
    scale = target.dtype.type(factor)
    for i in range(len(target)):
        target[i] += scale * source[i]


@lean_kernel
def set_scaled(target: Floats, factor: float, source: Floats) -> None:
    scale = target.dtype.type(factor)
    for i in range(len(target)):
        target[i] = scale * source[i]


@lean_kernel
def _add_scaled_and_dot(target: Floats, factor: float, source: Floats, other: Floats) -> float:
    scale, total = target.dtype.type(factor), target.dtype.type(0)
    for i in range(len(target)):
        value = target[i] + scale * source[i]
        total += value * other[i]
        target[i] = value
    return np.float64(total)


@lean_kernel
def history_pair(history: Floats, memory: int, size: int, pair: int) -> tuple[Floats, Floats]:
    """Where a flat ring of `memory` pairs keeps a step and its change of gradient.

    Newer pairs come first, so that the recursion's first pass reads main memory in one sweep.
    """
    start = 2 * size * (memory - 1 - pair % memory)
    return history[start : start + size], history[start + size : start + 2 * size]


@lean_kernel
def apply_inverse_hessian(vector: Floats, history: Floats, notes: Floats, n_pairs: int, scale: float) -> None:
    """The two-loop recursion of L-BFGS, in place, from the initial matrix scale · I.

    notes is (2, memory): each pair's product of step and change of gradient, and a row to work in.
    """
    if n_pairs == 0:
        return
    curvatures, shares, size = notes[0], notes[1], len(vector)
    memory = len(shares)
    oldest, newest = max(0, n_pairs - memory), n_pairs - 1
    step, difference = history_pair(history, memory, size, newest)
    product = dot(step, vector)
    for pair in range(newest, oldest - 1, -1):
        shares[pair % memory] = share = product / curvatures[pair % memory]
        step, earlier = history_pair(history, memory, size, max(pair - 1, oldest))
        product = _add_scaled_and_dot(vector, -share, difference, step if pair > oldest else difference)
        difference = earlier
    if scale != 1:
        for i in range(size):
            vector[i] *= vector.dtype.type(scale)
    product *= scale
    for pair in range(oldest, n_pairs):
        later, difference = history_pair(history, memory, size, min(pair + 1, newest))
        factor = shares[pair % memory] - product / curvatures[pair % memory]
        product = _add_scaled_and_dot(vector, factor, step, difference)
        step = later

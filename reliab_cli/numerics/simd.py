"""Vector instructions for compiled loops, in float32 and float64 alike.

numba calls the C library for exp and log one value at a time, keeps no array in registers, and vectorises a
sum only if it may choose the order. The functions here, callable from compiled code only, make up for that.

The module is kept for speed. Against the C library's functions and SciPy's sparse products, it makes a whole
fit of br-l2 2.2 times as fast on emotions and 1.7 times on medical (`benchmarks/solvers.py --only simd`).
"""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import overload
from numpy.typing import DTypeLike

from reliab_cli.numerics.jit import EXACT
from reliab_cli.utils.arrays import Floats

# Compiled code calls an intrinsic without the first argument of its definition, which types cannot express.
intrinsic: Callable[..., Any] = numba.extending.intrinsic

TILE_BYTES = 128  # four AVX2 registers
SQUARE = 8

_REGISTER_BYTES, _LINE_BYTES = 32, 64
_MANTISSA_BITS = {32: 23, 64: 52}
_EXPONENT_BIAS = {32: 127, 64: 1023}


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
    """Allocate zeros that start on a tile boundary. They take memory only as far as they are written."""
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
    """Allocate an uninitialised array that starts on a tile boundary."""
    return _aligned(np.empty, shape, dtype)


def _aligned(allocate: Callable[..., Any], shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    storage = allocate(size + TILE_BYTES, np.uint8)
    start = -storage.ctypes.data % TILE_BYTES
    return storage[start : start + size].view(dtype).reshape(shape)


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = a.type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * 3)
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.{suffix}")
    return builder.call(function, [a, b, c])


def _spread(builder: Any, value: Any, vector: Any) -> Any:
    single = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), vector.count)(None))


@intrinsic
def multiply_add(_context: Any, a: Any, b: Any, c: Any) -> Any:
    """Compute a · b + c in the type of c, as one instruction where the processor has it."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _multiply_add(builder, *arguments)

    return c(c, c, c), generate


@intrinsic
def _power_of_two(_context: Any, exponent: Any) -> Any:
    """Compute 2 ** exponent, for a float that holds a whole number."""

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
    """Compute exp(x) for x ≤ 0. Results too small to matter are 0, as subnormal numbers are slow."""
    raise TypeError("callable from compiled code only")


@overload(exp_nonpositive, jit_options=EXACT)
def _exp_nonpositive(x: Any) -> Any:
    real, degree, lowest = (np.float32, 6, -50.0) if x.bitwidth == 32 else (np.float64, 12, -300.0)
    series = tuple(real(math.log(2) ** k / math.factorial(k)) for k in range(degree, -1, -1))

    def compute(x: Any) -> Any:
        in_twos = max(x, real(lowest)) * real(1 / math.log(2))
        whole = np.rint(in_twos)
        fraction = in_twos - whole
        total = series[0]
        for k in range(1, degree + 1):
            total = multiply_add(total, fraction, series[k])
        return total * _power_of_two(whole) if x > real(lowest) else real(0)

    return compute


def log1p_nonnegative(x: Any) -> Any:
    """Compute log(1 + x) for x ≥ 0, to full relative precision however small x is."""
    raise TypeError("callable from compiled code only")


@overload(log1p_nonnegative, jit_options=EXACT)
def _log1p_nonnegative(x: Any) -> Any:
    real, terms = (np.float32, 4) if x.bitwidth == 32 else (np.float64, 10)
    series = tuple(real(2 / (2 * k + 1)) for k in range(terms - 1, -1, -1))

    def compute(x: Any) -> Any:
        # log(u) = k·log 2 + 2·artanh((u − 2^k) / (u + 2^k)), with 2^k the power nearest to u.
        u = real(1) + x
        whole = _floor_log2(u * real(math.sqrt(2)))
        nearest = _power_of_two(whole)
        ratio = (x if whole == real(0) else u - nearest) / (u + nearest)
        size = max(abs(ratio), real(1e-15))  # a subnormal square would be ten times slower, and adds nothing
        square = size * size
        total = series[0]
        for k in range(1, terms):
            total = multiply_add(total, square, series[k])
        return multiply_add(ratio, total, whole * real(math.log(2)))

    return compute


@intrinsic
def sum_tiles(_context: Any, tiles: Any, indices: Any, values: Any, start: Any, stop: Any, out: Any) -> Any:
    """Write Σ values[e] · tiles[indices[e]] over start ≤ e < stop to `out`. A tile has TILE_BYTES bytes."""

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
            spread = _spread(builder, value, vector)
            builder.store(_multiply_add(builder, spread, tile, builder.load(total)), total)
        builder.store(builder.load(total), builder.bitcast(out_data, vector.as_pointer()), align=4)

    return numba.void(tiles, indices, values, start, stop, out), generate


@intrinsic(prefer_literal=True)
def transpose_square(
    _context: Any, source: Any, row: Any, column: Any, target: Any, to_row: Any, to_column: Any, add: Any
) -> Any:
    """Copy, or add, the square at source[row, column] to target[to_row, to_column], transposed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Squares of one register a row; a float64 block is four of them.
        side = _REGISTER_BYTES * 8 // source.dtype.bitwidth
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


def _folded(builder: Any, total: Any, lanes: int) -> Any:
    """Add a vector's halves until it has this many lanes."""
    while (half := total.type.count // 2) >= lanes:
        masks = (ir.VectorType(ir.IntType(32), half)(list(range(at, at + half))) for at in (0, half))
        total = builder.fadd(*(builder.shuffle_vector(total, total, mask) for mask in masks))
    return total


def _sum_in_lanes(context: Any, builder: Any, real: Any, length: Any, factors: Callable[..., Any]) -> Any:
    """Sum `length` products in a fixed order: by whole tiles, then by registers, then one by one.

    factors(vector, index) emits the two vectors to multiply, which start at that index.
    """
    element, size = context.get_value_type(real), real.bitwidth // 8
    done, total = cgutils.intp_t(0), ir.VectorType(element, TILE_BYTES // size)(None)
    for lanes in (TILE_BYTES // size, _REGISTER_BYTES // size, 1):
        total = _folded(builder, total, lanes)
        running = cgutils.alloca_once_value(builder, total)
        stop = builder.and_(length, cgutils.intp_t(-lanes))
        with cgutils.for_range_slice(builder, done, stop, cgutils.intp_t(lanes)) as (index, _):
            a, b = factors(total.type, index)
            builder.store(_multiply_add(builder, a, b, builder.load(running)), running)
        done, total = stop, builder.load(running)
    return builder.extract_element(total, ir.IntType(32)(0))


def _place(builder: Any, array: Any, index: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())


def _are_alike(*arrays: Any) -> bool:
    return all((array.dtype, array.ndim, array.layout) == (arrays[0].dtype, 1, "C") for array in arrays)


@intrinsic
def sum_products(_context: Any, a: Any, b: Any) -> Any:
    """Compute Σ a[i] · b[i] over the length of a."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = [context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 1)]

        def factors(vector: Any, index: Any) -> list[Any]:
            return [builder.load(_place(builder, array, index, vector), align=4) for array in arrays]

        return _sum_in_lanes(context, builder, a.dtype, arrays[0].nitems, factors)

    return (a.dtype(a, b), generate) if _are_alike(a, b) else None


@intrinsic
def sweep_four(_context: Any, vector: Any, rows: Any, target: Any, added: Any, factors: Any) -> Any:
    """Multiply `vector` with four rows and, in the same pass, add Σ factors[k] · added[k] to `target`.

    Either `rows` or `added` may be an empty tuple. The length, that of `vector`, is in whole tiles.
    """
    real = vector.dtype

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def opened(k: int) -> list[Any]:
            kinds, values = signature.args[k], cgutils.unpack_tuple(builder, arguments[k])
            return [
                context.make_array(kind)(context, builder, v) for kind, v in zip(kinds, values, strict=True)
            ]

        def load(array: Any, index: Any) -> Any:
            return builder.load(_place(builder, array, index, line), align=4)

        common, out = (context.make_array(vector)(context, builder, arguments[k]) for k in (0, 2))
        line = ir.VectorType(context.get_value_type(real), _LINE_BYTES * 8 // real.bitwidth)
        partners, sources = opened(1), opened(3)
        weights = [
            _spread(builder, context.cast(builder, value, numba.float64, real), line)
            for value in cgutils.unpack_tuple(builder, arguments[4])
        ]
        totals = [cgutils.alloca_once_value(builder, line(None)) for _ in partners]
        span = cgutils.intp_t(0), common.nitems, cgutils.intp_t(line.count)
        with cgutils.for_range_slice(builder, *span) as (index, _):
            for partner, total in zip(partners, totals, strict=True):
                a, b = load(partner, index), load(common, index)
                builder.store(_multiply_add(builder, a, b, builder.load(total)), total)
            if sources:
                value = load(out, index)
                for source, weight in zip(sources, weights, strict=True):
                    value = _multiply_add(builder, weight, load(source, index), value)
                builder.store(value, _place(builder, out, index, line), align=4)
        sums = [
            builder.extract_element(_folded(builder, builder.load(t), 1), ir.IntType(32)(0)) for t in totals
        ]
        wide = [context.cast(builder, value, real, numba.float64) for value in sums]
        return context.make_tuple(builder, signature.return_type, wide)

    if not _are_alike(vector, target, *rows, *added):
        return None
    return numba.types.Tuple([numba.float64] * len(rows))(vector, rows, target, added, factors), generate


@intrinsic
def use_widest_registers(_context: Any) -> Any:
    """Let the loops of the calling kernel use AVX-512, which LLVM holds back on Intel's processors."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> None:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')  # llvmlite does not list it

    return numba.void(), generate

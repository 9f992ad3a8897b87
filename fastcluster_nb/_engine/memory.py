"""Moving vectors to and from C-contiguous arrays.

Offsets are flat, whatever the array's shape. Accesses are checked under NUMBA_BOUNDSCHECK=1.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numpy.typing import DTypeLike

from .jit import inline, intrinsic, unsigned
from .simd import (
    Vector,
    broadcast,
    call_llvm,
    convert_lanes,
    is_lane_count,
    lane_count,
    lowest_bit,
    mangled,
    sum_lanes,
)
from .target import CACHE_LINE, MASK_LANES, PANEL_BYTES, TARGET

_BYTES_AHEAD = 4096


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An array that starts on a cache line, so that whole-register loads never straddle two."""
    buffer = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % CACHE_LINE)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    array = aligned_empty(shape, dtype)
    array.fill(0)
    return array


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def unshared_rows(n_rows: int, least_width: int, dtype: DTypeLike) -> np.ndarray:
    """Zeros in rows that share no cache line, for threads that each keep writing to their own."""
    width = round_up(least_width, 2 * CACHE_LINE // np.dtype(dtype).itemsize)
    return aligned_zeros((n_rows, width), dtype)


class _Access:
    """Emits one load or store of `vector` at offset `args[1]` of the array `args[0]`."""

    def __init__(self, context: Any, builder: Any, array: Any, vector: Vector, args: Any) -> None:
        self.context, self.builder, self.vector = context, builder, vector
        self.array, self.at = context.make_array(array)(context, builder, args[0]), args[1]
        self.type = context.get_value_type(vector)
        element = builder.gep(self.array.data, [self.at])
        self.pointer = builder.bitcast(element, self.type.as_pointer())

    def _check(self, count: Any = None) -> None:
        if not config.BOUNDSCHECK:
            return
        builder, size = self.builder, self.at.type(self.vector.lanes)
        if count is not None:
            size = builder.select(builder.icmp_signed("<", count, size), count, size)
        with builder.if_then(builder.icmp_signed(">", size, size.type(0))):
            for index in (self.at, builder.sub(builder.add(self.at, size), size.type(1))):
                cgutils.do_boundscheck(self.context, builder, index, self.array.nitems)

    def whole(self, value: Any = None) -> Any:
        self._check()
        if value is None:
            return self.builder.load(self.pointer, align=1)
        return self.builder.store(value, self.pointer, align=1)

    def _masked(self, count: Any, value: Any) -> Any:
        self._check(count)
        builder, lanes = self.builder, self.vector.lanes
        limit = count.type(lanes)
        count = builder.select(builder.icmp_signed("<", count, limit), count, limit)
        counts = broadcast(self.context, builder, count, types.intp, Vector(types.int32, lanes))
        mask = builder.icmp_signed("<", counts.type([*range(lanes)]), counts)
        variant, unaligned = f"{mangled(self.type)}.p0", cgutils.int32_t(1)
        if value is None:
            args = [self.pointer, unaligned, mask, self.type(None)]
            return call_llvm(builder, f"llvm.masked.load.{variant}", self.type, args)
        args = [value, self.pointer, unaligned, mask]
        return call_llvm(builder, f"llvm.masked.store.{variant}", ir.VoidType(), args)

    def leading(self, count: Any, value: Any = None) -> Any:
        if TARGET.masked_memory:
            return self._masked(count, value)
        # Here a masked access is a branch per lane, so it is kept for the ragged end.
        builder = self.builder
        loaded = cgutils.alloca_once(builder, self.type)
        is_whole = builder.icmp_signed(">=", count, count.type(self.vector.lanes))
        with builder.if_else(is_whole, likely=True) as (whole, ragged):
            for branch in (whole, ragged):
                with branch:
                    result = self.whole(value) if branch is whole else self._masked(count, value)
                    if value is None:
                        builder.store(result, loaded)
        return builder.load(loaded)


def _vector_in(array: Any, lanes: Any) -> Vector | None:
    if array.layout == "C" and is_lane_count(lanes):
        return Vector(array.dtype, lane_count(lanes))
    return None


@intrinsic
def load(typingctx: Any, array: Any, at: Any, lanes: Any) -> Any:
    """A vector from offset `at`. `lanes` is a constant, or a vector to be as wide as."""
    if vector := _vector_in(array, lanes):
        signature = vector(array, types.intp, lanes)
        return signature, lambda c, b, s, args: _Access(c, b, array, vector, args).whole()
    return None


@inline
def item_at(array: np.ndarray, at: int) -> Any:
    """One float, without the test for a negative index."""
    return sum_lanes(load(array, at, 1))


@intrinsic
def item_bytes(typingctx: Any, array: Any) -> Any:
    """`array.itemsize` as a constant. Numba reads that at run time, which makes divisions slow."""
    return types.intp(array), lambda c, b, s, args: cgutils.intp_t(array.dtype.bitwidth // 8)


@inline
def lanes_of(panel: np.ndarray) -> int:
    """The number of rows that a panel holds, as a constant."""
    return PANEL_BYTES // item_bytes(panel)


@intrinsic
def gather(typingctx: Any, table: Any, indices: Any, at: Any, lanes: Any) -> Any:
    """The vector of `table[indices[at + lane]]`, for unsigned indices.

    It is built from single loads, which beat the gather instruction on many CPUs.
    """
    vector = _vector_in(table, lanes)
    if vector is None:
        return None

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def read(array: Any, value: Any, index: Any) -> Any:
            one = _Access(context, builder, array, Vector(array.dtype, 1), (value, index)).whole()
            return builder.extract_element(one, cgutils.int32_t(0))

        result = context.get_value_type(vector)(ir.Undefined)
        for lane in range(vector.lanes):
            index = read(indices, args[1], builder.add(args[2], cgutils.intp_t(lane)))
            item = read(table, args[0], builder.zext(index, cgutils.intp_t))
            result = builder.insert_element(result, item, cgutils.int32_t(lane))
        return result

    return vector(table, indices, types.intp, lanes), codegen


@intrinsic
def load_wide(typingctx: Any, array: Any, at: Any) -> Any:
    """As `load`, with as many lanes as a panel of the array's type has."""
    vector = Vector(array.dtype, PANEL_BYTES * 8 // array.dtype.bitwidth)
    signature = vector(array, types.intp)
    return signature, lambda c, b, s, args: _Access(c, b, array, vector, args).whole()


@intrinsic
def load_first(typingctx: Any, array: Any, at: Any, count: Any, lanes: Any) -> Any:
    """As `load`, but reads at most `count` elements. The other lanes are zero."""
    if vector := _vector_in(array, lanes):
        signature = vector(array, types.intp, types.intp, lanes)
        return signature, lambda c, b, s, args: _Access(c, b, array, vector, args).leading(args[2])
    return None


def _store(array: Any, vector: Any, counted: bool) -> Any:
    stored = _vector_in(array, vector)
    if stored is None or not array.mutable:
        return None

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        access = _Access(context, builder, array, stored, args)
        value = convert_lanes(context, builder, args[-1], vector, array.dtype)
        if counted:
            access.leading(args[2], value)
        else:
            access.whole(value)

    return types.void(array, *[types.intp] * (1 + counted), vector), codegen


@intrinsic
def store(typingctx: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write `vector` at offset `at`, converting floats to the array's type."""
    return _store(array, vector, counted=False)


@intrinsic
def store_first(typingctx: Any, array: Any, at: Any, count: Any, vector: Any) -> Any:
    """As `store`, but writes at most `count` elements."""
    return _store(array, vector, counted=True)


@intrinsic
def spill(typingctx: Any, vector: Any) -> Any:
    """The lanes as an array on the stack, valid until the calling function returns."""
    array = types.Array(vector.dtype, 1, "C")

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot = cgutils.alloca_once(builder, args[0].type)
        builder.store(args[0], slot)
        result = context.make_array(array)(context, builder)
        size = cgutils.intp_t(vector.dtype.bitwidth // 8)
        data = builder.bitcast(slot, result.data.type)
        shape = [cgutils.intp_t(vector.lanes)]
        context.populate_array(
            result, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None
        )
        return result._getvalue()

    return array(vector), codegen


@inline
def low_bits(count: int) -> int:
    """The word whose `count` lowest bits are set, for a positive count of any size."""
    return (1 << count) - 1 if count < 64 else -1


@inline
def append_bits(items: np.ndarray, count: int, first: int, word: int) -> int:
    """Append `first + b` to `items[:count]` for each set bit b, and return the new count."""
    while word:
        items[unsigned(count)] = first + lowest_bit(word)
        count += 1
        word &= word - 1
    return count


@intrinsic
def prefetch(typingctx: Any, array: Any, at: Any) -> Any:
    """Start fetching the cache line of offset `at`, which may lie outside the array."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        pointer = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        to_read, all_levels, as_data = map(cgutils.int32_t, (0, 3, 1))
        call_llvm(
            builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, to_read, all_levels, as_data]
        )

    return types.void(array, types.intp), codegen


@inline
def prefetch_stream(array: np.ndarray, at: int) -> None:
    """For a loop that reads `MASK_LANES` items a step with `load_first`, and does little else.

    Some CPUs do not follow masked loads by themselves, and then read memory at half the speed.
    """
    size = item_bytes(array)
    for offset in range(_BYTES_AHEAD, _BYTES_AHEAD + MASK_LANES * size, CACHE_LINE):
        prefetch(array, at + offset // size)

"""Rows as signed bytes, four to a 32-bit word, and the instruction that multiplies them."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .jit import inline, intrinsic, subroutine
from .memory import load_first, store_first
from .simd import (
    Vec,
    Vector,
    call_llvm,
    convert,
    fma,
    greatest_lane,
    join,
    maximum,
    reinterpret,
    shuffle,
    splat,
    sum_lanes,
)
from .target import BYTE_DOT, LANES

BIAS = BYTE_DOT.bias if BYTE_DOT else 0
LARGEST_BYTE = 127
WIDEST_FOR_BYTES = 32_768  # Features. A dot product and its margin then fit in 31 bits.
# What is recorded of a row x = (q + e) / gain, where q is its bytes: the gain, which is positive;
# |x|²; |e|; and the sum of q.
GAIN, SQ_NORM, RESIDUAL, BYTE_SUM, N_FACTS = 0, 1, 2, 3, 4
# A row of smaller coordinates only gets coarser bytes, so that gains times scores stay finite.
_LEAST_EXTENT = 2.0**-8
# Adding it to a float32 leaves the nearest integer in the low bits.
ROUNDER = 1.5 * 2.0**23


def count_words(n_features: int) -> int:
    return -(-n_features // 4)


@intrinsic
def dot_bytes(typingctx: Any, totals: Any, biased: Any, signed: Any) -> Any:
    """Add to each lane the products of its four bytes of `biased` and of `signed`, modulo 2^32."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        assert BYTE_DOT is not None
        parts, as_bytes = [], ir.VectorType(cgutils.int8_t, 4 * LANES)
        for first in range(0, totals.lanes, LANES):
            total, *factors = (shuffle(builder, v, v, [*range(first, first + LANES)]) for v in args)
            # LLVM reads x86's factors as words in every version, and as bytes only in recent ones.
            if "x86" not in BYTE_DOT.name:
                factors = [builder.bitcast(factor, as_bytes) for factor in factors]
            parts.append(call_llvm(builder, BYTE_DOT.name, total.type, [total, *factors]))
        return join(builder, parts)

    return totals(totals, biased, signed), codegen


@intrinsic
def _low_bytes(typingctx: Any, vector: Any) -> Any:
    """The lowest byte of each integer lane, four to a word."""
    words = Vector(types.int32, vector.lanes // 4)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        narrow = builder.trunc(args[0], ir.VectorType(cgutils.int8_t, vector.lanes))
        return builder.bitcast(narrow, context.get_value_type(words))

    return words(vector), codegen


@intrinsic
def spread_bytes(typingctx: Any, words: Any) -> Any:
    """The signed bytes of some words, as float32 lanes."""
    spread = Vector(types.float32, 4 * words.lanes)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        narrow = builder.bitcast(args[0], ir.VectorType(cgutils.int8_t, spread.lanes))
        return builder.sitofp(narrow, context.get_value_type(spread))

    return spread(words), codegen


@intrinsic
def truncate(typingctx: Any, vector: Any) -> Any:
    """float32 lanes as int32, rounded towards zero. They must lie in its range."""
    whole = Vector(types.int32, vector.lanes)
    return whole(vector), lambda c, b, s, args: b.fptosi(args[0], c.get_value_type(whole))


@inline
def _framed(X: np.ndarray, i: int, f: int, origin: np.ndarray, scale: float) -> Vec:
    d = X.shape[1]
    shift = load_first(origin, f, d - f, LANES)
    return convert(
        (convert(load_first(X, i * d + f, d - f, LANES), shift) - shift) * scale, np.float32
    )


@subroutine
def quantise(
    X: np.ndarray,
    i: int,
    origin: np.ndarray,
    scale: float,
    words: np.ndarray,
    facts: np.ndarray,
    slot: int,
) -> None:
    """Write the bytes and the facts of `(X[i] - origin) * scale` to row `slot` of each table."""
    d, width = X.shape[1], words.shape[1]
    squares = residuals = sums = splat(np.float32(0), LANES)
    extent = splat(np.float32(_LEAST_EXTENT), LANES)
    for f in range(0, d, LANES):
        x = _framed(X, i, f, origin, scale)
        extent, squares = maximum(abs(x), extent), fma(x, x, squares)
    gain = np.float32(LARGEST_BYTE) / greatest_lane(extent)
    for f in range(0, d, LANES):
        stretched = _framed(X, i, f, origin, scale) * gain
        shifted = stretched + ROUNDER
        rounded = shifted - ROUNDER
        residuals, sums = fma(stretched - rounded, stretched - rounded, residuals), sums + rounded
        word = f >> 2
        store_first(words, slot * width + word, width - word, _low_bytes(reinterpret(shifted)))
    facts[slot, GAIN], facts[slot, SQ_NORM] = gain, sum_lanes(squares)
    facts[slot, RESIDUAL], facts[slot, BYTE_SUM] = math.sqrt(sum_lanes(residuals)), sum_lanes(sums)

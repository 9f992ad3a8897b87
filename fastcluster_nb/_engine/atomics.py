"""Operations on an int64 of an array that other threads also use."""

from typing import Any

from llvmlite import ir
from numba import types

from .jit import intrinsic
from .simd import call_llvm


def _address(context: Any, builder: Any, array: Any, args: Any) -> Any:
    return builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])


@intrinsic
def add_atomically(typingctx: Any, counters: Any, at: Any, amount: Any) -> Any:
    """Add to it, and return its value before. Whoever adds later sees all earlier writes."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, counters, args)
        return builder.atomic_rmw("add", address, args[2], "acq_rel")

    return types.int64(counters, types.intp, types.int64), codegen


@intrinsic
def replace_shared(typingctx: Any, array: Any, at: Any, expected: Any, new: Any) -> Any:
    """Replace it if it is as expected, and say so. Whoever sees that sees all earlier writes."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args)
        return builder.extract_value(builder.cmpxchg(address, *args[2:], "acq_rel", "acquire"), 1)

    return types.boolean(array, types.intp, types.int64, types.int64), codegen


@intrinsic
def read_shared(typingctx: Any, array: Any, at: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, array, args), "acquire", 8)

    return types.int64(array, types.intp), codegen


@intrinsic
def relax(typingctx: Any) -> Any:
    """For a loop that waits: leave the core to its other hardware thread for a moment."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if builder.module.triple.startswith("x86"):
            call_llvm(builder, "llvm.x86.sse2.pause", ir.VoidType(), [])

    return types.void(), codegen

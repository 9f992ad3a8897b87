"""The decorators that compile code, and the one set of compiler options."""

import os
from collections.abc import Callable
from typing import Any, Concatenate, cast

import numba
from numba import extending, types
from numba.core.compiler_lock import global_compiler_lock

from .cache import KernelCache
from .pipeline import HelperCompiler, KernelCompiler

# No fastmath: error margins and compensated sums rely on IEEE arithmetic. No reference counting
# (`_nrt`): kernels allocate nothing, and run and compile faster without it.
STRICT = {"fastmath": False, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
INLINE = {
    **STRICT,
    "forceinline": True,
    "no_cpython_wrapper": True,
    "pipeline_class": HelperCompiler,
}

# A child forked while another thread compiles or loads a kernel would inherit this lock held, with
# no thread to release it. So a fork waits for the compiler.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def compile_lazily[F: Callable[..., Any]](function: F, cache_as: str | None, **options: Any) -> F:
    """Compile `function` at its first call, and cache it under a name that identifies its code."""
    options = {**STRICT, **options}
    dispatcher = numba.jit(**options, pipeline_class=KernelCompiler)(function)
    if cache_as is not None:
        dispatcher._cache = KernelCache(cache_as, options)
    return cast(F, dispatcher)


def cache_name(function: Callable[..., Any]) -> str | None:
    """The name to cache `function` under, or None if the package's source does not determine it."""
    ours = function.__module__.partition(".")[0] == __name__.partition(".")[0]
    if not ours or function.__closure__:
        return None
    return f"{function.__module__}.{function.__qualname__}"


def kernel[F: Callable[..., Any]](function: F) -> F:
    """A serial compiled function to call from Python."""
    return compile_lazily(function, cache_name(function), nogil=True)


def inline[F: Callable[..., Any]](function: F) -> F:
    """A function for compiled code to call, merged into its caller."""
    return cast(F, extending.register_jitable(**INLINE)(function))


def subroutine[F: Callable[..., Any]](function: F) -> F:
    """As `inline`, but called: for long functions with several callers, to shorten compilation."""
    return cast(F, extending.register_jitable(**INLINE | {"forceinline": False})(function))


def specialise[F: Callable[..., Any]](function: Callable[..., Any]) -> Callable[[F], F]:
    """Register a chooser that, given argument types, returns the body of `function` for them."""
    return cast(Callable[[F], F], extending.overload(function, jit_options=INLINE, strict=False))


def method(name: str, default: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """A compiled function that calls the method `name` of its first argument, a named tuple.

    `default` serves those that have none. Numba tells named tuples apart by class name, so those
    names must be unique in the package.
    """

    def call(self: Any, *args: Any) -> Any:
        return getattr(self, name)(*args)

    specialise(call)(lambda self, *args: getattr(self.instance_class, name, default))
    return call


def intrinsic[**P](define: Callable[Concatenate[Any, P], Any]) -> Callable[P, Any]:
    """Numba's `intrinsic`, typed as its callers see it, with constants kept as literals."""
    return cast(Callable[P, Any], extending.intrinsic(prefer_literal=True)(define))


def _integer_cast(target: Any) -> Callable[[Any], int]:
    @intrinsic
    def convert(typingctx: Any, value: Any) -> Any:
        return target(value), lambda c, b, s, args: c.cast(b, args[0], value, target)

    return convert


# An unsigned index spares Numba's test for a negative one. Arithmetic is done signed, since mixing
# the two gives floats, and each new integer type would compile a helper again.
unsigned, signed = _integer_cast(types.uint64), _integer_cast(types.int64)

"""Holding BLAS and LAPACK to one thread, since their bits vary with the number."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

import scipy.linalg  # noqa: F401  Loads its BLAS, so that the search below finds it.
from threadpoolctl import ThreadpoolController

# A fork takes locks in the reverse order of their hooks. This one must come before the compiler's,
# since its holder may be about to compile.
from . import jit  # noqa: F401

# The limit is the whole process's, so one thread must not lift it while another relies on it.
_held = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_held.acquire, after_in_parent=_held.release, after_in_child=_held.release
    )


@functools.cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    with _held:  # threadpoolctl's own `limit` takes as long as a small query.
        counts = [(own, n) for own in _libraries() if (n := own.get_num_threads()) != 1]
        try:
            for library, _ in counts:
                library.set_num_threads(1)
            yield
        finally:
            for library, n in counts:
                library.set_num_threads(n)

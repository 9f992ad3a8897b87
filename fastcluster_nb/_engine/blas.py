"""Holding BLAS and LAPACK to one thread, since their bits vary with the number."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

import scipy.linalg  # noqa: F401  Loads its BLAS, so that the search below finds it.
from threadpoolctl import ThreadpoolController

# The limit is the whole process's, so one thread must not lift it while another relies on it.
_held = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_held.acquire, after_in_parent=_held.release, after_in_child=_held.release
    )


@functools.cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Nothing may compile inside it: a fork takes this lock and the compiler's."""
    with _held, _libraries().limit(limits=1):
        yield

"""When Numba's thread pool is safe to use.

Its workqueue layer aborts the process if two Python threads enter it at once, and GNU OpenMP kills
or hangs a forked child whose parent had used it. In both cases callers take the serial route.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from pathlib import Path

import numba

_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC in the flags of /proc/self/stat.
_in_use = threading.Lock()


def _is_forked_child() -> bool:
    try:
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
    except OSError, IndexError:
        return False
    return bool(int(flags) & _FORKED_WITHOUT_EXEC)


def _pool_may_have_started() -> bool:
    try:
        numba.threading_layer()
    except ValueError:  # Not by Numba, but another library may share its OpenMP runtime.
        try:
            ctypes.CDLL("libgomp.so.1", mode=os.RTLD_NOLOAD)
        except OSError:
            return False
    return True


def _close_inherited_pool() -> None:
    if _pool_may_have_started():
        _in_use.acquire(blocking=False)  # Never released.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited_pool)
    if _is_forked_child():  # The fork came before this import.
        _close_inherited_pool()


def run_in_pool(work: Callable[[], object], n_threads: int) -> bool:
    """Run `work` with the pool set to `n_threads`. False if the pool is not available."""
    if not _in_use.acquire(blocking=False):
        return False
    try:
        before = numba.get_num_threads()
        if before == n_threads:
            work()
        else:
            try:
                numba.set_num_threads(n_threads)
                work()
            finally:
                numba.set_num_threads(before)
    finally:
        _in_use.release()
    return True

"""Ranks over MPI, none of which can be left waiting for one that has failed.

Every exchange opens with the same small all-gather of headers. A rank that fails sends a header
that says so, which therefore matches whatever the others were about to do, and all then raise.
"""

import contextlib
import math
import os
import platform
import time
import traceback
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import __version__
from .node import NODE_SHARE, NodeShare
from .ranks import ALONE, Ranks
from .target import TARGET
from .threads import allowed_cpus

_FAILED = -1
# A waiting rank yields its CPU, and after so long sleeps, which costs it at most 1% of the wait.
_SECONDS_AWAKE, _SECONDS_ASLEEP = 0.1, 0.001
_KINDS = KeyboardInterrupt, MemoryError, OSError, ImportError, ValueError, TypeError


def _for_others(error: BaseException, rank: int) -> BaseException:
    """An exception that is sure to pickle."""
    if isinstance(error, SystemExit):
        return SystemExit(error.code)
    kind = next((kind for kind in _KINDS if isinstance(error, kind)), None)
    cause = str(error) if kind else f"{type(error).__name__}: {error}"
    return (kind or RuntimeError)(f"On rank {rank}: {cause}")


class MpiRanks(Ranks):
    def __init__(self, comm: Any) -> None:
        self.comm, self.rank, self.size = comm, comm.Get_rank(), comm.Get_size()
        self._is_busy = self._is_closed = False
        self._pending: BaseException | None = None

    def gather(self, value: np.ndarray) -> np.ndarray:
        own = np.ascontiguousarray(value)
        with self._exchanging(f"gather {own.dtype} {own.shape[1:]}", len(own)) as lengths:
            joined = np.empty((lengths.sum(), *own.shape[1:]), own.dtype)
            counts = lengths * (own.itemsize * math.prod(own.shape[1:]))
            self._finish(self.comm.Iallgatherv(_bytes_of(own), (_bytes_of(joined), counts)))
        return joined

    def deal(self, value: np.ndarray) -> np.ndarray:
        own = np.ascontiguousarray(value)
        with self._exchanging(f"deal {own.dtype} {own.shape}"):
            sent = [own[self.span(len(own), rank)].nbytes for rank in range(self.size)]
            stack = np.empty((self.size, *own[self.span(len(own))].shape), own.dtype)
            received = _bytes_of(stack), [sent[self.rank]] * self.size
            self._finish(self.comm.Ialltoallv((_bytes_of(own), sent), received))
        return stack

    def collect(self, value: Any) -> list[Any]:
        from mpi4py.util import pkl5

        with self._exchanging("collect"):
            return pkl5.Intracomm(self.comm).gather(value) or []

    def interrupt(self, error: BaseException) -> None:
        self._pending = error

    def fail(self, error: BaseException) -> None:
        """Have the others raise too."""
        if self._is_busy:  # They are part way through an exchange that can no longer end.
            traceback.print_exception(error)
            self.comm.Abort(1)
        if not self._is_closed:
            self._meet(_FAILED, 0)
            self._close(_for_others(error, self.rank))

    @contextlib.contextmanager
    def _exchanging(self, form: str, length: int = 0) -> Iterator[np.ndarray]:
        if self._pending:
            raise self._pending
        forms, lengths = self._meet(zlib.crc32(form.encode()), length)
        if (forms != forms[0]).any():
            raise self._close(None) or RuntimeError(
                "The ranks are out of step. All must make the same calls in the same order."
            )
        yield lengths
        self._is_busy = False

    def _meet(self, form: int, length: int) -> np.ndarray:
        self._is_busy, headers = True, np.empty((self.size, 2), np.int64)
        self._finish(self.comm.Iallgather(np.array([form, length], np.int64), headers))
        return headers.T

    def _close(self, own: BaseException | None) -> BaseException | None:
        """The failure of the lowest rank that has one."""
        failures = self.comm.allgather(own)
        self._is_busy, self._is_closed = False, True
        return next(filter(None, failures), None)

    def _finish(self, request: Any) -> None:
        """MPI's own wait spins, which starves a rank on the same CPU, and is deaf to signals."""
        started = time.monotonic()
        while True:
            try:
                while not request.Test():
                    _rest(time.monotonic() - started)
                return
            except (KeyboardInterrupt, SystemExit) as error:
                if self._pending:
                    raise
                self._pending = error


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def _rest(seconds_waited: float) -> None:
    if seconds_waited < _SECONDS_AWAKE and hasattr(os, "sched_yield"):
        os.sched_yield()
    else:
        time.sleep(_SECONDS_ASLEEP)


def _share_of_node(ranks: Ranks) -> NodeShare:
    host, cpus = platform.node(), allowed_cpus()
    return NodeShare.among(
        cpus, [own for name, own in ranks.exchange((host, cpus)) if name == host]
    )


@contextlib.contextmanager
def _joined(comm: Any) -> Iterator[Ranks]:
    ranks = MpiRanks(comm)
    token = NODE_SHARE.set(NODE_SHARE.get())
    try:
        # Each rank repeats the small steps, and those must round alike.
        ranks.agree({"the version of fastcluster_nb": __version__, "the CPU type": TARGET.name})
        NODE_SHARE.set(_share_of_node(ranks))
        yield ranks
        ranks.wait()
    except BaseException as error:
        ranks.fail(error)
        raise
    finally:
        NODE_SHARE.reset(token)


def joined(comm: Any) -> contextlib.AbstractContextManager[Ranks]:
    """The ranks of an mpi4py communicator, which leave the block together: all raise, or none."""
    if comm is None or isinstance(comm, Ranks):
        return contextlib.nullcontext(comm or ALONE)
    is_inter: Callable[[], bool] | None = getattr(comm, "Is_inter", None)
    if is_inter is None or not comm or is_inter():
        raise ValueError(
            f"comm must be None or an mpi4py intracommunicator, like MPI.COMM_WORLD; got {comm!r}."
        )
    return _joined(comm)

"""Sweeps: a serial kernel run over numbered tasks by the package's one `prange` loop.

A kernel is compiled once, behind a C entry point. The parallel loop and its serial twin both call
that same machine code, so they cannot disagree, and no kernel pays to compile its own `prange`.
"""

from collections.abc import Callable
from typing import Any, Concatenate, Self

import numba
import numpy as np
from llvmlite import ir
from numba import prange, types
from numba.core import cgutils

from .atomics import add_atomically
from .jit import INLINE, cache_name, compile_lazily, inline, intrinsic
from .pool import run_in_pool

# A job is an int64 array: these slots, then the kernel's arguments.
_ENTRY, FAILED, _ARGUMENTS, _JOB_SLOTS = 0, 1, 2, 400
# A queue is a row of an int64 array: the next task, and the end of a worker's run of tasks.
_NEXT, _STOP = 0, 1
QUEUE_SLOTS = 16  # Keeps queues on cache lines of their own.
_ENTRY_TYPE = ir.FunctionType(cgutils.int32_t, [cgutils.voidptr_t, ir.IntType(64), ir.IntType(64)])

# Costs count multiply-adds in a tile, of which a core does about 1e11 a second.
_COST_PER_THREAD = 1_000_000  # Less work than this does not repay waking a thread.
COST_PER_CALL = 2_000_000_000  # Per thread. Python sees Ctrl-C between calls.


class KernelError(IndexError):
    """A kernel read an entry that `stored` refuses or, under NUMBA_BOUNDSCHECK, left an array."""


def _slot(context: Any, builder: Any, job_type: Any, job: Any, index: int) -> Any:
    data = context.make_array(job_type)(context, builder, job).data
    return builder.gep(data, [cgutils.intp_t(index)])


def _define_entry(context: Any, module: Any, compiled: Any, packed: Any) -> Any:
    """Emit `int entry(void *arguments, task, worker)`, which returns 1 if the kernel raised."""
    entry = ir.Function(module, _ENTRY_TYPE, module.get_unique_name("entry"))
    entry.linkage = "internal"
    builder = ir.IRBuilder(entry.append_basic_block())
    pointer, task, worker = entry.args
    model = context.data_model_manager[packed]
    pointer = builder.bitcast(pointer, model.get_data_type().as_pointer())
    arguments = cgutils.unpack_tuple(builder, model.load_from_data_pointer(builder, pointer))
    status, _ = context.call_internal_no_propagate(
        builder, compiled.fndesc, compiled.signature, [task, worker, *arguments]
    )
    builder.ret(builder.zext(status.is_error, cgutils.int32_t))
    return entry


@intrinsic
def _write_job(typingctx: Any, job: Any, body: Any, arguments: Any) -> Any:
    call = body.get_call_type(typingctx, (types.int64, types.int64, *arguments), {})
    compiled = body.dispatcher.overloads[call.args]

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        model = context.data_model_manager[arguments]
        if context.get_abi_sizeof(model.get_data_type()) > 8 * (_JOB_SLOTS - _ARGUMENTS):
            raise TypeError("the kernel's arguments do not fit in a job")
        context.add_linking_libs([compiled.library])
        entry = _define_entry(context, builder.module, compiled, arguments)
        address = builder.ptrtoint(entry, ir.IntType(64))
        builder.store(address, _slot(context, builder, job, args[0], _ENTRY))
        target = _slot(context, builder, job, args[0], _ARGUMENTS)
        data = model.as_data(builder, args[2])
        builder.store(data, builder.bitcast(target, data.type.as_pointer()))

    return types.void(job, body, arguments), codegen


@intrinsic
def call_entry(typingctx: Any, job: Any, task: Any, worker: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.load(_slot(context, builder, job, args[0], _ENTRY))
        arguments = _slot(context, builder, job, args[0], _ARGUMENTS)
        entry = builder.inttoptr(address, _ENTRY_TYPE.as_pointer())
        return builder.call(entry, [builder.bitcast(arguments, cgutils.voidptr_t), *args[1:]])

    return types.int32(job, types.int64, types.int64), codegen


@inline
def work(job: np.ndarray, queues: np.ndarray, worker: int) -> None:
    # A worker gets the same rows in every pass, so they stay in its cache and on its memory node.
    # Then it helps the others.
    for turn in range(len(queues)):
        queue = queues[(worker + turn) % len(queues)]
        while queue[_NEXT] < queue[_STOP]:
            task = add_atomically(queue, _NEXT, 1)
            if task < queue[_STOP] and call_entry(job, task, worker):
                job[FAILED] = 1


@inline
def deal(queues: np.ndarray, start: int, stop: int) -> None:
    for q in range(len(queues)):
        queues[q, _NEXT] = start + (stop - start) * q // len(queues)
        queues[q, _STOP] = start + (stop - start) * (q + 1) // len(queues)


def _run_workers(job: np.ndarray, queues: np.ndarray, start: int, stop: int) -> None:
    job[FAILED] = 0
    deal(queues, start, stop)
    for worker in prange(len(queues)):
        work(job, queues, worker)


_run_serial = compile_lazily(_run_workers, "serial workers", nogil=True)
_run_parallel = compile_lazily(_run_workers, "parallel workers", nogil=True, parallel=True)


@inline
def workers_for(n_tasks: int, task_cost: float, n_threads: int) -> int:
    """How many of the threads are worth waking."""
    return max(1, min(n_threads, n_tasks, int(n_tasks * task_cost / _COST_PER_THREAD)))


class Job:
    """A kernel bound to its arguments. Calling it, any number of times, runs all its tasks."""

    __slots__ = ("_arguments", "_n_tasks", "_per_worker", "_queues", "slots")

    def __init__(self, slots: np.ndarray, arguments: tuple[Any, ...]) -> None:
        self.slots = slots
        self._arguments = arguments  # Keeps alive the arrays that the slots point to.

    def over(self, n_tasks: int, task_cost: float, n_threads: int, pruning: float = 1) -> Self:
        """Have tasks 0 to `n_tasks` run, in no set order, on workers numbered below `n_threads`.

        Tasks that usually skip most of their cost go `pruning` times as many to a call.
        """
        self._n_tasks = n_tasks
        n_workers = workers_for(n_tasks, task_cost, n_threads)
        self._queues = np.empty((n_workers, QUEUE_SLOTS), np.int64)
        self._per_worker = int(pruning * COST_PER_CALL / (task_cost + 1)) or 1
        return self

    def __call__(self, report: Callable[[int], None] | None = None) -> None:
        """`report` is told of each lot of tasks that is done."""
        start = 0
        while start < self._n_tasks:
            stop = self._try_parallel(start) if len(self._queues) > 1 else start
            if stop == start:
                stop = min(self._n_tasks, start + self._per_worker)
                _run_serial(self.slots, self._queues[:1], start, stop)
            if self.slots[FAILED]:
                raise KernelError("a kernel read out of bounds, or read an entry that it refuses")
            if report:
                report(stop - start)
            start = stop

    def _try_parallel(self, start: int) -> int:
        """Run some tasks in the pool, if it is available. Returns the first task not run."""
        workers = len(self._queues)
        stop = min(self._n_tasks, start + self._per_worker * workers)
        ran = run_in_pool(lambda: _run_parallel(self.slots, self._queues, start, stop), workers)
        return stop if ran else start


class Sweep[**P]:
    """Decorates `kernel(task, worker, *arguments)`. Calling it with the arguments gives a `Job`.

    A task writes only outputs that no other task touches, and `worker` picks its scratch space.
    """

    def __init__(self, function: Callable[Concatenate[int, int, P], None]) -> None:
        body = numba.jit(**INLINE)(function)

        def bind(slots: np.ndarray, *arguments: Any) -> None:
            _write_job(slots, body, arguments)

        # Symbols are named after the function, and cached ones from different kernels must differ.
        bind.__qualname__ = f"{function.__module__}.{function.__qualname__}.bind"
        self._bind = compile_lazily(bind, cache_name(function))
        self.__doc__ = function.__doc__

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> Job:
        slots = np.empty(_JOB_SLOTS, np.int64)
        self._bind(slots, *arguments, **keywords)
        return Job(slots, arguments)

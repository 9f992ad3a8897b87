"""The tile's speed as a share of the CPU's measured peak: `python -m benchmarks.tile_peak`.

Exits with 1 if any shape is below the target.
"""

import sys
from typing import Any

import numpy as np

from fastcluster_nb._engine.frame import (
    Frame,
    Targets,
    make_frame,
    make_targets,
    pack_framed,
    screen,
    set_targets,
)
from fastcluster_nb._engine.jit import inline
from fastcluster_nb._engine.memory import lanes_of, load_wide, store
from fastcluster_nb._engine.packing import make_panels, panel_lanes, prefetch_rows
from fastcluster_nb._engine.simd import fma, unrolled
from fastcluster_nb._engine.sweep import Sweep
from fastcluster_nb._engine.target import DEPTH, TARGET
from fastcluster_nb._engine.threads import choose_threads

from .measure import best_seconds

SHAPES = [(64, 256), (65, 257), (100, 1024), (128, 1024), (784, 256), (1536, 1024)]  # d, k
TARGET_SHARE = 0.8
_TASK_ROWS, _STEPS = 512, 1_000_000


@inline
def _load_seed(r: int, seeds: np.ndarray) -> Any:
    return load_wide(seeds, r * lanes_of(seeds))


@inline
def _multiply_add(r: int, totals: Any, x: Any) -> Any:
    return fma(x, x, totals[r])


@Sweep
def _only_multiply_add(task: int, worker: int, seeds: np.ndarray, out: np.ndarray) -> None:
    """As many independent chains as the tile has, with no loads."""
    totals, x = unrolled(DEPTH, _load_seed, (seeds,)), load_wide(seeds, 0)
    for _ in range(_STEPS):
        totals = unrolled(DEPTH, _multiply_add, (totals, x))
    for r in range(DEPTH):
        store(out[task], r * lanes_of(out), totals[r])


@Sweep
def _screen_rows(
    task: int,
    worker: int,
    X: np.ndarray,
    frame: Frame,
    targets: Targets,
    counting: np.ndarray,
    panels: np.ndarray,
    out: np.ndarray,
) -> None:
    """Pack rows from memory, and find their two nearest targets."""
    panel, lanes = panels[worker], lanes_of(panels)
    for first in range(task * _TASK_ROWS, (task + 1) * _TASK_ROWS, lanes):
        sq_norms = pack_framed(frame, panel, X, counting[first : first + lanes])
        prefetch_rows(X, counting[first + lanes : first + 2 * lanes])
        index, upper, lower, _ = screen(
            frame, targets, panel, sq_norms, counting[: len(targets.exact)]
        )
        store(out[0], first, index)
        store(out[1], first, lower - upper)


def peak_gflops(dtype: Any, n_threads: int) -> float:
    seeds = np.random.default_rng(0).random((DEPTH, panel_lanes(dtype)), dtype)
    n_tasks = 8 * n_threads
    job = _only_multiply_add(seeds, np.empty((n_tasks, *seeds.shape), dtype))
    seconds = best_seconds(job.over(n_tasks, seeds.size * _STEPS, n_threads))
    return 2e-9 * n_tasks * _STEPS * seeds.size / seconds


def tile_gflops(d: int, k: int, dtype: Any, n_threads: int) -> float:
    n_tasks = n_threads * max(8, 2_000_000 // (d * k))
    X = np.random.default_rng(0).standard_normal((n_tasks * _TASK_ROWS, d), dtype)
    frame = make_frame(np.zeros(d, dtype), 10.0, dtype)
    targets = make_targets((k, d), dtype)
    set_targets(targets, frame, X[:k].astype(float))
    counting, panels = np.arange(len(X), dtype=np.uint32), make_panels(n_threads, d, dtype)
    job = _screen_rows(X, frame, targets, counting, panels, np.empty((2, len(X)), np.float32))
    seconds = best_seconds(job.over(n_tasks, _TASK_ROWS * d * k, n_threads))
    return 2e-9 * len(X) * d * k / seconds


def main() -> int:
    n_threads, shares = choose_threads(None).number, []
    for dtype in (np.float32, np.float64):
        peak = peak_gflops(dtype, n_threads)
        print(f"{TARGET.name}, {dtype.__name__}, {n_threads} threads: peak {peak:.0f} GFLOP/s")
        for d, k in SHAPES:
            speed = tile_gflops(d, k, dtype, n_threads)
            shares.append(speed / peak)
            print(f"  d={d:<5} k={k:<5}{speed:6.0f} GFLOP/s {shares[-1]:5.0%}")
    return int(min(shares) < TARGET_SHARE)


if __name__ == "__main__":
    sys.exit(main())

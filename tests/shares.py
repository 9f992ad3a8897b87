"""Ranks that are threads, which test the arithmetic of sharing without the cost of processes."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fastcluster_nb._engine.ranks import Ranks
from fastcluster_nb._engine.rows import ArrayRows


def on_ranks(work, size):
    """The results of `work(ranks)` on each rank. A failure stops all, and is raised."""
    posted, barrier = [None] * size, threading.Barrier(size, timeout=300)

    class ThreadRanks(Ranks):
        def __init__(self, rank):
            self.rank, self.size, self.bytes_sent = rank, size, 0

        def gather(self, value):
            posted[self.rank] = value
            self.bytes_sent += value.nbytes
            barrier.wait()
            assert len({(part.dtype, part.shape[1:]) for part in posted}) == 1, "out of step"
            joined = np.concatenate(posted)
            barrier.wait()
            return joined

    def run(rank):
        try:
            return work(ThreadRanks(rank))
        except BaseException:
            barrier.abort()
            raise

    with ThreadPoolExecutor(size) as pool:
        futures = [pool.submit(run, rank) for rank in range(size)]
    for error in (future.exception() for future in futures):
        if error and not isinstance(error, threading.BrokenBarrierError):
            raise error
    return [future.result() for future in futures]


def on_spans(work, n, cuts):
    """The results of `work(ranks, span)`, for n rows split at `cuts`."""
    spans = [slice(*ends) for ends in itertools.pairwise([0, *cuts, n])]
    return on_ranks(lambda ranks: work(ranks, spans[ranks.rank]), len(spans))


def on_shares(work, X, cuts, weights=None):
    """The results of `work(rows)` on each share of `X`, split at `cuts`."""

    def run(ranks, own):
        return work(
            ArrayRows(X[own], None if weights is None else weights[own]).shared_among(ranks)
        )

    return on_spans(run, len(X), cuts)

"""A supplier that holds one share of the rows, with threads standing in for separate processes."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fastcluster_nb._engine.rows import ArrayRows


def on_shares(work, X, cuts, weights=None):
    """The results of `work(rows)` on each share of `X`, split at `cuts`."""
    spans = list(itertools.pairwise([0, *cuts, len(X)]))
    posted, barrier = [None] * len(spans), threading.Barrier(len(spans), timeout=120)

    class Share(ArrayRows):
        def __init__(self, rank):
            own = slice(*spans[rank])
            super().__init__(X[own], None if weights is None else weights[own])
            self.rank, self.first_row, self.n_total = rank, own.start, len(X)

        def gather(self, value):
            posted[self.rank] = value
            barrier.wait()
            joined = np.concatenate(posted)
            barrier.wait()
            return joined

    with ThreadPoolExecutor(len(spans)) as pool:
        return list(pool.map(lambda rank: work(Share(rank)), range(len(spans))))

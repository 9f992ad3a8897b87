"""`--mpi`: every rank fits its own rows, and rank 0 speaks and writes for all."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._base.external import OnDemandMatrix
from .._engine.mpi import joined
from .._engine.ranks import ALONE, Ranks
from .findings import Findings
from .inputs import Dataset
from .launch import communicator
from .reading import used_mask
from .standardising import Standardised

_PER_ROW = "labels_", "density_", "delta_", "parent_", "halo_", "potentials_"


@contextlib.contextmanager
def world(uses_mpi: bool) -> Iterator[Ranks]:
    if not uses_mpi:
        yield ALONE
        return
    comm = communicator()
    is_root = comm.Get_rank() == 0
    try:
        with joined(comm) as ranks, warnings.catch_warnings():
            if not is_root:
                warnings.simplefilter("ignore")
            yield ranks
    except Exception:
        if is_root:
            raise
        raise SystemExit(1) from None  # Rank 0 has the message.


class _Served(OnDemandMatrix):
    """All ranks' rows. Rank 0 asks for them, from any thread, while the others `serve`."""

    def __init__(self, own: Any, ranks: Ranks) -> None:
        lengths, dtypes = zip(*ranks.exchange((len(own), own.dtype)), strict=True)
        super().__init__((sum(lengths), own.shape[1]), np.result_type(*dtypes), "X")
        self._own, self._ranks, self._first = own, ranks, sum(lengths[: ranks.rank])
        self._lock = threading.Lock()
        self._refusal: BaseException | None = None

    def __getitem__(self, key: Any) -> np.ndarray:
        numbers = np.arange(*key.indices(len(self))) if isinstance(key, slice) else np.asarray(key)
        order = np.argsort(numbers, kind="stable")
        with self._lock:
            if self._refusal:
                raise self._refusal
            try:
                self._ranks.exchange(wanted := numbers[order])
                found = np.concatenate(self._answer(wanted), dtype=self.dtype)
            except BaseException as error:  # A read ahead would wait for ranks that have left.
                self._refusal = error
                raise
        return found[np.argsort(order, kind="stable")]

    def _answer(self, numbers: np.ndarray) -> list[np.ndarray]:
        positions = numbers - self._first
        positions = positions[(positions >= 0) & (positions < len(self._own))]
        rows = self._own[positions] if len(positions) else np.empty((0, self.shape[1]), self.dtype)
        return self._ranks.collect(np.asarray(rows))

    def serve(self) -> None:
        while (numbers := self._ranks.exchange(None)[0]) is not None:
            self._answer(numbers)

    def stop_asking(self) -> None:
        """Waits for a reader that is still at work ahead of a pass."""
        with self._lock:
            self._refusal = ValueError("The other ranks have ended.")


def _joined_arrays(parts: list[Any]) -> Any:
    return None if parts[0] is None else np.concatenate([part for part in parts if len(part)])


def _joined_datasets(shares: list[Dataset], X: Any) -> Dataset:
    import pyarrow as pa

    first, has_dropped = shares[0], any(share.is_used is not None for share in shares)
    return first._replace(
        X=X,
        classes=_joined_arrays([share.classes for share in shares]),
        weights=_joined_arrays([share.weights for share in shares]),
        kept=None if first.kept is None else pa.concat_tables(share.kept for share in shares),
        is_used=_joined_arrays(list(map(used_mask, shares))) if has_dropped else None,
        n_rows=sum(share.n_rows for share in shares),
    )


def on_root(findings: Findings, ranks: Ranks, finish: Callable[[Findings], None]) -> None:
    """Have rank 0 `finish` with the findings of all. The features stay where they are."""
    model, scaler, part, *_ = findings
    X = _Served(part.dataset.X, ranks)
    shares = ranks.collect(part.dataset._replace(X=None))
    per_row = {
        name: ranks.collect(getattr(model, name)) for name in _PER_ROW if hasattr(model, name)
    }
    if ranks.rank:
        X.serve()
        return
    vars(model).update({name: np.concatenate(parts) for name, parts in per_row.items()})
    part = part._replace(
        dataset=_joined_datasets(shares, X), X=Standardised(X, scaler) if scaler else X
    )
    try:
        finish(findings._replace(part=part, labels=model.labels_))
    finally:
        X.stop_asking()
    ranks.exchange(None)

"""Keeping a fit's checkpoint up to date: at intervals, on a signal, and however the fit ends."""

import contextlib
import functools
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._engine.ranks import Ranks
from .._models.checkpoints import Checkpoint, read_checkpoint, write_checkpoint
from .journal import Journal

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGUSR1") if hasattr(signal, name)]


def find_checkpoint(path: Path, facts: dict[str, str], ranks: Ranks) -> Checkpoint | None:
    """Only rank 0 needs to see the file."""
    found = read_checkpoint(path) if ranks.rank == 0 else None
    for name, value in facts.items() if found else ():
        if found and (saved := found.facts.get(name)) != value:
            raise ValueError(
                f"The checkpoint {path} is of another fit, which differs in {name}: it had "
                f"{saved}, and this has {value}. Name another file, or delete it to start afresh."
            )
    return ranks.exchange(found)[0]


class _Saver:
    def __init__(self, checkpoint: Checkpoint, path: Path, interval: float, ranks: Ranks) -> None:
        self._checkpoint, self._path, self._interval = checkpoint, path, interval
        self._ranks, self._due, self.is_stale = ranks, 0.0, True

    def save(self) -> None:
        if self._ranks.rank == 0:
            entries = list(self._checkpoint.entries)
            write_checkpoint(self._checkpoint._replace(entries=entries), self._path)
        self._due, self.is_stale = time.monotonic() + self._interval, False

    def on_step(self) -> None:
        self.is_stale = True
        if time.monotonic() >= self._due:
            self.save()

    def on_signal(self, before: Any, number: int, frame: Any) -> None:
        """Save at once, since the step may outlast the job. Then do what the program would have."""
        self.save()
        try:
            if callable(before):
                before(number, frame)
            elif number == signal.SIGTERM and before == signal.SIG_DFL:
                raise SystemExit(128 + number)
        except BaseException as error:
            self._ranks.interrupt(error)


@contextlib.contextmanager
def saving(checkpoint: Checkpoint, path: Path, interval: float, ranks: Ranks) -> Iterator[Journal]:
    saver = _Saver(checkpoint, path, interval, ranks)
    with contextlib.ExitStack() as stack:
        for number in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if (before := signal.getsignal(number)) is not None:  # Else it could not be put back.
                signal.signal(number, functools.partial(saver.on_signal, before))
                stack.callback(signal.signal, number, before)
        saver.save()  # A path that cannot be written fails now, and not after hours.
        try:
            yield Journal(checkpoint.entries, saver.on_step)
        finally:
            if saver.is_stale:
                saver.save()

"""What an iterative fit runs under: its seed, its progress, and any ranks and checkpoint."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .._engine.ranks import Ranks
from .inputs import Data
from .parameters import check_non_negative, check_verbose
from .progress import Progress

CheckpointPath = str | os.PathLike[str] | None
SECONDS_BETWEEN_SAVES = 300.0


class Run(NamedTuple):
    progress: Progress
    random_state: Any  # For None, a seed that all ranks share and that a checkpoint keeps.


def fresh_seed(ranks: Ranks) -> int:
    return int(ranks.exchange(secrets.randbits(32))[0])


def agree_on(estimator: Any, ranks: Ranks) -> None:
    if ranks.size > 1:
        from .fingerprints import describe_estimator

        ranks.agree(describe_estimator(estimator))


def progress_of(estimator: Any, ranks: Ranks) -> Progress:
    return Progress(check_verbose(estimator.verbose) * (ranks.rank == 0))


@contextlib.contextmanager
def running(
    estimator: Any, data: Data, path: CheckpointPath, interval: float, **inputs: Any
) -> Iterator[Run]:
    """`inputs` is whatever the result depends on besides the parameters and the data."""
    ranks, random_state = data.rows.ranks, estimator.random_state
    interval = check_non_negative("checkpoint_every", interval)
    with progress_of(estimator, ranks) as progress:
        if path is None and ranks.size == 1:
            yield Run(progress, random_state)
            return
        from .._models.checkpoints import Checkpoint
        from .fingerprints import describe_data, describe_estimator, describe_value
        from .saving import find_checkpoint, saving

        facts = describe_estimator(estimator) | {
            name.replace("_", " "): describe_value(value) for name, value in inputs.items()
        }
        ranks.agree(facts | {"having a checkpoint": path is not None})
        seed = fresh_seed(ranks) if random_state is None else None
        with contextlib.ExitStack() as stack:
            if path is not None:
                if not isinstance(path, str | os.PathLike):
                    raise ValueError(f"checkpoint must be None or a path; got {path!r}.")
                facts |= describe_data(data.rows, data.n_threads)
                found = find_checkpoint(Path(path), facts, ranks) or Checkpoint(facts, seed, [])
                progress.journal = stack.enter_context(saving(found, Path(path), interval, ranks))
                seed = found.seed
            yield Run(progress, random_state if seed is None else seed)

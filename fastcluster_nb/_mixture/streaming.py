"""Stepwise EM (Cappé and Moulines 2009), which learns from one batch after another."""

from typing import Any, NamedTuple

import numpy as np

from .._base.progress import Progress
from .._base.randomness import make_generator
from .._engine.rows import ArrayRows
from .._kmeans.points import Points
from .gaussians import Form, Mixture
from .maximisation import Estimate, Maximiser
from .moments import Moments
from .starts import MixtureStart, first_estimate

# Batch t of equal ones has the weight t^-0.6. Convergence needs a power above 1/2, and the lower it
# is, the sooner the poor responsibilities of early batches are forgotten.
_FORGETTING = 0.6


class Opening(NamedTuple):
    """The first rows. A start from too few starves components for good, so it is made again."""

    start: MixtureStart
    X: np.ndarray | None = None
    weights: np.ndarray = np.empty(0)
    n_used: int = 0  # By the latest start.


class Stream(NamedTuple):
    """What is carried from batch to batch, beside the mixture."""

    opening: Opening | None = None  # Until enough rows have come.
    moments: Moments | None = None
    ridge: np.ndarray | None = None
    seen_weight: float = 0.0
    largest_batch: float = 0.0

    @classmethod
    def after(cls, estimate: Estimate, weight: float) -> Stream:
        return cls(None, estimate.moments, estimate.ridge, weight, weight)


def _enough_rows(form: Form) -> int:
    return form.k * (50 + 4 * form.d * (form.covariance_type == "full"))


def _step(stream: Stream, mixture: Mixture, maximiser: Maximiser) -> tuple[Stream, Estimate, float]:
    past, weight = stream.moments, maximiser.total_weight
    seen, largest = stream.seen_weight + weight, max(stream.largest_batch, weight)
    if past is not None:
        # The memory is measured in the largest batches, so that a small one cannot wipe it.
        remembered = max(0.0, largest * (seen / largest) ** _FORGETTING - weight)
        past = past._replace(counts=past.counts * (remembered / past.counts.sum()))
    estimate, bound = maximiser.update(mixture, mixture.means, stream.ridge, past)
    return Stream(stream.opening, estimate.moments, estimate.ridge, seen, largest), estimate, bound


def learn_batch(
    stream: Stream,
    mixture: Mixture | None,
    points: Points,
    maximiser: Maximiser,
    random_state: Any,
    progress: Progress,
) -> tuple[Stream, Estimate, float]:
    """The stream and estimate after the batch `points`, and the mean log-likelihood before."""
    rows, opening, enough = points.rows, stream.opening, _enough_rows(maximiser.form)
    if opening is not None and (opening.n_used or rows.n_rows < enough):
        X = np.concatenate([rows.whole()] if opening.X is None else [opening.X, rows.whole()])
        opening = opening._replace(X=X, weights=np.concatenate([opening.weights, rows.masses()]))
        if len(X) < min(2 * opening.n_used, enough):
            stream, opening = stream._replace(opening=opening), None
        else:
            points = Points(ArrayRows(X, opening.weights), float(np.abs(X).max()), points.n_threads)
            maximiser = Maximiser(
                points.rows, maximiser.form, maximiser.reg_covar, points.n_threads
            )
    if opening is not None:
        n, generator = points.rows.n_rows, make_generator(random_state)
        mixture = first_estimate(opening.start, points, maximiser, generator, progress).mixture
        stream = Stream(opening._replace(n_used=n) if n < enough else None)
    assert mixture is not None
    return _step(stream, mixture, maximiser)

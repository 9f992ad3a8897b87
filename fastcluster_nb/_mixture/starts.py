"""Where a mixture starts. Each random method draws from the generator as scikit-learn's does."""

from typing import NamedTuple

import numpy as np

from .._base.progress import Progress
from .._density.cutting.start import subtractive_centers
from .._kmeans.points import Points
from .._kmeans.queries import nearest_centers
from .._kmeans.restarts import KMeansFit, Settings
from .._kmeans.seeding import plusplus_rows, random_rows
from .gaussians import Mixture, diagonals
from .maximisation import Estimate, Maximiser, heavy_row

METHODS = "kmeans", "k-means++", "random", "random_from_data", "subtractive"
_POINT_VARIANCE = 1e-12  # Of the variance among the points: narrow enough to share no rows.


class MixtureStart(NamedTuple):
    """A method, and the parts that are given, in working shapes."""

    method: str
    weights: np.ndarray | None
    means: np.ndarray | None
    whiteners: np.ndarray | None

    @property
    def given(self) -> dict[str, np.ndarray]:
        parts = {name: getattr(self, name) for name in Mixture._fields}
        return {name: part for name, part in parts.items() if part is not None}

    @property
    def is_random(self) -> bool:
        return not self.is_given and self.method != "subtractive"

    @property
    def is_given(self) -> bool:
        return len(self.given) == len(Mixture._fields)


class _RandomShares:
    """Uniform draws for each row in turn. Asked for earlier rows, it draws the same again."""

    def __init__(self, generator: np.random.RandomState, k: int) -> None:
        self._generator, self._k = generator, k
        self._first_state, self._next_row = generator.get_state(legacy=False), 0

    def __call__(self, rows: range) -> np.ndarray:
        if rows.start < self._next_row:
            self._generator.set_state(self._first_state)
            self._next_row = 0
        step = 1 + (1 << 20) // self._k
        for first in range(self._next_row, rows.start, step):  # Other shares hold these.
            self._generator.random_sample((min(step, rows.start - first), self._k))
        self._next_row = rows.stop
        return self._generator.random_sample((len(rows), self._k))


def _from_points(means: np.ndarray, maximiser: Maximiser) -> Estimate:
    """Equal narrow spheres, so that the first step gives each row to the nearest point."""
    form, spread = maximiser.form, float((means - means[0]).var(axis=0).mean())
    covariances = np.zeros(form.working_shape)
    diagonals(covariances)[:] = maximiser.reg_covar or _POINT_VARIANCE * spread or 1.0
    mixture = Mixture(np.full(form.k, 1 / form.k), means, maximiser.whiten(covariances))
    return Estimate(mixture, covariances)


def _by_method(
    method: str,
    points: Points,
    maximiser: Maximiser,
    generator: np.random.RandomState,
    progress: Progress,
) -> Estimate:
    rows, k = points.rows, maximiser.form.k
    if method == "kmeans":
        fit = KMeansFit(points, Settings(k, "k-means++", 1, 300, 1e-4, "auto", generator), progress)
        solution = fit.run()
        return maximiser.update(fit.labels(solution).view(np.uint32), solution.centers)[0]
    if method == "subtractive":
        centers = subtractive_centers(rows, k, points.n_threads, progress)
        return maximiser.update(nearest_centers(points, centers), centers)[0]
    if method == "random":
        shares = _RandomShares(generator, k)
        estimate = maximiser.update(shares, heavy_row(rows).repeat(k, axis=0))[0]
        shares(range(rows.n_total, rows.n_total))  # Leaves the generator alike on every share.
        return estimate
    if method == "k-means++":
        chosen = plusplus_rows(points, k, generator, progress)
    elif rows.is_weighted:
        chosen = random_rows(rows, k, generator)
    else:
        chosen = generator.choice(rows.n_total, k, replace=False)
    return _from_points(rows.fetch(chosen), maximiser)


def first_estimate(
    start: MixtureStart,
    points: Points,
    maximiser: Maximiser,
    generator: np.random.RandomState,
    progress: Progress,
) -> Estimate:
    if start.is_given:
        return Estimate.of(Mixture(**start.given))
    found = _by_method(start.method, points, maximiser, generator, progress)
    return Estimate.of(found.mixture._replace(**start.given)) if start.given else found

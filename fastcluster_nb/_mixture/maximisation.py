"""From a pass over the rows to the next mixture."""

import sys
from typing import NamedTuple

import numpy as np

from .._engine.rows import Rows
from .gaussians import (
    Form,
    Mixture,
    NotPositiveError,
    diagonals,
    inverses,
    square_roots,
    times_transposes,
)
from .moments import Moments, merge, outer_products, pooled_as, ratios
from .passes import NEGLIGIBLE, ComponentSums, MixturePasses, Source
from .ridge import choose_ridge

_MOST_PASSES = 4  # Each gains 15 digits on a mean. Three make a constant feature's variance 0.
_ROUNDING = 1e-13  # Of a sum, relative to its terms.
_MOST_CANCELLED = 1e6  # The square of a mean's move, over the variance that is left.
_MOST_ERROR = 1e-9  # Relative: of a count, and with the same digits lost, of the regulariser.
_MOST_BETWEEN = 1e4  # The total variance over the pooled, for one to be found from the other.


class Estimate(NamedTuple):
    mixture: Mixture
    covariances: np.ndarray
    moments: Moments | None = None
    ridge: np.ndarray | None = None  # What the diagonals of the covariances have had added.

    @classmethod
    def of(cls, mixture: Mixture) -> Estimate:
        return cls(mixture, times_transposes(inverses(mixture.whiteners)))


def _about_means(sums: ComponentSums) -> tuple[np.ndarray, np.ndarray]:
    """How far each mean is from its anchor, and the spreads."""
    shifts, wholes = ratios(sums.firsts, sums.counts), pooled_as(sums.counts, sums.seconds)
    spreads = ratios(sums.seconds, wholes)
    spreads -= outer_products(shifts, ratios(sums.counts, wholes), spreads)
    np.maximum(diagonals(spreads), 0, out=diagonals(spreads))
    return shifts, spreads


class Maximiser:
    """`reg_covar` is None for the automatic rule."""

    def __init__(self, rows: Rows, form: Form, reg_covar: float | None, n_threads: int) -> None:
        self.rows, self.form, self.reg_covar, self._n_threads = rows, form, reg_covar, n_threads
        self.total_weight = rows.total_weight()
        # As in scikit-learn, no component's weight falls to 0.
        self._least_count = 10 * sys.float_info.epsilon * self.total_weight / rows.n_total
        self._passes: dict[int, MixturePasses] = {}
        self._whole: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    def update(
        self,
        source: Source,
        anchors: np.ndarray,
        held: np.ndarray | None = None,
        past: Moments | None = None,
    ) -> tuple[Estimate, float]:
        """The best mixture for the responsibilities that `source` gives, and its own mean score.

        It is one pass, unless a mean moves so far from its anchor, or a weight falls so far, that
        the sums have lost digits. Then they are taken again, about the new means. `held` is the
        last ridge, and `past` has the moments of any other rows to count in.
        """
        priors = source.weights if isinstance(source, Mixture) else np.zeros(self.form.k)
        least_shares = NEGLIGIBLE * priors
        for _ in range(_MOST_PASSES):
            sums, shifts, spreads = self._add_up(source, anchors, least_shares)
            anchors = anchors + shifts
            anchors[np.abs(anchors) < _ROUNDING * np.abs(shifts)] = 0
            moments = Moments(sums.counts, anchors, spreads)
            moments = moments if past is None else merge(past, moments)
            covariances, ridge = self._regularise(moments, held)
            counts = moments.counts + self._least_count
            shares = ratios(sums.counts, pooled_as(moments.counts, covariances))
            cancelled = shifts * shifts * shares[:, None]
            allowed = _MOST_CANCELLED * diagonals(covariances) + ridge / _MOST_ERROR
            dropped = least_shares * self.total_weight
            if (cancelled <= allowed).all() and (dropped <= _MOST_ERROR * counts).all():
                break
            least_shares = np.minimum(least_shares, NEGLIGIBLE * counts / self.total_weight)
        mixture = Mixture(counts / counts.sum(), moments.means, self.whiten(covariances))
        return Estimate(
            mixture, covariances, moments, ridge
        ), sums.log_likelihood / self.total_weight

    def _regularise(
        self, moments: Moments, held: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        spreads, is_spherical = moments.spreads, self.form.covariance_type == "spherical"
        covariances = spreads.mean(axis=1, keepdims=True) if is_spherical else spreads.copy()
        if self.reg_covar is None:
            ridge = choose_ridge(moments, covariances, held, self.rows.dtype)
        else:
            ridge = np.full(covariances.shape[:2], self.reg_covar)
        diagonals(covariances)[:] += ridge
        return covariances, ridge

    def whiten(self, covariances: np.ndarray) -> np.ndarray:
        try:
            return inverses(square_roots(covariances))
        except NotPositiveError as error:
            is_tied = self.form.covariance_type == "tied"
            owner = "them all" if is_tied else f"component {error.component}"
            setting = '"auto"' if self.reg_covar is None else self.reg_covar
            raise ValueError(  # It opens as scikit-learn's does.
                "Fitting the mixture model failed because some components have ill-defined "
                f"empirical covariance: with reg_covar={setting}, that of {owner} is "
                "singular. Its rows are too few, equal or collinear. "
                'Use reg_covar="auto", or a larger number.'
            ) from None

    def _add_up(
        self, source: Source, anchors: np.ndarray, least_shares: np.ndarray
    ) -> tuple[ComponentSums, np.ndarray, np.ndarray]:
        n_matrices = {"full": self.form.k, "tied": 1}.get(self.form.covariance_type, 0)
        if self.form.covariance_type == "tied":
            sums = self._passes_for(0).add_up(source, anchors, least_shares)
            shifts = ratios(sums.firsts, sums.counts)
            if (spreads := self._pool_by_difference(sums.counts, anchors, shifts)) is not None:
                return sums, shifts, spreads
        sums = self._passes_for(n_matrices).add_up(source, anchors, least_shares)
        return sums, *_about_means(sums)

    def _passes_for(self, n_matrices: int) -> MixturePasses:
        if n_matrices not in self._passes:
            passes = MixturePasses(self.rows, self.form, self._n_threads, n_matrices)
            self._passes[n_matrices] = passes
        return self._passes[n_matrices]

    def _pool_by_difference(
        self, counts: np.ndarray, anchors: np.ndarray, shifts: np.ndarray
    ) -> np.ndarray | None:
        """The rows' spread less that of the means, which needs no products in each pass.

        None if that cancels, as it does when components are so far apart that they share few rows.
        """
        if self._whole is None:
            self._whole = self._measure_whole()
        origin, shift, total = self._whole
        gaps = (anchors - origin) + (shifts - shift)
        pooled = total - outer_products(gaps, counts / counts.sum(), total)
        lost = diagonals(total) + (shifts * shifts).max(axis=0) + shift * shift
        return pooled if (lost <= _MOST_BETWEEN * diagonals(pooled)).all() else None

    def _measure_whole(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, origin = self.rows, heavy_row(self.rows)
        passes = MixturePasses(rows, self.form._replace(k=1), self._n_threads, 1)
        sums = passes.add_up(np.zeros(rows.n_rows, np.uint32), origin, np.zeros(1))
        return origin, *_about_means(sums)


def heavy_row(rows: Rows) -> np.ndarray:
    """A row of the greatest weight, with shape (1, n_features)."""
    return rows.fetch(rows.largest(rows.weights, 1)[0] if rows.is_weighted else np.zeros(1, int))

"""Running the pass of `expectation` over a supplier of rows."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._engine.blas import one_blas_thread
from .._engine.memory import aligned_empty, aligned_zeros, round_up, unshared_rows
from .._engine.packing import panel_lanes
from .._engine.pieces import Pieces, Stretch, power_of_two_within
from .._engine.rows import NO_LABELS, Rows
from .._engine.sweep import Job
from .._engine.target import LANES
from .expectation import BatchSpace, GivenShares, Outputs, Priors, expect
from .gaussians import Form, Mixture
from .scatter import COUNT, FIRSTS, SQUARES, Tally
from .scoring import DiagonalScorer, FullScorer, RoundScorer

_BATCH_ROWS, _TABLE_CELLS = 256, 1 << 15
_SMALL_CELLS, _ROWS_PER_COPY = 1 << 19, 4096
_DRAWN_CELLS = 1 << 18
_PANEL_ROWS = panel_lanes(np.float64)
_NOTHING, _NO_TABLE, _NO_INTEGERS = np.empty(0), np.empty((0, 0)), np.empty(0, np.int64)
_NOT_GIVEN = GivenShares(NO_LABELS, _NO_TABLE)
_NO_TALLY = Tally(_NO_TABLE, np.empty((0,) * 4), np.empty((0,) * 4), _NO_INTEGERS, 0.0)
NEGLIGIBLE = 2.0**-60
_LOG_OF_ZERO = -746.0  # exp underflows to 0 below this.

# What shares the rows out: a mixture, a uint32 label for each row, or a function that takes the
# numbers of some consecutive rows and gives multiples of their shares.
Source = Mixture | np.ndarray | Callable[[range], np.ndarray]


class ComponentSums(NamedTuple):
    """Over all rows, of weight x responsibility x a power of (row - anchor)."""

    counts: np.ndarray
    firsts: np.ndarray
    seconds: np.ndarray  # (k, d), (k, d, d), or (1, d, d) if pooled.
    log_likelihood: float


def _make_scorer(form: Form, mixture: Mixture) -> Any:
    (_, means, whiteners), picks = mixture, np.arange(form.k, dtype=np.uint32)
    if form.covariance_type == "spherical":
        return RoundScorer(means, whiteners[:, 0] ** 2, _NOTHING, _NO_TABLE, picks)
    if form.covariance_type == "tied":
        origin = np.sort(means, axis=0)[form.k // 2]
        with one_blas_thread():
            centers = (means - origin) @ whiteners[0].T
        return RoundScorer(centers, _NOTHING, origin, whiteners[0], picks)
    return (FullScorer if form.has_matrices else DiagonalScorer)(means, whiteners)


@functools.lru_cache(8)
def _strip_rows(d: int) -> tuple[np.ndarray, int]:
    """`Tally.strip_rows`, and the number of rows in all strips."""
    firsts = np.arange(0, d, _PANEL_ROWS)
    ends = np.cumsum(d - firsts)
    return ends - d, int(ends[-1])


def _most_listed(d: int, n_product_rows: int) -> float:
    """The two ways' measured costs for a row, in cycles, as a ratio."""
    n_pairs = d * (d - 1) / 2 if n_product_rows else 0
    from_panels = (4 * d + 4 * n_pairs) / _PANEL_ROWS
    return from_panels / (4 + 5.5 * -(-d // _PANEL_ROWS) + 1.3 * n_product_rows)


class MixturePasses:
    """Passes for mixtures of one form. Only those with `n_matrices` given can `add_up`.

    That is how many matrices of products are summed: k, 1 to pool them, or 0.
    """

    def __init__(
        self, rows: Rows, form: Form, n_threads: int, n_matrices: int | None = None
    ) -> None:
        self.rows, self.form, (name, k, d), n = rows, form, form, rows.n_rows
        width, (strip_rows, n_product_rows) = round_up(d, _PANEL_ROWS), _strip_rows(d)
        n_product_rows *= bool(n_matrices)
        # The copies take a quarter of the data's size in float64, or else little in any case.
        cells = 3 * k * width + (n_matrices or 0) * n_product_rows * _PANEL_ROWS
        affordable = max(2, _SMALL_CELLS / cells, min(n * d / 4 / cells, n / _ROWS_PER_COPY))
        row_cost = k * (4 * d + 100) + {"full": k, "tied": 1}.get(name, 0) * d * d + 20 * d
        most_rows = min(_BATCH_ROWS, rows.chunk_rows)
        batch_rows = power_of_two_within(min(_TABLE_CELLS / k, 2 * n), 64, most_rows)
        self._pieces = Pieces(
            rows,
            row_cost + bool(n_matrices) * k * d * d,
            batch_rows,
            math.inf if n_matrices is None else affordable,
            n_threads,
        )
        n_workers, n_copies = self._pieces.n_workers, self._pieces.n_copies
        # The odd lengths keep rows that are read together from competing for one set of the cache.
        panels = n_workers, batch_rows // _PANEL_ROWS + 1, round_up(d, LANES) + 1, _PANEL_ROWS
        n_weighted = batch_rows if n_matrices else batch_rows // _PANEL_ROWS
        self._space = BatchSpace(
            np.zeros(d),
            np.arange(max(d, batch_rows), dtype=np.uint32),
            aligned_empty(panels, np.float64),
            aligned_empty((n_workers, k + 1, batch_rows + _PANEL_ROWS), np.float64),
            np.empty((n_workers, batch_rows), np.int64),
            aligned_empty((n_workers, batch_rows, _PANEL_ROWS), np.float64),
            aligned_empty((n_workers, n_weighted, width + 8), np.float64),
        )
        self._tally = _NO_TALLY
        if n_matrices is not None:
            self._tally = Tally(
                _NO_TABLE,
                aligned_zeros((n_copies, k, 3, width), np.float64),
                aligned_zeros((n_copies, n_matrices or 1, n_product_rows, _PANEL_ROWS), np.float64),
                strip_rows,
                _most_listed(d, n_product_rows),
            )
        if n_matrices:
            features = np.arange(d)
            places = (strip_rows[features // _PANEL_ROWS, None] + features) * _PANEL_ROWS
            places += features[:, None] % _PANEL_ROWS
            self._places = np.where(features[:, None] < features, places, places.T)

    def add_up(
        self, source: Source, anchors: np.ndarray, least_shares: np.ndarray
    ) -> ComponentSums:
        """Responsibilities below a component's least share may count as 0."""
        tally, d = self._tally._replace(anchors=anchors), self.form.d
        tally.sums.fill(0)
        tally.products.fill(0)
        with np.errstate(divide="ignore"):
            cuts = np.maximum(np.log(least_shares), _LOG_OF_ZERO)
        log_likelihood = self._run(source, cuts, tally)
        sums = self.rows.total(tally.sums)
        seconds = squares = sums[:, SQUARES, :d]
        if tally.products.size:
            n_matrices = tally.products.shape[1]
            seconds = self.rows.total(tally.products).reshape(n_matrices, -1).take(self._places, 1)
            np.einsum("jff->jf", seconds)[:] = squares.reshape(n_matrices, -1, d).sum(axis=1)
        return ComponentSums(sums[:, COUNT, 0], sums[:, FIRSTS, :d], seconds, log_likelihood)

    def assess(self, mixture: Mixture, only_labels: bool = False, **outputs: np.ndarray) -> float:
        """The weighted sum of log densities. It fills those of the `Outputs` that are given."""
        cut = _LOG_OF_ZERO if "probabilities" in outputs else math.log(NEGLIGIBLE / self.form.k)
        return self._run(mixture, np.full(self.form.k, cut), _NO_TALLY, only_labels, **outputs)

    def _run(
        self,
        source: Source,
        cuts: np.ndarray,
        tally: Tally,
        only_labels: bool = False,
        labels: np.ndarray = _NO_INTEGERS,
        log_densities: np.ndarray | None = None,
        probabilities: np.ndarray | None = None,
    ) -> float:
        rows, form = self.rows, self.form
        if isinstance(source, Mixture):
            scorer, priors = _make_scorer(form, source), Priors(source.log_peaks(), cuts)
        else:  # An unused scorer of the same type spares a compilation.
            unused = Mixture(_NOTHING, tally.anchors, np.zeros(form.working_shape))
            scorer, priors = _make_scorer(form, unused), Priors(np.zeros(form.k), cuts)
        totals = unshared_rows(self._pieces.n_copies, 1, np.float64)
        densities = np.empty(0, rows.dtype) if log_densities is None else log_densities
        shares = np.empty((0, 0), rows.dtype) if probabilities is None else probabilities

        def bind(stretch: Stretch) -> Job:
            given, start = _NOT_GIVEN, stretch.start
            if isinstance(source, np.ndarray):
                given = given._replace(labels=source[start:])
            elif callable(source):
                first = rows.first_row + start
                with np.errstate(divide="ignore"):
                    logs = np.log(source(range(first, first + len(stretch.X))))
                given = given._replace(sq_distances=np.multiply(logs, -2, out=logs))
            out = Outputs(labels[start:], densities[start:], shares[start:], totals, only_labels)
            return expect(stretch, scorer, priors, given, self._space, tally, out)

        self._pieces.run(bind, _DRAWN_CELLS / form.k if callable(source) else math.inf)
        if not math.isfinite(total := float(rows.total(totals[:, 0]))):
            self._refuse_remote_row(source, log_densities)
        return total

    def _refuse_remote_row(self, source: Source, log_densities: np.ndarray | None) -> None:
        assert isinstance(source, Mixture)
        if log_densities is None:  # This comes back here with them.
            self.assess(source, log_densities=np.empty(self.rows.n_rows, self.rows.dtype))
        else:
            (row,), _ = self.rows.largest(np.nan_to_num(-log_densities, nan=np.inf), 1)
            raise ValueError(
                f"Row {row} of X is so far from every component that its log-likelihood overflows."
            )

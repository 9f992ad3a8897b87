"""Every supplier gives the same answers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcluster_nb._engine.conversion import convert_rows
from fastcluster_nb._engine.rows import ArrayRows
from fastcluster_nb._engine.sliced_rows import SlicedRows
from fastcluster_nb._engine.survey import largest_magnitude

from ..shares import on_shares

N = 10_000
X = np.arange(2.0 * N).reshape(N, 2)


@pytest.fixture(params=["array", "sliced", "shares"])
def answers(request):
    """Runs `work(rows, own)`, where `own` slices out the supplier's part of a per-row array."""

    def run(work, X=X):
        def call(rows):
            return work(rows, slice(rows.first_row, rows.first_row + rows.n_rows))

        if request.param == "shares":
            return on_shares(call, X, [0, 17, 5000, 5000])
        if request.param == "sliced":
            return [call(SlicedRows(np.asfortranarray(X), X.dtype, block_bytes=1))]
        return [call(ArrayRows(X))]

    return run


def test_blocks_cover_the_rows_in_whole_chunks(answers):
    def work(rows, own):
        blocks = list(rows.blocks())
        assert all(block.start == block.first_chunk * rows.chunk_rows for block in blocks)
        assert sum(block.n_chunks for block in blocks) == rows.n_chunks
        return np.concatenate([block.X for block in blocks])

    assert_array_equal(np.concatenate(answers(work)), X)


def test_total_and_fetch(answers):
    numbers = np.array([9999, 0, 17, 0, 5000])
    for total, fetched in answers(lambda rows, own: (rows.total(X[own]), rows.fetch(numbers))):
        assert_array_equal(total, X.sum(axis=0))
        assert_array_equal(fetched, X[numbers])


def test_draw_follows_the_masses(answers):
    rng = np.random.default_rng(0)
    masses = rng.integers(4, size=N) * (np.arange(N) % 6000 > 1500) * (np.arange(N) < 9000) * 1.0
    quantiles = np.append(rng.random(200), [0, 1 - 2**-53])
    expected = np.searchsorted(masses.cumsum(), quantiles * masses.sum(), "right")
    for drawn in answers(lambda rows, own: rows.draw(masses[own], quantiles)):
        assert_array_equal(drawn, expected)
    for drawn in answers(lambda rows, own: rows.draw(0 * masses[own], quantiles)):
        assert len(drawn) == 0


@pytest.mark.parametrize("count", [1, 30, 2 * N])
def test_largest_breaks_ties_by_row(answers, count):
    values = np.random.default_rng(0).integers(600, size=N).astype(float)
    expected = np.argsort(-values, kind="stable")[: min(count, np.count_nonzero(values))]
    for numbers, found in answers(lambda rows, own: rows.largest(values[own], count)):
        assert_array_equal(numbers, expected)
        assert_array_equal(found, values[expected])


@pytest.mark.parametrize("row", [0, 4095, 4096, N - 1])
@pytest.mark.parametrize(("value", "expected"), [(-1e9, 1e9), (np.inf, np.nan), (np.nan, np.nan)])
def test_survey_misses_no_row(answers, row, value, expected):
    changed = X.copy()
    changed[row, 1] = value
    assert_array_equal(answers(lambda rows, own: largest_magnitude(rows, 2), changed), expected)


@pytest.mark.parametrize("shape", [(20_001, 17), (257, 1025)])
def test_large_arrays_are_reordered(shape):
    whole = np.asfortranarray(np.random.default_rng(0).random(shape))
    for source in (whole, whole[::-1], whole[1:]):
        converted = convert_rows(source, source.dtype, 2)
        assert converted.flags.c_contiguous
        assert_array_equal(converted, source)

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcluster_nb._engine.jit import kernel
from fastcluster_nb._engine.sorting import SORT_LANES, select_pair, sort_pairs


@kernel
def _sort(keys, tags, count):
    sort_pairs(keys, tags, count)


@kernel
def _select(keys, tags, rank):
    select_pair(keys, tags, rank)


@pytest.mark.parametrize("n_values", [1, 4, 10**6])
def test_sorts_by_key_and_then_by_tag(n_values):
    rng = np.random.default_rng(0)
    for count in [*range(70), 127, 128, 129, 1000]:
        keys = rng.integers(n_values, size=count + SORT_LANES).astype(float)
        tags = rng.permutation(count + SORT_LANES)
        order = np.lexsort((tags[:count], keys[:count]))
        expected = keys[order], tags[order]
        _sort(keys, tags, count)
        assert_array_equal((keys[:count], tags[:count]), expected)


@pytest.mark.parametrize("n_values", [1, 4, 10**6])
def test_selects_each_rank(n_values):
    rng = np.random.default_rng(0)
    values = rng.integers(n_values, size=101).astype(np.float32)
    order = np.argsort(values, kind="stable")
    for rank in range(101):
        keys, tags = values.copy(), np.arange(101, dtype=np.uint32)
        _select(keys, tags, rank)
        assert (tags[rank], set(tags[:rank])) == (order[rank], set(order[:rank]))
        assert_array_equal(keys, values[tags])

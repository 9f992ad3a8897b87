import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastcluster_nb._engine.jit import kernel
from fastcluster_nb._engine.memory import load, load_first, store, store_first
from fastcluster_nb._engine.vector_math import arcsine, exp, half_to_the, log

both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@kernel
def _exp_and_log(x, exps, logs):
    for at in range(0, len(x), 16):
        vector = load_first(x, at, len(x) - at, 16)
        store_first(exps, at, len(x) - at, exp(vector))
        store_first(logs, at, len(x) - at, log(vector))


def exp_and_log(x):
    exps, logs = np.empty_like(x), np.empty_like(x)
    _exp_and_log(x, exps, logs)
    return exps, logs


def last_places(found, exact):
    return np.max(np.abs(found - exact) / np.spacing(np.abs(exact).astype(found.dtype)))


@both_types
def test_exp_is_within_two_last_places(dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    ends = np.log([float(info.smallest_subnormal), float(info.max) * 0.999])
    x = np.concatenate([rng.uniform(*ends, 200_001), rng.normal(size=100_000), ends]).astype(dtype)
    assert last_places(exp_and_log(x)[0], np.exp(x.astype(np.longdouble))) <= 2


@both_types
def test_log_is_within_two_last_places(dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    anywhere = 2 ** rng.uniform(info.minexp - info.nmant, info.maxexp - 0.01, 200_001)
    near_one = 1 + np.arange(-999, 999) * info.eps
    x = np.concatenate([anywhere, rng.uniform(0.5, 2, 200_000), near_one, [info.max]]).astype(dtype)
    assert last_places(exp_and_log(x)[1], np.log(x.astype(np.longdouble))) <= 2


@kernel
def _arcsine(x, out):
    for at in range(0, len(x), 16):
        store_first(out, at, len(x) - at, arcsine(load_first(x, at, len(x) - at, 16)))


@both_types
def test_arcsine_is_within_four_last_places(dtype):
    small = 2 ** np.linspace(-60, 0, 20_001)
    x = np.concatenate([np.linspace(0, 1, 200_001), small, 1 - small]).astype(dtype)
    found = np.empty_like(x)
    _arcsine(x, found)
    assert last_places(found, np.arcsin(x.astype(np.longdouble))) <= 4


@both_types
def test_special_values(dtype):
    exps = exp_and_log(np.array([0, -np.inf, np.inf, np.nan, -1e4, 1e4, -1e30, 1e30], dtype))[0]
    assert_array_equal(exps, [1, 0, np.inf, np.nan, 0, np.inf, 0, np.inf])
    logs = exp_and_log(np.array([1, 0, -0.0, -1, np.inf, -np.inf, np.nan], dtype))[1]
    assert_array_equal(logs, [0, -np.inf, -np.inf, np.nan, np.inf, np.nan, np.nan])


@kernel
def _halve_each(x, out):
    for at in range(0, len(x), 8):
        store(out, at, half_to_the(load(x, at, 8)))


def test_half_to_the():
    x = np.concatenate(
        [np.linspace(0, 2, 4001), np.linspace(2, 1020.9, 3996), [1021, 1e300, np.inf]]
    )
    _halve_each(x, out := np.empty_like(x))
    np.testing.assert_allclose(out[:-3], 0.5 ** x[:-3], rtol=1e-13)
    assert (out[0], *out[-3:]) == (1, 0, 0, 0)

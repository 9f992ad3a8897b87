"""Some of the kernels' tests again, compiled for other CPUs and with bounds checking."""

import os

import numba
import numpy as np
import pytest

from fastcluster_nb._engine.memory import load, load_first, store
from fastcluster_nb._engine.sweep import Sweep
from fastcluster_nb._engine.target import TARGET, choose_target

from .builds import BOUNDS_TESTS, BUILD_VARIABLE, BUILDS, WIDTH_TESTS
from .helpers import output_of, start_python

BUILD = os.environ.get(BUILD_VARIABLE)


@Sweep
def _copy_eight(task, worker, source, at, count):
    store(source, 0, load(source, at, 8) if count < 0 else load_first(source, at, count, 8))


if BUILD is None:

    @pytest.mark.parametrize("name", BUILDS)
    def test_kernels_pass(name):
        if name == TARGET.name:
            pytest.skip("the rest of the suite runs on this target")
        tests = BOUNDS_TESTS if name == "checked" else WIDTH_TESTS
        arguments = "-m", "pytest", "-q", "-n0", "-p", "no:cacheprovider", *tests
        process = start_python(*arguments, **BUILDS[name], **{BUILD_VARIABLE: name})
        assert " passed" in output_of(process)

elif BUILD == "checked":

    @pytest.mark.parametrize(("at", "count"), [(3, -1), (-1, -1), (8, 3)])
    def test_a_vector_out_of_bounds_is_caught(at, count):
        assert numba.config.BOUNDSCHECK
        _copy_eight(np.zeros(10), 8, 2).over(1, 1, 1)()
        with pytest.raises(IndexError):
            _copy_eight(np.zeros(10), at, count).over(1, 1, 1)()

else:

    def test_the_build_is_in_force():
        assert TARGET.name in (BUILD, "NEON")  # Every 64-bit ARM has NEON.


@pytest.mark.parametrize(
    ("triple", "features", "name"),
    [
        ("x86_64-unknown-linux-gnu", "+avx2,+avx512f,+fma", "AVX-512"),
        ("x86_64-unknown-linux-gnu", "+avx2,-avx512f,+fma", "AVX2"),
        ("x86_64-pc-windows-msvc", "+sse2,-avx2", "generic"),
        ("aarch64-unknown-linux-gnu", "+neon", "NEON"),
        ("arm64-apple-darwin24", "", "NEON"),
        ("powerpc64le-unknown-linux-gnu", "", "generic"),
    ],
)
def test_target_follows_the_cpu(triple, features, name):
    assert choose_target(triple, features).name == name

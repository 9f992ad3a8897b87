"""Other ways to compile the kernels. `python -m tests.builds` runs the whole suite under each."""

import os
import platform
import subprocess
import sys

from llvmlite import binding

# A build compiles all that it runs afresh, so the default suite repeats few tests under each.
# For another CPU: the vector operations, and the kernels that cut their work by the vectors' width.
WIDTH_TESTS = [
    "tests/test_builds.py",
    "tests/engine/test_tile.py::test_pack",
    "tests/engine/test_tile.py::test_screen_is_safe_and_sharp[float32-float32]",
    "tests/engine/test_tile.py::test_stored_distances",
    "tests/engine/test_vector_math.py",
    "tests/engine/test_sorting.py",
    "tests/engine/test_tall.py",
    "tests/kmeans/test_assignment.py::test_sizes_around_the_edges[float32-Strategy.NEIGHBOURS]",
    "tests/kmeans/test_bytes.py::TestForced::test_sizes_around_the_edges",
    "tests/neighbors/test_search.py::test_nearest[three rows-TREE]",
    "tests/neighbors/test_search.py::test_nearest[many scales-TREE]",
    "tests/mixture/test_steps.py::test_full_matrices_at_sizes_around_the_edges",
    "tests/manifold/test_kernels.py",
]
# With bounds checking: those, and each other family's kernels once.
BOUNDS_TESTS = [
    *(test for test in WIDTH_TESTS if "vector_math" not in test),
    "tests/kmeans/test_assignment.py::test_sizes_around_the_edges[float32-Strategy.BOUNDS]",
    "tests/kmeans/test_seeding.py::test_weights_and_trials",
    "tests/kmeans/test_sparse.py::test_lloyd_takes_the_same_steps[65-70-auto-float64]",
    "tests/kmeans/test_bisecting.py::test_widths_around_the_edges[float64-9]",
    "tests/neighbors/test_search.py::test_nearest[many scales-SCAN]",
    "tests/neighbors/test_search.py::test_radius[many scales-TREE]",
    "tests/medoids/test_search.py::test_takes_the_textbook_steps[streamed-fasterpam-blobs]",
    "tests/medoids/test_search.py::test_takes_the_textbook_steps[C-fasterpam-blobs]",
    "tests/fuzzy/test_estimator.py::test_passes_match_the_textbook_at_sizes_around_the_edges[2]",
    "tests/lvq/test_rules.py::test_gmlvq_at_sizes_around_the_edges",
    "tests/test_promises.py::TestTolerant::test_one_row[MountainClustering]",
    "tests/density/test_peaks.py::test_sizes_around_the_edges[tree-gaussian]",
    "tests/density/test_peaks.py::test_sizes_around_the_edges[tiles-gaussian]",
]
BUILDS = {
    "checked": {"NUMBA_BOUNDSCHECK": "1"},
    "generic": {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
}
if platform.machine() in ("x86_64", "AMD64") and binding.get_host_cpu_features().get("avx2"):
    # With the 256-bit byte product if this CPU has it. The generic build has none.
    features = "+avx2,+fma" + ",+avxvnni" * binding.get_host_cpu_features().get("avxvnni", False)
    BUILDS["AVX2"] = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": features}

BUILD_VARIABLE = "FASTCLUSTER_NB_TEST_BUILD"


def main():
    failed = []
    for name in sys.argv[1:] or BUILDS:
        print(f"Build: {name}", flush=True)
        environment = os.environ | BUILDS[name] | {BUILD_VARIABLE: name}
        if subprocess.call([sys.executable, "-m", "pytest", "-q"], env=environment):
            failed.append(name)
    return f"Failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())

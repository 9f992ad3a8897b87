"""Other ways to compile the kernels. `python -m tests.builds` runs the whole suite under each."""

import os
import platform
import subprocess
import sys

from llvmlite import binding

KERNEL_TESTS = [
    "tests/engine/test_tile.py",
    "tests/engine/test_vector_math.py",
    "tests/engine/test_sorting.py",
    "tests/neighbors/test_search.py",
    "tests/medoids/test_search.py",
    "tests/kmeans/test_assignment.py",
    "tests/kmeans/test_bytes.py",
    "tests/kmeans/test_sums.py",
    "tests/kmeans/test_seeding.py",
    "tests/kmeans/test_sparse.py::test_lloyd_takes_the_same_steps",
    "tests/kmeans/test_bisecting.py::test_widths_around_the_edges",
    "tests/fuzzy/test_estimator.py::test_passes_match_the_textbook_at_sizes_around_the_edges",
    "tests/mixture/test_steps.py::test_full_matrices_at_sizes_around_the_edges",
    "tests/lvq/test_rules.py::test_gmlvq_at_sizes_around_the_edges",
    "tests/density/test_peaks.py::test_sizes_around_the_edges",
    "tests/engine/test_tall.py",
    "tests/manifold/test_kernels.py",
    "tests/test_builds.py",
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

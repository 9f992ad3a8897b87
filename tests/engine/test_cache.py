"""The compile cache, in new processes, on a copy of the package."""

import shutil
import sys

import pytest

from ..helpers import ROOT, output_of, run_script, start_python

# A small sweep whose answer depends on code in another file. It prints that, and if it compiled.
SCRIPT = """
import numpy as np
from numba.core import event
from fastcluster_nb._engine.rows import ArrayRows
from fastcluster_nb._kmeans.inertia import inertia
with event.install_recorder("numba:compile") as compiles:
    answer = inertia(ArrayRows(np.array([[3, 4]], np.float32)), np.zeros((1, 2)), 1)
print(answer, "compiled" if compiles.buffer else "loaded")
"""
COMPILED, LOADED = "25.0 compiled", "25.0 loaded"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="sets Linux folders and limits")


class Install:
    def __init__(self, folder):
        self.folder, self.package = folder, folder / "fastcluster_nb"
        shutil.copytree(
            ROOT / "fastcluster_nb", self.package, ignore=shutil.ignore_patterns("__pycache__")
        )

    def start(self, prelude="", **variables):
        unset = dict.fromkeys(["NUMBA_CACHE_DIR", "FASTCLUSTER_NB_CACHE", "NUMBA_BOUNDSCHECK"])
        variables = unset | {"XDG_CACHE_HOME": self.folder / "home"} | variables
        return start_python("-B", "-c", prelude + SCRIPT, cwd=self.folder, **variables)

    def run(self, prelude="", **variables):
        return output_of(self.start(prelude, **variables))

    def entries(self, under=""):
        return sorted((self.folder / under).rglob("*.kernel"))


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_damaged_entries_are_misses_and_are_replaced(install):
    assert [install.run(), install.run()] == [COMPILED, LOADED]
    emptied, flipped = install.entries()
    emptied.write_bytes(b"")
    content = bytearray(flipped.read_bytes())
    content[len(content) // 3] ^= 1
    flipped.write_bytes(content)
    assert install.run() == COMPILED
    assert emptied.read_bytes()
    assert flipped.read_bytes() != content
    assert install.run() == LOADED


def test_never_stale(install):
    assert install.run() == COMPILED
    assert install.run(NUMBA_BOUNDSCHECK=1) == COMPILED
    helper = install.package / "_engine" / "exact.py"
    helper.write_text(helper.read_text("utf-8").replace("(0.0, 1)", "(1.0, 1)"), "utf-8")
    assert install.run() == "26.0 compiled"


def test_processes_may_fill_one_cache_together(install):
    shared = {"NUMBA_CACHE_DIR": install.folder / "shared"}
    for process in [install.start(**shared) for _ in range(3)]:
        assert output_of(process) in (COMPILED, LOADED)
    assert install.run(**shared) == LOADED
    assert install.entries() == install.entries("shared")
    assert not list(install.folder.rglob("*.part"))


@linux_only
def test_unwritable_install_and_home(install):
    # A file in the folder's place stops even root, whom permissions do not.
    (install.package / "__pycache__").touch()
    assert [install.run(), install.run()] == [COMPILED, LOADED]
    assert install.entries() == install.entries("home")
    shutil.rmtree(install.folder / "home")
    (install.folder / "home").touch()
    assert install.run() == COMPILED


@linux_only
def test_full_disk(install):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    assert install.run(full) == COMPILED
    assert not [*install.entries(), *install.folder.rglob("*.part")]
    assert install.run() == COMPILED
    assert install.run(full) == LOADED  # Reading needs no write.


def test_can_be_turned_off(install):
    assert install.run(FASTCLUSTER_NB_CACHE=0) == COMPILED
    assert not install.entries()


def test_a_second_process_compiles_nothing():
    script = """
        from numba.core import event
        from tests.helpers import blobs
        import fastcluster_nb as fc
        X = blobs(20_000, 8, 100)
        with event.install_recorder("numba:compile") as compiles:
            model = fc.KMeans(100, random_state=0, n_jobs=2).fit(X)
            results = model.inertia_, model.score(X), model.transform(X).sum()
        print(len(compiles.buffer), *results)
    """
    first, second = (run_script(script, FASTCLUSTER_NB_CACHE=None).split() for _ in range(2))
    assert second == ["0", *first[1:]]

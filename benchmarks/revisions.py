"""The package's source at a commit, beside the benchmarks of the working tree."""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
_PACKAGE = "fastcluster_nb"


def _git(*words: str) -> bytes:
    return subprocess.run(["git", *words], cwd=ROOT, check=True, capture_output=True).stdout


def has_package(revision: str) -> bool:
    """False also for a word that names no commit."""
    try:
        _git("rev-parse", "--verify", "--end-of-options", f"{revision}:{_PACKAGE}")
    except subprocess.CalledProcessError:
        return False
    return True


def export(revision: str | None, folder: Path) -> Path:
    """None is the working tree, which is copied so that edits cannot reach a run under way."""
    for name in ["benchmarks"] if revision else ["benchmarks", _PACKAGE]:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    if revision:
        with tarfile.open(fileobj=io.BytesIO(_git("archive", revision, _PACKAGE))) as archive:
            archive.extractall(folder)
    return folder

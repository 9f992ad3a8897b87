"""A compile cache that is never stale and never fails a job.

Numba's own cache watches only a function's file, leaves compiler options out of its key, and keeps
an index that concurrent writers can point at the wrong code. Here an entry is one file, named by a
hash of all that affects its code, checksummed, and renamed into place once it is whole.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

from .files import open_atomically

_PACKAGE = Path(__file__).parents[1]
_CHECKSUM_BYTES = 32
# The settings of Numba that change generated code.
_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


def _hash_sources() -> str | None:
    """A hash of the package's source, or None where the source cannot be read."""
    try:
        sources = [path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))]
    except OSError:
        return None
    return hashlib.sha256(b"\0".join(sources)).hexdigest() if sources else None


# Taken at import, so that an upgrade under a running job cannot file old code under the new hash.
_SOURCE_HASH = _hash_sources()


def cache_folders() -> list[Path]:
    """Where entries are looked for, in order. New ones go to the first folder that takes them."""
    if _SOURCE_HASH is None or os.environ.get("FASTCLUSTER_NB_CACHE") == "0":
        return []
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "fastcluster_nb")]
    # Entries hold machine code, so there is no fallback to a folder that other users can write.
    home = Path(user_cache_dir("fastcluster_nb", appauthor=False))
    return [_PACKAGE / "__pycache__" / "kernels", *([home] if home.is_absolute() else [])]


@functools.cache
def _toolchain() -> str:
    settings = [getattr(numba.config, name, None) for name in _SETTINGS]
    return repr((sys.version, numba.__version__, llvmlite.__version__, np.__version__, settings))


class KernelCache(NullCache):
    """The cache of one function. Any fault in reading is a miss, and any in writing is ignored."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self._name = name
        self._options = sorted(options.items())

    def _file_name(self, signature: Any, codegen: Any) -> str:
        key = (_SOURCE_HASH, _toolchain(), codegen.magic_tuple(), self._name, self._options)
        return f"{hashlib.sha256(repr((key, signature)).encode()).hexdigest()[:40]}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for folder in cache_folders():
            with contextlib.suppress(Exception):
                content = (folder / self._file_name(sig, target_context.codegen())).read_bytes()
                checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if hashlib.sha256(payload).digest() == checksum:
                    # Kernels use no runtime of Numba's, so its slow `refresh` is not needed here.
                    return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        for folder in cache_folders():
            with contextlib.suppress(Exception):
                if not cres.library.has_dynamic_globals:
                    payload = serialize.dumps(cres._reduce())
                    folder.mkdir(mode=0o755, parents=True, exist_ok=True)
                    with open_atomically(
                        folder / self._file_name(sig, cres.codegen), 0o644
                    ) as file:
                        file.write(hashlib.sha256(payload).digest() + payload)
                return

"""Short texts that differ where parameters or data do."""

import hashlib
import json
import zlib
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._engine.rows import Rows
from .._engine.sparse_rows import SparseRows
from .._models.values import Packer

_WITHOUT_EFFECT = "n_jobs", "verbose", "verbose_interval", "copy_x"


def _describe_function(function: Any) -> str:
    """By its name and its own code. What it takes from elsewhere is not seen."""
    name = getattr(function, "__qualname__", type(function).__name__)
    if (code := getattr(function, "__code__", None)) is None:
        return f"the function {name}"
    constants = [value for value in code.co_consts if isinstance(value, Real | str | slice)]
    checksum = zlib.crc32(code.co_code + repr((code.co_names, constants)).encode())
    return f"the function {name} with the hash {checksum:08x}"


def describe_value(value: Any) -> str:
    if value is None or isinstance(value, str):
        return repr(value)
    if isinstance(value, Real | np.bool_):
        return repr(int(value) if isinstance(value, Integral | np.bool_) else float(value))
    if callable(value):
        return _describe_function(value)
    packer = Packer()
    digest = hashlib.sha256(json.dumps(packer.pack(value, "")).encode())
    for array in packer.arrays.values():
        digest.update(repr((array.dtype, array.shape)).encode())
        digest.update(np.ascontiguousarray(array).data)
    return f"a value with the hash {digest.hexdigest()[:16]}"


def describe_estimator(estimator: Any) -> dict[str, str]:
    parameters = estimator.get_params(deep=False).items()
    return {"the estimator": type(estimator).__name__} | {
        name: describe_value(value) for name, value in parameters if name not in _WITHOUT_EFFECT
    }


def _checksums(rows: Rows, n_threads: int) -> list[int]:
    """One for each chunk, so that they do not depend on the supplier."""
    if isinstance(rows, SparseRows):
        values, columns, starts = rows.X
        return [zlib.crc32(part.data) for part in (values, columns, starts.astype(np.int64))]
    found: list[int] = []
    with ThreadPoolExecutor(n_threads) as pool:
        for block in rows.blocks():
            firsts = range(0, block.n_rows, rows.chunk_rows)
            found += pool.map(zlib.crc32, (block.X[i : i + rows.chunk_rows] for i in firsts))
    return found


def describe_data(rows: Rows, n_threads: int) -> dict[str, str]:
    """Of every value, on all ranks."""
    ranks, checksums = rows.ranks, np.array(_checksums(rows, n_threads), np.int64)
    weights = ranks.exchange(describe_value(rows.weights)) if rows.is_weighted else None
    return {
        "the shape of the data": f"{rows.n_total} x {rows.n_features} {rows.dtype}",
        "the number of ranks": str(ranks.size),
        "the rows of each rank": describe_value(ranks.exchange(rows.n_rows)),
        "the data": describe_value(ranks.exchange(describe_value(checksums))),
        "the weights": describe_value(weights),
    }

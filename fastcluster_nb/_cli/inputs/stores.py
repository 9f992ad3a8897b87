"""How to get at the array in a .npy, .npz, HDF5 or zarr file."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from .arrays import ArraySource, HeldArray
from .names import quoted
from .paths import File
from .source import Source, reporting_damage


def _import_extra(module: str, kind: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        message = f'{kind} input needs {module}: pip install "fastcluster-nb[formats]"'
        raise ImportError(message) from error


def _choose_key(file: File, shapes: dict[str, tuple[int, ...]]) -> str:
    matrices = [key for key, shape in shapes.items() if len(shape) == 2]
    if file.key is None and len(matrices) == 1:
        return matrices[0]
    if file.key in shapes:
        return file.key
    problem = f"{len(matrices)} 2-D arrays" if file.key is None else f"no array {file.key!r}"
    keys = quoted(dict.fromkeys([*matrices, *shapes])) or "none"
    raise ValueError(f"{file.path} has {problem}; name one as {file.path}:KEY. Its keys: {keys}.")


def open_npy(path: Path, may_be_flat: bool) -> Source:
    @contextmanager
    def open_array() -> Iterator[Any]:
        with reporting_damage(path, ".npy file of numbers"):
            yield np.lib.format.open_memmap(path, mode="r")

    return ArraySource(str(path), open_array, may_be_flat)


class _Member:
    """An array in a .npz file, which is decoded as one chunk when it is first sliced."""

    def __init__(self, archive: ZipFile, key: str) -> None:
        self._open = partial(archive.open, f"{key}.npy")
        with self._open() as file:
            if np.lib.format.read_magic(file) == (1, 0):
                self.shape, _, self.dtype = np.lib.format.read_array_header_1_0(file)
            else:
                self.shape, _, self.dtype = np.lib.format.read_array_header_2_0(file)
        self.chunks = self.shape

    @cached_property
    def values(self) -> np.ndarray:
        with self._open() as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.values[rows]


def _read_sparse(path: Path) -> Any:
    from scipy import sparse

    stored = sparse.load_npz(path)
    if hasattr(stored, "check_format"):  # Loading does not check that indices are in range.
        stored.check_format()
    matrix = sparse.csr_array(stored)
    matrix.sum_duplicates()
    return matrix


def open_npz(file: File, may_be_flat: bool, is_held: bool) -> Source:
    reporting = partial(reporting_damage, file.path, ".npz file of numbers")
    with reporting(), ZipFile(file.path) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        shapes = {key: _Member(archive, key).shape for key in keys}
    if file.key is None and {"format", "shape", "data"} <= shapes.keys():
        with reporting():
            matrix = _read_sparse(file.path)
        return HeldArray(str(file.path), matrix)
    key = _choose_key(file, shapes)

    @contextmanager
    def open_array() -> Iterator[_Member]:
        with reporting(), ZipFile(file.path) as archive:
            yield _Member(archive, key)

    if not is_held:
        return ArraySource(f"{file.path}:{key}", open_array, may_be_flat)
    with open_array() as member:
        matrix = member.values
    return HeldArray(f"{file.path}:{key}", matrix, may_be_flat)


def _open_in_tree(
    file: File,
    may_be_flat: bool,
    open_root: Callable[[], AbstractContextManager[Any]],
    walk: Callable[[Any], Any],
) -> Source:
    """Nodes with a shape are arrays. `walk` gives the names and nodes below a group."""
    key = None if file.key is None else f"/{file.key.strip('/')}"
    with open_root() as root:
        if hasattr(root, "shape"):
            nodes = {"/": root}
        elif key and hasattr(node := root.get(key[1:] or "/"), "shape"):
            nodes = {key: node}
        else:
            nodes = {f"/{name}": node for name, node in walk(root) if hasattr(node, "shape")}
        shapes = {name: node.shape or () for name, node in nodes.items()}
    name = _choose_key(File(file.path, key), shapes)[1:]

    @contextmanager
    def open_array() -> Iterator[Any]:
        with open_root() as root:
            yield root[name] if name else root

    return ArraySource(f"{file.path}:/{name}" if name else str(file.path), open_array, may_be_flat)


def open_hdf5(file: File, may_be_flat: bool) -> Source:
    h5py = _import_extra("h5py", "HDF5")

    @contextmanager
    def open_root() -> Iterator[Any]:
        with reporting_damage(file.path, "HDF5 file"), h5py.File(file.path, "r") as root:
            yield root

    def walk(root: Any) -> list[tuple[str, Any]]:
        nodes: list[tuple[str, Any]] = []
        root.visititems(lambda name, node: nodes.append((name, node)))
        return nodes

    return _open_in_tree(file, may_be_flat, open_root, walk)


def open_zarr(file: File, may_be_flat: bool) -> Source:
    zarr = _import_extra("zarr", "zarr")

    @contextmanager
    def open_root() -> Iterator[Any]:
        with reporting_damage(file.path, "zarr store"):
            yield zarr.open(file.path, mode="r")

    return _open_in_tree(file, may_be_flat, open_root, lambda root: root.members(max_depth=None))

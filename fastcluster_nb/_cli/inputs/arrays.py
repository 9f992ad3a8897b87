"""Sources that are one matrix already: .npy, .npz and the samples."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from .names import quoted
from .source import Source

if TYPE_CHECKING:
    import pyarrow as pa

SAMPLES = ("breast_cancer", "digits", "iris", "wine")  # Bundled with scikit-learn.


class ArraySource(Source):
    """A dense or CSR matrix."""

    def __init__(self, title: str, array: Any, names: list[str] | None = None) -> None:
        if array.ndim != 2:
            raise ValueError(f"{title} has shape {array.shape}; expected (rows, columns).")
        if array.dtype.kind not in "biuf":
            raise ValueError(f"{title} holds values of type {array.dtype}; expected real numbers.")
        super().__init__(title, array.shape[1], names)
        self._array = array

    def _column(self, column: int) -> np.ndarray:
        if isinstance(self._array, np.ndarray):
            return np.asarray(self._array[:, column])
        return self._array[:, [column]].toarray().ravel()

    def load(self, as_numbers: list[int], as_cells: list[int]) -> int:
        return self._array.shape[0]

    def numbers(self, column: int) -> np.ndarray:
        return self._column(column).astype(np.float64)

    def categories(self, column: int) -> tuple[list[str], np.ndarray]:
        distinct, codes = np.unique(self._column(column), return_inverse=True)
        return [str(value).removesuffix(".0") for value in distinct], codes

    def cells(self, columns: list[int]) -> "pa.Table":
        import pyarrow as pa

        from .arrow import from_numpy

        arrays = [from_numpy(self._column(column)) for column in columns]
        return pa.Table.from_arrays(arrays, [self.names[column] for column in columns])

    def take_matrix(self, columns: list[int]) -> Any:
        if columns == list(range(len(self.names))):
            return self._array
        if isinstance(self._array, np.ndarray):
            return np.asarray(self._array).take(columns, axis=1)
        return self._array[:, columns].sorted_indices()

    def locate(self, row: int, column: int) -> tuple[str, str]:
        place = f"row {row}, column {column} (counted from 0; {self.names[column]!r} in flags)"
        return place, str(self._array[row, column])


class _Sample(ArraySource):
    """Features, and then the class, which stays an integer when it is kept."""

    def _column(self, column: int) -> np.ndarray:
        values = super()._column(column)
        return values.astype(np.int64) if column in self.not_features else values


def open_sample(name: str) -> Source:
    if name not in SAMPLES:
        raise ValueError(f"there is no sample {name!r}; choose from {', '.join(SAMPLES)}.")
    from sklearn import datasets

    sample = getattr(datasets, f"load_{name}")()
    names = [*map(str, sample.feature_names), "class"]
    source = _Sample(f"sample:{name}", np.column_stack([sample.data, sample.target]), names)
    source.not_features[len(names) - 1] = "class"
    return source


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, SyntaxError, TokenError, BadZipFile, KeyError, zlib.error) as e:
        raise ValueError(f"{path} is not a whole {path.suffix} file of numbers: {e}") from e


def open_npy(path: Path, may_be_flat: bool = False) -> Source:
    with _reporting_damage(path):
        array = np.lib.format.open_memmap(path, mode="r")
    return ArraySource(str(path), array[:, None] if may_be_flat and array.ndim == 1 else array)


def _shapes_in(archive: ZipFile) -> dict[str, tuple[int, ...]]:
    shapes = {}
    for name in archive.namelist():
        if name.endswith(".npy"):
            with archive.open(name) as member:
                if np.lib.format.read_magic(member) == (1, 0):
                    header = np.lib.format.read_array_header_1_0(member)
                else:
                    header = np.lib.format.read_array_header_2_0(member)
            shapes[name.removesuffix(".npy")] = header[0]
    return shapes


def _read_sparse(path: Path) -> Any:
    from scipy import sparse

    stored = sparse.load_npz(path)
    if hasattr(stored, "check_format"):  # Loading does not check that indices are in range.
        stored.check_format()
    matrix = sparse.csr_array(stored)
    matrix.sum_duplicates()
    return matrix


def open_npz(path: Path, key: str | None) -> Source:
    with _reporting_damage(path), ZipFile(path) as archive:
        shapes = _shapes_in(archive)
    if key is None and {"format", "shape", "data"} <= shapes.keys():
        with _reporting_damage(path):
            matrix = _read_sparse(path)
        return ArraySource(str(path), matrix)
    matrices = [name for name, shape in shapes.items() if len(shape) == 2]
    if key is None and len(matrices) == 1:
        key = matrices[0]
    if key not in shapes:
        problem = f"{len(matrices)} 2-D arrays" if key is None else f"no array {key!r}"
        raise ValueError(
            f"{path} has {problem}; name one as {path}:KEY. Its keys: {quoted(list(shapes))}."
        )
    with _reporting_damage(path), np.load(path, allow_pickle=False) as arrays:
        array = np.asarray(arrays[key], order="C")
    return ArraySource(f"{path}:{key}", array)

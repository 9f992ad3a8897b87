"""From an INPUT string to the source for its format."""

import stat

from .paths import HDF5_SUFFIXES, PARQUET_SUFFIXES, File, find_files
from .records import Layout
from .samples import open_sample
from .shards import ShardedSource
from .source import Source
from .stores import open_hdf5, open_npy, open_npz, open_zarr


def open_file(
    file: File, layout: Layout, *, is_shard: bool = False, may_be_flat: bool = False
) -> Source:
    path, suffix = file.path, file.suffix
    mode = 0 if str(path) == "-" else path.stat().st_mode
    if file.is_zarr:
        return open_zarr(file, may_be_flat)
    if not stat.S_ISREG(mode):
        kind = "a folder" if path.is_dir() else "a pipe or a device"
        raise ValueError(f"{path} is {kind}; save the data as one file and name that.")
    if suffix == ".npy":
        return open_npy(path, may_be_flat)
    if suffix == ".npz":
        return open_npz(file, may_be_flat, is_held=not is_shard)
    if suffix in HDF5_SUFFIXES:
        return open_hdf5(file, may_be_flat)
    if suffix in PARQUET_SUFFIXES:
        from .parquet import ParquetSource

        return ParquetSource(path)
    from .text import TextSource

    return TextSource(path, layout)


def open_source(text: str, layout: Layout = Layout()) -> Source:  # noqa: B008
    if text.startswith("sample:"):
        return open_sample(text.removeprefix("sample:"))
    files = find_files(text)
    if len(files) == 1:
        return open_file(files[0], layout)
    return ShardedSource(text, files, lambda file: open_file(file, layout, is_shard=True))

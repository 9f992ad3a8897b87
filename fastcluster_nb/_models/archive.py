"""The container: an uncompressed `.npz` whose one other member is a JSON document."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from .._engine.files import open_output
from .catalogue import RECORDS, Catalogue
from .values import Packer, Unpacker

VERSION = 1
_DOCUMENT = "fastcluster_nb.json"


class RefusalError(ValueError):
    """The file may be whole, but is not ours to read."""


def write_archive(path: Path, kind: str, content: dict[str, Any], packer: Packer) -> None:
    """`content` came from `packer`. Members carry no date, so equal content gives equal bytes."""
    document = {"kind": kind, "version": VERSION, "written_by": __version__, **content}
    with open_output(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False))
        for name, array in packer.arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _read_document(archive: zipfile.ZipFile, path: Path, kind: str) -> dict[str, Any]:
    document = json.loads(archive.read(_DOCUMENT)) if _DOCUMENT in archive.namelist() else {}
    if document.get("kind") != kind:
        raise RefusalError(f"{path} is not a fastcluster_nb {kind} file.")
    if document["version"] > VERSION:
        raise RefusalError(
            f"{path} has format version {document['version']}, from fastcluster_nb "
            f"{document['written_by']}. This is {__version__}, which reads up to version "
            f"{VERSION}; upgrade it."
        )
    return document


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # The checksum is tested only at a member's end.
            raise ValueError(f"{name} is longer than its shape")
    return array


def read_archive[Built](
    path: Path,
    kind: str,
    build: Callable[[dict[str, Any], Unpacker], Built],
    records: Catalogue = RECORDS,
) -> Built:
    with open(path, "rb") as file:
        if file.read(2) != b"PK":
            raise ValueError(f"{path} is not a fastcluster_nb {kind} file.")
        try:
            with zipfile.ZipFile(file) as archive:
                document = _read_document(archive, path, kind)
                return build(document, Unpacker(lambda name: _read_array(archive, name), records))
        except RefusalError, MemoryError:
            raise
        except Exception as error:  # Damage can surface as nearly any exception.
            raise ValueError(f"{path} is damaged: {type(error).__name__}: {error}") from error

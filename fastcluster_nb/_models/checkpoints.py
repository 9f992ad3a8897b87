"""Checkpoint files: what a fit was given, and its journal."""

from pathlib import Path
from typing import Any, NamedTuple

from .. import __version__
from .archive import RefusalError, read_archive, write_archive
from .catalogue import STATES
from .values import Packer, Unpacker

_KIND = "checkpoint"


class Checkpoint(NamedTuple):
    facts: dict[str, str]
    seed: int | None  # The one that was drawn, if the fit was given none.
    entries: list[tuple[Any, Any]]


def write_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    packer = Packer(STATES)
    write_archive(path, _KIND, packer.pack_fields(checkpoint._asdict(), ""), packer)


def read_checkpoint(path: Path) -> Checkpoint | None:
    def build(document: dict[str, Any], unpacker: Unpacker) -> Checkpoint:
        if document["written_by"] != __version__:  # Its steps may not be this version's.
            raise RefusalError(
                f"{path} is a checkpoint of fastcluster_nb {document['written_by']}, and this is "
                f"{__version__}. Finish the fit with that version, or delete the file."
            )
        return Checkpoint(*(unpacker.unpack(document[name]) for name in Checkpoint._fields))

    return read_archive(path, _KIND, build, STATES) if path.exists() else None

"""Writing a file so that readers see all of it or none."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def open_atomically(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A new file that replaces `path` if the block ends normally. The umask applies to `mode`."""
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """As `open_atomically`, for a result that must outlast a crash of the machine.

    A link is followed, and a file that is replaced passes on its permissions.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}.")
    mode = target.stat().st_mode & 0o777 if target.exists() else None
    try:
        with open_atomically(target, 0o666 if mode is None else mode) as file:
            if mode is not None:
                with contextlib.suppress(OSError):  # Undoes the umask, where the file system can.
                    os.chmod(file.name, mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        if error.errno and error.filename is None:  # As when the disk is full.
            error.filename = str(path)
        raise

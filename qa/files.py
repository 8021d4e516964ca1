"""Writing files so that a crash or a full disk never leaves half of one."""

import errno
import json
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from qa.errors import QAError

if TYPE_CHECKING:
    from numpy.lib.npyio import NpzFile

_PARTIAL = ".qa-partial"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on disk.

    A symbolic link stays and leads to the new file, which has the old one's mode and owner. A pipe
    or a device has no content to keep, and is written to directly.
    """
    try:
        with _stream(path) if is_stream(path) else _successor(path.resolve()) as file:
            yield file
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def is_stream(path: Path) -> bool:
    """True of a pipe, a device, and a name such as /dev/stdout, whatever that leads to."""
    return _descriptor(path) is not None or (path.exists() and not path.is_file())


def _descriptor(path: Path) -> int | None:
    """The open file descriptor that a path names, if it does."""
    with suppress(FileNotFoundError):
        path.stat()  # Raises where links lead round in a circle.
        while path.parent.resolve() != Path("/dev/fd").resolve():
            if not path.is_symlink():
                return None
            path = path.parent / path.readlink()
        return int(path.name)
    return None


def _stream(path: Path) -> BinaryIO:
    # Opening /dev/stdout by name would empty a file that the shell appends to.
    number = _descriptor(path)
    return path.open("wb") if number is None else os.fdopen(os.dup(number), "wb")


@contextmanager
def _successor(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    partial = path.with_name(f".{secrets.token_hex(6)}{_PARTIAL}")
    partial.touch(0o600 if path.exists() else 0o666, exist_ok=False)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            old = path.stat()
            with suppress(OSError, AttributeError):  # Only root gives files away; Windows can't.
                os.chown(partial, old.st_uid, old.st_gid)
            partial.chmod(stat.S_IMODE(old.st_mode))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partials(*folders: Path) -> None:
    """Remove what `replacing` had begun when its process was killed."""
    for folder in folders:
        for path in folder.glob(f".{'[0-9a-f]' * 12}{_PARTIAL}"):
            path.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_bytes(path, json.dumps(value, indent=indent).encode() + b"\n")


def copy_file(source: Path, target: Path) -> None:
    with source.open("rb") as original, replacing(target) as copy:
        shutil.copyfileobj(original, copy)


@contextmanager
def damage_as_error(path: Path) -> Iterator[None]:
    """Around the reading of something that `qa` stored: any failure names it as damaged."""
    try:
        yield
    except (QAError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise QAError(f"{path} is missing or damaged: {error}") from error


@contextmanager
def open_archive(path: Path) -> Iterator["NpzFile"]:
    """The named arrays of an .npz file."""
    from numpy.lib.npyio import NpzFile

    with damage_as_error(path), path.open("rb") as file, NpzFile(file) as archive:
        yield archive


def read_stored_json(path: Path, format_version: int | None = None) -> dict[str, Any]:
    """Read a manifest, refusing one whose format is newer than `format_version`."""
    with damage_as_error(path):
        manifest = dict(json.loads(path.read_bytes()))
        if format_version and manifest["format"] > format_version:
            raise QAError(f"{path} has format {manifest['format']}: upgrade qa to open it")
    return manifest


@contextmanager
def sole_writer(folder: Path, command: str) -> Iterator[None]:
    """Create a folder and hold its lock. The system frees it if the process dies."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / f".{command}.lock").acquire(blocking=False)
    except Timeout:
        raise QAError(f"{folder} is in use by another `qa {command}`") from None
    with lock:
        yield

"""Writing files so that a crash or a full disk never leaves half of one."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from qa.errors import QAError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def sync_files(folder: Path) -> None:
    """Wait until all that a folder holds is on disk."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def link_or_copy(source: Path, target: Path) -> None:
    """Copy a file that never changes. On one disk the copy is a hard link, and takes no room."""
    try:
        os.link(source, target)
    except OSError:
        with source.open("rb") as original, replacing(target) as copy:
            shutil.copyfileobj(original, copy)


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value, indent=indent).encode() + b"\n")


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
def open_archive(path: Path) -> Iterator[Any]:
    """The named arrays of an .npz file."""
    with damage_as_error(path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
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

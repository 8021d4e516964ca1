"""Reading a user's file, or standard input, as UTF-8 text."""

import gzip
import io
import sys
import zlib
from pathlib import Path
from typing import BinaryIO

from qa.errors import QAError

MAX_BYTES = 1 << 30

_CHUNK_BYTES = 1 << 20
_GZIP_MAGIC = b"\x1f\x8b"
_HOW_TO_SAVE = 'Save it as UTF-8 text (in a spreadsheet program: "CSV UTF-8").'


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """The text of a UTF-8 file, gzipped or not; "-" reads standard input.

    A byte order mark is dropped. Line ends stay as they are, so offsets match the file.
    """
    name = display_name(path)
    try:
        data = _read_bytes(path, max_bytes)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise QAError(f"{name}: the gzip data is damaged or cut off ({error}).") from error
    except OSError as error:
        raise QAError(f"{name}: cannot be read: {error.strerror or error}.") from error
    if data is None:
        raise QAError(f"{name}: holds more than the limit of {max_bytes:,} bytes. Split it up.")
    return _decode(data, name)


def display_name(path: Path) -> str:
    """What messages call `path`."""
    return "standard input" if _is_stdin(path) else str(path)


def _is_stdin(path: Path) -> bool:
    return str(path) == "-"


def _read_bytes(path: Path, max_bytes: int) -> bytearray | None:
    """The unpacked content, or None if it is over the limit."""
    if _is_stdin(path):
        if sys.stdin is None:
            raise OSError("it is closed")
        data = _read_at_most(sys.stdin.buffer, max_bytes)
    elif path.stat().st_size > max_bytes:
        return None
    else:
        with path.open("rb") as file:
            data = _read_at_most(file, max_bytes)
    if data is not None and data.startswith(_GZIP_MAGIC):
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as unpacked:
            return _read_at_most(unpacked, max_bytes)
    return data


def _read_at_most(stream: BinaryIO | gzip.GzipFile, max_bytes: int) -> bytearray | None:
    data = bytearray()
    while chunk := stream.read(_CHUNK_BYTES):
        data += chunk
        if len(data) > max_bytes:
            return None
    return data


def _decode(data: bytearray, name: str) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_text(name, error.object, error.start) from None
    if "\0" in text:  # Valid UTF-8, but the mark of UTF-16 and of binary files.
        raise _not_text(name, data, data.index(0))
    return text


def _not_text(name: str, data: bytes | bytearray, position: int) -> QAError:
    line = data.count(b"\n", 0, position) + 1
    return QAError(
        f"{name}, line {line}: byte 0x{data[position]:02x} is not UTF-8 text.\n{_HOW_TO_SAVE}"
    )

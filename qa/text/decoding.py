"""Reading a user's file, or standard input, as bytes or as text."""

import gzip
import io
import sys
import zlib
from pathlib import Path
from typing import BinaryIO

import charset_normalizer

from qa.errors import QAError
from qa.text.kinds import describe, kind_of

MAX_BYTES = 1 << 30
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # The first that fits the bytes is taken.

_CHUNK_BYTES = 1 << 20
_GZIP_MAGIC = b"\x1f\x8b"
_SPELT_AS_TEXT = ("pdf", "rtf", "ps")


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """A byte order mark is dropped. Line ends stay as they are, so offsets match the file."""
    return decode(read_bytes(path, max_bytes), display_name(path), "Save its text as plain text.")


def read_bytes(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    """The content of a file, unpacked if it is gzipped; "-" reads standard input."""
    name = display_name(path)
    try:
        data = _unpacked(path, max_bytes)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise QAError(f"{name}: the gzip data is damaged or cut off ({error}).") from error
    except OSError as error:
        raise QAError(f"{name}: cannot be read: {error.strerror or error}.") from error
    if data is None:
        raise QAError(f"{name}: holds more than the limit of {max_bytes:,} bytes. Split it up.")
    return data


def decode(data: bytes, name: str, advice: str) -> str:
    """`advice` is what to do with a file of another kind."""
    # The library's own ranking would take some UTF-8 with many symbols for Windows-1252.
    fits = charset_normalizer.from_bytes(
        data, cp_isolation=ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    )
    fit = min(fits, key=lambda fit: ENCODINGS.index(fit.encoding), default=None)
    is_text = fit and "\0" not in str(fit) and (fit.encoding != "cp1252" or fit.chaos < 1)
    kind = kind_of(data)
    if kind in _SPELT_AS_TEXT or (kind and not is_text):
        raise QAError(f"{name}: this is {describe(str(kind))}, which is not read here.\n{advice}")
    if fit and fit.encoding == "utf_8" and not is_text:
        line = data.count(b"\n", 0, data.index(0)) + 1
        raise QAError(
            f"{name}, line {line}: holds a NUL byte, as binary files and unmarked UTF-16 do.\n"
            "If it is text, save it as UTF-8 without that byte."
        )
    if not is_text:
        raise QAError(
            f"{name}: this is not text in UTF-8, in Windows-1252, or in UTF-16 with a byte order "
            "mark.\nIf it is text, save it as UTF-8."
        )
    return str(fit)


def display_name(path: Path) -> str:
    """What messages call `path`."""
    return "standard input" if _is_stdin(path) else str(path)


def _is_stdin(path: Path) -> bool:
    return str(path) == "-"


def _unpacked(path: Path, max_bytes: int) -> bytes | None:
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


def _read_at_most(stream: BinaryIO | gzip.GzipFile, max_bytes: int) -> bytes | None:
    data = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        data.write(chunk)
        if data.tell() > max_bytes:
            return None
    return data.getvalue()

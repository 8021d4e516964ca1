"""Reading a text table of word vectors (GloVe, word2vec, fastText) into raw float32 rows."""

import codecs
import gzip
import logging
import lzma
import re
import zipfile
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from qa.errors import QAError
from qa.files import replacing

logger = logging.getLogger(__name__)

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 1 << 20
MAX_THREADS = 8
NOT_TEXT = "not UTF-8 text. Save the table as UTF-8 text; binary models (.bin) are not read."
# zipfile raises RuntimeError for a password or an unknown method, ValueError for a bad index.
ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
    ValueError,
)

Stream = IO[bytes] | BufferedIOBase
Rows = tuple[list[str], np.ndarray]


@dataclass(frozen=True)
class _Table:
    """An open table whose first line has been read."""

    name: str
    stream: Stream
    size: int | None  # in bytes, where it is known
    width: int
    count: int  # the rows that a count line promises, else 0
    first_line: int  # the number of the line that gave the width
    first_row: bytes  # that line if it is a row, else a blank line


def convert_table(source: Path, target: Path) -> tuple[list[str], int]:
    """Write the vectors of `source` to `target` as little-endian float32 rows, with no header.

    Returns the words in row order, repeats included, and the width of a row. A bad table raises
    `QAError` and leaves `target` as it was.
    """
    words: list[str] = []
    with ExitStack() as stack:
        table = _open_table(source, stack)
        output = stack.enter_context(replacing(target))
        for block_words, vectors in stack.enter_context(closing(_parse_blocks(table))):
            words += block_words
            output.write(vectors.astype("<f4", copy=False).data)
        if len(words) < table.count:
            raise QAError(
                f"{table.name} is cut off: line {table.first_line} promises {table.count:,} "
                f"words, but it holds {len(words):,}."
            )
        if not words:
            raise QAError(f"{table.name} holds no word vectors.")
    return words, table.width


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except ARCHIVE_ERRORS as error:
        raise QAError(f"Cannot unpack {name}, which may be damaged or cut off: {error}") from error
    except OSError as error:
        raise QAError(f"Cannot read {name}: {error.strerror or error}") from error


def _open_table(source: Path, stack: ExitStack) -> _Table:
    name = str(source)
    with _reading(name):
        file = stack.enter_context(source.open("rb"))
        if file.peek().startswith(b"PK\x03\x04"):
            return _widest_table(name, stack.enter_context(zipfile.ZipFile(file)), stack)
        if file.peek().startswith(b"\x1f\x8b"):
            return _start_table(name, stack.enter_context(gzip.GzipFile(fileobj=file)), None)
        return _start_table(name, file, source.stat().st_size or None)


def _widest_table(name: str, archive: zipfile.ZipFile, stack: ExitStack) -> _Table:
    """Choose among the tables of a zip. Of equally wide ones, the largest is taken."""
    tables, refusals = [], []
    for member in sorted(archive.infolist(), key=lambda member: -member.file_size):
        if member.file_size and not PurePosixPath(member.filename).name.startswith("."):
            stream = stack.enter_context(archive.open(member))
            try:
                tables.append(
                    _start_table(f"{member.filename} in {name}", stream, member.file_size)
                )
            except QAError as refusal:
                refusals.append(refusal)
    if not tables:
        raise refusals[0] if refusals else QAError(f"{name} holds no word vectors.")
    widest = max(tables, key=lambda table: table.width)
    if len(tables) + len(refusals) > 1:
        logger.info("Using %s, the widest table there.", widest.name)
    return widest


def _start_table(name: str, stream: Stream, size: int | None) -> _Table:
    """Take the width from the first line that is not blank: a count line or a row."""
    number, line = 1, stream.readline(MAX_LINE_BYTES).removeprefix(codecs.BOM_UTF8)
    while line.isspace():
        number, line = number + 1, stream.readline(MAX_LINE_BYTES)
    if not line:
        raise QAError(f"{name} is empty.")
    if counts := re.fullmatch(rb"\s*(\d{1,12})\s+([1-9]\d{0,5})\s*", line):
        return _Table(name, stream, size, int(counts[2]), int(counts[1]), number, b"\n")
    if re.match(rb"\s*<(!doctype\s|html[\s>]|\?xml\s)", line, re.IGNORECASE):
        raise QAError(f"{name} is a web page, not a table of word vectors. Download it again.")
    if width := len(list(takewhile(_is_number, reversed(line.split()[1:])))):
        return _Table(name, stream, size, width, 0, number, line)
    cause = f"expected a word and its numbers, separated by spaces, but found {_quote(line)}."
    raise QAError(f"{name}, line {number}: {cause if _is_text(line) else NOT_TEXT}")


def _read_blocks(table: _Table) -> Generator[tuple[list[bytes], int], None, None]:
    """Yield runs of whole lines, each with the number of its first line."""
    number, start = table.first_line, table.first_row
    bar = tqdm(desc="Reading vectors", total=table.size, unit="B", unit_scale=True, disable=None)
    with bar, _reading(table.name):
        while block := start + table.stream.read(BLOCK_BYTES):
            rest_of_line = table.stream.readline(MAX_LINE_BYTES)
            lines = (block + rest_of_line).split(b"\n")
            yield lines, number
            number, start = number + len(lines) - 1, b""
            if len(rest_of_line) == MAX_LINE_BYTES:
                raise QAError(f"{table.name}, line {number}: too long to be a word vector.")
            bar.update(len(block) + len(rest_of_line))


def _parse_blocks(table: _Table) -> Generator[Rows, None, None]:
    """Parse blocks on several threads and yield them in order, holding only a few at a time."""
    threads = min(pa.cpu_count(), MAX_THREADS)
    pending: deque[Future[Rows]] = deque()
    with closing(_read_blocks(table)) as blocks, ThreadPoolExecutor(threads) as pool:
        for lines, number in blocks:
            pending.append(pool.submit(_parse_block, table, lines, number))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()


def _parse_block(table: _Table, lines: list[bytes], first_line: int) -> Rows:
    if (rows := _parse_lines(lines, table.width)) is not None:
        return rows
    index = next(i for i, line in enumerate(lines) if _parse_lines([line], table.width) is None)
    raise QAError(f"{table.name}, line {first_line + index}: {_explain(lines[index], table)}")


def _parse_lines(lines: list[bytes], width: int) -> Rows | None:
    """The words and their numbers, flat, or None if any line is neither blank nor a row.

    The last `width` fields of a row are its numbers, so a word may hold spaces.
    """
    lines = [row for line in lines if (row := line.rstrip())]
    rows = pc.ascii_split_whitespace(_to_strings(lines))
    word_parts = pc.list_value_length(rows).to_numpy() - width
    if (word_parts < 1).any():
        return None
    words = pc.list_element(rows, 0).view(pa.binary()).to_pylist()
    for index in np.flatnonzero(word_parts > 1):
        words[index] = lines[index].rsplit(maxsplit=width)[0].strip()
        if _holds_spare_numbers(words[index]):
            return None
    runs = np.column_stack([word_parts, np.full_like(word_parts, width)]).ravel()
    is_number = np.repeat(np.tile([False, True], len(rows)), runs)
    numbers = _to_numbers(rows.flatten().filter(is_number))
    if numbers is None or not np.isfinite(numbers).all() or not all(map(_is_text, words)):
        return None
    return [word.decode() for word in words], numbers


def _to_strings(texts: list[bytes]) -> pa.Array:
    """Skips Arrow's UTF-8 check: words are checked on their own, and the rest must be numbers."""
    return pa.array(texts, pa.binary()).view(pa.string())


def _to_numbers(fields: pa.Array) -> np.ndarray | None:
    try:
        return fields.cast(pa.float32()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _is_number(field: bytes) -> bool:
    return _to_numbers(_to_strings([field])) is not None


def _is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _holds_spare_numbers(word: bytes) -> bool:
    """Tell a row that is too long, or two rows run together, from a word such as `. . .`."""
    parts = word.split()[1:]
    return bool(parts) and sum(map(_is_number, parts)) >= min(len(parts), 3)


def _explain(line: bytes, table: _Table) -> str:
    if not _is_text(line):
        return NOT_TEXT
    word, *fields = line.split()
    if len(fields) == table.width:
        for field in fields:
            if _parse_lines([b"word " + field], 1) is None:
                return f"{_quote(field)} is not a finite 32-bit number."
    return (
        f"found {sum(map(_is_number, fields))} numbers after {_quote(word)}, "
        f"but line {table.first_line} sets the width to {table.width}."
    )


def _quote(data: bytes) -> str:
    text = data.strip().decode(errors="replace")
    return repr(text if len(text) <= 40 else text[:40] + "…")

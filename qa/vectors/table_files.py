"""Reading a text table of word vectors (GloVe, word2vec, fastText) into raw float32 rows."""

import codecs
import gzip
import logging
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv
from tqdm import tqdm

from qa.errors import QAError
from qa.files import replacing
from qa.text.kinds import is_web_page

logger = logging.getLogger(__name__)

BLOCK_BYTES = 1 << 23
MAX_LINE_BYTES = 1 << 20
NOT_TEXT = "not UTF-8 text. Save the table as UTF-8 text; binary models (.bin) are not read."
# zipfile raises RuntimeError for a password or an unknown method, ValueError for a bad index.
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError)
_ARCHIVE_ERRORS = (*_DAMAGE, EOFError, RuntimeError, ValueError)


class _Table(NamedTuple):
    """An open table whose first line has been read."""

    name: str
    stream: Any
    width: int
    promised: int  # the rows that a count line promises, else 0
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
        bar = stack.enter_context(tqdm(desc="Reading vectors", unit=" words", disable=None))
        for number, lines in _blocks(table):
            block_words, vectors = _regular(lines, table.width) or _line_by_line(
                table, number, lines
            )
            words += block_words
            output.write(vectors.astype("<f4", copy=False).tobytes())
            bar.update(len(block_words))
        if len(words) < table.promised:
            raise QAError(
                f"{table.name} is cut off: line {table.first_line} promises {table.promised:,} "
                f"words, but it holds {len(words):,}."
            )
        if not words:
            raise QAError(f"{table.name} holds no word vectors.")
    return words, table.width


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except _ARCHIVE_ERRORS as error:
        raise QAError(f"Cannot unpack {name}, which may be damaged or cut off: {error}") from error
    except OSError as error:
        raise QAError(f"Cannot read {name}: {error.strerror or error}") from error


def _open_table(source: Path, stack: ExitStack) -> _Table:
    """Of the tables in a zip, the widest; of equally wide ones, the largest."""
    with _reading(name := str(source)):
        file = stack.enter_context(source.open("rb"))
        if not file.peek().startswith(b"PK\x03\x04"):
            return _start(name, gzip.open(file) if file.peek().startswith(b"\x1f\x8b") else file)
        archive, tables, refusals = zipfile.ZipFile(file), [], []
        for member in sorted(archive.infolist(), key=lambda member: -member.file_size):
            if member.file_size and not PurePosixPath(member.filename).name.startswith("."):
                try:
                    tables.append(_start(f"{member.filename} in {name}", archive.open(member)))
                except QAError as refusal:
                    refusals.append(refusal)
    if not tables:
        raise refusals[0] if refusals else QAError(f"{name} holds no word vectors.")
    widest = max(tables, key=lambda table: table.width)
    if len(tables) + len(refusals) > 1:
        logger.info("Using %s, the widest table there.", widest.name)
    return widest


def _start(name: str, stream: Any) -> _Table:
    """Take the width from the first line that is not blank: a count line or a row."""
    number, line = 1, stream.readline(MAX_LINE_BYTES).removeprefix(codecs.BOM_UTF8)
    while line.isspace():
        number, line = number + 1, stream.readline(MAX_LINE_BYTES)
    if not line:
        raise QAError(f"{name} is empty.")
    if counts := re.fullmatch(rb"\s*(\d{1,12})\s+([1-9]\d{0,5})\s*", line):
        return _Table(name, stream, int(counts[2]), int(counts[1]), number, b"\n")
    if width := len(list(takewhile(_is_number, reversed(line.split()[1:])))):
        return _Table(name, stream, width, 0, number, line)
    if is_web_page(line.decode(errors="replace")):
        raise QAError(f"{name} is a web page, not a table of word vectors. Download it again.")
    cause = f"expected a word and its numbers, separated by spaces, but found {_quote(line)}."
    raise QAError(f"{name}, line {number}: {cause if _is_text(line) else NOT_TEXT}")


def _blocks(table: _Table) -> Iterator[tuple[int, list[bytes]]]:
    """Runs of whole lines, each with the number of its first."""
    number, start = table.first_line, table.first_row
    with _reading(table.name):
        while block := start + table.stream.read(BLOCK_BYTES):
            rest_of_line = table.stream.readline(MAX_LINE_BYTES)
            lines = (block + rest_of_line).split(b"\n")
            yield number, lines
            number, start = number + len(lines) - 1, b""
            if len(rest_of_line) == MAX_LINE_BYTES:
                raise QAError(f"{table.name}, line {number}: too long to be a word vector.")


def _regular(lines: list[bytes], width: int) -> tuple[list[str], np.ndarray] | None:
    """Arrow's reading of the usual block, in which single spaces part a word and its numbers."""
    text = b"\n".join([b"", *map(bytes.rstrip, lines)])
    types = {"word": pa.string()} | dict.fromkeys(map(str, range(width)), pa.float32())
    with suppress(pa.ArrowInvalid):
        rows = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=list(types)),
            csv.ParseOptions(delimiter=" ", quote_char=False),
            csv.ConvertOptions(column_types=types, null_values=[]),
        )
        words, vectors = rows["word"].to_pylist(), np.array(rows.columns[1:], np.float32).T
        if np.isfinite(vectors).all() and not re.search("[\t\v\f]", "".join(words)):
            return words, vectors
    return None


def _line_by_line(table: _Table, first: int, lines: list[bytes]) -> tuple[list[str], np.ndarray]:
    words, rows = [], []
    for number, line in enumerate(lines, first):
        if line.strip():
            if (row := _row(line, table.width)) is None:
                raise QAError(f"{table.name}, line {number}: {_explain(line, table)}")
            words.append(row[0])
            rows.append(row[1])
    return words, np.array(rows, np.float32)


def _row(line: bytes, width: int) -> tuple[str, np.ndarray] | None:
    """The last `width` fields are the numbers, so a word may hold spaces, or be one."""
    word, *fields = line.rsplit(maxsplit=width)
    if len(fields) == width - 1 and line[:1].isspace():
        word, fields = b"", [word, *fields]
    # Tell a row that is too long, or two rows run together, from a word such as `. . .`.
    spare = word.split()[1:]
    if len(fields) < width or (spare and sum(map(_is_number, spare)) >= min(len(spare), 3)):
        return None
    with suppress(ValueError), np.errstate(over="ignore"):
        # word2vec cuts long words at a number of bytes, which may fall inside a character.
        codecs.getincrementaldecoder("utf-8")().decode(word)
        if np.isfinite(numbers := np.array(list(map(float, fields)), np.float32)).all():
            return word.strip().decode(errors="replace"), numbers
    return None


def _is_number(field: bytes) -> bool:
    with suppress(ValueError):
        float(field)
        return True
    return False


def _is_text(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _explain(line: bytes, table: _Table) -> str:
    if not _is_text(line):
        return NOT_TEXT
    word, *fields = line.split()
    if len(fields) == table.width:
        bad = next(field for field in fields if _row(b"word " + field, 1) is None)
        return f"{_quote(bad)} is not a finite 32-bit number."
    return (
        f"found {sum(map(_is_number, fields))} numbers after {_quote(word)}, "
        f"but line {table.first_line} sets the width to {table.width}."
    )


def _quote(data: bytes) -> str:
    text = data.strip().decode(errors="replace")
    return repr(text if len(text) <= 40 else text[:40] + "…")

"""Records from a spreadsheet that was saved as CSV or TSV."""

import importlib.util
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from qa.datasets.columns import Columns
from qa.datasets.misquoted import check_quoting
from qa.datasets.rows import FormatError, Record
from qa.datasets.tables import MAX_ROWS_ABOVE_HEADER, Header, is_header, no_header
from qa.text.decoding import MAX_BYTES

SEPARATORS = ",\t;|"

_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
# A tab-separated cell such as `"Hello," she said` shows that quotes are only text in this file.
_QUOTE_AS_TEXT = re.compile(r'[\t\r\n]"[^"\t\r\n]+"[^"\t\r\n]')


def _own_csv() -> Any:
    """Our own instance of Python's CSV parser, whose limit on cells is one for the module."""
    spec: Any = importlib.util.find_spec("_csv")
    module: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_BYTES)
    return module


_csv = _own_csv()


def csv_records(text: str, columns: Columns) -> Iterator[Record]:
    separator, header_line, header = _find_header(text, columns)
    for line, cells, source in _rows(text, separator, header_line):
        if header.is_question(cells):
            check_quoting(f"line {line}", cells, source, separator, header)
            yield Record(f"line {line}", header.values(cells))


def _lines(text: str) -> Iterator[str]:
    return (line.group() for line in _LINE.finditer(text))


def _find_header(text: str, columns: Columns) -> tuple[str, int, Header]:
    """The separator, number and cells of the first line to name a context and a question."""
    tried = []
    for number, line in enumerate(islice(_lines(text), MAX_ROWS_ABOVE_HEADER + 1), 1):
        for separator in SEPARATORS:
            with suppress(_csv.Error):
                names = next(_csv.reader([line], delimiter=separator, skipinitialspace=True))
                if is_header(names, columns):
                    return separator, number, Header(f"line {number}", names, columns)
                tried.append((f"line {number}", names))
    is_json = any(names[0].startswith(("{", "[")) for _, names in tried if names)
    if not is_json and any(len(names) > 1 for _, names in tried):
        raise no_header(tried, columns)
    raise FormatError(
        "line 1",
        'expected JSON, or a table whose header row names a "context" and a "question" column.\n'
        f"The file starts with {text.lstrip()[:60]!r}.",
    )


def _rows(
    text: str, separator: str, header_line: int
) -> Iterator[tuple[int, list[str], list[str]]]:
    """For each row under the header: the number of its first line, its cells, and its lines."""
    source: list[str] = []

    def lines() -> Iterator[str]:
        for line in islice(_lines(text), header_line, None):
            source.append(line)
            yield line

    quote = None if separator == "\t" and _QUOTE_AS_TEXT.search(text) else '"'
    number = header_line + 1
    try:
        for cells in _csv.reader(
            lines(), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
        ):
            yield number, cells, source
            number, source = number + len(source), []
    except _csv.Error as error:
        raise FormatError(
            f"line {number}",
            f"a quoted cell does not end properly ({error}).\n"
            'Either the file is cut off, or a quote inside the cell needs doubling ("").',
        ) from None

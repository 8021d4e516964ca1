"""Questions in a spreadsheet saved as CSV or TSV."""

import ast
import csv
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from qa.datasets.rows import FormatError, Row, make_row, match_fields, plain_name

SEPARATORS = ",\t;|"
MAX_ROWS_ABOVE_HEADER = 50

_MAIN_FIELDS = ("context", "question", "answers")
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
# A tab-separated cell such as `"Hello," she said` shows that quotes are only text in this file.
_QUOTE_AS_TEXT = re.compile(r'[\t\r\n]"[^"\t\r\n]+"[^"\t\r\n]')
_NESTED_ANSWERS = re.compile(r"""\[?\s*\{\s*["'](?:text|answer_start)["']\s*:""")


def spreadsheet_rows(text: str) -> list[Row]:
    """The questions under the header row.

    An empty answer cell marks an unanswerable question, unless the whole column is empty: then the
    sheet has no labels.
    """
    previous_limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))
    try:
        rows = list(_rows(text))
    finally:
        csv.field_size_limit(previous_limit)
    if any(row.answers for row in rows):
        return rows
    return [row._replace(answers=None) for row in rows]


def _rows(text: str) -> Iterator[Row]:
    separator, header_line, header = _find_header(text)
    columns = _columns(header_line, header)
    for line, cells in _records(text, separator, header_line):
        fields = _fields(cells, columns)
        if cells == header or not any(fields.get(field, "").strip() for field in _MAIN_FIELDS):
            continue
        _check_width(line, cells, header, columns)
        if _NESTED_ANSWERS.match(fields.get("answers", "")):
            fields["answers"] = _nested_answers(line, fields["answers"])
        yield make_row(f"line {line}", fields)


def _lines(text: str) -> Iterator[str]:
    return (line.group() for line in _LINE.finditer(text))


def _find_header(text: str) -> tuple[str, int, list[str]]:
    """The separator, line number and cells of the first line to name context and question."""
    for number, line in enumerate(islice(_lines(text), MAX_ROWS_ABOVE_HEADER + 1), 1):
        for separator in SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if {"context", "question"} <= match_fields(tuple(cells)).keys():
                    return separator, number, cells
    raise FormatError(
        "line 1",
        'expected JSON, or a table whose header row names a "context" and a "question" column.\n'
        f"The file starts with {text.lstrip()[:60]!r}.",
    )


def _columns(line: int, header: list[str]) -> dict[str, int]:
    names = [plain_name(cell) for cell in header]
    columns = {}
    for field, name in match_fields(tuple(header)).items():
        if names.count(plain_name(name)) > 1:
            raise FormatError(f"line {line}", f"two columns are called {name!r}. Rename one.")
        columns[field] = header.index(name)
    return columns


def _records(text: str, separator: str, header_line: int) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row under the header, with the line that the row starts on."""
    lines = islice(_lines(text), header_line, None)
    quote = None if separator == "\t" and _QUOTE_AS_TEXT.search(text) else '"'
    reader = csv.reader(
        lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )
    line = header_line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise FormatError(
            f"line {line}",
            f"a quoted cell does not end properly ({error}).\n"
            'Either the file is cut off, or a quote inside the cell needs doubling ("").',
        ) from None


def _check_width(line: int, cells: list[str], header: list[str], columns: dict[str, int]) -> None:
    needed = max(columns.get(field, 0) for field in _MAIN_FIELDS) + 1
    if len(cells) < needed or any(cell.strip() for cell in cells[len(header) :]):
        raise FormatError(
            f"line {line}",
            f"the row has {len(cells)} cells and the header has {len(header)}.\n"
            "A cell that holds the separator or a line break needs double quotes around it.",
        )


def _fields(cells: list[str], columns: dict[str, int]) -> dict[str, Any]:
    """Only the context keeps its outer blanks, because offsets count them."""
    return {
        field: cells[index] if field == "context" else cells[index].strip()
        for field, index in columns.items()
        if index < len(cells)
    }


class _ArraysToLists(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        return node.args[0] if node.args else node


def _nested_answers(line: int, cell: str) -> Any:
    """Parse what pandas writes for Hugging Face's answers: `{'text': array(['Oslo']), ...}`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(cell, mode="eval")
        return ast.literal_eval(_ArraysToLists().visit(tree))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        cause = "the answer cell starts like a record of answers, but is not a whole one."
        raise FormatError(f"line {line}", cause) from None

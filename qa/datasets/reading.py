"""Reading a user's file of questions, whatever its container and its form."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from qa.datasets.columns import Columns
from qa.datasets.csv_files import csv_records
from qa.datasets.example import Example
from qa.datasets.forms import haystack, row_of
from qa.datasets.json_files import json_records
from qa.datasets.questions import examples_of
from qa.datasets.rows import FormatError, Record, Row
from qa.errors import QAError
from qa.text.decoding import decode, display_name, read_bytes
from qa.text.kinds import is_web_page, kind_of

logger = logging.getLogger(__name__)

JSON_START = re.compile(r"\s*[\[{]")
_CSV_NAME = re.compile(r"\.[ct]sv(?:\.gz)?$", re.IGNORECASE)
_WORKBOOKS = ("xlsx", "xls")
_ADVICE = "Save the questions as JSON, JSON Lines, CSV, TSV, Parquet or an Excel workbook."


def read_examples(
    path: Path, columns: Mapping[str, str] | None = None, labelled: bool = False
) -> list[Example]:
    """`columns` names the file's own column for some fields. `labelled` asks for some answers."""
    name, found = display_name(path), Columns(columns)
    with named_faults(path):
        rows = list(_rows(_records(path, found), found))
        examples, moved = examples_of(haystack.with_separate_ids(rows))
    if not examples:
        raise QAError(f"{name}: holds no questions.")
    unlabelled = labelled and all(example.answers is None for example in examples)
    if lacking := found.lacking(dict.fromkeys([*found.named, *["answer"] * unlabelled])):
        raise QAError(f"{name}: {found.complaint(lacking)}")
    if unlabelled:
        raise QAError(f"{name}: none of its questions has an answer.")
    if moved:
        notice = (
            "%s: moved %d of the answer offsets to the nearest place that has the answer's text."
        )
        logger.warning(notice, name, moved)
    return examples


@contextmanager
def named_faults(path: Path) -> Iterator[None]:
    """Put the file's name on any fault that is found in it."""
    try:
        yield
    except FormatError as error:
        raise QAError(f"{display_name(path)}, {error}") from None


def data_text(data: bytes, path: Path, advice: str) -> str:
    name = display_name(path)
    text = decode(data, name, advice)
    if not text or text.isspace():
        raise QAError(f"{name}: the file is empty.")
    if is_web_page(text):
        raise QAError(f"{name}: this is a web page or XML, not data. Did its download fail?")
    return text


def _records(path: Path, columns: Columns) -> Iterator[Record]:
    data = read_bytes(path)
    kind = kind_of(data)
    if kind == "parquet":
        from qa.datasets.parquet_files import parquet_records

        return parquet_records(data)
    if kind in _WORKBOOKS or (kind == "zip" and b"xl/workbook." in data):
        from qa.datasets.workbooks import workbook_records

        return workbook_records(data, columns)
    text = data_text(data, path, _ADVICE)
    is_json = JSON_START.match(text) and not _CSV_NAME.search(path.name)
    return json_records(text) if is_json else csv_records(text, columns)


def _rows(records: Iterable[Record], columns: Columns) -> Iterator[Row]:
    contexts: dict[str, str] = {}  # Equal contexts share their memory.
    for index, record in enumerate(records):
        if record.nested:
            columns.named.clear()
        elif not index and _is_predictions(record, columns):
            cause = "this looks like predictions, not a dataset. Are the two files swapped?"
            raise FormatError(record.place, cause)
        if row := row_of(record, columns):
            yield row._replace(context=contexts.setdefault(row.context, row.context))


def _is_predictions(record: Record, columns: Columns) -> bool:
    """{id: text}, where ids have digits and columns seldom do; or an item of a list of them."""
    keys = tuple(record.values)
    if "question" in columns.match(keys):
        return False
    by_id = all(isinstance(text, str) for text in record.values.values()) and all(
        re.search(r"\d", key) for key in keys
    )
    return "prediction_text" in keys or (bool(keys) and by_id)

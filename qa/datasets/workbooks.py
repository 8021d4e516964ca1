"""Records from the sheets of an Excel workbook."""

import datetime
import io
import logging
import math
import re
import zipfile
from collections.abc import Iterator
from itertools import product
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from qa.datasets.columns import Columns
from qa.datasets.offsets import find_answer
from qa.datasets.rows import FormatError, Record
from qa.datasets.tables import MAX_ROWS_ABOVE_HEADER, Header, is_header, no_header
from qa.text.decoding import MAX_BYTES

logger = logging.getLogger(__name__)

MAX_CELLS = 50_000_000

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?: ?%)?")
_DATES = (
    *("{0:%Y-%m-%d}", "{0:%d/%m/%Y}", "{0:%m/%d/%Y}", "{0:%d.%m.%Y}"),
    *("{0.day}/{0.month}/{0.year}", "{0.month}/{0.day}/{0.year}"),
    *(
        "{0.day} {1} {0.year}",
        "{1} {0.day}, {0.year}",
        "{0.day} {1}",
        "{1} {0.day}",
        "{1} {0.year}",
    ),
)


def workbook_records(data: bytes, columns: Columns) -> Iterator[Record]:
    """The questions of every visible sheet that has a header."""
    tried, read = [], []
    for name, rows in _sheets(data):
        header = None
        for number, row in enumerate(rows, 1):
            place, cells = f"sheet {name!r}, row {number}", list(map(_text, row))
            if header and header.is_question(cells):
                if (index := header.indices.get("answer")) is not None:
                    cells[index] = _as_typed(place, row[index], cells[header.indices["context"]])
                yield Record(place, header.values(cells))
            elif not header and number <= MAX_ROWS_ABOVE_HEADER + 1:
                if is_header(cells, columns):
                    header = Header(place, cells, columns)
                    read.append(name)
                tried.append((place, cells))
    if not read:
        raise no_header(tried, columns)
    if len(read) > 1:
        logger.info("Read the questions of %d sheets: %s.", len(read), ", ".join(map(repr, read)))


def _sheets(data: bytes) -> Iterator[tuple[str, list[list[Any]]]]:
    try:
        _check_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for about in book.sheets_metadata:
            if (about.typ, about.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
                rows = sheet.to_python(skip_empty_area=False)
                # A context that is merged down several rows belongs to each of their questions.
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                    for row in rows[top + 1 : bottom + 1]:
                        row[left : left + 1] = rows[top][left : left + 1]
                yield about.name, rows
    except (FormatError, MemoryError):
        raise
    except Exception as error:  # Damage surfaces as any of a dozen types.
        cause = f"it is damaged, has a password, or is no workbook ({error})."
        raise FormatError("as a workbook", cause) from None


def _check_size(data: bytes) -> None:
    """A sheet is held as a full grid, so one stray cell in a far corner would take all memory."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise FormatError("unpacked", f"it is over the limit of {MAX_BYTES:,} bytes.")
        for name in archive.namelist():
            with archive.open(name) as part:
                extent = _EXTENT.search(part.read(4096))
            if extent:
                width = sum((code - 64) * 26**n for n, code in enumerate(reversed(extent[1])))
                if width * int(extent[2]) > MAX_CELLS:
                    cause = (
                        f"a sheet that reaches this far is over the limit of {MAX_CELLS:,} cells."
                    )
                    raise FormatError(f"cell {(extent[1] + extent[2]).decode()}", cause)


def _text(cell: Any) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _as_typed(place: str, answer: Any, context: str) -> str:
    """A spreadsheet turns "15%", "3.50" and "3 May" into values. The context has their spelling."""
    if isinstance(answer, str | bool):
        return str(answer)
    if isinstance(answer, int | float):
        for number in _NUMBER.findall(context):
            value = float(number.rstrip(" %").replace(",", ""))
            meanings = (value / 100,) if number.endswith("%") else (value, abs(value))
            if any(math.isclose(answer, meaning, rel_tol=1e-14) for meaning in meanings):
                return number.removeprefix("-") if answer >= 0 else number
        return _text(answer)
    for spelling in _spellings(answer):
        if span := find_answer(context, spelling, None, whole_words=True):
            return context[slice(*span)]
    raise FormatError(
        place,
        f"the answer is stored as the date or time {answer}, which its context does not spell.\n"
        "Format the column as text, and type the answer again.",
    )


def _spellings(moment: Any) -> Iterator[str]:
    if isinstance(moment, datetime.datetime):
        yield from (f"{moment:%Y-%m-%d %H:%M:%S}", f"{moment:%Y-%m-%d %H:%M}")
    elif isinstance(moment, datetime.date):
        for form, month in product(_DATES, (f"{moment:%B}", f"{moment:%b}")):
            yield form.format(moment, month)
    elif isinstance(moment, datetime.time):
        for form in ("%H:%M:%S", "%I:%M %p", "%H:%M", "%I %p"):
            yield from (moment.strftime(form), moment.strftime(form).removeprefix("0"))

"""Telling what a file is, so that a refusal can name it."""

import re

import filetype

_WEB_PAGE = re.compile(r"\s*<(?:!doctype\s|(?:html|head|body)[\s>]|\?xml\s|!--)", re.IGNORECASE)
_NAMES = {
    "doc": "a Word document (.doc)",
    "docx": "a Word document (.docx)",
    "odt": "an OpenDocument text (.odt)",
    "pptx": "a PowerPoint file (.pptx)",
    "xls": "an Excel workbook (.xls)",
    "xlsx": "an Excel workbook (.xlsx)",
    "ods": "an OpenDocument spreadsheet (.ods)",
    "parquet": "a Parquet file",
    "arrow": "an Arrow file",
    "rtf": "an RTF document",
    "zip": "a zip archive",
}
_OTHER_MARKS = {b"PAR1": "parquet", b"ARROW1": "arrow", b"\xff\xff\xff\xff": "arrow"}


def is_web_page(text: str) -> bool:
    """What a failed download often leaves in the place of data."""
    return bool(_WEB_PAGE.match(text))


def kind_of(data: bytes) -> str | None:
    """The usual extension of a file that starts like this. Text can pass for a few, as for BMP."""
    others = (kind for mark, kind in _OTHER_MARKS.items() if data.startswith(mark))
    return filetype.guess_extension(data) or next(others, None)


def describe(kind: str) -> str:
    return _NAMES.get(kind, f"a {kind.upper()} file")

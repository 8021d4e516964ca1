"""What containers and forms hand on: a `Record` of the file's own values, then the common `Row`."""

import reprlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from qa.errors import QAError

GoldAnswer = tuple[str, int | None]  # Its text, and the offset that the file gives.


class Record(NamedTuple):
    place: str  # in the words of a message, such as "line 3"
    values: Mapping[str, Any]  # by the file's own keys or column names
    nested: bool = False  # It stood in SQuAD's nesting, whose keys are fixed.
    article: str | None = None  # from that nesting


class Row(NamedTuple):
    """A question as its file gives it. None stands for what the file leaves out."""

    place: str
    id: str | None
    question: str
    context: str
    answers: list[GoldAnswer] | None
    article: str | None
    blank_answer: bool = False
    document: str | None = None  # where one id may be asked of several documents


class FormatError(QAError):
    """A fault at a place in a file. Whoever opened the file adds its name."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(f"{place}: {cause}")


def text_at(place: str, value: Any, field: str) -> str:
    if isinstance(value, str):
        if not value.isascii() and (at := _lone_surrogate(value)) is not None:
            raise FormatError(
                place,
                f'"{field}" holds {value[at]!a} at character {at}, which is half of a surrogate '
                "pair, as when an emoji is cut in two. Remove it.",
            )
        return value
    if value is None or value != value:  # Data frames write an empty cell as null or NaN.
        return ""
    if type(value) in (int, float):
        return str(value).removesuffix(".0")
    raise FormatError(place, f'"{field}" must be text, not {reprlib.repr(value)}.')


def name_at(place: str, value: Any, field: str) -> str | None:
    """An id or a title, or None for a blank."""
    text = text_at(place, value, field)
    return text if text.strip() else None


def object_at(place: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FormatError(place, f"expected a JSON object, not {reprlib.repr(value)}.")
    return value


def as_list(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]


@lru_cache(4)  # A context comes again with each of its questions.
def _lone_surrogate(text: str) -> int | None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        return error.start
    return None

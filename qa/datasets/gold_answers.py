"""A question's accepted answers, from a text, a record, a list of either, or a record of lists."""

import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from qa.datasets.list_cells import cell_value
from qa.datasets.rows import FormatError, GoldAnswer, as_list, text_at

_TEXT_KEYS = ("text", "answer", "answer_text")
_START_KEYS = ("answer_start", "start", "start_offset", "offset")
_END_KEYS = ("answer_end", "end", "end_offset")
_THOUSANDS_SEPARATOR = re.compile(r"[,.'’\s](?=\d{3}\b)")


def gold_answers(place: str, answers: Any, offsets: Any, context: str) -> list[GoldAnswer]:
    answers, offsets = cell_value(place, answers, context), cell_value(place, offsets, "")
    return [
        (text, _offset(place, offset))
        for value, offset in _pairs(place, answers, offsets, context)
        if (text := text_at(place, value, "answer")).strip()
    ]


def _pairs(place: str, answers: Any, offsets: Any, context: str) -> Iterator[tuple[Any, Any]]:
    for answer, offset in zip_longest(as_list(answers), as_list(offsets)):
        if not isinstance(answer, dict):
            yield answer, offset
            continue
        start = _first_of(answer, _START_KEYS, offset)
        if not answer.keys().isdisjoint(_TEXT_KEYS):
            yield from zip_longest(as_list(_first_of(answer, _TEXT_KEYS)), as_list(start))
        elif type(start) is int and type(end := _first_of(answer, _END_KEYS)) is int:
            if not 0 <= start < end <= len(context):
                raise FormatError(place, f"an answer at {start} to {end} is outside its context.")
            yield context[start:end], start
        else:
            raise FormatError(place, 'an answer has no "text".')


def _first_of(record: Mapping[str, Any], keys: tuple[str, ...], default: Any = None) -> Any:
    for key in keys:
        if key in record:
            return record[key]
    return default


def _offset(place: str, value: Any) -> int | None:
    if type(value) is int:
        return value
    text = text_at(place, value, "answer_start").strip()
    if not text:
        return None
    try:
        return int(float(_THOUSANDS_SEPARATOR.sub("", text)))
    except (ValueError, OverflowError):
        return -1  # "n/a" and the like are placeholders too.

"""The fields of one question, which every dataset format shares: their names and their types."""

import re
import reprlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

from qa.errors import QAError

# The names that each field goes by, best first, in lower case and without spaces or punctuation.
FIELD_NAMES = {
    "id": ("id", "qid", "questionid"),
    "title": ("title",),
    "context": ("context", "contexts", "passage", "paragraph"),
    "question": ("question", "questions", "query"),
    "answers": ("answers", "answer", "answertext", "answerstext"),
    "answer_start": ("answerstart", "answersanswerstart", "answeroffset", "offset", "start"),
    "is_impossible": ("isimpossible",),
}

_THOUSANDS_SEPARATOR = re.compile(r"[,.'’\s](?=\d{3}\b)")

GoldAnswer = tuple[str, int | None]  # Its text, and the offset that the file gives.


class Row(NamedTuple):
    """A question as its file gives it. None stands for what the file leaves out."""

    place: str
    id: str | None
    question: str
    context: str
    answers: list[GoldAnswer] | None
    article: str | None


class FormatError(QAError):
    """A fault at a place in a file. Whoever opened the file adds its name."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(f"{place}: {cause}")


@lru_cache(maxsize=256)
def match_fields(names: tuple[str, ...]) -> dict[str, str]:
    """Which of a file's keys or column headers holds each field, for the fields that it has."""
    spellings = {plain_name(name): name for name in reversed(names)}
    return {
        field: spellings[known]
        for field, known_names in FIELD_NAMES.items()
        for known in reversed(known_names)
        if known in spellings
    }


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def make_row(
    place: str, record: Mapping[str, Any], context: str | None = None, article: str | None = None
) -> Row:
    """Check one question's fields. `context` and `article` are those of the paragraph around it."""
    fields = {field: record[name] for field, name in match_fields(tuple(record)).items()}
    try:
        if context is None:
            context = _required(fields, "context")
        return Row(
            place,
            _label(fields.get("id"), "id"),
            _required(fields, "question"),
            context,
            _answers(fields),
            _label(fields.get("title"), "title") if article is None else article,
        )
    except ValueError as error:
        raise FormatError(place, str(error)) from None


def text_at(place: str, value: Any, field: str) -> str:
    """Check a field that several questions share."""
    try:
        return _text(value, field)
    except ValueError as error:
        raise FormatError(place, str(error)) from None


def _required(fields: Mapping[str, Any], field: str) -> str:
    if field not in fields:
        raise ValueError(f'"{field}" is missing.')
    return _text(fields[field], field)


def _label(value: Any, field: str) -> str | None:
    text = _text(value, field)
    return text if text.strip() else None


def _text(value: Any, field: str) -> str:
    if isinstance(value, str):
        if not value.isascii():
            _check_encodable(value, field)
        return value
    if value is None or value != value:  # Data frames write an empty cell as null or NaN.
        return ""
    if type(value) in (int, float):
        return str(value).removesuffix(".0")
    raise ValueError(f'"{field}" must be text, not {reprlib.repr(value)}.')


def _check_encodable(text: str, field: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f'"{field}" holds {text[error.start]!a} at character {error.start}, which is half of '
            "a surrogate pair, as when an emoji is cut in two. Remove it."
        ) from None


def _answers(fields: Mapping[str, Any]) -> list[GoldAnswer] | None:
    if str(fields.get("is_impossible")).strip().lower() in ("true", "1", "1.0", "yes"):
        return []
    if fields.get("answers") is None:
        return None
    answers = []
    for value, offset in _pairs(fields["answers"], fields.get("answer_start")):
        if isinstance(value, dict):
            value, offset = _text_and_offset(value)
        text = _text(value, "answer")
        if text.strip():
            answers.append((text, _offset(offset)))
    return answers


def _pairs(answers: Any, offsets: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(answers, dict):
        answers, offsets = _text_and_offset(answers)
    return zip_longest(_as_list(answers), _as_list(offsets))


def _text_and_offset(answer: Mapping[str, Any]) -> tuple[Any, Any]:
    if "text" not in answer:
        raise ValueError('an answer has no "text".')
    return answer["text"], answer.get("answer_start")


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def _offset(value: Any) -> int | None:
    if type(value) is int:
        return value
    text = _text(value, "answer_start").strip()
    if not text:
        return None
    try:
        return int(float(_THOUSANDS_SEPARATOR.sub("", text)))
    except (ValueError, OverflowError):
        return -1  # "n/a" and the like are placeholders too.

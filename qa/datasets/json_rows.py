"""Questions in JSON: SQuAD's nested form or flat rows, as one document or as JSON Lines."""

import json
import re
import reprlib
from collections.abc import Iterator
from typing import Any

from qa.datasets.rows import FormatError, Row, make_row, match_fields, text_at

_NOT_BLANK = re.compile(r"\S")


def json_values(text: str) -> Iterator[tuple[int, Any]]:
    """Each top-level JSON value in `text`, with the line that it starts on."""
    decoder = json.JSONDecoder(strict=False)
    line, start, end = 1, 0, 0
    while found := _NOT_BLANK.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _syntax_error(error) from None
        except (RecursionError, ValueError):
            cause = "the JSON is nested too deeply, or holds a number that is too long."
            raise FormatError(f"line {line}", cause) from None
        yield line, value


def json_rows(text: str) -> Iterator[Row]:
    for line, value in json_values(text):
        if isinstance(value, list):
            for index, item in enumerate(value, 1):
                yield from _entry_rows(f"line {line}, item {index}", item)
        elif isinstance(value, dict) and isinstance(value.get("data"), list):
            for index, item in enumerate(value["data"]):
                yield from _entry_rows(f"data[{index}]", item)
        elif _is_predictions(value):
            cause = "this looks like predictions, not a dataset. Are the two files swapped?"
            raise FormatError(f"line {line}", cause)
        else:
            yield from _entry_rows(f"line {line}", value)


def _syntax_error(error: json.JSONDecodeError) -> FormatError:
    place = f"line {error.lineno}, column {error.colno}"
    if error.msg.startswith("Unterminated") or not _NOT_BLANK.search(error.doc, error.pos):
        return FormatError(place, "the JSON stops early. Is the file cut off?")
    return FormatError(place, f"not valid JSON ({error.msg.removesuffix(' at')}).")


def _is_predictions(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and bool(value)
        and all(isinstance(text, str) for text in value.values())
        and not match_fields(tuple(value))
    )


def _entry_rows(place: str, value: Any) -> Iterator[Row]:
    """The questions of an article, a paragraph or a flat row."""
    entry = _object(place, value)
    if "paragraphs" in entry:
        yield from _article_rows(place, entry)
    elif "qas" in entry:
        # "article" is what write_examples writes, and comes back as it is even when empty.
        article = text_at(place, entry["article"], "article") if "article" in entry else None
        yield from _paragraph_rows(place, entry, _title(place, entry) or article)
    else:
        yield make_row(place, entry)


def _article_rows(place: str, entry: dict[str, Any]) -> Iterator[Row]:
    article = _title(place, entry) or f"untitled {place}"
    for paragraph_place, paragraph in _children(place, entry, "paragraphs"):
        yield from _paragraph_rows(paragraph_place, paragraph, article)


def _paragraph_rows(place: str, entry: dict[str, Any], article: str | None) -> Iterator[Row]:
    if "context" not in entry:
        raise FormatError(place, '"context" is missing.')
    context = text_at(place, entry["context"], "context")
    for question_place, question in _children(place, entry, "qas"):
        yield make_row(question_place, question, context, article)


def _title(place: str, entry: dict[str, Any]) -> str:
    title = text_at(place, entry.get("title"), "title")
    return title if title.strip() else ""


def _children(place: str, entry: dict[str, Any], key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(entry.get(key), list):
        raise FormatError(place, f'"{key}" is missing, or is not a list.')
    for index, child in enumerate(entry[key]):
        child_place = f"{place}.{key}[{index}]"
        yield child_place, _object(child_place, child)


def _object(place: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FormatError(place, f"expected a JSON object, not {reprlib.repr(value)}.")
    return value

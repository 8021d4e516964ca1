"""Records from JSON, as one document or as JSON Lines: flat ones, or in SQuAD's nesting."""

import json
import re
from collections.abc import Iterator
from typing import Any

from qa.datasets.rows import FormatError, Record, name_at, object_at, text_at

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


def json_records(text: str) -> Iterator[Record]:
    for line, value in json_values(text):
        if isinstance(value, list):
            for index, item in enumerate(value, 1):
                yield from unnested(f"line {line}, item {index}", item)
        else:
            yield from unnested(f"line {line}", value)


def _syntax_error(error: json.JSONDecodeError) -> FormatError:
    place = f"line {error.lineno}, column {error.colno}"
    if error.msg.startswith("Unterminated") or not _NOT_BLANK.search(error.doc, error.pos):
        return FormatError(place, "the JSON stops early. Is the file cut off?")
    return FormatError(place, f"not valid JSON ({error.msg.removesuffix(' at')}).")


def unnested(place: str, value: Any) -> Iterator[Record]:
    """The questions of a whole dataset, an article, a paragraph or a flat record."""
    entry = object_at(place, value)
    if isinstance(entry.get("data"), list):
        for index, item in enumerate(entry["data"]):
            yield from unnested(f"data[{index}]", item)
    elif "paragraphs" in entry:
        article = name_at(place, entry.get("title"), "title") or f"untitled {place}"
        for paragraph_place, paragraph in _children(place, entry, "paragraphs"):
            yield from _questions(paragraph_place, paragraph, article)
    elif "qas" in entry:
        # "article" is what write_examples writes, and comes back as it is even when empty.
        stored = text_at(place, entry["article"], "article") if "article" in entry else None
        yield from _questions(place, entry, name_at(place, entry.get("title"), "title") or stored)
    else:
        yield Record(place, entry)


def _questions(place: str, paragraph: dict[str, Any], article: str | None) -> Iterator[Record]:
    if "context" not in paragraph:
        raise FormatError(place, '"context" is missing.')
    shared = {key: paragraph[key] for key in ("context", "document_id") if key in paragraph}
    for question_place, question in _children(place, paragraph, "qas"):
        yield Record(question_place, question | shared, nested=True, article=article)


def _children(place: str, entry: dict[str, Any], key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(entry.get(key), list):
        raise FormatError(place, f'"{key}" is missing, or is not a list.')
    for index, child in enumerate(entry[key]):
        child_place = f"{place}.{key}[{index}]"
        yield child_place, object_at(child_place, child)

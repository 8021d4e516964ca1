"""Dataset and prediction files, to and from `Example`s."""

import gc
import hashlib
import json
import logging
import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from qa.datasets.example import Example
from qa.datasets.json_rows import json_rows, json_values
from qa.datasets.offsets import CharacterRange, find_answer
from qa.datasets.rows import FormatError, Row, text_at
from qa.datasets.spreadsheets import spreadsheet_rows
from qa.errors import QAError
from qa.files import replacing
from qa.text.decoding import display_name, read_text

logger = logging.getLogger(__name__)

_WEB_PAGE = re.compile(r"\s*<(?:!doctype|html|head|body|\?xml|!--)", re.IGNORECASE)
_JSON_START = re.compile(r"\s*[\[{]")
_SPREADSHEET_NAME = re.compile(r"\.[ct]sv(?:\.gz)?$", re.IGNORECASE)


def read_examples(path: Path) -> list[Example]:
    """Read SQuAD JSON, flat rows as JSON Lines or an array, or CSV or TSV; gzipped or not."""
    with _opened(path) as text, _collector_paused():
        is_json = _JSON_START.match(text) and not _SPREADSHEET_NAME.search(path.name)
        examples, moved = _examples(json_rows(text) if is_json else spreadsheet_rows(text))
    if not examples:
        raise QAError(f"{display_name(path)}: holds no questions.")
    if moved:
        logger.warning(
            "%s: moved %d of the answer offsets to the nearest place that has the answer's text.",
            display_name(path),
            moved,
        )
    return examples


def read_predictions(path: Path) -> dict[str, str]:
    """Read one JSON object that maps question ids to answer texts."""
    with _opened(path) as text:
        values = list(islice(json_values(text), 2)) if _JSON_START.match(text) else []
        predictions = values[0][1] if len(values) == 1 else None
        if not isinstance(predictions, dict) or _is_dataset(predictions):
            cause = 'expected predictions, as {"id": "answer", ...}. Are the two files swapped?'
            raise FormatError("line 1", cause)
        return {
            key: text_at(f"id {reprlib.repr(key)}", answer, "prediction")
            for key, answer in predictions.items()
        }


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    """Write JSON Lines that `read_examples` reads back: a context and its questions on each."""
    with replacing(path) as file:
        for (article, context), group in groupby(examples, lambda e: (e.article, e.context)):
            paragraph = {"article": article, "context": context, "qas": list(map(_to_json, group))}
            file.write(json.dumps(paragraph, ensure_ascii=False).encode() + b"\n")


@contextmanager
def _opened(path: Path) -> Iterator[str]:
    """Give the file's text, and put its name on any fault that is found in it."""
    name, text = display_name(path), read_text(path)
    if not text or text.isspace():
        raise QAError(f"{name}: the file is empty.")
    if _WEB_PAGE.match(text):
        raise QAError(f"{name}: this is a web page, not data. Did its download fail?")
    try:
        yield text
    except FormatError as error:
        raise QAError(f"{name}, {error}") from None


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes millions of objects and no cycles; searching them for some doubles its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _is_dataset(value: dict[str, Any]) -> bool:
    return isinstance(value.get("data"), list) or "context" in value


def _examples(rows: Iterable[Row]) -> tuple[list[Example], int]:
    """The examples, and the number of offsets that were moved."""
    examples, moved = [], 0
    contexts: dict[str, str] = {}
    places: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for row in rows:
        example_id = row.id or _generated_id(row, repeats)
        if example_id in places:
            raise FormatError(
                row.place,
                f"the id {example_id!r} is also used at {places[example_id]}.\n"
                "Give each question its own id, or their predictions would overwrite each other.",
            )
        places[example_id] = row.place
        context = contexts.setdefault(row.context, row.context)
        answers = None if row.answers is None else tuple([text for text, _ in row.answers])
        span, was_moved = _first_span(row)
        moved += was_moved
        article = f"untitled {_digest(context)}" if row.article is None else row.article
        examples.append(Example(example_id, row.question, context, answers, span, article))
    return examples, moved


def _first_span(row: Row) -> tuple[CharacterRange | None, bool]:
    for text, offset in row.answers or ():
        span, moved = find_answer(row.context, text, offset)
        if span:
            return span, moved
    return None, False


def _generated_id(row: Row, repeats: Counter[str]) -> str:
    """An id made from the words alone, so that it outlasts sorting and a change of format."""
    digest = _digest(f"{_digest(row.context)} {row.question}")
    repeats[digest] += 1
    return digest if repeats[digest] == 1 else f"{digest}-{repeats[digest]}"


@lru_cache(maxsize=16)
def _digest(text: str) -> str:
    return hashlib.blake2b(" ".join(text.split()).encode(), digest_size=8).hexdigest()


def _to_json(example: Example) -> dict[str, Any]:
    question: dict[str, Any] = {"id": example.id, "question": example.question}
    if example.answers is not None:
        question["answers"] = [_answer_to_json(example, text) for text in example.answers]
    return question


def _answer_to_json(example: Example, text: str) -> dict[str, Any]:
    if example.span and example.context[slice(*example.span)] == text.strip():
        return {"text": text, "answer_start": example.span[0]}
    return {"text": text}

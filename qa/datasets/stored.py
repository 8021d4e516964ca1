"""Examples as data folders and run folders keep them: JSON Lines, a context on each line."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from qa.datasets.example import Example
from qa.files import damage_as_error, replacing

LONG_CONTEXT = 4000  # characters


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    """Questions keep their order, but those of a long context come last, so it is written once."""
    with replacing(path) as file:
        for (article, context), group in _paragraphs(examples):
            paragraph = {"article": article, "context": context, "qas": list(map(_to_json, group))}
            file.write(json.dumps(paragraph, ensure_ascii=False).encode() + b"\n")


def read_stored_examples(path: Path) -> list[Example]:
    """What `write_examples` wrote, whatever its size."""
    contexts: dict[str, str] = {}
    with damage_as_error(path), path.open("rb") as lines:
        return [
            _from_json(question, contexts.setdefault(p["context"], p["context"]), p["article"])
            for p in map(json.loads, lines)
            for question in p["qas"]
        ]


def _paragraphs(examples: Iterable[Example]) -> Iterator[tuple[tuple[str, str], Iterable[Example]]]:
    long: dict[tuple[str, str], list[Example]] = {}
    for key, group in groupby(examples, lambda e: (e.article, e.context)):
        if len(key[1]) > LONG_CONTEXT:
            long.setdefault(key, []).extend(group)
        else:
            yield key, group
    yield from long.items()


def _to_json(example: Example) -> dict[str, Any]:
    question: dict[str, Any] = {"id": example.id, "question": example.question}
    if example.answers is not None:
        answers = [_answer_to_json(example, text) for text in example.answers]
        question["answers"] = "" if example.blank_answer else answers
    return question


def _answer_to_json(example: Example, text: str) -> dict[str, Any]:
    if example.span and example.context[slice(*example.span)] == text.strip():
        return {"text": text, "answer_start": example.span[0]}
    return {"text": text}


def _from_json(question: dict[str, Any], context: str, article: str) -> Example:
    given = question.get("answers")
    answers = None if given is None else tuple(answer["text"] for answer in given)
    placed = ((a["answer_start"], a["text"].strip()) for a in given or () if "answer_start" in a)
    span = next(((start, start + len(text)) for start, text in placed), None)
    return Example(
        question["id"], question["question"], context, answers, span, article, given == ""
    )

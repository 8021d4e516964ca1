"""From a file's rows to its `Example`s: one for each question, with its answers found."""

import hashlib
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from qa.datasets.example import Example
from qa.datasets.offsets import CharacterRange, find_answer, stated_starts
from qa.datasets.rows import FormatError, Row


def examples_of(rows: Iterable[Row]) -> tuple[list[Example], int]:
    """The examples, and the number of offsets that were moved.

    Blank answers mark unanswerable questions, unless no row has an answer: then they are no labels.
    """
    questions = _joined(rows)
    is_labelled = any(row.answers for row in questions.values())
    examples, moved = [], 0
    for key, row in questions.items():
        if row.blank_answer and not is_labelled:
            row = row._replace(answers=None, blank_answer=False)
        answers, span, was_moved = _found(row)
        moved += was_moved
        article = f"untitled {_digest(row.context)}" if row.article is None else row.article
        examples.append(
            Example(key, row.question, row.context, answers, span, article, row.blank_answer)
        )
    return examples, moved


def _joined(rows: Iterable[Row]) -> dict[str, Row]:
    """By id. Rows with one id, or with none, that ask the same of one context are one question."""
    questions: dict[str, Row] = {}
    for row in rows:
        first = questions.setdefault(key := row.id or _wording(row), row)
        if first is row:
            continue
        if _wording(first) != _wording(row):
            raise FormatError(
                row.place,
                f"the id {key!r} is also used at {first.place}, for another question or context.\n"
                "Give each question its own id, or their predictions would overwrite each other.",
            )
        if first.answers:
            first.answers.extend(row.answers or ())
        elif row.answers is not None and (first.answers is None or not row.blank_answer):
            questions[key] = row
    return questions


def _found(row: Row) -> tuple[tuple[str, ...] | None, CharacterRange | None, bool]:
    """The accepted texts, the place of the first that occurs, and whether its offset was off.

    An answer that the context spells otherwise is accepted as the context spells it, too.
    """
    if row.answers is None:
        return None, None, False
    texts: list[str] = []
    span, moved = None, False
    for text, offset in row.answers:
        if (span is None or text not in row.context) and (
            found := find_answer(row.context, text, offset)
        ):
            if (spelt := row.context[slice(*found)]) != text.strip() and spelt not in texts:
                texts.append(spelt)
            if span is None:
                span, moved = (
                    found,
                    offset is not None and found[0] not in stated_starts(text, offset),
                )
        texts.append(text)
    return tuple(texts), span, moved


def _wording(row: Row) -> str:
    """An id made from the words alone, so that it outlasts sorting and a change of format."""
    return _digest(f"{_digest(row.context)} {row.question}")


@lru_cache(maxsize=16)
def _digest(text: str) -> str:
    words = " ".join(unicodedata.normalize("NFC", text).split())
    return hashlib.blake2b(words.encode(), digest_size=8).hexdigest()

"""The MRQA shared task's form: a header line, and `detected_answers` that say where answers are."""

from collections.abc import Iterator, Set
from typing import Any

from qa.datasets.columns import Columns
from qa.datasets.forms import flat
from qa.datasets.gold_answers import gold_answers
from qa.datasets.list_cells import cell_value
from qa.datasets.rows import Record, Row, as_list, object_at


def recognises(keys: Set[str]) -> bool:
    return keys == {"header"} or "detected_answers" in keys


def row(record: Record, columns: Columns) -> Row | None:
    if "detected_answers" not in record.values:
        return None
    plain, place = flat.row(record, columns), record.place
    detected = cell_value(place, record.values["detected_answers"], plain.context)
    placed = gold_answers(place, list(_occurrences(place, detected)), None, plain.context)
    texts = {text for text, _ in placed}
    others = [answer for answer in plain.answers or () if answer[0] not in texts]
    return plain._replace(answers=placed + others) if placed else plain


def _occurrences(place: str, detected: Any) -> Iterator[dict[str, Any]]:
    """Each answer at its first span. The hub stores the same lists as records of lists."""
    if isinstance(detected, dict):
        pairs = zip(
            as_list(detected.get("text")), as_list(detected.get("char_spans")), strict=False
        )
        detected = [{"text": text, "char_spans": spans} for text, spans in pairs]
    for answer in as_list(detected):
        start = object_at(place, answer).get("char_spans")
        while start and isinstance(start, list | dict):
            start = start.get("start") if isinstance(start, dict) else start[0]
        yield {"text": answer.get("text"), "start": start}

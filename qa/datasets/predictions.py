"""Reading a file of predictions."""

import reprlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qa.datasets.json_files import json_values
from qa.datasets.reading import JSON_START, data_text, named_faults
from qa.datasets.rows import FormatError, text_at
from qa.text.decoding import read_bytes

_EXPECTED = 'expected predictions, as {"id": "answer", ...}. Are the two files swapped?'


def read_predictions(path: Path) -> dict[str, str]:
    """From {id: text}, or from records of `id` and `prediction_text`, in a list or as lines."""
    text = data_text(read_bytes(path), path, "Save the predictions as JSON.")
    predictions: dict[str, str] = {}
    with named_faults(path):
        for key, value in _pairs(
            [v for _, v in json_values(text)] if JSON_START.match(text) else []
        ):
            place = f"id {reprlib.repr(key)}"
            answer = text_at(place, value, "prediction")
            if predictions.setdefault(text_at(place, key, "id"), answer) != answer:
                raise FormatError(place, "it has two different predictions.")
    return predictions


def _pairs(values: list[Any]) -> Iterator[tuple[Any, Any]]:
    items = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if items and all(isinstance(i, dict) and {"id", "prediction_text"} <= i.keys() for i in items):
        return ((item["id"], item["prediction_text"]) for item in items)
    whole = values[0] if len(values) == 1 else None
    if not isinstance(whole, dict) or isinstance(whole.get("data"), list) or "context" in whole:
        raise FormatError("line 1", _EXPECTED)
    return iter(whole.items())

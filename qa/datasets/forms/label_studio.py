"""Label Studio's exports: JSON, with a task's `data` and `annotations`; JSON-MIN; and CSV."""

from collections.abc import Set
from typing import Any

from qa.datasets.columns import Columns
from qa.datasets.forms import flat
from qa.datasets.rows import Record, Row, as_list, name_at, object_at


def recognises(keys: Set[str]) -> bool:
    return _is_task(keys) or "annotation_id" in keys or {"annotator", "id", "text"} <= keys


def _is_task(keys: Set[str]) -> bool:
    return "data" in keys and keys.isdisjoint({"question", "context"})


def row(record: Record, columns: Columns) -> Row:
    values = dict(record.values)
    if isinstance(values.get("data"), dict) and _is_task(values.keys()):
        values = _flattened(record.place, values, columns)
    elif "answer" not in columns.match(tuple(values)) and "answer" not in columns.named:
        # The spans stand under the labelling tag's name, and are left out where there are none.
        values["answer"] = values.get("label", "")
    found = flat.row(record._replace(values=values), columns)
    if found.blank_answer and "annotator" in values and not name_at("", values["annotator"], ""):
        return found._replace(answers=None, blank_answer=False)
    # The text of a span has its line breaks escaped.
    answers = found.answers and [
        (text if text in found.context else text.replace("\\n", "\n"), start)
        for text, start in found.answers
    ]
    return found._replace(answers=answers)


def _flattened(place: str, task: dict[str, Any], columns: Columns) -> dict[str, Any]:
    """A task as JSON-MIN has it. Skipped annotations and a model's predictions are no labels."""
    values = {"id": task.get("id"), **task["data"]}
    made = [object_at(place, a) for a in as_list(task.get("annotations", task.get("completions")))]
    if made := [annotation for annotation in made if not annotation.get("was_cancelled")]:
        results = [object_at(place, r) for one in made for r in as_list(one.get("result"))]
        spans = [object_at(place, r.get("value", {})) for r in results if _is_answer(r)]
        name = columns.match(tuple(values)).get("answer") or columns.named.get("answer", "answer")
        values[name] = spans or ""
    return values


def _is_answer(result: dict[str, Any]) -> bool:
    """A span, or a typed answer, but no choice, rating or remark."""
    if result.get("type") == "textarea":
        return result.get("from_name") in ("answer", "answers")
    return isinstance(value := result.get("value"), dict) and "start" in value

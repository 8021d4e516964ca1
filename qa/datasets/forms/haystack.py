"""Haystack's annotation tool, as JSON or CSV. It asks one question id of several documents."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

from qa.datasets.columns import Columns
from qa.datasets.forms import flat
from qa.datasets.rows import Record, Row


def recognises(keys: Set[str]) -> bool:
    return "document_id" in keys


def row(record: Record, columns: Columns) -> Row:
    found = flat.row(record, columns)
    if record.values.get("answer_category") == "NOT_GIVEN":
        found = found._replace(answers=[], blank_answer=False)
    return found._replace(document=str(record.values["document_id"]).removesuffix(".0"))


def with_separate_ids(rows: Sequence[Row]) -> Iterator[Row]:
    """Where one question and its id have several contexts, the id becomes ID-DOCUMENT.

    The CSV has only an excerpt around each answer, so a document's later ones add -2, -3 and so on.
    """
    asked: defaultdict[tuple[str, str], dict[str, dict[str, int]]] = defaultdict(dict)
    for one in rows:
        if one.id and one.document:
            contexts = asked[one.id, one.question].setdefault(one.document, {})
            contexts.setdefault(one.context, len(contexts) + 1)
    for one in rows:
        if one.id and one.document:
            documents = asked[one.id, one.question]
            if len(documents) > 1 or len(documents[one.document]) > 1:
                number = documents[one.document][one.context]
                one = one._replace(id=f"{one.id}-{one.document}" + f"-{number}" * (number > 1))
        yield one

"""A question whose fields are its keys or columns, as in SQuAD, on the hub, or in a spreadsheet."""

from qa.datasets.columns import Columns
from qa.datasets.gold_answers import gold_answers
from qa.datasets.rows import FormatError, GoldAnswer, Record, Row, name_at, text_at


def row(record: Record, columns: Columns) -> Row:
    place, names = record.place, tuple(record.values)
    fields = {field: record.values[name] for field, name in columns.fields(names).items()}
    if lacking := [field for field in ("context", "question") if field not in fields]:
        raise FormatError(place, columns.complaint(lacking, names))
    context = text_at(place, fields["context"], "context")
    answers: list[GoldAnswer] | None = None
    blank = False
    if str(fields.get("is_impossible")).strip().lower() in ("true", "1", "1.0", "yes"):
        answers = []
    elif (given := fields.get("answer")) is not None:
        answers = gold_answers(place, given, fields.get("answer_start"), context)
        blank = given != given or (isinstance(given, str) and not given.strip())
    title = name_at(place, fields.get("title"), "title")
    return Row(
        place,
        name_at(place, fields.get("id"), "id"),
        text_at(place, fields["question"], "question"),
        context,
        answers,
        title if record.article is None else record.article,
        blank,
    )

"""Which of a file's columns, or keys, holds each field of a question."""

import re
from collections.abc import Iterable, Mapping

from qa.errors import QAError

# The names that each field goes by, best first, in lower case and without spaces or punctuation.
# A column serves only the first field that takes it: "text" is the answer beside a "context".
FIELD_NAMES = {
    "id": ("id", "qid", "questionid"),
    "title": ("title",),
    "context": ("context", "contexts", "passage", "paragraph", "text"),
    "question": ("question", "questions", "query"),
    "answer": ("answers", "answer", "answertext", "answerstext", "text"),
    "answer_start": ("answerstart", "answersanswerstart", "answeroffset", "offset", "start"),
    "is_impossible": ("isimpossible",),
}
_LISTED = 30


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


class Columns:
    """One file's columns. `named` gives the user's own column for some fields."""

    def __init__(self, named: Mapping[str, str] | None = None) -> None:
        self.named = dict(named or {})
        self._matched: dict[tuple[str, ...], dict[str, str]] = {}
        self._seen: dict[str, None] = {}

    def fields(self, names: tuple[str, ...]) -> dict[str, str]:
        """`match` for the names of a record, which count as columns of the file."""
        if names not in self._matched:
            self._matched[names] = self.match(names)
            self._seen |= dict.fromkeys(names)
        return self._matched[names]

    def match(self, names: tuple[str, ...]) -> dict[str, str]:
        """The name that holds each field, for the fields that these names have."""
        free = {plain_name(name): name for name in reversed(names)}
        found = {}
        for field, column in self.named.items():
            if name := column if column in names else free.get(plain_name(column)):
                found[field] = name
        for name in found.values():
            free.pop(plain_name(name), None)
        for field, known in FIELD_NAMES.items():
            if field not in self.named and (present := [name for name in known if name in free]):
                found[field] = free.pop(present[0])
        return found

    def lacking(self, fields: Iterable[str]) -> list[str]:
        """Those of the fields that no record has had."""
        return [f for f in fields if not any(f in found for found in self._matched.values())]

    def complaint(self, lacking: list[str], names: Iterable[str] | None = None) -> str:
        """What to say of fields that have no column among `names`; by default, the file's."""
        found = [repr(name[:40]) for name in (self._seen if names is None else names) if name]
        wanted = " or ".join(f'"{self.named.get(field, field)}"' for field in lacking)
        return (
            f"there is no {wanted} column among {', '.join(found[:_LISTED]) or 'none'}"
            f"{', ...' * (len(found) > _LISTED)}.\n"
            f"Say which to read, with --columns {','.join(f'{f}=NAME' for f in lacking)}."
        )


def parse_columns(text: str) -> dict[str, str]:
    """From "context=review,answer=label". A column's name may hold commas."""
    named: dict[str, str] = {}
    for pair in re.split(r",(?=[^,=]*=)", text):
        name, _, column = (part.strip() for part in pair.partition("="))
        field = next((f for f, known in FIELD_NAMES.items() if plain_name(name) in known), None)
        if field is None or not column or field in named:
            raise QAError(
                f"--columns takes FIELD=COLUMN pairs with commas between them, not {pair!r}.\n"
                f"The fields, each at most once, are {', '.join(FIELD_NAMES)}."
            )
        named[field] = column
    return named

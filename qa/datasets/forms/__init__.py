"""One module for each tool's form. It has `recognises(keys)` and `row(record, columns)`."""

from collections.abc import Callable
from functools import lru_cache

from qa.datasets.columns import Columns
from qa.datasets.forms import flat, haystack, label_studio, mrqa
from qa.datasets.rows import Record, Row

FORMS = (mrqa, label_studio, haystack)


def row_of(record: Record, columns: Columns) -> Row | None:
    """None for a record that is no question, such as a header."""
    return _form(tuple(record.values))(record, columns)


@lru_cache(256)
def _form(keys: tuple[str, ...]) -> Callable[[Record, Columns], Row | None]:
    return next((form.row for form in FORMS if form.recognises(set(keys))), flat.row)

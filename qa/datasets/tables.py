"""What CSV files and workbooks share: finding the header row, and reading cells by it."""

from collections.abc import Sequence
from typing import Any

from qa.datasets.columns import Columns, plain_name
from qa.datasets.rows import FormatError

MAX_ROWS_ABOVE_HEADER = 50
_NEEDED = ("context", "question")


class Header:
    def __init__(self, place: str, names: Sequence[str], columns: Columns) -> None:
        self.names = [name.strip() for name in names]
        plain = [plain_name(name) for name in names]
        self.indices: dict[str, int] = {}  # by field
        for field, name in columns.fields(tuple(self.names)).items():
            alike = (
                self.names.count(name) if field in columns.named else plain.count(plain_name(name))
            )
            if alike > 1:
                raise FormatError(place, f"two columns are called {name!r}. Rename one.")
            self.indices[field] = self.names.index(name)
        self.main = [self.indices[f] for f in (*_NEEDED, "answer") if f in self.indices]

    def is_question(self, cells: Sequence[str]) -> bool:
        """False of an empty row, a row of totals, and the header where it is repeated."""
        filled = any(cells[index].strip() for index in self.main if index < len(cells))
        return filled and [cell.strip().lstrip("\ufeff") for cell in cells] != self.names

    def values(self, cells: Sequence[str]) -> dict[str, Any]:
        """Only the context keeps its outer blanks, because offsets count them."""
        values = dict(zip(self.names, map(str.strip, cells), strict=False))
        context = self.indices["context"]
        return dict.fromkeys(self.names, "") | values | {self.names[context]: cells[context]}


def is_header(names: Sequence[str], columns: Columns) -> bool:
    return set(_NEEDED) <= columns.match(tuple(name.strip() for name in names)).keys()


def no_header(tried: Sequence[tuple[str, Sequence[str]]], columns: Columns) -> FormatError:
    """The error for rows of which none is a header. It lists the likeliest one's cells."""

    def likelihood(row: tuple[str, Sequence[str]]) -> tuple[bool, int]:
        names = tuple(name.strip() for name in row[1] if name.strip())
        return len(names) > 1, len(columns.match(names))

    place, names = max(tried, key=likelihood, default=("row 1", ()))
    found = columns.match(tuple(name.strip() for name in names))
    return FormatError(place, columns.complaint([f for f in _NEEDED if f not in found], names))

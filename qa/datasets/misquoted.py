"""Rows of a typed CSV file that parse, but not as they were meant."""

import re
from collections.abc import Sequence

from qa.datasets.offsets import find_answer
from qa.datasets.rows import FormatError
from qa.datasets.tables import Header

_QUOTED = re.compile(r'"[^"]*"')
_THOUSAND = re.compile(r"\d{3}(?: \w|[.,])")
_ADVICE = "A cell that holds the separator or a line break needs double quotes around it."


def check_quoting(
    place: str, cells: Sequence[str], lines: Sequence[str], separator: str, header: Header
) -> None:
    """`lines` are the lines of the file that gave these cells."""
    width = len(header.names)
    if len(cells) <= max(header.main) or any(cell.strip() for cell in cells[width:]):
        cause = f"the row has {len(cells)} cells and the header has {width}."
        raise FormatError(place, f"{cause}\n{_ADVICE}")
    if len(lines) > 1 and _swallows_rows(lines, separator, header):
        raise FormatError(
            place,
            f"a quote here joins {len(lines)} lines into one row, though they look like rows.\n"
            'Put double quotes around each cell that holds a quote, and double that one ("").',
        )
    if _is_shifted(cells, "".join(lines), separator, header):
        cause = f"a {separator!r} inside a cell seems to have moved the cells after it."
        raise FormatError(place, f"{cause}\n{_ADVICE}")


def _swallows_rows(lines: Sequence[str], separator: str, header: Header) -> bool:
    """A stray quote opens a cell that runs on to the next one. Two of its lines are then rows."""

    def is_row(line: str) -> bool:
        cells = [cell.strip().strip('"') for cell in line.split(separator)]
        if not max(header.main) < len(cells) <= len(header.names):
            return False
        context, question, *answer = (cells[index] for index in header.main)
        # Prose has commas and semicolons too, but it has a space after them.
        if not (context and question) or line.count(f"{separator} ") > len(cells) - 3:
            return False
        return question.endswith("?") or any(text and text in context for text in answer)

    return sum(map(is_row, lines)) > 1


def _is_shifted(cells: Sequence[str], source: str, separator: str, header: Header) -> bool:
    """A row that leaves out its last cells has room for the ones that a bare separator adds.

    One sign of that can be chance, so it takes two, unless the context shows a cut answer whole.
    """
    context, question, answer, *_ = (*(cells[index].strip() for index in header.main), "")
    # The cells with their outer blanks, and nothing of those that have quotes around them.
    bare = _QUOTED.sub("", source).rstrip("\r\n").split(separator)
    cuts_prose = len(bare) == len(cells) and any(_cuts_prose(bare, i) for i in header.main)
    after = header.main[-1] + 1
    if answer and after < len(cells) == len(bare) and bare[after - 1] and bare[after].strip():
        whole = f"{answer}{separator}{bare[after].rstrip()}"
        if whole in context and (after not in header.indices.values() or bare[after][0] == " "):
            return True
    question_moved = not question.endswith("?") and any(
        cell.rstrip().endswith("?") and cell.strip() not in context
        for cell in cells[header.indices["question"] + 1 :]
    )
    if cuts_prose == question_moved:
        return cuts_prose
    return bool(answer) and answer[0] not in "[{" and not find_answer(context, answer, None)


def _cuts_prose(bare: Sequence[str], index: int) -> bool:
    """Whether the separator after this cell stands as in "so, then" or in "1,000"."""
    cell, following = (*bare[index : index + 2], "")[:2]
    if cell[-1:].isdigit() and _THOUSAND.match(following):
        return True
    is_padded = all(other.startswith(" ") for other in bare[1:] if other.strip())
    return following.startswith(" ") and bool(following.strip()) and not is_padded

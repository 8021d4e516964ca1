"""Rows of a typed CSV file that parse, but not as they were meant."""

import re
from collections.abc import Sequence

from qa.datasets.offsets import find_answer
from qa.datasets.rows import FormatError
from qa.datasets.tables import Header

_QUOTED = re.compile(r'"[^"]*"')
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
    bare = _QUOTED.sub("", source).rstrip("\r\n").split(separator)
    spaced = [cell.startswith(" ") for cell in bare[1:] if cell.strip()]
    follows_prose = [bare[i + 1] for i in header.main if i + 1 < len(bare) == len(cells)]
    spaced_as_prose = not all(spaced) and any(
        cell.startswith(" ") and cell.strip() for cell in follows_prose
    )
    after = header.main[-1] + 1
    if answer and after < len(cells) == len(bare) and bare[after - 1] and bare[after].strip():
        whole = f"{answer}{separator}{bare[after].rstrip()}"
        if whole in context and (spaced_as_prose or after not in header.indices.values()):
            return True
    question_moved = not question.endswith("?") and any(
        cell.rstrip().endswith("?") and cell.strip() not in context
        for cell in cells[header.indices["question"] + 1 :]
    )
    if spaced_as_prose and question_moved:
        return True
    is_text = answer and answer[0] not in "[{"
    return bool(
        (spaced_as_prose or question_moved) and is_text and not find_answer(context, answer, None)
    )

"""Finding an answer in its context when the file's offset is wrong or absent."""

import re

CharacterRange = tuple[int, int]

_INSIDE_WORD = re.compile(r"(?<=\w)\w")


def find_answer(
    context: str, answer: str, offset: int | None
) -> tuple[CharacterRange | None, bool]:
    """The span of `answer` without its outer blanks, and whether `offset` had to be moved.

    The text is the truth: a wrong offset picks the nearest occurrence. No offset, or a placeholder
    such as 0 or -1, picks the first one, preferring whole words ("art", not the end of "start").
    """
    text = answer.strip()
    if offset is not None and offset >= 0:
        for start in (offset, offset + len(answer) - len(answer.lstrip())):
            if context.startswith(text, start):
                return (start, start + len(text)), False
    if offset is None or offset <= 0:
        start = _first(context, text)
    else:
        start = _nearest(context, text, offset)
    if start < 0:
        return None, False
    return (start, start + len(text)), offset is not None


def _first(context: str, text: str) -> int:
    first = start = context.find(text)
    while start >= 0:
        edges = (start, start + len(text))
        if not any(_INSIDE_WORD.match(context, edge) for edge in edges):
            return start
        start = context.find(text, start + 1)
    return first


def _nearest(context: str, text: str, offset: int) -> int:
    neighbours = (context.rfind(text, 0, offset + len(text)), context.find(text, offset))
    found = [start for start in neighbours if start >= 0]
    return min(found, key=lambda start: abs(start - offset), default=-1)

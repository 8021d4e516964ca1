"""Finding an answer in its context when the file's offset, or its spelling, is not exact."""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate, chain

CharacterRange = tuple[int, int]

_INSIDE_WORD = re.compile(r"(?<=\w)\w")
_TYPED_AS = str.maketrans("‘’“”‐–—−", "''\"\"----")


def find_answer(
    context: str, answer: str, offset: int | None, whole_words: bool = False
) -> CharacterRange | None:
    """Where the context has `answer`, as written or but for case, blanks, accents or Unicode form.

    The text is the truth: a wrong offset picks the nearest occurrence. No offset, or a placeholder
    such as 0 or -1, picks the first one, preferring whole words ("art", not the end of "start").
    """
    text = answer.strip()
    for start in stated_starts(answer, offset):
        if context.startswith(text, start):
            return start, start + len(text)
    exact = ((start, start + len(text)) for start in _starts(context, text))
    if offset is None or offset <= 0:
        whole = (span for span in exact if _is_whole(context, span))
        first = context.find(text)
        inside = [(first, first + len(text))] if first >= 0 and not whole_words else []
        return next(chain(whole, _respelt(context, text), inside), None)
    respelt = list(_respelt(context, text))
    around = context.rfind(text, 0, offset + len(text)), context.find(text, offset)
    spans = [span for span in respelt if span[0] == offset]
    spans += [(start, start + len(text)) for start in around if start >= 0]
    return min(spans or respelt, key=lambda span: abs(span[0] - offset), default=None)


def stated_starts(answer: str, offset: int | None) -> tuple[int, ...]:
    """Where an offset puts an answer: it may count the answer's leading blanks, or not."""
    if offset is None or offset < 0:
        return ()
    return offset, offset + len(answer) - len(answer.lstrip())


def _starts(context: str, text: str) -> Iterator[int]:
    start = context.find(text)
    while start >= 0:
        yield start
        start = context.find(text, start + 1)


def _is_whole(context: str, span: CharacterRange) -> bool:
    return not any(_INSIDE_WORD.match(context, edge) for edge in span)


def _respelt(context: str, text: str) -> Iterator[CharacterRange]:
    """The runs of whole words that fold to the same characters as `text`."""
    if not (wanted := "".join(map(_fold, text))):
        return
    folded, ends = _folded(context)
    for found in _starts(folded, wanted):
        start, end = bisect_right(ends, found), bisect_left(ends, found + len(wanted)) + 1
        while end < len(context) and unicodedata.category(context[end]) == "Mn":
            end += 1
        if _is_whole(context, (start, end)):
            yield start, end


@cache
def _fold(character: str) -> str:
    parts = unicodedata.normalize("NFKD", character).casefold().translate(_TYPED_AS)
    return "".join(
        c for c in parts if not c.isspace() and unicodedata.category(c) not in ("Mn", "Cf")
    )


@lru_cache(2)
def _folded(context: str) -> tuple[str, array]:
    """The folded text, and where each character of the context ends in it."""
    folds = {ord(character): _fold(character) for character in set(context)}
    sizes = context.translate({code: len(fold) for code, fold in folds.items()}).encode("ascii")
    return context.translate(folds), array("I", accumulate(sizes))

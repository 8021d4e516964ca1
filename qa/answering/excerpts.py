"""Where an answer stands in its document: its line and its sentence."""

import re
from typing import NamedTuple

from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

from qa.documents.passages import paragraph_starts

REACH = 300  # characters on each side

_PARAMETERS = PunktParameters()
_PARAMETERS.abbrev_types = {"mr", "mrs", "ms", "dr", "prof", "st", "vs", "e.g", "i.e", "u.s", "u.k"}
_SENTENCES = PunktSentenceTokenizer(_PARAMETERS)
_BLANKS = re.compile(r"\s+")


class Excerpt(NamedTuple):
    """A sentence in three parts, on one line."""

    before: str
    answer: str
    after: str


def line_number(text: str, offset: int) -> int:
    breaks = text.count("\n", 0, offset) + text.count("\r", 0, offset)
    return 1 + breaks - text.count("\r\n", 0, offset)


def excerpt(text: str, start: int, end: int) -> Excerpt:
    """The sentences that hold text[start:end]. Dots mark where a very long one is cut."""
    low, high = max(start - REACH, 0), min(end + REACH, len(text))
    nearby = text[low:high]
    cuts = [low + first for first, _ in _SENTENCES.span_tokenize(nearby)][1:]
    cuts += [low + first for first in paragraph_starts(nearby)]
    first = max((cut for cut in cuts if cut <= start), default=low)
    last = min((cut for cut in cuts if cut >= end), default=high)
    before = "..." * (first == low > 0) + text[first:start].lstrip()
    after = text[end:last].rstrip() + "..." * (last == high < len(text))
    return Excerpt(*(_BLANKS.sub(" ", part) for part in (before, text[start:end], after)))

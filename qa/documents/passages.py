"""Cutting a long document into passages that the graph can read."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

ONE_PIECE_TOKENS = 1000
WINDOW_TOKENS = 300
OVERLAP_TOKENS = 100
SHORTEST_PARAGRAPH_TOKENS = 25
LONGEST_WRAPPED_LINE = 200

_LINE_ENDS = re.compile(r"[\r\n\u2029]\s*")


class Passage(NamedTuple):
    """Tokens [first, first + length). Spans may start at those of them in `owned`."""

    first: int
    length: int
    owned: slice


def split_document(text: str, offsets: np.ndarray) -> list[Passage]:
    """A short text whole; a long one by paragraph, and a long paragraph by overlapping window."""
    if len(offsets) <= ONE_PIECE_TOKENS:
        return [Passage(0, len(offsets), slice(0, len(offsets)))] if len(offsets) else []
    cuts = [0]
    for cut in offsets[:, 0].searchsorted(list(paragraph_starts(text))).tolist():
        # A heading joins the paragraph after it.
        if min(cut - cuts[-1], len(offsets) - cut) >= SHORTEST_PARAGRAPH_TOKENS:
            cuts.append(cut)
    return [w for first, stop in pairwise([*cuts, len(offsets)]) for w in _windows(first, stop)]


def paragraph_starts(text: str) -> Iterator[int]:
    """After a blank line, or after a line too long to have been wrapped."""
    line_start = 0
    for gap in _LINE_ENDS.finditer(text):
        blank_line = len(f"{gap[0]}.".splitlines()) > 2
        if blank_line or gap.start() - line_start > LONGEST_WRAPPED_LINE:
            yield gap.end()
        line_start = gap.end()


def _windows(first: int, stop: int) -> Iterator[Passage]:
    """Evenly spaced windows. Neighbours divide their overlap down the middle."""
    if stop - first <= WINDOW_TOKENS + OVERLAP_TOKENS:
        yield Passage(first, stop - first, slice(0, stop - first))
        return
    count = math.ceil((stop - first - OVERLAP_TOKENS) / (WINDOW_TOKENS - OVERLAP_TOKENS))
    starts = np.linspace(first, stop - WINDOW_TOKENS, count).astype(int).tolist()
    borders = [first, *((a + b + WINDOW_TOKENS) // 2 for a, b in pairwise(starts)), stop]
    for start, (low, high) in zip(starts, pairwise(borders), strict=True):
        yield Passage(start, WINDOW_TOKENS, slice(low - start, high - start))

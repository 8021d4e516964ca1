"""The span search: section 2.5 of Blaine & Sur."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qa.config import Settings


class ReadPassage(NamedTuple):
    """A passage's logits. A span may start in `owned`, which no other passage shares."""

    first: int  # its first token's position, counted over all passages
    owned: slice
    start: np.ndarray
    end: np.ndarray


class TokenSpan(NamedTuple):
    first: int
    last: int
    probability: float


def _span_logits(passage: ReadPassage, settings: Settings) -> np.ndarray:
    """[starts, n]: start[i] + end[i + n] - length_penalty n, or -inf past the passage's end."""
    extra = np.arange(settings.max_answer_tokens)
    ends = np.concatenate([passage.end, np.full(len(extra), -np.inf)])
    starts = np.arange(passage.owned.start, passage.owned.stop)[:, None]
    return passage.start[starts] + ends[starts + extra] - settings.length_penalty * extra


def best_spans(passages: Sequence[ReadPassage], settings: Settings) -> Iterator[TokenSpan]:
    """Spans that do not overlap, best first. One softmax covers every span of every passage.

    `passages` are in order of position. The joint search ranks by start plus end logit. The greedy
    one takes the best start, and then the best end that it allows.
    """
    logits = np.concatenate([_span_logits(passage, settings) for passage in passages])
    firsts = np.concatenate([np.arange(p.owned.start, p.owned.stop) + p.first for p in passages])
    peak = logits.max()
    total = np.exp(logits - peak).sum()
    if settings.search == "greedy":
        rank = np.concatenate([passage.start[passage.owned] for passage in passages])
    else:
        rank = logits.max(1)
    while rank[row := rank.argmax()] > -np.inf:
        extra = logits[row].argmax()
        first = firsts[row]
        yield TokenSpan(
            int(first), int(first + extra), float(np.exp(logits[row, extra] - peak) / total)
        )
        # Starts inside the span are spent, and earlier ones must now end before it.
        rank[row : firsts.searchsorted(first + extra, side="right")] = -np.inf
        for earlier in range(max(row - logits.shape[1], 0), row):
            logits[earlier, first - firsts[earlier] :] = -np.inf
            if settings.search != "greedy":
                rank[earlier] = min(rank[earlier], logits[earlier].max())

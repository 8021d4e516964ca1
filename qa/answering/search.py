"""The span search: section 2.5 of Blaine & Sur."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from qa.config import Settings
from qa.text.units import Units

# Spans with equal text are added up among the likeliest: these many, if they have this share.
_LIKELY, _LIKELY_PER_PASSAGE, _LEAST_SHARE = 8, 4, 1e-5


@dataclass(frozen=True, slots=True)
class Answer:
    """`text` is `context[start:end]`; `score`, from 0 to 1, is that text's share of all spans read.

    Where a question is put to several documents, `document` is the index of the one it is in.
    """

    text: str
    start: int
    end: int
    score: float
    document: int = 0


class ReadPassage(NamedTuple):
    """A passage's logits. A span may start at the units in `owned`, which no other passage has."""

    document: int
    offsets: np.ndarray  # [units, 2], in characters
    owned: slice
    start: np.ndarray  # [units]
    end: np.ndarray

    @classmethod
    def of_tokens(
        cls, document: int, units: Units, owned: slice, start: np.ndarray, end: np.ndarray
    ) -> "ReadPassage":
        owned = slice(*units.firsts.searchsorted([owned.start, owned.stop]).tolist())
        return cls(document, units.offsets, owned, units.logits(start), units.logits(end))


def _span_logits(passage: ReadPassage, settings: Settings) -> np.ndarray:
    """[starts, n]: start[i] + end[i + n] - length_penalty n, or -inf past the passage's end."""
    extra = np.arange(settings.max_answer_tokens)
    ends = np.concatenate([passage.end, np.full(len(extra), -np.inf)])
    starts = np.arange(passage.owned.start, passage.owned.stop)[:, None]
    logits = ends.take(starts + extra) + passage.start[passage.owned, None]
    return logits - settings.length_penalty * extra if settings.length_penalty else logits


class _Spans:
    """Every span of some passages. Span (row, n) starts at a row's unit and has n more."""

    def __init__(self, passages: Sequence[ReadPassage], settings: Settings) -> None:
        self.logits = np.concatenate([_span_logits(passage, settings) for passage in passages])
        self._offsets = np.concatenate([passage.offsets for passage in passages])
        firsts = accumulate((len(passage.offsets) for passage in passages), initial=0)
        owned = [np.arange(p.owned.start, p.owned.stop) + next(firsts) for p in passages]
        self._units = np.concatenate(owned)
        self._documents = np.array([p.document for p in passages]).repeat(list(map(len, owned)))

    def places(self, spans: np.ndarray) -> Iterator[tuple[int, int, int]]:
        """The document, start and end of each of `spans`, which index the flattened logits."""
        rows, extra = np.divmod(spans, self.logits.shape[1])
        units = self._units[rows]
        parts = self._documents[rows], self._offsets[units, 0], self._offsets[units + extra, 1]
        return zip(*(part.tolist() for part in parts), strict=True)

    def rule_out(self, document: int, start: int, end: int) -> np.ndarray:
        """Take away every span that overlaps these characters. Returns the rows that changed."""
        width, before_end = self.logits.shape[1], self._offsets[self._units, 0] < end
        # Units are at least a character long, so no earlier row can reach the start.
        rows = np.flatnonzero(before_end & (self._documents == document))[start - end - width :]
        lasts = np.minimum(self._units[rows, None] + np.arange(width), len(self._offsets) - 1)
        self.logits[rows] = np.where(self._offsets[lasts, 1] > start, -np.inf, self.logits[rows])
        return rows


def best_answers(
    documents: Sequence[str], passages: Sequence[ReadPassage], settings: Settings
) -> Iterator[Answer]:
    """Answers that neither overlap nor repeat, best first. One softmax covers every span.

    `passages` are in order of position. The joint search ranks by start plus end logit, and spans
    with equal text count together. The greedy one takes the best start, then its best end.
    """
    spans = _Spans(passages, settings)
    logits, flat = spans.logits, spans.logits.reshape(-1)
    flat -= flat.max()
    shares = np.exp(flat)
    log_total = math.log(shares.sum())

    def wording(document: int, start: int, end: int) -> str:
        return " ".join(documents[document][start:end].casefold().split())

    count = min(_LIKELY + _LIKELY_PER_PASSAGE * len(passages), len(flat))
    likely = np.flatnonzero(shares >= max(np.partition(shares, -count)[-count], _LEAST_SHARE))
    likely = likely[np.argsort(-flat[likely], kind="stable")[:count]]
    equal: defaultdict[str, list[int]] = defaultdict(list)
    for span, place in zip(likely.tolist(), spans.places(likely), strict=True):
        equal[wording(*place)].append(span)
    totals = {text: np.logaddexp.reduce(flat[same]) for text, same in equal.items() if same[1:]}
    if settings.search == "greedy":
        rank = np.concatenate([passage.start[passage.owned] for passage in passages])
    else:
        for text, total in totals.items():
            flat[equal[text][0]] = total
        rank = logits.max(1)
    given: set[str] = set()
    while rank[row := rank.argmax()] > -np.inf:
        span = row * logits.shape[1] + logits[row].argmax()
        document, start, end = next(spans.places(np.array([span])))
        if (text := wording(document, start, end)) not in given:
            given.add(text)
            score = min(math.exp(totals.get(text, flat[span]) - log_total), 1.0)
            yield Answer(documents[document][start:end], start, end, score, document)
        for place in spans.places(np.array([span, *equal.pop(text, ())])):
            rows = spans.rule_out(*place)
            best = logits[rows].max(1)
            is_kept = (best > -np.inf) & (settings.search == "greedy")
            rank[rows] = np.where(is_kept, rank[rows], best)

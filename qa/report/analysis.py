"""The error analysis that both papers did by eye, on the validation split."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from qa.datasets.example import Example
from qa.metrics import exact_match, f1

QUESTION_WORDS = ("what", "which", "who", "when", "where", "why", "how many", "how", "other")
LENGTHS = ("1", "2", "3", "4-5", "6-10", "11+")
KINDS = ("right", "too long", "too short", "overlapping", "elsewhere")

_QUESTION_WORD = re.compile(r"\b(how m(?:any|uch)|what|which|who|when|where|why|how)(?:m|se)?\b")


class Outcome(NamedTuple):
    example: Example
    truth: tuple[int, int]
    predicted: tuple[int, int]
    f1: float
    exact: float


class Group(NamedTuple):
    name: str
    size: int
    f1: float
    exact: float


def outcomes(examples: Sequence[Example], spans: dict[str, list[int]]) -> list[Outcome]:
    found = []
    for example in examples:
        if example.id in spans and example.span and example.answers:
            start, end = spans[example.id]
            text = example.context[start:end]
            scores = f1(text, example.answers), exact_match(text, example.answers)
            found.append(Outcome(example, example.span, (start, end), *scores))
    return found


def question_word(outcome: Outcome) -> str:
    match = _QUESTION_WORD.search(outcome.example.question.lower())
    return match[1].replace("much", "many") if match else "other"


def answer_length(outcome: Outcome) -> str:
    words = len(outcome.example.context[slice(*outcome.truth)].split())
    return LENGTHS[sum(words > most for most in (1, 2, 3, 5, 10))]


def kind(outcome: Outcome) -> str:
    (true_start, true_end), (start, end) = outcome.truth, outcome.predicted
    if outcome.exact:
        return "right"
    if end <= true_start or start >= true_end:
        return "elsewhere"
    if start <= true_start and end >= true_end:
        return "too long"
    return "too short" if start >= true_start and end <= true_end else "overlapping"


def grouped(
    found: Sequence[Outcome], key: Callable[[Outcome], str], order: Sequence[str]
) -> list[Group]:
    """F1 and EM, from 0 to 100, for each name in `order` that has any questions."""
    members = defaultdict(list)
    for outcome in found:
        members[key(outcome)].append(outcome)
    return [
        Group(name, len(some), 100 * fmean(o.f1 for o in some), 100 * fmean(o.exact for o in some))
        for name in order
        if (some := members[name])
    ]


def marked(outcome: Outcome, reach: int = 160) -> list[tuple[str, bool, bool]]:
    """The text around both spans, in pieces: is each in the true span, and in the predicted one."""
    text, spans = outcome.example.context, (outcome.truth, outcome.predicted)
    pieces = []
    for start, end in pairwise(sorted({0, *spans[0], *spans[1], len(text)})):
        true, predicted = (low <= start < high for low, high in spans)
        piece = text[start:end]
        if not true and not predicted and len(piece) > 2 * reach:
            piece = f"{piece[:reach] * (start > 0)} … {piece[-reach:] * (end < len(text))}"
        pieces.append((piece, true, predicted))
    return pieces

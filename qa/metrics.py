"""Exact match and F1, as SQuAD's official scripts compute them."""

import re
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Protocol

from qa.errors import QAError

_DROP_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


class Question(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def answers(self) -> Sequence[str] | None:
        """The accepted answers: none if it is unanswerable, and None if it has no label."""


def exact_match(prediction: str, answers: Sequence[str]) -> float:
    """1 if the prediction has the words of one of the answers, else 0.

    No answers means an unanswerable question, for which only a prediction without words is right.
    """
    predicted = _words(prediction)
    if not answers:
        return float(not predicted)
    return float(any(predicted == _words(answer) for answer in answers))


def f1(prediction: str, answers: Sequence[str]) -> float:
    """The best word-overlap F1 with any of the answers, from 0 to 1."""
    if not answers:
        return exact_match(prediction, answers)
    predicted = _words(prediction)
    return max(_overlap(predicted, _words(answer)) for answer in answers)


def score(examples: Sequence[Question], predictions: Mapping[str, str]) -> dict[str, float]:
    """Mean exact match and F1, from 0 to 100. A question without a prediction scores 0.

    A dataset that has an unanswerable question is scored by the SQuAD 2.0 rule, which ignores
    answers that have no words, such as "." or "the". The 1.1 rule keeps them.
    """
    return _means(_each(examples, predictions))


def official_scores(
    examples: Sequence[Question], predictions: Mapping[str, str]
) -> dict[str, float]:
    """`score`, and with unanswerable questions also all that the SQuAD 2.0 script prints."""
    each = _each(examples, predictions)
    scores = _means(each)
    if all(example.answers for example in examples):
        return scores
    for prefix, kinds in (("", (True, False)), ("HasAns_", (True,)), ("NoAns_", (False,))):
        if some := [
            pair for pair, e in zip(each, examples, strict=True) if bool(e.answers) in kinds
        ]:
            exact, overlap = _means(some).values()
            scores |= {f"{prefix}exact": exact, f"{prefix}f1": overlap, f"{prefix}total": len(some)}
    return scores


def _each(
    examples: Sequence[Question], predictions: Mapping[str, str]
) -> list[tuple[float, float]]:
    if not examples:
        raise QAError("There are no questions to score.")
    has_unanswerable = any(example.answers == () for example in examples)
    scores = []
    for example in examples:
        answers, text = example.answers, predictions.get(example.id)
        if answers is None:
            raise QAError(f"Question {example.id!r} has no answers to score against.")
        if has_unanswerable:
            answers = tuple(filter(_words, answers))
        scores.append(
            (0.0, 0.0) if text is None else (exact_match(text, answers), f1(text, answers))
        )
    return scores


def _means(scores: Sequence[tuple[float, float]]) -> dict[str, float]:
    exact, overlap = (100 * sum(column) / len(scores) for column in zip(*scores, strict=True))
    return {"exact_match": exact, "f1": overlap}


def _words(text: str) -> list[str]:
    """The words that count: lower case, without ASCII punctuation or English articles."""
    return _ARTICLES.sub(" ", text.lower().translate(_DROP_PUNCTUATION)).split()


def _overlap(predicted: list[str], expected: list[str]) -> float:
    shared = (Counter(predicted) & Counter(expected)).total()
    if not shared:
        return 0.0
    precision, recall = shared / len(predicted), shared / len(expected)
    return 2 * precision * recall / (precision + recall)

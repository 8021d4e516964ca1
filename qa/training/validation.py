"""Scoring the weights after an epoch, and storing what the report's error analysis needs."""

from collections.abc import Sequence
from typing import Any

from qa.answering.answerer import Answerer
from qa.backends.session import SessionBackend
from qa.config import Settings
from qa.datasets.example import Example
from qa.metrics import score
from qa.text.as_read import with_mark
from qa.text.batches import single_batch
from qa.text.tokens import token_offsets
from qa.vectors.stored import Vectors

HEAT_MAPS = 3
HEAT_MAP_CHARACTERS = 1500


def validate(
    backend: SessionBackend,
    settings: Settings,
    vectors: Vectors,
    sample: Sequence[Example],
    validation: Sequence[Example],
) -> tuple[dict[str, float], dict[str, Any]]:
    """The figures for metrics.jsonl, and the analysis: predicted spans and a few attention maps."""
    figures: dict[str, float] = {}
    for name, examples in (("train", sample), ("validation", validation)):
        answers = Answerer(settings, vectors, backend).predict(examples)
        scores = score(examples, {key: answer.text for key, answer in answers.items()})
        figures |= {f"{name}_f1": scores["f1"], f"{name}_em": scores["exact_match"]}
    # One question from each of the shortest contexts.
    short = {e.context: e for e in validation if len(e.context) <= HEAT_MAP_CHARACTERS}
    shown = [short[context] for context in sorted(short, key=len)[:HEAT_MAPS]]
    maps = [_attention_map(backend, example, vectors, settings) for example in shown]
    spans = {key: [answer.start, answer.end] for key, answer in answers.items()}
    return figures, {"spans": spans, "attention": maps}


def _attention_map(
    backend: SessionBackend, example: Example, vectors: Vectors, settings: Settings
) -> dict[str, Any]:
    question = with_mark(example.question) if settings.supply_mark else example.question
    weights = backend.attention(single_batch(question, example.context, vectors, settings))[0]
    texts = {"question": question, "context": example.context}
    tokens = {name: [text[a:b] for a, b in token_offsets(text)] for name, text in texts.items()}
    return {**tokens, "weights": weights.astype(float).round(3).tolist()}

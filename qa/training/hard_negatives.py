"""Hard negatives: paragraphs that look like a question's own, and don't hold its answer."""

import math

import numpy as np

from qa.documents.retrieval import PassageIndex, word_terms
from qa.training.prepared import PreparedData

NEGATIVES_PER_QUESTION = 4


def find_hard_negatives(data: PreparedData) -> np.ndarray:
    """[examples, NEGATIVES_PER_QUESTION, 2]: its article's other paragraphs, best BM25 first."""
    examples, terms = data.examples, word_terms(data.corpus)
    negatives = np.zeros((len(examples), NEGATIVES_PER_QUESTION, 2), np.int64)
    order = np.argsort(examples["article"], kind="stable")
    for article in np.split(order, np.flatnonzero(np.diff(examples["article"][order])) + 1):
        # Ranking is quadratic in an article's size, so a huge one goes in parts.
        for members in np.array_split(article, math.ceil(len(article) / 2000)):
            passages = np.unique(examples["context"][members], axis=0)
            if len(passages) == 1:
                continue
            index = PassageIndex(data.corpus.tokens, terms, passages)
            for member in members:
                first, length = examples["context"][member]
                ranked = passages[index.ranked(examples["question"][member])]
                apart = ranked[(ranked[:, 0] >= first + length) | (ranked.sum(1) <= first)]
                if len(apart):
                    negatives[member] = apart[np.arange(NEGATIVES_PER_QUESTION) % len(apart)]
    return negatives

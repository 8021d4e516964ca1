"""BM25 over ranges of a corpus: which passages share words with a question."""

import numpy as np

from qa.text.corpus import Corpus
from qa.text.spelling import stem
from qa.text.tokens import without_ligatures


def word_terms(corpus: Corpus) -> np.ndarray:
    """A number for each word, equal for words of one stem, and -1 for punctuation."""
    numbers: dict[str, int] = {}
    terms = [
        numbers.setdefault(stem(word), len(numbers)) if word[0].isalnum() else -1
        for word in map(without_ligatures, corpus.words)
    ]
    return np.array(terms, np.int32)


class PassageIndex:
    def __init__(self, tokens: np.ndarray, terms: np.ndarray, passages: np.ndarray) -> None:
        """`passages` is [P, 2] of first token and length, and `terms` is from `word_terms`."""
        import bm25s

        self._tokens, self._terms = tokens, terms
        self._bm25 = bm25s.BM25()
        # A passage of punctuation alone still needs a term.
        texts = [self._text(passage) or [""] for passage in passages]
        self._bm25.index(texts, show_progress=False)

    def _text(self, tokens: np.ndarray) -> list[str]:
        terms = self._terms[self._tokens[tokens[0] : tokens[0] + tokens[1]]]
        return list(map(str, terms[terms >= 0].tolist()))

    def ranked(self, question: np.ndarray) -> np.ndarray:
        """All passages' indices, best first."""
        terms = self._bm25.get_tokens_ids(self._text(question))
        return np.argsort(-self._bm25.get_scores_from_ids(terms), kind="stable")

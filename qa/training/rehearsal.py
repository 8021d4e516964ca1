"""Rehearsal, which keeps fine-tuning from forgetting.

A few hundred labels never show that only their kind of question should be answered anew. So other
questions are made up from the same contexts, and keep the answers that the first weights gave.
"""

import numpy as np

from qa.config import TEMPERATURE
from qa.text.corpus import Corpus
from qa.training.crops import sentence_ends

_OPENINGS = (
    *("What", "What", "What", "What", "What is", "What did", "Which", "Who", "When", "Where"),
    *("Why", "How", "How many", "How much"),
)
_DROPPED = 0.15  # of a made-up question's words


class ClozeQuestions:
    """Asks for a few tokens of a sentence, with a question word and the tokens around them."""

    def __init__(self, corpus: Corpus) -> None:
        added = sorted({"?", *" ".join(_OPENINGS).split()})
        numbers = {word: len(corpus.words) + index for index, word in enumerate(added)}
        self.corpus = corpus._replace(words=[*corpus.words, *added])
        self._openings = [[numbers[word] for word in opening.split()] for opening in _OPENINGS]
        self._mark, self._is_stop = numbers["?"], sentence_ends(corpus)

    def about(self, context: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The tokens of a question about a context, which is its first token and length."""
        first, length = context
        tokens = self.corpus.tokens[first : first + length]
        start, size, before, after = random.integers([0, 1, 2, 0], [length, 5, 9, 9])
        sentences = self._is_stop[tokens].cumsum()
        around = [np.arange(start - before, start), np.arange(start + size, start + size + after)]
        places = np.concatenate(around[:: random.choice([1, -1])])
        places = places[(places >= 0) & (places < length)]
        kept = (sentences[places] == sentences[start]) & ~self._is_stop[tokens[places]]
        words = tokens[places[kept & (random.random(len(places)) > _DROPPED)]]
        opening = self._openings[random.integers(len(self._openings))]
        return np.concatenate([opening, words, [self._mark]]).astype(np.int32)


def soft_labels_of(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """[B, 2, C], from logits [B, C]."""
    logits = np.stack([start, end], 1) / TEMPERATURE
    shares = np.exp(logits - logits.max(-1, keepdims=True))
    return shares / shares.sum(-1, keepdims=True)

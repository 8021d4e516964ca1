"""Texts as one flat array of word numbers. A question, context or window is a range of it."""

from array import array
from collections import defaultdict
from itertools import compress, count
from typing import NamedTuple

import numpy as np

from qa.text.as_read import without_shouting
from qa.text.tokens import plain_spelling, token_offsets

# The paper's cut-offs.
MAX_CONTEXT_TOKENS = 300
MAX_QUESTION_TOKENS = 30


class Corpus(NamedTuple):
    words: list[str]
    tokens: np.ndarray  # indices into `words`

    def within(self, ranges: np.ndarray) -> "Corpus":
        """The same positions, with only the words that `ranges` hold. Other tokens mean nothing."""
        used = np.zeros(len(self.words), bool)
        for first, length in set(map(tuple, ranges.tolist())):
            used[self.tokens[first : first + length]] = True
        numbers = np.maximum(used.cumsum(dtype=np.int32) - 1, 0)
        return Corpus(list(compress(self.words, used)), numbers[self.tokens])


class CorpusBuilder:
    def __init__(self, lower_capitals: bool = False) -> None:
        self._lower_capitals = lower_capitals
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._tokens = array("i")

    def __len__(self) -> int:
        return len(self._tokens)

    def add(self, text: str) -> tuple[int, np.ndarray]:
        """Append a text. Returns the position of its first token, and its tokens' offsets."""
        first, offsets, numbers = len(self), token_offsets(text), self._numbers
        text = without_shouting(text) if self._lower_capitals else text
        for block in range(0, len(offsets), 1 << 16):
            ranges = offsets[block : block + (1 << 16)].tolist()
            self._tokens.extend([numbers[text[start:end]] for start, end in ranges])
        return first, offsets

    def fingerprint(self, first: int, length: int) -> int:
        """Equal for ranges that have the same words."""
        return hash(self._tokens[first : first + length].tobytes())

    def build(self) -> Corpus:
        words = [plain_spelling(token) for token in self._numbers]
        return Corpus(words, np.array(self._tokens, np.int32))

"""What a word's letters say about it, as a row of integers."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from nltk.stem import PorterStemmer

ALPHABET_SIZE = 256
CHARACTER_COUNT = 12

# The columns of a spelling.
CHARACTERS = slice(0, CHARACTER_COUNT)
FORMS = slice(CHARACTERS.stop, CHARACTERS.stop + 3)  # hashes: as written, in lower case, stem
SHAPE = slice(FORMS.stop, FORMS.stop + 4)  # capital, all capitals, digit, punctuation
SPELLING_WIDTH = SHAPE.stop

_STEMMER = PorterStemmer()
_LONGEST_STEMMED = 40


@lru_cache(1 << 17)
def stem(word: str) -> str:
    return _STEMMER.stem(word) if len(word) <= _LONGEST_STEMMED else word.lower()


@lru_cache(1 << 16)
def _spelling(word: str) -> bytes:
    half = CHARACTER_COUNT // 2
    ends = word if len(word) <= CHARACTER_COUNT else word[:half] + word[-half:]
    codes = [code if code < 128 else 128 + code % 128 for code in map(ord, ends)]
    padding = [0] * (CHARACTER_COUNT - len(codes))
    forms = [zlib.crc32(form.encode()) >> 1 for form in (word, word.lower(), stem(word))]
    shape = word[0].isupper(), word.isupper(), word[0].isdigit(), not word[-1].isalnum()
    return np.array([*codes, *padding, *forms, *shape], np.int32).tobytes()


def spellings(words: Sequence[str]) -> np.ndarray:
    """[words, SPELLING_WIDTH]. A long word keeps its first and last six characters."""
    return np.frombuffer(b"".join(map(_spelling, words)), np.int32).reshape(-1, SPELLING_WIDTH)

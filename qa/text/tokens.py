"""The one tokenizer. Tokens keep their character offsets, so an answer is a slice of its text."""

import unicodedata
from itertools import chain, islice

import numpy as np
import regex

from qa.text.limits import VISIBLE

_MARKS = r"\u00ad\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe0f"
_CJK = r"\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"[^\W_{_CJK}]"
# A hyphen that ends a line inside a word; not in "state-of-\nthe-art" or "pre-\nand post-war".
_BROKEN = (
    r"[-\u2010\u00ad][ \t]*+\r?\n[ \t]*+(?<![-\u2010]\p{L}+[-\u2010]\s+)"
    r"(?!(?i:and|or)\b|\p{L}++[-\u2010]\p{L})"
    r"(?:(?<=\p{L}\p{Ll}\S\s+)(?=\p{Ll}{2})|(?<=\p{Lu}{2}\S\s+)(?=\p{Lu}{2}))"
)
_LINE_BREAK = regex.compile(r"[-\u2010\u00ad]\s+")
_PATTERNS = (
    r"(?:[A-Za-z]\.){2,20}(?![A-Za-z])",  # U.S., e.g.
    r"\d+(?:[.,:]\d+)+",  # 3.50, 1,000, 9:30
    r"(?i:n['’]t|(?<=\S)['’](?:s|re|ve|ll|d|m))\b",  # clitics, split off as in GloVe
    rf"{_LETTERS}+(?:{_BROKEN}{_LETTERS}+|[{_MARKS}]+{_LETTERS}*)*(?!(?<=[nN])['’][tT]\b)",
    rf"{VISIBLE}[{_MARKS}\U0001f3fb-\U0001f3ff]*",  # any other character, alone
)
# NLTK's RegexpTokenizer runs the same engine, but gives up on a text after five seconds.
_TOKEN = regex.compile("|".join(_PATTERNS))
_PLAIN = str.maketrans("‘’“”", "''\"\"", "\u00ad")


def token_offsets(text: str, most: int | None = None) -> np.ndarray:
    """The [start, end) character range of each token, or of the first `most`: [tokens, 2]."""
    spans = map(regex.Match.span, islice(_TOKEN.finditer(text), most))
    return np.fromiter(chain.from_iterable(spans), np.int32).reshape(-1, 2)


def plain_spelling(token: str) -> str:
    """The word that a token is looked up as: whole, with composed accents and straight quotes."""
    token = _LINE_BREAK.sub("", token) if "\n" in token else token
    if token.isascii():
        return token
    word = unicodedata.normalize("NFC", token).translate(_PLAIN) or token
    return word.encode(errors="replace").decode()


def without_ligatures(word: str) -> str:
    """Ligatures, full-width letters and other compatibility forms, as plain characters."""
    return word if word.isascii() else unicodedata.normalize("NFKC", word).replace(" ", "") or word


def covering_tokens(offsets: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """The first and last token that overlap characters [start, end); reversed if none does."""
    first = offsets[:, 1].searchsorted(start, side="right")
    return int(first), int(offsets[:, 0].searchsorted(end)) - 1

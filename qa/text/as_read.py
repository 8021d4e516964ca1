"""Text as the model reads it, which is closer to its training text than what people type."""

import regex

_FULL_STOP = regex.compile(r"(?<!\b\p{L})[.!:…]++$")
_LINES_IN_CAPITALS = regex.compile(r"(?m)^\P{Ll}+$")
_FOUR_WORDS = regex.compile(r"(?:\P{Lu}*+\p{Lu}++){4}")


def with_mark(question: str) -> str:
    """A question that has no question mark gets one. A blank one stays blank."""
    text = question.rstrip()
    if "?" in text or "？" in text or not any(map(str.isalnum, text)):
        return question
    return f"{text[:-9]}{_FULL_STOP.sub('', text[-9:])}?"


def without_shouting(text: str) -> str:
    """Lower case for a text that is wholly in capitals, and for such lines of four words or more.

    Every character keeps its offset.
    """
    if text.isupper():
        return _lower(text)
    return _LINES_IN_CAPITALS.sub(lambda m: _lower(m[0]) if _FOUR_WORDS.match(m[0]) else m[0], text)


def _lower(text: str) -> str:
    return text.replace("İ", "I").lower()  # That one letter would become two characters.

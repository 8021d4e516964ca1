"""How large, and how small, a question and its documents may be."""

import re
from collections.abc import Sequence

from qa.errors import QAError

MAX_QUESTION_CHARACTERS = 2_000  # blanks aside: one of SQuAD's questions holds 25,000 of those
MAX_DOCUMENT_CHARACTERS = 100_000_000  # all of one question's documents together
MAX_DOCUMENT_BYTES = MAX_DOCUMENT_CHARACTERS
MAX_UNCUT_TOKENS = 10_000  # in a context that is read in one piece: attention grows as its square

VISIBLE = r"[^\s\x1c-\x1f\u200b\ufeff]"  # a character that belongs to some token
_VISIBLE = re.compile(VISIBLE)


def check_sizes(question: str, documents: Sequence[str], name: str = "the question") -> None:
    if sum(map(len, question.split(maxsplit=MAX_QUESTION_CHARACTERS))) > MAX_QUESTION_CHARACTERS:
        raise QAError(
            f"{name} is over the limit of {MAX_QUESTION_CHARACTERS:,} characters. "
            "Are the question and the context swapped?"
        )
    if (size := sum(map(len, documents))) > MAX_DOCUMENT_CHARACTERS:
        raise QAError(
            f"the text for {name} has {size:,} characters, over the limit of "
            f"{MAX_DOCUMENT_CHARACTERS:,}"
        )


def is_blank(text: str) -> bool:
    """True of a text without a token."""
    return not _VISIBLE.search(text)


def check_request(
    question: str, documents: Sequence[str], name: str = "the question", source: str = "its context"
) -> None:
    """A question that is asked directly must also be text, have words, and have text to look in."""
    if not all(isinstance(text, str) for text in (question, *documents)):
        raise QAError(f"{name} and its context must be text (str)")
    check_sizes(question, documents, name)
    if is_blank(question):
        raise QAError(f"{name} is blank")
    if all(map(is_blank, documents)):
        raise QAError(f"{name} has no text to look in: {source} is blank")

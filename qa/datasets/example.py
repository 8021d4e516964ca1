"""One question about one context, whatever kind of file it came from."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Example:
    """A question, its context, and the accepted answers if the file gives them.

    `answers` is None where the file has no labels, and empty where it says that the context holds
    no answer. `span` is the character range of the first answer that occurs in the context, or
    None if none does. Examples of one `article` stay on one side of the validation split.
    `blank_answer` says that only a blank cell marks the question as unanswerable.
    """

    id: str
    question: str
    context: str
    answers: tuple[str, ...] | None = None
    span: tuple[int, int] | None = None
    article: str = ""
    blank_answer: bool = False

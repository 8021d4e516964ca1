"""What the labels of a dataset leave open, which is said wherever they are scored or trained on."""

import logging
from collections.abc import Sequence

from qa.datasets.example import Example
from qa.errors import QAError

logger = logging.getLogger(__name__)


def counted(ids: Sequence[str], what: str) -> str:
    """A number of questions, what is true of them, and the first few ids."""
    return f"{len(ids):,} {what} ({', '.join(ids[:3])}{', ...' * (len(ids) > 3)})"


def settle_blanks(examples: Sequence[Example], name: str, skip: bool) -> list[Example]:
    """A blank answer may mean "there is none" or "not labelled yet". Say which it was taken for."""
    if blank := [example.id for example in examples if example.blank_answer]:
        rows = counted(blank, f"of {len(examples):,} questions with a blank answer")
        if skip:
            logger.info("%s: skipped %s.", name, rows)
        else:
            notice = "%s: took %s as unanswerable. If they are not labelled yet, give --skip_blank."
            logger.warning(notice, name, rows)
    return [example for example in examples if not (skip and example.blank_answer)]


def scorable(examples: Sequence[Example], name: str, skip_blank: bool = False) -> list[Example]:
    """The examples that have something to score against."""
    examples = settle_blanks(examples, name, skip_blank)
    if unlabelled := [example.id for example in examples if example.answers is None]:
        if len(unlabelled) == len(examples):
            raise QAError(f"{name}: no question has an answer to score against")
        logger.warning("%s: left out %s.", name, counted(unlabelled, "without a label"))
    if lost := [example.id for example in examples if example.answers and not example.span]:
        logger.warning("%s: scored %s.", name, counted(lost, "whose answer is not in its context"))
    return [example for example in examples if example.answers is not None]

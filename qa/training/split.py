"""The validation split."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from qa.datasets.example import Example

VALIDATION_SHARE = 0.05


def shuffle_key(text: str) -> bytes:
    """Sorts texts into a fixed order that has nothing to do with their content."""
    return hashlib.blake2b(text.encode(), digest_size=8).digest()


def split(examples: Sequence[Example]) -> tuple[list[Example], list[Example], str]:
    """Training and validation examples, and what the latter are. No context is on both sides.

    Whole articles are held out; whole contexts if articles are too large; and where contexts are
    too, as in a very small set, validation is on the training examples.
    """
    articles: dict[str, str] = {}
    by_article = [articles.setdefault(e.context, e.article) for e in examples]
    for unit, keys in (("articles", by_article), ("contexts", [e.context for e in examples])):
        if held := _hold_out(keys):
            sides: tuple[list[Example], list[Example]] = ([], [])
            for example, key in zip(examples, keys, strict=True):
                sides[key in held].append(example)
            return *sides, f"{len(sides[1]):,} questions of {len(held):,} held-out {unit}"
    return list(examples), list(examples), "the training questions, as too few to hold any out"


def _hold_out(keys: list[str]) -> set[str]:
    """Keys that make up about the validation share, or none if that can't be done."""
    sizes, wanted = Counter(keys), VALIDATION_SHARE * len(keys)
    held, total = set(), 0
    for key in sorted(sizes, key=shuffle_key):
        if total < wanted and total + sizes[key] <= 2 * wanted:
            held.add(key)
            total += sizes[key]
    return held if total >= wanted / 2 else set()

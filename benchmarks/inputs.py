"""Large inputs for timing. Random vectors time the same as real ones."""

from collections.abc import Iterable
from itertools import chain, count, islice
from pathlib import Path

import numpy as np

from qa.datasets.example import Example
from qa.datasets.reading import read_examples
from qa.text.corpus import CorpusBuilder


def some_paragraphs(dataset: str, every: int) -> list[Example]:
    """The questions of every nth paragraph."""
    examples = read_examples(Path(dataset))
    contexts = set(list(dict.fromkeys(e.context for e in examples))[::every])
    return [example for example in examples if example.context in contexts]


def write_table(path: Path, examples: Iterable[Example], rows: int, width: int = 300) -> None:
    """A table in GloVe's text format that holds the examples' words, scattered among others."""
    builder = CorpusBuilder()
    for text in {text for example in examples for text in (example.context, example.question)}:
        builder.add(text)
    known = sorted({word.lower() for word in builder.build().words})
    words = list(islice(chain(known, (f"filler{n}" for n in count())), rows))
    random = np.random.default_rng(0)
    numbers = [" ".join(f"{x:.5g}" for x in row) for row in random.normal(0, 0.4, (1009, width))]
    with path.open("w", encoding="utf-8") as file:
        for line, index in enumerate(random.permutation(rows)):
            file.write(f"{words[index]} {numbers[line % len(numbers)]}\n")

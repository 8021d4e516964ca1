"""python -m benchmarks.untidy READER DATASET [EVERY]: F1 when text comes as people type it.

It answers every EVERYth paragraph's questions.
"""

import sys
import textwrap
from collections.abc import Callable
from dataclasses import replace

from benchmarks.inputs import some_paragraphs
from qa import Reader
from qa.datasets.example import Example
from qa.metrics import score

CHANGES: dict[str, Callable[[Example], Example]] = {
    "As written": lambda e: e,
    "The question in lower case, with no mark": lambda e: replace(
        e, question=e.question.lower().rstrip("? ")
    ),
    "The question in capitals": lambda e: replace(e, question=e.question.upper()),
    "The text in capitals": lambda e: replace(e, context=e.context.upper()),
    "The text wrapped at 60 columns": lambda e: replace(e, context=textwrap.fill(e.context, 60)),
}


def main(name: str, dataset: str, every: str = "1") -> None:
    examples = some_paragraphs(dataset, int(every))
    print(f"| {len(examples):,} questions | F1 |\n| --- | --- |")
    with Reader.load(name) as reader:
        for what, change in CHANGES.items():
            answers = reader.predict(list(map(change, examples)))
            print(f"| {what} | {score(examples, answers)['f1']:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

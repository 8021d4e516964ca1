"""python -m benchmarks.answering READER DATASET [EVERY]: time a loaded reader, and print JSON.

READER is a run, `bundled` or `distilbert`. It answers every EVERYth paragraph's questions.
"""

import json
import sys
import time
from collections.abc import Callable, Sequence
from statistics import median

from benchmarks.inputs import some_paragraphs
from qa.metrics import score

SINGLE_QUESTIONS = 100


def load(name: str) -> Callable[[Sequence[tuple[str, str]]], list[str]]:
    if name == "distilbert":
        from tools.distilbert import DistilBert

        return DistilBert().answers
    from qa import Reader

    reader = Reader.load(name)
    return lambda pairs: [answer.text for answer in reader.answer_all(pairs)]


def measure(name: str, dataset: str, every: str = "1") -> dict[str, float]:
    examples = some_paragraphs(dataset, int(every))
    pairs, answer = [(e.question, e.context) for e in examples], load(name)
    answer([("Ready?", "Yes.")])
    singles = []
    for pair in pairs[:: max(1, len(pairs) // SINGLE_QUESTIONS)]:
        began = time.perf_counter()
        answer([pair])
        singles.append(time.perf_counter() - began)
    began = time.perf_counter()
    texts = answer(pairs)
    rate = len(pairs) / (time.perf_counter() - began)
    scores = score(examples, {e.id: text for e, text in zip(examples, texts, strict=True)})
    return {"per_second": rate, "one_ms": 1000 * median(singles), "questions": len(pairs), **scores}


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))

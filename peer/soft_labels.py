"""python -m peer.soft_labels DATASET OUT: write DistilBERT's opinion of each question.

The result is what `preprocess.py --soft_labels` reads: a line of JSON for each question, with the
teacher's highest start and end logits, each at the offset of a character of its word piece.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from peer.distilbert import DistilBert
from qa.data.datasets import read_examples
from qa.data.example import Example
from qa.data.soft_labels import KEPT

CHUNK = 2000


def _highest(logits: np.ndarray, offsets: np.ndarray) -> list[tuple[int, float]]:
    best = np.argsort(-logits)[:KEPT]
    return [(int(offsets[piece]), round(float(logits[piece]), 2)) for piece in best]


def lines(examples: Sequence[Example]) -> Iterator[str]:
    teacher = DistilBert(int8=True)
    for first in tqdm(range(0, len(examples), CHUNK), unit="chunk"):
        chunk = examples[first : first + CHUNK]
        for index, (offsets, start, end) in teacher.logits(
            [(e.question, e.context) for e in chunk]
        ):
            labels = {
                "start": _highest(start, offsets[:, 0]),
                "end": _highest(end, offsets[:, 1] - 1),
            }
            yield json.dumps({"id": chunk[index].id, **labels}) + "\n"


if __name__ == "__main__":
    with Path(sys.argv[2]).open("w", encoding="utf-8") as file:
        file.writelines(lines(read_examples(Path(sys.argv[1]))))

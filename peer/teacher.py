"""python -m peer.teacher DATASET SOFT_LABELS HINTS: write what DistilBERT makes of each question.

The two files are what `preprocess.py --soft_labels` and `--hints` read. DistilBERT reads each
question once, with a stretch of context around its answer. The soft labels are its highest start
and end logits. A word piece's hint is its state in the upper layers, cut to their principal
components.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from peer.distilbert import MODEL
from qa.data.datasets import read_examples
from qa.data.example import Example
from qa.data.hints import UNIT, WIDTH
from qa.data.soft_labels import KEPT

LAYERS = slice(3, 6)  # of six, counted from 1
REACH = 160  # characters on each side of the answer
FITTED_ON = 600  # questions
BATCH_SIZE = 16


class Reading(NamedTuple):
    """The teacher's view of the word pieces in one question's stretch of context."""

    id: str
    offsets: np.ndarray  # [pieces, 2], in characters of the whole context
    logits: np.ndarray  # [pieces, 2]: start and end
    states: torch.Tensor  # [pieces, 768]


def _stretch(example: Example) -> tuple[int, int]:
    assert example.span
    context, (start, end) = example.context, example.span
    first = context.rfind(" ", 0, max(0, min(start - REACH, len(context) - 2 * REACH))) + 1
    return first, f"{context} ".find(" ", min(len(context), max(end + REACH, 2 * REACH)))


def _read(model: Any, examples: Sequence[Example]) -> Iterator[Reading]:
    stretches = [_stretch(example) for example in examples]
    contexts = [e.context[first:last] for e, (first, last) in zip(examples, stretches, strict=True)]
    encoded: Any = AutoTokenizer.from_pretrained(MODEL)(
        [example.question for example in examples], contexts, truncation=True
    ).encodings
    order = np.argsort([len(encoding) for encoding in encoded], kind="stable")
    for first in tqdm(range(0, len(order), BATCH_SIZE), unit="batch"):
        rows = order[first : first + BATCH_SIZE]
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(encoded[i].ids) for i in rows], True)
        output = model(ids, ids > 0, output_hidden_states=True)
        logits = torch.stack([output.start_logits, output.end_logits], -1).float().numpy()
        states = torch.stack(output.hidden_states[LAYERS]).sum(0)
        for row, index in enumerate(rows):
            pieces = np.flatnonzero([text == 1 for text in encoded[index].sequence_ids])
            offsets = np.array(encoded[index].offsets, np.int32)[pieces] + stretches[index][0]
            yield Reading(examples[index].id, offsets, logits[row, pieces], states[row, pieces])


def _soft_label(reading: Reading) -> dict[str, Any]:
    def highest(side: int) -> list[tuple[int, float]]:
        places, logits = reading.offsets[:, side] - side, reading.logits[:, side]
        return [(int(places[i]), round(float(logits[i]), 2)) for i in np.argsort(-logits)[:KEPT]]

    return {"id": reading.id, "start": highest(0), "end": highest(1)}


def _projection(states: torch.Tensor) -> torch.Tensor:
    variances, components = torch.linalg.eigh(torch.corrcoef(states.T))
    spreads, components = variances.flip(0)[:WIDTH].sqrt(), components.flip(1)[:, :WIDTH]
    # Halfway to whitened: the first few components would otherwise be all that counts.
    return components / states.std(0)[:, None] / (spreads * spreads.mean()).sqrt()


@torch.inference_mode()
def teach(examples: Sequence[Example], soft_labels: Path, hints: Path) -> None:
    model = AutoModelForQuestionAnswering.from_pretrained(MODEL, dtype=torch.bfloat16)
    sample = examples[:: max(1, len(examples) // FITTED_ON)]
    fitted = torch.cat([reading.states for reading in _read(model, sample)]).float()
    centre, projection = fitted.mean(0), _projection(fitted)
    ids, starts, codes = [], [], []
    with soft_labels.open("w", encoding="utf-8") as lines, hints.open("wb") as archive:
        for reading in _read(model, examples):
            print(json.dumps(_soft_label(reading)), file=lines)
            projected = (reading.states - centre) @ projection
            ids.append(reading.id)
            starts.append(reading.offsets[:, 0])
            codes.append((projected * UNIT).round().clamp(-127, 127).to(torch.int8).numpy())
        np.savez(
            archive,
            ids=ids,
            counts=list(map(len, starts)),
            starts=np.concatenate(starts),
            states=np.concatenate(codes),
        )


if __name__ == "__main__":
    dataset, soft_labels, hints = map(Path, sys.argv[1:])
    teach([example for example in read_examples(dataset) if example.span], soft_labels, hints)

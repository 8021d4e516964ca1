"""python -m tools.teacher DATASET SOFT_LABELS HINTS: write what DistilBERT makes of each question.

The two files are what `preprocess.py --soft_labels` and `--hints` read. DistilBERT reads each
question once, with a stretch of context around its answer. The soft labels are its highest start
and end logits. A word piece's hint is its state in the upper layers, cut to their principal
components.
"""

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from onnxruntime import InferenceSession
from onnxruntime.quantization import quantize_dynamic
from threadpoolctl import threadpool_limits
from tqdm import tqdm
from transformers import AutoTokenizer

from qa.config import HINT_UNIT, HINT_WIDTH
from qa.datasets.example import Example
from qa.datasets.reading import read_examples
from qa.training.soft_labels import KEPT
from tools.distilbert import MODEL, feeds, open_session
from tools.transformer_onnx import export

LAYERS = (3, 4, 5)  # of six, counted from 1
REACH = 160  # characters on each side of the answer
FITTED_ON = 600  # questions
BATCH_SIZE = 8


class Reading(NamedTuple):
    """The teacher's view of the word pieces in one question's stretch of context."""

    id: str
    offsets: np.ndarray  # [pieces, 2], in characters of the whole context
    logits: np.ndarray  # [pieces, 2]: start and end
    states: np.ndarray  # [pieces, 768]


def _int8_model() -> InferenceSession:
    with tempfile.TemporaryDirectory() as folder:
        exact, quantized = Path(folder, "exact.onnx"), Path(folder, "int8.onnx")
        export(MODEL, exact, LAYERS)
        # Without reduce_range, sums of products overflow on CPUs that lack VNNI.
        quantize_dynamic(exact, quantized, ["MatMul"], per_channel=True, reduce_range=True)
        return open_session(quantized)


def _stretch(example: Example) -> tuple[int, int]:
    assert example.span
    context, (start, end) = example.context, example.span
    first = context.rfind(" ", 0, max(0, min(start - REACH, len(context) - 2 * REACH))) + 1
    return first, f"{context} ".find(" ", min(len(context), max(end + REACH, 2 * REACH)))


def _read(model: InferenceSession, examples: Sequence[Example]) -> Iterator[Reading]:
    stretches = [_stretch(example) for example in examples]
    contexts = [e.context[first:last] for e, (first, last) in zip(examples, stretches, strict=True)]
    encoded: Any = AutoTokenizer.from_pretrained(MODEL)(
        [example.question for example in examples], contexts, truncation=True
    ).encodings
    order = np.argsort([len(encoding) for encoding in encoded], kind="stable")
    for first in tqdm(range(0, len(order), BATCH_SIZE), unit="batch"):
        rows = order[first : first + BATCH_SIZE]
        start, end, states = model.run(None, feeds([encoded[index] for index in rows]))
        logits = np.stack([start, end], -1)
        for row, index in enumerate(rows):
            pieces = np.flatnonzero([text == 1 for text in encoded[index].sequence_ids])
            offsets = np.array(encoded[index].offsets, np.int32)[pieces] + stretches[index][0]
            yield Reading(examples[index].id, offsets, logits[row, pieces], states[row, pieces])


def _soft_label(reading: Reading) -> dict[str, Any]:
    def highest(side: int) -> list[tuple[int, float]]:
        places, logits = reading.offsets[:, side] - side, reading.logits[:, side]
        return [(int(places[i]), round(float(logits[i]), 2)) for i in np.argsort(-logits)[:KEPT]]

    return {"id": reading.id, "start": highest(0), "end": highest(1)}


def _projection(states: np.ndarray) -> np.ndarray:
    variances, components = np.linalg.eigh(np.corrcoef(states.T, dtype=np.float32))
    spreads, components = np.sqrt(variances[::-1][:HINT_WIDTH]), components[:, ::-1][:, :HINT_WIDTH]
    # Halfway to whitened: the first few components would otherwise be all that counts.
    return components / states.std(0)[:, None] / np.sqrt(spreads * spreads.mean())


@threadpool_limits.wrap(1, "blas")  # NumPy's idle threads would spin on the model's cores
def teach(examples: Sequence[Example], soft_labels: Path, hints: Path) -> None:
    model = _int8_model()
    sample = examples[:: max(1, len(examples) // FITTED_ON)]
    fitted = np.concatenate([reading.states for reading in _read(model, sample)])
    centre, projection = fitted.mean(0), _projection(fitted)
    ids, starts, codes = [], [], []
    with soft_labels.open("w", encoding="utf-8") as lines, hints.open("wb") as archive:
        for reading in _read(model, examples):
            print(json.dumps(_soft_label(reading)), file=lines)
            projected = (reading.states - centre) @ projection
            ids.append(reading.id)
            starts.append(reading.offsets[:, 0])
            codes.append((projected * HINT_UNIT).round().clip(-127, 127).astype(np.int8))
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

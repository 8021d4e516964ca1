"""python -m peer.hints DATASET OUT: write what DistilBERT makes of the words near each answer.

The result is what `preprocess.py --hints` reads. DistilBERT reads each question with a stretch of
context around its answer. A word piece's hint is its state in the upper layers, cut to their
principal components.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

from peer.distilbert import MODEL
from qa.data.datasets import read_examples
from qa.data.example import Example
from qa.data.hints import UNIT, WIDTH

LAYERS = slice(3, 6)  # of six, counted from 1
REACH = 160  # characters on each side of the answer
FITTED_ON = 600  # questions
BATCH_SIZE = 16


def _stretch(example: Example) -> tuple[int, int]:
    assert example.span
    context, (start, end) = example.context, example.span
    first = context.rfind(" ", 0, max(0, min(start - REACH, len(context) - 2 * REACH))) + 1
    return first, f"{context} ".find(" ", min(len(context), max(end + REACH, 2 * REACH)))


def _states(
    model: Any, examples: Sequence[Example]
) -> Iterator[tuple[int, list[int], torch.Tensor]]:
    """An example's index, where its context's pieces start, and all its pieces' states."""
    stretches = [_stretch(example) for example in examples]
    contexts = [e.context[first:last] for e, (first, last) in zip(examples, stretches, strict=True)]
    encoded: Any = AutoTokenizer.from_pretrained(MODEL)(
        [example.question for example in examples], contexts, truncation=True
    ).encodings
    order = np.argsort([len(encoding) for encoding in encoded], kind="stable")
    for first in tqdm(range(0, len(order), BATCH_SIZE), unit="batch"):
        rows = order[first : first + BATCH_SIZE]
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(encoded[i].ids) for i in rows], True)
        layers = model(ids, ids > 0, output_hidden_states=True).hidden_states[LAYERS]
        for index, states in zip(rows, sum(layers[1:], layers[0]), strict=True):
            texts, offsets = encoded[index].sequence_ids, encoded[index].offsets
            pieces = [piece for piece, text in enumerate(texts) if text is not None]
            starts = [stretches[index][0] + offsets[piece][0] for piece in pieces if texts[piece]]
            yield index, starts, states[pieces].float()


@torch.inference_mode()
def hints(examples: Sequence[Example]) -> dict[str, Any]:
    model = AutoModel.from_pretrained(MODEL, dtype=torch.bfloat16)
    del model.transformer.layer[LAYERS.stop - 1 :]
    sample = examples[:: max(1, len(examples) // FITTED_ON)]
    fitted = torch.cat([states for _, _, states in _states(model, sample)])
    centre, spread = fitted.mean(0), fitted.std(0)
    variances, components = torch.linalg.eigh(torch.corrcoef(fitted.T))
    variances, components = variances.flip(0)[:WIDTH], components.flip(1)[:, :WIDTH]
    # Halfway to whitened: the first few components would otherwise be all that counts.
    projection = components / spread[:, None] / (variances.sqrt() * variances.sqrt().mean()).sqrt()
    ids, starts, codes = [], [], []
    for index, its_starts, states in _states(model, examples):
        projected = (states[-len(its_starts) :] - centre) @ projection
        ids.append(examples[index].id)
        starts.append(np.array(its_starts, np.int32))
        codes.append((projected * UNIT).round().clamp(-127, 127).to(torch.int8).numpy())
    return {
        "ids": ids,
        "counts": list(map(len, starts)),
        "starts": np.concatenate(starts),
        "states": np.concatenate(codes),
    }


if __name__ == "__main__":
    labelled = [example for example in read_examples(Path(sys.argv[1])) if example.span]
    with Path(sys.argv[2]).open("wb") as file:
        np.savez(file, **hints(labelled))

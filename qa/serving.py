"""The client's side of an exported model: text to its inputs, and its outputs to answers."""

from pathlib import Path

import numpy as np

from qa.answering.answerer import Answer
from qa.answering.search import ReadPassage, best_spans
from qa.runs.folders import Run, run_path
from qa.text.batches import single_batch
from qa.text.tokens import token_offsets
from qa.vectors.stored import load_vectors


class Codec:
    """Uses the vectors and settings of the run that was exported. It loads no TensorFlow."""

    def __init__(self, run: str | Path | None = None) -> None:
        folder = Run(run_path(run))
        self._settings, self._vectors = folder.settings(), load_vectors(folder.vectors)

    def inputs(self, question: str, context: str) -> dict[str, np.ndarray]:
        """The signature's inputs by name, for one question and a context read in one piece."""
        return single_batch(question, context, self._vectors)._asdict()

    def answer(self, context: str, start_logits: np.ndarray, end_logits: np.ndarray) -> Answer:
        offsets = token_offsets(context)
        passage = ReadPassage(
            0, slice(0, len(offsets)), np.ravel(start_logits), np.ravel(end_logits)
        )
        span = next(best_spans([passage], self._settings))
        start, end = int(offsets[span.first, 0]), int(offsets[span.last, 1])
        return Answer(context[start:end], start, end, span.probability)

"""The client's side of an exported model: text to its inputs, and its outputs to answers."""

from pathlib import Path

import numpy as np

from qa.answering.search import Answer, ReadPassage, best_answers
from qa.errors import QAError
from qa.runs.folders import Run, run_path
from qa.text.batches import single_batch, uncut_offsets
from qa.text.units import units_of


class Codec:
    """Uses the vectors and settings of the run that was exported. It loads no TensorFlow."""

    def __init__(self, run: str | Path | None = None) -> None:
        folder = Run(run_path(run))
        self._settings, self._vectors = folder.settings(), folder.load_vectors()

    def inputs(self, question: str, context: str) -> dict[str, np.ndarray]:
        """The signature's inputs by name, for one question and a context read in one piece."""
        return single_batch(question, context, self._vectors, self._settings)._asdict()

    def answer(self, context: str, start_logits: np.ndarray, end_logits: np.ndarray) -> Answer:
        """The best answer, from the model's outputs for this context."""
        offsets = uncut_offsets(context)
        logits = (_checked(side, len(offsets)) for side in (start_logits, end_logits))
        units = units_of(context, offsets, self._settings.whole_units)
        passage = ReadPassage.of_tokens(0, units, slice(0, len(offsets)), *logits)
        return next(best_answers([context], [passage], self._settings))


def _checked(logits: np.ndarray, tokens: int) -> np.ndarray:
    try:
        row = np.asarray(logits, np.float32)
    except (TypeError, ValueError) as error:
        raise QAError(f"logits must be an array of numbers ({error})") from error
    if row.shape not in ((tokens,), (1, tokens)):
        raise QAError(f"logits of shape {row.shape} are not for this context of {tokens:,} tokens")
    if not np.isfinite(row).all():
        raise QAError("logits must be finite")
    return row.ravel()

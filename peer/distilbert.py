"""DistilBERT for SQuAD on onnxruntime, in batches sorted by length."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import platformdirs
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "distilbert/distilbert-base-cased-distilled-squad"
MAX_PIECES = 512
BATCH_SIZE = 8


class Logits(NamedTuple):
    """One question's scores for each word piece of its context."""

    offsets: np.ndarray  # [pieces, 2], in characters
    start: np.ndarray
    end: np.ndarray


def _export(path: Path) -> None:
    import torch
    from transformers import AutoModelForQuestionAnswering

    model = AutoModelForQuestionAnswering.from_pretrained(MODEL, attn_implementation="eager")
    ids = torch.ones((2, 16), dtype=torch.int64)
    inputs, outputs = ["input_ids", "attention_mask"], ["start", "end"]
    torch.onnx.export(
        model.eval(),
        (ids, torch.tril(ids, 8)),
        path,
        input_names=inputs,
        output_names=outputs,
        dynamic_axes={name: {0: "batch", 1: "pieces"} for name in inputs + outputs},
        dynamo=False,
    )


def _model_file() -> Path:
    path = platformdirs.user_cache_path("qa", ensure_exists=True) / "distilbert.onnx"
    if not path.exists():
        _export(path)
    return path


class DistilBert:
    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        self._session = onnxruntime.InferenceSession(_model_file(), options)
        # transformers needs tokenizers 0.x, whose interface is not the one that qa uses.
        load: Any = Tokenizer.from_file
        self._tokenizer = load(hf_hub_download(MODEL, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_PIECES, strategy="only_second")

    def _logits(self, pairs: Sequence[tuple[str, str]]) -> Iterator[tuple[int, Logits]]:
        """Yield the index and logits of each (question, context), shortest first."""
        encoded = self._tokenizer.encode_batch(pairs)
        order = np.argsort([len(encoding) for encoding in encoded], kind="stable")
        for first in range(0, len(order), BATCH_SIZE):
            rows = order[first : first + BATCH_SIZE]
            ids = np.zeros((len(rows), len(encoded[rows[-1]])), np.int64)
            for row, index in enumerate(rows):
                ids[row, : len(encoded[index])] = encoded[index].ids
            feeds = {"input_ids": ids, "attention_mask": (ids > 0).astype(np.int64)}
            for index, start, end in zip(rows, *self._session.run(None, feeds), strict=True):
                inside = np.flatnonzero([part == 1 for part in encoded[index].sequence_ids])
                offsets = np.array(encoded[index].offsets)[inside]
                yield index, Logits(offsets, start[inside], end[inside])

    def answers(self, pairs: Sequence[tuple[str, str]]) -> list[str]:
        """The best span of at most 30 pieces for each pair."""
        texts = [""] * len(pairs)
        for index, (offsets, start, end) in self._logits(pairs):
            allowed = np.tril(np.triu(np.ones((len(start), len(end)), bool)), 29)
            scores = np.where(allowed, start[:, None] + end, -np.inf)
            first, last = np.unravel_index(scores.argmax(), scores.shape)
            texts[index] = pairs[index][1][offsets[first, 0] : offsets[last, 1]]
        return texts

"""DistilBERT for SQuAD on onnxruntime, in batches sorted by length."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from qa.datasets.downloads import cache_folder

MODEL = "distilbert/distilbert-base-cased-distilled-squad"
MAX_PIECES = 512
BATCH_SIZE = 8


class Logits(NamedTuple):
    """One question's scores for each word piece of its context."""

    offsets: np.ndarray  # [pieces, 2], in characters
    start: np.ndarray
    end: np.ndarray


def _model_file() -> Path:
    path = cache_folder() / "distilbert.onnx"
    if not path.exists():
        from tools.transformer_onnx import export

        path.parent.mkdir(parents=True, exist_ok=True)
        export(MODEL, path)
    return path


def open_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    return onnxruntime.InferenceSession(path, options)


def feeds(encodings: Sequence[Any]) -> dict[str, np.ndarray]:
    ids = np.zeros((len(encodings), max(map(len, encodings))), np.int64)
    for row, encoding in enumerate(encodings):
        ids[row, : len(encoding)] = encoding.ids
    return {"input_ids": ids, "attention_mask": (ids > 0).astype(np.int64)}


class DistilBert:
    def __init__(self) -> None:
        self._session = open_session(_model_file())
        self._tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_PIECES, strategy="only_second")

    def _logits(self, pairs: Sequence[tuple[str, str]]) -> Iterator[tuple[int, Logits]]:
        """Yield the index and logits of each (question, context), shortest first."""
        encoded = self._tokenizer.encode_batch(pairs)
        order = np.argsort([len(encoding) for encoding in encoded], kind="stable")
        for first in range(0, len(order), BATCH_SIZE):
            rows = order[first : first + BATCH_SIZE]
            logits = self._session.run(None, feeds([encoded[index] for index in rows]))
            for index, start, end in zip(rows, *logits, strict=True):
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

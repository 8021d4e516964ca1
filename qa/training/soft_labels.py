"""A teacher's soft labels: its highest start and end logits for each question, by character."""

import json
from pathlib import Path

import numpy as np

from qa.config import TEMPERATURE
from qa.errors import QAError
from qa.text.decoding import read_text

KEPT = 12
# For each of start and end: token positions and their probabilities.
SOFT_LABEL = np.dtype([("tokens", "<i2", (2, KEPT)), ("shares", "<f2", (2, KEPT))])


def read_soft_labels(path: Path) -> dict[str, np.ndarray]:
    """By question id, [2, KEPT, 2] of character offset and logit, from JSON Lines such as

    {"id": "q1", "start": [[17, 8.5], [4, 1.0]], "end": [[21, 9.1], [30, -2.0]]}
    """
    labels = {}
    for number, line in enumerate(read_text(path).rstrip().split("\n"), 1):
        try:
            row = json.loads(line)
            label = np.full((2, KEPT, 2), [-1, -1e4], np.float32)
            for side, name in enumerate(("start", "end")):
                best = sorted(row[name], key=lambda pair: -pair[1])[:KEPT]
                label[side, : len(best)] = best
            labels[str(row["id"])] = label
        except (ValueError, LookupError, TypeError) as error:
            raise QAError(
                f'{path}, line {number}: expected "id", and "start" and "end" as lists of '
                f"[offset, logit] ({error})"
            ) from error
    return labels


def on_tokens(label: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A SOFT_LABEL for a window whose tokens have `offsets`. What lies outside it is dropped."""
    places, logits = label[..., 0], label[..., 1]
    inside = (places >= offsets[0, 0]) & (places < offsets[-1, 1])
    shares = np.exp((logits - logits.max(1, keepdims=True)) / TEMPERATURE) * inside
    tokens = np.where(inside, offsets[:, 1].searchsorted(places, side="right"), 0)
    return tokens, shares / np.maximum(shares.sum(1, keepdims=True), 1e-9)


def spread(labels: np.ndarray, seen: np.ndarray, width: int) -> np.ndarray:
    """[B] SOFT_LABELs as distributions [B, 2, width] over the ranges `seen` of their windows."""
    places = labels["tokens"] - seen[:, :1, None]
    inside = (places >= 0) & (places < seen[:, 1:, None])
    shares = np.zeros((len(labels), 2, width), np.float32)
    row, side, _ = np.nonzero(inside)
    np.add.at(shares, (row, side, places[inside]), labels["shares"][inside])
    return shares / np.maximum(shares.sum(-1, keepdims=True), 1e-9)

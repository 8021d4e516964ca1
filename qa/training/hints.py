"""Hints: a teacher's states at the tokens near each answer, which the reader learns to predict."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from qa.config import HINT_WIDTH
from qa.errors import QAError
from qa.files import open_archive


class PieceHints(NamedTuple):
    """One question's hints, for word pieces of its context that follow each other."""

    starts: np.ndarray  # [pieces], in characters
    states: np.ndarray  # [pieces, HINT_WIDTH]

    def on_tokens(self, offsets: np.ndarray) -> tuple[int, np.ndarray]:
        """The first token with a hint, and the hints from there: each token's first piece's."""
        first = int(offsets[:, 0].searchsorted(self.starts[0]))
        starts = offsets[first : offsets[:, 0].searchsorted(self.starts[-1], "right"), 0]
        return first, self.states[self.starts.searchsorted(starts, "right") - 1]


def read_hints(path: Path) -> dict[str, PieceHints]:
    """From an .npz of `ids` and `counts` by question, and `starts` and `states` by piece."""
    with open_archive(path) as file:
        ids, counts, starts, states = (file[n] for n in ("ids", "counts", "starts", "states"))
        ranges = zip(ids, counts.cumsum() - counts, counts.cumsum(), strict=True)
        hints = {str(key): PieceHints(starts[a:b], states[a:b]) for key, a, b in ranges if a < b}
        fits = starts.shape == (counts.sum(),) and states.shape == (len(starts), HINT_WIDTH)
    if not fits or states.dtype != np.int8:
        raise QAError(
            f"{path} must hold a start and {HINT_WIDTH} int8 values for each piece counted"
        )
    if any((np.diff(its.starts) < 0).any() for its in hints.values()):
        raise QAError(f"{path} must give each question's pieces in the order of the text")
    return hints


class Hints(NamedTuple):
    """The hints of prepared data."""

    ranges: np.ndarray  # [examples, 3]: first row of `states`, its token in the context, and rows
    states: np.ndarray  # [rows, HINT_WIDTH]

    def spread(self, examples: np.ndarray, seen: np.ndarray, width: int) -> np.ndarray:
        """[B, width, HINT_WIDTH] for the ranges `seen` of the contexts. Zeros are no hint."""
        row, token, count = self.ranges[examples].T[:, :, None]
        places = np.arange(width) + seen[:, :1] - token
        inside = (places >= 0) & (places < count) & (np.arange(width) < seen[:, 1:])
        hints = np.zeros((len(examples), width, HINT_WIDTH), np.int8)
        hints[inside] = self.states[(row + places)[inside]]
        return hints

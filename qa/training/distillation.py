"""What a teacher made of each question, moved from characters to the tokens of prepared data."""

import numpy as np

from qa.errors import QAError
from qa.training.hints import PieceHints
from qa.training.soft_labels import SOFT_LABEL, on_tokens


class TeacherTargets:
    """Takes soft labels and hints by question id, and gives them back by row of the examples."""

    def __init__(self, soft_labels: dict[str, np.ndarray], hints: dict[str, PieceHints]) -> None:
        self._soft_labels, self._hints = soft_labels, hints
        self._placed_labels: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._placed_hints: dict[int, tuple[int, np.ndarray]] = {}

    def place(self, key: str, row: int, offsets: np.ndarray) -> None:
        """Note that a question is this row, and that its context's tokens have `offsets`."""
        if key in self._soft_labels:
            self._placed_labels[row] = on_tokens(self._soft_labels[key], offsets)
        if key in self._hints:
            self._placed_hints[row] = self._hints[key].on_tokens(offsets)

    def arrays(self, rows: int) -> tuple[dict[str, np.ndarray], dict[str, int]]:
        """The arrays to store, and how many questions have soft labels and hints."""
        soft = np.zeros(rows if self._soft_labels else 0, SOFT_LABEL)
        for row, label in self._placed_labels.items():
            soft[row] = label
        arrays = {"soft_labels": soft}
        ranges = np.zeros((rows, 3), np.int64)
        for row, (token, states) in self._placed_hints.items():
            ranges[row, 1:] = token, len(states)
        ranges[:, 0] = ranges[:, 2].cumsum() - ranges[:, 2]
        counts = {
            "soft_labels": int(soft["shares"].any((1, 2)).sum()),
            "hints": int(np.count_nonzero(ranges[:, 2])),
        }
        for name, given in (("soft_labels", self._soft_labels), ("hints", self._hints)):
            if given and not counts[name]:
                kind = name.replace("_", " ")
                raise QAError(f"the {kind} have no id in common with the training questions")
        if self._hints:
            stacked = np.concatenate([states for _, states in self._placed_hints.values()])
            arrays |= {"hint_ranges": ranges, "hint_states": stacked}
        return arrays, counts

"""Ranges of a corpus as the padded arrays that the graph is fed.

Shape letters: B rows (a question with a context), N distinct contexts, C context tokens,
Q question tokens, W distinct words, E vector width.
"""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from qa.config import Settings
from qa.errors import QAError
from qa.text.as_read import with_mark
from qa.text.corpus import Corpus, CorpusBuilder
from qa.text.limits import MAX_UNCUT_TOKENS, check_request, is_blank
from qa.text.spelling import SPELLING_WIDTH, spellings
from qa.text.tokens import token_offsets, without_ligatures

# XLA compiles a program for each shape, so for it sizes round up to these, or to a power of 2.
FIXED_CONTEXT_WIDTHS = (112, 144, 192, 304)
FIXED_QUESTION_WIDTHS = (32,)


class Batch(NamedTuple):
    """Arrays, or the tensors that stand for them."""

    vectors: Any  # [W, E]
    spellings: Any  # [W, SPELLING_WIDTH]
    contexts: Any  # [N, C], indices into W
    context_lengths: Any  # [N]
    context_rows: Any  # [B], indices into N
    questions: Any  # [B, Q], indices into W
    question_lengths: Any  # [B]


class Labels(NamedTuple):
    answers: Any  # [B, 2]: first and last token, or -1 in a row that holds no answer
    groups: Any  # [B]: rows of one group ask the same question and share a softmax
    teacher: Any  # [B, 2, C]: soft labels for start and end, or zeros
    hints: Any  # [B, C, HINT_WIDTH], in int8: a teacher's states, or zeros


def _round_up(size: int, choices: Sequence[int] = ()) -> int:
    return next((choice for choice in choices if choice >= size), 1 << (size - 1).bit_length())


def pad_rows(array: np.ndarray, rows: int, fill: int = 0) -> np.ndarray:
    if len(array) == rows:
        return array
    return np.concatenate(
        [array, np.full((rows - len(array), *array.shape[1:]), fill, array.dtype)]
    )


class Batcher:
    """Makes batches from a corpus. Spellings cost time, so they are zeros unless `spelled`."""

    def __init__(
        self, corpus: Corpus, vectors: Callable[[Sequence[str]], np.ndarray], spelled: bool
    ) -> None:
        self._tokens = corpus.tokens
        words = list(map(without_ligatures, corpus.words))
        self._vectors = vectors(words)
        blank = np.broadcast_to(np.int32(0), (len(words), SPELLING_WIDTH))
        self._spellings = spellings(words) if spelled else blank

    def with_tokens(self, tokens: np.ndarray) -> "Batcher":
        """The same words, and these tokens after those of the corpus."""
        longer = copy(self)
        longer._tokens = np.concatenate([self._tokens, tokens])
        return longer

    def batch(self, contexts: np.ndarray, questions: np.ndarray, fixed_rows: int = 0) -> Batch:
        """Pair contexts with questions, each [B, 2] of first token and length.

        With `fixed_rows`, the batch has that many rows and one of a few shapes.
        """
        keys = contexts[:, 0].astype(np.int64) << 20 | contexts[:, 1]
        _, distinct, context_rows = np.unique(keys, return_index=True, return_inverse=True)
        contexts = contexts[distinct]
        widths = int(contexts[:, 1].max()), int(questions[:, 1].max())
        if fixed_rows:
            contexts, questions = pad_rows(contexts, fixed_rows), pad_rows(questions, fixed_rows)
            context_rows = pad_rows(context_rows, fixed_rows)
            widths = (
                _round_up(widths[0], FIXED_CONTEXT_WIDTHS),
                _round_up(widths[1], FIXED_QUESTION_WIDTHS),
            )
        tokens = [self._padded(contexts, widths[0]), self._padded(questions, widths[1])]
        words, indices = np.unique(np.concatenate(tokens, axis=None), return_inverse=True)
        if fixed_rows:  # Text repeats itself, so a third of the tokens is nearly always enough.
            words = pad_rows(words, _round_up(max(len(words), len(indices) // 3)))
        indices = indices.astype(np.int32)
        return Batch(
            vectors=self._vectors[words],
            spellings=self._spellings[words],
            contexts=indices[: tokens[0].size].reshape(tokens[0].shape),
            context_lengths=contexts[:, 1].astype(np.int32),
            context_rows=context_rows.astype(np.int32),
            questions=indices[tokens[0].size :].reshape(tokens[1].shape),
            question_lengths=questions[:, 1].astype(np.int32),
        )

    def _padded(self, ranges: np.ndarray, width: int) -> np.ndarray:
        steps = np.arange(width)
        return self._tokens[np.where(steps < ranges[:, 1:], ranges[:, :1] + steps, 0)]


def alike_in_length(
    context_lengths: np.ndarray, question_lengths: np.ndarray, size: int, regrouped: int
) -> list[np.ndarray]:
    """Split rows into batches that need little padding.

    Rows are sorted by context length; then each `regrouped` batches are sorted by question length.
    """
    order = np.argsort(context_lengths, kind="stable")
    for first in range(0, len(order), size * regrouped):
        group = order[first : first + size * regrouped]
        group[:] = group[np.argsort(question_lengths[group], kind="stable")]
    return [order[first : first + size] for first in range(0, len(order), size)]


def uncut_offsets(context: str) -> np.ndarray:
    """The offsets of the tokens of a context that is read in one piece."""
    if not isinstance(context, str) or is_blank(context):
        raise QAError("the context must be text (str), and not blank")
    if len(offsets := token_offsets(context, MAX_UNCUT_TOKENS + 1)) > MAX_UNCUT_TOKENS:
        raise QAError(
            f"the context is over the limit of {MAX_UNCUT_TOKENS:,} tokens for reading in one "
            "piece. `Reader.answer` reads text of any length."
        )
    return offsets


def single_batch(
    question: str, context: str, vectors: Callable[[Sequence[str]], np.ndarray], settings: Settings
) -> Batch:
    """A batch of one row, which reads the context whole."""
    check_request(question, [context])
    uncut_offsets(context)
    builder = CorpusBuilder(settings.lower_capitals)
    question = with_mark(question) if settings.supply_mark else question
    ranges = [(first, len(offsets)) for first, offsets in map(builder.add, (context, question))]
    batcher = Batcher(builder.build(), vectors, spelled=True)
    return batcher.batch(np.array(ranges[:1]), np.array(ranges[1:]))

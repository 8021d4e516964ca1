"""From questions and documents to answers. Validation, evaluation and the Reader all use this."""

import bisect
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Protocol

import numpy as np
from tqdm import tqdm

from qa.answering.search import Answer, ReadPassage, best_answers
from qa.config import Settings
from qa.datasets.example import Example
from qa.documents.passages import Passage, split_document
from qa.documents.retrieval import PassageIndex, word_terms
from qa.text.as_read import with_mark
from qa.text.batches import Batch, Batcher, alike_in_length
from qa.text.corpus import MAX_CONTEXT_TOKENS, MAX_QUESTION_TOKENS, Corpus, CorpusBuilder
from qa.text.limits import check_sizes
from qa.text.units import Units, units_of
from qa.vectors.stored import Vectors

logger = logging.getLogger(__name__)

# Rows are lighter where a context is encoded once for all its questions, so a batch takes more.
BATCH_ROWS = {"vectors": 64, "features": 48}
BATCH_TOKENS_PER_ROW = 208
# Questions are taken a chunk at a time, which bounds memory.
CHUNK_ROWS = 12_000
CHUNK_TOKENS = 1_000_000

Request = tuple[str, tuple[str, ...]]  # a question and its documents
_RowLogits = tuple[int, np.ndarray, np.ndarray]  # a row's number, and its start and end logits


class Backend(Protocol):
    """Whatever runs the model. `qa.backends` has them."""

    threads: int  # batches to keep in flight
    fixed_shapes: bool  # whether batches must come in a few shapes

    def logits(self, batch: Batch) -> Sequence[np.ndarray]:
        """The start and the end logits, each [B, C]."""


@dataclass
class _Library:
    """A request's documents, tokenized. Positions count from the start of the chunk's corpus."""

    texts: tuple[str, ...]
    whole_units: bool
    firsts: list[int] = field(default_factory=list)
    offsets: list[np.ndarray] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    _units: dict[int, Units] = field(default_factory=dict)  # of the passages that have been read

    def read(self, passage: Passage, start: np.ndarray, end: np.ndarray) -> ReadPassage:
        index = bisect.bisect_right(self.firsts, passage.first) - 1
        if passage.first not in self._units:
            offsets = self.offsets[index][passage.first - self.firsts[index] :][: passage.length]
            self._units[passage.first] = units_of(self.texts[index], offsets, self.whole_units)
        return ReadPassage.of_tokens(index, self._units[passage.first], passage.owned, start, end)


class _Chunk:
    """Some requests in one corpus. Each distinct set of documents is tokenized once."""

    def __init__(self, settings: Settings, truncate: bool) -> None:
        self._limit, self._truncate = settings.passages or math.inf, truncate
        self._settings, self._builder, self._rows = (
            settings,
            CorpusBuilder(settings.lower_capitals),
            0,
        )
        self._libraries: dict[tuple[str, ...], _Library] = {}
        self.requests: list[tuple[tuple[int, int], _Library]] = []

    def has_room_for(self, documents: tuple[str, ...]) -> bool:
        tokens_fit = len(self._builder) < CHUNK_TOKENS or documents in self._libraries
        return tokens_fit and self._rows < CHUNK_ROWS

    def add(self, question: str, documents: tuple[str, ...]) -> None:
        if documents not in self._libraries:
            self._libraries[documents] = self._tokenize(documents)
        question = with_mark(question) if self._settings.supply_mark else question
        first, offsets = self._builder.add(question)
        length = len(offsets[: MAX_QUESTION_TOKENS if self._truncate else None])
        self.requests.append(((first, length), self._libraries[documents]))
        self._rows += int(min(len(self._libraries[documents].passages), self._limit)) or 1

    def _tokenize(self, documents: tuple[str, ...]) -> _Library:
        """A passage that is a copy of an earlier one is left out."""
        library, seen = _Library(documents, self._settings.whole_units), set()
        for text in documents:
            first, offsets = self._builder.add(text)
            library.firsts.append(first)
            library.offsets.append(offsets)
            shown = offsets[: MAX_CONTEXT_TOKENS if self._truncate else None]
            for passage in split_document(text, shown):
                tokens = self._builder.fingerprint(first + passage.first, passage.length)
                if (key := (tokens, passage.owned.start, passage.owned.stop)) not in seen:
                    seen.add(key)
                    library.passages.append(passage._replace(first=first + passage.first))
        return library

    def finish(self) -> tuple[Corpus, list[list[Passage]]]:
        """The corpus, and the passages that each request reads: all, or the best by BM25."""
        corpus, terms, indexes = self._builder.build(), None, {}
        chosen = []
        for question, library in self.requests:
            passages = library.passages if question[1] else []
            if len(passages) > self._limit:
                terms = word_terms(corpus) if terms is None else terms
                if library.texts not in indexes:
                    ranges = np.array([passage[:2] for passage in passages])
                    indexes[library.texts] = PassageIndex(corpus.tokens, terms, ranges)
                best = indexes[library.texts].ranked(np.array(question))[: int(self._limit)]
                passages = [passages[index] for index in sorted(best)]
            chosen.append(passages)
        return corpus, chosen


@dataclass(frozen=True)
class Answerer:
    settings: Settings
    vectors: Vectors
    backend: Backend

    def answers(
        self, requests: Iterable[Request], k: int = 1, truncate: bool = False
    ) -> Iterator[list[Answer]]:
        """Up to k answers for each request, in order; none if its question or text is blank."""
        chunk = _Chunk(self.settings, truncate)
        for question, documents in requests:
            if not chunk.has_room_for(documents):
                yield from self._answer_chunk(chunk, k)
                chunk = _Chunk(self.settings, truncate)
            chunk.add(question, documents)
        yield from self._answer_chunk(chunk, k)

    def predict(self, examples: Sequence[Example], truncate: bool = False) -> dict[str, Answer]:
        """The best answer by id. A blank question or context gets an empty one."""
        for example in examples:
            check_sizes(example.question, [example.context], f"question {example.id!r}")
        found = self.answers(((e.question, (e.context,)) for e in examples), 1, truncate)
        progress = tqdm(found, "answering", len(examples), False, unit="question", disable=None)
        best = {
            example.id: answers[0] if answers else Answer("", 0, 0, 0.0)
            for answers, example in zip(progress, examples, strict=True)
        }
        if blank := sum(not answer.text for answer in best.values()):
            logger.warning("%d with a blank question or context got an empty prediction.", blank)
        return best

    def _answer_chunk(self, chunk: _Chunk, k: int) -> list[list[Answer]]:
        """A request is searched once its last passage is read, while other batches still run."""
        corpus, chosen = chunk.finish()
        owners = [(request, n) for request, its in enumerate(chosen) for n in range(len(its))]
        rows = np.array([(chosen[r][n][:2], chunk.requests[r][0]) for r, n in owners])
        read: defaultdict[int, dict[int, ReadPassage]] = defaultdict(dict)
        answers: list[list[Answer]] = [[] for _ in chosen]
        for row, start, end in self._logits(corpus, rows) if owners else ():
            request, n = owners[row]
            library, passages = chunk.requests[request][1], chosen[request]
            read[request][n] = library.read(passages[n], start, end)
            if len(read[request]) == len(passages):
                in_order = [passage for _, passage in sorted(read.pop(request).items())]
                found = best_answers(library.texts, in_order, self.settings)
                answers[request] = list(islice(found, k))
        return answers

    def _logits(self, corpus: Corpus, rows: np.ndarray) -> Iterator[_RowLogits]:
        """For each of [rows, 2, 2], a context's range and a question's, in any order."""
        batcher = Batcher(
            corpus.within(rows.reshape(-1, 2)), self.vectors, self.settings.reads_spelling
        )
        contexts, questions = rows[:, 0], rows[:, 1]
        most_rows = BATCH_ROWS[self.settings.inputs]
        most_tokens = most_rows * BATCH_TOKENS_PER_ROW

        def run(batch_rows: np.ndarray) -> list[_RowLogits]:
            fixed_rows = self.backend.fixed_shapes * (most_rows if len(rows) > 1 else 1)
            batch = batcher.batch(contexts[batch_rows], questions[batch_rows], fixed_rows)
            each = zip(batch_rows.tolist(), *self.backend.logits(batch), strict=False)
            return [(row, a[: contexts[row, 1]], b[: contexts[row, 1]]) for row, a, b in each]

        # Questions about one context share work, so they stay together, under their longest.
        _, context_of = np.unique(contexts[:, 0], return_inverse=True)
        longest = np.zeros(len(rows), int)
        np.maximum.at(longest, context_of, questions[:, 1])
        size = min(most_rows, math.ceil(len(rows) / self.backend.threads))
        batches = [
            part
            for batch in alike_in_length(contexts[:, 1], longest[context_of], size, regrouped=3)
            for part in np.array_split(batch, math.ceil(contexts[batch, 1].sum() / most_tokens))
        ]
        if len(batches) == 1:
            yield from run(batches[0])
            return
        with ThreadPoolExecutor(self.backend.threads) as pool:
            yield from chain.from_iterable(pool.map(run, reversed(batches)))

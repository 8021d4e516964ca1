"""The Python interface: load a trained reader and ask it questions."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from qa.answering.answerer import Answerer, Request
from qa.answering.search import Answer
from qa.config import ANSWERING_SETTINGS
from qa.datasets.example import Example
from qa.errors import QAError
from qa.runs.folders import TrainedRun
from qa.text.batches import single_batch
from qa.text.limits import check_request

Context = str | Sequence[str]


class _Calls:
    """The number of calls that are in flight."""

    def __init__(self) -> None:
        self.changed, self.count = threading.Condition(), 0


class Reader:
    """Answers questions with slices of your text. Safe to call from several threads.

    A context is a text of any length, or a list of them. All bad input raises `QAError`.
    """

    def __init__(self, trained: TrainedRun, **changes: Any) -> None:
        if not isinstance(trained, TrainedRun):
            raise QAError("use Reader.load to open a run")
        if unknown := sorted(set(changes) - set(ANSWERING_SETTINGS)):
            raise QAError(f"{unknown[0]} is not one of {', '.join(ANSWERING_SETTINGS)}")
        self.settings = replace(trained.settings, **changes)
        self._vectors = trained.run.load_vectors()
        from qa.backends.session import SessionBackend

        backend = SessionBackend(trained.weights, self.settings, self._vectors.width)
        self._backend: SessionBackend | None = backend
        self._calls: dict[int, _Calls] = {}  # by process, for forks

    @classmethod
    def load(cls, run: str | Path | None = None, **changes: Any) -> Self:
        """Open a run folder or a checkpoint; by default, the bundled reader.

        `changes` can set any of `config.ANSWERING_SETTINGS`, such as max_answer_tokens.
        """
        return cls(TrainedRun(run), **changes)

    def answer(self, question: str, context: Context) -> Answer:
        return self.top_answers(question, context, k=1)[0]

    def top_answers(self, question: str, context: Context, k: int = 5) -> list[Answer]:
        """Up to k answers that neither overlap nor repeat, best first."""
        if not isinstance(k, int | np.integer) or k < 1:
            raise QAError(f"k must be a whole number from 1, not {k!r}")
        with self._answerer() as answerer:
            return next(answerer.answers([_request(question, context)], k))

    def answer_all(self, pairs: Iterable[tuple[str, Context]]) -> list[Answer]:
        """The best answer for each (question, context), in the order given. It runs in batches."""
        if not isinstance(pairs, Iterable):
            raise QAError(f"pairs must be a list of (question, context), not {pairs!r}")
        requests = []
        for index, pair in enumerate(pairs):
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise QAError(f"item {index} is not a (question, context) pair")
            requests.append(_request(*pair, name=f"question {index}"))
        with self._answerer() as answerer:
            return [answers[0] for answers in answerer.answers(requests)]

    def predict(self, examples: Sequence[Example], truncate: bool = False) -> dict[str, str]:
        """Answer texts by id, as the official scorer reads them. Blank input gets an empty one."""
        if not isinstance(examples, Sequence) or not all(isinstance(e, Example) for e in examples):
            raise QAError("examples must be a list of Example")
        with self._answerer() as answerer:
            return {
                key: answer.text for key, answer in answerer.predict(examples, truncate).items()
            }

    def logits(self, question: str, context: str) -> tuple[np.ndarray, np.ndarray]:
        """The start and the end logit of each token of a context, read in one piece."""
        with self._answerer() as answerer:
            start, end = answerer.backend.logits(
                single_batch(question, context, self._vectors, self.settings)
            )
        return start[0], end[0]

    @contextmanager
    def _answerer(self) -> Iterator[Answerer]:
        calls = self._calls.setdefault(os.getpid(), _Calls())
        with calls.changed:
            if self._backend is None:
                raise QAError("this Reader is closed")
            answerer = Answerer(self.settings, self._vectors, self._backend)
            calls.count += 1
        try:
            yield answerer
        finally:
            with calls.changed:
                calls.count -= 1
                calls.changed.notify_all()

    def close(self) -> None:
        """Wait for the calls in flight, then free the session. Closing twice does no harm."""
        calls = self._calls.setdefault(os.getpid(), _Calls())
        with calls.changed:
            backend, self._backend = self._backend, None
            calls.changed.wait_for(lambda: not calls.count)
        if backend:
            backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _request(question: str, context: Context, name: str = "the question") -> Request:
    documents = tuple(context) if isinstance(context, tuple | list) else (context,)
    texts: Any = documents
    check_request(question, texts, name)
    return question, texts

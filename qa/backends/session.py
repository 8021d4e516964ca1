"""The graph for answering, with its weights as constants, and a session that runs it."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cache
from typing import Any

import numpy as np

from qa.backends.graphs import (
    ON_CALLING_THREAD,
    building,
    feeds,
    open_session,
    session_config,
    visible_gpus,
)
from qa.backends.process import usable_cores
from qa.backends.startup import tf
from qa.config import Settings
from qa.errors import QAError
from qa.graph.loops import compiled
from qa.graph.mode import Mode
from qa.graph.model import batch_placeholders, read
from qa.runs.checkpoints import Arrays
from qa.text.batches import Batch


def answering_graph(
    weights: Mapping[str, Any],
    settings: Settings,
    vector_width: int,
    portable: bool,
    xla: bool = False,
) -> tuple[Batch, Sequence[tf.Tensor]]:
    """In the current graph: placeholders, and the start logits, end logits and attention."""

    @cache
    def constant(name: str, shape: tuple[int, ...]) -> tf.Tensor:
        if name not in weights or weights[name].shape != shape:
            raise QAError(f"the checkpoint is not this run's: it has no {name} of shape {shape}")
        return tf.convert_to_tensor(weights[name])

    def outputs(batch: Batch) -> Sequence[tf.Tensor]:
        reading = read(constant, batch, settings, Mode.answering(settings, portable))
        return reading.start, reading.end, reading.attention

    batch = batch_placeholders(vector_width)
    return batch, compiled(outputs, xla)(batch)


class SessionBackend:
    """Safe to call from several threads."""

    def __init__(self, weights: Arrays, settings: Settings, vector_width: int) -> None:
        xla = bool(visible_gpus())
        with building(portable=xla) as graph:
            self._weights = {name: tf.constant(weight) for name, weight in weights.items()}
            self._batch, self._outputs = answering_graph(
                self._weights, settings, vector_width, portable=xla, xla=xla
            )
        self._session = open_session(graph, session_config(ops_at_once=2, threads_per_op=1))
        self._other_weights: dict[tf.Tensor, np.ndarray] = {}
        self.threads, self.fixed_shapes = 2 if xla else usable_cores(), xla

    def with_weights(self, weights: Arrays) -> "SessionBackend":
        """The same session with other weights, which is far quicker than a new graph."""
        other = copy(self)
        other._other_weights = {self._weights[name]: weight for name, weight in weights.items()}
        return other

    def logits(self, batch: Batch) -> Sequence[np.ndarray]:
        return self._session.run(
            self._outputs[:2], feeds(self._batch, batch) | self._other_weights, ON_CALLING_THREAD
        )

    def attention(self, batch: Batch) -> np.ndarray:
        return self._session.run(self._outputs[2], feeds(self._batch, batch) | self._other_weights)

    def close(self) -> None:
        self._session.close()

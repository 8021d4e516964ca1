"""Building a graph, and opening a session on it that suits the machine."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from qa.backends.process import environment
from qa.backends.startup import tf
from qa.graph.loops import SETTINGS_LOCK, loop_kind

# With this, a run stays on the thread that called it, so several can be in flight, one a core.
ON_CALLING_THREAD = tf.RunOptions(inter_op_thread_pool=-1)


def visible_gpus() -> list[Any]:
    """Each will take memory as it needs it, unless TensorFlow has been set up before.

    The first v2 loop starts TensorFlow's eager context, and a GPU keeps that context's options.
    """
    gpus = list(tf.config.get_visible_devices("GPU"))
    for gpu in gpus:
        with suppress(RuntimeError, ValueError):
            tf.config.experimental.set_memory_growth(gpu, True)
    return gpus


@contextmanager
def building(portable: bool) -> Iterator[tf.Graph]:
    """A new graph to build in, without deprecation notices. It is finalized on leaving."""
    visible_gpus()
    log = logging.getLogger("tensorflow")
    with loop_kind(portable), tf.Graph().as_default() as graph:
        log.addFilter(_is_error)
        try:
            yield graph
        finally:
            log.removeFilter(_is_error)
    graph.finalize()


def _is_error(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR


def session_config(ops_at_once: int, threads_per_op: int) -> tf.ConfigProto:
    config = tf.ConfigProto(
        inter_op_parallelism_threads=ops_at_once,
        intra_op_parallelism_threads=threads_per_op,
        use_per_session_threads=True,
        allow_soft_placement=True,
    )
    config.gpu_options.allow_growth = True
    return config


class _Session(tf.Session):
    """A forked child can run it, but must not free it: that waits for the parent's threads."""

    _pid = staticmethod(os.getpid)  # At exit, the module's names may go before a session does.

    def __init__(self, *arguments: Any) -> None:
        self._owner = self._pid()
        super().__init__(*arguments)

    def close(self) -> None:
        if self._pid() == self._owner:
            super().close()

    def __del__(self) -> None:
        if self._pid() == self._owner:
            super().__del__()


def open_session(graph: tf.Graph, config: tf.ConfigProto, target: str = "") -> tf.Session:
    # Otherwise the first session's thread count would bind all TensorFlow code in the process.
    with SETTINGS_LOCK, environment(TF_OVERRIDE_GLOBAL_THREADPOOL="1"):
        return _Session(target, graph, config)


def feeds(placeholders: Sequence[tf.Tensor], values: Sequence[Any]) -> dict[tf.Tensor, Any]:
    return dict(zip(placeholders, values, strict=True))

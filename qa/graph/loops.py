"""The loop over time that every LSTM runs in, forwards and then backwards for its gradient.

A step's `signal` is all that is linear in its input and the last hidden state:
signals[t] + h_{t-1} recurrent. The inputs' share is one large product, made before the loop, and
so is the gradient of `recurrent`, after it. Steps treat all leading axes as batch axes.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any, NamedTuple

import tensorflow.compat.v1 as tf

from qa.graph.layers import sizes

# Held by whoever changes a process-wide setting of TensorFlow.
SETTINGS_LOCK = threading.RLock()


class Directions(Enum):
    """How the two directions of a bidirectional layer share loops."""

    APART = auto()  # a loop each, and so a core each on one CPU
    TOGETHER = auto()  # one loop, which suits an accelerator
    # A lone row's time goes on starting ops rather than on arithmetic. This has no gradient.
    TOGETHER_IF_LONE = auto()


@contextmanager
def loop_kind(portable: bool) -> Iterator[None]:
    """Build v1 loops, the fastest on one CPU, or the v2 loops that XLA and tf.distribute need.

    TensorFlow's switch is process-wide, so it is set under a lock and put back.
    """
    switch = {True: tf.enable_control_flow_v2, False: tf.disable_control_flow_v2}
    with SETTINGS_LOCK:
        before = tf.control_flow_v2_enabled()
        switch[portable]()
        try:
            yield
        finally:
            switch[before]()


def compiled(function: Callable[..., Any], xla: bool) -> Callable[..., Any]:
    """With `xla`, the function is one op of the graph, which XLA compiles for each input shape."""
    return tf.function(function, jit_compile=True, autograph=False) if xla else function


class Unrolled(NamedTuple):
    states: tf.Tensor  # [T, ..., l]
    recurrent: tf.Tensor  # [..., l, k]
    tape: list[tf.TensorArray]  # what each step kept for its gradient


def _repeat(body: Callable[..., Any], steps: tf.Tensor, *state: Any) -> list[Any]:
    """state = body(t, *state) for t from 0, out of sight of TensorFlow's own gradients."""
    return tf.while_loop(
        lambda t, *_: t < steps,
        lambda t, *state: (t + 1, *body(t, *state)),
        (0, *state),
        parallel_iterations=1,
        back_prop=False,
    )[1:]


def _recording(like: tf.Tensor) -> tf.TensorArray:
    return tf.TensorArray(like.dtype, tf.shape(like)[0], clear_after_read=False)


def unroll(
    step: Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor, Sequence[tf.Tensor]]],
    kept: int,
    signals: tf.Tensor,
    recurrent: tf.Tensor,
    rows: tf.Tensor | None = None,
) -> Unrolled:
    """From a zero state, run `hidden, cell, tape = step(signal, cell)`; a tape has `kept` parts.

    With `rows`, which name each row's signals, there is no gradient.
    """

    def signal(t: tf.Tensor | int) -> tf.Tensor:
        now = tf.gather(signals, t)
        return now if rows is None else tf.gather(now, rows, axis=-2)

    def body(t: tf.Tensor, hidden: tf.Tensor, cell: tf.Tensor, arrays: list[Any]) -> Any:
        hidden, cell, tape = step(signal(t) + hidden @ recurrent, cell)
        return hidden, cell, [a.write(t, x) for a, x in zip(arrays, (hidden, *tape), strict=True)]

    steps = tf.shape(signals)[0]
    zero = tf.zeros([*sizes(signal(0))[:-1], recurrent.shape[-2]], signals.dtype)
    arrays = [_recording(signals) for _ in range(1 + kept)]
    _, _, (states, *tape) = _repeat(body, steps, zero, zero, arrays)
    return Unrolled(tf.ensure_shape(states.stack(), [None, *zero.shape]), recurrent, tape)


def roll_back(
    step: Callable[..., tuple[tf.Tensor, tf.Tensor, Sequence[tf.Tensor]]],
    unrolled: Unrolled,
    d_states: tf.Tensor,
    totals: Sequence[tf.Tensor] = (),
) -> tuple[tf.Tensor, tf.Tensor, list[tf.Tensor]]:
    """From the last step to the first: `d_signal, d_cell, terms = step(tape, d_hidden, d_cell)`.

    Returns the gradients of the signals and of `recurrent`, and `totals` plus all steps' terms.
    """
    states, recurrent, tape = unrolled
    transposed = tf.linalg.matrix_transpose(recurrent)
    steps = tf.shape(states)[0]

    def body(done: tf.Tensor, d_hidden: Any, d_cell: Any, d_signals: Any, totals: Any) -> Any:
        t = steps - 1 - done
        kept = [array.read(t) for array in tape]
        d_signal, d_cell, terms = step(kept, d_hidden + tf.gather(d_states, t), d_cell)
        totals = [total + term for total, term in zip(totals, terms, strict=True)]
        return d_signal @ transposed, d_cell, d_signals.write(t, d_signal), totals

    zero = tf.zeros_like(states[0])
    _, _, recorded, sums = _repeat(body, steps, zero, zero, _recording(states), list(totals))
    d_signals = tf.ensure_shape(recorded.stack(), [*states.shape[:-1], recurrent.shape[-1]])
    previous = tf.concat([zero[None], states[:-1]], 0)
    return d_signals, tf.einsum("t...bl,t...bk->...lk", previous, d_signals), sums


def time_major(sequences: tf.Tensor) -> tf.Tensor:
    """Swap [B, T, d] and [T, B, d]."""
    return tf.transpose(sequences, [1, 0, 2])


@tf.custom_gradient
def _flip(sequences: tf.Tensor, lengths: tf.Tensor) -> Any:
    """Reverse each of [T, B, d] within its length, so that padding stays last."""
    steps, rows, width = sizes(sequences)
    time = tf.range(steps)[:, None]
    order = tf.where_v2(time < lengths, lengths - 1 - time, time) * rows + tf.range(rows)

    def reorder(tensor: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.reshape(tensor, [steps * rows, width]), order)

    # A reversal is its own inverse, and so its own gradient.
    return reorder(sequences), lambda upstream: (reorder(upstream), None)


def both_ways(
    prepare: Callable[[tf.Tensor], Sequence[tf.Tensor]],
    run: Callable[..., Sequence[tf.Tensor]],
    inputs: tf.Tensor,
    lengths: tf.Tensor,
    layout: Directions,
    tied: bool = False,
    rows: tf.Tensor | None = None,
) -> list[tuple[tf.Tensor, tf.Tensor]]:
    """`run(*prepare(inputs))` in each direction: a (forward, backward) pair for each output.

    `prepare` makes one direction's variables, and returns its signals and then its matrices.
    Where `run` spreads its inputs over `rows`, so does this their lengths.
    """
    inputs = time_major(inputs)
    directions = []
    for name, sequence in (("forward", inputs), ("backward", _flip(inputs, lengths))):
        with tf.variable_scope("forward" if tied else name):
            directions.append(prepare(sequence))

    def together() -> list[Sequence[tf.Tensor]]:
        signals, *matrices = zip(*directions, strict=True)
        # Not tf.stack: Grappler rewrites that wrongly where tied directions stack one tensor.
        joined = [tf.concat([ahead[None], back[None]], 0) for ahead, back in matrices]
        stacked = run(tf.stack(signals, 1), *joined)
        return [tuple(tf.unstack(output, 2, axis=1)) for output in stacked]

    def apart() -> list[Sequence[tf.Tensor]]:
        return list(zip(*(run(*direction) for direction in directions), strict=True))

    if layout is Directions.TOGETHER:
        pairs = together()
    elif layout is Directions.APART or rows is not None:
        pairs = apart()
    else:
        pairs = tf.cond(tf.equal(tf.size(lengths), 1), together, apart, strict=True)
    lengths = lengths if rows is None else tf.gather(lengths, rows)
    return [(time_major(ahead), time_major(_flip(back, lengths))) for ahead, back in pairs]

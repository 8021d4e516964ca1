"""The LSTM: its cell, the cell's gradient, and a layer in one direction or both."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import tensorflow.compat.v1 as tf

from qa.graph.layers import times, weight
from qa.graph.loops import both_ways, roll_back, time_major, unroll
from qa.graph.mode import Mode


class LstmWeights(NamedTuple):
    """Columns are the input, forget and output gates, then the candidate."""

    inputs: tf.Tensor  # [d, 4l]
    recurrent: tf.Tensor  # [l, 4l]
    bias: tf.Tensor  # [4l]


def lstm_weights(width: int, size: int) -> LstmWeights:
    """Weights for inputs of `width`. The forget gate's bias starts at 1."""
    inputs, recurrent = tf.split(weight("lstm", width + size, 4 * size), [width, size])
    forget = [0.0] * size + [1.0] * size + [0.0] * (2 * size)
    return LstmWeights(inputs, recurrent, weight("lstm_bias", 4 * size) + forget)


class CellTape(NamedTuple):
    write: tf.Tensor
    keep: tf.Tensor
    show: tf.Tensor
    candidate: tf.Tensor
    last_cell: tf.Tensor
    squashed: tf.Tensor


def lstm_cell(gates: tf.Tensor, last_cell: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, CellTape]:
    """c_t = σ(f) c_{t-1} + σ(i) tanh(g) and h_t = σ(o) tanh(c_t), from gates [i, f, o, g]."""
    i, f, o, g = tf.split(gates, 4, axis=-1)
    write, keep, show, candidate = tf.sigmoid(i), tf.sigmoid(f), tf.sigmoid(o), tf.tanh(g)
    cell = keep * last_cell + write * candidate
    squashed = tf.tanh(cell)
    return show * squashed, cell, CellTape(write, keep, show, candidate, last_cell, squashed)


def lstm_cell_gradient(
    tape: Sequence[tf.Tensor], d_hidden: tf.Tensor, d_cell: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, Sequence[tf.Tensor]]:
    """The gradients of `lstm_cell`'s gates and last cell."""
    write, keep, show, candidate, last_cell, squashed = tape
    d_cell += tf.raw_ops.TanhGrad(y=squashed, dy=d_hidden * show)
    d_gates = [
        tf.raw_ops.SigmoidGrad(y=write, dy=d_cell * candidate),
        tf.raw_ops.SigmoidGrad(y=keep, dy=d_cell * last_cell),
        tf.raw_ops.SigmoidGrad(y=show, dy=d_hidden * squashed),
        tf.raw_ops.TanhGrad(y=candidate, dy=d_cell * write),
    ]
    return tf.concat(d_gates, -1), d_cell * keep, ()


def lstm_step(inputs: tf.Tensor, hidden: tf.Tensor, cell: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """One step outside any loop, for the decoders: [B, d] to the next hidden state and cell."""
    weights = lstm_weights(inputs.shape[-1], hidden.shape[-1])
    return lstm_cell(inputs @ weights.inputs + hidden @ weights.recurrent + weights.bias, cell)[:2]


@tf.custom_gradient
def _with_gradient(signals: tf.Tensor, recurrent: tf.Tensor) -> Any:
    unrolled = unroll(lstm_cell, len(CellTape._fields), signals, recurrent)
    return [unrolled.states], lambda d_states: roll_back(lstm_cell_gradient, unrolled, d_states)[:2]


def _run(mode: Mode, signals: tf.Tensor, recurrent: tf.Tensor) -> Sequence[tf.Tensor]:
    if mode.differentiable:
        return _with_gradient(signals, recurrent)
    return [unroll(lambda *state: (*lstm_cell(*state)[:2], ()), 0, signals, recurrent).states]


def _prepare(inputs: tf.Tensor, size: int) -> tuple[tf.Tensor, tf.Tensor]:
    weights = lstm_weights(inputs.shape[-1], size)
    return times(inputs, weights.inputs, weights.bias), weights.recurrent


def lstm(inputs: tf.Tensor, lengths: tf.Tensor, size: int, mode: Mode) -> tf.Tensor:
    """A forward LSTM: [B, T, d] to [B, T, l]. Padding comes last, so it needs no lengths."""
    return time_major(_run(mode, *_prepare(time_major(inputs), size))[0])


def bilstm(inputs: tf.Tensor, lengths: tf.Tensor, size: int, mode: Mode) -> tf.Tensor:
    """An LSTM in each direction: [B, T, d] to [B, T, 2l]."""
    prepare, run = partial(_prepare, size=size), partial(_run, mode)
    (states,) = both_ways(prepare, run, inputs, lengths, mode.directions)
    return tf.concat(states, -1)

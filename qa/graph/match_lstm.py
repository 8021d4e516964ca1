"""The match-LSTM: section 2.3 of Blaine & Sur."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import tensorflow.compat.v1 as tf

from qa.config import Settings
from qa.graph.layers import Text, linear, softmax, times, weight, weighted_sum
from qa.graph.loops import Unrolled, both_ways, roll_back, unroll
from qa.graph.lstm import CellTape, lstm_cell, lstm_cell_gradient, lstm_weights
from qa.graph.mode import Mode


def match_lstm(
    context: Text, question: Text, settings: Settings, mode: Mode
) -> tuple[tf.Tensor, tf.Tensor]:
    """H^r [B, C, 2l], and the attention over the question [B, C, Q]. In each direction:

        G_i = tanh(H^q W^q + (h^c_i W^c + h^r_{i-1} W^r + b^c))
        a_i = softmax(G_i w)
        z_i = [h^c_i, H^q^T a_i]
        h^r_i = LSTM(z_i, h^r_{i-1})

    The directions share the attention's weights. Each has its own LSTM unless they are tied.
    """
    size, width = settings.hidden_size, context.states.shape[-1]
    w_c, w_r, b_c = weight("W_c", width, size), weight("W_r", size, size), weight("b_c", size)
    question_keys = linear("W_q", question.states, size)  # H^q W^q: [B, Q, l]
    w, log_mask = weight("w", size, 1), question.log_mask()

    def prepare(context_states: tf.Tensor) -> list[tf.Tensor]:
        """Multiply out h^c_i for all i at once: l columns for G_i, then 4l for the gates."""
        lstm = lstm_weights(2 * width, size)
        for_context, for_attended = tf.split(lstm.inputs, 2)  # the two halves of z_i
        signals = times(
            context_states, tf.concat([w_c, for_context], 1), tf.concat([b_c, lstm.bias], 0)
        )
        recurrent = tf.concat([w_r, lstm.recurrent], 1)
        return [signals, recurrent, question_keys, question.states, for_attended]

    source, rows = context.distinct or (context, None)

    def run(*direction: tf.Tensor) -> Sequence[tf.Tensor]:
        return tf.custom_gradient(lambda *inputs: _run(rows, *inputs))(*direction, w, log_mask)

    layout, tied = mode.directions, settings.tie_directions
    states, attentions = both_ways(prepare, run, source.states, source.lengths, layout, tied, rows)
    return tf.concat(states, -1), tf.stop_gradient(attentions[0] + attentions[1]) / 2


class _Fixed(NamedTuple):
    """What every step reads."""

    question_keys: tf.Tensor  # H^q W^q: [B, Q, l]
    question_states: tf.Tensor  # H^q: [B, Q, d]
    for_attended: tf.Tensor  # the LSTM's weights for H^q^T a_i: [d, 4l]
    w: tf.Tensor  # [l, 1]
    log_mask: tf.Tensor  # [B, Q]


def _step(
    fixed: _Fixed, signal: tf.Tensor, cell: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, Sequence[tf.Tensor]]:
    """Position i. `signal` is h^c_i W^c + h^r_{i-1} W^r + b^c, then their share of the gates."""
    query, gates = tf.split(signal, [fixed.w.shape[0], fixed.for_attended.shape[-1]], axis=-1)
    g = _g(fixed.question_keys, query)  # G_i: [B, Q, l]
    scores = tf.reshape(tf.reshape(g, [-1, fixed.w.shape[0]]) @ fixed.w, tf.shape(g)[:-1])  # G_i w
    attention = softmax(scores + fixed.log_mask)  # a_i: [B, Q]
    attended = weighted_sum(attention, fixed.question_states)  # H^q^T a_i: [B, d]
    hidden, cell, tape = lstm_cell(gates + attended @ fixed.for_attended, cell)  # h^r_i: [B, l]
    return hidden, cell, (*tape, query, attention)


def _g(question_keys: tf.Tensor, query: tf.Tensor) -> tf.Tensor:
    return tf.tanh(question_keys + tf.expand_dims(query, -2))


def _run(
    rows: tf.Tensor | None, signals: tf.Tensor, recurrent: tf.Tensor, *constants: tf.Tensor
) -> Any:
    """All positions: the states [C, B, l] and attentions [C, B, Q], and their gradient function."""
    fixed = _Fixed(*constants)
    unrolled = unroll(partial(_step, fixed), len(CellTape._fields) + 2, signals, recurrent, rows)
    attentions = tf.ensure_shape(unrolled.tape[-1].stack(), [*unrolled.states.shape[:-1], None])
    return [unrolled.states, attentions], partial(_gradient, fixed, unrolled, attentions)


def _gradient(
    fixed: _Fixed, unrolled: Unrolled, attentions: tf.Tensor, d_states: tf.Tensor, _: tf.Tensor
) -> tuple[tf.Tensor | None, ...]:
    """`_step` backwards, line by line. Change the two together: a test checks that they agree."""
    size = fixed.w.shape[0]
    w_row = tf.reshape(fixed.w, [size])
    from_gates = tf.linalg.matrix_transpose(fixed.for_attended)
    from_attended = tf.linalg.matrix_transpose(fixed.question_states)

    def step(tape: Sequence[tf.Tensor], d_hidden: tf.Tensor, d_cell: tf.Tensor) -> Any:
        *cell_tape, query, attention = tape
        g = _g(fixed.question_keys, query)  # too large to keep for every step
        d_gates, d_cell, _ = lstm_cell_gradient(cell_tape, d_hidden, d_cell)
        d_attention = weighted_sum(d_gates @ from_gates, from_attended)
        d_scores = attention * (d_attention - tf.reduce_sum(attention * d_attention, -1, True))
        d_w = tf.reshape(d_scores, [1, -1]) @ tf.reshape(g, [-1, size])
        d_keys = tf.raw_ops.TanhGrad(y=g, dy=tf.expand_dims(d_scores, -1) * w_row)
        return tf.concat([tf.reduce_sum(d_keys, -2), d_gates], -1), d_cell, (d_keys, d_w)

    totals = tf.zeros_like(fixed.question_keys), tf.zeros_like(w_row[None])
    d_signals, d_recurrent, (d_keys, d_w) = roll_back(step, unrolled, d_states, totals)
    # Each question token's share of the gates' gradient, over all positions: [B, Q, 4l].
    by_token = tf.matmul(_by_row(attentions), _by_row(d_signals), transpose_a=True)[..., size:]
    d_question = tf.einsum("...bqk,...kd->...bqd", by_token, from_gates)
    d_for_attended = tf.einsum("...bqd,...bqk->...dk", fixed.question_states, by_token)
    return d_signals, d_recurrent, d_keys, d_question, d_for_attended, tf.transpose(d_w), None


def _by_row(steps: tf.Tensor) -> tf.Tensor:
    """[T, ..., d] to [..., T, d]"""
    last = steps.shape.rank - 1
    return tf.transpose(steps, [*range(1, last), 0, last])

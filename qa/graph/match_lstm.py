"""The match-LSTM: section 2.3 of Blaine & Sur."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import tensorflow.compat.v1 as tf

from qa.config import Settings
from qa.graph.layers import Dropout, Text, linear, softmax, times, weight, weighted_sum
from qa.graph.loops import Unrolled, both_ways, roll_back, unroll
from qa.graph.lstm import CellTape, lstm_cell, lstm_cell_gradient, lstm_weights


def match_lstm(
    context: Text, question: Text, settings: Settings, dropout: Dropout
) -> tuple[tf.Tensor, tf.Tensor]:
    """H^r [B, C, 2l], and the attention over the question [B, C, Q]. In each direction:

        G_i = tanh(H^q W^q + (h^c_i W^c + h^r_{i-1} W^r + b^c))
        a_i = softmax(G_i w)
        z_i = [h^c_i, H^q^T a_i]
        h^r_i = LSTM(z_i, h^r_{i-1})

    The directions share the attention's weights. Each has its own LSTM unless they are tied.
    """
    size, width = settings.hidden_size, context.states.shape[-1]
    question_keys = linear("W_q", question.states, size)  # H^q W^q: [B, Q, l]
    w_c, w_r, b_c = weight("W_c", width, size), weight("W_r", size, size), weight("b_c", size)
    w, log_mask = weight("w", size, 1), question.log_mask()

    def prepare(context_states: tf.Tensor) -> list[tf.Tensor]:
        """Multiply out all that no hidden state touches: l columns for G_i, then 4l of gates."""
        lstm = lstm_weights(2 * width, size)
        for_context, for_question = tf.split(lstm.inputs, 2)  # the two halves of z_i
        return [
            times(context_states, tf.concat([w_c, for_context], 1), tf.concat([b_c, lstm.bias], 0)),
            tf.concat([w_r, lstm.recurrent], 1),
            question_keys,
            times(question.states, for_question),  # [B, Q, 4l]
        ]

    @tf.custom_gradient
    def run(signals: tf.Tensor, recurrent: tf.Tensor, *question_side: tf.Tensor) -> Any:
        step = partial(_step, *question_side, log_mask)
        unrolled = unroll(step, len(CellTape._fields) + 2, signals, recurrent)
        attention = tf.ensure_shape(unrolled.tape[-1].stack(), [*signals.shape[:-1], None])
        return [unrolled.states, attention], partial(_gradient, *question_side, unrolled, attention)

    states, attention = both_ways(
        prepare,
        lambda *args: run(*args, w),
        context.states,
        context.lengths,
        settings.tie_directions,
    )
    return tf.concat(states, -1), tf.stop_gradient(attention[0] + attention[1]) / 2


def _step(
    question_keys: tf.Tensor,
    question_gates: tf.Tensor,
    w: tf.Tensor,
    log_mask: tf.Tensor,
    signal: tf.Tensor,
    cell: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor, Sequence[tf.Tensor]]:
    """Position i. `signal` holds h^c_i W^c + h^r_{i-1} W^r + b^c, and those two's share of the gates."""
    query, gates = tf.split(signal, [w.shape[0], question_gates.shape[-1]], axis=-1)
    g = tf.tanh(question_keys + tf.expand_dims(query, -2))  # G_i: [B, Q, l]
    attention = softmax(tf.squeeze(times(g, w), -1) + log_mask)  # a_i: [B, Q]
    gates += weighted_sum(attention, question_gates)  # the share of H^q^T a_i
    hidden, cell, tape = lstm_cell(gates, cell)  # h^r_i: [B, l]
    return hidden, cell, (*tape, g, attention)


def _gradient(
    question_keys: tf.Tensor,
    question_gates: tf.Tensor,
    w: tf.Tensor,
    unrolled: Unrolled,
    attentions: tf.Tensor,
    d_states: tf.Tensor,
    _: tf.Tensor,
) -> tuple[tf.Tensor, ...]:
    """`_step` backwards, line by line. Change the two together: a test checks that they agree."""
    size = w.shape[0]
    row, gates_by_token = tf.reshape(w, [size]), tf.linalg.matrix_transpose(question_gates)

    def step(tape: Sequence[tf.Tensor], d_hidden: tf.Tensor, d_cell: tf.Tensor) -> Any:
        *cell_tape, g, attention = tape
        d_gates, d_cell, _ = lstm_cell_gradient(cell_tape, d_hidden, d_cell)
        d_attention = weighted_sum(d_gates, gates_by_token)
        d_scores = attention * (d_attention - tf.reduce_sum(attention * d_attention, -1, True))
        d_scores = tf.expand_dims(d_scores, -1)  # [B, Q, 1]
        d_w = tf.matmul(tf.reshape(d_scores, [1, -1]), tf.reshape(g, [-1, size]))
        d_keys = tf.raw_ops.TanhGrad(y=g, dy=d_scores * row)
        return tf.concat([tf.reduce_sum(d_keys, -2), d_gates], -1), d_cell, (d_keys, d_w)

    totals = tf.zeros_like(question_keys), tf.zeros([1, size], w.dtype)
    d_signals, d_recurrent, (d_keys, d_w) = roll_back(step, unrolled, d_states, totals)
    d_question_gates = tf.einsum("t...q,t...k->...qk", attentions, d_signals)[..., size:]
    return d_signals, d_recurrent, d_keys, d_question_gates, tf.transpose(d_w)

"""Decoders that score each position with a small network: Dhar et al.'s, and Xiong et al.'s."""

from collections.abc import Callable
from functools import reduce

import tensorflow.compat.v1 as tf

from qa.config import Settings
from qa.graph.layers import Dropout, Text, dense, linear, score, weighted_sum
from qa.graph.lstm import lstm_step
from qa.graph.pointers import Pointers, span_pointers

HIGHWAY_ROUNDS = 4


def feed_forward(
    matched: Text, question: Text, settings: Settings, dropout: Dropout, tied: bool = False
) -> Pointers:
    """Section 3.1.2 of Dhar et al. Tied, the two networks share W, b and v.

    start = relu(H W + b) v
    end = relu(H W' + b' + (H^T β_start) U) v'
    """
    states, size, log_mask = matched.states, settings.hidden_size, matched.log_mask()
    hidden = dense("W", states, size)
    start = score("v", dropout.hidden("start", tf.nn.relu(hidden))) + log_mask
    if not tied:
        hidden = dense("W_end", states, size)
    hidden += linear("U", weighted_sum(tf.nn.softmax(start), states), size)[:, None]
    end = score("v" if tied else "v_end", dropout.hidden("end", tf.nn.relu(hidden))) + log_mask
    return span_pointers(start, end, settings)


def highway_maxout(matched: Text, question: Text, settings: Settings, dropout: Dropout) -> Pointers:
    """Xiong et al.'s dynamic decoder. Each round revises the guesses s and e; all add to the loss.

    h = LSTM([u_s; u_e], h)
    s = argmax_t HMN_start(u_t, h, u_s, u_e), then e likewise with the new s
    """
    u = matched.states
    networks = [_highway_network(name, matched, settings) for name in ("start", "end")]
    hidden = cell = tf.zeros([tf.shape(u)[0], settings.hidden_size], u.dtype)
    guesses, rounds = [u[:, 0], u[:, 0]], []
    for _ in range(HIGHWAY_ROUNDS):
        hidden, cell = lstm_step(tf.concat(guesses, -1), hidden, cell)
        logits = []
        for side, network in enumerate(networks):
            logits.append(network(tf.concat([hidden, *guesses], -1)))
            guesses[side] = tf.gather(
                u, tf.argmax(logits[side], 1, output_type=tf.int32), batch_dims=1
            )
        rounds.append(span_pointers(logits[0], logits[1], settings))
    return rounds[-1]._replace(loss=lambda labels: tf.add_n([r.loss(labels) for r in rounds]))


def _highway_network(name: str, u: Text, settings: Settings) -> Callable[[tf.Tensor], tf.Tensor]:
    """From the state [h; u_s; u_e] to logits [B, C]. The part of W1 that reads u_t runs once.

    r = tanh(W [h; u_s; u_e])       m1 = max(W1 [u_t; r] + b1)
    m2 = max(W2 m1 + b2)            score_t = max(W3 [m1; m2] + b3)
    """
    size, pools = settings.hidden_size, [f"{name}/{pool}" for pool in range(settings.maxout_pool)]
    from_tokens = [linear(f"{pool}/W1_u", u.states, size) for pool in pools]

    def network(state: tf.Tensor) -> tf.Tensor:
        r = tf.tanh(linear(f"{name}/W", state, size))
        from_r = [dense(f"{pool}/W1_r", r, size)[:, None] for pool in pools]
        m1 = _maxout([a + b for a, b in zip(from_tokens, from_r, strict=True)])
        m2 = _maxout([dense(f"{pool}/W2", m1, size) for pool in pools])
        scores = dense(f"{name}/W3", tf.concat([m1, m2], -1), len(pools))
        return tf.reduce_max(scores, -1) + u.log_mask()

    return network


def _maxout(pieces: list[tf.Tensor]) -> tf.Tensor:
    """max(a, b) = a + relu(b - a), whose gradient is far cheaper on a CPU than tf.maximum's."""
    return reduce(lambda a, b: a + tf.nn.relu(b - a), pieces)

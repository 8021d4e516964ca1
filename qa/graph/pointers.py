"""Decoders that attend to the context: the Answer Pointer's two models, and a bilinear one."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import tensorflow.compat.v1 as tf

from qa.config import Settings
from qa.graph.layers import Dropout, Text, dense, linear, score, weighted_sum
from qa.graph.losses import span_loss
from qa.graph.lstm import lstm_step
from qa.text.batches import Labels

SEQUENCE_STEPS = 16


class Pointers(NamedTuple):
    """What every decoder returns."""

    start: tf.Tensor  # logits: [B, C]
    end: tf.Tensor
    loss: Callable[[Labels], tf.Tensor]  # summed over the batch


def span_pointers(start: tf.Tensor, end: tf.Tensor, settings: Settings) -> Pointers:
    teaching = settings.teacher_weight, bool(settings.rehearsal)
    return Pointers(start, end, lambda y: span_loss(start, end, y, *teaching))


def answer_pointer(matched: tf.Tensor, log_mask: tf.Tensor, size: int) -> Iterator[tf.Tensor]:
    """The logits of β_1, β_2, ..., each [B, C]: section 2.4 of Blaine & Sur.

    F_k = tanh(H^r V + (h^a_{k-1} W^a + b^a))
    β_k = softmax(F_k v + log_mask)
    h^a_k = LSTM(H^r^T β_k, h^a_{k-1})
    """
    keys = linear("V", matched, size)  # H^r V: [B, C, l]
    hidden = cell = tf.zeros([tf.shape(matched)[0], size], matched.dtype)
    while True:
        f = tf.tanh(keys + dense("W_a", hidden, size)[:, None])  # F_k: [B, C, l]
        logits = score("v", f) + log_mask
        yield logits
        hidden, cell = lstm_step(weighted_sum(tf.nn.softmax(logits), matched), hidden, cell)


def boundary(matched: Text, question: Text, settings: Settings, dropout: Dropout) -> Pointers:
    """Two steps of the answer pointer: the start, then the end."""
    start, end = islice(answer_pointer(matched.states, matched.log_mask(), settings.hidden_size), 2)
    return span_pointers(start, end, settings)


def sequence(matched: Text, question: Text, settings: Settings, dropout: Dropout) -> Pointers:
    """Wang & Jiang's sequence model: point at token after token, then at a stop position.

    The tokens need not be neighbours, so the answer is the slice from the first to the last. The
    start logits are β_1's, and the end logit of token j is the log-probability that j comes last:

        log Σ_k β_k[j] β_{k+1}[stop] Π_{1<m<k} (1 - β_m[stop])
    """
    states = tf.pad(matched.states, [[0, 0], [0, 1], [0, 0]])  # the stop position is a zero row
    log_mask = tf.pad(matched.log_mask(), [[0, 0], [0, 1]])
    steps = islice(answer_pointer(states, log_mask, settings.hidden_size), SEQUENCE_STEPS)
    logits = tf.stack(list(steps), 1)  # [B, K, C + 1]
    log_beta = tf.nn.log_softmax(logits)

    def loss(labels: Labels) -> tf.Tensor:
        first, last, stop = labels.answers[:, :1], labels.answers[:, 1:], tf.shape(states)[1] - 1
        token = first + tf.range(SEQUENCE_STEPS)  # [B, K]
        target = tf.where_v2(token <= last, token, stop)
        target = tf.where_v2((first >= 0) & (token <= last + 1), target, -1)
        return -tf.reduce_sum(tf.one_hot(target, stop + 1, dtype=logits.dtype) * log_beta)

    tokens, stops = log_beta[:, :-1, :-1], log_beta[:, 1:, -1]
    goes_on = tf.reduce_logsumexp(tokens, -1)  # [B, K - 1]
    reached = tf.cumsum(tf.pad(goes_on[:, 1:], [[0, 0], [1, 0]]), 1, exclusive=True)
    end = tf.reduce_logsumexp(tokens + (reached + stops)[:, :, None], 1)
    return Pointers(logits[:, 0, :-1], end, loss)


def bilinear(matched: Text, question: Text, settings: Settings, dropout: Dropout) -> Pointers:
    """A pointer that starts from the question, pooled by attention into q.

    start = H (q W_s + b_s) / √d
    end = H (tanh([q; H^T β_start] W + b) W_e + b_e) / √d
    """
    states, width = matched.states, matched.states.shape[-1]

    def point(name: str, query: tf.Tensor) -> tf.Tensor:
        direction = dense(name, query, width)[:, :, None] * width**-0.5
        return tf.squeeze(states @ direction, -1) + matched.log_mask()

    pooling = tf.nn.softmax(score("pool", question.states) + question.log_mask())
    asked = weighted_sum(pooling, question.states)
    start = point("W_s", asked)
    found = tf.concat([asked, weighted_sum(tf.nn.softmax(start), states)], -1)
    end = point("W_e", tf.tanh(dense("W", found, settings.hidden_size)))
    return span_pointers(start, end, settings)

"""The losses: against the true span, and against a teacher's soft labels and hints."""

import tensorflow.compat.v1 as tf

from qa.config import HINT_UNIT, TEMPERATURE
from qa.graph.layers import LOG_ZERO
from qa.text.batches import Labels


def _cross_entropy(targets: tf.Tensor, logits: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    """-Σ targets log β, for [B, 2, C]. One softmax β covers all the rows of a group."""
    apart = tf.cast(tf.not_equal(groups[:, None], groups), logits.dtype)[:, :, None]  # [B, B, 1]
    normalisers = tf.reduce_logsumexp(tf.reduce_logsumexp(logits, -1) + apart * LOG_ZERO, 1)
    return tf.reduce_sum(targets * (normalisers[:, :, None] - logits))


def span_loss(
    start: tf.Tensor,
    end: tf.Tensor,
    labels: Labels,
    teacher_weight: float,
    rehearsing: bool = False,
) -> tf.Tensor:
    """-log β_start[first token] - log β_end[last token], summed over the batch.

    Where a row has soft labels, they take `teacher_weight` of its loss. A row that is rehearsed has
    nothing else, and its loss is its divergence from them.
    """
    logits = tf.stack([start, end], 1)
    truth = tf.one_hot(labels.answers, tf.shape(start)[1], dtype=logits.dtype)
    if not (teacher_weight or rehearsing):
        return _cross_entropy(truth, logits, labels.groups)
    labelled = tf.reduce_sum(truth, -1, keepdims=True)
    rehearsed = (1 - labelled) * labels.teacher
    teacher = teacher_weight * labelled * labels.teacher + rehearsed
    truth *= 1 - tf.reduce_sum(teacher, -1, keepdims=True)
    soft = _cross_entropy(teacher, logits / TEMPERATURE, labels.groups)
    soft += tf.reduce_sum(tf.math.xlogy(rehearsed, rehearsed))
    return _cross_entropy(truth, logits, labels.groups) + TEMPERATURE**2 * soft


def hint_loss(guesses: tf.Tensor, labels: Labels) -> tf.Tensor:
    """Each row's mean squared error at the tokens that have a hint, summed over the batch."""
    hints = tf.cast(labels.hints, guesses.dtype) / HINT_UNIT
    hinted = tf.sign(tf.reduce_max(tf.abs(hints), -1))  # [B, C]
    errors = tf.reduce_mean(tf.square(guesses - hints), -1) * hinted
    return tf.reduce_sum(errors / tf.maximum(tf.reduce_sum(hinted, 1, keepdims=True), 1))

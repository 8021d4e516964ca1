"""Small pieces that every part of the graph uses."""

import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

import tensorflow.compat.v1 as tf

from qa.config import Settings

# Stands for log 0. It is finite, so a row with nothing but padding gives no NaN.
LOG_ZERO = -1e9


class Text(NamedTuple):
    """A batch of questions or of contexts, at some depth of the graph."""

    states: tf.Tensor  # [B, T, d]
    lengths: tf.Tensor  # [B]
    words: tf.Tensor  # [B, T, d]: the tokens before any LSTM has read them
    # When answering, rows that hold one context can share work: the distinct texts, and each row's.
    distinct: "tuple[Text, tf.Tensor] | None" = None

    def mask(self) -> tf.Tensor:
        """[B, T]: one at tokens, zero at padding."""
        return tf.sequence_mask(self.lengths, tf.shape(self.states)[1], self.states.dtype)

    def log_mask(self) -> tf.Tensor:
        """[B, T]: added to logits, it leaves padding no probability."""
        return (1 - self.mask()) * LOG_ZERO


# From a weight's full name and shape to its tensor: a variable in training, else a constant.
WeightSource = Callable[[str, tuple[int, ...]], tf.Tensor]


def weights_from(source: WeightSource) -> AbstractContextManager[Any]:
    def getter(getter: Any, name: str, shape: tuple[int, ...], **_: Any) -> tf.Tensor:
        return tf.ensure_shape(source(name, shape), shape)

    root = tf.VariableScope(tf.AUTO_REUSE, custom_getter=getter)
    return tf.variable_scope(root, auxiliary_name_scope=False)


def weight(name: str, *shape: int) -> tf.Tensor:
    """The weight of this name in this variable scope. Asking twice shares it."""
    return tf.get_variable(name, shape)


def times(inputs: tf.Tensor, matrix: tf.Tensor, offset: tf.Tensor | None = None) -> tf.Tensor:
    """x W + b over the last axis, as one matrix product: [..., d] to [..., size]."""
    product = tf.reshape(inputs, [-1, matrix.shape[0]]) @ matrix
    if offset is not None:
        product = tf.nn.bias_add(product, offset)
    return tf.reshape(product, [*sizes(inputs)[:-1], matrix.shape[1]])


def sizes(tensor: tf.Tensor) -> list[int | tf.Tensor]:
    """A tensor's shape, as integers where they are known while building."""
    dynamic = tf.shape(tensor)
    return [size or dynamic[axis] for axis, size in enumerate(tensor.shape.as_list())]


def linear(name: str, inputs: tf.Tensor, size: int) -> tf.Tensor:
    """x W"""
    return times(inputs, weight(name, inputs.shape[-1], size))


def dense(name: str, inputs: tf.Tensor, size: int) -> tf.Tensor:
    """x W + b"""
    return times(inputs, weight(name, inputs.shape[-1], size), weight(f"{name}_bias", size))


def score(name: str, inputs: tf.Tensor) -> tf.Tensor:
    """x v: one number for each vector. A bias would cancel in the softmax."""
    return tf.squeeze(linear(name, inputs, 1), -1)


def weighted_sum(weights: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """[..., T] and [..., T, d] to [..., d]."""
    return tf.squeeze(tf.expand_dims(weights, -2) @ rows, -2)


def softmax(logits: tf.Tensor) -> tf.Tensor:
    """Inside a loop, where rows are few, this is much cheaper than oneDNN's own softmax."""
    return tf.exp(tf.nn.log_softmax(logits))


def attend(
    queries: tf.Tensor, keys: tf.Tensor, values: tf.Tensor, log_mask: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """A = softmax(queries keys^T + log_mask). Returns A values, and A."""
    affinity = tf.matmul(queries, keys, transpose_b=True)
    attention = tf.nn.softmax(affinity + log_mask)
    return attention @ values, attention


@dataclass(frozen=True)
class Dropout:
    """Dropout whose masks follow from `seed` and the place alone, so that a run resumes exactly.

    Without a seed, as when answering, it does nothing.
    """

    settings: Settings
    seed: tf.Tensor | None

    def vectors(self, name: str, inputs: tf.Tensor) -> tf.Tensor:
        return self._drop(name, inputs, self.settings.vector_keep_prob)

    def hidden(self, name: str, inputs: tf.Tensor) -> tf.Tensor:
        return self._drop(name, inputs, self.settings.hidden_keep_prob)

    def matched(self, name: str, inputs: tf.Tensor) -> tf.Tensor:
        return self._drop(name, inputs, self.settings.keep_prob)

    def _drop(self, name: str, inputs: tf.Tensor, keep_prob: float) -> tf.Tensor:
        if self.seed is None or keep_prob == 1:
            return inputs
        shape = sizes(inputs)  # [B, T, d]
        if self.settings.locked_dropout:
            shape[1] = 1
        place = zlib.crc32(f"{tf.get_variable_scope().name}/{name}".encode())
        seed = tf.stack([self.seed, tf.constant(place, tf.int64)])
        kept = tf.random.stateless_uniform(shape, seed) < keep_prob
        return inputs * (tf.cast(kept, inputs.dtype) * (1 / keep_prob))

"""The matcher of `plus`: a stack of attention and bi-LSTM layers, each adding to the context."""

import tensorflow.compat.v1 as tf

from qa.config import Settings
from qa.graph.layers import Dropout, Text, attend, dense, linear
from qa.graph.lstm import bilstm

# A token attends to itself only when it is alone. This is still far above padding's log-mask.
_LOG_SELF = -1e4


def fusion(
    context: Text, question: Text, settings: Settings, dropout: Dropout
) -> tuple[tf.Tensor, tf.Tensor]:
    """H [B, C, d], and the mean attention over the question [B, C, Q].

    For each of `fusion_layers`, H += layer(norm(H)). The question gets one more bi-LSTM first.
    """
    states = context.states
    with tf.variable_scope("question"):
        question_states = question.states + _reread(_input(question, dropout), states.shape[-1])
        question = _input(question._replace(states=question_states), dropout, "deeper")
    attentions = []
    for index, layer in enumerate(settings.fusion_layers.split(",")):
        with tf.variable_scope(f"{index}_{layer}"):
            text = _input(context._replace(states=states), dropout)
            if layer == "lstm":
                states += _reread(text, states.shape[-1])
            elif layer == "self":
                states += _fuse(text.states, _attend_to_self(text, settings.hidden_size))
            else:
                attended, attention = _attend_to_question(text, question, settings.hidden_size)
                states += _fuse(text.states, attended)
                attentions.append(attention)
    return _norm(states), tf.add_n(attentions) / len(attentions)


def _norm(states: tf.Tensor) -> tf.Tensor:
    """x / rms(x)"""
    return states * tf.rsqrt(tf.reduce_mean(tf.square(states), -1, keepdims=True) + 1e-4)


def _input(text: Text, dropout: Dropout, name: str = "input") -> Text:
    return text._replace(states=dropout.hidden(name, _norm(text.states)))


def _reread(text: Text, width: int) -> tf.Tensor:
    return bilstm(text.states, text.lengths, (width + 1) // 2)[..., :width]


def _attend_to_question(context: Text, question: Text, size: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Both sides are keyed by relu([word; state] W + b), so like words find each other."""
    queries, keys = (
        tf.nn.relu(dense("keys", tf.concat([text.words, text.states], -1), size))
        for text in (context, question)
    )
    return attend(queries, keys, question.states, question.log_mask()[:, None])


def _attend_to_self(context: Text, size: int) -> tf.Tensor:
    queries, keys = tf.split(linear("keys", context.states, 2 * size), 2, axis=-1)
    log_mask = context.log_mask()[:, None] + _LOG_SELF * tf.eye(tf.shape(keys)[1])
    return attend(queries, keys, context.states, log_mask)[0]


def _fuse(states: tf.Tensor, attended: tf.Tensor) -> tf.Tensor:
    """relu([h; a; h * a] W + b) W'"""
    joined = tf.concat([states, attended, states * attended], -1)
    return linear("out", tf.nn.relu(dense("fuse", joined, states.shape[-1])), states.shape[-1])

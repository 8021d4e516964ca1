"""The matcher of `plus`: layers that each attend, fuse what they found, and read it again."""

import tensorflow.compat.v1 as tf

from qa.config import Settings
from qa.graph.layers import Dropout, Text, attend, dense
from qa.graph.lstm import bilstm
from qa.graph.mode import Mode

# A token attends to itself only when it is alone. This is still far above padding's log-mask.
_LOG_SELF = -1e4


def fusion(
    context: Text, question: Text, settings: Settings, mode: Mode
) -> tuple[tf.Tensor, tf.Tensor]:
    """H [B, C, d], and the mean attention over the question [B, C, Q].

    The question gets one more bi-LSTM. Then each lstm of `fusion_layers`, with h = norm(H) and an
    attention-weighted sum a of each text named before it, does

        H += biLSTM(norm(relu([h; a; h * a] W + b)))

    Only LSTMs add to H. An unbounded term would soon drown their outputs, which lie within ±1.
    """
    states, size, dropout = context.states, settings.hidden_size, mode.dropout
    width = states.shape[-1]
    with tf.variable_scope("question"):
        question_states = question.states + _reread(_input(question, dropout), width, mode)
        question = _input(question._replace(states=question_states), dropout, "deeper")
    attentions = []
    for index, sources in enumerate(settings.fusion_layers.split("lstm")[:-1]):
        with tf.variable_scope(str(index)):
            text = _input(context._replace(states=states), dropout)
            found = []
            if "question" in sources:
                attended, attention = _attend_to_question(text, question, size)
                found.append(attended)
                attentions.append(attention)
            if "self" in sources:
                found.append(_attend_to_self(text, size))
            states += _reread(_input(_fuse(text, found), dropout, "fused"), width, mode)
    return _norm(states), tf.add_n(attentions) / len(attentions)


def _norm(states: tf.Tensor) -> tf.Tensor:
    """x / rms(x)"""
    return states * tf.rsqrt(tf.reduce_mean(tf.square(states), -1, keepdims=True) + 1e-4)


def _input(text: Text, dropout: Dropout, name: str = "input") -> Text:
    return text._replace(states=dropout.hidden(name, _norm(text.states)))


def _reread(text: Text, width: int, mode: Mode) -> tf.Tensor:
    states = bilstm(text.states, text.lengths, (width + 1) // 2, mode)
    return states[..., :width] if width % 2 else states


def _keys(name: str, text: Text, size: int) -> tf.Tensor:
    """relu([word; state] W + b) / l^(1/4). Both sides share W, so like words find each other."""
    return tf.nn.relu(dense(name, tf.concat([text.words, text.states], -1), size)) * size**-0.25


def _attend_to_question(context: Text, question: Text, size: int) -> tuple[tf.Tensor, tf.Tensor]:
    queries, keys = (_keys("question_keys", text, size) for text in (context, question))
    return attend(queries, keys, question.states, question.log_mask()[:, None])


def _attend_to_self(context: Text, size: int) -> tf.Tensor:
    keys = _keys("self_keys", context, size)
    log_mask = context.log_mask()[:, None] + _LOG_SELF * tf.eye(tf.shape(keys)[1])
    return attend(keys, keys, context.states, log_mask)[0]


def _fuse(text: Text, found: list[tf.Tensor]) -> Text:
    """relu([h; a; h * a] W + b), with every a that was found."""
    joined = tf.concat([text.states, *found, *(text.states * a for a in found)], -1)
    return text._replace(states=tf.nn.relu(dense("fuse", joined, text.states.shape[-1])))

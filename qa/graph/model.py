"""A reader is inputs x encoder x matcher x decoder. A new part is a function and a line here."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import tensorflow.compat.v1 as tf

from qa.config import HINT_WIDTH, Settings
from qa.graph import inputs, pointers, scorers
from qa.graph.coattention import coattention
from qa.graph.fusion import fusion
from qa.graph.layers import Dropout, Text, WeightSource, dense, weights_from
from qa.graph.loops import loop_kind
from qa.graph.losses import hint_loss
from qa.graph.lstm import bilstm, lstm
from qa.graph.match_lstm import match_lstm
from qa.graph.mode import Mode
from qa.text.batches import Batch, Labels
from qa.text.spelling import SPELLING_WIDTH

INPUTS: dict[str, Callable[[Batch, Dropout], tuple[Text, Text, tf.Tensor | None]]] = {
    "vectors": inputs.word_vectors,
    "features": inputs.word_features,
}
ENCODERS = {"lstm": lstm, "bilstm": bilstm}
MATCHERS = {"match-lstm": match_lstm, "coattention": coattention, "fusion": fusion}
DECODERS: dict[str, Callable[[Text, Text, Settings, Dropout], pointers.Pointers]] = {
    "boundary": pointers.boundary,
    "sequence": pointers.sequence,
    "bilinear": pointers.bilinear,
    "feed-forward": scorers.feed_forward,
    "tied-feed-forward": partial(scorers.feed_forward, tied=True),
    "highway-maxout": scorers.highway_maxout,
}


class Reading(NamedTuple):
    start: tf.Tensor  # logits: [B, C]
    end: tf.Tensor
    loss: Callable[[Labels], tf.Tensor]  # summed over the batch
    attention: tf.Tensor  # over the question: [B, C, Q]


def read(weights: WeightSource, batch: Batch, settings: Settings, mode: Mode) -> Reading:
    """The whole model."""
    with weights_from(weights):
        return _read(batch, settings, mode)


def _read(batch: Batch, settings: Settings, mode: Mode) -> Reading:
    dropout = mode.dropout
    with tf.variable_scope("inputs"):
        context, question, context_rows = INPUTS[settings.inputs](batch, dropout)
    with tf.variable_scope("encoder"):
        context = _preprocess("context", context, settings, mode)
        question = _preprocess("question", question, settings, mode)
        if context_rows is not None:
            states, lengths, words = (tf.gather(part, context_rows) for part in context[:3])
            distinct = None if mode.differentiable else (context, context_rows)
            context = Text(states, lengths, words, distinct)
    with tf.variable_scope("matcher"):
        matched, attention = MATCHERS[settings.matcher](context, question, settings, mode)
        context = context._replace(states=dropout.matched("H_r", matched))
    with tf.variable_scope("decoder"):
        start, end, loss = DECODERS[settings.decoder](context, question, settings, dropout)
    if not settings.hint_weight:
        return Reading(start, end, loss, attention)
    guesses, share = dense("hints", matched, HINT_WIDTH), settings.hint_weight
    return Reading(start, end, lambda y: loss(y) + share * hint_loss(guesses, y), attention)


def _preprocess(name: str, text: Text, settings: Settings, mode: Mode) -> Text:
    """H^c = LSTM(C) and H^q = LSTM(Q), with one LSTM for both: section 2.2 of Blaine & Sur."""
    states = ENCODERS[settings.encoder](text.states, text.lengths, settings.hidden_size, mode)
    return text._replace(states=mode.dropout.hidden(name, states))


def weight_shapes(settings: Settings, vector_width: int) -> dict[str, tuple[int, ...]]:
    """The weights that `read` asks for, found by building it in a graph of its own."""
    shapes = {}

    def note(name: str, shape: tuple[int, ...]) -> tf.Tensor:
        shapes[name] = shape
        return tf.placeholder(tf.float32, shape)

    with tf.Graph().as_default(), loop_kind(portable=False):
        mode = Mode.training(settings, tf.zeros([], tf.int64), portable=False)
        read(note, batch_placeholders(vector_width), settings, mode)
    return shapes


def batch_placeholders(vector_width: int) -> Batch:
    ranks = {"contexts": 2, "questions": 2}
    indices = (tf.placeholder(tf.int32, [None] * ranks.get(n, 1), n) for n in Batch._fields[2:])
    return Batch(
        tf.placeholder(tf.float32, [None, vector_width], "vectors"),
        tf.placeholder(tf.int32, [None, SPELLING_WIDTH], "spellings"),
        *indices,
    )


def label_placeholders() -> Labels:
    return Labels(
        tf.placeholder(tf.int32, [None, 2], "answers"),
        tf.placeholder(tf.int32, [None], "groups"),
        tf.placeholder(tf.float32, [None, 2, None], "teacher"),
        tf.placeholder(tf.int8, [None, None, HINT_WIDTH], "hints"),
    )

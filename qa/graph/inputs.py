"""What a token is before any LSTM reads it."""

import tensorflow.compat.v1 as tf

from qa.graph.layers import Dropout, Text, attend, dense, weight
from qa.text import spelling
from qa.text.batches import Batch

WORD_SIZE = 128
CHARACTER_SIZE = 16
FILTER_WIDTH = 4
FILTERS = 64


def word_vectors(batch: Batch, dropout: Dropout) -> tuple[Text, Text, tf.Tensor]:
    """The frozen vectors of the contexts and the questions, and each question's context row.

    A context does not depend on its question here, so it is encoded once for all that ask of it.
    """
    context = dropout.vectors("context", tf.gather(batch.vectors, batch.contexts))
    question = dropout.vectors("question", tf.gather(batch.vectors, batch.questions))
    return (
        Text(context, batch.context_lengths, context),
        Text(question, batch.question_lengths, question),
        batch.context_rows,
    )


def word_features(batch: Batch, dropout: Dropout) -> tuple[Text, Text, None]:
    """[word; the other text's words, weighted by attention; match, shape and frequency features].

    A word is its vector and a CNN over its characters, projected together.
    """
    characters = _character_cnn(batch.spellings[:, spelling.CHARACTERS])
    table = tf.concat([batch.vectors, characters], -1)  # [W, E + FILTERS]

    def embed(name: str, tokens: tf.Tensor, lengths: tf.Tensor) -> tuple[Text, tf.Tensor]:
        words = dense("word", dropout.vectors(name, tf.gather(table, tokens)), WORD_SIZE)
        keys = tf.nn.relu(dense("keys", words, WORD_SIZE))
        return Text(keys, lengths, words), tf.gather(batch.spellings, tokens)

    rows = batch.context_rows
    lengths = tf.gather(batch.context_lengths, rows)
    context, context_spellings = embed("context", tf.gather(batch.contexts, rows), lengths)
    question, question_spellings = embed("question", batch.questions, batch.question_lengths)

    def joined(name: str, text: Text, other: Text, features: tf.Tensor) -> Text:
        aligned, _ = attend(text.states, other.states, other.words, other.log_mask()[:, None])
        meaning = dropout.hidden(f"{name}_words", tf.concat([text.words, aligned], -1))
        return text._replace(states=tf.concat([meaning, features], -1))

    context_features = _features(context, context_spellings, question, question_spellings)
    question_features = _features(question, question_spellings, context, context_spellings)
    return (
        joined("context", context, question, context_features),
        joined("question", question, context, question_features),
        None,
    )


def _character_cnn(characters: tf.Tensor) -> tf.Tensor:
    """max over positions of relu(window W + b): [W, characters] to [W, FILTERS]."""
    places = range(spelling.CHARACTER_COUNT - FILTER_WIDTH + 1)
    embedded = tf.gather(weight("characters", spelling.ALPHABET_SIZE, CHARACTER_SIZE), characters)
    windows = tf.concat([embedded[:, i : i + len(places)] for i in range(FILTER_WIDTH)], -1)
    return tf.nn.relu(tf.reduce_max(dense("filters", windows, FILTERS), 1))


def _features(
    text: Text, spellings: tf.Tensor, other: Text, other_spellings: tf.Tensor
) -> tf.Tensor:
    """Whether each token occurs in the other text, its rarity in its own, and its shape."""
    forms, other_forms = (
        tf.unstack(rows[..., spelling.FORMS], axis=-1) for rows in (spellings, other_spellings)
    )
    matches = [
        tf.minimum(_occurrences(form, other_form, other), 1)
        for form, other_form in zip(forms, other_forms, strict=True)
    ]
    rarity = 1 / tf.maximum(_occurrences(forms[-1], forms[-1], text), 1)
    shape = tf.cast(spellings[..., spelling.SHAPE], rarity.dtype)
    return tf.concat([*matches, rarity, shape], -1)


def _occurrences(forms: tf.Tensor, among: tf.Tensor, text: Text) -> tf.Tensor:
    """How often each of [B, T] occurs among the tokens of `text`: [B, T, 1]."""
    equal = tf.equal(forms[:, :, None], tf.where_v2(text.mask() > 0, among, -1)[:, None])
    return tf.reduce_sum(tf.cast(equal, text.states.dtype), -1, keepdims=True)

"""python -m benchmarks.plain_baseline STEPS: print the examples per second of the graph as printed.

This is what a direct transcription of the paper costs: every batch padded to 300 x 30, every
product inside the loops, TensorFlow's own gradients and its default threads.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import tensorflow.compat.v1 as tf

BATCH, CONTEXT, QUESTION, WIDTH, SIZE, WORDS = 50, 300, 30, 300, 150, 105_100

State = tuple[tf.Tensor, tf.Tensor]


def linear(name: str, inputs: tf.Tensor, size: int) -> tf.Tensor:
    return tf.tensordot(inputs, tf.get_variable(name, [inputs.shape[-1], size]), 1)


def dense(name: str, inputs: tf.Tensor, size: int) -> tf.Tensor:
    return linear(name, inputs, size) + tf.get_variable(f"{name}_bias", [size])


def zero_state() -> State:
    return tf.zeros([BATCH, SIZE]), tf.zeros([BATCH, SIZE])


def lstm(name: str, inputs: tf.Tensor, state: State) -> State:
    write, candidate, keep, show = tf.split(
        dense(name, tf.concat([inputs, state[0]], 1), 4 * SIZE), 4, 1
    )
    cell = tf.sigmoid(keep) * state[1] + tf.sigmoid(write) * tf.tanh(candidate)
    return tf.sigmoid(show) * tf.tanh(cell), cell


def unroll(step: Callable[[State, tf.Tensor], State], inputs: tf.Tensor) -> tf.Tensor:
    hidden, _ = tf.scan(step, tf.transpose(inputs, [1, 0, 2]), zero_state())
    return tf.transpose(hidden, [1, 0, 2])


def attention_logits(name: str, rows: tf.Tensor, query: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    log_mask = (tf.sequence_mask(lengths, rows.shape[1], tf.float32) - 1) * 1e9
    hidden = tf.tanh(linear(f"{name}_keys", rows, SIZE) + query[:, None])
    return linear(f"{name}_score", hidden, 1)[:, :, 0] + log_mask


def attended(logits: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    return (tf.nn.softmax(logits)[:, None] @ rows)[:, 0]


def loss_of(batch: dict[str, tf.Tensor]) -> tf.Tensor:
    table = tf.Variable(tf.random_normal([WORDS, WIDTH], stddev=0.4), trainable=False)
    context = unroll(lambda s, x: lstm("context", x, s), tf.gather(table, batch["context"]))
    question = unroll(lambda s, x: lstm("question", x, s), tf.gather(table, batch["question"]))

    def match(name: str, inputs: tf.Tensor) -> tf.Tensor:
        def step(state: State, token: tf.Tensor) -> State:
            query = dense("W_c", token, SIZE) + linear("W_r", state[0], SIZE)
            logits = attention_logits("match", question, query, batch["question_lengths"])
            return lstm(name, tf.concat([token, attended(logits, question)], 1), state)

        return unroll(step, inputs)

    def flip(states: tf.Tensor) -> tf.Tensor:
        return tf.reverse_sequence(states, batch["context_lengths"], seq_axis=1)

    matched = tf.concat([match("forward", context), flip(match("backward", flip(context)))], 2)
    state, losses = zero_state(), []
    for target in tf.unstack(batch["span"], axis=1):
        query = dense("W_a", state[0], SIZE)
        logits = attention_logits("pointer", matched, query, batch["context_lengths"])
        losses.append(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=target, logits=logits))
        state = lstm("pointer", attended(logits, matched), state)
    return tf.reduce_mean(tf.add_n(losses))


def examples_per_second(steps: int) -> float:
    tf.disable_v2_behavior()
    draw = np.random.default_rng(0).integers
    values = {
        "context": draw(0, WORDS, (BATCH, CONTEXT)),
        "question": draw(0, WORDS, (BATCH, QUESTION)),
        "context_lengths": draw(60, 220, BATCH),
        "question_lengths": draw(5, 19, BATCH),
        "span": draw(0, 60, (BATCH, 2)),
    }
    batch = {name: tf.placeholder(tf.int32, value.shape) for name, value in values.items()}
    with tf.variable_scope("", reuse=tf.AUTO_REUSE):
        update = tf.train.AdamOptimizer(1e-3).minimize(loss_of(batch))
    feeds = {batch[name]: value for name, value in values.items()}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        session.run(update, feeds)
        began = time.perf_counter()
        for _ in range(steps):
            session.run(update, feeds)
        return steps * BATCH / (time.perf_counter() - began)


if __name__ == "__main__":
    print(examples_per_second(int(sys.argv[1])))

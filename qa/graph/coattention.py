"""Coattention: section 3.3 of Dhar, Sharma & Kanodia, after Xiong et al."""

import tensorflow.compat.v1 as tf

from qa.config import Settings
from qa.graph.layers import Text
from qa.graph.lstm import bilstm
from qa.graph.mode import Mode


def coattention(
    context: Text, question: Text, settings: Settings, mode: Mode
) -> tuple[tf.Tensor, tf.Tensor]:
    """U [B, C, 2l], and A^P as the attention over the question [B, C, Q].

        L = P^T Q
        A^Q = softmax of L over the context      C^Q = P A^Q
        A^P = softmax of L over the question     C^D = [Q; C^Q] A^P
        U = biLSTM([P; C^D])

    Xiong et al. first pass Q through tanh(W Q + b). A random W hides from L which words are alike,
    and training is slow to find that out again, so Q is used as Dhar et al. print it.
    """
    p, q = context.states, question.states
    affinity = tf.matmul(p, q, transpose_b=True)  # L: [B, C, Q]
    over_context = tf.nn.softmax(tf.transpose(affinity, [0, 2, 1]) + context.log_mask()[:, None])
    over_question = tf.nn.softmax(affinity + question.log_mask()[:, None])
    question_summaries = over_context @ p  # C^Q: [B, Q, l]
    context_summaries = over_question @ tf.concat([q, question_summaries], -1)  # C^D: [B, C, 2l]
    joined = mode.dropout.hidden("joined", tf.concat([p, context_summaries], -1))
    return bilstm(joined, context.lengths, settings.hidden_size, mode), over_question

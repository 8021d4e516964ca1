"""Losses, dropout and optimizers against their equations; and what the step's loops hold."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from tensorflow.python.framework import kernels

from qa.backends.graphs import building, open_session, session_config
from qa.config import PRESETS, Settings
from qa.graph import model
from qa.graph.layers import Dropout
from qa.graph.losses import span_loss
from qa.graph.mode import Mode
from qa.runs.checkpoints import AVERAGE, training_state
from qa.text.batches import Labels
from qa.training.optimizers import update
from tests.graph.reference import softmax
from tests.graph.test_equations import DISTINCT_PRESETS


def evaluate(build):
    with building(portable=False) as graph:
        fetches = build()
    with open_session(graph, session_config(1, 1)) as session:
        return [session.run(fetch) for fetch in fetches][-1]


def test_a_hard_negative_shares_its_questions_softmax_and_soft_labels_take_their_share():
    random = np.random.default_rng(0)
    logits, teacher = random.normal(size=(3, 2, 4)), np.zeros((3, 2, 4))
    teacher[0] = softmax(random.normal(size=(2, 4)))
    answers, groups = np.array([[1, 2], [0, 3], [-1, -1]]), np.array([0, 1, 0])
    expected = 0
    for side in (0, 1):
        contested = np.concatenate([logits[0, side], logits[2, side]])
        expected -= 0.7 * np.log(softmax(contested)[answers[0, side]])
        expected -= 0.3 * 4 * teacher[0, side] @ np.log(softmax(contested / 2)[:4])
        expected -= np.log(softmax(logits[1, side])[answers[1, side]])

    def build():
        labels = Labels(*map(tf.constant, (answers, groups, teacher)), hints=None)
        return [span_loss(*tf.unstack(logits, axis=1), labels, teacher_weight=0.3)]

    assert evaluate(build) == pytest.approx(expected)


def test_a_rehearsed_row_has_no_loss_until_it_leaves_its_soft_labels():
    old, new = np.random.default_rng(0).normal(size=(2, 1, 2, 4))
    teacher = softmax(old / 2)

    def build():
        labels = Labels(*map(tf.constant, ([[-1, -1]], [0], teacher)), hints=None)
        return [
            [span_loss(*tf.unstack(x, axis=1), labels, 0.0, rehearsing=True) for x in (old, new)]
        ]

    divergence = (teacher * np.log(teacher / softmax(new / 2))).sum()
    assert evaluate(build) == pytest.approx([0, 4 * divergence])


@pytest.mark.parametrize("locked", [False, True])
def test_dropout_keeps_its_share_and_follows_the_seed_and_the_place(locked):
    def build():
        ones, settings = tf.ones([40, 5, 200]), Settings(locked_dropout=locked)
        cases = [(1, "a"), (1, "a"), (2, "a"), (1, "b")]
        dropped = [Dropout(settings, tf.constant(s, tf.int64)).matched(n, ones) for s, n in cases]
        return [[*dropped, Dropout(settings, None).matched("a", ones)]]

    first, again, later, elsewhere, answering = evaluate(build)
    assert set(first.ravel()) == {0, 1.25} and first.mean() == pytest.approx(1, abs=0.02)
    assert (first == again).all() and (first != later).any() and (first != elsewhere).any()
    assert (first == first[:, :1]).all() == locked and (answering == 1).all()


def updated(weight, gradients, settings):
    """The training state after a step on each gradient, at a learning rate of 0.1."""

    def build():
        state = training_state({"w": weight}, settings)
        variables = {name: tf.Variable(value, dtype=tf.float32) for name, value in state.items()}
        steps = [
            update(variables, {"w": tf.constant(g, tf.float32)}, t, tf.constant(0.1), settings)
            for t, g in enumerate(gradients, 1)
        ]
        return [tf.global_variables_initializer(), *steps, variables]

    return evaluate(build)


@pytest.mark.parametrize("optimizer", ["adam", "adamax"])
def test_updates_follow_their_equations(optimizer):
    settings = Settings(optimizer=optimizer, weight_decay=0.5, average_decay=0.1, clip_norm=3.0)
    random = np.random.default_rng(0)
    weight, gradients = random.normal(size=(2, 3)), random.normal(size=(4, 2, 3))
    gradients[1] *= 100
    result, m, v, average = updated(weight, gradients, settings), 0, 0, weight
    for t, g in enumerate(gradients, 1):
        g = g * min(1, 3 / np.linalg.norm(g))
        m = 0.9 * m + 0.1 * g
        v = 0.999 * v + 0.001 * g**2 if optimizer == "adam" else np.maximum(0.999 * v, abs(g))
        size = np.sqrt(v / (1 - 0.999**t)) if optimizer == "adam" else v
        weight = (weight - 0.1 * m / (1 - 0.9**t) / size) * (1 - 0.1 * 0.5)
        average = average + max(0.9, 10 / (9 + t)) * (weight - average)
    np.testing.assert_allclose(result["w"], weight, atol=1e-4)
    np.testing.assert_allclose(result[AVERAGE + "w"], average, atol=1e-4)


@pytest.mark.parametrize("shape", [(3, 5), (5, 3)])
def test_muon_moves_the_singular_values_of_its_momentum_towards_one(shape):
    weight, *gradients = np.random.default_rng(0).normal(size=(4, *shape))
    result, m = updated(weight, gradients, Settings(optimizer="muon")), 0
    for g in gradients:
        m = 0.95 * m + g
        u, s, vt = np.linalg.svd(g + 0.95 * m, full_matrices=False)
        s /= np.linalg.norm(s)
        for _ in range(5):
            s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
        assert (abs(s - 1) < 0.35).all()
        weight = weight - 0.1 * 0.2 * np.sqrt(5) * (u * s) @ vt
    np.testing.assert_allclose(result["w"], weight, atol=1e-4)


@pytest.mark.parametrize("shape", [(4,), (4, 1)])
def test_muon_leaves_vectors_to_adam(shape):
    weight, *gradients = np.random.default_rng(0).normal(size=(3, *shape))
    muon, adam = (updated(weight, gradients, Settings(optimizer=o)) for o in ("muon", "adam"))
    assert (muon["w"] == adam["w"]).all()


@pytest.mark.parametrize("preset", DISTINCT_PRESETS)
def test_every_op_inside_a_loop_has_a_gpu_kernel(preset):
    registered = kernels.get_all_registered_kernels().kernel
    on_gpu = {kernel.op for kernel in registered if kernel.device_type in ("GPU", "DEFAULT")}
    if "MatMul" not in on_gpu:
        pytest.skip("this build of TensorFlow has no GPU kernels")
    with building(portable=True) as graph:
        weights = {}

        def weight(name, shape):
            return weights.setdefault(name, tf.placeholder(tf.float32, shape))

        settings = replace(PRESETS[preset], hidden_size=4)
        mode = Mode.training(settings, tf.zeros([], tf.int64), portable=True)
        reading = model.read(weight, model.batch_placeholders(3), settings, mode)
        tf.gradients(reading.loss(model.label_placeholders()), list(weights.values()))
    inside = {n.op for function in graph.as_graph_def().library.function for n in function.node_def}
    assert {"Sigmoid", "SigmoidGrad"} <= inside <= on_gpu

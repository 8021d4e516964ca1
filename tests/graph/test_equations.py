"""The graph against the NumPy transcription, on a ragged batch."""

from dataclasses import replace

import numpy as np
import pytest

from qa.backends.graphs import building, feeds, open_session, session_config
from qa.backends.session import answering_graph
from qa.config import HINT_WIDTH, PRESETS, Settings
from qa.graph import model
from qa.graph.loops import compiled
from qa.graph.mode import Mode
from qa.runs.checkpoints import initial_weights
from qa.text.batches import Batcher, Labels, pad_rows
from qa.text.corpus import CorpusBuilder
from qa.vectors.tables import hashed_vectors
from tests.graph import reference

import tensorflow.compat.v1 as tf  # isort: skip

WIDTH = 7
LONG = "The keeper kept 12 lamps, and Mira trimmed the lamp by the extraordinarily old door."
ROWS = [
    (LONG, "Who trims the Lamps?", (7, 7)),
    ("Rain", "What fell on the town at night?", (0, 0)),
    ("It rained in OSLO.", "Where", (2, 3)),
    (LONG, "How many lamps?", (1, 4)),
]


def ragged_batch(fixed_rows=0):
    builder = CorpusBuilder()
    ranges = {text: builder.add(text) for row in ROWS for text in row[:2]}
    rows = np.array([[(ranges[t][0], len(ranges[t][1])) for t in row[:2]] for row in ROWS])
    batcher = Batcher(builder.build(), lambda words: hashed_vectors(words, WIDTH, 1.0), True)
    batch = batcher.batch(rows[:, 0], rows[:, 1], fixed_rows)
    count = len(batch.questions)
    answers = pad_rows(np.array([row[2] for row in ROWS]), count, -1)
    width = batch.contexts.shape[1]
    states = np.zeros((count, width, HINT_WIDTH), np.int8)
    states[0, 5:9], states[2, :2] = np.split(np.arange(6 * HINT_WIDTH).reshape(6, -1) % 49, [4])
    return batch, Labels(answers, np.arange(count), np.zeros((count, 2, width)), states)


def random_weights(settings):
    random = np.random.default_rng(0)
    weights = initial_weights(model.weight_shapes(settings, WIDTH), seed=1)
    return {n: (w + random.normal(0, 0.1, w.shape)).astype(np.float32) for n, w in weights.items()}


def run_graph(weights, settings, portable=False, xla=False, fixed_rows=0):
    def outputs(tensors, batch, labels):
        """The logits of the graph that answers; the loss and gradients of the one that trains."""
        modes = Mode.answering(settings, portable), Mode.training(settings, None, portable)
        reading, training = (
            model.read(lambda name, _: tensors[name], batch, settings, mode) for mode in modes
        )
        loss = training.loss(labels)
        gradients = map(tf.convert_to_tensor, tf.gradients(loss, list(tensors.values())))
        return reading.start, reading.end, loss, dict(zip(tensors, gradients, strict=True))

    with building(portable) as graph:
        tensors = {name: tf.placeholder(tf.float32, w.shape) for name, w in weights.items()}
        inputs = model.batch_placeholders(WIDTH), model.label_placeholders()
        fetches = compiled(outputs, xla)(tensors, *inputs)
    batch, labels = ragged_batch(fixed_rows)
    values = feeds(
        [*tensors.values(), *inputs[0], *inputs[1]], [*weights.values(), *batch, *labels]
    )
    with open_session(graph, session_config(2, 1)) as session:
        return session.run(fetches, values)


def run_reference(weights, settings):
    (batch, labels), results = ragged_batch(), []
    for row, (_, _, answer) in enumerate(ROWS):
        place = batch.context_rows[row]
        context = batch.contexts[place, : batch.context_lengths[place]]
        question = batch.questions[row, : batch.question_lengths[row]]
        texts = [(batch.vectors[words], batch.spellings[words]) for words in (context, question)]
        results.append(reference.read(weights, settings, *texts, answer, labels.hints[row]))
    return results


def check(settings, **how):
    settings = replace(settings, hidden_size=5, maxout_pool=2, keep_prob=1.0)
    settings = replace(settings, vector_keep_prob=1.0, hidden_keep_prob=1.0)
    weights = random_weights(settings)
    starts, ends, loss, gradients = run_graph(weights, settings, **how)
    expected = run_reference(weights, settings)
    for row, (start, end, _) in enumerate(expected):
        np.testing.assert_allclose(starts[row, : len(start)], start, atol=1e-4)
        np.testing.assert_allclose(ends[row, : len(end)], end, atol=1e-4)
        assert (starts[row, len(start) :] < -1e8).all()
    assert loss == pytest.approx(sum(result[2] for result in expected), rel=1e-5)

    random = np.random.default_rng(1)
    for name, weight in weights.items():
        direction = random.normal(size=weight.shape) / np.sqrt(weight.size)
        moved = [weights | {name: weight + step * direction} for step in (1e-6, -1e-6)]
        up, down = (sum(r[2] for r in run_reference(m, settings)) for m in moved)
        slope = (gradients[name] * direction).sum()
        assert slope == pytest.approx((up - down) / 2e-6, rel=2e-3, abs=2e-4), name


def graph_of(settings):
    return settings.inputs, settings.matcher, settings.decoder, settings.tie_directions


DISTINCT_PRESETS = list({graph_of(s): name for name, s in PRESETS.items()}.values())


@pytest.mark.parametrize("preset", DISTINCT_PRESETS)
def test_logits_loss_and_gradients_match_the_equations(preset):
    check(PRESETS[preset])


@pytest.mark.parametrize("preset", DISTINCT_PRESETS)
def test_xla_compiles_each_preset_to_the_same_function(preset):
    check(PRESETS[preset], portable=True, xla=True, fixed_rows=6)


@pytest.mark.parametrize("preset", ["dropout-0.8", "untied", "plus"])
def test_portable_loops_compute_the_same_without_xla(preset):
    check(PRESETS[preset], portable=True)


@pytest.mark.parametrize(("inputs", "encoder"), [("vectors", "bilstm"), ("features", "lstm")])
@pytest.mark.parametrize("matcher", model.MATCHERS)
def test_inputs_and_encoders_combine_with_each_matcher(inputs, encoder, matcher):
    check(Settings(inputs=inputs, encoder=encoder, matcher=matcher))


@pytest.mark.parametrize("preset", ["coattention", "plus"])
def test_a_lone_row_is_answered_as_in_a_batch(preset):
    settings = replace(PRESETS[preset], hidden_size=5)
    with building(portable=False) as graph:
        inputs, outputs = answering_graph(random_weights(settings), settings, WIDTH, False)
    batch, _ = ragged_batch()
    per_row = "context_rows", "questions", "question_lengths"
    lone = batch._replace(**{name: getattr(batch, name)[2:3] for name in per_row})
    with open_session(graph, session_config(2, 1)) as session:
        together, alone = (session.run(outputs, feeds(inputs, rows)) for rows in (batch, lone))
    for expected, found in zip(together, alone, strict=True):
        np.testing.assert_allclose(found, expected[2:3], atol=1e-5)


def test_settings_offer_exactly_the_parts_that_exist():
    tables = {
        "inputs": model.INPUTS,
        "encoder": model.ENCODERS,
        "matcher": model.MATCHERS,
        "decoder": model.DECODERS,
    }
    for name, table in tables.items():
        assert set(Settings.__dataclass_fields__[name].metadata["choices"]) == set(table)

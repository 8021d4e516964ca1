import json
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.forgetting import measure
from qa.config import Settings
from qa.datasets.reading import read_examples
from qa.datasets.stored import write_examples
from qa.training.devices import Devices
from qa.training.epochs import TrainingBatches
from qa.training.prepared import PreparedData
from qa.training.rehearsal import ClozeQuestions
from qa.vectors.stored import load_vectors
from tests.helpers import assert_same_weights, train


def test_a_made_up_question_is_a_question_word_and_words_of_one_sentence(small_data):
    data = PreparedData(small_data)
    cloze, (first, length) = ClozeQuestions(data.corpus), data.examples["context"][0]
    context = " ".join(data.corpus.words[t] for t in data.corpus.tokens[first : first + length])
    made = [cloze.about((first, length), np.random.default_rng(seed)) for seed in range(100)]
    for opening, *words, mark in ([cloze.corpus.words[t] for t in tokens] for tokens in made):
        assert opening.startswith(("Wh", "How")) and mark == "?"
        rest = set(words) - {"is", "did", "many", "much"}
        assert any(rest <= set(sentence.split()) for sentence in context.split(" . "))
    assert len({tokens.tobytes() for tokens in made}) > 80


@pytest.mark.parametrize("fixed", [False, True])
def test_rehearsed_rows_have_only_the_first_weights_answers(small_data, fixed):
    def logits(batch):
        """Points at the last token."""
        last = batch.context_lengths[batch.context_rows, None] - 1
        return [99.0 * (np.arange(batch.contexts.shape[1]) == last)] * 2

    data, settings = PreparedData(small_data), Settings(batch_size=8, rehearsal=2)
    vectors = load_vectors(data.folder / "vectors")
    batches = TrainingBatches(data, vectors, settings, SimpleNamespace(logits=logits))
    batch, labels = batches.arrays(plan := batches.plan(1), fixed=fixed)
    own = len(plan.examples)
    rehearsed, lengths = slice(own, 3 * own), batch.context_lengths[batch.context_rows]
    assert (labels.answers[own:] == -1).all() and not labels.teacher[:own].any()
    assert (labels.teacher[rehearsed, 0].argmax(-1) == lengths[rehearsed] - 1).all()
    assert (batch.context_rows[rehearsed] == batch.context_rows[:own].repeat(2)).all()
    assert labels.groups[: 3 * own].tolist() == list(range(3 * own))


def test_it_resumes_exactly_and_is_the_same_on_two_devices(small_data, trained, tmp_path):
    def tuned(name, steps, **devices):
        flags = {"max_steps": steps, "keep_prob": 1.0, "devices": Devices(**devices)}
        return train(small_data, tmp_path / name, init_from=str(trained), **flags)

    whole = tuned("whole", 4)
    assert whole.settings().rehearsal == 2
    tuned("parts", 2)
    assert_same_weights(whole.folder, tuned("parts", 4).folder)
    assert_same_weights(whole.folder, tuned("two", 4, virtual_cpus=2).folder, 1e-4)


def test_a_run_from_before_rehearsal_goes_on_without_it(small_data, trained, tmp_path):
    run = train(small_data, tmp_path, init_from=str(trained), max_steps=1, rehearsal=0)
    manifest = run.manifest()
    del manifest["settings"]["rehearsal"]
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    train(small_data, tmp_path, init_from=str(trained), max_steps=2)
    assert (run.settings().rehearsal, run.history()[-1]["step"]) == (0, 2)


def test_it_needs_first_weights(small_data, tmp_path, refused):
    assert "--init_from" in refused(
        "train", "--data_dir", small_data, "--run_dir", tmp_path, "--rehearsal=1"
    )


@pytest.mark.stress
def test_the_bundled_reader_learns_a_narrow_set_and_keeps_squad(word_pieces, real_file, tmp_path):
    write_examples(tmp_path / "dev.jsonl", read_examples(real_file("squad/dev-v1.1.json"))[::5])
    f1 = measure(tmp_path / "dev.jsonl")
    assert f1["narrow"][1] >= 90 and f1["SQuAD"][1] >= f1["SQuAD"][0] - 3

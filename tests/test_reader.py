import gc
import shutil
import textwrap
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa import QAError, Reader
from qa.answering import answerer
from qa.datasets.example import Example
from qa.datasets.reading import read_examples
from qa.metrics import score
from qa.text import limits
from tests.helpers import HELDOUT, python

EXAMPLES = read_examples(HELDOUT)
PAIRS = [(e.question, e.context) for e in EXAMPLES]
FILLER = "Moss grows slowly over damp stones, while ferns unroll beneath tall quiet trees. " * 5


def assert_same(answers, others):
    assert [(a.start, a.end) for a in answers] == [(a.start, a.end) for a in others]
    np.testing.assert_allclose([a.score for a in answers], [a.score for a in others], atol=1e-4)


def test_the_sample_is_learnt_though_its_held_out_answers_are_new_words(reader):
    assert score(EXAMPLES, reader.predict(EXAMPLES))["exact_match"] >= 85


def test_batch_mates_padding_and_chunks_change_no_answer(reader, monkeypatch):
    pairs = [*PAIRS[:48], ("Why " * 60, ". " * 400 + PAIRS[50][1])]
    alone = [reader.answer(*pair) for pair in pairs]
    assert_same(reader.answer_all(pairs), alone)
    monkeypatch.setattr(answerer, "CHUNK_ROWS", 7)
    assert_same(reader.answer_all(iter(pairs)), alone)
    assert reader.answer_all([]) == []


@settings(max_examples=60)
@given(
    st.text(st.characters(exclude_categories=()) | st.sampled_from(" “'$3.\r\n\t\xa0é\u0301😀東"))
)
def test_an_answer_is_a_slice_of_its_context(reader, context):
    if limits.is_blank(context):
        with pytest.raises(QAError, match="blank"):
            reader.answer("Who?", context)
        return
    answers = reader.top_answers(f"{context}?", context, 3)
    assert all(a.text == context[a.start : a.end] == a.text.strip() != "" for a in answers)
    assert 0 < sum(answer.score for answer in answers) <= 1 + 1e-9


def test_top_answers_are_ranked_apart_and_no_more_than_exist(reader):
    answers = reader.top_answers(*PAIRS[0], k=1000)
    assert answers[0] == reader.answer(*PAIRS[0])
    assert [a.score for a in answers] == sorted((a.score for a in answers), reverse=True)
    edges = [edge for a in sorted(answers, key=lambda a: a.start) for edge in (a.start, a.end)]
    assert edges == sorted(edges)
    assert [(a.text, a.score) for a in reader.top_answers("Who?", " Mira ", k=5)] == [("Mira", 1)]


@pytest.mark.parametrize(
    ("question", "context", "cause"),
    [
        (" \n", "text", "blank"),
        ("Who?", "", "blank"),
        ("Who?", [], "blank"),
        (None, "text", "must be text"),
        ("Who?", b"text", "must be text"),
        ("word " * 600, "text", "limit of 2,000"),
        ("Who?", ["x" * 1_000_000] * 101, "limit of 100,000,000"),
    ],
    ids=range(7),
)
def test_bad_input_raises_qa_error(reader, question, context, cause):
    with pytest.raises(QAError, match=cause):
        reader.answer(question, context)
    with pytest.raises(QAError, match="question 1"):
        reader.answer_all([PAIRS[0], (question, context)])


def test_a_blank_in_a_dataset_gets_an_empty_prediction(reader, caplog):
    examples = [Example("a", "", "text"), Example("b", "Who?", "Mira"), Example("c", "Who?", " ")]
    assert reader.predict(examples) == {"a": "", "b": "Mira", "c": ""}
    assert "2 with a blank" in caplog.text


def test_inputs_are_read_whole_unless_truncated(reader):
    late = Example("late", PAIRS[0][0], ". " * 300 + PAIRS[0][1])
    assert set(reader.predict([late], truncate=True)["late"]) <= set(". ")
    assert reader.answer(late.question, late.context).start >= 600
    assert len(reader.logits(late.question, late.context)[0]) > 300


def test_a_long_document_is_answered_in_bounded_memory(reader):
    question, context = PAIRS[0]
    document = "\n\n".join([*[FILLER] * 800, context, *[FILLER] * 800])
    assert len(document.split()) > 95_000
    tracemalloc.start()
    answer = reader.answer(question, document)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        answer.text == reader.answer(question, context).text == document[answer.start : answer.end]
    )
    assert peak < 50e6
    assert reader.answer("?", document[:20_000]).text  # BM25 has no word to go by.
    wrapped = "\n\n".join(textwrap.fill(p, 60) for p in document.split("\n\n")[700:900])
    assert reader.answer(question, wrapped).text.split() == answer.text.split()


def test_scores_are_normalised_once_over_all_documents(reader):
    question, context = PAIRS[0]
    alone, twice = reader.answer(question, context), reader.top_answers(question, [context] * 2, 2)
    assert [answer.score for answer in twice] == pytest.approx([alone.score / 2] * 2, abs=1e-4)
    assert {answer.document for answer in twice} == {0, 1}
    among = reader.answer(question, ["Heading", "", context])
    assert (among.document, among.text) == (2, alone.text)


def test_answering_settings_change_without_retraining(trained):
    with Reader.load(trained, max_answer_tokens=1, search="greedy") as reader:
        assert all(" " not in answer.text for answer in reader.answer_all(PAIRS))
    with pytest.raises(QAError, match="hidden_size"):
        Reader.load(trained, hidden_size=3)


def test_threads_share_a_reader_and_closing_leaves_another_working(reader, trained):
    expected = reader.answer_all(PAIRS)
    with Reader.load(trained) as second, ThreadPoolExecutor(6) as pool:
        assert_same(list(pool.map(lambda pair: second.answer(*pair), PAIRS)), expected)
    second.close()
    gc.collect()
    with pytest.raises(QAError, match="closed"):
        second.answer(*PAIRS[0])
    assert_same([reader.answer(*PAIRS[0])], expected[:1])


def test_a_reader_leaves_an_eager_program_as_it_was(reader, trained):
    program = """if True:
        import json, os, sys
        import tensorflow as tf
        def state():
            flags = tf.executing_eagerly(), tf.compat.v1.control_flow_v2_enabled()
            return *flags, dict(os.environ), tf.config.threading.get_intra_op_parallelism_threads()
        x, before = tf.Variable(3.0), state()
        from qa import Reader
        with tf.GradientTape() as tape, Reader.load(sys.argv[1]) as reader:
            text, y = reader.answer(*sys.argv[2:]).text, tf.function(lambda: x * x)()
        print(json.dumps([text, float(tape.gradient(y, x)), state() == before]))
    """
    assert python(program, trained, *PAIRS[0]) == [reader.answer(*PAIRS[0]).text, 6.0, True]


def test_a_moved_run_and_a_single_checkpoint_answer_the_same(reader, trained, tmp_path):
    moved = shutil.copytree(trained, tmp_path / "moved")
    with Reader.load(moved / "best.npz") as other:
        assert other.answer_all(PAIRS) == reader.answer_all(PAIRS)


@pytest.mark.parametrize("name", ["best.npz", "run.json", "vectors/vectors.json"])
@pytest.mark.parametrize("damage", ["empty", "cut", "flipped"])
def test_a_damaged_run_is_an_error_and_never_fresh_weights(trained, tmp_path, name, damage):
    path = shutil.copytree(trained, tmp_path / "run") / name
    data = path.read_bytes()
    half = len(data) // 2
    flipped = data[:half] + bytes([data[half] ^ 255]) + data[half + 1 :]
    path.write_bytes({"empty": b"", "cut": data[:half], "flipped": flipped}[damage])
    with pytest.raises(QAError, match="damaged"):
        Reader.load(tmp_path / "run")

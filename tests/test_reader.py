import gc
import shutil
import sys
import textwrap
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
from qa.serving import Codec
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


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (("Who left", "Mira left."), ("Who left?", "Mira left.")),
        (("WHO LEFT.", "MIRA LEFT."), ("who left?", "mira left.")),
        (("Which ofﬁce？", "The ﬁrst of-\r\n  fice."), ("Which office?", "The first office.")),
    ],
)
def test_text_as_it_comes_has_the_logits_of_clean_text(reader, typed, clean):
    np.testing.assert_allclose(reader.logits(*typed), reader.logits(*clean), atol=1e-5)
    assert reader.answer(*typed).score == pytest.approx(reader.answer(*clean).score, abs=1e-4)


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


WRONG_CALLS = {
    "no question": lambda reader, codec: reader.logits(None, "x"),
    "logits of a list": lambda reader, codec: reader.logits("Who?", ["x"]),
    "no pairs": lambda reader, codec: reader.answer_all(None),
    "no examples": lambda reader, codec: reader.predict([("Who?", "x")]),
    "a number for a run": lambda reader, codec: Reader.load(3),
    "no path": lambda reader, codec: Reader.load("x" * 999),
    "no load": lambda reader, codec: Reader("runs/x"),
    "a list for a run": lambda reader, codec: Codec(["x"]),
    "inputs of a list": lambda reader, codec: codec.inputs("Who?", ["x"]),
    "a long question": lambda reader, codec: codec.inputs("word " * 600, "x"),
    "an answer in a list": lambda reader, codec: codec.answer(["x"], [0], [0]),
    "an answer in a blank": lambda reader, codec: codec.answer(" ", [], []),
    "more logits": lambda reader, codec: codec.answer("a b", [0, 0, 9], [0, 0, 9]),
    "fewer logits": lambda reader, codec: codec.answer("a b", [0, 0], [0]),
    "a batch of logits": lambda reader, codec: codec.answer("a b", [[0], [0]], [[0], [0]]),
    "no logits": lambda reader, codec: codec.answer("a", None, "x"),
    "NaN": lambda reader, codec: codec.answer("a", [np.nan], [0]),
}


@pytest.mark.parametrize("call", WRONG_CALLS)
def test_a_wrong_call_raises_qa_error(reader, trained, call):
    with pytest.raises(QAError):
        WRONG_CALLS[call](reader, Codec(trained))


def test_reading_in_one_piece_has_a_limit(reader, trained):
    assert Codec(trained).inputs("Who?", "a " * 10_000)["contexts"].shape == (1, 10_000)
    for call in (reader.logits, Codec(trained).inputs):
        with pytest.raises(QAError, match="limit of 10,000 tokens"):
            call("Who?", "a " * 10_001)


def test_a_forked_child_answers_closes_and_exits(trained):
    program = """if True:
        import os, signal, sys
        from qa import Reader
        reader, statuses = Reader.load(sys.argv[1]), []
        with reader._answerer():  # as if another thread were in a call
            for closes in (True, False):
                if not (child := os.fork()):
                    signal.alarm(60)
                    assert reader.answer("Who?", "Mira").text == "Mira"
                    if closes:
                        reader.close()
                    sys.exit()
                statuses.append(os.waitpid(child, 0)[1])
        print(statuses if reader.answer("Who?", "Mira") else None)
    """
    assert python(program, trained) == [0, 0]


def test_a_blank_in_a_dataset_gets_an_empty_prediction(reader, caplog):
    examples = [Example("a", "", "text"), Example("b", "Who?", "Mira"), Example("c", "Who?", " ")]
    assert reader.predict(examples) == {"a": "", "b": "Mira", "c": ""}
    assert "2 with a blank" in caplog.text


def test_inputs_are_read_whole_unless_truncated(reader):
    late = Example("late", PAIRS[0][0], ". " * 300 + PAIRS[0][1])
    assert set(reader.predict([late], truncate=True)["late"]) <= set(". ")
    assert reader.answer(late.question, late.context).start >= 600
    assert len(reader.logits(late.question, late.context)[0]) > 300


MEMORY = """if True:
    import os, re, sys
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # Each core has a batch.
    from pathlib import Path
    from qa import Reader
    def kilobytes(name):
        return int(re.search(name + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
    run, question, document = sys.argv[1], sys.argv[2], Path(sys.argv[3]).read_text()
    with Reader.load(run, passages=0) as reader:
        reader.answer(question, document[:9000])
        Path("/proc/self/clear_refs").write_text("5")  # The peak starts afresh.
        before = kilobytes("VmRSS")
        reader.answer(question, document)
        print(1000 * (kilobytes("VmHWM") - before))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's peak memory from /proc")
@pytest.mark.parametrize("gap", ["\n\n", " "])
def test_all_of_a_long_document_is_read_in_bounded_memory(trained, tmp_path, gap):
    (tmp_path / "long.txt").write_text(gap.join(f"{n} {FILLER}" for n in range(3200)))
    assert 10e6 < python(MEMORY, trained, PAIRS[0][0], tmp_path / "long.txt") < 300e6


def test_an_answer_is_found_in_a_long_document(reader):
    question, context = PAIRS[0]
    document = "\n\n".join([*[FILLER] * 800, context, *[FILLER] * 800])
    assert len(document.split()) > 95_000
    answer = reader.answer(question, document)
    assert (
        answer.text == reader.answer(question, context).text == document[answer.start : answer.end]
    )
    assert reader.answer("?", document[:20_000]).text  # BM25 has no word to go by.
    wrapped = "\n\n".join(textwrap.fill(p, 60) for p in document.split("\n\n")[700:900])
    assert reader.answer(question, wrapped).text.split() == answer.text.split()


def test_scores_are_normalised_once_over_all_documents_and_copies_change_nothing(reader):
    question, context = PAIRS[0]
    alone = reader.answer(question, context)
    assert reader.top_answers(question, [context] * 20) == reader.top_answers(question, context)
    rivals = reader.top_answers(question, [context, context.replace(alone.text, "Zorblax")], 2)
    assert {answer.document for answer in rivals} == {0, 1} and sum(a.score for a in rivals) <= 1
    again = reader.top_answers(question, [context, f"{context} So it goes."])
    assert [a.text for a in again].count(alone.text) == 1
    assert again[0].score == pytest.approx(alone.score, abs=0.05)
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

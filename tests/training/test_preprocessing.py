from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa import QAError
from qa.config import Settings
from qa.datasets.example import Example
from qa.datasets.reading import read_examples
from qa.training.epochs import TrainingBatches
from qa.training.prepared import PreparedData
from qa.training.preprocessing import preprocess
from qa.training.split import split
from qa.vectors.stored import load_vectors
from tests.helpers import files_of, sample


def numbered(tokens, answer, question="Which one?", article=""):
    context = " ".join(f"w{n}" for n in range(tokens))
    start = f"{context} ".index(f"w{answer} ")
    span = start, start + len(f"w{answer}")
    return Example(f"{tokens}-{answer}", question, context, (f"w{answer}",), span, article)


def words(data, first, length):
    return [data.corpus.words[token] for token in data.corpus.tokens[first : first + length]]


def batches_of(folder, **settings):
    data = PreparedData(folder)
    return TrainingBatches(data, load_vectors(data.folder / "vectors"), Settings(**settings))


def test_a_long_context_is_cut_to_a_window_around_its_answer(tmp_path):
    answers = [0, 299, 300, 650, 999]
    lines = preprocess([numbered(1000, n) for n in answers], None, "random", tmp_path)
    data = PreparedData(tmp_path)
    for row, answer in zip(data.examples, answers, strict=True):
        window = words(data, *row["context"])
        assert len(window) == 300 and window[row["answer"][0]] == f"w{answer}"
        assert all(word.startswith("w") for word in window)
    assert "cut 5 long contexts to a window around the answer" in lines


def test_drop_long_applies_the_papers_filter(tmp_path):
    examples = [numbered(300, 1, "a " * 30), numbered(301, 1), numbered(9, 1, "a " * 31)]
    lines = preprocess(examples, None, "random", tmp_path, drop_long=True)
    assert lines[0] == "kept 1 of 3 questions for training"
    assert "dropped 1 with a context over 300 tokens (301-1)" in lines
    assert "dropped 1 with a question over 30 tokens (9-1)" in lines


def test_unusable_questions_are_counted_with_their_ids(tmp_path):
    good = numbered(9, 1)
    bad = [
        replace(good, id="lost", span=None),
        replace(good, id="impossible", answers=(), span=None),
        replace(good, id="blank", question=" "),
        replace(good, id="open", answers=None, span=None),
    ]
    report = "\n".join(preprocess([good, *bad], None, "random", tmp_path))
    assert "1 whose answer is not in its context (lost)" in report
    assert "1 marked unanswerable (impossible)" in report
    assert "(blank)" in report and "(open)" in report
    before = files_of(tmp_path)
    with pytest.raises(QAError, match=r"no question is left.*lost"):
        preprocess(bad, None, "random", tmp_path)
    assert files_of(tmp_path) == before


def test_a_table_that_covers_hardly_anything_is_an_error_and_nothing_is_lost(tmp_path):
    (tmp_path / "table.txt").write_text("zzz 1 2\n")
    preprocess(sample(20), None, "random", tmp_path / "data")
    before = files_of(tmp_path)
    with pytest.raises(QAError, match=r"covers only 0\.0%"):
        preprocess(sample(30), None, str(tmp_path / "table.txt"), tmp_path / "data")
    assert files_of(tmp_path) == before


def test_other_files_are_left_alone_and_old_data_is_replaced(tmp_path):
    (tmp_path / "vectors").mkdir()
    (tmp_path / "qa-data-202701041200").mkdir()
    for name in ("dev.jsonl", "vectors/words.txt", "qa-data-x", "qa-data-202701041200/dev.jsonl"):
        (tmp_path / name).write_text("mine")
    mine = files_of(tmp_path)
    preprocess(sample(20), None, "random", tmp_path)
    first = PreparedData(tmp_path)
    preprocess(sample(20), None, "random", tmp_path)
    assert not first.folder.exists()
    assert PreparedData(tmp_path).manifest["fingerprint"] == first.manifest["fingerprint"]
    assert mine.items() <= files_of(tmp_path).items()


@pytest.mark.parametrize(
    "text", ['{"mine": 1}', "notes", "[]", '{"format": 1, "folder": "../mine"}', '{"folder": 3}']
)
def test_a_manifest_that_is_not_ours_is_left_alone(tmp_path, text):
    (tmp_path / "qa-data.json").write_text(text)
    with pytest.raises(QAError, match="left alone"):
        preprocess(sample(20), None, "random", tmp_path)
    assert (tmp_path / "qa-data.json").read_text() == text


def test_a_users_file_inside_the_old_subfolder_outlasts_it(tmp_path):
    preprocess(sample(20), None, "random", tmp_path)
    old = PreparedData(tmp_path).folder
    (old / "notes.txt").write_text("mine")
    preprocess(sample(30), None, "random", tmp_path)
    assert [path.name for path in old.iterdir()] == ["notes.txt"]


def test_no_file_of_the_package_is_linked(tmp_path):
    preprocess(sample(20), None, "random", tmp_path / "package")
    source = PreparedData(tmp_path / "package").folder / "vectors"
    before = files_of(source)
    preprocess(sample(20), None, str(source), tmp_path / "data")
    for path in (PreparedData(tmp_path / "data").folder / "vectors").iterdir():
        path.write_text("changed")
    assert files_of(source) == before


def test_long_contexts_are_stored_once(tmp_path):
    contexts = [numbered(5000 + n, 1) for n in range(10)]
    examples = [replace(e, id=f"{e.id}-{n}") for n in range(100) for e in contexts]
    preprocess(examples, examples, "random", tmp_path)
    size = sum(len(e.context) for e in contexts) + 100 * len(examples)
    assert sum(map(len, files_of(tmp_path).values())) < 4 * size
    assert len(PreparedData(tmp_path).sample()) == 900


def test_changed_data_is_an_error(tmp_path):
    preprocess(sample(20), None, "random", tmp_path)
    path = PreparedData(tmp_path).folder / "tokens.npy"
    path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    with pytest.raises(QAError, match="damaged"):
        PreparedData(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "qa-data.json").write_text('{"format": 99}')
    with pytest.raises(QAError, match="upgrade"):
        PreparedData(tmp_path)


def test_validation_is_about_a_twentieth_and_whole_articles():
    training, validation, said = split(sample())
    assert 0.05 <= len(validation) / 600 < 0.06 and "articles" in said
    assert not {e.article for e in training} & {e.article for e in validation}


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 30)), min_size=1, max_size=150))
def test_no_context_is_on_both_sides_unless_the_split_says_so(keys):
    examples = [Example(str(n), "q", f"c{c}", article=f"a{a}") for n, (c, a) in enumerate(keys)]
    training, validation, said = split(examples)
    if "too few" in said:
        assert training == validation == examples
    else:
        assert validation and len(training) + len(validation) == len(examples)
        assert not {e.context for e in training} & {e.context for e in validation}


def test_each_epoch_has_every_example_once_in_a_new_order(small_data):
    batches = batches_of(small_data, batch_size=8)
    first, second = (
        np.concatenate([batches.plan(step).examples for step in steps])
        for steps in (range(1, 9), range(9, 17))
    )
    assert sorted(first) == sorted(second) == list(range(57)) and list(first) != list(second)
    assert (
        batches_of(small_data, batch_size=8).plan(12).examples == batches.plan(12).examples
    ).all()


def test_a_hard_negative_is_another_paragraph_of_the_same_article(tmp_path):
    examples = [
        numbered(5, 1, article="a"),
        numbered(6, 2, article="a"),
        numbered(7, 3, article="b"),
    ]
    preprocess(examples, None, "random", tmp_path)
    batches = batches_of(tmp_path, rivals=1.0)
    batch, labels = batches.arrays(batches.plan(1))
    lengths = batch.context_lengths[batch.context_rows]
    assert sorted(zip(lengths[labels.groups[3:]], lengths[3:], strict=True)) == [(5, 6), (6, 5)]
    assert (labels.answers[3:] == -1).all()
    assert (batch.questions[3:] == batch.questions[labels.groups[3:]]).all()


def test_squad_2_leaves_out_the_unanswerable(real_file, tmp_path):
    examples = read_examples(real_file("squad/dev-v2.0-half.json"))
    assert "dropped 3,168 marked unanswerable" in "".join(
        preprocess(examples, None, "random", tmp_path)
    )

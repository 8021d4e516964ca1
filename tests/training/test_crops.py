import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qa.text.corpus import Corpus
from qa.training.crops import random_crops
from qa.training.prepared import EXAMPLE


def crop(tokens, context, answer, size, copies=200):
    """Random crops of one example, in a corpus where token 1 is a full stop."""
    examples = np.array([(context, (0, 1), answer, 0)] * copies, EXAMPLE)
    corpus = Corpus(["word", "."], np.array(tokens, np.int32))
    return random_crops(examples, corpus, size, np.random.default_rng(0))


@given(st.lists(st.integers(0, 1), min_size=1, max_size=30), st.integers(1, 35), st.data())
def test_a_crop_lies_in_its_context_and_keeps_its_answer(tokens, size, data):
    places = st.lists(st.integers(0, len(tokens) - 1), min_size=4, max_size=4)
    first, start, end, last = sorted(data.draw(places))
    cropped = crop(tokens, (first, last - first + 1), (start - first, end - first), size, 20)
    begins, lengths = cropped["context"].T
    assert (lengths == min(last - first + 1, max(size, end - start + 1))).all()
    assert (first <= begins).all() and (begins + lengths <= last + 1).all()
    assert (begins[:, None] + cropped["answer"] == [start, end]).all()
    assert (cropped["answer"] >= 0).all() and (cropped["answer"] < lengths[:, None]).all()


def test_crops_start_wherever_they_hold_the_answers_sentence():
    cropped = crop([0, 0, 0, 0, 1] * 4, (0, 20), (11, 12), size=8)
    assert set(cropped["context"][:, 0]) == {7, 8, 9, 10}


def test_crops_stay_within_a_sentence_that_is_longer():
    cropped = crop([0, 1, *[0] * 9, 1, 0, 0], (0, 14), (3, 3), size=4)
    assert set(cropped["context"][:, 0]) == {2, 3}

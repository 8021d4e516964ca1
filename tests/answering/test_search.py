import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa.answering.search import ReadPassage, best_answers
from qa.config import Settings

TEXT = "".join(map(chr, range(0x4E00, 0x4E40)))  # Each character is a unit, and none repeats.


def read(first, owned, start, end, document=0):
    offsets = first + np.arange(len(start))[:, None] + [0, 1]
    return ReadPassage(document, offsets, owned, np.array(start, float), np.array(end, float))


def best_spans(passages, settings):
    return ((a.start, a.end - 1, a.score) for a in best_answers([TEXT], passages, settings))


def brute_force(passages, settings):
    spans = [
        (
            p.start[i],
            p.start[i] + p.end[j] - settings.length_penalty * (j - i),
            int(p.offsets[i, 0]),
            int(p.offsets[j, 0]),
        )
        for p in passages
        for i in range(p.owned.start, p.owned.stop)
        for j in range(i, min(i + settings.max_answer_tokens, len(p.end)))
    ]
    total, taken = sum(np.exp(span[1]) for span in spans), []
    spans.sort(key=lambda span: span[:2] if settings.search == "greedy" else span[1], reverse=True)
    for _, logit, first, last in spans:
        if all(last < a or first > b for a, b, _ in taken):
            taken.append((first, last, pytest.approx(np.exp(logit) / total)))
    return taken


@given(
    seed=st.integers(0, 2**32),
    length=st.integers(1, 25),
    second=st.booleans(),
    settings=st.builds(
        Settings,
        search=st.sampled_from(["joint", "greedy"]),
        max_answer_tokens=st.integers(1, 15),
        length_penalty=st.sampled_from([0.0, 0.7]),
    ),
)
def test_the_search_agrees_with_brute_force(seed, length, second, settings):
    logits = np.random.default_rng(seed).normal(0, 3, (2, 2, length))
    passages = [read(0, slice(0, length), *logits[0])]
    if second and length > 4:  # a window that overlaps the first by four tokens
        passages[0] = passages[0]._replace(owned=slice(0, length - 2))
        passages.append(read(length - 4, slice(2, length), *logits[1]))
    assert list(best_spans(passages, settings)) == brute_force(passages, settings)


@pytest.mark.parametrize("search", ["joint", "greedy"])
def test_a_best_end_before_the_best_start_gives_no_reversed_span(search):
    passage = read(0, slice(0, 3), np.array([0.0, 0, 9]), np.array([8.0, 0, 0]))
    assert next(best_spans([passage], Settings(search=search)))[:2] == (2, 2)


@pytest.mark.parametrize("search", ["joint", "greedy"])
def test_equal_answers_count_together_and_are_given_once(search):
    texts, shares = ["bA", "ca"], np.log([[0.4, 0.3], [0.1, 0.2]])
    passages = [read(0, slice(0, 2), shares[n], [0, 0], document=n) for n in (0, 1)]
    found = best_answers(texts, passages, Settings(search=search, max_answer_tokens=1))
    expected = [("A", 0, 0.5), ("b", 0, 0.4), ("c", 1, 0.1)]
    if search == "greedy":
        expected[:2] = expected[1::-1]
    assert [(a.text, a.document, round(a.score, 9)) for a in found] == expected

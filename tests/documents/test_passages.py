import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.answering.excerpts import excerpt, line_number
from qa.documents.passages import split_document
from qa.text.tokens import token_offsets


def passages_of(text):
    return split_document(text, token_offsets(text))


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(0, 1300), st.sampled_from(["\n", "\n\n", "\r\n \r\n"])), max_size=6
    )
)
def test_each_token_starts_spans_in_exactly_one_passage(paragraphs):
    total = sum(size for size, _ in paragraphs)
    passages = passages_of("".join("a " * size + gap for size, gap in paragraphs))
    owned = [p.first + n for p in passages for n in range(p.length)[p.owned]]
    assert owned == list(range(total))
    assert len(passages) <= 1 if total <= 1000 else max(p.length for p in passages) <= 400
    for p in passages:  # A window leaves room for an answer after the last start that it owns.
        assert p.owned.stop == p.length or p.length - p.owned.stop >= 50


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_wrapping_and_line_ends_change_nothing(line_end):
    paragraphs = ["Heading", *("word " * size for size in (80, 700, 50, 300))]
    wrapped = "\n\n".join(textwrap.fill(p, 72) for p in paragraphs).replace("\n", line_end)
    passages = passages_of("\n\n".join(paragraphs))
    assert passages_of(wrapped) == passages == passages_of("\n".join(["Heading", *paragraphs[1:]]))
    assert passages[0].length == 81


def test_an_excerpt_is_the_answers_sentence_on_one_line():
    text = "Title\r\n\r\nIt rained. Dr. Vey fixed\r\nthe pump. Then it stopped."
    start = text.index("the pump")
    assert excerpt(text, start, start + 8) == ("Dr. Vey fixed ", "the pump", ".")
    assert excerpt(text, 12, 18) == ("It ", "rained", ".")
    assert line_number(text, start) == 4

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa.datasets.reading import read_examples
from qa.metrics import exact_match
from qa.text.as_read import with_mark, without_shouting
from qa.text.corpus import CorpusBuilder
from qa.text.limits import is_blank
from qa.text.spelling import spellings
from qa.text.tokens import covering_tokens, plain_spelling, token_offsets, without_ligatures

TEXT = st.text(
    st.characters(exclude_categories=()) | st.sampled_from(" n't’s.,1\u0301\u200b\u00ad")
)


def tokens(text):
    return [text[start:end] for start, end in token_offsets(text)]


def covered(context, start, end):
    offsets = token_offsets(context)
    first, last = covering_tokens(offsets, start, end)
    return context[offsets[first, 0] : offsets[last, 1]]


@pytest.mark.parametrize(
    ("context", "answer"),
    [
        ("a blue-grey door", "blue"),
        ("1914–1918", "1918"),
        ("It rained in Oslo. Then…", "Oslo"),
        ("O'Neill's hat", "O'Neill"),
        ("It costs $3.50.", "3.50"),
        ("“yes”/(no)", "yes"),
        ("在東京都に", "東京"),
    ],
)
def test_the_answer_is_a_whole_span_of_tokens(context, answer):
    start = context.index(answer)
    assert covered(context, start, start + len(answer)) == answer


def test_tokens_follow_glove():
    assert tokens("The U.S. didn’t pay Ann's 1,000 cafe\u0301s👍🏽.") == [
        *("The", "U.S.", "did", "n’t", "pay", "Ann", "'s", "1,000", "cafe\u0301s", "👍🏽", "."),
    ]
    assert [plain_spelling(t) for t in ("n’t", "cafe\u0301", "“")] == ["n't", "café", '"']


@given(TEXT)
def test_tokens_hold_every_visible_character_once_and_in_order(text):
    offsets = token_offsets(text)
    assert (np.diff(offsets.ravel()) >= 0).all() and (offsets[:, 0] < offsets[:, 1]).all()
    assert "".join("".join(tokens(text)).split()) == "".join(c for c in text if not is_blank(c))
    assert is_blank(text) == (not len(offsets))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("per-\nmit for ground-\r\n  wa-\nter", "permit for groundwater"),
        ("INSUR-\nANCE, sub\u00ad\nscription", "INSURANCE , subscription"),
        ("pre-\nand state-of-\nthe-art", "pre - and state - of - the - art"),
        (
            "Anglo-\nSaxon x-\nray 1914-\n1918 so-\n\nthen",
            "Anglo - Saxon x - ray 1914 - 1918 so - then",
        ),
        ("certiﬁcate ＡＢ１ ？", "certificate AB1 ?"),
    ],
)
def test_words_are_read_whole_and_plainly(text, words):
    assert [without_ligatures(plain_spelling(token)) for token in tokens(text)] == words.split()


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("who left \n", "who left?"),
        ("Name the king.", "Name the king?"),
        ("Who rules the U.S.", "Who rules the U.S.?"),
        ('Who wrote "Why?"', 'Who wrote "Why?"'),
        (" ", " "),
    ],
)
def test_a_question_gets_its_mark(typed, read):
    assert with_mark(typed) == read


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("İN OSLO", "in oslo"),
        (
            "Terms\nTHE SELLER GIVES\r\nNO WARRANTY.\nAsk NASA.",
            "Terms\nthe seller gives\r\nno warranty.\nAsk NASA.",
        ),
        ("NASA\nIt has the NBC, CBS, ABC and BBC.", "NASA\nIt has the NBC, CBS, ABC and BBC."),
    ],
)
def test_capitals_are_lowered_where_they_are_all_there_is(text, read):
    assert without_shouting(text) == read


@given(TEXT)
def test_lowering_moves_no_character(text):
    assert len(without_shouting(text.upper())) == len(text.upper())


def test_a_long_run_of_initials_does_not_backtrack():
    assert tokens("A." * 100_000 + "aaa")[-1] == "aaa"


@given(TEXT)
def test_every_token_has_a_spelling(text):
    builder = CorpusBuilder(lower_capitals=True)
    builder.add(text)
    corpus = builder.build()
    read = without_shouting(text)
    expected = [plain_spelling(read[start:end]) for start, end in token_offsets(text)]
    assert [corpus.words[t] for t in corpus.tokens] == expected and all(
        map(without_ligatures, expected)
    )
    assert (spellings(corpus.words) >= 0).all()


def test_spans_of_tokens_match_nearly_all_dev_answers(real_file):
    examples = read_examples(real_file("squad/dev-v1.1.json"))
    matches = [exact_match(covered(e.context, *e.span), e.answers[:1]) for e in examples]
    assert np.mean(matches) >= 0.995

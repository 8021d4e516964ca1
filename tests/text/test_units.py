import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa.serving import Codec
from qa.text.tokens import token_offsets
from qa.text.units import units_of

URL = "https://wiki.example.org/a/Mill_(river)/view?id=48f2-91c&lang=en-GB&ref=mail_2024#part-2"
WHOLE = [
    *(URL, "www.example.org", "example.org:8080/help", "db-1.internal.example.com"),
    *("first.o'dea+news@north-mill.example.org", "/etc/apt/sources.list.d/", "~/.config/qa"),
    *("../docs/api.md", "docs/api.md", "backup-1.tar.gz", r"C:\Program Files\qa\run.json"),
    *(r"\\server\share", "+1 (202) 555-0143", "(020) 7946 0018", "202-555-0143", "020 7946 0018"),
    *("-340", "−0.62", "+3.5", "-$12.50", "$-4", "±2", ".75", "1e-5", "6.02e23", "1 200 000"),
    *("3/4", "v2.10.1", "192.168.0.1:8080"),
]


def units(text):
    return [text[start:end] for start, end in units_of(text, token_offsets(text)).offsets]


@pytest.mark.parametrize("whole", WHOLE)
@pytest.mark.parametrize(
    ("before", "after"), [("", ""), ("Use ", "."), ("(", "), then"), ("At: ", "\n-")]
)
def test_what_is_one_unit(whole, before, after):
    assert whole in units(before + whole + after)


@pytest.mark.parametrize(
    "text",
    [
        "1914–1918",
        "1914-1918",
        "blue-grey",
        "and/or km/h",
        "COVID-19",
        "a - 5",
        "Oslo.Then",
        "12%",
        "$5",
        "2013/14",
    ],
)
def test_what_an_answer_may_still_cut(text):
    assert len(units(text)) == len(token_offsets(text))


def test_a_unit_runs_on_past_the_edge_of_a_window():
    text = f"See {URL} now"
    assert text[slice(*units_of(text, token_offsets(text)[:6]).offsets[-1])] == URL


@given(st.text("ab1.-/:@ \\()+\nw", min_size=1).filter(str.strip))
def test_units_are_runs_of_tokens_in_order(text):
    offsets = token_offsets(text)
    found = units_of(text, offsets)
    assert (np.diff(found.offsets.ravel()) >= 0).all()
    assert set(found.offsets.ravel()) <= set(offsets.ravel())
    assert np.exp(found.logits(np.zeros(len(offsets)))).sum() == pytest.approx(len(offsets))


@pytest.mark.parametrize(("whole", "inside"), [(URL, 9), ("-340", 2)])
def test_an_answer_that_points_inside_a_unit_gets_all_of_it(trained, whole, inside):
    context = f"See {whole} now"
    logits = 9.0 * (np.arange(len(token_offsets(context))) == inside)
    assert Codec(trained).answer(context, logits, logits).text == whole

import shutil
from dataclasses import replace

import pytest

from qa.datasets.example import Example
from qa.report import analysis
from qa.training.preprocessing import preprocess
from tests.helpers import TINY, sample, train


@pytest.mark.parametrize(
    ("predicted", "kind"),
    [
        ((4, 13), "right"),
        ((0, 13), "too long"),
        ((8, 13), "too short"),
        ((8, 18), "overlapping"),
        ((14, 18), "elsewhere"),
    ],
)
def test_errors_are_told_apart_and_both_spans_are_marked(predicted, kind):
    example = Example("q", "In which year, and how?", "one two three four", ("two three",), (4, 13))
    (outcome,) = analysis.outcomes([example], {"q": predicted})
    assert analysis.kind(outcome) == kind
    assert (analysis.question_word(outcome), analysis.answer_length(outcome)) == ("which", "2")
    pieces = analysis.marked(outcome)
    assert "".join(text for text, true, _ in pieces if true) == "two three"
    assert "".join(text for text, _, guess in pieces if guess) == example.context[slice(*predicted)]


def test_the_report_stands_alone_keeps_text_as_text_and_names_what_is_missing(
    qa, refused, trained, tmp_path
):
    hostile = r" <script>alert(1)</script> $\frac$ 東"
    examples = [
        replace(e, question=e.question + hostile, context=e.context + hostile) for e in sample(6)
    ]
    preprocess(examples, None, "random", tmp_path / "data")
    odd = train(tmp_path / "data", tmp_path / r"_<b>$\frac$", epochs=1, **TINY).folder
    (tmp_path / "logs only").mkdir()
    shutil.copy(trained / "metrics.jsonl", tmp_path / "logs only")
    out = tmp_path / "out"
    for _ in range(2):  # A report replaces its own files.
        assert qa("report", odd, tmp_path / "logs only", "--out", out)[0] == 0
    page = (out / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "_<b>" not in page
    assert "logs only: error analysis" in page and "logs only: lengths" in page
    images = {path.stem for path in out.glob("*.png")}
    assert images >= {"scores", "loss", "norm", "lengths-1", "errors-1", "attention-1-1"}
    assert page.count('src="data:image/png') == page.count("src=") == len(images)

    (out / "loss.png").write_text("mine")
    assert "loss.png" in refused("report", tmp_path / "logs only", "--out", out)
    assert (out / "loss.png").read_text() == "mine"

"""What format 1 wrote must keep opening. Never regenerate tests/format-1."""

import json
import shutil

import pytest

from qa import Reader
from tests.helpers import ROOT, train

STORED = ROOT / "tests/format-1"


def test_a_format_1_run_gives_the_logits_that_it_gave():
    expected = json.loads((STORED / "logits.json").read_text())
    with Reader.load(STORED / "run") as reader:
        start, end = reader.logits(expected["question"], expected["context"])
    assert [*start, *end] == pytest.approx(expected["logits"], abs=1e-4)


def test_a_format_1_run_resumes_on_its_data(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "copy")
    run = train(folder / "data", folder / "run", hidden_size=3, epochs=2)
    assert [line["step"] for line in run.history()] == [1, 1, 2, 2]

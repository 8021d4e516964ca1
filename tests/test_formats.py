"""What format 1 wrote must keep opening. Never regenerate tests/format-1."""

import json
import shutil

import pytest

from qa import Reader
from qa.training.prepared import PreparedData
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


def test_preparing_the_same_data_again_gives_the_fingerprint_that_format_1_runs_hold(sample_data):
    expected = "1f7c8d42afefc48e17ac8860e16109f441e60336d1ad2f781de4c2700fb93c47"
    assert PreparedData(sample_data).manifest["fingerprint"] == expected


def test_a_format_1_run_and_its_dev_file_are_scored(qa):
    status, out, err = qa("evaluate", "--ckpt", STORED / "run")
    assert status == 0 and "f1" in out and "dev.jsonl: 2 questions" in err

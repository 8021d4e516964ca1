"""What format 1 wrote must keep opening. Never regenerate tests/format-1."""

import json
import shutil

import pytest

from qa import Reader
from qa.config import HABIT_SETTINGS
from qa.datasets.example import Example
from qa.datasets.stored import write_examples
from qa.runs.folders import Run
from qa.text.batches import single_batch
from qa.training.job import TrainingJob
from qa.training.prepared import PreparedData
from qa.training.preprocessing import preprocess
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


@pytest.mark.parametrize(
    ("habit", "untidy"),
    [
        ("supply_mark", Example("1", "sender", "From ann@example.org", ("From",), (0, 4))),
        ("lower_capitals", Example("1", "Who?", "FROM ANN", ("ANN",), (5, 8))),
        ("whole_units", Example("1", "Who?", "From ann@example.org", ("ann",), (5, 8))),
    ],
)
def test_a_run_old_or_new_reads_text_as_its_examples_had_it(tmp_path, habit, untidy):
    old = Run(shutil.copytree(STORED / "run", tmp_path / "old"))
    assert all(getattr(old.settings(), name) for name in HABIT_SETTINGS)
    write_examples(old.validation, [untidy])
    preprocess([untidy], None, "random", tmp_path)
    for settings in (old.settings(), TrainingJob(tmp_path, tmp_path / "new").settings):
        assert [name for name in HABIT_SETTINGS if not getattr(settings, name)] == [habit]
    pair, seen = (untidy.question, untidy.context), []
    for changes in ({}, {habit: True}):
        with Reader.load(old.folder, **changes) as reader:
            batch = single_batch(*pair, old.load_vectors(), reader.settings)
            seen.append((reader.top_answers(*pair), batch.spellings.tolist()))
    assert seen[0] != seen[1]
